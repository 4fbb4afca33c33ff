$(BUILD)/tools/v8_bytecode_sizes: $(call objects_of,tests/programs/v8/bytecode_sizes.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

test-programs: $(BUILD)/tools/v8_bytecode_sizes
