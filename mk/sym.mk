BUILD_PACKAGES += libelf-dev libdwarf-dev libdeflate-dev libzstd-dev liblzma-dev libdebuginfod-dev

# The libdwarf of Debian 12 has no pkg-config file.
LIBDWARF_INCLUDES := $(shell $(PKG_CONFIG) --cflags libdwarf 2>/dev/null || echo -I/usr/include/libdwarf)
LIBRARY_CPPFLAGS += $(LIBDWARF_INCLUDES:-I%=-isystem %)
LIBRARIES += $(shell $(PKG_CONFIG) --libs libdwarf 2>/dev/null || echo -ldwarf)
