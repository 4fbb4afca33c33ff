# btsym opens ELF files on every run, and libelf loads faster at start-up than on demand.
ifeq ($(HOST),linux)
$(BUILD)/bin/btsym $(BUILD)/bin/btstack: private LIBRARIES += -Wl,--push-state,--no-as-needed -lelf -Wl,--pop-state
endif
