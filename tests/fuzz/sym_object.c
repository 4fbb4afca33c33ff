/* An ELF file: its symbols, and the DWARF that is read without libdwarf. */
#include "fuzz.h"
#include "object/finder.h"
#include "object/fingerprint.h"
#include "symbol/dwarf/default_file.h"
#include "symbol/dwarf/file.h"
#include "symbol/dwarf/index.h"

static void step_over_entries(const struct dwarf_file *file)
{
    enum { UNIT_HEADER_SIZE = 12 };
    CLEANUP(entry_index_deinit) struct entry_index table;
    entry_index_init(&table, dwarf_file_cursor(file, SECTION_ABBREVIATIONS, 0),
                     (struct unit_format){.version = 5, .address_size = 8, .offset_size = 4}, 0);
    struct cursor unit = dwarf_file_cursor(file, SECTION_INFO, UNIT_HEADER_SIZE);
    while (cursor_more(&unit)) {
        entry_index_find(&table, &unit, ROLE_FUNCTION | ROLE_CONTAINER);
    }
}

static void read_dwarf_tables(struct object *object)
{
    CLEANUP(dwarf_file_deinit) struct dwarf_file file = {0};
    struct unit_offsets units = {0};
    struct spans spans = {0};
    struct boundaries boundaries = {0};
    dwarf_file_load(&file, object, "", SECTION_COUNT);
    dwarf_file_units(&file);
    dwarf_file_address_ranges(&file, &units, &spans);
    spans_flatten(&spans, &boundaries);
    VECTOR_DEINIT(&units);
    VECTOR_DEINIT(&spans);
    VECTOR_DEINIT(&boundaries);
    step_over_entries(&file);

    struct default_file_scan scan = default_file_begin(dwarf_file_cursor(&file, SECTION_LINES, 0));
    while (cursor_more(&scan.opcodes)) {
        default_file_count_rows(&scan);
    }
}

static void read_package(struct object *object)
{
    enum { INDEX_HEADER_SIZE = 16, IDS_TRIED = 4 };
    CLEANUP(dwarf_file_deinit) struct dwarf_file package = {0};
    struct object_section index = {0};
    dwarf_file_load(&package, object, ".dwo", SECTION_COUNT);
    object->format->section(object, ".debug_cu_index", &index);
    struct cursor ids = cursor_at(cursor_over(index.contents, object->encoding), INDEX_HEADER_SIZE);
    for (int i = 0; i < IDS_TRIED; i++) {
        struct dwarf_file unit;
        if (dwarf_file_from_package(&unit, &package, cursor_u64(&ids))) {
            dwarf_file_deinit(&unit);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct object *object = object_open_bytes((struct bytes){data, size}, "input", NULL, &error);
    if (object) {
        struct object_symbol symbol;
        const char *path = NULL;
        symbols_find_function(object, object->entry, &symbol);
        fingerprint_of_object(object, false);
        finder_supplement_id(object, &path);
        read_dwarf_tables(object);
        read_package(object);
        object_close(object);
    }
    return 0;
}
