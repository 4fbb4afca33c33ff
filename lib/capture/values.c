#include "capture/values.h"

enum {
    POINTEE_SIZE = 256,
    STACK_SEARCH_SIZE = 256 * KIB,
    /* How many pointers are followed, and as many again from what they point to. */
    POINTERS_PER_SNAPSHOT = 16 * 1024,
    MOST_POINTERS_PER_THREAD = 2048,
    LEAST_POINTERS_PER_THREAD = 16,
    /* The modules' own writable data, which holds static locals. */
    DATA_SIZE_LIMIT = 4 * MIB,
};

struct pointer_search {
    struct value_keeper *keeper;
    struct target *target;
    struct extent stack; /* what is kept already */
    size_t limit;        /* on the number of pointers */
};

/* Shared memory may be a file or a device, and code comes from its file. */
static bool is_plain_data(const struct mapping *mapping)
{
    return mapping && !(mapping->flags & (MAPPING_EXECUTE | MAPPING_SHARED | MAPPING_DEVICE));
}

static void consider(struct pointer_search *search, uint64_t word)
{
    struct value_keeper *keeper = search->keeper;
    if (keeper->pointers.count < search->limit &&
        word - search->stack.address >= search->stack.size &&
        is_plain_data(mappings_find(&search->target->snapshot->mappings, word))) {
        void **seen = map_slot(&keeper->seen, word);
        if (!*seen) {
            *seen = keeper;
            VECTOR_PUSH(&keeper->pointers, word);
        }
    }
}

static void search_range(struct pointer_search *search, struct memory *memory, uint64_t start,
                         uint64_t size)
{
    size_t step = memory->encoding.word_size;
    uint64_t word = 0;
    for (uint64_t at = align_up(start, step);
         at + step <= start + size && search->keeper->pointers.count < search->limit &&
         memory_read_word(memory, at, &word);
         at += step) {
        consider(search, word);
    }
}

/* Innermost first. Frames under a signal handler, or on a fiber, lie outside the thread's stack. */
static void search_frames(struct pointer_search *search, const struct stack *stack)
{
    uint64_t left = STACK_SEARCH_SIZE;
    for (size_t i = 0; i < stack->count && left > 0; i++) {
        const struct frame *frame = &stack->frames[i];
        uint64_t start = frame->sp - (i == 0 ? search->target->arch->red_zone : 0);
        uint64_t end = i + 1 < stack->count ? frame[1].sp : frame->sp + POINTEE_SIZE;
        /* A signal frame holds the registers, and its caller may be on another stack. */
        uint64_t size = frame->flags & FRAME_SIGNAL ? 2 * POINTEE_SIZE
                        : end > start               ? end - start
                                                    : 0;
        size = min_u64(size, min_u64(left, STACK_SEARCH_SIZE / 4));
        search_range(search, search->target->unrecorded, start, size);
        left -= size;
    }
}

static void keep_pointees(struct pointer_search *search, size_t first, size_t end, bool follows)
{
    for (size_t i = first; i < end; i++) {
        uint64_t address = search->keeper->pointers.items[i];
        uint8_t bytes[POINTEE_SIZE];
        struct memory *memory = search->target->memory;
        size_t size = memory_read_prefix(memory, address, bytes, sizeof(bytes));
        if (follows) {
            search_range(search, memory, address, size);
        }
    }
}

static void keep_module_data(struct value_keeper *keeper, struct target *target,
                             const struct module *module)
{
    const struct mappings *mappings = &target->snapshot->mappings;
    size_t first =
        count_at_or_below(mappings->items, mappings->count, sizeof(struct mapping), module->start);
    for (size_t i = first; i < mappings->count && mappings->items[i].start < module->end; i++) {
        const struct mapping *mapping = &mappings->items[i];
        uint64_t size = min_u64(mapping->end, module->end) - mapping->start;
        if (is_plain_data(mapping) && (mapping->flags & MAPPING_WRITE) &&
            keeper->data_size + size <= DATA_SIZE_LIMIT) {
            memory_touch(target->memory, mapping->start, size);
            keeper->data_size += size;
        }
    }
}

static void keep_data_of_frames(struct value_keeper *keeper, struct target *target,
                                const struct stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        const struct module *module =
            snapshot_find_module(target->snapshot, frame_lookup_address(&stack->frames[i]));
        void **kept = module ? map_slot(&keeper->modules, module->start) : NULL;
        if (kept && !*kept) {
            *kept = keeper;
            keep_module_data(keeper, target, module);
        }
    }
}

void value_keeper_keep(struct value_keeper *keeper, struct target *target,
                       const struct thread *thread)
{
    uint64_t sp = registers_get(&thread->registers, target->arch->sp);
    size_t share = POINTERS_PER_SNAPSHOT / max_u64(target->snapshot->threads.count, 1);
    struct pointer_search search = {
        .keeper = keeper,
        .target = target,
        .stack = {sp, thread->stack_top > sp ? thread->stack_top - sp : 0},
        .limit = thread->crashed
                     ? MOST_POINTERS_PER_THREAD
                     : min_u64(max_u64(share, LEAST_POINTERS_PER_THREAD), MOST_POINTERS_PER_THREAD),
    };
    map_clear(&keeper->seen);
    keeper->pointers.count = 0;
    for (unsigned slot = 0; slot < target->arch->register_count; slot++) {
        consider(&search, registers_get(&thread->registers, slot));
    }
    search_frames(&search, &thread->stack);
    size_t direct = keeper->pointers.count;
    search.limit += direct;
    keep_pointees(&search, 0, direct, true);
    keep_pointees(&search, direct, keeper->pointers.count, false);
    /* A profile would hold it again for each sample. */
    if (target->snapshot->period == 0) {
        keep_data_of_frames(keeper, target, &thread->stack);
    }
}

void value_keeper_reset(struct value_keeper *keeper)
{
    map_clear(&keeper->modules);
    keeper->data_size = 0;
}

void value_keeper_deinit(struct value_keeper *keeper)
{
    map_deinit(&keeper->modules);
    map_deinit(&keeper->seen);
    VECTOR_DEINIT(&keeper->pointers);
}
