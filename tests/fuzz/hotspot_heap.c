/*
 * The listing of virtual threads, which only a capture does. The seed script leaves a snapshot with
 * a JVM's whole heap in the working folder. An input replaces some of the words that a listing
 * reads.
 */
#include "base/file.h"
#include "fuzz.h"
#include "runtime/replay.h"
#include "runtime/tasks.h"
#include "stream/reader.h"

enum { PATCH_LIMIT = 8, PATCH_SIZE = 4, SMALL_READ = 64 };

struct heap_patch {
    uint64_t address;
    uint8_t bytes[PATCH_SIZE];
};

static struct stream_reader stream;
static struct notices notices;
static struct replay replay = {.target.notices = &notices};
static struct heap_patch patches[PATCH_LIMIT];
static size_t patch_count;
static VECTOR(uint64_t) places; /* the half words that an intact listing reads */

static enum memory_status read_patched(UNUSED struct memory *memory, uint64_t address, void *buffer,
                                       size_t size)
{
    enum memory_status status = memory_fetch(stream.snapshot.memory, address, buffer, size);
    for (size_t i = 0; i < patch_count * PATCH_SIZE; i++) {
        uint64_t offset = patches[i / PATCH_SIZE].address + i % PATCH_SIZE - address;
        if (offset < size) {
            ((uint8_t *)buffer)[offset] = patches[i / PATCH_SIZE].bytes[i % PATCH_SIZE];
        }
    }
    return status;
}

/* A cache that is refused whole pages passes each read on as it is. */
static enum memory_status read_noting_places(UNUSED struct memory *memory, uint64_t address,
                                             void *buffer, size_t size)
{
    if (size % MEMORY_PAGE_SIZE == 0) {
        return MEMORY_NOT_CAPTURED;
    }
    for (size_t offset = 0; offset<size; offset += size> SMALL_READ ? 2 * PATCH_SIZE : PATCH_SIZE) {
        VECTOR_PUSH(&places, address + offset);
    }
    return memory_fetch(stream.snapshot.memory, address, buffer, size);
}

static void list_tasks(__typeof__(read_patched) *read, bool variables)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct memory source = {.read = read, .encoding = stream.snapshot.arch->encoding};
    replay.target.source = &source;
    runtime_set_list_tasks(&replay.runtimes, (struct describe_options){.variables = variables},
                           &arena);
    replay.target.source = NULL;
}

static void load_snapshot(void)
{
    struct bytes bytes;
    struct error error;
    if (!file_map("heap.bt", &bytes)) {
        abort();
    }
    stream_reader_init_bytes(&stream, bytes, STREAM_EVERYTHING);
    if (stream_reader_next(&stream, &error) != STREAM_SNAPSHOT ||
        !replay_begin(&replay, &stream.snapshot, &error)) {
        abort();
    }
    size_t captured = stream.snapshot.tasks.count;
    replay_unwind(&replay, UNWIND_DEFAULTS);
    replay_describe(&replay, (struct describe_options){0});
    stream.snapshot.source = "core";
    list_tasks(read_noting_places, false);
    if (captured == 0 || stream.snapshot.tasks.count != captured) {
        abort(); /* the snapshot lacks what the capture read */
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { VARIABLES = 1, LIVE = 0x1e };
    if (places.count == 0) {
        load_snapshot();
    }
    struct cursor input = cursor_over((struct bytes){data, size}, LITTLE_ENDIAN_64);
    uint8_t mode = cursor_u8(&input);
    /* Seldom, since a live listing waits for what looks busy. */
    stream.snapshot.source = (mode & LIVE) == LIVE ? "live" : "core";
    for (patch_count = 0; patch_count < PATCH_LIMIT && cursor_more(&input); patch_count++) {
        struct heap_patch *patch = &patches[patch_count];
        patch->address = places.items[cursor_u32(&input) % places.count];
        uint32_t value = cursor_u32(&input);
        memcpy(patch->bytes, &value, PATCH_SIZE);
        /* Another field's value is a valid reference far more often than a random one. */
        if (cursor_u8(&input) & 1) {
            memory_read(stream.snapshot.memory, places.items[value % places.count], patch->bytes,
                        PATCH_SIZE);
        }
    }
    list_tasks(read_patched, mode & VARIABLES);
    return 0;
}
