/* Decodes the records of tasks. */
#include "stream/held_locks.h"
#include "stream/waits.h"

/* The items of a task's array. */
enum { ID, TRAITS, WAIT, CREATOR, THREAD, NAME, AWAITED, LABELS };

void decode_task_stacks(struct decoder *decoder, const msgpack_object *body)
{
    struct site_list sites = unpack_sites(decoder, body);
    msgpack_object_array stacks = unpack_list(decoder, body, "stacks");
    for (size_t i = 0; i < stacks.size && !decoder->problem; i++) {
        struct thread holder = {.is_task = true};
        unpack_stack(decoder, &stacks.ptr[i], &holder.stack);
        unpack_managed_frames(decoder, unpack_list(decoder, &stacks.ptr[i], "managed"), &sites,
                              &holder);
        unpack_held_locks(decoder, &stacks.ptr[i], &holder.managed);
        VECTOR_PUSH(&decoder->snapshot->tasks.stacks, holder);
    }
    VECTOR_DEINIT(&sites);
}

static const struct task_details *decode_details(struct decoder *decoder,
                                                 msgpack_object_array items)
{
    struct arena *arena = &decoder->snapshot->arena;
    msgpack_object_array ids = unpack_array(decoder, unpack_item(items, AWAITED));
    uint64_t *awaited = ARENA_NEW(arena, uint64_t, ids.size);
    for (size_t i = 0; i < ids.size; i++) {
        awaited[i] = unpack_u64(decoder, &ids.ptr[i]);
    }
    msgpack_object_array texts = unpack_array(decoder, unpack_item(items, LABELS));
    struct task_label *labels = ARENA_NEW(arena, struct task_label, texts.size / 2);
    for (size_t i = 0; i < texts.size / 2; i++) {
        labels[i] = (struct task_label){unpack_string(decoder, &texts.ptr[2 * i]),
                                        unpack_string(decoder, &texts.ptr[2 * i + 1])};
        unpack_require(decoder, labels[i].key);
        unpack_require(decoder, labels[i].value);
    }
    struct task_details details = {awaited, ids.size, labels, texts.size / 2};
    return arena_copy(arena, &details, sizeof(details));
}

void decode_tasks(struct decoder *decoder, const msgpack_object *body)
{
    struct task_list *tasks = &decoder->snapshot->tasks;
    msgpack_object_array trait_maps = unpack_list(decoder, body, "traits");
    AUTO_FREE struct task *traits = allocate_zeroed(trait_maps.size + 1, sizeof(*traits));
    for (size_t i = 0; i < trait_maps.size && !decoder->problem; i++) {
        unpack_fields(decoder, &trait_maps.ptr[i], task_fields, &traits[i]);
        unpack_require(decoder, traits[i].kind);
        if (traits[i].stack >= tasks->stacks.count || traits[i].origin > tasks->stacks.count) {
            unpack_fail(decoder, "a task refers to a stack that the snapshot lacks");
        }
    }
    msgpack_object_array wait_maps = unpack_list(decoder, body, "waits");
    AUTO_FREE const struct wait_info **waits = allocate_zeroed(wait_maps.size + 1, sizeof(void *));
    for (size_t i = 0; i < wait_maps.size && !decoder->problem; i++) {
        waits[i + 1] = unpack_wait(decoder, &wait_maps.ptr[i]);
    }
    msgpack_object_array rows = unpack_list(decoder, body, "tasks");
    for (size_t i = 0; i < rows.size && !decoder->problem; i++) {
        msgpack_object_array items = unpack_array(decoder, &rows.ptr[i]);
        uint64_t id = unpack_u64(decoder, unpack_item(items, ID));
        uint64_t shared = unpack_u64(decoder, unpack_item(items, TRAITS));
        uint64_t wait = unpack_u64(decoder, unpack_item(items, WAIT));
        if (shared >= trait_maps.size || wait > wait_maps.size ||
            id < (tasks->count > 0 ? VECTOR_LAST(tasks)->id : 1)) {
            unpack_fail(decoder, "a task is malformed or out of order");
            return;
        }
        struct task task = traits[shared];
        task.id = id;
        task.wait = waits[wait];
        task.creator = unpack_u64(decoder, unpack_item(items, CREATOR));
        task.thread = unpack_i64(decoder, unpack_item(items, THREAD));
        task.name = unpack_string(decoder, unpack_item(items, NAME));
        task.details = items.size > AWAITED ? decode_details(decoder, items) : NULL;
        VECTOR_PUSH(tasks, task);
    }
}
