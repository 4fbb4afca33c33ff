/* list_compact FILE ARCH: prints each compact unwind entry's offset and word, and what it means. */
#include "target/macho_image.h"
#include "unit/check.h"
#include "unwind/compact_encoding.h"

static void print_entry(const struct arch *arch, struct memory *memory,
                        const struct compact_entry *entry)
{
    union compact_rule decoded;
    uint32_t dwarf_offset;
    enum compact_meaning meaning = compact_decode(arch, memory, entry, &decoded, &dwarf_offset);
    CHECK(meaning == COMPACT_RULE || meaning == COMPACT_DWARF || meaning == COMPACT_NOTHING);
    printf("0x%08" PRIx64 " 0x%08" PRIx32, entry->start, entry->encoding);
    if (meaning == COMPACT_RULE) {
        const struct cfi_rule *rule = &decoded.rule;
        printf(" cfa=%s+%" PRId64, arch->register_names[rule->cfa.source], rule->cfa.offset);
        for (size_t i = 0; i < rule->column_count; i++) {
            printf(" %s@%" PRId64, arch->register_names[rule->columns[i].slot],
                   rule->columns[i].offset);
        }
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    CHECK_EQUAL(argc, 3);
    const struct arch *arch = arch_by_name(argv[2]);
    struct error error;
    struct object *object = object_open(argv[1], arch, &error);
    CHECK(object != NULL);
    struct memory memory = memory_of_bytes(0, object->contents, object->encoding);
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct module module;
    CHECK(macho_image_describe(&memory, 0, &arena, &module));
    for (uint64_t address = 0; address < module.end; address++) {
        struct compact_entry entry;
        struct compact_entry last;
        if (compact_table_find(&memory, &module, address, &entry) == COMPACT_FOUND) {
            print_entry(arch, &memory, &entry);
            address = entry.end - 1;
            CHECK_EQUAL(compact_table_find(&memory, &module, address, &last), COMPACT_FOUND);
            CHECK_EQUAL(last.start, entry.start);
        }
    }
    object_close(object);
}
