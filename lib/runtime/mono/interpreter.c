/*
 * Frames of `mono --interpreter`. They form chains, one for each time that the thread entered the
 * interpreter. The runtime notes the newest frame of a chain only on some of the ways out, so each
 * chain is found from where the frames are stored: on the native stack, or in an array.
 */
#include "runtime/mono/mono.h"
#include "runtime/native.h"

/* InterpFrame, InterpMethod and ThreadContext (mini/interp/interp-internals.h, 6.8 and 6.12) */
enum { FRAME_PARENT = 0, FRAME_METHOD = 8, METHOD_JIT_INFO = 168, METHOD_DOMAIN = 176 };

/* Of frames on the native stack. */
enum { FRAME_OPERANDS = 32, OUTGOING_ARGUMENTS_LIMIT = 64, NATIVE_FRAME_LIMIT = 64 * KIB };

/* Of frames in an array, which is a list of fragments. */
enum { FRAME_ENTRY = 40, FRAME_FRAGMENT = 48, FRAME_CLAUSE = 104, ARRAY_FRAME_SIZE = 112 };
enum { CONTEXT_FIRST_FRAGMENT = 40, CONTEXT_CURRENT_FRAGMENT = 56, FRAGMENT_LIMIT = 64 * KIB };
enum { FRAGMENT_TOP = 0, FRAGMENT_NEXT = 16, FRAGMENT_FRAMES = 24 };

/* The interpreter's loop is one giant function; those that it calls directly are far smaller. */
enum { LOOP_SIZE_AT_LEAST = 16 * KIB };

/* Keeps the positions of interpreted code apart from those of machine code. */
#define INTERPRETED_KEY (UINT64_C(1) << 63)

struct frame_walk {
    struct mono *mono;
    const struct stack *stack;
    struct interpreted_frames *frames;
    struct map seen;
    struct map left; /* the frames that saved their instruction pointer on leaving */
    size_t host;     /* that of the outermost frame so far */
};

static uint64_t word_at(const struct frame_walk *walk, uint64_t address)
{
    return peek_word(walk->mono->target->memory, address);
}

/* False for a frame whose method is not ready to run, as while it is being translated. */
static bool read_frame_code(const struct frame_walk *walk, uint64_t frame, struct mono_code *code)
{
    uint64_t method = word_at(walk, frame + FRAME_METHOD);
    uint64_t jit_info = method ? word_at(walk, method + METHOD_JIT_INFO) : 0;
    return jit_info != 0 &&
           mono_read_code(walk->mono, jit_info, word_at(walk, method + METHOD_DOMAIN), code) &&
           code->kind == CODE_INTERPRETED && code->owner == word_at(walk, method);
}

/*
 * The physical frame that runs this one, or SIZE_MAX if it shares that of its parent. A frame on
 * the stack has its operands in its host. In an array, the first frame of a chain, or one called
 * from an exception clause, leads to a variable of the function that called the host.
 */
static size_t host_of(const struct frame_walk *walk, uint64_t frame, uint64_t parent)
{
    if (!walk->mono->build.layout.interpreter_has_array) {
        return native_frame_holding(walk->stack, walk->host, word_at(walk, frame + FRAME_OPERANDS));
    }
    uint64_t variable = word_at(walk, parent ? parent + FRAME_CLAUSE : frame + FRAME_ENTRY);
    if (parent != 0 && variable == 0) {
        return SIZE_MAX;
    }
    size_t caller = native_frame_holding(walk->stack, walk->host, variable);
    return caller > walk->host && caller < walk->stack->count ? caller - 1 : caller;
}

static struct mono_position *position_of(struct frame_walk *walk, uint64_t frame,
                                         const struct mono_code *code, bool innermost)
{
    /* The innermost frame keeps its instruction pointer in a register until it says otherwise. */
    uint64_t ip = word_at(walk, frame + walk->mono->build.layout.interpreter_ip);
    bool saved = !innermost || map_get(&walk->left, frame);
    /* The size counts instructions' 16-bit units. */
    ip = saved && ip - code->start < code->size * sizeof(uint16_t) ? ip : 0;
    return mono_position_in(walk->mono, code, ip, (ip ? ip : code->owner) | INTERPRETED_KEY);
}

/* Returns the chain's outermost frame, or zero if it has no new one. */
static uint64_t add_chain(struct frame_walk *walk, uint64_t frame)
{
    struct interpreted_frames *frames = walk->frames;
    size_t hosted = frames->count;
    size_t first = frames->count;
    uint64_t last = 0;
    while (frame != 0 && frames->count < STACK_FRAME_LIMIT) {
        void **seen = map_slot(&walk->seen, frame);
        if (*seen) {
            break;
        }
        *seen = walk;
        uint64_t parent = word_at(walk, frame + FRAME_PARENT);
        struct mono_code code;
        if (read_frame_code(walk, frame, &code)) {
            struct mono_position *position =
                position_of(walk, frame, &code, frames->count == first);
            VECTOR_PUSH(frames, (struct interpreted_frame){walk->stack->count, position});
        }
        size_t host = hosted < frames->count ? host_of(walk, frame, parent) : SIZE_MAX;
        for (; host != SIZE_MAX && hosted < frames->count; hosted++) {
            frames->items[hosted].host = walk->host = host;
        }
        last = frame;
        frame = parent;
    }
    return last;
}

/* The frame that was made before `position`, which lies in `fragment`; or zero. */
static uint64_t frame_before(const struct frame_walk *walk, uint64_t context, uint64_t fragment,
                             uint64_t position)
{
    if (position > fragment + FRAGMENT_FRAMES) {
        return position - ARRAY_FRAME_SIZE;
    }
    uint64_t found = 0;
    uint64_t earlier = word_at(walk, context + CONTEXT_FIRST_FRAGMENT);
    for (size_t i = 0; earlier != fragment && earlier != 0 && i < FRAGMENT_LIMIT; i++) {
        uint64_t top = word_at(walk, earlier + FRAGMENT_TOP);
        found = top > earlier + FRAGMENT_FRAMES ? top - ARRAY_FRAME_SIZE : found;
        earlier = word_at(walk, earlier + FRAGMENT_NEXT);
    }
    return earlier == fragment ? found : 0;
}

/* Only the ends of each chain are sought: between them lie any number of frames that are done. */
static void find_in_array(struct frame_walk *walk, const struct mono_thread *thread)
{
    uint64_t context =
        thread->jit_data ? word_at(walk, thread->jit_data + JIT_DATA_INTERPRETER) : 0;
    uint64_t fragment = context ? word_at(walk, context + CONTEXT_CURRENT_FRAGMENT) : 0;
    uint64_t position = fragment ? word_at(walk, fragment + FRAGMENT_TOP) : 0;
    for (size_t chains = 0; position != 0 && chains < walk->stack->count; chains++) {
        position = add_chain(walk, frame_before(walk, context, fragment, position));
        fragment = position ? word_at(walk, position + FRAME_FRAGMENT) : 0;
    }
}

static bool is_in_loop(struct mono *mono, const struct frame *frame)
{
    uint64_t address = frame_lookup_address(frame);
    if (extent_holds(mono->interpreter_loop, address)) {
        return true;
    }
    const struct module *runtime = mono->build.module;
    struct cfi_program program;
    if (frame->cfa_register != mono->target->arch->fp || address < runtime->start ||
        address >= runtime->end ||
        cfi_lookup_find(&mono->functions, runtime, address, &program) != CFI_FOUND ||
        program.end - program.start < LOOP_SIZE_AT_LEAST) {
        return false;
    }
    mono->interpreter_loop = (struct extent){program.start, program.end - program.start};
    return true;
}

/* It is a variable of the host's caller, and its operands are at the very bottom of the host. */
static uint64_t frame_run_by(const struct frame_walk *walk, const struct frame *host)
{
    uint64_t size = min_u64(host[2].sp - host[1].sp, NATIVE_FRAME_LIMIT);
    for (uint64_t offset = 0; offset < size; offset += WORD) {
        uint64_t frame = host[1].sp + offset;
        struct mono_code code;
        if (word_at(walk, frame + FRAME_OPERANDS) - host->sp < OUTGOING_ARGUMENTS_LIMIT &&
            read_frame_code(walk, frame, &code)) {
            return frame;
        }
    }
    return 0;
}

static void find_on_stack(struct frame_walk *walk)
{
    for (size_t i = 0; i + 2 < walk->stack->count; i = max_u64(i, walk->host) + 1) {
        const struct frame *host = &walk->stack->frames[i];
        if (is_in_loop(walk->mono, host)) {
            add_chain(walk, frame_run_by(walk, host));
        }
    }
}

void mono_find_interpreted(struct mono *mono, const struct mono_thread *thread,
                           const struct stack *stack, struct interpreted_frames *frames)
{
    if (!peek_unsigned(mono->target->memory, mono->interpreter_switch, 4)) {
        return;
    }
    struct frame_walk walk = {.mono = mono, .stack = stack, .frames = frames};
    struct transition transition = mono_transitions(mono, thread);
    while (mono_next_transition(mono, &transition)) {
        uint64_t frame = transition.interpreter_frame;
        if (frame != 0) {
            /* A call to native code may have a frame of its own, with no method. */
            *map_slot(&walk.left, frame) = &walk;
            *map_slot(&walk.left, word_at(&walk, frame + FRAME_PARENT)) = &walk;
        }
    }
    if (mono->build.layout.interpreter_has_array) {
        find_in_array(&walk, thread);
    } else {
        find_on_stack(&walk);
    }
    map_deinit(&walk.seen);
    map_deinit(&walk.left);
}
