# `make help` lists the targets. CC, CFLAGS, CPPFLAGS, LDFLAGS, PREFIX and DESTDIR work as usual.
VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory
JOBS := $(shell getconf _NPROCESSORS_ONLN)
PARALLEL = $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS))

# `make V=1` shows whole commands.
SHOW = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),,@echo '$(1) $@';)

include mk/libraries.mk

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wcast-qual \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
PROJECT_CPPFLAGS = -D_GNU_SOURCE -DBTKIT_VERSION='"$(VERSION)"' -Ilib -I$(BUILD)/generated \
	$(LIBRARY_CPPFLAGS)
PROJECT_CFLAGS = -std=gnu11 $(WARNINGS) -ffunction-sections -fdata-sections
DROP_UNUSED_linux := -Wl,--as-needed,--gc-sections
DROP_UNUSED_macos := -Wl,-dead_strip_dylibs,-dead_strip
# Each program loads only the libraries that it uses: start-up time counts five times in a pipeline.
LINK = $(call SHOW,link) $(CC) $(CFLAGS) $(LDFLAGS) $(DROP_UNUSED_$(HOST)) -o $@ $(filter %.o,$^) \
	$(filter %.a,$^) $(LIBRARIES) $(LDLIBS)

sources_in = $(sort $(shell find $(1) -name '*.c'))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# The live back ends are the only code that depends on the host: lib/capture/HOST/.
HOST ?= $(if $(filter Darwin,$(shell uname -s)),macos,linux)
OTHER_HOST_SOURCES := $(foreach host,$(filter-out $(HOST),linux macos),lib/capture/$(host)/%)
LIBRARY_OBJECTS := $(call objects_of,$(filter-out $(OTHER_HOST_SOURCES),$(call sources_in,lib)))
program_objects = $(call objects_of,$(call sources_in,cmd/$(1)))

PROGRAMS := $(addprefix $(BUILD)/bin/,btstack btsnap btunwind btruntime btsym btrender)
LIBRARY := $(BUILD)/libbtkit.a

.PHONY: all objects check-warnings clean help FORCE
all: $(PROGRAMS) ## build the programs into build/bin
objects: $(LIBRARY_OBJECTS) $(call objects_of,$(call sources_in,cmd))

$(BUILD)/bin/btstack: $(call program_objects,stack)
$(BUILD)/bin/btsnap: $(call program_objects,snapshot)
$(BUILD)/bin/btunwind: $(call program_objects,unwind)
$(BUILD)/bin/btruntime: $(call program_objects,runtime-frames)
$(BUILD)/bin/btsym: $(call program_objects,symbolize)
$(BUILD)/bin/btrender: $(call program_objects,render)

$(PROGRAMS): $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

# Files in different folders share names, so members are appended, not replaced.
$(LIBRARY): $(LIBRARY_OBJECTS)
	@rm -f $@
	$(call SHOW,archive) $(AR) qcs $@ $^

# Writes $(1) to the target only if that changes it, so that what depends on it is not rebuilt.
define update_file
@mkdir -p $(@D)
@printf '%s\n' '$(subst ','\'',$(1))' | cmp -s - $@ || printf '%s\n' '$(subst ','\'',$(1))' >$@
endef

# The registries: each file or folder is one entry, so nothing else has to name it.
registry = $(foreach name,$(sort $(basename $(notdir $(1)))),ENTRY($(name)))
GENERATED += $(addprefix $(BUILD)/generated/,architectures.inc runtimes.inc formats.inc)

$(BUILD)/generated/architectures.inc: FORCE
	$(call update_file,$(call registry,$(wildcard lib/arch/machines/*.c)))
$(BUILD)/generated/runtimes.inc: FORCE
	$(call update_file,$(call registry,$(patsubst %/,%,$(dir $(wildcard lib/runtime/*/*.c)))))
$(BUILD)/generated/formats.inc: FORCE
	$(call update_file,$(call registry,$(wildcard lib/render/formats/*.c)))

COMPILE = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS)
$(BUILD)/compile-command: FORCE
	$(call update_file,$(COMPILE))

include $(filter-out mk/libraries.mk,$(sort $(wildcard mk/*.mk)))

$(BUILD)/obj/%.o: %.c $(BUILD)/compile-command | $(GENERATED)
	@mkdir -p $(@D)
	$(call SHOW,compile) $(COMPILE) -MMD -MP -c -o $@ $< 2>$@.warnings; \
		status=$$?; cat $@.warnings >&2; exit $$status

# A new compiler's warning must not fail a user's build. Each object's warnings are kept instead,
# and fail the tests, with no second build. `make test WERROR=` lets them pass.
WERROR ?= yes
define check_warnings
@find $(BUILD)/obj -name '*.o.warnings' -size +0 | while read -r warnings; do \
	source=$${warnings#$(BUILD)/obj/}; [ ! -e $${source%.o.warnings}.c ] || cat $$warnings; \
done | { ! grep . >&2 || { echo 'warnings are errors here; WERROR= allows them' >&2; false; }; }
endef

check-warnings:
	$(if $(WERROR),$(check_warnings))

clean: ## remove what was built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 20

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
