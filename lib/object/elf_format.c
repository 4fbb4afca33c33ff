#include "object/elf_format.h"

static bool is_wide(struct encoding encoding)
{
    return encoding.word_size == sizeof(uint64_t);
}

bool elf_has_magic(struct bytes head)
{
    return head.size >= SELFMAG && memcmp(head.data, ELFMAG, SELFMAG) == 0;
}

bool elf_parse_header(struct bytes head, struct elf_header *header)
{
    *header = (struct elf_header){0};
    if (head.size < EI_NIDENT || !elf_has_magic(head)) {
        return false;
    }
    uint8_t class = head.data[EI_CLASS];
    uint8_t order = head.data[EI_DATA];
    header->encoding = (struct encoding){class == ELFCLASS64 ? 8 : 4, order == ELFDATA2MSB};
    header->system = head.data[EI_OSABI];
    struct cursor cursor = cursor_at(cursor_over(head, header->encoding), EI_NIDENT);
    header->type = cursor_u16(&cursor);
    header->machine = cursor_u16(&cursor);
    cursor_u32(&cursor); /* e_version */
    header->entry = cursor_word(&cursor);
    header->segments_offset = cursor_word(&cursor);
    header->sections_offset = cursor_word(&cursor);
    cursor_u32(&cursor); /* e_flags */
    cursor_u16(&cursor); /* e_ehsize */
    header->segment_size = cursor_u16(&cursor);
    header->segment_count = cursor_u16(&cursor);
    return !cursor.failed && (class == ELFCLASS32 || class == ELFCLASS64) &&
           (order == ELFDATA2LSB || order == ELFDATA2MSB);
}

size_t elf_segment_size(struct encoding encoding)
{
    return is_wide(encoding) ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
}

unsigned elf_mapping_flags(uint32_t flags)
{
    return (flags & PF_R ? MAPPING_READ : 0U) | (flags & PF_W ? MAPPING_WRITE : 0U) |
           (flags & PF_X ? MAPPING_EXECUTE : 0U);
}

struct elf_segment elf_parse_segment(struct cursor *cursor)
{
    bool wide = is_wide(cursor->encoding);
    struct elf_segment segment = {.type = cursor_u32(cursor)};
    uint32_t flags = wide ? cursor_u32(cursor) : 0;
    segment.place.file_offset = cursor_word(cursor);
    segment.place.address = cursor_word(cursor);
    cursor_word(cursor); /* p_paddr */
    segment.place.file_size = cursor_word(cursor);
    segment.place.size = cursor_word(cursor);
    segment.place.flags = elf_mapping_flags(wide ? flags : cursor_u32(cursor));
    segment.alignment = cursor_word(cursor);
    return segment;
}

struct elf_note elf_parse_note(struct cursor *header, uint64_t alignment)
{
    alignment = alignment == 8 ? 8 : 4;
    struct elf_note note = {.owner_size = cursor_u32(header)};
    note.size = cursor_u32(header);
    note.type = cursor_u32(header);
    note.offset = align_up(ELF_NOTE_HEADER_SIZE + (uint64_t)note.owner_size, alignment);
    note.next = align_up(note.offset + note.size, alignment);
    return note;
}

bool elf_note_owner_is(struct bytes owner, const char *name)
{
    while (owner.size > 0 && owner.data[owner.size - 1] == '\0') {
        owner.size--;
    }
    return bytes_equal(owner, bytes_of_string(name));
}

struct bytes elf_find_build_id(struct cursor notes, uint64_t alignment)
{
    while (cursor_more(&notes)) {
        uint64_t start = notes.offset;
        struct elf_note note = elf_parse_note(&notes, alignment);
        struct bytes owner = cursor_bytes(&notes, note.owner_size);
        if (note.type == NT_GNU_BUILD_ID && elf_note_owner_is(owner, ELF_NOTE_GNU)) {
            cursor_seek(&notes, start + note.offset);
            return cursor_bytes(&notes, note.size);
        }
        cursor_seek(&notes, start + note.next);
    }
    return (struct bytes){0};
}
