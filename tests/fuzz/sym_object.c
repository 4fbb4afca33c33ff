/* An ELF file: its symbols, and the DWARF tables that are read outside the worker processes. */
#include "fuzz.h"
#include "object/finder.h"
#include "object/fingerprint.h"
#include "symbol/line_sequences.h"

static void read_dwarf_tables(struct object *object)
{
    CLEANUP(dwarf_file_deinit) struct dwarf_file file;
    struct spans spans = {0};
    struct boundaries boundaries = {0};
    dwarf_file_load(&file, object, "");
    dwarf_file_address_ranges(&file, &spans);
    spans_flatten(&spans, &boundaries);
    VECTOR_DEINIT(&spans);
    VECTOR_DEINIT(&boundaries);

    struct sequence_scan scan;
    struct sequence_shape shape;
    sequence_scan_init(&scan, dwarf_file_cursor(&file, SECTION_LINES, 0));
    while (sequence_scan_next(&scan, &shape)) {
    }
}

static void read_package(struct object *object)
{
    enum { INDEX_HEADER_SIZE = 16, IDS_TRIED = 4 };
    CLEANUP(dwarf_file_deinit) struct dwarf_file package;
    struct object_section index = {0};
    dwarf_file_load(&package, object, ".dwo");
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
        object->format->function_at(object, object->entry, &symbol);
        fingerprint_of_object(object, false);
        finder_supplement_id(object, &path);
        read_dwarf_tables(object);
        read_package(object);
        object_close(object);
    }
    return 0;
}
