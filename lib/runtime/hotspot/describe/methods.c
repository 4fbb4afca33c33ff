#include "runtime/hotspot/describe/methods.h"

#include "runtime/hotspot/describe/variables.h"
#include "runtime/hotspot/heap/collector.h"
#include "runtime/hotspot/vm/bytecode.h"

/* The objects whose monitors the method holds, newest first. Returns how many. */
static size_t find_held(struct method_describer *describer, const struct java_frame *frame,
                        const struct java_scope *scope,
                        struct java_object held[FRAME_MONITOR_LIMIT])
{
    struct hotspot *vm = describer->vm;
    uint64_t references[FRAME_MONITOR_LIMIT];
    size_t listed = hotspot_monitors(vm, frame, scope, references);
    if (listed > 0 && !describer->has_callee && !describer->awaited) {
        listed -= hotspot_may_be_locking(vm, scope, listed);
    }
    describer->has_callee = true;
    size_t count = 0;
    while (listed-- > 0) {
        if (!describer->awaited || !hotspot_refers_to(vm, references[listed], describer->awaited)) {
            held[count] = hotspot_locked_object(vm, references[listed]);
            count += held[count].class->internal_name != NULL;
        }
    }
    return count;
}

static void add_locks(struct method_describer *describer, const struct java_frame *frame,
                      const struct java_scope *scope, struct managed_frame *described)
{
    struct arena *arena = describer->description->arena;
    struct java_object held[FRAME_MONITOR_LIMIT];
    size_t count = find_held(describer, frame, scope, held);
    struct held_lock *locks = count ? ARENA_NEW(arena, struct held_lock, count) : NULL;
    for (size_t i = 0; i < count; i++) {
        const char *type = hotspot_name_of_class(describer->vm, arena, held[i].class);
        locks[described->lock_count] = (struct held_lock){type, held[i].address};
        described->lock_count += type != NULL;
    }
    described->locks = locks;
}

static void add_method(struct method_describer *describer, const struct java_frame *frame,
                       const struct java_scope *scope, const char *tier, unsigned flags)
{
    struct hotspot *vm = describer->vm;
    struct description *description = describer->description;
    struct java_method *method = scope->method;
    struct managed_frame *described = description_add(description, describer->physical, KIND_JAVA);
    described->flags = flags;
    described->site.tier = tier;
    if (hotspot_method_name(vm, description->arena, method)) {
        described->site.function = method->function;
        described->site.signature = method->signature;
        described->site.file = method->file;
    }
    if (!method->is_native && scope->index != OFFSET_UNKNOWN) {
        described->site.bytecode_offset = scope->index;
        described->site.line = hotspot_method_line(vm, method, (uint32_t)scope->index);
    }
    add_locks(describer, frame, scope, described);
    if (description->options.variables && method->descriptor &&
        frame->type != JAVA_FRAME_NATIVE_WRAPPER) {
        hotspot_describe_variables(vm, frame, scope, description->arena, described);
    }
}

static void add_compiled(struct method_describer *describer, struct java_frame frame)
{
    enum { TOP_LEVEL = 4 }; /* CompLevel_full_optimization in compiler/compilerDefinitions.hpp */
    struct hotspot *vm = describer->vm;
    const char *tier = frame.blob->level < TOP_LEVEL ? "c1" : vm->globals.jvmci ? "jvmci" : "c2";
    const struct scopes *scopes = hotspot_scopes(vm, frame.blob, frame.pc);
    frame.interrupted |= !scopes->exact;
    for (size_t i = 0; i < scopes->count; i++) {
        unsigned flags = (i + 1 < scopes->count ? MANAGED_INLINED : 0) |
                         (scopes->exact && !frame.approximate ? 0 : MANAGED_APPROXIMATE);
        add_method(describer, &frame, &scopes->items[i], tier, flags);
    }
}

void hotspot_describe_methods(struct method_describer *describer, const struct java_frame *frame)
{
    struct java_scope scope = {frame->method, .index = (int32_t)frame->index};
    if (frame->type == JAVA_FRAME_COMPILED) {
        add_compiled(describer, *frame);
    } else if (frame->type == JAVA_FRAME_NATIVE_WRAPPER) {
        add_method(describer, frame, &scope, "native-wrapper", 0);
    } else {
        add_method(describer, frame, &scope, "interpreted",
                   frame->approximate ? MANAGED_APPROXIMATE : 0);
    }
}

void hotspot_identify_methods(struct method_describer *describer, const struct java_frame *frame,
                              struct buffer *key)
{
    struct java_scope own;
    struct scopes scopes = hotspot_scopes_of_frame(describer->vm, frame, &own);
    uint64_t place = frame->blob ? frame->pc : frame->method->code + frame->index;
    buffer_append(key, &place, sizeof(place));
    for (size_t i = 0; i < scopes.count; i++) {
        struct java_object held[FRAME_MONITOR_LIMIT];
        size_t count = find_held(describer, frame, &scopes.items[i], held);
        buffer_append(key, held, count * sizeof(*held));
    }
}
