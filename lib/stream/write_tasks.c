/* The records of tasks. Each is complete in itself and small, so any number of tasks fits. */
#include "stream/held_locks.h"
#include "stream/waits.h"

enum { TASKS_PER_RECORD = 4096, FRAMES_PER_RECORD = 8192 };

static void write_stacks(struct stream_writer *writer, const struct thread *stacks, size_t count,
                         bool redact)
{
    CLEANUP(interner_deinit) struct interner sites = {0};
    struct style_list styles = {0};
    pack_record_of(writer, RECORD_TASK_STACKS, 2);
    pack_list(writer, "stacks", count);
    for (size_t i = 0; i < count; i++) {
        msgpack_pack_map(PACKER(writer), 5);
        pack_string(writer, "end");
        pack_string(writer, stacks[i].stack.end);
        pack_frames(writer, &stacks[i].stack, &styles, redact);
        pack_managed_frames(writer, "managed", &stacks[i].managed, &sites, redact);
        pack_held_locks(writer, &stacks[i].managed);
    }
    pack_sites(writer, &sites);
    VECTOR_DEINIT(&styles);
}

/* Strings count by their addresses: runtimes cache them. */
static uint32_t traits_number(struct interner *traits, const struct task *task)
{
    struct task shared;
    memset(&shared, 0, sizeof(shared));
    shared.kind = task->kind;
    shared.state = task->state;
    shared.wait_reason = task->wait_reason;
    shared.stack = task->stack;
    shared.origin = task->origin;
    shared.flags = task->flags;
    return interner_add(traits, (struct bytes){(const uint8_t *)&shared, sizeof(shared)});
}

static uint32_t wait_number(struct interner *waits, const struct wait_info *wait)
{
    return wait ? interner_add(waits, (struct bytes){(const uint8_t *)wait, sizeof(*wait)}) + 1 : 0;
}

static void pack_details(struct stream_writer *writer, const struct task_details *details,
                         bool redact)
{
    pack_array(writer, details->awaited_count);
    for (size_t i = 0; i < details->awaited_count; i++) {
        pack_u64(writer, details->awaited[i]);
    }
    size_t label_count = redact ? 0 : details->label_count;
    pack_array(writer, 2 * label_count);
    for (size_t i = 0; i < label_count; i++) {
        pack_string(writer, details->labels[i].key);
        pack_string(writer, details->labels[i].value);
    }
}

static void write_tasks(struct stream_writer *writer, const struct task *tasks, size_t count,
                        bool redact)
{
    CLEANUP(interner_deinit) struct interner traits = {0};
    CLEANUP(interner_deinit) struct interner waits = {0};
    pack_record_of(writer, RECORD_TASKS, 3);
    pack_list(writer, "tasks", count);
    for (const struct task *task = tasks; task < tasks + count; task++) {
        pack_array(writer, task->details ? 8 : 6);
        pack_u64(writer, task->id);
        pack_u64(writer, traits_number(&traits, task));
        pack_u64(writer, wait_number(&waits, task->wait));
        pack_u64(writer, task->creator);
        pack_i64(writer, task->thread);
        pack_string(writer, task->name);
        if (task->details) {
            pack_details(writer, task->details, redact);
        }
    }
    pack_list(writer, "traits", traits.strings.count);
    for (size_t i = 0; i < traits.strings.count; i++) {
        pack_fields(writer, task_fields, traits.strings.items[i].data, 0);
    }
    pack_list(writer, "waits", waits.strings.count);
    for (size_t i = 0; i < waits.strings.count; i++) {
        pack_wait(writer, (const void *)waits.strings.items[i].data, redact);
    }
}

void stream_write_tasks(struct stream_writer *writer, const struct snapshot *snapshot)
{
    const struct task_list *tasks = &snapshot->tasks;
    const struct thread *stacks = tasks->stacks.items;
    for (size_t first = 0, end = 0; first < tasks->stacks.count; first = end) {
        for (size_t frames = 0; end < tasks->stacks.count && frames < FRAMES_PER_RECORD; end++) {
            frames += 1 + stacks[end].stack.count + stacks[end].managed.count;
        }
        write_stacks(writer, stacks + first, end - first, snapshot->memory_dropped);
    }
    for (size_t first = 0; first < tasks->count; first += TASKS_PER_RECORD) {
        write_tasks(writer, tasks->items + first, min_u64(tasks->count - first, TASKS_PER_RECORD),
                    snapshot->memory_dropped);
    }
}
