/* A minidump's directory, modules and process. */
#include "capture/core/minidump.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/core/listed_module.h"
#include "capture/modules.h"
#include "target/macho_process.h"

enum { HEADER_SIZE = 32, HEADER_STREAM_COUNT = 8, DIRECTORY_ENTRY_SIZE = 12, STREAM_LIMIT = 4096 };
enum { MODULE_SIZE = 108, MODULE_NAME = 20, MODULE_IDENTITY = 76, IDENTITY_LIMIT = 64 };
enum { IDENTITY_GUID = 0x53445352, IDENTITY_BUILD_ID = 0x4270454c, GUID_SIZE = 16 };
enum { PROCESS_HAS_ID = 1 };

static bool recognize(struct bytes head)
{
    return head.size >= 4 && memcmp(head.data, "MDMP", 4) == 0;
}

struct extent minidump_location(struct minidump *dump, struct cursor *cursor)
{
    struct extent location = {.size = cursor_u32(cursor)};
    location.address = cursor_u32(cursor);
    core_expect(dump->core, location.address, location.size);
    return location;
}

static struct cursor copy_part(struct minidump *dump, struct extent part)
{
    struct cursor cursor = core_file_cursor(&dump->core->file, part.address, part.size);
    cursor.bytes = arena_bytes(&dump->scratch, cursor.bytes);
    return cursor;
}

struct cursor minidump_stream(struct minidump *dump, enum minidump_stream type)
{
    for (struct cursor directory = dump->directory; cursor_more(&directory);) {
        uint32_t found = cursor_u32(&directory);
        struct extent location = minidump_location(dump, &directory);
        if (found == type) {
            return copy_part(dump, location);
        }
    }
    return (struct cursor){.encoding = LITTLE_ENDIAN_64, .failed = true};
}

struct cursor minidump_list(struct minidump *dump, enum minidump_stream type, size_t entry_size)
{
    struct cursor stream = minidump_stream(dump, type);
    uint64_t size = cursor_u32(&stream) * (uint64_t)entry_size;
    /* Some writers pad the count to eight bytes. */
    if (cursor_left(&stream) == size + sizeof(uint32_t)) {
        cursor_u32(&stream);
    }
    return cursor_slice(&stream, size);
}

const char *minidump_string(struct minidump *dump, uint64_t offset)
{
    struct cursor length = core_file_cursor(&dump->core->file, offset, sizeof(uint32_t));
    struct cursor units = core_file_cursor(&dump->core->file, offset + sizeof(uint32_t),
                                           min_u64(cursor_u32(&length), 2 * CORE_PATH_LIMIT));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    text_append_utf16(&text, units.bytes, false);
    return arena_string(&dump->core->snapshot->arena, buffer_string(&text));
}

/* A Mach-O UUID is stored as a GUID, whose first three fields are byte-swapped. */
static struct bytes read_identity(struct minidump *dump, struct extent location)
{
    static const uint8_t guid_order[GUID_SIZE] = {3, 2, 1,  0,  5,  4,  7,  6,
                                                  8, 9, 10, 11, 12, 13, 14, 15};
    struct arena *arena = &dump->core->snapshot->arena;
    struct cursor record = core_file_cursor(&dump->core->file, location.address,
                                            min_u64(location.size, IDENTITY_LIMIT));
    uint32_t kind = cursor_u32(&record);
    if (kind == IDENTITY_BUILD_ID) {
        return arena_bytes(arena, cursor_bytes(&record, cursor_left(&record)));
    }
    struct bytes guid = cursor_bytes(&record, GUID_SIZE);
    if (kind != IDENTITY_GUID || !guid.data) {
        return (struct bytes){0};
    }
    uint8_t id[GUID_SIZE];
    for (size_t i = 0; i < GUID_SIZE; i++) {
        id[i] = guid.data[dump->is_macos ? guid_order[i] : i];
    }
    return arena_bytes(arena, (struct bytes){id, sizeof(id)});
}

static void read_modules(struct minidump *dump)
{
    struct cursor list = minidump_list(dump, MINIDUMP_MODULES, MODULE_SIZE);
    /* The program comes first. */
    for (unsigned role = MODULE_MAIN; cursor_more(&list); role = 0) {
        struct cursor entry = cursor_slice(&list, MODULE_SIZE);
        struct module module = {.start = cursor_u64(&entry),
                                .flags = role | (dump->is_macos ? MODULE_MACHO : 0)};
        module.end = module.start + cursor_u32(&entry);
        cursor_seek(&entry, MODULE_NAME);
        module.path = minidump_string(dump, cursor_u32(&entry));
        cursor_seek(&entry, MODULE_IDENTITY);
        module.build_id = read_identity(dump, minidump_location(dump, &entry));
        listed_module_add(dump->core, &module);
    }
}

static int64_t status_number(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoll(line + strlen(label), NULL, 10) : 0;
}

static void read_process(struct minidump *dump)
{
    struct snapshot *snapshot = dump->core->snapshot;
    struct bytes text = minidump_stream(dump, MINIDUMP_LINUX_STATUS).bytes;
    const char *status = arena_text(&dump->scratch, text.data, text.size);
    snapshot->pid = status_number(status, "\nTgid:");
    snapshot->parent_pid = status_number(status, "\nPPid:");

    struct cursor process = minidump_stream(dump, MINIDUMP_PROCESS);
    cursor_u32(&process); /* size */
    if (cursor_u32(&process) & PROCESS_HAS_ID) {
        snapshot->pid = cursor_u32(&process);
    }
    if (dump->is_macos) {
        const char *path;
        dump->core->capture.private_start =
            macho_process_find_arguments(snapshot, &dump->core->stored, &path);
    } else {
        struct bytes vector = minidump_stream(dump, MINIDUMP_LINUX_AUXILIARY).bytes;
        dump->core->capture.private_start =
            auxiliary_vector_parse(vector, snapshot->arch->encoding).random;
    }
}

static bool read_streams(struct minidump *dump, struct error *error)
{
    struct core *core = dump->core;
    core_expect(core, 0, HEADER_SIZE);
    struct cursor header =
        cursor_at(core_file_cursor(&core->file, 0, HEADER_SIZE), HEADER_STREAM_COUNT);
    struct extent directory = {.size = min_u64(cursor_u32(&header), STREAM_LIMIT) *
                                       DIRECTORY_ENTRY_SIZE};
    directory.address = cursor_u32(&header);
    cursor_u32(&header); /* checksum */
    uint64_t seconds = cursor_u32(&header);
    core_expect(core, directory.address, directory.size);
    dump->directory = copy_part(dump, directory);
    if (!minidump_read_system(dump, error) || !minidump_read_threads(dump, error)) {
        return false;
    }
    core->snapshot->time = seconds * NANOSECONDS_PER_SECOND;
    minidump_read_memory(dump);
    read_process(dump);
    read_modules(dump);
    macho_process_finish(core->snapshot, NULL);
    listed_module_map_code(core);
    return true;
}

static bool read_minidump(struct core *core, struct error *error)
{
    struct minidump dump = {.core = core};
    bool ok = read_streams(&dump, error);
    arena_deinit(&dump.scratch);
    return ok;
}

const struct core_format minidump_format = {recognize, read_minidump};
