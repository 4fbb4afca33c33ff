#include "arch/arch.h"
#include "runtime/php/php.h"

/* Zend/zend_compile.h and zend_types.h, 8.1 to 8.5 */
enum { INTERNAL_FUNCTION = 1, USER_FUNCTION = 2, EVAL_CODE = 4 };
enum { CALL_TOP = 1 << 17, CALL_GENERATOR = 1 << 24 };
enum { TYPE_MASK = 0xf, TYPE_STRING = 6, TYPE_OBJECT = 8 };
/* Zend/zend_execute.c: GCC's builds keep the running opcode in this register. */
enum { DWARF_R15 = 15 };

/* An anonymous class's name goes on after a NUL, which interpreter_name has replaced. */
#define REPLACED_NUL "\xef\xbf\xbd"

struct php_walk {
    const struct php *php;
    struct memory *memory;
    const struct thread *thread;
    struct runs *runs;
    size_t count;
    bool needs_caller; /* a generator is made current just before it is linked to its caller */
    bool left_fiber;   /* the frames from here on are those that started or resumed it */
};

/* NULL for anything but a zend_string. */
static const char *php_string(const struct php *php, uint64_t string, struct arena *arena)
{
    const struct php_layout *layout = &php->layout;
    struct probe probe = {.memory = php->target->memory};
    if (!string || (probe_u32(&probe, string + layout->string.type) & TYPE_MASK) != TYPE_STRING) {
        return NULL;
    }
    struct interpreter_string text = {.address = string + layout->string.bytes,
                                      .count = probe_word(&probe, string + layout->string.length),
                                      .width = 1};
    return probe.failed ? NULL : interpreter_name(probe.memory, text, arena);
}

static const char *function_name(const struct php_walk *walk, uint64_t function)
{
    const struct php_layout *layout = &walk->php->layout;
    struct arena *arena = walk->runs->description->arena;
    uint64_t string = peek_word(walk->memory, function + layout->function.name);
    if (!string) {
        return "{main}";
    }
    const char *name = php_string(walk->php, string, arena);
    uint64_t class = peek_word(walk->memory, function + layout->function.class);
    if (!name || !class) {
        return name;
    }
    const char *owner =
        php_string(walk->php, peek_word(walk->memory, class + layout->class_name), arena);
    if (!owner) {
        return NULL;
    }
    const char *end = strstr(owner, REPLACED_NUL);
    return arena_printf(arena, "%.*s::%s", (int)(end ? (size_t)(end - owner) : strlen(owner)),
                        owner, name);
}

/* Zero for an opcode of another function. */
static uint32_t line_of(const struct php_walk *walk, uint64_t function, uint64_t opcode)
{
    const struct php_layout *layout = &walk->php->layout;
    uint64_t offset = opcode - peek_word(walk->memory, function + layout->function.opcodes);
    uint64_t count = peek_unsigned(walk->memory, function + layout->function.opcode_count, 4);
    return offset % layout->opcode.size == 0 && offset / layout->opcode.size < count
               ? (uint32_t)peek_unsigned(walk->memory, opcode + layout->opcode.line, 4)
               : 0;
}

/* A frame stores its opcode only before what may call or throw, so the innermost one can lag. */
static void set_line(const struct php_walk *walk, uint64_t frame, uint64_t function,
                     struct managed_frame *added)
{
    const struct php *php = walk->php;
    const struct stack *stack = &walk->thread->stack;
    if (walk->count == 0 && stack->count > 0 &&
        interpreter_loop_runs_in(&php->loop, &stack->frames[0])) {
        uint8_t slot = php->target->arch->slot_of_dwarf(DWARF_R15);
        added->site.line = line_of(walk, function, registers_get(&walk->thread->registers, slot));
    }
    if (added->site.line == 0) {
        added->site.line =
            line_of(walk, function, peek_word(walk->memory, frame + php->layout.frame.opcode));
        added->flags |= walk->count == 0 ? MANAGED_APPROXIMATE : 0;
    }
}

static bool add_function(struct php_walk *walk, uint64_t frame, uint64_t function, size_t run)
{
    const struct php_layout *layout = &walk->php->layout;
    uint64_t type = peek_unsigned(walk->memory, function + layout->function.type, 1);
    const char *name = function_name(walk, function);
    const char *file = NULL;
    if (type == USER_FUNCTION || type == EVAL_CODE) {
        file = php_string(walk->php, peek_word(walk->memory, function + layout->function.file),
                          walk->runs->description->arena);
    }
    if (!name || (!file && type != INTERNAL_FUNCTION) || walk->count >= STACK_FRAME_LIMIT) {
        return false;
    }
    struct managed_frame *added =
        runs_add(walk->runs, walk->left_fiber ? RUN_ELSEWHERE : run, KIND_PHP);
    added->site.function = name;
    added->site.file = file;
    if (file) {
        set_line(walk, frame, function, added);
    }
    walk->count++;
    return true;
}

/*
 * Generators that wait in `yield from` are not in the chain. A frame with no function stands for
 * them, and holds the outermost. Each points to the one it waits for, down to the one that runs.
 */
static bool add_delegating_generators(struct php_walk *walk, uint64_t placeholder)
{
    const struct php_layout *layout = &walk->php->layout;
    if ((peek_unsigned(walk->memory, placeholder + layout->frame.flags, 4) & TYPE_MASK) !=
        TYPE_OBJECT) {
        return true;
    }
    VECTOR(uint64_t) frames = {0};
    struct cycle_guard guard = {0};
    uint64_t generator = peek_word(walk->memory, placeholder + layout->frame.object);
    bool whole = true;
    for (uint64_t next;
         whole && (next = peek_word(walk->memory, generator + layout->generator.delegate));
         generator = next) {
        VECTOR_PUSH(&frames, peek_word(walk->memory, generator + layout->generator.frame));
        whole = frames.count < STACK_FRAME_LIMIT && !cycle_guard_trips(&guard, generator);
    }
    size_t run = walk->runs->ended - (walk->runs->ended > 0);
    for (size_t i = frames.count; whole && i > 0; i--) {
        uint64_t frame = frames.items[i - 1];
        whole =
            add_function(walk, frame, peek_word(walk->memory, frame + layout->frame.function), run);
    }
    VECTOR_DEINIT(&frames);
    return whole;
}

static bool add_frame(struct php_walk *walk, uint64_t frame)
{
    const struct php_layout *layout = &walk->php->layout;
    struct probe probe = {.memory = walk->memory};
    uint64_t function = probe_word(&probe, frame + layout->frame.function);
    if (!function) {
        return !probe.failed && add_delegating_generators(walk, frame);
    }
    bool is_internal =
        probe_unsigned(&probe, function + layout->function.type, 1) == INTERNAL_FUNCTION;
    uint32_t flags = probe_u32(&probe, frame + layout->frame.flags);
    walk->needs_caller = flags & CALL_GENERATOR;
    if (is_internal && !probe_word(&probe, function + layout->function.name)) {
        /* A fiber's first frame, or for an instant what stands in for a missing constructor. */
        walk->left_fiber |= walk->count > 0 || walk->runs->hosts.count == 0;
        return !probe.failed;
    }
    if (probe.failed || !add_function(walk, frame, function, walk->runs->ended)) {
        return false;
    }
    walk->runs->ended += (flags & CALL_TOP) && !is_internal && !walk->left_fiber;
    return true;
}

bool php_frames_describe(const struct php *php, const struct thread *thread, struct runs *runs)
{
    struct php_walk walk = {php, php->target->memory, thread, .runs = runs};
    struct probe probe = {.memory = walk.memory};
    struct cycle_guard guard = {0};
    uint64_t frame = probe_word(&probe, php->globals + php->layout.globals.frame);
    while (frame && guard.steps < STACK_FRAME_LIMIT && !cycle_guard_trips(&guard, frame) &&
           add_frame(&walk, frame)) {
        frame = probe_word(&probe, frame + php->layout.frame.caller);
    }
    runs->is_cut = frame || probe.failed || walk.needs_caller;
    return runs_place(runs, php->module) && !runs->is_cut;
}
