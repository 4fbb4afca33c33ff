# btsym opens ELF files on every run, and libelf loads faster at start-up than on demand.
$(BUILD)/bin/btsym $(BUILD)/bin/btstack: private LIBRARIES += -Wl,--push-state,--no-as-needed -lelf -Wl,--pop-state

# Sanitizers bring their own allocator, and cannot live beside a second C library.
$(BUILD)/obj/lib/symbol/dwarf_session.o: private PROJECT_CPPFLAGS += \
	$(if $(findstring -fsanitize,$(CFLAGS)),-DFASTER_ALLOCATOR=NULL)
