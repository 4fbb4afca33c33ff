#include "stream/variables.h"

#include "snapshot/variables.h"

enum stored_native_flag { STORED_TAIL_CALL = 1 << 0, STORED_EXACT = 1 << 1 };
enum { ITEMS_BEFORE_CALLS = 3 };

static bool has_variables(const struct thread *thread)
{
    return !thread->carried && thread->native.count > 0;
}

size_t stream_count_variables(const struct snapshot *snapshot)
{
    size_t count = 0;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        count += has_variables(&snapshot->threads.items[i]);
    }
    return count;
}

static void pack_frame(struct stream_writer *writer, const struct native_frame *frame, bool redact)
{
    size_t count = redact ? 0 : frame->count;
    pack_array(writer, ITEMS_BEFORE_CALLS + count);
    pack_u64(writer, frame->physical);
    pack_u64(writer, frame->pc);
    pack_u64(writer,
             (frame->is_tail_call ? STORED_TAIL_CALL : 0U) | (frame->is_exact ? STORED_EXACT : 0U));
    for (size_t i = 0; i < count; i++) {
        const struct native_call *call = &frame->calls[i];
        pack_array(writer, 1 + call->value_count);
        pack_string(writer, call->source);
        for (size_t j = 0; j < call->value_count; j++) {
            pack_fields(writer, value_fields, &call->values[j], 0);
        }
    }
}

void pack_variables(struct stream_writer *writer, const struct snapshot *snapshot)
{
    pack_list(writer, "variables", stream_count_variables(snapshot));
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const struct thread *thread = &snapshot->threads.items[i];
        if (has_variables(thread)) {
            pack_array(writer, 1 + thread->native.count);
            pack_u64(writer, i);
            for (size_t j = 0; j < thread->native.count; j++) {
                pack_frame(writer, &thread->native.items[j], snapshot->memory_dropped);
            }
        }
    }
}

static struct native_frame unpack_frame(struct decoder *decoder, msgpack_object_array items)
{
    uint64_t flags = unpack_u64(decoder, unpack_item(items, 2));
    struct native_frame frame = {
        .physical = unpack_u64(decoder, unpack_item(items, 0)),
        .pc = unpack_u64(decoder, unpack_item(items, 1)),
        .is_tail_call = (flags & STORED_TAIL_CALL) != 0,
        .is_exact = (flags & STORED_EXACT) != 0,
        .count = items.size - min_u64(items.size, ITEMS_BEFORE_CALLS),
    };
    frame.calls = ARENA_NEW(&decoder->snapshot->arena, struct native_call, frame.count);
    for (size_t i = 0; i < frame.count; i++) {
        struct native_call *call = &frame.calls[i];
        msgpack_object_array parts = unpack_array(decoder, &items.ptr[ITEMS_BEFORE_CALLS + i]);
        call->source = unpack_string(decoder, unpack_item(parts, 0));
        call->values = unpack_values(decoder, parts, 1, &call->value_count);
    }
    return frame;
}

void unpack_variables(struct decoder *decoder, const msgpack_object *map)
{
    msgpack_object_array threads = unpack_list(decoder, map, "variables");
    for (size_t i = 0; i < threads.size && !decoder->problem; i++) {
        msgpack_object_array items = unpack_array(decoder, &threads.ptr[i]);
        struct thread *thread = unpack_thread(decoder, unpack_item(items, 0));
        if (!thread || items.size == 0) {
            continue;
        }
        struct native_frames *frames = &thread->native;
        frames->count = items.size - 1;
        frames->items = ARENA_NEW(&decoder->snapshot->arena, struct native_frame, frames->count);
        for (size_t j = 0; j < frames->count; j++) {
            frames->items[j] = unpack_frame(decoder, unpack_array(decoder, &items.ptr[1 + j]));
        }
    }
}
