#include "runtime/hotspot/describe/describe.h"

#include "base/text.h"
#include "runtime/hotspot/describe/methods.h"
#include "runtime/hotspot/describe/slots.h"
#include "runtime/hotspot/describe/status.h"
#include "runtime/hotspot/describe/stub_names.h"
#include "runtime/hotspot/heap/collector.h"
#include "runtime/hotspot/unwind/continuation.h"
#include "runtime/hotspot/vm/threads.h"

struct describer {
    struct method_describer methods;
    const struct stack *stack;
    struct java_object continuation; /* the one whose barrier or entry comes next */
    /* While its frames are being copied to the heap: the innermost physical one of them, or 0. */
    size_t first_frozen;
    size_t skip; /* how many frames on the heap are such copies */
};

static void add_stub(struct describer *describer, const char *name)
{
    description_add(describer->methods.description, describer->methods.physical, KIND_STUB)
        ->site.function = name;
}

/* A java_frame_visitor. */
static void add_java_frame(void *context, const struct java_frame *frame)
{
    struct describer *describer = context;
    if (describer->skip > 0) {
        describer->skip--;
    } else {
        hotspot_describe_methods(&describer->methods, frame);
    }
}

static void add_interpreted(struct describer *describer, const struct frame *physical)
{
    struct hotspot *vm = describer->methods.vm;
    struct description *description = describer->methods.description;
    struct java_frame frame = {
        .fp = physical->fp,
        .type = JAVA_FRAME_INTERPRETED,
        .method = hotspot_method(vm, hotspot_slot(vm, physical->fp, vm->slots->method)),
        .index = (uint16_t)(physical->detail >> DETAIL_INDEX_SHIFT),
        .approximate = physical->detail & DETAIL_APPROXIMATE,
    };
    if (!frame.method) {
        return;
    }
    add_java_frame(describer, &frame);
    if (description->options.slots) {
        hotspot_describe_slots(vm, &frame, description->arena, VECTOR_LAST(&description->frames));
    }
}

static void leave_continuation(struct describer *describer)
{
    describer->continuation = hotspot_get_object(describer->methods.vm, describer->continuation,
                                                 FIELD_CONTINUATION_PARENT);
    describer->first_frozen = describer->skip = 0;
}

/* Compares the first frames on the heap with those on the stack. */
struct copy_check {
    const struct frame *frames;
    size_t count, seen, equal;
};

/* A java_frame_visitor. An interpreted frame's pc is only the place in the interpreter. */
static void compare_frame(void *context, const struct java_frame *frame)
{
    struct copy_check *check = context;
    if (check->seen == check->equal && check->equal < check->count) {
        const struct frame *original = &check->frames[check->equal];
        check->equal +=
            original->pc == frame->pc && original->detail >> DETAIL_INDEX_SHIFT == frame->index;
    }
    check->seen++;
}

/* As a thread yields, the heap has either none of the frames on its stack, or all, or is in flux.
 */
static bool skip_frozen_copies(struct describer *describer)
{
    struct hotspot *vm = describer->methods.vm;
    struct copy_check check = {&describer->stack->frames[describer->first_frozen],
                               .count = describer->methods.physical - describer->first_frozen};
    if (!hotspot_continuation_has_top(vm, describer->continuation) ||
        !hotspot_continuation_walk(vm, describer->continuation, compare_frame, &check)) {
        return false;
    }
    describer->skip = check.equal;
    return check.equal == 0 || check.equal == check.count;
}

static void add_barrier(struct describer *describer, bool is_thawing)
{
    if (is_thawing || (describer->first_frozen && !skip_frozen_copies(describer)) ||
        !hotspot_continuation_walk(describer->methods.vm, describer->continuation, add_java_frame,
                                   describer)) {
        describer->methods.description->thread->end = END_GAP;
    }
    add_stub(describer, "continuation return barrier");
    leave_continuation(describer);
}

static void note_continuation_call(struct describer *describer, const struct java_method *method)
{
    const char *function = method->function ? method->function : "";
    if (strcmp(function, "jdk.internal.vm.Continuation.doYield") == 0) {
        describer->first_frozen = describer->methods.physical + 1;
    } else if (strcmp(function, "jdk.internal.vm.Continuation.enterSpecial") == 0) {
        leave_continuation(describer);
    }
}

static const char *name_of_stub(const struct describer *describer, const struct blob *blob)
{
    if (blob->method) {
        return "call to the interpreter";
    }
    struct arena *arena = describer->methods.description->arena;
    const struct stack *stack = describer->stack;
    const char *routine = NULL;
    if (text_starts_with(blob->name, "StubRoutines") &&
        describer->methods.physical + 1 < stack->count) {
        routine = hotspot_routine_called(describer->methods.vm, arena,
                                         stack->frames[describer->methods.physical + 1].pc);
    }
    return routine ? routine : arena_string(arena, blob->name);
}

/* Where a callee was half built, its caller's frame pointer register may only have been guessed. */
static bool has_certain_fp(const struct describer *describer)
{
    size_t index = describer->methods.physical;
    const struct frame *frames = describer->stack->frames;
    return index > 0 && !(frames[index - 1].flags & FRAME_INTERRUPTED) &&
           !(frames[index].flags & FRAME_AFTER_GAP);
}

static void add_blob(struct describer *describer, const struct frame *physical)
{
    struct hotspot *vm = describer->methods.vm;
    const struct blob *blob = hotspot_blob(vm, physical->pc);
    if (!blob) {
        return;
    }
    if (!blob->method || (physical->detail & DETAIL_TYPE_MASK) == JAVA_FRAME_STUB) {
        add_stub(describer, name_of_stub(describer, blob));
        return;
    }
    struct java_frame frame = {
        .pc = physical->pc,
        .sp = physical->sp,
        .fp = physical->fp,
        .interrupted = physical->flags & FRAME_INTERRUPTED,
        .has_fp = has_certain_fp(describer),
        .type = blob->kind == BLOB_COMPILED ? JAVA_FRAME_COMPILED : JAVA_FRAME_NATIVE_WRAPPER,
        .blob = blob,
        .method = blob->method,
    };
    add_java_frame(describer, &frame);
    if (frame.type == JAVA_FRAME_NATIVE_WRAPPER) {
        note_continuation_call(describer, blob->method);
    }
}

static void add_physical(struct describer *describer, const struct frame *frame)
{
    switch (frame->detail & DETAIL_TYPE_MASK) {
    case JAVA_FRAME_INTERPRETED:
        add_interpreted(describer, frame);
        break;
    case JAVA_FRAME_ENTRY:
        add_stub(describer, "call_stub");
        break;
    case JAVA_FRAME_BARRIER:
    case JAVA_FRAME_THAWING:
        add_barrier(describer, (frame->detail & DETAIL_TYPE_MASK) == JAVA_FRAME_THAWING);
        break;
    case JAVA_FRAME_MOUNTING:
        add_stub(describer, "continuation thaw");
        leave_continuation(describer);
        break;
    case JAVA_FRAME_STUB:
    case JAVA_FRAME_COMPILED:
    case JAVA_FRAME_NATIVE_WRAPPER:
    case JAVA_FRAME_UPCALL:
        add_blob(describer, frame);
        break;
    default:
        break;
    }
}

void hotspot_describe(struct hotspot *vm, const struct thread *thread,
                      struct description *description)
{
    hotspot_load_globals(vm);
    if (!vm->globals.started) {
        return;
    }
    if (target_is_capturing(vm->target)) {
        vm->met_collection |= hotspot_is_in_collection(vm, vm->target->unrecorded);
    }
    struct describer describer = {
        .methods = {.vm = vm, .description = description},
        .stack = &thread->stack,
        .continuation = hotspot_object(vm, 0),
    };
    struct java_thread java;
    if (hotspot_thread_find(vm, thread, &java)) {
        describer.methods.awaited =
            hotspot_describe_status(vm, thread, &java, description->arena, description->thread);
        describer.continuation = hotspot_continuation_of(vm, java.address);
    }
    for (size_t i = 0; i < thread->stack.count; i++) {
        const struct frame *frame = &thread->stack.frames[i];
        describer.methods.physical = i;
        if (frame->detail && hotspot_in_code_cache(vm, frame->pc)) {
            add_physical(&describer, frame);
        }
    }
}
