#include "unwind/cfi_entry.h"

#include "unwind/dwarf_constants.h"

enum { ENTRY_SIZE_LIMIT = 4 * MIB, FIRST_VERSION_WITH_SIZES = 4 };

/* What both kinds of entry open with. */
struct entry_head {
    uint64_t size;    /* of the whole entry */
    size_t id_offset; /* a CIE's mark, or an FDE's reference to its CIE */
    uint64_t id;
    bool is_cie;
};

static struct entry_head read_head(struct cursor *cursor, bool debug_frame)
{
    uint64_t length = cursor_u32(cursor);
    bool wide = length == UINT32_MAX;
    length = wide ? cursor_u64(cursor) : length;
    struct entry_head head = {.size = min_u64(length, UINT32_MAX) + cursor->offset,
                              .id_offset = cursor->offset};
    wide = wide && debug_frame;
    head.id = wide ? cursor_u64(cursor) : cursor_u32(cursor);
    head.is_cie = head.id == (!debug_frame ? 0 : wide ? UINT64_MAX : UINT32_MAX);
    return head;
}

static enum cfi_entry_status copy_entry(const struct cfi_table *table, uint64_t address,
                                        struct arena *arena, struct bytes *bytes,
                                        struct entry_head *head)
{
    uint8_t raw[sizeof(uint32_t) + 2 * sizeof(uint64_t)] = {0};
    enum memory_status status = memory_fetch(table->memory, address, raw, sizeof(uint32_t));
    uint64_t length = decode_unsigned(raw, sizeof(uint32_t), table->memory->encoding.big_endian);
    if (status != MEMORY_OK || length == 0) {
        return status == MEMORY_OK         ? CFI_ENTRY_END
               : status == MEMORY_UNMAPPED ? CFI_ENTRY_BAD
                                           : CFI_ENTRY_NOT_CAPTURED;
    }
    struct cursor cursor = memory_cursor(table->memory, address, raw,
                                         length == UINT32_MAX ? sizeof(raw) : 2 * sizeof(uint32_t));
    *head = read_head(&cursor, table->debug_frame);
    if (cursor.failed || head->size > ENTRY_SIZE_LIMIT) {
        return CFI_ENTRY_BAD;
    }
    *bytes = memory_copy(table->memory, arena, address, head->size);
    return !bytes->data ? CFI_ENTRY_BAD : head->is_cie ? CFI_ENTRY_CIE : CFI_ENTRY_FDE;
}

enum cfi_entry_status cfi_entry_read(const struct cfi_table *table, uint64_t address,
                                     struct arena *arena, struct cfi_entry *entry)
{
    *entry = (struct cfi_entry){
        .fde_address = address, .bias = table->bias, .debug_frame = table->debug_frame};
    struct entry_head head;
    enum cfi_entry_status status = copy_entry(table, address, arena, &entry->fde, &head);
    if (status != CFI_ENTRY_FDE) {
        return status;
    }
    uint64_t cie_address = table->debug_frame ? head.id : address + head.id_offset - head.id;
    status = copy_entry(table, cie_address, arena, &entry->cie, &head);
    return status == CFI_ENTRY_CIE            ? CFI_ENTRY_FDE
           : status == CFI_ENTRY_NOT_CAPTURED ? status
                                              : CFI_ENTRY_BAD;
}

static uint64_t read_stored(struct cursor *cursor, uint8_t format)
{
    switch (format) {
    case DW_EH_PE_absptr:
        return cursor_word(cursor);
    case DW_EH_PE_uleb128:
        return cursor_uleb128(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb128(cursor);
    case DW_EH_PE_udata2:
    case DW_EH_PE_udata4:
    case DW_EH_PE_udata8:
        return cursor_unsigned(cursor, (size_t)2 << (format - DW_EH_PE_udata2));
    case DW_EH_PE_sdata2:
    case DW_EH_PE_sdata4:
    case DW_EH_PE_sdata8:
        return (uint64_t)cursor_signed(cursor, (size_t)2 << (format - DW_EH_PE_sdata2));
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t cfi_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address)
{
    uint64_t base = 0;
    switch (encoding & POINTER_BASE_MASK) {
    case DW_EH_PE_absptr:
        break;
    case DW_EH_PE_pcrel:
        base = address + cursor->offset;
        break;
    case DW_EH_PE_datarel: /* of use only in .eh_frame_hdr, which is its own base */
        base = address;
        break;
    case DW_EH_PE_aligned:
        cursor_seek(cursor,
                    align_up(address + cursor->offset, cursor->encoding.word_size) - address);
        break;
    default:
        cursor_fail(cursor);
    }
    uint64_t value = base + read_stored(cursor, encoding & POINTER_FORMAT_MASK);
    return cursor->encoding.word_size == sizeof(uint32_t) ? (uint32_t)value : value;
}

static void parse_augmentation(struct cursor *cie, const char *letters, struct cfi_program *program)
{
    struct cursor data = cursor_slice(cie, cursor_uleb128(cie));
    /* Letters with no data, and whatever follows an unknown one, do not bear on unwinding. */
    for (; *letters && strchr("RPLSBG", *letters); letters++) {
        if (*letters == 'R') {
            program->pointer_encoding = cursor_u8(&data);
        } else if (*letters == 'P') {
            read_stored(&data, cursor_u8(&data) & POINTER_FORMAT_MASK);
        } else if (*letters == 'L') {
            cursor_u8(&data);
        } else if (*letters == 'S') {
            program->signal_frame = true;
        }
    }
    if (data.failed) {
        cursor_fail(cie);
    }
}

bool cfi_entry_parse(const struct cfi_entry *entry, struct encoding encoding,
                     struct cfi_program *program)
{
    *program = (struct cfi_program){.bias = entry->bias, .from_debug_frame = entry->debug_frame};
    struct cursor cie = cursor_over(entry->cie, encoding);
    read_head(&cie, entry->debug_frame);
    uint8_t version = cursor_u8(&cie);
    const char *augmentation = cursor_string(&cie);
    if (version >= FIRST_VERSION_WITH_SIZES &&
        (cursor_u8(&cie) != encoding.word_size || cursor_u8(&cie) != 0)) {
        return false;
    }
    program->code_alignment = cursor_uleb128(&cie);
    program->data_alignment = cursor_sleb128(&cie);
    program->return_column = version == 1 ? cursor_u8(&cie) : cursor_uleb128(&cie);
    bool has_data = augmentation[0] == 'z';
    if (has_data) {
        parse_augmentation(&cie, augmentation + 1, program);
    } else if (strcmp(augmentation, "S") == 0) {
        program->signal_frame = true;
    } else if (augmentation[0] != '\0') {
        return false;
    }
    program->initial_instructions = cursor_bytes(&cie, cursor_left(&cie));

    struct cursor fde = cursor_over(entry->fde, encoding);
    read_head(&fde, entry->debug_frame);
    program->start =
        cfi_read_pointer(&fde, program->pointer_encoding, entry->fde_address) + entry->bias;
    program->end =
        program->start + read_stored(&fde, program->pointer_encoding & POINTER_FORMAT_MASK);
    if (has_data) {
        cursor_skip(&fde, cursor_uleb128(&fde));
    }
    program->instructions_address = entry->fde_address + fde.offset;
    program->instructions = cursor_bytes(&fde, cursor_left(&fde));
    return !cie.failed && !fde.failed && !(program->pointer_encoding & POINTER_INDIRECT);
}
