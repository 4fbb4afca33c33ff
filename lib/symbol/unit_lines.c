/* A unit's line program, as rows sorted by address. */
#include "symbol/line_sequences.h"
#include "symbol/unit_builder.h"

struct line_program {
    struct unit_builder *builder;
    struct dwarf_unit *unit;
    Dwarf_Line_Context context;
    Dwarf_Unsigned version;
    Dwarf_Line *lines;
    Dwarf_Signed line_count;
};

static void append_component(struct buffer *path, const char *component)
{
    if (!component || !component[0]) {
        return;
    }
    if (component[0] == '/') {
        path->count = 0;
    } else if (path->count > 0 && *VECTOR_LAST(path) != '/') {
        buffer_append_char(path, '/');
    }
    buffer_append_string(path, component);
}

static const char *directory_at(struct line_program *program, uint64_t index)
{
    struct dwarf_session *session = &program->unit->session;
    const char *name = NULL;
    bool damaged = session->damaged;
    dwarf_ok(session, libdwarf.dwarf_srclines_include_dir_data(
                          program->context, (Dwarf_Signed)index, &name, &session->error));
    session->damaged = damaged; /* callers ask for directories that need not exist */
    return name;
}

static void add_files(struct line_program *program)
{
    struct unit_builder *builder = program->builder;
    struct dwarf_session *session = &program->unit->session;
    const char *start = dwarf_unit_string(program->unit, program->unit->attributes[AT_DIRECTORY]);
    /* DWARF 5 counts directories from 0, but older releases of libdwarf always count from 1. */
    uint64_t shift = program->version >= 5 && !directory_at(program, 0);
    Dwarf_Signed first = 0;
    Dwarf_Signed count = 0;
    Dwarf_Signed end = 0;
    dwarf_ok(session, libdwarf.dwarf_srclines_files_indexes(program->context, &first, &count, &end,
                                                            &session->error));
    CLEANUP(buffer_deinit) struct buffer path = {0};
    for (Dwarf_Signed i = 0; i < end; i++) {
        const char *name = NULL;
        Dwarf_Unsigned directory = 0;
        path.count = 0;
        if (i >= first && dwarf_ok(session, libdwarf.dwarf_srclines_files_data_b(
                                                program->context, i, &name, &directory, NULL, NULL,
                                                NULL, &session->error))) {
            if (directory > 0 || program->version < 5) {
                append_component(&path, start);
            }
            if (directory > 0 || program->version >= 5) {
                append_component(&path, directory_at(program, directory + shift));
            }
            append_component(&path, name);
        }
        VECTOR_PUSH(&builder->files, table_text_add(&builder->table.text, buffer_string(&path)));
    }
}

/* These only fetch a field, and fail only for a null line. */
static uint64_t address_of(Dwarf_Line line)
{
    Dwarf_Addr address = 0;
    libdwarf.dwarf_lineaddr(line, &address, NULL);
    return address;
}

static struct position position_of(const struct unit_builder *builder, Dwarf_Line line,
                                   bool in_default_file)
{
    Dwarf_Unsigned file = 0;
    Dwarf_Unsigned number = 0;
    Dwarf_Unsigned column = 0;
    Dwarf_Unsigned discriminator = 0;
    Dwarf_Unsigned instruction_set = 0;
    Dwarf_Bool prologue_end = 0;
    Dwarf_Bool epilogue_begin = 0;
    libdwarf.dwarf_line_srcfileno(line, &file, NULL);
    libdwarf.dwarf_lineno(line, &number, NULL);
    libdwarf.dwarf_lineoff_b(line, &column, NULL);
    libdwarf.dwarf_prologue_end_etc(line, &prologue_end, &epilogue_begin, &instruction_set,
                                    &discriminator, NULL);
    return unit_builder_position(builder, in_default_file ? 1 : file, number, column,
                                 discriminator);
}

/* Of several rows at one address, the last one counts. */
static void add_row(struct unit_builder *builder, uint64_t address, struct position position)
{
    if (builder->rows.count > 0 && VECTOR_LAST(&builder->rows)->address == address) {
        builder->rows.count--;
    }
    if (builder->rows.count == 0 ||
        (VECTOR_LAST(&builder->rows)->address < address &&
         memcmp(&VECTOR_LAST(&builder->rows)->position, &position, sizeof(position)) != 0)) {
        VECTOR_PUSH(&builder->rows, (struct line_row){address, position});
    }
}

/* A run of rows with rising addresses. */
struct sequence {
    uint64_t address;
    const Dwarf_Line *lines;
    struct sequence_shape shape;
};

static void add_rows(struct line_program *program)
{
    VECTOR(struct sequence) sequences = {0};
    struct sequence_scan scan;
    struct sequence_shape shape;
    sequence_scan_init(&scan, dwarf_file_cursor(program->unit->file, SECTION_LINES,
                                                program->unit->attributes[AT_LINE_PROGRAM].number));
    for (size_t first = 0;
         sequence_scan_next(&scan, &shape) && first + shape.rows < (size_t)program->line_count;
         first += shape.rows + 1) {
        uint64_t address = address_of(program->lines[first]);
        if (dwarf_file_has_code_at(program->unit->file, address)) {
            VECTOR_PUSH(&sequences, (struct sequence){address, program->lines + first, shape});
        }
    }
    VECTOR_SORT(&sequences, compare_leading_u64);
    uint64_t covered = 0;
    for (size_t i = 0; i < sequences.count; i++) {
        struct sequence sequence = sequences.items[i];
        if (sequence.address < covered) {
            continue;
        }
        for (size_t j = 0; j < sequence.shape.rows; j++) {
            bool in_default_file = j < sequence.shape.rows_in_default_file;
            add_row(program->builder, address_of(sequence.lines[j]),
                    position_of(program->builder, sequence.lines[j], in_default_file));
        }
        covered = address_of(sequence.lines[sequence.shape.rows]);
        add_row(program->builder, covered, (struct position){0});
    }
    VECTOR_DEINIT(&sequences);
}

void unit_builder_add_lines(struct unit_builder *builder, struct dwarf_unit *unit)
{
    struct dwarf_session *session = &unit->session;
    struct line_program program = {.builder = builder, .unit = unit};
    Dwarf_Small table_count = 0;
    if (!dwarf_ok(session, libdwarf.dwarf_srclines_b(unit->root, &program.version, &table_count,
                                                     &program.context, &session->error))) {
        return;
    }
    add_files(&program);
    if (dwarf_ok(session,
                 libdwarf.dwarf_srclines_from_linecontext(program.context, &program.lines,
                                                          &program.line_count, &session->error))) {
        add_rows(&program);
    }
    libdwarf.dwarf_srclines_dealloc_b(program.context);
}
