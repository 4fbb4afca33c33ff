# Test tools that link the library, or capture as btsnap does.
ARCH_TOOLS := $(BUILD)/tools/stepper $(BUILD)/tools/call_sites

$(BUILD)/tools/stepper: $(call objects_of,$(wildcard tests/programs/arch/stepper/*.c))
$(BUILD)/tools/call_sites: $(call objects_of,tests/programs/arch/call_sites.c)
$(ARCH_TOOLS): $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

test-programs: $(ARCH_TOOLS)

ARM64_SYSTEM = $(BTKIT_TOOLS)/arm64-system
ARM64_PKG_CONFIG = env PKG_CONFIG_SYSROOT_DIR=$(ARM64_SYSTEM) \
	PKG_CONFIG_LIBDIR=$(ARM64_SYSTEM)/usr/lib/aarch64-linux-gnu/pkgconfig pkg-config

.PHONY: test-aarch64
test-aarch64: ## cross-build for AArch64, and capture live processes in qemu-system-aarch64
	@tests/arch_system/setup.sh $(filter lib%,$(BUILD_PACKAGES))
	@$(MAKE) $(PARALLEL) all
	@$(MAKE) $(PARALLEL) all $(BUILD)/aarch64/tools/stepper BUILD=$(BUILD)/aarch64 \
		CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_SYSTEM)' AR=aarch64-linux-gnu-ar \
		PKG_CONFIG='$(ARM64_PKG_CONFIG)'
	@BTKIT_BUILD=$(abspath $(BUILD)) tests/run.sh tests/arch_system
