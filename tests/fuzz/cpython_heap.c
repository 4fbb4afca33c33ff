/*
 * What CPython's reader does only at capture: asyncio's tasks, variables and the searches behind
 * facts. A heap is too large to mutate blindly, so the seed script leaves whole snapshots beside
 * the corpus, and an input says which of the reader's reads meet a damaged word.
 */
#include "base/file.h"
#include "fuzz.h"
#include "runtime/cpython/asyncio/asyncio.h"
#include "runtime/replay.h"
#include "stream/reader.h"

#include <stdio.h>

enum { TARGET_LIMIT = 16, DAMAGE_LIMIT = 16, HISTORY_SIZE = 256 };
enum damage_kind { DAMAGE_SET, DAMAGE_ADD, DAMAGE_COPY, DAMAGE_SELF, DAMAGE_KIND_COUNT };

struct damage {
    uint64_t read; /* which one picks the word */
    enum damage_kind kind;
    uint64_t value, address;
};

static struct {
    struct stream_reader reader;
    struct map objects; /* by the start of the module */
} targets[TARGET_LIMIT], *current;
static size_t target_count;

static struct damage damages[DAMAGE_LIMIT];
static size_t damage_count;
static uint64_t reads, history[HISTORY_SIZE];
static struct memory task_memory;

static struct object *open_module(UNUSED struct finder *finder, const struct snapshot *snapshot,
                                  const struct module *module)
{
    struct error error;
    void **slot = map_slot(&current->objects, module->start);
    return *slot = *slot ? *slot : object_open(module->path, snapshot->arch, &error);
}

/* A snapshot has no read-only data, such as the names of types. */
static enum memory_status read_intact(UNUSED struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    const struct snapshot *snapshot = &current->reader.snapshot;
    if (memory_read(snapshot->memory, address, buffer, size)) {
        return MEMORY_OK;
    }
    const struct module *module = snapshot_find_module(snapshot, address);
    struct object *object = module ? open_module(NULL, snapshot, module) : NULL;
    struct bytes bytes =
        object ? object_bytes_at(object, address - module->bias) : (struct bytes){0};
    if (bytes.size < size) {
        return MEMORY_UNMAPPED;
    }
    memcpy(buffer, bytes.data, size);
    return MEMORY_OK;
}

static void damage_read(uint64_t address, void *buffer, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, buffer, min_u64(size, sizeof(word)));
    history[reads++ % HISTORY_SIZE] = word;
    for (struct damage *damage = damages; damage < damages + damage_count; damage++) {
        if (damage->read == reads) {
            const uint64_t values[] = {damage->value, word + (uint64_t)(int8_t)damage->value,
                                       history[damage->value % HISTORY_SIZE],
                                       address + (uint64_t)(int8_t)damage->value};
            *damage = (struct damage){.value = values[damage->kind], .address = address};
        }
        if (damage->address == address) {
            memcpy(buffer, &damage->value, min_u64(size, sizeof(word)));
        }
    }
}

static enum memory_status read_damaged(struct memory *memory, uint64_t address, void *buffer,
                                       size_t size)
{
    enum memory_status status = task_memory.read ? task_memory.read(memory, address, buffer, size)
                                                 : read_intact(memory, address, buffer, size);
    if (status == MEMORY_OK) {
        damage_read(address, buffer, size);
    }
    return status;
}

static void list_damaged_tasks(void *state, struct task_reader *reader)
{
    struct target *target = reader->target;
    struct memory *damaged = target->unrecorded;
    struct memory intact = {.read = read_intact, .encoding = damaged->encoding};
    target->unrecorded = &intact;
    task_memory = reader->memory;
    reader->memory.read = read_damaged;
    asyncio_list_tasks(state, reader);
    task_memory.read = NULL;
    target->unrecorded = damaged;
}

static void read_target(struct snapshot *snapshot, bool variables)
{
    extern const struct runtime runtime_cpython;
    struct runtime runtime = runtime_cpython;
    runtime.list_tasks = list_damaged_tasks;
    struct memory damaged = {.read = read_damaged, .encoding = snapshot->arch->encoding};
    struct memory intact = {.read = read_intact, .encoding = snapshot->arch->encoding};
    CLEANUP(notices_deinit) struct notices notices = {0};
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct target target = {snapshot,
                            snapshot->arch,
                            &damaged,
                            &notices,
                            &damaged,
                            .source = &intact,
                            .open_module = open_module};
    const struct module *module = runtime.next_module(&target, NULL);
    void *state = module ? runtime.detect(&target, &module) : NULL;
    CLEANUP(runtime_set_deinit) struct runtime_set set = {.target = &target};
    if (state) {
        VECTOR_PUSH(&set.instances, (struct runtime_instance){&runtime, state});
    }
    struct describe_options options = {.variables = variables};
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        runtime_set_describe(&set, &snapshot->threads.items[i], options, &arena);
    }
    runtime_set_list_tasks(&set, options, &arena);
}

/* The snapshots 0.bt, 1.bt... of the working folder, unwound once. */
static void load_targets(void)
{
    static struct notices notices;
    static struct replay replays[TARGET_LIMIT];
    for (; target_count < TARGET_LIMIT; target_count++) {
        char path[sizeof("00.bt")];
        snprintf(path, sizeof(path), "%zu.bt", target_count);
        struct bytes stream;
        struct error error;
        if (!file_map(path, &stream)) {
            break;
        }
        current = &targets[target_count];
        struct snapshot *snapshot = &current->reader.snapshot;
        struct replay *replay = &replays[target_count];
        replay->target.notices = &notices;
        stream_reader_init_bytes(&current->reader, stream, STREAM_EVERYTHING);
        if (stream_reader_next(&current->reader, &error) != STREAM_SNAPSHOT ||
            !replay_begin(replay, snapshot, &error)) {
            abort();
        }
        replay_unwind(replay, UNWIND_DEFAULTS);
        snapshot->source = "core"; /* so that nothing waits for a task to settle */
        size_t captured = snapshot->tasks.count;
        read_target(snapshot, false);
        if (snapshot->tasks.count != captured) {
            abort(); /* this harness does not reach what the capture read */
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (target_count == 0) {
        load_targets();
    }
    if (target_count == 0) {
        abort();
    }
    struct cursor input = cursor_over((struct bytes){data, size}, LITTLE_ENDIAN_64);
    current = &targets[cursor_u8(&input) % target_count];
    bool variables = cursor_u8(&input) & 1;
    for (damage_count = 0; damage_count < DAMAGE_LIMIT && cursor_more(&input); damage_count++) {
        struct damage *damage = &damages[damage_count];
        *damage = (struct damage){.read = cursor_u16(&input) % (16 * KIB)};
        damage->kind = cursor_u8(&input) % DAMAGE_KIND_COUNT;
        damage->value = cursor_u64(&input);
    }
    reads = 0;
    read_target(&current->reader.snapshot, variables);
    return 0;
}
