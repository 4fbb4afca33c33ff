/* The headers of a loaded ELF image. */
#include "target/elf_image.h"

#include "object/elf_format.h"

enum { PROGRAM_HEADER_LIMIT = 128, NOTES_SIZE_LIMIT = 4 * KIB, BUILD_ID_LIMIT = 64 };

struct headers {
    uint64_t entry;
    size_t count;
    struct elf_segment items[PROGRAM_HEADER_LIMIT];
};

/* False unless it is an ELF header of the memory's encoding. */
static bool read_file_header(struct memory *memory, uint64_t address, struct elf_header *header)
{
    uint8_t raw[ELF_HEADER_SIZE_LIMIT];
    size_t size = memory->encoding.word_size == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
    return elf_parse_header(memory_cursor(memory, address, raw, size).bytes, header) &&
           header->encoding.word_size == memory->encoding.word_size &&
           header->encoding.big_endian == memory->encoding.big_endian;
}

uint64_t elf_image_program_header_offset(struct memory *memory, uint64_t address)
{
    struct elf_header header;
    return read_file_header(memory, address, &header) ? header.segments_offset : 0;
}

static bool read_headers(struct memory *memory, uint64_t address, uint64_t moved_table,
                         struct headers *headers)
{
    struct elf_header file;
    if (!read_file_header(memory, address, &file) ||
        file.segment_size != elf_segment_size(file.encoding) ||
        file.segment_count > PROGRAM_HEADER_LIMIT) {
        return false;
    }
    headers->entry = file.entry;
    headers->count = file.segment_count;
    uint8_t raw[PROGRAM_HEADER_LIMIT * sizeof(Elf64_Phdr)];
    struct cursor cursor =
        memory_cursor(memory, moved_table ? moved_table : address + file.segments_offset, raw,
                      headers->count * file.segment_size);
    for (size_t i = 0; i < headers->count; i++) {
        headers->items[i] = elf_parse_segment(&cursor);
    }
    return !cursor.failed;
}

static struct bytes find_build_id(struct memory *memory, const struct elf_segment *notes,
                                  uint64_t bias, struct arena *arena)
{
    uint8_t raw[NOTES_SIZE_LIMIT];
    size_t size = memory_read_prefix(memory, notes->place.address + bias, raw,
                                     min_u64(notes->place.file_size, sizeof(raw)));
    struct bytes id = elf_find_build_id(cursor_over((struct bytes){raw, size}, memory->encoding),
                                        notes->alignment);
    return id.data && id.size <= BUILD_ID_LIMIT ? arena_bytes(arena, id) : (struct bytes){0};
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
                              .file_offset = module->file_offset,
                              .moved_headers = module->moved_headers};
    for (const struct elf_segment *header = headers.items; header < headers.items + headers.count;
         header++) {
        if (header->type == PT_LOAD) {
            module->bias = module->end == 0
                               ? address - (header->place.address - header->place.file_offset)
                               : module->bias;
            module->end = max_u64(
                module->end, align_up(header->place.address + module->bias + header->place.size,
                                      MEMORY_PAGE_SIZE));
        }
    }
    module->entry = headers.entry ? headers.entry + module->bias : 0;
    for (const struct elf_segment *header = headers.items; header < headers.items + headers.count;
         header++) {
        if (header->type == PT_DYNAMIC) {
            module->dynamic = header->place.address + module->bias;
        } else if (header->type == PT_GNU_EH_FRAME && header->place.size > 0) {
            module->eh_frame_header =
                (struct extent){header->place.address + module->bias, header->place.size};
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
        const struct elf_segment *header = &headers.items[i];
        if (header->type == PT_LOAD) {
            segments[count] = header->place;
            segments[count++].address += module->bias;
        }
    }
    return count;
}
