/*
 * An executable, library or debug file, whatever its format. Addresses are the file's own: add a
 * module's bias to get the target's. Each format fills in a table of calls.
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

enum symbol_flag {
    SYMBOL_CODE = 1 << 0, /* a function, or a label among instructions */
    SYMBOL_EXPORTED = 1 << 1,
    SYMBOL_ALIASED = 1 << 2, /* set by a function table: the address has other names too */
    SYMBOL_LABEL = 1 << 3,   /* not declared to be a function */
    /* The file gives no size, so `size` runs to the end of the section: the next symbol ends it. */
    SYMBOL_UNSIZED = 1 << 4,
};

struct object_symbol {
    uint64_t address, size;
    const char *name; /* as the compiler mangled it, less any prefix or version of the format's */
    const char *file; /* the source of a local symbol, or NULL */
    unsigned flags;
};

/* Returns false to end the iteration. The symbol's strings last until the object is closed. */
typedef bool symbol_visitor(void *context, const struct object_symbol *symbol);

struct object {
    const struct object_format *format;
    const char *path;
    struct bytes contents; /* the file; one slice of a universal one */
    struct encoding encoding;
    struct bytes build_id;
    uint64_t entry;
    bool is_compressed;                     /* some of its sections are */
    VECTOR(struct object_segment) segments; /* those that are loaded */

    /* A format leaves these zero: object_open and object_close see to them. */
    struct bytes mapped;
    uint64_t stamp; /* changes whenever the file does */
    struct function_table *functions;
    struct arena arena; /* a format may allocate here too */
};

struct object_format {
    /* By ELF name: a format with other names translates. False if absent or damaged. */
    bool (*section)(struct object *object, const char *name, struct object_section *section);
    /* Whether it has that section with contents, at no cost of inflating it. */
    bool (*has_section)(struct object *object, const char *name);
    /* Defined functions and variables, from every symbol table that the file has. */
    void (*each_symbol)(struct object *object, symbol_visitor *visit, void *context);
    /* Frees what the format allocated, and the object itself; object_close frees its members. */
    void (*close)(struct object *object);
};

/* `arch` picks the slice of a universal file, and may be NULL. */
struct object *object_open(const char *path, const struct arch *arch, struct error *error);
/* The ELF image that starts at `offset` in a larger file, or else the whole file. */
struct object *object_open_at(const char *path, uint64_t offset, const struct arch *arch,
                              struct error *error);
/* Borrows `contents`. */
struct object *object_open_bytes(struct bytes contents, const char *name, const struct arch *arch,
                                 struct error *error);
void object_close(struct object *object);

static inline bool object_has_dwarf(struct object *object)
{
    return object->format->has_section(object, ".debug_info");
}

/* The file's bytes from `address` to the end of its segment, or none. */
struct bytes object_bytes_at(const struct object *object, uint64_t address);
/* The bias of the file, if the code at that offset in it is mapped at `address`. */
bool object_bias_of_code(const struct object *object, uint64_t offset, uint64_t address,
                         uint64_t *bias);
/* The `stamp` that the file would have if it were opened now; zero if there is no such file. */
uint64_t object_stamp_of_path(const char *path);
