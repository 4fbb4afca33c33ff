/* Damaged Mach-O files: as objects, as images in memory, and their compact unwind tables. */
#include "fuzz.h"
#include "object/macho.h"
#include "object/symbols.h"
#include "target/macho_image.h"
#include "unwind/compact_encoding.h"

enum { LOOKUP_LIMIT = 64, LOOKUP_STRIDE = 61 };

static void read_as_image(struct bytes contents, const struct arch *arch)
{
    struct memory memory = memory_of_bytes(0, contents, LITTLE_ENDIAN_64);
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct module module;
    if (!macho_image_describe(&memory, 0, &arena, &module)) {
        return;
    }
    uint64_t address = macho_image_section(&memory, &module, "__text");
    struct object_symbol symbol;
    macho_image_symbol(&memory, &module, "main");
    macho_image_function_at(&memory, &module, address + LOOKUP_STRIDE, &arena, &symbol);
    for (int i = 0; i < LOOKUP_LIMIT; i++, address += LOOKUP_STRIDE) {
        struct compact_entry entry;
        union compact_rule rule;
        uint32_t dwarf_offset;
        if (compact_table_find(&memory, &module, address, &entry) == COMPACT_FOUND) {
            compact_decode(arch, &memory, &entry, &rule, &dwarf_offset);
        }
    }
}

static void read_as_object(struct bytes contents, const struct arch *arch)
{
    struct error error;
    struct object *object =
        macho_recognize(contents) ? object_open_bytes(contents, "input", arch, &error) : NULL;
    struct object_section section = {0};
    struct object_symbol symbol = {0};
    if (object) {
        if (object->format->section(object, ".debug_info", &section)) {
            bytes_hash(section.contents);
        }
        symbols_find_name(object, "main", &symbol);
        symbols_find_function(object, symbol.address + 1, &symbol);
    }
    object_close(object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *const names[] = {"x86_64", "aarch64"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        read_as_object((struct bytes){data, size}, arch_by_name(names[i]));
        read_as_image((struct bytes){data, size}, arch_by_name(names[i]));
    }
    return 0;
}
