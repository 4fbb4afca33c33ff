.PHONY: deps test-deps
deps: ## install what the build needs (Debian), or name it
	@mk/apt-install.sh $(BUILD_PACKAGES)

test-deps: deps ## install what the tests and lint need
	@set -e; for installer in tests/setup/*.sh; do $$installer; done

# In `make -j deps all`, nothing may be built before the packages are in.
$(BUILD)/compile-command test lint: | $(filter deps test-deps,$(MAKECMDGOALS))
