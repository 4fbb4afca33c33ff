BUILD_PACKAGES += libelf-dev libdwarf-dev libdeflate-dev libzstd-dev liblzma-dev libdebuginfod-dev \
	libmimalloc-dev

# The libdwarf of Debian 12 has no pkg-config file.
LIBDWARF_INCLUDES := $(shell $(PKG_CONFIG) --cflags libdwarf 2>/dev/null || echo -I/usr/include/libdwarf)
LIBRARY_CPPFLAGS += $(LIBDWARF_INCLUDES:-I%=-isystem %)
LIBRARIES += $(shell $(PKG_CONFIG) --libs libdwarf 2>/dev/null || echo -ldwarf)

# libdwarf allocates every entry, attribute and row singly, and mimalloc takes a fifth off its time.
# Sanitizers bring their own allocator; `make ALLOCATOR=` does without.
ALLOCATOR ?= $(if $(findstring -fsanitize,$(CFLAGS)),,-lmimalloc)
$(BUILD)/bin/btsym: private LIBRARIES += $(ALLOCATOR)

BTKIT_TOOLS ?= $(HOME)/.cache/btkit-test-tools
NEW_LIBRARIES ?= $(BTKIT_TOOLS)/new-libraries

.PHONY: test-new-libraries
test-new-libraries: ## run the tests built against libdwarf 2 and msgpack-c 6
	@test -e $(NEW_LIBRARIES)/lib/pkgconfig/libdwarf.pc || \
		{ echo "$(NEW_LIBRARIES) is missing: install micromamba, then run make test-deps" >&2; exit 1; }
	@PKG_CONFIG_PATH=$(NEW_LIBRARIES)/lib/pkgconfig $(MAKE) test BUILD=$(BUILD)/new-libraries \
		LDFLAGS='$(LDFLAGS) -Wl,-rpath,$(NEW_LIBRARIES)/lib'
