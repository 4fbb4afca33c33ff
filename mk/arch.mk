# The single-stepper captures as btsnap does, so it links btsnap's parts.
STEPPER := $(BUILD)/tools/stepper

$(STEPPER): $(call objects_of,$(wildcard tests/programs/arch/stepper/*.c)) $(BUILD)/libprograms.a \
		$(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

test-programs: $(STEPPER)
