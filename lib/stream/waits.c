/* The `waits` and `arguments` records, and the map of one wait. */
#include "stream/waits.h"

void pack_wait(struct stream_writer *writer, const struct wait_info *wait, bool redact)
{
    size_t extra = (size_t)(wait->process_count > 0) + (wait->descriptor != NULL);
    pack_fields(writer, wait_fields, wait, extra);
    if (wait->process_count > 0) {
        pack_list(writer, "processes", wait->process_count);
        for (size_t i = 0; i < wait->process_count; i++) {
            pack_fields(writer, wait_process_fields, &wait->processes[i], 0);
        }
    }
    if (wait->descriptor) {
        struct wait_descriptor descriptor = *wait->descriptor;
        if (redact) {
            descriptor.path = descriptor.local = descriptor.peer = descriptor.summary = NULL;
        }
        pack_string(writer, "descriptor");
        pack_fields(writer, wait_descriptor_fields, &descriptor, 0);
    }
}

const struct wait_info *unpack_wait(struct decoder *decoder, const msgpack_object *map)
{
    struct arena *arena = &decoder->snapshot->arena;
    struct wait_info *wait = ARENA_NEW(arena, struct wait_info, 1);
    unpack_fields(decoder, map, wait_fields, wait);
    unpack_require(decoder, wait->kind);

    msgpack_object_array list = unpack_list(decoder, map, "processes");
    wait->process_count = (uint32_t)min_u64(list.size, WAIT_PROCESS_LIMIT);
    wait->unproved |= list.size > WAIT_PROCESS_LIMIT;
    struct wait_process *processes = ARENA_NEW(arena, struct wait_process, wait->process_count);
    for (size_t i = 0; i < wait->process_count; i++) {
        unpack_fields(decoder, &list.ptr[i], wait_process_fields, &processes[i]);
    }
    wait->processes = processes;

    const msgpack_object *stored = unpack_key(decoder, map, "descriptor");
    if (unpack_is(decoder, stored, MSGPACK_OBJECT_MAP)) {
        struct wait_descriptor *descriptor = ARENA_NEW(arena, struct wait_descriptor, 1);
        unpack_fields(decoder, stored, wait_descriptor_fields, descriptor);
        wait->descriptor = descriptor;
    }
    return wait;
}

static bool has_new_wait(const struct thread *thread)
{
    return thread->kernel_wait && !thread->carried;
}

void stream_write_waits(struct stream_writer *writer, const struct snapshot *snapshot)
{
    size_t count = 0;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        count += has_new_wait(&snapshot->threads.items[i]);
    }
    if (count == 0) {
        return;
    }
    pack_record_of(writer, RECORD_WAITS, 1);
    pack_list(writer, "threads", count);
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        if (has_new_wait(&snapshot->threads.items[i])) {
            pack_array(writer, 2);
            pack_u64(writer, i);
            pack_wait(writer, snapshot->threads.items[i].kernel_wait, snapshot->memory_dropped);
        }
    }
}

void decode_waits(struct decoder *decoder, const msgpack_object *body)
{
    msgpack_object_array entries = unpack_list(decoder, body, "threads");
    for (size_t i = 0; i < entries.size && !decoder->problem; i++) {
        msgpack_object_array entry = unpack_array(decoder, &entries.ptr[i]);
        struct thread *thread = unpack_thread(decoder, unpack_item(entry, 0));
        if (thread) {
            thread->kernel_wait = unpack_wait(decoder, unpack_item(entry, 1));
        }
    }
}

void stream_write_arguments(struct stream_writer *writer, const struct snapshot *snapshot)
{
    if (snapshot->command_line) {
        pack_record_of(writer, RECORD_ARGUMENTS, 1);
        pack_string(writer, "command_line");
        pack_string(writer, snapshot->command_line);
    }
}

void decode_arguments(struct decoder *decoder, const msgpack_object *body)
{
    decoder->snapshot->command_line =
        unpack_string(decoder, unpack_key(decoder, body, "command_line"));
}
