/* Portable PDB, as the Roslyn compilers write it: metadata tables beside those of the assembly. */
#include "assembly/symbol_file.h"

enum { VARIABLE_IS_HIDDEN = 1 << 0, VISIT_LIMIT = 256 * KIB };

struct pdb {
    struct memory memory;
    struct metadata metadata;
};

static bool open_pdb(struct pdb *pdb, struct bytes contents)
{
    pdb->memory = scanner_memory_of(contents);
    return metadata_open_root(&pdb->metadata, scanner_over(&pdb->memory, 0, contents.size));
}

static bool matches(struct bytes contents, const char *id)
{
    struct pdb pdb;
    return open_pdb(&pdb, contents) && guid_matches(pdb.metadata.pdb, id);
}

/* A path is a separator, then the blobs that hold its parts. */
static const char *document_path(const struct pdb *pdb, uint32_t row, struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};
    struct scanner parts = metadata_blob(&pdb->metadata, DOCUMENT_NAME, row);
    char separator = (char)scanner_u8(&parts);
    for (size_t i = 0; scanner_left(&parts) > 0 && i < NAME_LIMIT && path.count < NAME_LIMIT; i++) {
        struct scanner part = metadata_blob_at(&pdb->metadata, scanner_packed(&parts));
        buffer_append(&path, &separator, i > 0 && separator != '\0');
        if (scanner_left(&part) > 0) {
            buffer_append(&path, pdb->memory.window.data + part.address, scanner_left(&part));
        }
    }
    bool whole = !scanner_failed(&parts) && scanner_left(&parts) == 0 && path.count > 0;
    return whole ? arena_text(arena, path.items, path.count) : NULL;
}

static struct source_line find_line(struct bytes contents, struct il_location at,
                                    struct arena *arena)
{
    struct pdb pdb;
    if (!open_pdb(&pdb, contents)) {
        return (struct source_line){0};
    }
    struct scanner points = metadata_blob(&pdb.metadata, METHOD_DEBUG_POINTS, at.row);
    uint32_t document = metadata_cell(&pdb.metadata, METHOD_DEBUG_DOCUMENT, at.row);
    scanner_packed(&points); /* the signature of the locals */
    document = document != 0 ? document : scanner_packed(&points);

    uint32_t offset = 0;
    uint32_t line = 0;
    uint32_t found_document = 0;
    for (bool first = true; scanner_left(&points) > 0; first = false) {
        uint32_t advance = scanner_packed(&points);
        if (advance == 0 && !first) {
            document = scanner_packed(&points);
            continue;
        }
        offset += advance;
        if (offset > at.offset && !first) {
            break;
        }
        uint32_t height = scanner_packed(&points);
        uint32_t width = scanner_packed(&points);
        if (height == 0 && width == 0) {
            continue; /* hidden: code that the compiler added */
        }
        line += found_document == 0 ? scanner_packed(&points)
                                    : (uint32_t)scanner_packed_signed(&points);
        scanner_packed(&points); /* column */
        found_document = document;
    }
    if (scanner_failed(&points) || found_document == 0) {
        return (struct source_line){0};
    }
    return (struct source_line){document_path(&pdb, found_document, arena), line};
}

static void find_locals(struct bytes contents, struct il_location at, const char **names,
                        size_t count, struct arena *arena)
{
    struct pdb pdb;
    if (!open_pdb(&pdb, contents) || at.row == 0) {
        return;
    }
    const struct metadata *tables = &pdb.metadata;
    size_t visits = 0;
    for (uint32_t scope = metadata_search(tables, LOCAL_SCOPE_METHOD, at.row);
         metadata_cell(tables, LOCAL_SCOPE_METHOD, scope) == at.row; scope++) {
        if (at.offset - metadata_cell(tables, LOCAL_SCOPE_START, scope) >=
            metadata_cell(tables, LOCAL_SCOPE_LENGTH, scope)) {
            continue;
        }
        struct row_range rows = metadata_list(tables, LOCAL_SCOPE_VARIABLES, scope);
        for (uint32_t row = rows.first; row < rows.end && visits++ < VISIT_LIMIT; row++) {
            uint32_t slot = metadata_cell(tables, LOCAL_VARIABLE_SLOT, row);
            bool hidden = metadata_cell(tables, LOCAL_VARIABLE_FLAGS, row) & VARIABLE_IS_HIDDEN;
            if (slot < count && !hidden && !names[slot]) {
                names[slot] = metadata_string(tables, LOCAL_VARIABLE_NAME, row, arena);
            }
        }
    }
}

const struct symbol_format symbol_format_pdb = {matches, find_line, find_locals};
