#include "runtime/cpython/code.h"

/*
 * From 3.11 on, an entry of the table of lines is a byte that holds its form and its length, then
 * what the form needs (Objects/locations.md).
 */
enum { ENTRY_START = 0x80, ENTRY_FORM_SHIFT = 3, ENTRY_FORM_MASK = 15, ENTRY_LENGTH_MASK = 7 };
enum { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14, FORM_NO_LINE = 15 };
enum { VARINT_BITS = 6, VARINT_MORE = 1 << VARINT_BITS };

static struct cpython_code *read_code(struct cpython_heap heap, uint64_t address,
                                      struct arena *arena)
{
    const struct cpython_layout *layout = heap.layout;
    struct probe probe = {heap.memory, false};
    struct cpython_code code = {.address = address, .known_offset = UINT64_MAX};
    bool old = cpython_has_frame_objects(layout);
    cpython_touch_object(heap, address, old ? layout->code.lines : layout->code.bytecode);
    code.name = cpython_string(heap, probe_word(&probe, address + layout->code.name), arena);
    code.file = cpython_string(heap, probe_word(&probe, address + layout->code.file), arena);
    code.first_line = probe_u32(&probe, address + layout->code.first_line);
    if (!old) {
        code.first_traceable =
            (uint64_t)probe_u32(&probe, address + layout->code.first_traceable) * CPYTHON_CODE_UNIT;
    }
    uint64_t lines = probe_word(&probe, address + layout->code.lines);
    if (probe.failed || !code.name || !code.file) {
        return NULL;
    }
    code.lines = cpython_bytes(heap, lines, arena);
    return arena_copy(arena, &code, sizeof(code));
}

struct cpython_code *cpython_code_at(struct cpython_codes *codes, struct cpython_heap heap,
                                     uint64_t address, struct arena *arena)
{
    void **slot = map_slot(&codes->known, address);
    uint64_t type = *slot ? 0 : cpython_type_of(heap, address);
    if (type && (type == codes->types[0] || type == codes->types[1])) {
        *slot = read_code(heap, address, arena);
    }
    return *slot;
}

/* Wraps as an unsigned number where it is negative. */
static uint32_t read_signed_varint(struct cursor *cursor)
{
    uint32_t value = 0;
    uint8_t byte = VARINT_MORE;
    for (unsigned shift = 0; shift < 32 && (byte & VARINT_MORE); shift += VARINT_BITS) {
        byte = cursor_u8(cursor);
        value |= (uint32_t)(byte & (VARINT_MORE - 1)) << shift;
    }
    return value & 1 ? 0 - (value >> 1) : value >> 1;
}

static bool search_locations(const struct cpython_code *code, uint64_t offset, uint32_t *found)
{
    struct cursor cursor = cursor_over(code->lines, LITTLE_ENDIAN_64);
    uint32_t line = code->first_line;
    uint64_t end = 0;
    while (cursor_more(&cursor)) {
        uint8_t first = cursor_u8(&cursor);
        if (!(first & ENTRY_START)) {
            continue; /* columns */
        }
        unsigned form = (first >> ENTRY_FORM_SHIFT) & ENTRY_FORM_MASK;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG) {
            line += read_signed_varint(&cursor);
        } else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS) {
            line += form - FORM_SAME_LINE;
        }
        end += ((first & ENTRY_LENGTH_MASK) + 1U) * CPYTHON_CODE_UNIT;
        if (offset < end) {
            *found = form == FORM_NO_LINE || line > INT32_MAX ? 0 : line;
            return true;
        }
    }
    return false;
}

/* 3.10: pairs of a length and the change of line for that much code (Objects/lnotab_notes.txt). */
static bool search_line_ranges(const struct cpython_code *code, uint64_t offset, uint32_t *found)
{
    uint32_t line = code->first_line;
    uint64_t end = 0;
    for (size_t i = 0; i + 1 < code->lines.size; i += 2) {
        int64_t change = sign_extend(code->lines.data[i + 1], 8);
        line += change == INT8_MIN ? 0 : (uint32_t)change;
        end += code->lines.data[i];
        if (offset < end) {
            *found = change == INT8_MIN || line > INT32_MAX ? 0 : line;
            return true;
        }
    }
    return false;
}

/* 3.8 and 3.9: pairs of a distance and the change of line at that place. */
static bool search_line_starts(const struct cpython_code *code, uint64_t offset, uint32_t *found)
{
    uint32_t line = code->first_line;
    uint64_t start = 0;
    for (size_t i = 0; i + 1 < code->lines.size && start + code->lines.data[i] <= offset; i += 2) {
        start += code->lines.data[i];
        line += (uint32_t)sign_extend(code->lines.data[i + 1], 8);
    }
    *found = line > INT32_MAX ? 0 : line;
    return true;
}

static bool search_lines(const struct cpython_code *code, unsigned minor, uint64_t offset,
                         uint32_t *found)
{
    if (minor == 10) {
        return search_line_ranges(code, offset, found);
    }
    return (minor < 10 ? search_line_starts : search_locations)(code, offset, found);
}

bool cpython_code_line(struct cpython_code *code, unsigned minor, uint64_t offset, uint32_t *line)
{
    if (offset != code->known_offset) {
        if (!search_lines(code, minor, offset, &code->known_line)) {
            return false;
        }
        code->known_offset = offset;
    }
    *line = code->known_line;
    return true;
}
