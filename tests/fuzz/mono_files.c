/* The parsers of assemblies, .mdb files and Portable PDBs. Each is given every input. */
#include "assembly/names.h"
#include "assembly/symbol_file.h"
#include "fuzz.h"

enum { ROW_LIMIT = 48, SLOT_COUNT = 8 };

#define SOME_ID "00112233445566778899aabbccddeeff"

static void name_method(const struct metadata *metadata, uint32_t token)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct namer namer = {.arena = &arena, .budget = NAMER_BUDGET};
    struct method method = method_of_token(&namer, metadata, token, NULL, (struct type_list){0});
    if (!namer.failed) {
        method_function(&method, &arena);
        method_signature(&method, &arena);
        method_locals(&namer, metadata, &method);
        method_parameter_name(metadata, method.row, 0, &arena);
    }
}

static void read_assembly(struct bytes contents)
{
    struct memory memory = scanner_memory_of(contents);
    struct metadata metadata;
    if (!metadata_open_assembly(&metadata, scanner_over(&memory, 0, contents.size))) {
        return;
    }
    assembly_matches(contents, SOME_ID);
    bytes_hash(assembly_pdb_link(contents).embedded);
    for (uint32_t row = 0; row < ROW_LIMIT; row++) {
        name_method(&metadata, token_of(TABLE_METHOD_DEF, row));
        name_method(&metadata, token_of(TABLE_MEMBER_REF, row));
        name_method(&metadata, token_of(TABLE_METHOD_SPEC, row));
    }
}

static void read_symbols(const struct symbol_format *format, struct bytes contents)
{
    format->matches(contents, SOME_ID);
    for (uint32_t row = 0; row < ROW_LIMIT; row++) {
        CLEANUP(arena_deinit) struct arena arena = {0};
        const char *names[SLOT_COUNT] = {0};
        struct il_location at = {row / 2, row % 2 == 0 ? row : INT32_MAX};
        format->find_line(contents, at, &arena);
        format->find_locals(contents, at, names, SLOT_COUNT, &arena);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes contents = {data, size};
    read_assembly(contents);
    read_symbols(&symbol_format_mdb, contents);
    read_symbols(&symbol_format_pdb, contents);
    return 0;
}
