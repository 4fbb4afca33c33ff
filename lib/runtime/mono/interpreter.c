/*
 * Frames of `mono --interpreter`. They form chains, one for each time that the thread entered the
 * interpreter, and each points into the native frame that runs it.
 */
#include "runtime/mono/mono.h"

enum { FRAME_PARENT = 0, FRAME_METHOD = 8 };
enum { INTERPRETED_JIT_INFO = 168, INTERPRETED_DOMAIN = 176 };
enum { CONTEXT_FRAGMENT = 56, FRAGMENT_TOP = 0, FRAGMENT_FRAMES = 24 };

/* Where the interpreter's frames are on the native stack, these bound the search for the newest. */
enum { OUTGOING_ARGUMENTS_LIMIT = 64, NATIVE_FRAME_LIMIT = 64 * KIB, HOST_SEARCH_LIMIT = 256 };

/* Keeps the positions of interpreted code apart from those of machine code. */
#define INTERPRETED_KEY (UINT64_C(1) << 63)

struct chain_walk {
    struct mono *mono;
    const struct stack *stack;
    struct interpreted_frames *frames;
    struct map seen;
    size_t host;
};

/* False for a frame whose method is not ready to run, as while it is being translated. */
static bool read_frame_code(struct mono *mono, uint64_t frame, struct code *code)
{
    struct probe probe = {.memory = mono->target->memory};
    uint64_t method = probe_word(&probe, frame + FRAME_METHOD);
    probe.failed = probe.failed || method == 0;
    uint64_t jit_info = probe_word(&probe, method + INTERPRETED_JIT_INFO);
    uint64_t domain = probe_word(&probe, method + INTERPRETED_DOMAIN);
    return jit_info != 0 && mono_read_code(mono, jit_info, domain, code) &&
           code->kind == CODE_INTERPRETED && code->owner == probe_word(&probe, method);
}

static uint64_t anchor_of(const struct mono *mono, uint64_t frame)
{
    uint64_t anchor;
    memory_read_word(mono->target->memory, frame + mono->build.layout->interpreter_anchor, &anchor);
    return anchor;
}

/* The first physical frame from `first` on that holds the address; the count if none does. */
static size_t host_of(const struct stack *stack, size_t first, uint64_t address)
{
    for (size_t i = first; i + 1 < stack->count; i++) {
        if (stack->frames[i].sp <= address && address < stack->frames[i + 1].sp) {
            return i;
        }
    }
    return stack->count;
}

/* A running frame keeps its instruction pointer in a register: the saved one is out of date. */
static void add_chain(struct chain_walk *walk, uint64_t frame, bool running)
{
    struct mono *mono = walk->mono;
    struct probe probe = {.memory = mono->target->memory};
    for (; frame != 0 && walk->frames->count < UNWIND_FRAME_LIMIT; running = false) {
        void **seen = map_slot(&walk->seen, frame);
        if (*seen) {
            return;
        }
        *seen = walk;
        struct code code;
        if (read_frame_code(mono, frame, &code)) {
            uint64_t ip = probe_word(&probe, frame + mono->build.layout->interpreter_ip);
            ip = !running && ip - code.start < code.size ? ip : 0;
            walk->host = host_of(walk->stack, walk->host, anchor_of(mono, frame));
            struct position *position =
                mono_position_in(mono, &code, ip, (ip ? ip : code.owner) | INTERPRETED_KEY);
            VECTOR_PUSH(walk->frames, (struct interpreted_frame){walk->host, position});
        }
        frame = probe_word(&probe, frame + FRAME_PARENT);
    }
}

static uint64_t newest_in_array(struct mono *mono, const struct mono_thread *thread,
                                const struct stack *stack)
{
    struct probe probe = {.memory = mono->target->memory, .failed = thread->jit_data == 0};
    uint64_t context = probe_word(&probe, thread->jit_data + JIT_DATA_INTERPRETER);
    uint64_t fragment = context ? probe_word(&probe, context + CONTEXT_FRAGMENT) : 0;
    uint64_t top = fragment ? probe_word(&probe, fragment + FRAGMENT_TOP) : 0;
    uint64_t frame = top - mono->build.layout->interpreter_frame_size;
    bool live = top > fragment + FRAGMENT_FRAMES &&
                host_of(stack, 0, anchor_of(mono, frame)) < stack->count;
    return live ? frame : 0;
}

/*
 * Each such frame is a variable of the native frame that called its host, and points to its
 * operand stack, which the host allocated at the very bottom of its own frame.
 */
static uint64_t newest_on_stack(struct mono *mono, const struct stack *stack)
{
    const struct module *runtime = mono->build.module;
    for (size_t i = 0; i + 2 < stack->count && i < HOST_SEARCH_LIMIT; i++) {
        const struct frame *host = &stack->frames[i];
        if (host->pc < runtime->start || host->pc >= runtime->end ||
            host->cfa_register != mono->target->arch->fp) {
            continue;
        }
        uint64_t size = min_u64(host[2].sp - host[1].sp, NATIVE_FRAME_LIMIT);
        for (uint64_t offset = 0; offset < size; offset += WORD) {
            uint64_t frame = host[1].sp + offset;
            struct code code;
            if (anchor_of(mono, frame) - host->sp < OUTGOING_ARGUMENTS_LIMIT &&
                read_frame_code(mono, frame, &code)) {
                return frame;
            }
        }
    }
    return 0;
}

void mono_find_interpreted(struct mono *mono, const struct mono_thread *thread,
                           const struct stack *stack, struct interpreted_frames *frames)
{
    uint64_t enabled;
    if (!memory_read_unsigned(mono->target->memory, mono->interpreter_switch, 4, &enabled) ||
        enabled == 0) {
        return;
    }
    uint64_t newest = mono->build.layout->interpreter_frame_size != 0
                          ? newest_in_array(mono, thread, stack)
                          : newest_on_stack(mono, stack);
    struct chain_walk walk = {.mono = mono, .stack = stack, .frames = frames};
    struct transition transition = mono_transitions(mono, thread);
    while (mono_next_transition(mono, &transition)) {
        uint64_t left = transition.interpreter_frame;
        if (left == 0) {
            continue;
        }
        if (newest != left && anchor_of(mono, newest) <= anchor_of(mono, left)) {
            add_chain(&walk, newest, true);
        }
        newest = 0;
        add_chain(&walk, left, false);
    }
    add_chain(&walk, newest, true);
    map_deinit(&walk.seen);
}
