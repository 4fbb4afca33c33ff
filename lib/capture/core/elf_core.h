/* The parts of the reader of Linux's ELF cores. */
#pragma once

#include "capture/core/core.h"
#include "capture/modules.h"

/* A mapping whose permissions the core does not give: gcore has no segment for what it omits. */
enum { MAPPING_UNKNOWN = MAPPING_READ | MAPPING_EXECUTE | MAPPING_SHARED };

struct elf_notes {
    struct auxiliary_vector auxiliary;
    struct mappings files; /* from NT_FILE, in its order */
};

/* Returns false. */
bool elf_core_refuse_system(const struct core *core, const char *name, struct error *error);

/* Reads one PT_NOTE segment into `notes` and the snapshot, as far as it is whole. */
bool elf_notes_read(struct core *core, struct extent segment, struct elf_notes *notes,
                    struct error *error);

/* Names the snapshot's mappings, and lists its modules. */
void elf_modules_find(struct core *core, const struct elf_notes *notes);

/* What a core tells of a module whose headers, and so whose build ID, it does not hold. */
struct headerless {
    const char *path;
    unsigned flags;
    uint64_t start;       /* zero if unknown: then `entry` or `dynamic` places it */
    uint64_t file_offset; /* of `start` */
    uint64_t entry;       /* zero if unknown */
    uint64_t dynamic;     /* zero if unknown */
    uint64_t bias;        /* used with `dynamic` */
};

/* Backs the module with the file at its path, if that agrees with all that the core holds. */
const struct backing *headerless_attach(struct core *core, const struct headerless *wanted);
