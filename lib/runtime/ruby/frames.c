#include "base/text.h"
#include "runtime/native.h"
#include "runtime/ruby/objects.h"

/* vm_core.h, 3.1 to 4.0: the three words at a frame's environment pointer, and the flags. */
enum { ENVIRONMENT_PARENT = -8, ENVIRONMENT_METHOD = -16, PARENT_TAG_MASK = 3 };
enum { FLAG_OUTERMOST_SCOPE = 0x2, FLAG_FINISH = 0x20, FLAG_C_FRAME = 0x80 };
enum { MAGIC_MASK = 0x7fff0001, MAGIC_TOP = 0x44440001, MAGIC_C_METHOD = 0x55550001 };
enum { ISEQ_RESCUE = 4, ISEQ_ENSURE = 5, ISEQ_EVAL = 6 };
enum { MAGIC_EVAL = 0x77770001, MAGIC_RESCUE = 0x78880001, MAGIC_DUMMY = 0x79990001 };
/* internal/imemo.h, method.h */
enum { INTERNAL_SHIFT = 12, INTERNAL_MASK = 0xf, SPECIAL_VARIABLES_METHOD = 8 };
enum { INTERNAL_SPECIAL_VARIABLES = 2, INTERNAL_METHOD = 6, INTERNAL_ISEQ = 7 };
enum { DEFINITION_TYPE_MASK = 0xf, DEFINED_IN_RUBY = 0 };
enum { SCOPE_LIMIT = 256 };

struct ruby_walk {
    struct ruby_heap heap;
    struct arena *arena;
    struct runs runs;
    bool pc_is_stale; /* compiled code stores it only before a call */
    /* From 3.4 on, a rescue clause is shown as its method's position, and not as a frame. */
    bool in_rescue;
    uint32_t rescue_line;
};

static bool is_internal(struct ruby_heap heap, uint64_t object, unsigned kind)
{
    return ruby_is(heap, object, RUBY_INTERNAL) &&
           (ruby_flags(heap, object) >> INTERNAL_SHIFT & INTERNAL_MASK) == kind;
}

static uint64_t method_of_scope(struct ruby_heap heap, uint64_t environment)
{
    uint64_t entry = peek_word(heap.memory, environment + (uint64_t)ENVIRONMENT_METHOD);
    if (is_internal(heap, entry, INTERNAL_SPECIAL_VARIABLES)) {
        entry = peek_word(heap.memory, entry + SPECIAL_VARIABLES_METHOD);
    }
    return is_internal(heap, entry, INTERNAL_METHOD) ? entry : 0;
}

/* The `def` that the code stands in. A block that define_method made into a method is no `def`. */
static uint64_t enclosing_method(struct ruby_heap heap, uint64_t environment)
{
    for (unsigned depth = 0; depth < SCOPE_LIMIT && environment; depth++) {
        if (peek_word(heap.memory, environment) & FLAG_OUTERMOST_SCOPE) {
            uint64_t entry = method_of_scope(heap, environment);
            uint64_t definition =
                entry ? peek_word(heap.memory, entry + heap.layout->method.definition) : 0;
            uint64_t type = definition ? peek_unsigned(heap.memory, definition, 1) : 0;
            return (type & DEFINITION_TYPE_MASK) == DEFINED_IN_RUBY ? entry : 0;
        }
        environment = peek_word(heap.memory, environment + (uint64_t)ENVIRONMENT_PARENT) &
                      ~(uint64_t)PARENT_TAG_MASK;
    }
    return 0;
}

static const char *owner_of(const struct ruby_walk *walk, uint64_t entry)
{
    struct ruby_heap heap = walk->heap;
    return ruby_owner_prefix(heap, peek_word(heap.memory, entry + heap.layout->method.owner),
                             walk->arena);
}

/* Turns "block in name" into "block in Owner#name". */
static const char *qualify(const struct ruby_walk *walk, const char *label, uint64_t environment)
{
    uint64_t entry = enclosing_method(walk->heap, environment);
    if (!entry) {
        return label;
    }
    const char *name = label;
    for (const char *next; (next = strstr(name, " in "));) {
        name = next + strlen(" in ");
    }
    return arena_printf(walk->arena, "%.*s%s%s", (int)(name - label), label, owner_of(walk, entry),
                        name);
}

static bool add_c_method(struct ruby_walk *walk, uint64_t environment)
{
    struct ruby_heap heap = walk->heap;
    uint64_t entry = method_of_scope(heap, environment);
    if (!entry) {
        return false;
    }
    uint64_t definition = peek_word(heap.memory, entry + heap.layout->method.definition);
    const char *name = ruby_id_name(
        heap, peek_word(heap.memory, definition + heap.layout->method.name), walk->arena);
    runs_add(&walk->runs, walk->runs.ended, KIND_RUBY)->site.function =
        name ? arena_printf(walk->arena, "%s%s", owner_of(walk, entry), name) : NULL;
    return true;
}

/* From 3.4 on, all evaluated code is "<compiled>", and a backtrace names the code around it. */
static uint64_t body_around_eval(struct ruby_heap heap, uint64_t body)
{
    for (unsigned depth = 0; depth < SCOPE_LIMIT; depth++) {
        uint64_t type = peek_unsigned(heap.memory, body + heap.layout->iseq.type, 4);
        uint64_t parent = peek_word(heap.memory, body + heap.layout->iseq.parent);
        if ((type != ISEQ_EVAL && type != ISEQ_RESCUE && type != ISEQ_ENSURE) ||
            !is_internal(heap, parent, INTERNAL_ISEQ)) {
            break;
        }
        body = peek_word(heap.memory, parent + heap.layout->iseq.body);
    }
    return body;
}

static bool add_ruby_code(struct ruby_walk *walk, uint64_t frame, uint64_t environment,
                          uint64_t magic)
{
    struct ruby_heap heap = walk->heap;
    const struct ruby_layout *layout = heap.layout;
    uint64_t iseq = peek_word(heap.memory, frame + layout->frame.iseq);
    if (!is_internal(heap, iseq, INTERNAL_ISEQ)) {
        return false;
    }
    uint64_t body = peek_word(heap.memory, iseq + layout->iseq.body);
    uint32_t line =
        walk->in_rescue
            ? walk->rescue_line
            : ruby_line_at(heap, body, peek_word(heap.memory, frame + layout->frame.pc));
    walk->in_rescue = magic == MAGIC_RESCUE && layout->version >= 304;
    walk->rescue_line = line;
    if (walk->in_rescue) {
        return true;
    }
    uint64_t named =
        magic == MAGIC_EVAL && layout->version >= 304 ? body_around_eval(heap, body) : body;
    const char *label =
        ruby_string(heap, peek_word(heap.memory, named + layout->iseq.label), walk->arena);
    if (!label) {
        return false;
    }
    /* An array has the path as it was given, and then the real one. */
    uint64_t path = peek_word(heap.memory, body + layout->iseq.path);
    path = ruby_is(heap, path, RUBY_ARRAY) ? ruby_array_item(heap, path, 0) : path;
    struct managed_frame *added = runs_add(&walk->runs, walk->runs.ended, KIND_RUBY);
    added->site.function = qualify(walk, label, environment);
    added->site.file = ruby_string(heap, path, walk->arena);
    added->site.line = line;
    added->flags |= walk->pc_is_stale ? MANAGED_APPROXIMATE : 0;
    return true;
}

static bool add_frame(struct ruby_walk *walk, uint64_t frame)
{
    const struct ruby_layout *layout = walk->heap.layout;
    struct probe probe = {.memory = walk->heap.memory};
    uint64_t environment = probe_word(&probe, frame + layout->frame.environment);
    uint64_t flags = probe_word(&probe, environment);
    uint64_t magic = flags & MAGIC_MASK;
    if (probe.failed) {
        return false;
    }
    if (magic == MAGIC_C_METHOD) {
        return add_c_method(walk, environment);
    }
    /* Blocks written in C, and the frames that name a file while it is parsed or loaded. */
    if ((flags & FLAG_C_FRAME) || magic == MAGIC_DUMMY ||
        (magic == MAGIC_TOP && probe_word(&probe, frame + layout->frame.pc) == 0)) {
        return !probe.failed;
    }
    bool added = add_ruby_code(walk, frame, environment, magic);
    walk->runs.ended += added && (flags & FLAG_FINISH);
    return added;
}

/* A switch of fibers changes the context first, and the native stack after it. */
static bool is_on_stack(struct ruby_heap heap, uint64_t context, const struct stack *stack)
{
    uint64_t tag = peek_word(heap.memory, context + heap.layout->context.tag);
    return !tag || !text_equal(stack->end, END_COMPLETE) ||
           native_frame_holding(stack, 0, tag) < stack->count;
}

static bool is_in_compiled_code(const struct runs *runs)
{
    size_t end = runs->hosts.count > 0 ? runs->hosts.items[0] : runs->stack->count;
    for (size_t i = 0; i < end; i++) {
        if (runs->stack->frames[i].detail == RUBY_JIT_FRAME) {
            return true;
        }
    }
    return false;
}

bool ruby_frames_describe(struct ruby *ruby, uint64_t context, const struct stack *stack,
                          struct description *description)
{
    const struct ruby_layout *layout = &ruby->layout;
    struct probe probe = {.memory = ruby->heap.memory};
    uint64_t start = probe_word(&probe, context + layout->context.stack);
    uint64_t end = start + probe_word(&probe, context + layout->context.stack_size) * RUBY_WORD;
    uint64_t frame = probe_word(&probe, context + layout->context.frame);
    if (!start || !frame) {
        return !probe.failed; /* the thread is starting or ending */
    }
    uint64_t count = (end - frame) / layout->frame.size;
    if (frame < start || frame > end || (end - frame) % layout->frame.size != 0 ||
        !is_on_stack(ruby->heap, context, stack)) {
        return false;
    }
    struct ruby_walk walk = {.heap = ruby->heap,
                             .arena = description->arena,
                             .runs = runs_begin(stack, description, &ruby->loop, 0)};
    walk.pc_is_stale = is_in_compiled_code(&walk.runs);
    bool whole = count <= STACK_FRAME_LIMIT;
    /* The last frame is a dummy. */
    for (uint64_t i = ruby_jit_is_filling_frame(ruby, stack); whole && i + 1 < count; i++) {
        whole = add_frame(&walk, frame + i * layout->frame.size);
        walk.pc_is_stale = false;
    }
    walk.runs.is_cut = !whole;
    whole &= runs_place(&walk.runs, ruby->module);
    runs_deinit(&walk.runs);
    return whole;
}
