# The tests link btsnap with the macOS back end and a stand-in for the Mach calls.
STAND_IN := tests/programs/macos/stand_in
STAND_IN_SOURCES := $(call sources_in,lib/capture/macos $(STAND_IN))

ifneq ($(HOST),macos)
$(call objects_of,$(STAND_IN_SOURCES)): private PROJECT_CPPFLAGS += -I$(STAND_IN)
$(STAND_IN_SOURCES:%=$(BUILD)/lint/%.ok): private TIDY_FLAGS += -I$(STAND_IN)

$(BUILD)/macos/stand-in-btsnap: $(call objects_of,$(STAND_IN_SOURCES)) $(call program_objects,snapshot) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

test-programs: $(BUILD)/macos/stand-in-btsnap
endif

$(BUILD)/macos/list_compact: $(call objects_of,tests/programs/macos/list_compact.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

test-programs: $(BUILD)/macos/list_compact
