#include "runtime/hotspot/unwind/continuation.h"

#include "runtime/hotspot/heap/heap.h"

uint64_t hotspot_continuation_of(struct hotspot *vm, uint64_t thread)
{
    uint64_t carrier = hotspot_root(vm, thread + vm->layout.thread.object);
    return hotspot_object_field(vm, carrier, FIELD_THREAD_CONTINUATION);
}

/* The frame whose return address is below `link_end`. Chunks move, so they hold no addresses. */
static struct java_frame frame_above(struct hotspot *vm, uint64_t link_end, uint64_t sp)
{
    struct java_frame frame = {.pc = hotspot_return_address(vm, hotspot_slot(vm, link_end, -1))};
    frame.sp = sp;
    /* For a compiled frame the slot holds any value of the application's. */
    if (hotspot_in_interpreter(vm, frame.pc)) {
        frame.fp = hotspot_pointer_slot(vm, link_end - LINK_SIZE, 0);
    }
    return frame;
}

static bool walk_chunk(struct hotspot *vm, uint64_t chunk, java_frame_visitor *visit, void *context)
{
    struct probe probe = hotspot_probe(vm);
    uint64_t class = hotspot_class_of(vm, chunk);
    uint64_t start =
        chunk + align_down(probe_u32(&probe, class + vm->layout.class.instance_size), WORD);
    uint64_t size = hotspot_integer_field(vm, chunk, FIELD_CHUNK_SIZE);
    uint64_t bottom = hotspot_integer_field(vm, chunk, FIELD_CHUNK_BOTTOM);
    if (probe.failed || !hotspot_field(vm, chunk, FIELD_CHUNK_BOTTOM) || bottom > size) {
        return false;
    }
    struct java_stack stack = {vm, start, start + size * WORD};
    uint64_t end = start + bottom * WORD;
    uint64_t sp = start + hotspot_integer_field(vm, chunk, FIELD_CHUNK_SP) * WORD;
    for (uint64_t link_end = sp; link_end < end;) {
        struct java_frame frame = frame_above(vm, link_end, sp);
        if (!hotspot_frame_identify(&stack, &frame, CALL_OF_JAVA) || !frame.method) {
            return false;
        }
        visit(context, &frame);
        if (frame.type != JAVA_FRAME_INTERPRETED) {
            sp += frame.blob->frame_size;
            link_end = sp;
        } else if (hotspot_pointer_slot(vm, frame.fp, vm->slots->locals) + WORD < end) {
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

bool hotspot_continuation_walk(struct hotspot *vm, uint64_t continuation, java_frame_visitor *visit,
                               void *context)
{
    CLEANUP(map_deinit) struct map seen = {0};
    uint64_t tail = hotspot_object_field(vm, continuation, FIELD_CONTINUATION_TAIL);
    for (uint64_t chunk = tail; chunk;
         chunk = hotspot_object_field(vm, chunk, FIELD_CHUNK_PARENT)) {
        void **visited = map_slot(&seen, chunk);
        if (*visited || !walk_chunk(vm, chunk, visit, context)) {
            return false;
        }
        *visited = vm;
    }
    return tail != 0;
}
