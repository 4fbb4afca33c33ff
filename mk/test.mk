# tests/unit/NAME.c is a program that tests/unit.bats runs; tests/fuzz/NAME.c is a libFuzzer target.
# Both link the library.
UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
TESTS ?= tests
BTKIT_TOOLS ?= $(HOME)/.cache/btkit-test-tools
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
# Up to GCC 13 and LLVM 16, the leak check can crash on a loaded library's thread-local storage,
# whose bounds it guesses from the address: https://github.com/google/sanitizers/issues/1322
test-sanitized fuzz: export ASAN_OPTIONS := intercept_tls_get_addr=0
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= $(notdir $(FUZZERS))

$(BUILD)/obj/tests/%.o: private PROJECT_CPPFLAGS += -Itests

$(UNIT_TESTS) $(FUZZERS): $(BUILD)/%: $(BUILD)/obj/tests/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(if $(filter $@,$(FUZZERS)),-fsanitize=fuzzer)

.PHONY: test test-programs test-sanitized fuzz bench
test-programs: $(PROGRAMS) $(UNIT_TESTS)
	$(if $(WERROR),$(check_warnings))

test: ## run the tests; TESTS=tests/NAME.bats picks some
	@$(MAKE) $(PARALLEL) test-programs
	@BTKIT_BUILD=$(abspath $(BUILD)) tests/run.sh $(TESTS)

test-sanitized: ## the same under AddressSanitizer and UndefinedBehaviorSanitizer
	@BTKIT_SANITIZED=1 $(MAKE) test BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g $(SANITIZERS)'

fuzz: ## run each of FUZZ_TARGETS for FUZZ_SECONDS
	@$(MAKE) $(PARALLEL) all
	@$(MAKE) $(PARALLEL) $(addprefix $(BUILD)/fuzzing/fuzz/,$(FUZZ_TARGETS)) BUILD=$(BUILD)/fuzzing \
		CC=clang CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link'
	@BTKIT_BUILD=$(abspath $(BUILD)) tests/fuzz/run.sh $(FUZZ_SECONDS) $(FUZZ_TARGETS)

bench: ## time btkit beside its peers; BENCHES=NAME picks some
	@$(MAKE) $(PARALLEL) all
	@BTKIT_BUILD=$(abspath $(BUILD)) python3 -B tests/bench/run.py $(BENCHES)

NEW_LIBRARIES ?= $(BTKIT_TOOLS)/new-libraries

.PHONY: test-new-libraries
test-new-libraries: ## test symbols and streams, built against libdwarf 2 and msgpack-c 6
	@test -e $(NEW_LIBRARIES)/lib/pkgconfig/libdwarf.pc || \
		{ echo "$(NEW_LIBRARIES) is missing: install micromamba, then run make test-deps" >&2; exit 1; }
	@PKG_CONFIG_PATH=$(NEW_LIBRARIES)/lib/pkgconfig $(MAKE) test BUILD=$(BUILD)/new-libraries \
		TESTS='$(wildcard tests/sym*.bats) tests/stream.bats tests/pipeline.bats' \
		LDFLAGS='$(LDFLAGS) -Wl,-rpath,$(NEW_LIBRARIES)/lib'

.PHONY: test-debian13
test-debian13: ## as root: the demo and the native, symbol and stream tests, in a Debian 13 root
	@tests/debian13.sh $(BTKIT_TOOLS)/debian13
