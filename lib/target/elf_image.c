/* The headers of a loaded ELF image. */
#include "target/elf_image.h"

#include <elf.h>

enum { PROGRAM_HEADER_LIMIT = 128, NOTES_SIZE_LIMIT = 4 * KIB, BUILD_ID_LIMIT = 64 };

struct program_header {
    uint32_t type, flags;
    uint64_t offset, address, file_size, size, alignment;
};

struct headers {
    uint64_t entry;
    size_t count;
    struct program_header items[PROGRAM_HEADER_LIMIT];
};

static struct program_header read_program_header(struct cursor *cursor)
{
    bool wide = cursor->encoding.word_size == sizeof(uint64_t);
    struct program_header header = {.type = cursor_u32(cursor)};
    header.flags = wide ? cursor_u32(cursor) : 0;
    header.offset = cursor_word(cursor);
    header.address = cursor_word(cursor);
    cursor_word(cursor); /* the physical address */
    header.file_size = cursor_word(cursor);
    header.size = cursor_word(cursor);
    header.flags = wide ? header.flags : cursor_u32(cursor);
    header.alignment = cursor_word(cursor);
    return header;
}

/* Leaves the cursor failed unless it is an ELF header of the memory's encoding. */
static struct cursor read_file_header(struct memory *memory, uint64_t address, uint8_t *raw)
{
    bool wide = memory->encoding.word_size == sizeof(uint64_t);
    struct cursor cursor =
        memory_cursor(memory, address, raw, wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr));
    if (cursor.failed || memcmp(raw, ELFMAG, SELFMAG) != 0 ||
        raw[EI_CLASS] != (wide ? ELFCLASS64 : ELFCLASS32) ||
        raw[EI_DATA] != (memory->encoding.big_endian ? ELFDATA2MSB : ELFDATA2LSB)) {
        cursor_fail(&cursor);
    }
    return cursor_at(cursor, offsetof(Elf64_Ehdr, e_entry));
}

uint64_t elf_image_program_header_offset(struct memory *memory, uint64_t address)
{
    uint8_t raw[sizeof(Elf64_Ehdr)];
    struct cursor cursor = read_file_header(memory, address, raw);
    cursor_word(&cursor); /* the entry point */
    return cursor_word(&cursor);
}

static bool read_headers(struct memory *memory, uint64_t address, uint64_t moved_table,
                         struct headers *headers)
{
    bool wide = memory->encoding.word_size == sizeof(uint64_t);
    uint8_t raw[PROGRAM_HEADER_LIMIT * sizeof(Elf64_Phdr)];
    struct cursor cursor = read_file_header(memory, address, raw);
    headers->entry = cursor_word(&cursor);
    uint64_t table = cursor_word(&cursor);
    cursor_seek(&cursor,
                wide ? offsetof(Elf64_Ehdr, e_phentsize) : offsetof(Elf32_Ehdr, e_phentsize));
    size_t entry_size = cursor_u16(&cursor);
    headers->count = cursor_u16(&cursor);
    if (entry_size != (wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)) ||
        headers->count > PROGRAM_HEADER_LIMIT) {
        return false;
    }
    cursor = memory_cursor(memory, moved_table ? moved_table : address + table, raw,
                           headers->count * entry_size);
    for (size_t i = 0; i < headers->count; i++) {
        headers->items[i] = read_program_header(&cursor);
    }
    return !cursor.failed;
}

static struct bytes find_build_id(struct memory *memory, const struct program_header *header,
                                  uint64_t bias, struct arena *arena)
{
    uint8_t raw[NOTES_SIZE_LIMIT];
    size_t size = memory_read_prefix(memory, header->address + bias, raw,
                                     min_u64(header->file_size, sizeof(raw)));
    uint64_t alignment = header->alignment == 8 ? 8 : 4;
    for (struct cursor notes = cursor_over((struct bytes){raw, size}, memory->encoding);
         cursor_more(&notes);) {
        uint32_t owner_size = cursor_u32(&notes);
        uint32_t value_size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct bytes owner = cursor_bytes(&notes, owner_size);
        cursor_seek(&notes, align_up(notes.offset, alignment));
        struct bytes value = cursor_bytes(&notes, value_size);
        if (type == NT_GNU_BUILD_ID && value.size <= BUILD_ID_LIMIT &&
            bytes_equal(owner,
                        (struct bytes){(const uint8_t *)ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)})) {
            return arena_bytes(arena, value);
        }
        cursor_seek(&notes, align_up(notes.offset, alignment));
    }
    return (struct bytes){0};
}

bool elf_image_describe(struct memory *memory, uint64_t address, struct arena *arena,
                        struct module *module)
{
    struct headers headers;
    if (!read_headers(memory, address, module->moved_headers, &headers)) {
        return false;
    }
    *module = (struct module){.start = address,
                              .path = module->path,
                              .flags = module->flags,
                              .moved_headers = module->moved_headers};
    for (const struct program_header *header = headers.items;
         header < headers.items + headers.count; header++) {
        if (header->type == PT_LOAD) {
            module->bias =
                module->end == 0 ? address - (header->address - header->offset) : module->bias;
            module->end =
                max_u64(module->end,
                        align_up(header->address + module->bias + header->size, MEMORY_PAGE_SIZE));
        }
    }
    module->entry = headers.entry ? headers.entry + module->bias : 0;
    for (const struct program_header *header = headers.items;
         header < headers.items + headers.count; header++) {
        if (header->type == PT_DYNAMIC) {
            module->dynamic = header->address + module->bias;
        } else if (header->type == PT_GNU_EH_FRAME && header->size > 0) {
            module->eh_frame_header = (struct extent){header->address + module->bias, header->size};
        } else if (header->type == PT_NOTE && module->build_id.size == 0) {
            module->build_id = find_build_id(memory, header, module->bias, arena);
        }
    }
    return module->end > module->start;
}

size_t elf_image_segments(struct memory *memory, const struct module *module,
                          struct object_segment *segments, size_t capacity)
{
    struct headers headers;
    if (!read_headers(memory, module->start, module->moved_headers, &headers)) {
        return 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < headers.count && count < capacity; i++) {
        const struct program_header *header = &headers.items[i];
        if (header->type == PT_LOAD) {
            unsigned flags = (header->flags & PF_R ? MAPPING_READ : 0U) |
                             (header->flags & PF_W ? MAPPING_WRITE : 0U) |
                             (header->flags & PF_X ? MAPPING_EXECUTE : 0U);
            segments[count++] =
                (struct object_segment){header->address + module->bias, header->size,
                                        header->offset, header->file_size, flags};
        }
    }
    return count;
}
