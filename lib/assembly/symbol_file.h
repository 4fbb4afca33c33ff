/* Lines and the names of local variables, from Mono's .mdb files and from Portable PDBs. */
#pragma once

#include "assembly/metadata.h"
#include "target/target.h"

struct source_line {
    const char *file;
    uint32_t line; /* zero when unknown */
};

/* A method's row in the MethodDef table, and an offset in its IL. */
struct il_location {
    uint32_t row, offset;
};

struct symbol_format {
    companion_matcher *matches;
    struct source_line (*find_line)(struct bytes contents, struct il_location at,
                                    struct arena *arena);
    /* Sets names[slot] for each variable in scope whose slot is below `count`. */
    void (*find_locals)(struct bytes contents, struct il_location at, const char **names,
                        size_t count, struct arena *arena);
};

extern const struct symbol_format symbol_format_mdb, symbol_format_pdb;

struct symbol_file {
    const struct symbol_format *format; /* NULL if there is no file */
    struct bytes contents;
};

/* What an assembly says of its Portable PDB. */
struct pdb_link {
    char id[2 * GUID_SIZE + 1]; /* empty if it has none */
    struct extent embedded_at;  /* compressed, inside the assembly */
    struct bytes embedded;      /* the same, from assembly_pdb_link */
    uint32_t embedded_size;
};

bool assembly_matches(struct bytes contents, const char *id);
struct pdb_link metadata_pdb_link(const struct metadata *metadata);
struct pdb_link assembly_pdb_link(struct bytes contents);

/* The assembly with this module version ID, or no bytes. */
struct bytes assembly_open(struct target *target, const char *path, const char *id);
/* The PDB with that ID, beside the assembly at `path`. */
struct symbol_file symbol_file_beside(struct target *target, const char *path, const char *pdb_id,
                                      struct arena *arena);
/* None at capture, which needs no lines. */
struct symbol_file symbol_file_embedded(struct target *target, struct bytes assembly,
                                        struct arena *arena);
/* Either of those, or an .mdb. Opens the assembly too, so that a capture lists both. */
struct symbol_file symbol_file_open(struct target *target, const char *path, const char *id,
                                    struct arena *arena);
