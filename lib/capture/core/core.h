/*
 * A process dump, in any format. A format's reader calls core_begin, lists the
 * stored ranges, and fills in the snapshot; the capture is then the same for all.
 */
#pragma once

#include "capture/capture.h"
#include "capture/core/core_file.h"
#include "capture/core/loaded_file.h"

/* Far above real use; a dump that claims more is refused. */
enum {
    CORE_SEGMENT_LIMIT = 4 * 1024 * 1024,
    CORE_THREAD_LIMIT = 256 * 1024,
    CORE_MODULE_LIMIT = 64 * 1024,
    CORE_PATH_LIMIT = 4096,
};

/* Target memory that the dump holds. */
struct stored_range {
    uint64_t start, end;
    uint64_t offset;
};

/* A module whose file may supply the constant bytes that the dump leaves out. */
struct backing {
    struct module module;
    bool searched;
    const struct object *object; /* NULL if the search found nothing */
};

struct core {
    struct run *run;
    struct core_file file;
    uint64_t expected_size; /* the end of the furthest thing that the dump refers to */

    struct memory stored; /* the dump alone */
    struct memory memory; /* the dump, then the modules' files */
    VECTOR(struct stored_range) ranges;
    VECTOR(struct backing) backings; /* sorted by address */
    bool lists_files;                /* it names the file of each mapping that has one */
    bool lists_all_mappings;         /* so any other address was unmapped */

    struct capture capture;
    struct snapshot *snapshot; /* the capture's; NULL before core_begin */
};

struct core_format {
    bool (*recognize)(struct bytes head);
    bool (*read)(struct core *core, struct error *error);
};

extern const struct core_format elf_core_format, macho_core_format, minidump_format;

void core_begin(struct core *core, const struct arch *arch, const char *os, const char *source);
/* Both return false. */
bool core_damaged(const struct core *core, const char *what, struct error *error);
bool core_refuse_architecture(const struct core *core, const char *name, struct error *error);

/*
 * A thread with no id (zero) is numbered by its place, as lldb does. Valid until the next is added.
 * NULL, with an error, past the limit.
 */
struct thread *core_add_thread(struct core *core, int64_t tid, struct error *error);

/* A string at an offset in the dump, in the snapshot's arena; empty if there is none. */
const char *core_string_at(struct core *core, uint64_t offset);

/* Notes that the dump should hold this part, so that a truncation is noticed. */
void core_expect(struct core *core, uint64_t offset, uint64_t size);
void core_add_range(struct core *core, uint64_t address, uint64_t size, uint64_t offset);
/* Sorts the ranges and the snapshot's mappings, and trims overlaps. Call it before reading. */
void core_index(struct core *core);

/* NULL if the dump does not hold that byte. */
const struct stored_range *core_find_range(const struct core *core, uint64_t address);

/* Lets the module's file supply bytes. `object` is that file, or NULL to look for it on demand. */
void core_add_backing(struct core *core, const struct module *module, const struct object *object);
/* NULL outside every module. */
struct backing *core_find_backing(const struct core *core, uint64_t address);
/* The verified file, or NULL. */
const struct object *core_open_backing(struct core *core, struct backing *backing);

void core_memory_init(struct core *core, struct encoding encoding);
