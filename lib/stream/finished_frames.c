#include "stream/finished_frames.h"

/* The start of a record of one thread, with room for `extra` more pairs. */
static void pack_thread_record(struct stream_writer *writer, enum record_type type, size_t index,
                               const char *end, size_t extra)
{
    pack_record_of(writer, type, 2 + extra);
    pack_string(writer, "thread");
    pack_u64(writer, index);
    pack_string(writer, "end");
    pack_string(writer, end);
}

void stream_write_walked(struct stream_writer *writer, const struct snapshot *snapshot)
{
    struct style_list styles = {0};
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct thread *thread = &snapshot->threads.items[index];
        if (thread->walked.end && !thread->carried) {
            pack_thread_record(writer, RECORD_WALKED, index, thread->walked.end, 2);
            pack_frames(writer, &thread->walked, &styles, false);
        }
    }
    VECTOR_DEINIT(&styles);
}

void decode_walked(struct decoder *decoder, const msgpack_object *body)
{
    struct thread *thread = unpack_thread(decoder, unpack_key(decoder, body, "thread"));
    if (thread) {
        unpack_stack(decoder, body, &thread->walked);
    }
}

void stream_write_kernel(struct stream_writer *writer, const struct snapshot *snapshot)
{
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct kernel_stack *kernel = &snapshot->threads.items[index].kernel;
        if (kernel->count == 0 || snapshot->threads.items[index].carried) {
            continue;
        }
        pack_thread_record(writer, RECORD_KERNEL, index,
                           kernel->is_cut ? END_TRUNCATED : END_COMPLETE, 1);
        pack_list(writer, "frames", kernel->count);
        for (size_t depth = 0; depth < kernel->count; depth++) {
            pack_array(writer, 2);
            pack_string(writer, kernel->frames[depth].function);
            pack_string(writer, kernel->frames[depth].module);
        }
    }
}

void decode_kernel(struct decoder *decoder, const msgpack_object *body)
{
    struct thread *thread = unpack_thread(decoder, unpack_key(decoder, body, "thread"));
    msgpack_object_array list = unpack_list(decoder, body, "frames");
    if (!thread) {
        return;
    }
    struct kernel_frame *frames =
        ARENA_NEW(&decoder->snapshot->arena, struct kernel_frame, list.size);
    for (size_t depth = 0; depth < list.size; depth++) {
        msgpack_object_array items = unpack_array(decoder, &list.ptr[depth]);
        frames[depth].function = unpack_string(decoder, unpack_item(items, 0));
        frames[depth].module = unpack_string(decoder, unpack_item(items, 1));
    }
    struct bytes end = unpack_bytes(decoder, unpack_key(decoder, body, "end"));
    thread->kernel =
        (struct kernel_stack){frames, list.size, !bytes_equal(end, bytes_of_string(END_COMPLETE))};
}
