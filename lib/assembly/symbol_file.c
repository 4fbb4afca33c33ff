#include "assembly/symbol_file.h"

#include "base/deflate.h"
#include "base/text.h"

enum {
    DEBUG_ENTRY_SIZE = 28,
    DEBUG_ENTRY_LIMIT = 64,
    DEBUG_CODEVIEW = 2,
    DEBUG_EMBEDDED_PDB = 17,
    PORTABLE_MINOR_VERSION = 0x504d,
    CODEVIEW_MAGIC = 0x53445352,
    EMBEDDED_MAGIC = 0x4244504d,
    DEFLATE_RATIO_LIMIT = 1032,
    EMBEDDED_LIMIT = 256 * MIB,
};

bool assembly_matches(struct bytes contents, const char *id)
{
    struct memory memory = scanner_memory_of(contents);
    struct metadata metadata;
    return metadata_open_assembly(&metadata, scanner_over(&memory, 0, contents.size)) &&
           guid_matches(metadata_module_id(&metadata), id);
}

struct bytes assembly_open(struct target *target, const char *path, const char *id)
{
    return target_open_companion(target, path, id, assembly_matches);
}

struct pdb_link metadata_pdb_link(const struct metadata *metadata)
{
    struct pdb_link link = {0};
    struct scanner directory = metadata->debug_directory;
    for (size_t i = 0; i < DEBUG_ENTRY_LIMIT && scanner_left(&directory) > 0; i++) {
        struct scanner entry = scanner_slice(&directory, DEBUG_ENTRY_SIZE);
        scanner_skip(&entry, 10); /* flags, time and major version */
        uint64_t minor_version = scanner_unsigned(&entry, 2);
        uint64_t kind = scanner_unsigned(&entry, 4);
        uint64_t size = scanner_unsigned(&entry, 4);
        struct scanner rest = metadata_at(metadata, (uint32_t)scanner_unsigned(&entry, 4));
        struct scanner data = scanner_slice(&rest, size);
        uint64_t magic = scanner_unsigned(&data, 4);
        if (kind == DEBUG_CODEVIEW && minor_version == PORTABLE_MINOR_VERSION &&
            magic == CODEVIEW_MAGIC) {
            guid_text(data, link.id);
        } else if (kind == DEBUG_EMBEDDED_PDB && magic == EMBEDDED_MAGIC) {
            link.embedded_size = (uint32_t)scanner_unsigned(&data, 4);
            link.embedded_at = (struct extent){data.address, scanner_left(&data)};
        }
    }
    return link;
}

struct pdb_link assembly_pdb_link(struct bytes contents)
{
    struct memory memory = scanner_memory_of(contents);
    struct metadata metadata;
    metadata_open_assembly(&metadata, scanner_over(&memory, 0, contents.size));
    struct pdb_link link = metadata_pdb_link(&metadata);
    if (link.embedded_at.size > 0) {
        link.embedded =
            (struct bytes){contents.data + link.embedded_at.address, link.embedded_at.size};
    }
    return link;
}

static struct bytes inflate_embedded(const struct pdb_link *link, struct arena *arena)
{
    size_t size = link->embedded_size;
    if (size == 0 || size > min_u64(link->embedded.size * DEFLATE_RATIO_LIMIT, EMBEDDED_LIMIT)) {
        return (struct bytes){0};
    }
    uint8_t *data = arena_allocate(arena, size);
    return deflate_inflate(DEFLATE_RAW, link->embedded, data, size) ? (struct bytes){data, size}
                                                                    : (struct bytes){0};
}

static struct symbol_file file_of(const struct symbol_format *format, struct bytes contents)
{
    return (struct symbol_file){contents.data ? format : NULL, contents};
}

static const char *pdb_path(const char *path, struct arena *arena)
{
    const char *extension = strrchr(text_base_name(path), '.');
    int stem = (int)(extension ? (size_t)(extension - path) : strlen(path));
    return arena_printf(arena, "%.*s.pdb", stem, path);
}

struct symbol_file symbol_file_beside(struct target *target, const char *path, const char *pdb_id,
                                      struct arena *arena)
{
    return file_of(&symbol_format_pdb, target_open_companion(target, pdb_path(path, arena), pdb_id,
                                                             symbol_format_pdb.matches));
}

struct symbol_file symbol_file_embedded(struct target *target, struct bytes assembly,
                                        struct arena *arena)
{
    if (target_is_capturing(target)) {
        return (struct symbol_file){0};
    }
    struct pdb_link link = assembly_pdb_link(assembly);
    return file_of(&symbol_format_pdb, inflate_embedded(&link, arena));
}

struct symbol_file symbol_file_open(struct target *target, const char *path, const char *id,
                                    struct arena *arena)
{
    struct bytes assembly = assembly_open(target, path, id);
    struct pdb_link link = assembly_pdb_link(assembly);
    struct symbol_file pdb = {0};
    if (link.embedded.size > 0) {
        pdb = symbol_file_embedded(target, assembly, arena);
    } else if (link.id[0] != '\0') {
        pdb = symbol_file_beside(target, path, link.id, arena);
    }
    if (pdb.format) {
        return pdb;
    }
    return file_of(&symbol_format_mdb,
                   target_open_companion(target, arena_printf(arena, "%s.mdb", path), id,
                                         symbol_format_mdb.matches));
}
