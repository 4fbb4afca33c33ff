REAL_SAMPLES ?= 10000

.PHONY: test-real-programs
test-real-programs: ## check samples of real Ruby, PHP, Perl and Python programs against their own traces
	@$(MAKE) $(PARALLEL) all
	@BTKIT_BUILD=$(abspath $(BUILD)) tests/real-programs.sh $(REAL_SAMPLES)
