# Test tools that link the library, or capture as btsnap does.
ARCH_TOOLS := $(BUILD)/tools/stepper $(BUILD)/tools/call_sites

$(BUILD)/tools/stepper: $(call objects_of,$(wildcard tests/programs/arch/stepper/*.c))
$(BUILD)/tools/call_sites: $(call objects_of,tests/programs/arch/call_sites.c)
$(ARCH_TOOLS): $(BUILD)/libprograms.a $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

test-programs: $(ARCH_TOOLS)
