/* The function table of Go 1.18 and later, which the Go runtime needs and stripping leaves in. */
#include "object/elf_file.h"

/* Go 1.18 and Go 1.20; the parts read here are alike. */
#define IS_KNOWN_MAGIC(magic) ((magic) == 0xfffffff0 || (magic) == 0xfffffff1)

enum { HEADER_WORDS_OFFSET = 8, TABLES_BETWEEN = 3 };

bool elf_go_each(struct elf_file *file, symbol_visitor *visit, void *context)
{
    struct elf_section *section = elf_file_find_section(file, ".gopclntab");
    section = section ? section : elf_file_find_section(file, ".data.rel.ro.gopclntab");
    if (!section || elf_file_find_section(file, ".symtab")) {
        return true;
    }
    const struct cursor table = cursor_over(section->stored, file->object.encoding);
    struct cursor header = table;
    uint32_t magic = cursor_u32(&header);
    cursor_seek(&header, HEADER_WORDS_OFFSET);
    uint64_t count = cursor_word(&header);
    cursor_word(&header); /* the number of files */
    uint64_t text = cursor_word(&header);
    uint64_t names = cursor_word(&header);
    cursor_skip(&header, TABLES_BETWEEN * table.encoding.word_size);
    uint64_t functions = cursor_word(&header);
    if (header.failed || !IS_KNOWN_MAGIC(magic) || text == 0) {
        return true;
    }

    /* Each row is a function's start and its record; one more start ends the last function. */
    struct cursor rows = cursor_at(table, functions);
    uint32_t start = cursor_u32(&rows);
    for (uint64_t i = 0; i < count && !rows.failed; i++) {
        struct cursor record = cursor_at(table, functions + cursor_u32(&rows));
        uint32_t end = cursor_u32(&rows);
        bool consistent = cursor_u32(&record) == start && end > start;
        struct cursor name = cursor_at(table, names + cursor_u32(&record));
        struct object_symbol symbol = {.address = text + start,
                                       .size = end - start,
                                       .name = cursor_string(&name),
                                       .flags = SYMBOL_CODE};
        if (consistent && symbol.name[0] && !visit(context, &symbol)) {
            return false;
        }
        start = end;
    }
    return true;
}
