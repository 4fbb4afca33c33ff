#include "symbol/line_excerpt.h"

#include "symbol/encode.h"

#include <dwarf.h>

enum { PIECE_SIZE = 512, OPCODE_COUNT = 256, EXTENDED_OPCODE = 0 };

/* What a row passes on to the next. */
struct line_state {
    uint64_t address, file, line, column;
};

/* Opcodes that start just after a row, and make at least one. */
struct line_piece {
    uint64_t low; /* the address of its first row */
    size_t offset;
    struct line_state state; /* before it */
};

/* Its pieces are followed by one that marks its end. */
struct sequence {
    uint64_t low;
    size_t first_piece, piece_count;
    bool runs_backwards;
};

/* What one does, apart from its operands. */
struct opcode {
    uint16_t address;
    int16_t line;
    bool makes_row;
};

struct program {
    struct cursor opcodes; /* over all but the program's length */
    size_t header_size;
    uint8_t offset_size, instruction_size;
    struct bytes operand_counts; /* of the standard opcodes, from 1 */
    struct opcode meanings[OPCODE_COUNT];
    size_t piece_size;
    VECTOR(struct line_piece) pieces;
    VECTOR(struct sequence) sequences;
};

static bool read_header(struct program *program, struct cursor section)
{
    struct cursor *opcodes = &program->opcodes;
    *opcodes = dwarf_read_contribution(&section, &program->offset_size);
    uint16_t version = cursor_u16(opcodes);
    cursor_skip(opcodes, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
    struct cursor header = cursor_slice(opcodes, cursor_unsigned(opcodes, program->offset_size));
    program->header_size = opcodes->offset;
    program->instruction_size = cursor_u8(&header);
    cursor_skip(&header, version >= 4 ? 2 : 1); /* operations per instruction; default_is_stmt */
    int64_t line_base = cursor_signed(&header, 1);
    uint8_t line_range = cursor_u8(&header);
    uint8_t opcode_base = cursor_u8(&header);
    program->operand_counts = cursor_bytes(&header, opcode_base - 1U);
    if (header.failed || line_range == 0 || opcode_base <= DW_LNS_fixed_advance_pc) {
        return false;
    }
    struct opcode *meanings = program->meanings;
    meanings[DW_LNS_copy].makes_row = true;
    meanings[DW_LNS_const_add_pc].address =
        (uint16_t)((UINT8_MAX - opcode_base) / line_range * program->instruction_size);
    for (int i = 0; opcode_base + i < OPCODE_COUNT; i++) {
        meanings[opcode_base + i] =
            (struct opcode){(uint16_t)(i / line_range * program->instruction_size),
                            (int16_t)(line_base + i % line_range), true};
    }
    return true;
}

enum effect { NO_ROW, ROW, END_OF_SEQUENCE };

static inline enum effect follow_extended(struct cursor *opcodes, struct line_state *state)
{
    struct cursor operation = cursor_slice(opcodes, cursor_uleb128(opcodes));
    uint8_t opcode = cursor_u8(&operation);
    if (opcode == DW_LNE_set_address) {
        state->address = cursor_unsigned(&operation, cursor_left(&operation));
    }
    return opcode == DW_LNE_end_sequence ? END_OF_SEQUENCE : NO_ROW;
}

static inline enum effect follow_opcode(const struct program *program, struct cursor *opcodes,
                                        struct line_state *state)
{
    uint8_t opcode = cursor_u8(opcodes);
    struct opcode meaning = program->meanings[opcode];
    state->address += meaning.address;
    state->line += (uint64_t)meaning.line;
    if (meaning.makes_row) {
        return ROW;
    }
    switch (opcode) {
    case EXTENDED_OPCODE:
        return follow_extended(opcodes, state);
    case DW_LNS_set_column:
        state->column = cursor_uleb128(opcodes);
        break;
    case DW_LNS_advance_pc:
        state->address += cursor_uleb128(opcodes) * program->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_u16(opcodes);
        break;
    case DW_LNS_advance_line:
        state->line += (uint64_t)cursor_sleb128(opcodes);
        break;
    case DW_LNS_set_file:
        state->file = cursor_uleb128(opcodes);
        break;
    default:
        for (size_t left = program->operand_counts.data[opcode - 1]; left > 0; left--) {
            cursor_uleb128(opcodes);
        }
    }
    return NO_ROW;
}

/* Adds no sequence if the program ends first. */
static void divide_sequence(struct program *program)
{
    struct cursor opcodes = program->opcodes;
    struct sequence sequence = {.first_piece = program->pieces.count};
    struct line_state state = {.file = 1, .line = 1};
    struct line_piece next = {.offset = opcodes.offset, .state = state};
    size_t next_cut = 0; /* zero while `next` waits for its first row */
    enum effect effect = NO_ROW;
    while (effect != END_OF_SEQUENCE && cursor_more(&opcodes)) {
        struct line_piece before = {.low = state.address, .offset = opcodes.offset};
        effect = follow_opcode(program, &opcodes, &state);
        sequence.runs_backwards |= state.address < before.low;
        if (effect == END_OF_SEQUENCE) {
            VECTOR_PUSH(&program->pieces, before);
        } else if (effect == ROW && next_cut == 0) {
            next.low = state.address;
            next_cut = opcodes.offset + program->piece_size;
            VECTOR_PUSH(&program->pieces, next);
        } else if (effect == ROW && opcodes.offset >= next_cut) {
            next = (struct line_piece){.offset = opcodes.offset, .state = state};
            next_cut = 0;
        }
    }
    program->opcodes = opcodes;
    if (effect == END_OF_SEQUENCE) {
        sequence.low = program->pieces.items[sequence.first_piece].low;
        sequence.piece_count = program->pieces.count - sequence.first_piece - 1;
        VECTOR_PUSH(&program->sequences, sequence);
    }
}

static void write_address(struct buffer *excerpt, uint64_t address, struct encoding encoding)
{
    const uint8_t opcodes[] = {EXTENDED_OPCODE, encoding.word_size + 1, DW_LNE_set_address};
    buffer_append(excerpt, opcodes, sizeof(opcodes));
    encode_unsigned(excerpt, address, encoding.word_size, encoding.big_endian);
}

/* Makes a sequence of the pieces before `end`. */
static void write_pieces(struct buffer *excerpt, const struct program *program,
                         const struct line_piece *first, const struct line_piece *end)
{
    static const uint8_t end_sequence[] = {EXTENDED_OPCODE, 1, DW_LNE_end_sequence};
    write_address(excerpt, first->state.address, program->opcodes.encoding);
    buffer_append_char(excerpt, DW_LNS_set_file);
    encode_uleb128(excerpt, first->state.file);
    buffer_append_char(excerpt, DW_LNS_advance_line);
    encode_sleb128(excerpt, (int64_t)(first->state.line - 1));
    buffer_append_char(excerpt, DW_LNS_set_column);
    encode_uleb128(excerpt, first->state.column);
    buffer_append(excerpt, program->opcodes.bytes.data + first->offset,
                  end->offset - first->offset);
    write_address(excerpt, end->low, program->opcodes.encoding);
    buffer_append_char(excerpt, DW_LNS_set_file);
    encode_uleb128(excerpt, EXCERPT_END_FILE);
    buffer_append(excerpt, end_sequence, sizeof(end_sequence));
}

/* Of sequences that overlap, the lowest is kept, then the first. */
static void write_sequences(struct buffer *excerpt, struct program *program,
                            const struct dwarf_file *file, const struct addresses *wanted)
{
    uint64_t covered = 0;
    VECTOR_SORT_BY_KEY(&program->sequences);
    for (size_t i = 0; i < program->sequences.count; i++) {
        struct sequence sequence = program->sequences.items[i];
        const struct line_piece *piece = &program->pieces.items[sequence.first_piece];
        const struct line_piece *end = piece + sequence.piece_count;
        if (sequence.low < covered || !dwarf_file_has_code_at(file, sequence.low)) {
            continue;
        }
        covered = end->low;
        if (wanted->count == 0 || sequence.runs_backwards) {
            write_pieces(excerpt, program, piece, end);
            continue;
        }
        for (; piece < end; piece++) {
            if (addresses_any_within(wanted, piece->low, piece[1].low)) {
                write_pieces(excerpt, program, piece, piece + 1);
            }
        }
    }
}

bool line_excerpt_write(struct buffer *excerpt, const struct dwarf_file *file, uint64_t offset,
                        const struct addresses *wanted)
{
    struct program program = {.piece_size = wanted->count > 0 ? PIECE_SIZE : SIZE_MAX / 2};
    if (!read_header(&program, dwarf_file_cursor(file, SECTION_LINES, offset))) {
        return false;
    }
    while (cursor_more(&program.opcodes)) {
        divide_sequence(&program);
    }
    const uint8_t *start = file->sections[SECTION_LINES].data + offset;
    size_t length_size = (size_t)(program.opcodes.bytes.data - start);
    buffer_append(excerpt, start, length_size + program.header_size);
    write_sequences(excerpt, &program, file, wanted);
    encode_unsigned_at(excerpt->items + length_size - program.offset_size,
                       excerpt->count - length_size, program.offset_size,
                       program.opcodes.encoding.big_endian);
    VECTOR_DEINIT(&program.pieces);
    VECTOR_DEINIT(&program.sequences);
    return !program.opcodes.failed;
}
