/* Names V8's frames. */
#include "runtime/v8/heap.h"
#include "runtime/v8/lines.h"
#include "runtime/v8/positions.h"
#include "runtime/v8/wasm.h"

/* src/objects/scope-info.tq, V8 10.2 to 14.6. */
enum {
    SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
    SCOPE_HAS_FUNCTION_NAME = 3 << 12,
    SCOPE_HAS_INFERRED_NAME = 1 << 14,
    SCOPE_INLINE_NAME_LIMIT = 75, /* from so many locals, their names are one hash table */
};

struct v8_function {
    const char *name, *file;
    uint64_t script;
};

struct describer {
    struct v8 *v8;
    struct description *description;
    const struct frame *frame;
    size_t index;
    bool is_innermost; /* no JavaScript runs above it */
    bool is_stale;     /* an interpreter's frame is told its position only before calls */
};

static const char *name_in_scope(const struct v8 *v8, uint64_t scope, struct arena *arena)
{
    const struct v8_layout *layout = &v8->layout;
    uint64_t flags = peek_unsigned(v8->memory, scope + layout->scope.flags, sizeof(uint32_t));
    uint64_t words = scope + V8_WORD;
    int32_t locals;
    if (!v8_smi_at(v8, words + layout->scope.local_count_index * V8_WORD, &locals) || locals < 0) {
        return NULL;
    }
    uint64_t index = layout->scope.first_local_index + (uint64_t)locals +
                     (locals < SCOPE_INLINE_NAME_LIMIT ? (uint64_t)locals : 1) +
                     !!(flags & SCOPE_HAS_CLASS_VARIABLE);
    const char *name = NULL;
    if (flags & SCOPE_HAS_FUNCTION_NAME) {
        name = v8_string(v8, v8_object_at(v8, words + index * V8_WORD), arena);
        index += 2;
    }
    return !name && (flags & SCOPE_HAS_INFERRED_NAME)
               ? v8_string(v8, v8_object_at(v8, words + index * V8_WORD), arena)
               : name;
}

static const struct v8_function *find_function(struct v8 *v8, uint64_t shared, struct arena *arena)
{
    void **slot = map_slot(&v8->functions, shared);
    if (!*slot) {
        const struct v8_layout *layout = &v8->layout;
        struct v8_function *function = *slot = ARENA_NEW(arena, struct v8_function, 1);
        struct v8_object name = v8_object_at(v8, shared + layout->shared.name);
        function->name = name.type == layout->type.scope_info
                             ? name_in_scope(v8, name.address, arena)
                             : v8_string(v8, name, arena);
        function->name = function->name ? function->name : "<anonymous>";
        function->script = v8_script_of(v8, shared);
        if (function->script) {
            function->file =
                v8_string(v8, v8_object_at(v8, function->script + layout->script.name), arena);
            function->file = function->file ? function->file : "<eval>";
        }
    }
    return *slot;
}

/* A function whose name was computed, as in `{[key]() {}}`, has it as its last word. */
static const char *computed_name(const struct describer *describer, uint64_t shared)
{
    const struct v8 *v8 = describer->v8;
    uint64_t function = v8_object_at(v8, v8_slot(describer->frame->fp, V8_FRAME_FUNCTION)).address;
    const char *name = NULL;
    if (v8_member(v8, function, v8->layout.function.shared, v8->layout.type.shared) == shared) {
        uint64_t map = v8_object_at(v8, function).address;
        uint64_t words = peek_unsigned(v8->memory, map + v8->layout.map.size_in_words, 1);
        name = v8_string(v8, v8_object_at(v8, function + (words - 1) * V8_WORD),
                         describer->description->arena);
    }
    return name;
}

static void add_call(struct describer *describer, struct v8_call call, const char *tier,
                     unsigned flags)
{
    if (!call.shared) {
        return;
    }
    const struct v8_function *function =
        find_function(describer->v8, call.shared, describer->description->arena);
    struct v8_line line = v8_line_of(describer->v8, function->script, call.position);
    struct managed_frame *frame =
        description_add(describer->description, describer->index, KIND_JS);
    frame->flags = flags;
    const char *name = computed_name(describer, call.shared);
    frame->site.function = name ? name : function->name;
    frame->site.file = function->file;
    frame->site.tier = function->script ? tier : "builtin";
    frame->site.line = line.line;
    frame->site.column = line.column;
    frame->site.bytecode_offset = call.bytecode_offset;
}

static void add_function(struct describer *describer, uint64_t slot, unsigned flags)
{
    uint64_t shared = v8_shared_at(describer->v8, slot);
    add_call(describer, (struct v8_call){shared, V8_NO_POSITION, OFFSET_UNKNOWN}, NULL, flags);
}

static uint64_t address_in_detail(const struct frame *frame)
{
    return frame->detail & ~(V8_FRAME_MARK | V8_FRAME_KIND_MASK);
}

static void add_interpreted(struct describer *describer, uint64_t shared)
{
    struct v8 *v8 = describer->v8;
    uint64_t fp = describer->frame->fp;
    uint64_t bytecode = v8_member(v8, v8_slot(fp, V8_FRAME_BYTECODE), 0, v8->layout.type.bytecode);
    int32_t stored;
    v8_smi_at(v8, v8_slot(fp, V8_FRAME_BYTECODE_OFFSET), &stored);
    /* It counts from the tagged pointer to the array. */
    int64_t offset = (int64_t)stored + 1 - (int64_t)v8->layout.bytecode.data;
    add_call(
        describer,
        v8_call_in_bytecode(v8, shared, bytecode, offset < 0 ? OFFSET_UNKNOWN : (int32_t)offset),
        "interpreted", describer->is_stale ? MANAGED_APPROXIMATE : 0);
}

static void add_compiled(struct describer *describer, uint64_t shared)
{
    struct v8 *v8 = describer->v8;
    const struct frame *frame = describer->frame;
    bool interrupted = frame->flags & FRAME_INTERRUPTED;
    struct v8_code code;
    if (!v8_read_code(v8, address_in_detail(frame), &code)) {
        add_function(describer, v8_slot(frame->fp, V8_FRAME_FUNCTION), 0);
        return;
    }
    uint64_t offset = frame->pc - code.start;
    if (code.tier == V8_BASELINE) {
        int32_t bytecode_offset = v8_baseline_bytecode_offset(v8, &code, offset + interrupted);
        add_call(describer,
                 v8_call_in_bytecode(v8, shared, v8_baseline_bytecode(v8, code.address),
                                     bytecode_offset),
                 "baseline", bytecode_offset == OFFSET_UNKNOWN ? MANAGED_APPROXIMATE : 0);
        return;
    }
    struct v8_calls calls;
    v8_calls_in_optimized_code(v8, &code, shared, offset, interrupted, &calls);
    for (size_t i = 0; i < calls.count; i++) {
        add_call(describer, calls.items[i], code.tier == V8_MAGLEV ? "maglev" : "turbofan",
                 (i + 1 < calls.count ? MANAGED_INLINED : 0U) |
                     (calls.is_partial ? MANAGED_APPROXIMATE : 0U));
    }
    if (calls.is_partial && !describer->is_innermost) {
        describer->description->thread->end = END_GAP;
    }
}

/* A builtin that lies in the module is named by its symbol. */
static void add_stub(struct describer *describer, const char *name)
{
    if (!snapshot_find_module(describer->v8->target->snapshot,
                              frame_lookup_address(describer->frame))) {
        description_add(describer->description, describer->index, KIND_STUB)->site.function = name;
    }
}

static void describe_frame(struct describer *describer)
{
    const struct frame *frame = describer->frame;
    uint64_t function = v8_slot(frame->fp, V8_FRAME_FUNCTION);
    switch ((enum v8_frame_kind)(frame->detail & V8_FRAME_KIND_MASK)) {
    case V8_INTERPRETED:
        add_interpreted(describer, v8_shared_at(describer->v8, function));
        break;
    case V8_COMPILED:
        add_compiled(describer, v8_shared_at(describer->v8, function));
        break;
    case V8_BUILTIN_FUNCTION:
        add_function(describer, function, 0);
        break;
    case V8_UNPLACED:
        add_function(describer, address_in_detail(frame) ? address_in_detail(frame) : function,
                     MANAGED_APPROXIMATE);
        break;
    case V8_BUILTIN_EXIT:
        add_function(describer, v8_slot(frame->fp, V8_FRAME_EXIT_TARGET), 0);
        break;
    case V8_WASM:
        v8_describe_wasm(describer->v8, frame, describer->index, describer->description);
        break;
    case V8_REGEXP:
        add_stub(describer, "regular expression");
        break;
    case V8_STUB:
        add_stub(describer, "builtin");
        break;
    }
}

void v8_describe(void *state, const struct thread *thread, struct description *description)
{
    struct describer describer = {.v8 = state, .description = description, .is_innermost = true};
    const struct stack *stack = &thread->stack;
    for (; describer.index < stack->count; describer.index++) {
        const struct frame *frame = describer.frame = &stack->frames[describer.index];
        if (!(frame->detail & V8_FRAME_MARK) ||
            (strcmp(frame->kind, KIND_JS) != 0 && strcmp(frame->kind, KIND_STUB) != 0)) {
            continue;
        }
        describer.is_stale = (frame->flags & FRAME_INTERRUPTED) ||
                             (describer.index > 0 && (frame[-1].flags & FRAME_INTERRUPTED) &&
                              frame[-1].fp == frame->fp);
        describe_frame(&describer);
        describer.is_innermost &= strcmp(frame->kind, KIND_JS) != 0;
    }
}
