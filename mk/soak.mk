SOAK_SNAPSHOTS ?= 10000
SOAK_SAMPLES ?= 100000

.PHONY: soak
soak: ## check every result and byte of a program's calls through many snapshots; SOAK_KINDS= picks some
	@$(MAKE) $(PARALLEL) all
	@BTKIT_BUILD=$(abspath $(BUILD)) tests/soak.sh $(SOAK_SNAPSHOTS) $(SOAK_SAMPLES) $(SOAK_KINDS)
