/*
 * An executable, library or debug file, whatever its format. Addresses are the file's own: add a
 * module's bias to get the target's. Calls go through a table, so that a program which never opens
 * a file links no format library.
 */
#pragma once

#include "base/error.h"
#include "snapshot/snapshot.h"

struct object_section {
    uint64_t address;
    struct bytes contents; /* inflated; valid until the object is closed */
};

struct object_segment {
    uint64_t address, size;
    uint64_t file_offset, file_size;
    unsigned flags; /* of enum mapping_flag */
};

struct object_symbol {
    uint64_t address, size;
    const char *name;
};

struct object {
    const struct object_format *format;
    const char *path;
    struct bytes contents; /* the file; one slice of a universal one */
    struct encoding encoding;
    struct bytes build_id;
    uint64_t entry;
    VECTOR(struct object_segment) segments; /* those that are loaded */
};

struct object_format {
    /* By ELF name: a format with other names translates. False if absent or damaged. */
    bool (*section)(struct object *object, const char *name, struct object_section *section);
    /* Defined functions and variables, from every symbol table that the file has. */
    bool (*symbol_by_name)(struct object *object, const char *name, struct object_symbol *symbol);
    bool (*function_at)(struct object *object, uint64_t address, struct object_symbol *symbol);
    void (*close)(struct object *object);
};

/* `arch` picks the slice of a universal file, and may be NULL. */
struct object *object_open(const char *path, const struct arch *arch, struct error *error);
/* Borrows `contents`. */
struct object *object_open_bytes(struct bytes contents, const char *name, const struct arch *arch,
                                 struct error *error);
void object_close(struct object *object);
