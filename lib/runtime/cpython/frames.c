#include "runtime/cpython/frames.h"

#include "runtime/native.h"

#define KIND_PYTHON "python"

enum { FRAME_LIMIT = 1024 * 1024, REFERENCE_TAG_BITS = 3 };

/* A position in a thread state's chain of frames. */
struct python_chain {
    struct cpython_heap heap;
    uint64_t frame;  /* zero at the end */
    uint64_t cframe; /* up to 3.12 */
    struct cycle_guard guard;
    bool broken;
};

/* One link: a Python frame, the mark of an entry to the interpreter, or in 3.11 both. */
struct link {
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
    if (heap.layout->thread.cframe) {
        return chain_of_cframe(heap, cpython_word(heap, state + heap.layout->thread.cframe));
    }
    struct probe probe = {heap.memory, false};
    uint64_t frame = probe_word(&probe, state + heap.layout->thread.frame);
    return (struct python_chain){.heap = heap, .frame = frame, .broken = probe.failed};
}

static uint64_t previous_cframe(struct cpython_heap heap, uint64_t cframe)
{
    return cpython_word(heap,
                        cframe + heap.layout->cframe.frame + CPYTHON_CFRAME_PREVIOUS_AFTER_CURRENT);
}

static bool chain_next(struct python_chain *chain, struct link *link)
{
    if (!chain->frame || chain->broken) {
        return false;
    }
    const struct cpython_layout *layout = chain->heap.layout;
    struct probe probe = {chain->heap.memory, false};
    uint64_t frame = chain->frame;
    cpython_touch(chain->heap, frame, layout->frame.owner + 1); /* its variables follow */
    *link =
        (struct link){frame, 0, (uint8_t)probe_unsigned(&probe, frame + layout->frame.owner, 1)};
    chain->frame = probe_word(&probe, frame + layout->frame.previous);
    if (link->owner >= CPYTHON_FIRST_SHIM_OWNER) {
        *link = (struct link){.anchor = frame};
    } else if (layout->frame.is_entry &&
               probe_unsigned(&probe, frame + layout->frame.is_entry, 1)) {
        link->anchor = chain->cframe;
    }
    if (link->anchor && chain->cframe) {
        chain->cframe = previous_cframe(chain->heap, chain->cframe);
        probe.failed |= probe_word(&probe, chain->cframe + layout->cframe.frame) != chain->frame;
    }
    chain->broken =
        probe.failed || cycle_guard_trips(&chain->guard, frame) || chain->guard.steps > FRAME_LIMIT;
    return !chain->broken;
}

uint64_t cpython_frames_anchor(struct cpython_heap heap, uint64_t state)
{
    struct python_chain chain = chain_of_state(heap, state);
    if (chain.frame && chain.cframe) {
        return chain.cframe;
    }
    struct link link;
    while (chain_next(&chain, &link)) {
        if (link.anchor) {
            return link.anchor;
        }
    }
    return 0;
}

/* Without a GIL, 3.14 gives each thread a copy of the bytecode. */
static uint64_t find_bytecode(struct cpython_heap heap, uint64_t frame, uint64_t code)
{
    const struct cpython_layout *layout = heap.layout;
    if (!layout->code.bytecode_copies) {
        return code + layout->code.bytecode;
    }
    uint64_t copies = cpython_word(heap, code + layout->code.bytecode_copies);
    uint64_t index =
        peek_unsigned(heap.memory, frame + layout->frame.bytecode_copy, sizeof(int32_t));
    return cpython_word(heap, copies + CPYTHON_BYTECODE_COPIES_ENTRIES + index * CPYTHON_WORD);
}

static bool append_frame(struct cpython_heap heap, struct cpython_codes *codes, struct link link,
                         struct description *description)
{
    const struct cpython_layout *layout = heap.layout;
    uint64_t address =
        cpython_word(heap, link.frame + layout->frame.code) & ~(uint64_t)REFERENCE_TAG_BITS;
    struct cpython_code *code = cpython_code_at(codes, heap, address, description->arena);
    if (!code) {
        return false;
    }
    int64_t offset = (int64_t)(cpython_word(heap, link.frame + layout->frame.instruction) -
                               find_bytecode(heap, link.frame, address));
    if (link.owner != CPYTHON_OWNED_BY_GENERATOR && offset >= -CPYTHON_CODE_UNIT &&
        offset < (int64_t)code->first_traceable) {
        return true; /* not started, or a trampoline: Python hides it too */
    }
    struct managed_frame *frame = description_add(description, 0, KIND_PYTHON);
    frame->flags = MANAGED_HOSTED;
    frame->site.function = code->name;
    frame->site.file = code->file;
    if (offset >= 0 && offset <= INT32_MAX &&
        cpython_code_line(code, (uint64_t)offset, &frame->site.line)) {
        frame->site.bytecode_offset = (int32_t)offset;
    }
    return true;
}

/* Appends the frames up to the last entry that was reached. False if that was not the outermost. */
static bool append_chain(struct python_chain chain, struct cpython_codes *codes,
                         const struct stack *stack, struct description *description)
{
    size_t placed = description->frames.count;
    size_t host = 0;
    bool at_entry = true;
    struct link link;
    while (chain_next(&chain, &link)) {
        if (link.frame && !append_frame(chain.heap, codes, link, description)) {
            chain.broken = true;
            break;
        }
        at_entry = link.anchor != 0;
        if (at_entry) {
            host = native_frame_holding(stack, host, link.anchor);
            for (; placed < description->frames.count; placed++) {
                description->frames.items[placed].physical = host;
            }
        }
    }
    description->frames.count = placed;
    return at_entry && !chain.broken;
}

void cpython_frames_describe(struct cpython_heap heap, struct cpython_codes *codes, uint64_t state,
                             const struct stack *stack, struct description *description)
{
    size_t first = description->frames.count;
    struct python_chain chain = chain_of_state(heap, state);
    bool whole = append_chain(chain, codes, stack, description);
    bool empty = description->frames.count == first;
    if (empty && chain.cframe && (!whole || !chain.frame)) {
        /* A _PyCFrame is published before it is filled in. The one before it is sound. */
        uint64_t previous = previous_cframe(heap, chain.cframe);
        if (previous) {
            whole &= append_chain(chain_of_cframe(heap, previous), codes, stack, description);
        }
    }
    if (!whole) {
        description->thread->end = END_BAD_MANAGED_FRAME;
    }
}
