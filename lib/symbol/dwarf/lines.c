#include "symbol/dwarf/lines.h"

#include "symbol/dwarf/default_file.h"

/* The calls on a row only fetch a field, and fail only for a null row. */
uint64_t line_table_address(const struct line_table *table, size_t row)
{
    Dwarf_Addr address = 0;
    libdwarf.dwarf_lineaddr(table->rows[row], &address, NULL);
    return address;
}

/* Returns whether the row begins an epilogue. */
static bool read_flags(Dwarf_Line line, struct line_row *row)
{
    Dwarf_Bool begins_epilogue = 0;
    Dwarf_Unsigned instruction_set = 0;
    libdwarf.dwarf_prologue_end_etc(line, &row->ends_prologue, &begins_epilogue, &instruction_set,
                                    &row->discriminator, NULL);
    return begins_epilogue;
}

struct line_row line_table_row(const struct line_table *table, const struct line_sequence *sequence,
                               size_t row)
{
    struct line_row result = {.file = 1};
    if (row >= sequence->first_with_file) {
        libdwarf.dwarf_line_srcfileno(table->rows[row], &result.file, NULL);
    }
    libdwarf.dwarf_lineno(table->rows[row], &result.line, NULL);
    libdwarf.dwarf_lineoff_b(table->rows[row], &result.column, NULL);
    read_flags(table->rows[row], &result);
    return result;
}

static bool ends_sequence(Dwarf_Line line)
{
    Dwarf_Bool ends = 0;
    libdwarf.dwarf_lineendsequence(line, &ends, NULL);
    /* libdwarf (20210528 and 2.1 alike) also says so of a row that begins an epilogue. */
    return ends && !read_flags(line, &(struct line_row){0});
}

/* gcc's files 0 and 1 are usually one file, so that it does not matter which a row is in. */
static bool first_files_differ(struct line_table *table)
{
    CLEANUP(buffer_deinit) struct buffer zero = {0};
    CLEANUP(buffer_deinit) struct buffer one = {0};
    line_table_file(table, 0, &zero);
    line_table_file(table, 1, &one);
    return !bytes_equal(buffer_bytes(&zero), buffer_bytes(&one));
}

static void list_sequences(struct line_table *table, size_t row_count)
{
    const struct dwarf_unit *unit = table->unit;
    bool misses_default_file =
        LIBDWARF_IS_20210528 && table->version >= 5 && first_files_differ(table);
    struct default_file_scan scan = default_file_begin(
        dwarf_file_cursor(unit->file, SECTION_LINES, unit->attributes[AT_LINE_PROGRAM].number));
    for (size_t first = 0, last = 0; last < row_count; last++) {
        if (ends_sequence(table->rows[last])) {
            size_t unnamed = misses_default_file ? default_file_count_rows(&scan) : 0;
            VECTOR_PUSH(&table->sequences, (struct line_sequence){line_table_address(table, first),
                                                                  line_table_address(table, last),
                                                                  first, last, first + unnamed});
            first = last + 1;
        }
    }
    VECTOR_SORT_BY_KEY(&table->sequences);
    size_t kept = 0;
    for (size_t i = 0; i < table->sequences.count; i++) {
        struct line_sequence sequence = table->sequences.items[i];
        if ((kept == 0 || sequence.low >= table->sequences.items[kept - 1].high) &&
            dwarf_file_has_code_at(unit->file, sequence.low)) {
            table->sequences.items[kept++] = sequence;
        }
    }
    table->sequences.count = kept;
}

void line_table_open(struct line_table *table, struct dwarf_unit *unit)
{
    *table = (struct line_table){.unit = unit};
    struct dwarf_session *session = &unit->session;
    Dwarf_Die root = unit->is_open && unit->attributes[AT_LINE_PROGRAM].form
                         ? dwarf_session_entry(session, unit->entries.offset)
                         : NULL;
    if (!root) {
        return;
    }
    Dwarf_Small table_count = 0;
    Dwarf_Signed count = 0;
    if (dwarf_ok(session, libdwarf.dwarf_srclines_b(root, &table->version, &table_count,
                                                    &table->context, &session->error))) {
        dwarf_ok(session,
                 libdwarf.dwarf_srclines_files_indexes(table->context, &table->first_file, &count,
                                                       &table->file_end, &session->error));
        if (dwarf_ok(session, libdwarf.dwarf_srclines_from_linecontext(table->context, &table->rows,
                                                                       &count, &session->error))) {
            list_sequences(table, (size_t)count);
        }
    }
    libdwarf.dwarf_dealloc_die(root);
}

void line_table_close(struct line_table *table)
{
    if (table->context) {
        libdwarf.dwarf_srclines_dealloc_b(table->context);
    }
    VECTOR_DEINIT(&table->sequences);
}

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

static const char *directory_at(struct line_table *table, uint64_t index)
{
    struct dwarf_session *session = &table->unit->session;
    const char *name = NULL;
    bool damaged = session->damaged;
    dwarf_ok(session, libdwarf.dwarf_srclines_include_dir_data(table->context, (Dwarf_Signed)index,
                                                               &name, &session->error));
    session->damaged = damaged; /* callers ask for directories that need not exist */
    return name;
}

struct bytes line_table_file(struct line_table *table, uint64_t file, struct buffer *path)
{
    struct dwarf_unit *unit = table->unit;
    const char *name = NULL;
    Dwarf_Unsigned directory = 0;
    Dwarf_Form_Data16 *md5 = NULL;
    path->count = 0;
    if (file < (uint64_t)table->first_file || file >= (uint64_t)table->file_end ||
        !dwarf_ok(&unit->session, libdwarf.dwarf_srclines_files_data_b(
                                      table->context, (Dwarf_Signed)file, &name, &directory, NULL,
                                      NULL, &md5, &unit->session.error))) {
        return (struct bytes){0};
    }
    if (directory > 0 || table->version < 5) {
        append_component(path, dwarf_unit_string(unit, unit->attributes[AT_DIRECTORY]));
    }
    if (directory > 0 || table->version >= 5) {
        /* DWARF 5 counts directories from 0, but older releases of libdwarf always count from 1. */
        uint64_t shift = table->version >= 5 && !directory_at(table, 0);
        append_component(path, directory_at(table, directory + shift));
    }
    append_component(path, name);
    return (struct bytes){(const uint8_t *)md5, md5 ? sizeof(*md5) : 0};
}
