/*
 * Which bytes are a thread's stack. Only a mapping that is surely a stack is copied to its top;
 * any other could be a heap, and gives up just the frames that the walk finds in it.
 */
#include "capture/stack_extent.h"

enum {
    GUARD_SIZE_LIMIT = MIB,
    /* How far below its stack the sp of an overflowing thread may be. */
    OVERFLOW_REACH = MIB,
    /* How much is copied on the evidence of a guard alone, or of a thread pointer alone. */
    UNCONFIRMED_SIZE_LIMIT = 256 * KIB,
};

static bool is_inaccessible(const struct mapping *mapping)
{
    return !(mapping->flags & (MAPPING_READ | MAPPING_WRITE));
}

static const struct mapping *mapping_of_stack(const struct mappings *mappings, uint64_t sp)
{
    const struct mapping *mapping = mappings_find(mappings, sp);
    if (mapping && !is_inaccessible(mapping)) {
        return mapping;
    }
    size_t above = count_at_or_below(mappings->items, mappings->count, sizeof(*mapping), sp);
    return above < mappings->count && mappings->items[above].start - sp <= OVERFLOW_REACH
               ? &mappings->items[above]
               : NULL;
}

static bool has_guard(const struct mappings *mappings, const struct mapping *mapping)
{
    const struct mapping *below = mappings_find(mappings, mapping->start - 1);
    return below && is_inaccessible(below) && below->end - below->start <= GUARD_SIZE_LIMIT;
}

/* The heap of one of malloc's arenas grows into a large reserve. */
static bool precedes_reserve(const struct mappings *mappings, const struct mapping *mapping)
{
    const struct mapping *above = mappings_find(mappings, mapping->end);
    return above && is_inaccessible(above) && above->end - above->start > GUARD_SIZE_LIMIT;
}

static uint64_t top_of_stack(const struct capture *capture, const struct thread *thread,
                             const struct mapping *mapping, uint64_t sp, uint64_t control_block)
{
    const struct mappings *mappings = &capture->snapshot.mappings;
    if (capture->private_start > mapping->start && capture->private_start <= mapping->end) {
        return capture->private_start;
    }
    if (!(mapping->flags & MAPPING_WRITE) || (mapping->flags & MAPPING_DEVICE) ||
        (mapping->path && strcmp(mapping->path, "[heap]") == 0)) {
        return 0;
    }
    /*
     * A thread library puts its control block, near the thread pointer, above the stack. From glibc
     * 2.42 on the guard may be no mapping (MADV_GUARD_INSTALL), and then one holds many stacks.
     */
    bool guarded = has_guard(mappings, mapping);
    bool below_block =
        thread->tid != capture->snapshot.pid && control_block > sp && control_block <= mapping->end;
    uint64_t top = below_block ? control_block : mapping->end;
    bool small = top - sp <= UNCONFIRMED_SIZE_LIMIT;
    bool may_be_heap =
        precedes_reserve(mappings, mapping) || runtime_set_has_stacks_in_heap(&capture->runtimes);
    bool confirmed = below_block ? guarded || (small && !may_be_heap) : guarded && small;
    return confirmed ? top : 0;
}

struct extent stack_extent_below(const struct capture *capture, struct thread *thread,
                                 uint64_t control_block)
{
    const struct arch *arch = capture->snapshot.arch;
    uint64_t sp = registers_get(&thread->registers, arch->sp);
    const struct mapping *mapping =
        sp > arch->red_zone ? mapping_of_stack(&capture->snapshot.mappings, sp) : NULL;
    uint64_t top = mapping ? top_of_stack(capture, thread, mapping, sp, control_block) : 0;
    thread->stack_top = top > sp && top > mapping->start ? top : 0;
    if (!mapping || thread->stack_top == 0) {
        return (struct extent){0};
    }
    uint64_t start = max_u64(sp - arch->red_zone, mapping->start);
    return (struct extent){start, top - start};
}

struct extent capture_stack_extent(const struct capture *capture, struct thread *thread)
{
    return stack_extent_below(capture, thread, thread->thread_pointer);
}
