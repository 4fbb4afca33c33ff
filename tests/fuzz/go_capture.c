/*
 * What reads Go at capture: its tables, types, threads, goroutines and panics. The target is a real
 * process, from ./parked.bt and ./parked. The input says which of the words in use to damage.
 */
#include "fuzz.h"
#include "runtime/go/panic.h"
#include "runtime/tasks.h"
#include "stream/reader.h"
#include "unit/check.h"

enum { DAMAGE_SIZE = 8, DAMAGE_LIMIT = 512, FRAME_LIMIT = 500 };

static struct stream_reader original;
static struct object *program;
static struct map pages;
static struct arena page_arena;
/* Of the pages that the undamaged process needs. */
static VECTOR(uint64_t *) words;
static bool has_words;

static uint8_t *page_at(uint64_t address)
{
    uint8_t *page = map_get(&pages, address);
    if (page || has_words) {
        return page;
    }
    page = arena_zeroed(&page_arena, MEMORY_PAGE_SIZE, 1);
    struct bytes stored = object_bytes_at(program, address);
    if (!memory_read(original.snapshot.memory, address, page, MEMORY_PAGE_SIZE)) {
        if (stored.size == 0) {
            return NULL;
        }
        memcpy(page, stored.data, min_u64(stored.size, MEMORY_PAGE_SIZE));
    }
    for (uint64_t *word = (void *)page; (uint8_t *)word < page + MEMORY_PAGE_SIZE; word++) {
        if (*word) {
            VECTOR_PUSH(&words, word);
        }
    }
    return *map_slot(&pages, address) = page;
}

static enum memory_status read_pages(UNUSED struct memory *memory, uint64_t address, void *buffer,
                                     size_t size)
{
    for (size_t done = 0; done < size;) {
        const uint8_t *page = page_at(align_down(address + done, MEMORY_PAGE_SIZE));
        size_t piece = memory_left_in_page(address + done, size - done);
        if (!page) {
            return MEMORY_UNMAPPED;
        }
        memcpy((uint8_t *)buffer + done, page + (address + done) % MEMORY_PAGE_SIZE, piece);
        done += piece;
    }
    return MEMORY_OK;
}

/* A stream keeps only the executable mappings. All that follows the program's code is writable. */
static void copy_process(struct snapshot *snapshot)
{
    const struct snapshot *from = &original.snapshot;
    struct mapping code = from->mappings.items[0];
    VECTOR_PUSH(&snapshot->modules, from->modules.items[0]);
    VECTOR_PUSH(&snapshot->mappings, code);
    VECTOR_PUSH(&snapshot->mappings,
                (struct mapping){code.end, UINT64_MAX, .flags = MAPPING_READ | MAPPING_WRITE});
    for (size_t i = 0; i < from->threads.count; i++) {
        VECTOR_PUSH(&snapshot->threads, from->threads.items[i]);
    }
}

static void name_frames(struct go_process *go, const struct stack *stack, struct arena *arena)
{
    for (size_t i = 0; i < min_u64(stack->count, FRAME_LIMIT); i++) {
        uint64_t address = frame_lookup_address(&stack->frames[i]);
        const struct go_module *module = go_module_of(go, address);
        struct go_function function;
        struct source_frame chain[GO_INLINE_LIMIT];
        if (module && go_function_at(&module->tables, go->target->source, address, &function)) {
            go_source_chain(&module->tables, go->target->source, &function, address, arena, chain);
        }
    }
}

/* Returns how many goroutines there were. */
static size_t capture(void)
{
    struct memory memory = {.read = read_pages, .encoding = LITTLE_ENDIAN_64};
    CLEANUP(notices_deinit) struct notices notices = {0};
    CLEANUP(snapshot_deinit)
    struct snapshot snapshot = {.arch = original.snapshot.arch, .os = "linux", .source = "core"};
    copy_process(&snapshot);
    struct target target = {&snapshot,          snapshot.arch,     &memory,
                            &notices,           .source = &memory, .unrecorded = &memory,
                            .lists_tasks = true};
    struct unwinder *unwinder = unwinder_new(&target);
    CLEANUP(runtime_set_deinit) struct runtime_set runtimes;
    runtime_set_init(&runtimes, &target, unwinder);
    struct describe_options options = {.variables = true};
    for (size_t i = 0; i < snapshot.threads.count; i++) {
        struct thread *thread = &snapshot.threads.items[i];
        thread->stack =
            unwinder_walk(unwinder, thread, (struct unwind_options){METHOD_RUNTIME, FRAME_LIMIT},
                          &snapshot.arena);
        runtime_set_describe(&runtimes, thread, options, &snapshot.arena);
    }
    runtime_set_list_tasks(&runtimes, options, &snapshot.arena);
    for (size_t i = 0; i < runtimes.instances.count; i++) {
        struct runtime_instance instance = runtimes.instances.items[i];
        for (size_t j = 0;
             instance.runtime->explain == go_explain && j < snapshot_stack_count(&snapshot); j++) {
            name_frames(instance.state, &snapshot_stack_at(&snapshot, j)->stack, &snapshot.arena);
            go_explain(instance.state, snapshot_stack_at(&snapshot, j), &snapshot.cause);
        }
    }
    unwinder_free(unwinder);
    return snapshot.tasks.count;
}

static void load(void)
{
    static struct input input;
    struct error error;
    CHECK(input_open(&input, "parked.bt", &error));
    stream_reader_init(&original, &input, STREAM_EVERYTHING);
    CHECK(stream_reader_next(&original, &error) == STREAM_SNAPSHOT);
    program = object_open("parked", NULL, &error);
    CHECK(program && capture() > 10);
    has_words = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!has_words) {
        load();
    }
    struct {
        uint64_t *word, value;
    } undo[DAMAGE_LIMIT];
    size_t count = min_u64(size / DAMAGE_SIZE, DAMAGE_LIMIT);
    struct cursor input = cursor_over((struct bytes){data, size}, LITTLE_ENDIAN_64);
    for (size_t i = 0; i < count; i++) {
        uint64_t *word = words.items[cursor_u32(&input) % words.count];
        uint32_t how = cursor_u32(&input);
        uint64_t damaged[] = {*word ^ UINT64_C(1) << how / 4 % 64, 0, UINT64_MAX,
                              *words.items[how / 4 % words.count]};
        undo[i].word = word;
        undo[i].value = *word;
        *word = damaged[how % 4];
    }
    capture();
    while (count-- > 0) {
        *undo[count].word = undo[count].value;
    }
    return 0;
}
