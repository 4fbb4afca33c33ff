/* From oops/stackChunkOop.hpp and cpu/ARCH/continuationFreezeThaw_ARCH.inline.hpp, JDK 21 and 25.
 */
#include "runtime/hotspot/unwind/continuation.h"

enum { CHUNK_HAS_BITMAP = 0x10 };

struct java_object hotspot_continuation_of(struct hotspot *vm, uint64_t thread)
{
    struct java_object carrier = hotspot_root(vm, thread + vm->layout.thread.object);
    return hotspot_get_object(vm, carrier, FIELD_THREAD_CONTINUATION);
}

bool hotspot_chunk_read(struct hotspot *vm, struct java_object object, struct java_chunk *chunk)
{
    /* These three count words from the end of the object's fields. */
    uint64_t size = hotspot_get_integer(vm, object, FIELD_CHUNK_SIZE);
    bool has_arguments = hotspot_has_field(object, FIELD_CHUNK_ARGUMENTS);
    uint64_t bottom = has_arguments ? size - hotspot_get_integer(vm, object, FIELD_CHUNK_ARGUMENTS)
                                    : hotspot_get_integer(vm, object, FIELD_CHUNK_BOTTOM);
    uint64_t sp = hotspot_get_integer(vm, object, FIELD_CHUNK_SP);
    uint64_t start = object.address + object.class->instance_size;
    *chunk = (struct java_chunk){
        .stack = {vm, start, .end = start + size * WORD},
        .sp = start + sp * WORD,
        .bottom = start + bottom * WORD,
        .compressed = vm->globals.compressed_oops &&
                      (hotspot_get_integer(vm, object, FIELD_CHUNK_FLAGS) & CHUNK_HAS_BITMAP),
    };
    return object.class->instance_size &&
           (has_arguments || hotspot_has_field(object, FIELD_CHUNK_BOTTOM)) && bottom <= size &&
           sp <= size;
}

/* The frame whose return address is below `link_end`. Chunks move, so they hold no addresses. */
static struct java_frame frame_above(const struct java_chunk *chunk, uint64_t link_end, uint64_t sp)
{
    struct hotspot *vm = chunk->stack.vm;
    struct java_frame frame = {.pc = hotspot_return_address(vm, hotspot_slot(vm, link_end, -1)),
                               .sp = sp,
                               .has_fp = true,
                               .saved_fp = link_end - LINK_SIZE,
                               .compressed = chunk->compressed};
    /* For a compiled frame the slot holds any value of the application's. */
    if (hotspot_in_interpreter(vm, frame.pc)) {
        frame.fp = hotspot_pointer_slot(vm, frame.saved_fp, 0);
    }
    return frame;
}

bool hotspot_chunk_walk(const struct java_chunk *chunk, java_frame_visitor *visit, void *context)
{
    struct hotspot *vm = chunk->stack.vm;
    for (uint64_t sp = chunk->sp, link_end = sp; link_end < chunk->bottom;) {
        struct java_frame frame = frame_above(chunk, link_end, sp);
        /* From JDK 24, a thread that blocks on a monitor is unmounted inside a stub. */
        bool is_top = sp == chunk->sp;
        if (!hotspot_frame_identify(&chunk->stack, &frame, is_top ? CALL_OF_STUB : CALL_OF_JAVA) ||
            (!frame.method && (!is_top || frame.type != JAVA_FRAME_STUB))) {
            return false;
        }
        if (frame.method) {
            visit(context, &frame);
        }
        if (frame.type != JAVA_FRAME_INTERPRETED) {
            sp += frame.blob->frame_size;
            link_end = sp;
        } else if (hotspot_pointer_slot(vm, frame.fp, vm->slots->locals) + WORD < chunk->bottom) {
            sp = hotspot_pointer_slot(vm, frame.fp, vm->slots->sender_sp);
            link_end = frame.fp + LINK_SIZE;
        } else {
            break;
        }
        if (sp <= frame.sp) {
            return false;
        }
    }
    return true;
}

bool hotspot_continuation_walk(struct hotspot *vm, struct java_object continuation,
                               java_frame_visitor *visit, void *context)
{
    struct cycle_guard guard = {0};
    struct java_object object = hotspot_get_object(vm, continuation, FIELD_CONTINUATION_TAIL);
    for (; object.address; object = hotspot_get_object(vm, object, FIELD_CHUNK_PARENT)) {
        struct java_chunk chunk;
        if (cycle_guard_trips(&guard, object.address) || !hotspot_chunk_read(vm, object, &chunk) ||
            !hotspot_chunk_walk(&chunk, visit, context)) {
            return false;
        }
    }
    return guard.steps > 0;
}

bool hotspot_continuation_has_top(struct hotspot *vm, struct java_object continuation)
{
    struct java_object tail = hotspot_get_object(vm, continuation, FIELD_CONTINUATION_TAIL);
    struct java_chunk chunk;
    if (!hotspot_chunk_read(vm, tail, &chunk)) {
        return false;
    }
    uint64_t pc = hotspot_get_integer(vm, tail, FIELD_CHUNK_PC);
    return chunk.sp >= chunk.bottom ||
           (pc != 0 && pc == hotspot_return_address(vm, hotspot_slot(vm, chunk.sp, -1)));
}
