/*
 * ELF's headers and notes where libelf cannot go: in a target's memory, and in a core that is cut
 * short or too large to map. Either word size and byte order.
 */
#pragma once

#include "object/object.h"

#include <elf.h>

struct elf_header {
    struct encoding encoding;
    uint8_t system; /* EI_OSABI */
    uint16_t type, machine;
    uint64_t entry;
    uint64_t segments_offset, sections_offset;
    uint16_t segment_size, segment_count;
};

struct elf_segment {
    uint32_t type;
    uint64_t alignment;
    struct object_segment place;
};

enum { ELF_HEADER_SIZE_LIMIT = sizeof(Elf64_Ehdr), ELF_NOTE_HEADER_SIZE = sizeof(Elf32_Nhdr) };

/* Offsets are from the start of the note. */
struct elf_note {
    uint32_t type, owner_size, size;
    uint64_t offset; /* of its contents */
    uint64_t next;
};

bool elf_has_magic(struct bytes head);
/* False unless `head` starts with a whole header. */
bool elf_parse_header(struct bytes head, struct elf_header *header);
/* The size that a program header must have. */
size_t elf_segment_size(struct encoding encoding);
struct elf_segment elf_parse_segment(struct cursor *cursor);
/* From PF_R, PF_W and PF_X to enum mapping_flag. */
unsigned elf_mapping_flags(uint32_t flags);

/* `alignment` is that of the notes' segment or section. */
struct elf_note elf_parse_note(struct cursor *header, uint64_t alignment);
/* Some writers leave out the terminator. */
bool elf_note_owner_is(struct bytes owner, const char *name);
/* Points into `notes`, or has no bytes. */
struct bytes elf_find_build_id(struct cursor notes, uint64_t alignment);
