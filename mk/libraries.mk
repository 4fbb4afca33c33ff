# The libraries, and their Debian packages. Flags are expanded late, so that `make deps all` sees
# what it has just installed.

BUILD_PACKAGES := gcc libc6-dev pkg-config lowdown
# Linked.
BUILD_PACKAGES += libmsgpack-dev libiberty-dev libxxhash-dev libyajl-dev libnanopb-dev
# Loaded on demand, so only their headers are used here.
BUILD_PACKAGES += libelf-dev libdwarf-dev libdeflate-dev libzstd-dev liblzma-dev libarchive-dev \
	libzydis-dev libdebuginfod-dev libmimalloc-dev

# msgpack-c 6 renamed its package and library, and Debian 12's libdwarf has no pkg-config file.
MSGPACK = $(shell $(PKG_CONFIG) --exists msgpack-c 2>/dev/null && echo msgpack-c || echo msgpack)
LIBDWARF_INCLUDES = $(shell $(PKG_CONFIG) --cflags libdwarf 2>/dev/null || echo -I/usr/include/libdwarf)

LIBRARY_CPPFLAGS = $(shell $(PKG_CONFIG) --cflags $(MSGPACK) 2>/dev/null) \
	$(LIBDWARF_INCLUDES:-I%=-isystem %)
LIBRARIES = $(shell $(PKG_CONFIG) --libs $(MSGPACK)) -liberty -lyajl -lprotobuf-nanopb -pthread -lm
