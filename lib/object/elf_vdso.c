/*
 * In many x86 kernels an entry point of the vDSO is a single jump to a function that has no symbol.
 * That is where a thread will be found, so it gets the entry point's name.
 */
#include "object/elf_file.h"

#include "base/text.h"

#define ENTRY_PREFIX "__vdso_"

enum {
    /* .eh_frame_hdr's version and encodings, as every linker writes them. */
    USUAL_INDEX_HEADER = 0x3b031b01,
};

/* The start of the next function that has an unwind entry, or zero. */
static uint64_t next_function(struct elf_file *file, uint64_t address)
{
    const struct elf_section *index = elf_file_find_section(file, ".eh_frame_hdr");
    struct cursor table = cursor_over(index ? index->stored : (struct bytes){0}, LITTLE_ENDIAN_64);
    if (cursor_u32(&table) != USUAL_INDEX_HEADER || !index) {
        return 0;
    }
    cursor_u64(&table); /* where .eh_frame is, and the number of entries */
    while (cursor_more(&table)) {
        uint64_t start = index->header.sh_addr + (uint64_t)cursor_signed(&table, 4);
        cursor_u32(&table);
        if (start > address && !table.failed) {
            return start;
        }
    }
    return 0;
}

bool elf_vdso_body(struct elf_file *file, const struct object_symbol *entry,
                   struct object_symbol *body)
{
    if (!file->stubs || !file->stubs->jump_target || !text_starts_with(entry->name, ENTRY_PREFIX)) {
        return false;
    }
    struct cursor code =
        cursor_over(object_bytes_at(&file->object, entry->address), LITTLE_ENDIAN_64);
    uint64_t start = file->stubs->jump_target(cursor_slice(&code, entry->size), entry->address);
    if (!start) {
        return false;
    }
    uint64_t next = next_function(file, start);
    *body = (struct object_symbol){start, next - start, entry->name + strlen(ENTRY_PREFIX), NULL,
                                   SYMBOL_CODE | SYMBOL_LABEL};
    return next != 0;
}
