/* The frames of 3.11 and later (Python/ceval.c and Objects/genobject.c). */
#include "runtime/cpython/frames.h"

#include "runtime/native.h"

/* A position in a thread state's chain of frames. */
struct python_chain {
    struct cpython_heap heap;
    uint64_t frame;  /* zero at the end */
    uint64_t cframe; /* up to 3.12 */
    struct cycle_guard guard;
    bool broken;
};

/* One link: a Python frame, the mark of a call of the interpreter, or in 3.11 both. */
struct python_link {
    uint64_t frame, anchor;
    uint8_t owner;
};

static struct python_chain chain_of_cframe(struct cpython_heap heap, uint64_t cframe)
{
    struct probe probe = {heap.memory, false};
    uint64_t frame = probe_word(&probe, cframe + heap.layout->cframe.frame);
    return (struct python_chain){
        .heap = heap, .frame = frame, .cframe = cframe, .broken = probe.failed};
}

static struct python_chain chain_of_state(struct cpython_heap heap, uint64_t state)
{
    if (layout_has(heap.layout->thread.cframe)) {
        return chain_of_cframe(heap, cpython_word(heap, state + heap.layout->thread.cframe));
    }
    struct probe probe = {heap.memory, false};
    uint64_t frame = probe_word(&probe, state + heap.layout->thread.frame);
    return (struct python_chain){.heap = heap, .frame = frame, .broken = probe.failed};
}

uint64_t cpython_innermost_frame(struct cpython_heap heap, uint64_t state)
{
    return chain_of_state(heap, state).frame;
}

static uint64_t previous_cframe(struct cpython_heap heap, uint64_t cframe)
{
    return cpython_word(heap, cframe + heap.layout->cframe.previous);
}

static bool chain_next(struct python_chain *chain, struct python_link *link)
{
    if (!chain->frame || chain->broken) {
        return false;
    }
    const struct cpython_layout *layout = chain->heap.layout;
    struct probe probe = {chain->heap.memory, false};
    uint64_t frame = chain->frame;
    cpython_touch(chain->heap, frame, layout->frame.owner + 1); /* its variables follow */
    *link = (struct python_link){frame, 0,
                                 (uint8_t)probe_unsigned(&probe, frame + layout->frame.owner, 1)};
    chain->frame = probe_word(&probe, frame + layout->frame.previous);
    if (link->owner >= CPYTHON_FIRST_SHIM_OWNER) {
        *link = (struct python_link){.anchor = frame};
    } else if (layout_has(layout->frame.is_entry) &&
               probe_unsigned(&probe, frame + layout->frame.is_entry, 1)) {
        link->anchor = chain->cframe;
    }
    if (link->anchor && chain->cframe) {
        uint64_t outer = previous_cframe(chain->heap, chain->cframe);
        if (probe_word(&probe, outer + layout->cframe.frame) == chain->frame) {
            chain->cframe = outer;
        } else if (link->owner == CPYTHON_OWNED_BY_GENERATOR) {
            /* throw() links a delegating generator with no call, and its old is_entry stays set. */
            link->anchor = 0;
        } else {
            probe.failed = true;
        }
    }
    chain->broken = probe.failed || cycle_guard_trips(&chain->guard, frame) ||
                    chain->guard.steps > CPYTHON_FRAME_LIMIT;
    return !chain->broken;
}

uint64_t cpython_frames_anchor(struct cpython_heap heap, uint64_t state)
{
    struct python_chain chain = chain_of_state(heap, state);
    if (chain.frame && chain.cframe) {
        return chain.cframe;
    }
    struct python_link link;
    while (chain_next(&chain, &link)) {
        if (link.anchor) {
            return link.anchor;
        }
    }
    return 0;
}

static bool add_frame(struct cpython_heap heap, struct cpython_codes *codes,
                      struct python_link link, struct placement *placement)
{
    struct cpython_code *code = cpython_code_at(codes, heap, cpython_frame_code(heap, link.frame),
                                                placement->description->arena);
    if (!code) {
        return false;
    }
    struct cpython_position position = cpython_position_of(heap, code, link.frame);
    if (link.owner != CPYTHON_OWNED_BY_GENERATOR && cpython_position_is_hidden(position)) {
        return true;
    }
    cpython_position_describe(heap, position, placement->description,
                              placement_add(placement, KIND_PYTHON));
    return true;
}

/* Adds the frames up to the last call that was reached. False if that was not the outermost. */
static bool add_chain(struct python_chain chain, struct cpython_codes *codes,
                      struct placement *placement)
{
    bool at_entry = true;
    struct python_link link;
    placement->host = 0;
    while (chain_next(&chain, &link)) {
        if (link.frame && !add_frame(chain.heap, codes, link, placement)) {
            chain.broken = true;
            break;
        }
        at_entry = link.anchor != 0;
        if (at_entry) {
            placement_at_address(placement, link.anchor);
        }
    }
    return placement_end(placement) && at_entry && !chain.broken;
}

bool cpython_frames_describe(struct cpython *python, uint64_t state, struct placement *placement)
{
    struct cpython_heap heap = python->heap;
    struct cpython_codes *codes = &python->codes;
    size_t first = placement->placed;
    struct python_chain chain = chain_of_state(heap, state);
    bool whole = add_chain(chain, codes, placement);
    if (placement->placed == first && chain.cframe && (!whole || !chain.frame)) {
        /* A _PyCFrame is published before it is filled in. The one before it is sound. */
        uint64_t previous = previous_cframe(heap, chain.cframe);
        if (previous) {
            whole &= add_chain(chain_of_cframe(heap, previous), codes, placement);
        }
    }
    return whole;
}
