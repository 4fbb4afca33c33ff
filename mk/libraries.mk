# The libraries, and their Debian packages. Flags are expanded late, so that `make deps all` sees
# what it has just installed.

BUILD_PACKAGES := gcc libc6-dev pkg-config lowdown
# Linked.
BUILD_PACKAGES += libmsgpack-dev libiberty-dev libxxhash-dev libyajl-dev libnanopb-dev
# Loaded on demand, so only their headers are used here.
BUILD_PACKAGES += libelf-dev libdwarf-dev libdeflate-dev libzstd-dev liblzma-dev zlib1g-dev libbz2-dev liblz4-dev \
	libzydis-dev libdebuginfod-dev

# Each gets a macro in sonames.h, such as SONAME_DWARF.
LOADED_LIBRARIES := elf dwarf deflate zstd lzma z bz2 lz4 Zydis debuginfod

# msgpack-c 6 renamed its package and library.
MSGPACK = $(shell $(PKG_CONFIG) --exists msgpack-c 2>/dev/null && echo msgpack-c || echo msgpack)
# No pkg-config file leads to these: Debian 12's libdwarf and nanopb have none, and that of
# Debian 13's libdwarf names a folder that does not exist.
UNLISTED_INCLUDES ?= $(wildcard /usr/include/libdwarf /usr/include/nanopb)
# pkg-config fails if any package is missing, so each is asked for alone.
package_flags = $(shell for package in $(2); do $(PKG_CONFIG) $(1) $$package 2>/dev/null; done)

# Asked once, at first use.
LIBRARY_CPPFLAGS = $(eval LIBRARY_CPPFLAGS := $(patsubst -I%,-isystem %, \
	$(call package_flags,--cflags,$(MSGPACK) libdwarf libelf) $(UNLISTED_INCLUDES:%=-I%)))$(LIBRARY_CPPFLAGS)
LINKED_LIBRARIES = $(shell $(PKG_CONFIG) --libs $(MSGPACK)) -liberty -lyajl -lprotobuf-nanopb
LIBRARIES = $(LINKED_LIBRARIES) -pthread $(if $(filter linux,$(HOST)),-lm -ldl)

GENERATED += $(BUILD)/generated/sonames.h
$(BUILD)/generated/sonames.h: mk/sonames.sh mk/libraries.mk $(BUILD)/compile-command
	@mkdir -p $(@D)
	$(call SHOW,find) mk/sonames.sh $(LOADED_LIBRARIES) -- $(CC) $(LDFLAGS) \
		$(call package_flags,--libs-only-L,$(LOADED_LIBRARIES:%=lib%)) >$@
