#include "runtime/hotspot/describe/describe.h"

#include "base/text.h"
#include "runtime/hotspot/describe/slots.h"
#include "runtime/hotspot/describe/status.h"
#include "runtime/hotspot/describe/stub_names.h"
#include "runtime/hotspot/heap/heap.h"
#include "runtime/hotspot/unwind/continuation.h"
#include "runtime/hotspot/vm/threads.h"

struct describer {
    struct hotspot *vm;
    struct description *description;
    const struct stack *stack;
    size_t physical;
    uint64_t continuation; /* the one whose barrier or entry comes next */
    bool yielding;         /* its frames are being copied to the heap */
};

static void add_stub(struct describer *describer, const char *name)
{
    description_add(describer->description, describer->physical, KIND_STUB)->site.function = name;
}

static void add_method(struct describer *describer, struct java_scope scope, const char *tier,
                       unsigned flags)
{
    struct hotspot *vm = describer->vm;
    struct java_method *method = scope.method;
    struct managed_frame *frame =
        description_add(describer->description, describer->physical, KIND_JAVA);
    frame->flags = flags;
    frame->site.tier = tier;
    if (hotspot_method_name(vm, describer->description->arena, method)) {
        frame->site.function = method->function;
        frame->site.signature = method->signature;
        frame->site.file = method->file;
    }
    if (!method->is_native && scope.index != OFFSET_UNKNOWN) {
        frame->site.bytecode_offset = scope.index;
        frame->site.line = hotspot_method_line(vm, method, (uint32_t)scope.index);
    }
}

static void add_compiled(struct describer *describer, const struct java_frame *frame)
{
    enum { TOP_LEVEL = 4 };
    struct hotspot *vm = describer->vm;
    const char *tier = frame->blob->level < TOP_LEVEL ? "c1" : vm->globals.jvmci ? "jvmci" : "c2";
    const struct scopes *scopes = hotspot_scopes(vm, frame->blob, frame->pc);
    for (size_t i = 0; i < scopes->count; i++) {
        unsigned flags = (i + 1 < scopes->count ? MANAGED_INLINED : 0) |
                         (scopes->exact && !frame->approximate ? 0 : MANAGED_APPROXIMATE);
        add_method(describer, scopes->items[i], tier, flags);
    }
}

/* A java_frame_visitor, for any frame that has a method. */
static void add_java_frame(void *context, const struct java_frame *frame)
{
    struct describer *describer = context;
    struct java_scope scope = {frame->method, (int32_t)frame->index};
    if (frame->type == JAVA_FRAME_COMPILED) {
        add_compiled(describer, frame);
    } else if (frame->type == JAVA_FRAME_NATIVE_WRAPPER) {
        add_method(describer, scope, "native-wrapper", 0);
    } else {
        add_method(describer, scope, "interpreted", frame->approximate ? MANAGED_APPROXIMATE : 0);
    }
}

static void add_interpreted(struct describer *describer, const struct frame *physical)
{
    struct hotspot *vm = describer->vm;
    struct description *description = describer->description;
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
    describer->continuation =
        hotspot_object_field(describer->vm, describer->continuation, FIELD_CONTINUATION_PARENT);
    describer->yielding = false;
}

static void add_barrier(struct describer *describer)
{
    if (describer->yielding || !hotspot_continuation_walk(describer->vm, describer->continuation,
                                                          add_java_frame, describer)) {
        describer->description->thread->end = END_GAP;
    }
    add_stub(describer, "continuation return barrier");
    leave_continuation(describer);
}

static void note_continuation_call(struct describer *describer, const struct java_method *method)
{
    const char *function = method->function ? method->function : "";
    if (strcmp(function, "jdk.internal.vm.Continuation.doYield") == 0) {
        describer->yielding = true;
    } else if (strcmp(function, "jdk.internal.vm.Continuation.enterSpecial") == 0) {
        leave_continuation(describer);
    }
}

static const char *name_of_stub(const struct describer *describer, const struct blob *blob)
{
    if (blob->method) {
        return "call to the interpreter";
    }
    struct arena *arena = describer->description->arena;
    const struct stack *stack = describer->stack;
    const char *routine = NULL;
    if (text_starts_with(blob->name, "StubRoutines") && describer->physical + 1 < stack->count) {
        routine =
            hotspot_routine_called(describer->vm, arena, stack->frames[describer->physical + 1].pc);
    }
    return routine ? routine : arena_string(arena, blob->name);
}

static void add_blob(struct describer *describer, const struct frame *physical)
{
    struct hotspot *vm = describer->vm;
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
        add_barrier(describer);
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
    struct describer describer = {.vm = vm, .description = description, .stack = &thread->stack};
    struct java_thread java;
    if (hotspot_thread_find(vm, thread, &java)) {
        hotspot_describe_status(vm, java.address, description->arena, description->thread);
        describer.continuation = hotspot_continuation_of(vm, java.address);
    }
    for (; describer.physical < thread->stack.count; describer.physical++) {
        const struct frame *frame = &thread->stack.frames[describer.physical];
        if (frame->detail && hotspot_in_code_cache(vm, frame->pc)) {
            add_physical(&describer, frame);
        }
    }
}
