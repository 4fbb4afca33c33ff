#include "capture/maps.h"

#include "base/text.h"

#define ESCAPED_NEWLINE "\\012"

static bool starts_with_any(const char *path, const char *const *prefixes, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (text_starts_with(path, prefixes[index])) {
            return true;
        }
    }
    return false;
}

/* By name, since even a stat of the file could hang. */
static bool is_device(const char *path)
{
    static const char *const devices[] = {"/dev/", "/sys/", "/dmabuf:", "anon_inode:", "[vvar"};
    static const char *const plain_memory[] = {"/dev/zero", "/dev/shm/", "/dev/hugepages/"};
    return starts_with_any(path, devices, COUNT_OF(devices)) &&
           !starts_with_any(path, plain_memory, COUNT_OF(plain_memory));
}

static void restore_newlines(char *path)
{
    while ((path = strstr(path, ESCAPED_NEWLINE))) {
        const char *rest = path + strlen(ESCAPED_NEWLINE);
        *path++ = '\n';
        memmove(path, rest, strlen(rest) + 1);
    }
}

unsigned maps_strip_deleted(char *path)
{
    if (!text_ends_with(path, MAPS_DELETED_SUFFIX)) {
        return 0;
    }
    path[strlen(path) - strlen(MAPS_DELETED_SUFFIX)] = '\0';
    return MAPPING_DELETED;
}

static void set_path(struct mapping *mapping, char *path, struct interner *paths)
{
    mapping->flags |= maps_strip_deleted(path);
    restore_newlines(path);
    mapping->path = interner_string(paths, interner_add(paths, bytes_of_string(path)));
    mapping->flags |= is_device(path) ? MAPPING_DEVICE : 0;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_line(char *line, struct interner *paths, struct mapping *mapping)
{
    *mapping = (struct mapping){.start = strtoull(line, &line, 16)};
    if (*line != '-') {
        return false;
    }
    mapping->end = strtoull(line + 1, &line, 16);
    size_t mode_size = strlen(" rwxp");
    if (strnlen(line, mode_size) < mode_size) {
        return false;
    }
    mapping->flags = (line[1] == 'r' ? MAPPING_READ : 0) | (line[2] == 'w' ? MAPPING_WRITE : 0) |
                     (line[3] == 'x' ? MAPPING_EXECUTE : 0) | (line[4] == 's' ? MAPPING_SHARED : 0);
    mapping->file_offset = strtoull(line + mode_size, &line, 16);
    line = *line ? strchr(line + 1, ' ') : NULL;
    if (!line) {
        return false;
    }
    mapping->inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    if (*line) {
        set_path(mapping, line, paths);
    }
    return mapping->start < mapping->end;
}

/* The file is read in pieces while the process runs, so a line may overlap earlier ones. */
static void append(struct mappings *mappings, struct mapping mapping)
{
    while (mappings->count > 0 && VECTOR_LAST(mappings)->start >= mapping.start) {
        mappings->count--;
    }
    if (mappings->count > 0 && VECTOR_LAST(mappings)->end > mapping.start) {
        VECTOR_LAST(mappings)->end = mapping.start;
    }
    VECTOR_PUSH(mappings, mapping);
}

void maps_parse(char *text, struct interner *paths, struct mappings *mappings)
{
    mappings->count = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        struct mapping mapping;
        if (parse_line(line, paths, &mapping)) {
            append(mappings, mapping);
        }
    }
}

size_t maps_first_ending_after(const struct mappings *mappings, uint64_t address)
{
    size_t below =
        count_at_or_below(mappings->items, mappings->count, sizeof(struct mapping), address);
    return below - (below > 0 && address < mappings->items[below - 1].end);
}

static uint64_t hash_code(const struct mappings *mappings, bool modules_only)
{
    uint64_t hash = 0;
    for (size_t index = 0; index < mappings->count; index++) {
        const struct mapping *mapping = &mappings->items[index];
        bool in_module = mapping->inode != 0 && !(mapping->flags & MAPPING_SHARED);
        if ((mapping->flags & MAPPING_EXECUTE) && (in_module || !modules_only)) {
            uint64_t words[] = {hash, mapping->start, mapping->end, mapping->inode};
            hash = bytes_hash((struct bytes){(const uint8_t *)words, sizeof(words)});
        }
    }
    return hash;
}

uint64_t maps_code_hash(const struct mappings *mappings)
{
    return hash_code(mappings, false);
}

uint64_t maps_module_hash(const struct mappings *mappings)
{
    return hash_code(mappings, true);
}
