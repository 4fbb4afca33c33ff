#include "symbol/variables/source_line.h"

#include "base/file.h"
#include "base/text.h"
#include "symbol/variables/outline.h"

#include <ctype.h>

/* From libiberty's md5.h, which the library does not install. */
void *md5_buffer(const char *buffer, size_t size, void *sum);

enum { LINE_LENGTH_LIMIT = 200, FILE_SIZE_LIMIT = 64 * MIB, MD5_SIZE = 16 };

/* The path comes from the target, so it must not be able to name just any file of the user's. */
static bool is_application_source(const char *path)
{
    static const char *const suffixes[] = {
        ".c",   ".h",   ".cc",  ".cpp", ".cxx", ".c++", ".C",  ".hh",  ".hpp", ".hxx",   ".inl",
        ".ipp", ".tcc", ".inc", ".m",   ".mm",  ".rs",  ".go", ".zig", ".d",   ".swift", ".f",
        ".F",   ".f90", ".F90", ".adb", ".ads", ".s",   ".S",  ".y",   ".l",   ".cu",
    };
    if (path[0] != '/' || strstr(path, "/usr/include/") || strstr(path, "/include/c++/") ||
        text_starts_with(path, "/usr/lib/") || text_starts_with(path, "/usr/src/rustc")) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (text_ends_with(path, suffixes[i])) {
            return true;
        }
    }
    return false;
}

static struct bytes recorded_md5(struct variable_reader *reader, struct dwarf_unit *unit,
                                 const char *path)
{
    struct line_table *lines = outline_lines(reader, unit);
    CLEANUP(buffer_deinit) struct buffer listed = {0};
    for (uint64_t file = 0; file < (uint64_t)lines->file_end; file++) {
        struct bytes md5 = line_table_file(lines, file, &listed);
        if (md5.size == MD5_SIZE && !bytes_are_zero(md5) &&
            text_equal(buffer_string(&listed), path)) {
            return md5;
        }
    }
    return (struct bytes){0};
}

static bool is_newer_than_build(const char *path, const struct symbol_files *files)
{
    struct stat source;
    struct stat built;
    if (stat(path, &source) != 0 ||
        stat((files->loaded ? files->loaded : files->debug)->path, &built) != 0) {
        return true;
    }
    return source.st_mtime > built.st_mtime;
}

static bool differs(struct variable_reader *reader, const struct dwarf_function *function,
                    const char *path, struct bytes contents)
{
    /* gcc records no checksums, which spares reading the line table. */
    struct dwarf_unit *unit = function->ref.unit;
    struct bytes md5 = unit->format.version >= 5 && !function->is_from_gcc
                           ? recorded_md5(reader, unit, path)
                           : (struct bytes){0};
    if (!md5.data) {
        return is_newer_than_build(path, &function->module->files);
    }
    uint32_t sum[MD5_SIZE / sizeof(uint32_t)];
    md5_buffer((const char *)contents.data, contents.size, sum);
    return memcmp(sum, md5.data, MD5_SIZE) != 0;
}

static struct bytes find_line(struct bytes text, uint32_t line)
{
    const uint8_t *start = text.data;
    const uint8_t *end = text.data + text.size;
    for (const uint8_t *newline; line > 1 && start < end; line--) {
        newline = memchr(start, '\n', (size_t)(end - start));
        start = newline ? newline + 1 : end;
    }
    const uint8_t *newline = memchr(start, '\n', (size_t)(end - start));
    end = newline ? newline : end;
    while (start < end && isspace(*start)) {
        start++;
    }
    while (start < end && isspace(end[-1])) {
        end--;
    }
    return (struct bytes){start, (size_t)(end - start)};
}

static char *read_line(struct variable_reader *reader, const struct dwarf_function *function,
                       const struct source_frame *place)
{
    struct bytes contents = {0};
    if (!is_application_source(place->file) || !file_map(place->file, &contents)) {
        return NULL;
    }
    char *text = NULL;
    if (contents.size > 0 && contents.size <= FILE_SIZE_LIMIT &&
        !differs(reader, function, place->file, contents)) {
        struct bytes line = find_line(contents, place->line);
        text = arena_printf(&reader->arena, "%.*s%s", (int)min_u64(line.size, LINE_LENGTH_LIMIT),
                            line.data, line.size > LINE_LENGTH_LIMIT ? "..." : "");
    }
    file_unmap(&contents);
    return text;
}

const char *source_line_of(struct variable_reader *reader, const struct dwarf_function *function,
                           const struct source_frame *place)
{
    void **slot = map_slot(&reader->sources, (uintptr_t)place);
    if (!*slot) {
        char *text = place->file && place->line ? read_line(reader, function, place) : NULL;
        *slot = text ? text : arena_string(&reader->arena, "");
    }
    return *(const char *)*slot ? *slot : NULL;
}
