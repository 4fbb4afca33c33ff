CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy

C_FILES := $(sort $(shell find cmd lib tests examples -name '*.[ch]' -o -name '*.cc'))
SHELL_FILES := $(sort $(wildcard .ci/run) $(shell find . -name '*.bats' -o -name '*.bash' -o \
	-name '*.sh' -o -path './$(BUILD)' -prune -false) $(shell grep -rlE '^.!.*\<(ba)?sh\>' examples))
TIDY_STAMPS := $(patsubst %,$(BUILD)/lint/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: lint lint-format lint-tidy lint-shell format
lint: ## check formatting, and run clang-tidy and shellcheck
	@$(MAKE) $(PARALLEL) lint-format lint-shell lint-tidy

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

lint-tidy: $(TIDY_STAMPS)

# TIDY_FLAGS is for files that need more, set as a target-specific variable.
$(BUILD)/lint/%.ok: % .clang-tidy $(filter %.h,$(C_FILES)) | $(GENERATED)
	@mkdir -p $(@D)
	@$(CLANG_TIDY) --quiet $< -- $(PROJECT_CPPFLAGS) -Itests -std=gnu11 $(WARNINGS) $(TIDY_FLAGS) \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

# These test programs are compiled against Python's headers.
$(BUILD)/lint/tests/programs/cpython/%: TIDY_FLAGS = \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I python3))

format: ## reformat the C sources
	$(CLANG_FORMAT) -i $(C_FILES)
