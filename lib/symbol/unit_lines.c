/* A unit's line program, as rows sorted by address. */
#include "symbol/encode.h"
#include "symbol/line_excerpt.h"
#include "symbol/unit_builder.h"

enum { BARE_CODE = 1, BARE_HEADER_SIZE = 11 };

struct line_program {
    struct unit_builder *builder;
    struct dwarf_unit *unit;
    struct dwarf_session session;
    Dwarf_Line_Context context;
    Dwarf_Unsigned version;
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
    struct dwarf_session *session = &program->session;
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
    struct dwarf_session *session = &program->session;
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
        VECTOR_PUSH(
            &builder->files,
            (struct source_file){.path = table_text_add(&builder->paths, buffer_string(&path))});
    }
}

/* These calls only fetch a field, and fail only for a null line. */
static struct position position_of(struct unit_builder *builder, Dwarf_Line line)
{
    Dwarf_Unsigned file = 0;
    Dwarf_Unsigned number = 0;
    Dwarf_Unsigned column = 0;
    Dwarf_Unsigned discriminator = 0;
    Dwarf_Unsigned instruction_set = 0;
    Dwarf_Bool prologue_end = 0;
    Dwarf_Bool epilogue_begin = 0;
    libdwarf.dwarf_line_srcfileno(line, &file, NULL);
    if (file == EXCERPT_END_FILE) {
        return (struct position){0};
    }
    libdwarf.dwarf_lineno(line, &number, NULL);
    libdwarf.dwarf_lineoff_b(line, &column, NULL);
    libdwarf.dwarf_prologue_end_etc(line, &prologue_end, &epilogue_begin, &instruction_set,
                                    &discriminator, NULL);
    return unit_builder_position(builder, file, number, column, discriminator);
}

static uint64_t address_of(Dwarf_Line line)
{
    Dwarf_Addr address = 0;
    libdwarf.dwarf_lineaddr(line, &address, NULL);
    return address;
}

/* Of several rows at one address, the last one counts. */
static void add_rows(struct unit_builder *builder, const Dwarf_Line *lines, size_t count)
{
    uint64_t highest = 0;
    uint64_t next = count > 0 ? address_of(lines[0]) : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = next;
        next = i + 1 < count ? address_of(lines[i + 1]) : UINT64_MAX;
        if (address == next || address <= highest) {
            continue;
        }
        highest = address;
        struct position position = position_of(builder, lines[i]);
        if (builder->rows.count == 0 ||
            memcmp(&VECTOR_LAST(&builder->rows)->position, &position, sizeof(position)) != 0) {
            VECTOR_PUSH(&builder->rows, (struct line_row){address, position});
        }
    }
}

/* libdwarf reaches a line program only through a unit. This one's is at offset zero. */
static void write_bare_unit(struct buffer *unit, struct encoding encoding)
{
    enum { VERSION = 4, SIZE_AFTER_LENGTH = 12 };
    encode_unsigned(unit, SIZE_AFTER_LENGTH, sizeof(uint32_t), encoding.big_endian);
    encode_unsigned(unit, VERSION, sizeof(uint16_t), encoding.big_endian);
    encode_unsigned(unit, 0, sizeof(uint32_t), encoding.big_endian); /* its abbreviations */
    encode_unsigned(unit, encoding.word_size, sizeof(uint8_t), encoding.big_endian);
    encode_uleb128(unit, BARE_CODE);
    encode_unsigned(unit, 0, sizeof(uint32_t), encoding.big_endian);
}

static void read_program(struct line_program *program, Dwarf_Die root)
{
    struct dwarf_session *session = &program->session;
    Dwarf_Small table_count = 0;
    Dwarf_Line *lines = NULL;
    Dwarf_Signed count = 0;
    if (!dwarf_ok(session, libdwarf.dwarf_srclines_b(root, &program->version, &table_count,
                                                     &program->context, &session->error))) {
        return;
    }
    add_files(program);
    if (dwarf_ok(session, libdwarf.dwarf_srclines_from_linecontext(program->context, &lines, &count,
                                                                   &session->error))) {
        add_rows(program->builder, lines, (size_t)count);
    }
    libdwarf.dwarf_srclines_dealloc_b(program->context);
}

void unit_builder_add_lines(struct unit_builder *builder, struct dwarf_unit *unit)
{
    static const uint8_t abbreviations[] = {
        BARE_CODE, DW_TAG_compile_unit, DW_CHILDREN_no, DW_AT_stmt_list, DW_FORM_sec_offset, 0, 0,
        0};
    struct attribute_value offset = unit->attributes[AT_LINE_PROGRAM];
    if (!offset.form || !unit->file->sections[SECTION_LINES].data) {
        return;
    }
    CLEANUP(buffer_deinit) struct buffer excerpt = {0};
    CLEANUP(buffer_deinit) struct buffer bare_unit = {0};
    struct line_program program = {.builder = builder, .unit = unit};
    struct dwarf_session *session = &program.session;
    session->encoding = unit->session.encoding;
    session->damaged =
        !line_excerpt_write(&excerpt, unit->file, offset.number, &builder->table.only);
    write_bare_unit(&bare_unit, session->encoding);
    session->sections[SECTION_INFO] = buffer_bytes(&bare_unit);
    session->sections[SECTION_ABBREVIATIONS] = (struct bytes){abbreviations, sizeof(abbreviations)};
    session->sections[SECTION_LINES] = buffer_bytes(&excerpt);
    session->sections[SECTION_STRINGS] = unit->file->sections[SECTION_STRINGS];
    session->sections[SECTION_LINE_STRINGS] = unit->file->sections[SECTION_LINE_STRINGS];
    Dwarf_Die root = NULL;
    if (dwarf_session_begin(session) &&
        dwarf_ok(session, libdwarf.dwarf_offdie_b(session->debug, BARE_HEADER_SIZE, true, &root,
                                                  &session->error))) {
        read_program(&program, root);
        libdwarf.dwarf_dealloc_die(root);
    }
    dwarf_session_end(session);
    unit->session.damaged |= session->damaged;
}
