/* Mono's own symbol file, as mcs writes it: version 50.0. */
#include "assembly/symbol_file.h"

#define MDB_MAGIC UINT64_C(0x45e82623fd7fa614)

enum { MDB_VERSION = 50, MDB_ID = 16, MDB_FIELDS = 32 };

enum header_field {
    SOURCE_COUNT = 6,
    SOURCE_TABLE,
    METHOD_COUNT = 9,
    METHOD_TABLE,
    LINE_BASE = 16,
    LINE_RANGE,
    OPCODE_BASE,
};

enum { SOURCE_ROW_SIZE = 8, METHOD_ROW_SIZE = 12, BLOCK_LIMIT = 64 * KIB };
enum method_field { METHOD_DATA = 4, METHOD_LINES = 8 };
enum {
    OP_EXTENDED,
    OP_EMIT,
    OP_ADVANCE_OFFSET,
    OP_ADVANCE_LINE,
    OP_SET_FILE,
    OP_ADVANCE_FIXED = 8
};
enum { EXTENDED_END = 1, HIDDEN_LINE = 0xfeefee };

static uint32_t u32_at(struct cursor file, uint64_t offset)
{
    cursor_seek(&file, offset);
    return cursor_u32(&file);
}

static uint32_t header_field(struct cursor file, enum header_field field)
{
    return u32_at(file, MDB_FIELDS + field * sizeof(uint32_t));
}

static const char *counted_string(struct cursor *cursor, struct arena *arena)
{
    struct bytes text = cursor_bytes(cursor, cursor_uleb128(cursor));
    return text.data && text.size <= NAME_LIMIT ? arena_text(arena, text.data, text.size) : NULL;
}

static bool matches(struct bytes contents, const char *id)
{
    struct cursor file = cursor_over(contents, LITTLE_ENDIAN_64);
    struct memory memory = scanner_memory_of(contents);
    return cursor_u64(&file) == MDB_MAGIC && cursor_u32(&file) == MDB_VERSION &&
           guid_matches(scanner_over(&memory, MDB_ID, GUID_SIZE), id);
}

/* What a field of the method's row points to; a failed cursor if the file lacks the method. */
static struct cursor method_part(struct cursor file, uint32_t row, enum method_field field)
{
    uint32_t wanted = token_of(TABLE_METHOD_DEF, row);
    uint64_t table = header_field(file, METHOD_TABLE);
    uint64_t low = 0;
    for (uint64_t high = header_field(file, METHOD_COUNT); low < high;) {
        uint64_t middle = (low + high) / 2;
        uint32_t token = u32_at(file, table + middle * METHOD_ROW_SIZE);
        if (token == wanted) {
            return cursor_at(file, u32_at(file, table + middle * METHOD_ROW_SIZE + field));
        }
        high = token > wanted ? middle : high;
        low = token > wanted ? low : middle + 1;
    }
    cursor_fail(&file);
    return file;
}

struct mdb_line_state {
    uint32_t offset, line, file;
};

/* Runs the program, which resembles DWARF's, up to its next row. */
static bool next_row(struct cursor file, struct cursor *program, struct mdb_line_state *state)
{
    uint32_t line_range = header_field(file, LINE_RANGE);
    uint8_t opcode_base = (uint8_t)header_field(file, OPCODE_BASE);
    while (line_range != 0 && cursor_more(program)) {
        uint8_t opcode = cursor_u8(program);
        if (opcode == OP_EXTENDED) {
            struct cursor extended = cursor_slice(program, cursor_u8(program));
            if (cursor_u8(&extended) == EXTENDED_END) {
                return false;
            }
        } else if (opcode >= opcode_base) {
            uint32_t step = (uint32_t)(opcode - opcode_base);
            state->offset += step / line_range;
            state->line += header_field(file, LINE_BASE) + step % line_range;
            return true;
        } else if (opcode == OP_EMIT) {
            return true;
        } else if (opcode == OP_ADVANCE_OFFSET) {
            state->offset += (uint32_t)cursor_uleb128(program);
        } else if (opcode == OP_ADVANCE_LINE) {
            state->line += (uint32_t)cursor_uleb128(program);
        } else if (opcode == OP_SET_FILE) {
            state->file = (uint32_t)cursor_uleb128(program);
        } else if (opcode == OP_ADVANCE_FIXED) {
            state->offset += (uint32_t)(UINT8_MAX - opcode_base) / line_range;
        } else {
            cursor_fail(program);
        }
    }
    cursor_fail(program);
    return false;
}

static struct source_line find_line(struct bytes contents, struct il_location at,
                                    struct arena *arena)
{
    struct cursor file = cursor_over(contents, LITTLE_ENDIAN_64);
    struct cursor program = method_part(file, at.row, METHOD_LINES);
    struct mdb_line_state state = {.line = 1, .file = 1};
    struct mdb_line_state found = {0};
    while (next_row(file, &program, &state) && state.offset <= at.offset) {
        found = state.line == HIDDEN_LINE ? found : state;
    }
    if (program.failed || found.file == 0 || found.file > header_field(file, SOURCE_COUNT)) {
        return (struct source_line){0};
    }
    uint64_t row = header_field(file, SOURCE_TABLE) + (uint64_t)(found.file - 1) * SOURCE_ROW_SIZE;
    struct cursor path = cursor_at(file, u32_at(file, row + sizeof(uint32_t)));
    return (struct source_line){counted_string(&path, arena), found.line};
}

/* An offset of zero means that there is no such list. */
static struct cursor list_at(struct cursor file, struct cursor *method)
{
    uint64_t offset = cursor_uleb128(method);
    return cursor_at(file, offset != 0 ? offset : UINT64_MAX);
}

static void find_locals(struct bytes contents, struct il_location at, const char **names,
                        size_t count, struct arena *arena)
{
    struct cursor file = cursor_over(contents, LITTLE_ENDIAN_64);
    struct cursor method = method_part(file, at.row, METHOD_DATA);
    cursor_uleb128(&method); /* compilation unit */
    struct cursor locals = list_at(file, &method);
    cursor_uleb128(&method); /* namespace */
    struct cursor blocks = list_at(file, &method);

    /* Block zero is the whole method. */
    uint64_t block_count = min_u64(cursor_uleb128(&blocks), BLOCK_LIMIT);
    AUTO_FREE bool *encloses = allocate_zeroed(block_count + 1, sizeof(bool));
    encloses[0] = true;
    for (size_t i = 1; i <= block_count && !blocks.failed; i++) {
        cursor_uleb128(&blocks); /* kind */
        cursor_uleb128(&blocks); /* parent */
        uint64_t start = cursor_uleb128(&blocks);
        uint64_t end = cursor_uleb128(&blocks);
        encloses[i] = start <= at.offset && at.offset < end;
    }
    for (uint64_t left = cursor_uleb128(&locals); left > 0 && !locals.failed; left--) {
        uint64_t slot = cursor_uleb128(&locals);
        const char *name = counted_string(&locals, arena);
        uint64_t block = cursor_uleb128(&locals);
        if (slot < count && block <= block_count && encloses[block] && !locals.failed) {
            names[slot] = name;
        }
    }
}

const struct symbol_format symbol_format_mdb = {matches, find_line, find_locals};
