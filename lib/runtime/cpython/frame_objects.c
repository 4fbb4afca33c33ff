/* The frames of 3.8 to 3.10 (Python/ceval.c and Objects/genobject.c). */
#include "runtime/cpython/frames.h"

enum { SEARCH_LIMIT = 64 * KIB };

/*
 * throw() links a generator that is suspended in `yield from` into the chain, and calls its
 * delegate directly. Such a frame still has its saved stack of values, and has no call of its own.
 */
static bool is_passed_through(struct cpython_heap heap, uint64_t frame)
{
    const struct cpython_layout *layout = heap.layout;
    if (!cpython_word(heap, frame + layout->frame.generator)) {
        return false;
    }
    struct probe probe = {heap.memory, false};
    return layout_has(layout->frame.stack_pointer)
               ? probe_word(&probe, frame + layout->frame.stack_pointer) != 0
               : probe_i32(&probe, frame + layout->frame.stack_count) > 0;
}

struct frame_counts {
    size_t all, running;
    bool innermost_runs, outermost_runs;
    bool whole; /* the chain ended where it should */
};

static struct frame_counts count_frames(struct cpython_heap heap, uint64_t frame)
{
    struct frame_counts counts = {.outermost_runs = true};
    struct probe probe = {heap.memory, false};
    struct cycle_guard guard = {0};
    for (; frame && counts.all < CPYTHON_FRAME_LIMIT && !cycle_guard_trips(&guard, frame);
         counts.all++) {
        cpython_touch_object(heap, frame, heap.layout->frame.instruction);
        counts.outermost_runs = !is_passed_through(heap, frame);
        counts.running += counts.outermost_runs;
        counts.innermost_runs |= counts.outermost_runs && counts.all == 0;
        frame = probe_word(&probe, frame + heap.layout->frame.previous);
    }
    counts.whole = !frame && !probe.failed;
    return counts;
}

struct caller_search {
    const struct cpython *python;
    const struct stack *stack;
    size_t calls_left;    /* of the loop, beyond those of the frames that are known */
    bool stopped_in_loop; /* so that the innermost call may have no frame */
};

static uint64_t search_stack(const struct caller_search *search, size_t calls)
{
    struct cpython_heap heap = cpython_unrecorded_heap(search->python);
    const struct stack *stack = search->stack;
    uint64_t start = stack->frames[0].sp;
    uint64_t size = min_u64(stack->frames[stack->count - 1].sp - start, SEARCH_LIMIT);
    for (uint64_t offset = 0; offset < size; offset += CPYTHON_WORD) {
        uint64_t frame = cpython_word(heap, start + offset);
        if (cpython_type_of(heap, frame) == search->python->build.frame_type) {
            struct frame_counts counts = count_frames(heap, frame);
            if (counts.whole && counts.innermost_runs && counts.outermost_runs &&
                counts.running == calls) {
                return frame;
            }
        }
    }
    return 0;
}

/*
 * throw() leaves the f_back of the generator that it links empty, and keeps the caller's frame in a
 * local variable. So that is a frame on the native stack whose chain accounts for the other calls.
 */
static void find_caller(UNUSED struct target *target, UNUSED const struct module *module,
                        void *context, struct buffer *value)
{
    const struct caller_search *search = context;
    uint64_t frame = search_stack(search, search->calls_left);
    if (!frame && search->stopped_in_loop) {
        frame = search_stack(search, search->calls_left - 1);
    }
    if (frame) {
        fact_append_u64(value, frame);
    }
}

/* `extra_calls` of the frames that look passed through do have a call. */
static bool add_frames(struct cpython *python, uint64_t frame, size_t count, size_t extra_calls,
                       struct placement *placement)
{
    struct cpython_heap heap = python->heap;
    for (size_t i = 0; i < count; i++) {
        struct cpython_code *code = cpython_code_at(
            &python->codes, heap, cpython_frame_code(heap, frame), placement->description->arena);
        if (!code) {
            return false;
        }
        cpython_position_describe(heap, cpython_position_of(heap, code, frame),
                                  placement->description, placement_add(placement, KIND_PYTHON));
        bool runs = !is_passed_through(heap, frame);
        if (runs || extra_calls > 0) {
            extra_calls -= !runs;
            placement_at_next_call(placement, &python->build.loop);
        }
        frame = cpython_word(heap, frame + heap.layout->frame.previous);
    }
    return true;
}

bool cpython_frame_objects_describe(struct cpython *python, uint64_t state,
                                    struct placement *placement)
{
    const struct interpreter_loop *loop = &python->build.loop;
    uint64_t frame = cpython_innermost_frame(python->heap, state);
    struct frame_counts inner = count_frames(python->heap, frame);
    if (!inner.whole || inner.all == 0) {
        return inner.whole;
    }
    size_t calls = placement_calls_left(placement, loop);
    size_t spare = calls - min_u64(calls, inner.running);
    bool stopped_in_loop = spare > 0 && placement->next_call == 0 &&
                           interpreter_loop_runs_in(loop, &placement->stack->frames[0]);
    uint64_t caller = 0;
    if (!inner.outermost_runs && spare > 0) {
        struct caller_search search = {python, placement->stack, spare, stopped_in_loop};
        caller = fact_read_u64(target_changing_fact_at(python->target, "cpython.thrower", state,
                                                       find_caller, &search));
    }
    struct frame_counts outer = count_frames(python->heap, caller);
    spare -= min_u64(spare, outer.running);
    if (!inner.outermost_runs && !caller) {
        spare = spare == 1 && inner.all == 1 ? 1 : 0;
    }
    /*
     * A call links its frame some way into its code, and unlinks it before it returns. A generator
     * also has its saved stack as it starts to run, as it yields, and while it is traced.
     */
    if (spare == 1 && stopped_in_loop && (inner.innermost_runs || (caller && inner.all == 1))) {
        placement_at_next_call(placement, loop);
        spare = 0;
    }
    return add_frames(python, frame, inner.all, spare, placement) &&
           add_frames(python, caller, outer.all, 0, placement);
}
