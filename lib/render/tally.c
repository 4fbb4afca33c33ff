#include "render/tally.h"

#include "base/text.h"

static const char *keep_printable(struct tally *tally, const char *text)
{
    if (!text || !*text) {
        return NULL;
    }
    tally->scratch.count = 0;
    text_append_printable(&tally->scratch, bytes_of_string(text));
    uint32_t number = interner_add(&tally->strings, buffer_bytes(&tally->scratch));
    return interner_string(&tally->strings, number);
}

uint32_t tally_add_thread(struct tally *tally, struct tally_thread thread)
{
    thread.command = keep_printable(tally, thread.command);
    thread.name = keep_printable(tally, thread.name);
    thread.signal = keep_printable(tally, thread.signal);
    thread.signature = keep_printable(tally, thread.signature);
    thread.type = keep_printable(tally, thread.type);
    thread.message = keep_printable(tally, thread.message);
    thread.input = keep_printable(tally, thread.input);
    thread.task_kind = keep_printable(tally, thread.task_kind);
    /* Equal strings now have equal pointers. */
    struct bytes key = {(const uint8_t *)&thread, sizeof(thread)};
    uint32_t number = interner_add(&tally->thread_keys, key);
    if (number == tally->threads.count) {
        VECTOR_PUSH(&tally->threads, thread);
        VECTOR_PUSH(&tally->last_runs, 0);
    }
    return number;
}

static int compare_tasks(const void *left_item, const void *right_item)
{
    const struct tally_task *left = left_item;
    const struct tally_task *right = right_item;
    return left->id != right->id ? compare_u64(left->id, right->id)
                                 : compare_u64(left->entry, right->entry);
}

static void remove_repeated_tasks(struct tally *tally)
{
    VECTOR_SORT(&tally->tasks, compare_tasks);
    struct tally_task *tasks = tally->tasks.items;
    size_t kept = 0;
    for (size_t index = 0; index < tally->tasks.count; index++) {
        if (kept == 0 || compare_tasks(&tasks[kept - 1], &tasks[index]) != 0) {
            tasks[kept++] = tasks[index];
        }
    }
    tally->tasks.count = tally->distinct_tasks = kept;
}

void tally_add_task(struct tally *tally, struct tally_task task)
{
    if (tally->snapshot_count > 1 && tally->tasks.count > 2 * tally->distinct_tasks) {
        remove_repeated_tasks(tally);
    }
    task.name = keep_printable(tally, task.name);
    VECTOR_PUSH(&tally->tasks, task);
}

static uint32_t push_entry(struct tally *tally, uint32_t thread, const void *sites, size_t count)
{
    VECTOR_PUSH(
        &tally->entries,
        (struct tally_entry){.sites = sites, .site_count = (uint32_t)count, .thread = thread});
    return (uint32_t)tally->entries.count - 1;
}

uint32_t tally_find_entry(struct tally *tally, uint32_t thread, struct site_stack stack)
{
    struct bytes key = {(const uint8_t *)stack.sites, stack.count * sizeof(uint32_t)};
    uint32_t number = interner_add(&tally->stacks, key);
    void **slot = map_slot(&tally->entry_numbers, (uint64_t)thread << 32 | number);
    if (!*slot) {
        uint32_t entry =
            push_entry(tally, thread, tally->stacks.strings.items[number].data, stack.count);
        *slot = arena_copy(&tally->arena, &entry, sizeof(entry));
    }
    return *(const uint32_t *)*slot;
}

uint32_t tally_append_entry(struct tally *tally, uint32_t thread, struct site_stack stack)
{
    const void *sites = arena_copy(&tally->arena, stack.sites, stack.count * sizeof(uint32_t));
    return push_entry(tally, thread, sites, stack.count);
}

static void extend_run(struct tally *tally, uint32_t entry, double count)
{
    size_t *last = &tally->last_runs.items[tally->entries.items[entry].thread];
    struct tally_run *run = *last ? &tally->runs.items[*last - 1] : NULL;
    if (run && run->entry == entry) {
        run->count += count;
    } else {
        VECTOR_PUSH(&tally->runs, (struct tally_run){entry, count});
        *last = tally->runs.count;
    }
}

bool tally_note_event(struct tally *tally, const char *event)
{
    event = keep_printable(tally, event);
    tally->event = tally->snapshot_count == 0 ? event : tally->event;
    return tally->event == event;
}

void tally_count(struct tally *tally, uint32_t entry, double count, uint64_t period)
{
    tally->entries.items[entry].count += count;
    tally->entries.items[entry].nanoseconds += period;
    tally->has_untimed_samples |= period == 0;
    if (tally->keeps_order) {
        extend_run(tally, entry, count);
    }
}

void tally_deinit(struct tally *tally)
{
    interner_deinit(&tally->stacks);
    interner_deinit(&tally->thread_keys);
    interner_deinit(&tally->strings);
    map_deinit(&tally->entry_numbers);
    arena_deinit(&tally->arena);
    buffer_deinit(&tally->scratch);
    VECTOR_DEINIT(&tally->threads);
    VECTOR_DEINIT(&tally->tasks);
    VECTOR_DEINIT(&tally->entries);
    VECTOR_DEINIT(&tally->runs);
    VECTOR_DEINIT(&tally->last_runs);
}

const char *tally_command(const struct tally *tally)
{
    const char *command = tally->threads.count > 0 ? tally->threads.items[0].command : NULL;
    for (size_t index = 1; index < tally->threads.count; index++) {
        command = tally->threads.items[index].command == command ? command : NULL;
    }
    return command;
}

void tally_append_thread_label(struct buffer *out, const struct tally_thread *thread, bool with_id)
{
    buffer_append_string(out, thread->name ? thread->name : thread->tid ? "thread" : "all threads");
    if (thread->tid != 0 && (with_id || !thread->name)) {
        buffer_printf(out, " (%" PRId64 ")", thread->tid);
    }
}

void append_count(struct buffer *out, double count)
{
    if (count < (double)INT64_MAX && count == (double)(uint64_t)count) {
        buffer_append_decimal(out, (uint64_t)count);
        return;
    }
    buffer_printf(out, "%.9f", count);
    while (out->items[out->count - 1] == '0') {
        out->count--;
    }
    out->count -= out->items[out->count - 1] == '.';
}
