#include "stream/held_locks.h"

void pack_held_locks(struct stream_writer *writer, const struct managed_thread *managed)
{
    size_t count = 0;
    for (size_t i = 0; i < managed->count; i++) {
        count += managed->frames[i].lock_count;
    }
    pack_list(writer, "locks", count);
    for (size_t i = 0; i < managed->count; i++) {
        for (size_t j = 0; j < managed->frames[i].lock_count; j++) {
            pack_array(writer, 3);
            pack_u64(writer, i);
            pack_string(writer, managed->frames[i].locks[j].type);
            pack_u64(writer, managed->frames[i].locks[j].address);
        }
    }
}

void unpack_held_locks(struct decoder *decoder, const msgpack_object *map,
                       struct managed_thread *managed)
{
    msgpack_object_array list = unpack_list(decoder, map, "locks");
    struct held_lock *locks = ARENA_NEW(&decoder->snapshot->arena, struct held_lock, list.size);
    uint64_t previous = 0;
    for (size_t i = 0; i < list.size && !decoder->problem; i++) {
        msgpack_object_array items = unpack_array(decoder, &list.ptr[i]);
        uint64_t index = unpack_u64(decoder, unpack_item(items, 0));
        if (index < previous || index >= managed->count) {
            unpack_fail(decoder, "a held lock is out of place");
            return;
        }
        locks[i] = (struct held_lock){unpack_string(decoder, unpack_item(items, 1)),
                                      unpack_u64(decoder, unpack_item(items, 2))};
        unpack_require(decoder, locks[i].type);
        struct managed_frame *frame = &managed->frames[index];
        frame->locks = frame->lock_count++ == 0 ? &locks[i] : frame->locks;
        previous = index;
    }
}
