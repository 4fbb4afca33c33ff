#include "render/groups.h"

static void append_places(struct buffer *key, const struct sites *sites, struct site_stack stack)
{
    for (size_t index = 0; index < stack.count; index++) {
        buffer_append(key, &sites_at(sites, stack.sites[index])->place, sizeof(uint32_t));
    }
}

static int compare_groups(const void *left_item, const void *right_item)
{
    const struct group *left = left_item;
    const struct group *right = right_item;
    if (left->count != right->count) {
        return left->count > right->count ? -1 : 1;
    }
    return compare_u64(left->order, right->order);
}

static void add_tasks(struct groups *groups, const struct tally *tally,
                      const uint32_t *group_of_entry)
{
    struct interner seen CLEANUP(interner_deinit) = {0};
    for (uint32_t index = 0; index < tally->tasks.count; index++) {
        const struct tally_task *task = &tally->tasks.items[index];
        uint32_t group = group_of_entry[task->entry];
        uint64_t key[] = {task->id, group, tally->entries.items[task->entry].thread};
        size_t known = seen.strings.count;
        if (tally->snapshot_count == 1 ||
            interner_add(&seen, (struct bytes){(const uint8_t *)key, sizeof(key)}) == known) {
            VECTOR_PUSH(&groups->items[group].tasks, index);
        }
    }
}

void groups_init(struct groups *groups, const struct tally *tally, const struct sites *sites,
                 enum grouping grouping)
{
    *groups = (struct groups){0};
    struct buffer key CLEANUP(buffer_deinit) = {0};
    struct map members CLEANUP(map_deinit) = {0};
    AUTO_FREE uint32_t *group_of_entry =
        allocate_zeroed(tally->entries.count + 1, sizeof(*group_of_entry));
    for (size_t index = 0; index < tally->entries.count; index++) {
        const struct tally_entry *entry = &tally->entries.items[index];
        const char *crash = tally->threads.items[entry->thread].signature;
        const char *task_kind = tally->threads.items[entry->thread].task_kind;
        struct site_stack stack = tally_stack(entry);
        key.count = 0;
        if (grouping == GROUP_BY_STACK) {
            buffer_append(&key, &task_kind, sizeof(task_kind));
            append_places(&key, sites, stack);
        } else if (crash) {
            buffer_append_string(&key, crash);
        } else {
            continue;
        }
        uint32_t number = interner_add(&groups->keys, buffer_bytes(&key));
        if (number >= groups->count) {
            const char *signature =
                grouping == GROUP_BY_CRASH ? interner_string(&groups->keys, number) : NULL;
            VECTOR_PUSH(groups,
                        (struct group){.stack = stack, .signature = signature, .order = number});
        }
        struct group *group = &groups->items[number];
        group->task_kind = task_kind;
        group_of_entry[index] = number;
        group->count += entry->count;
        void **is_member = map_slot(&members, (uint64_t)number << 32 | entry->thread);
        if (!*is_member) {
            *is_member = groups;
            VECTOR_PUSH(&group->threads, entry->thread);
        }
    }
    if (grouping == GROUP_BY_STACK) {
        add_tasks(groups, tally, group_of_entry);
    }
    VECTOR_SORT(groups, compare_groups);
}

void groups_deinit(struct groups *groups)
{
    for (size_t index = 0; index < groups->count; index++) {
        VECTOR_DEINIT(&groups->items[index].threads);
        VECTOR_DEINIT(&groups->items[index].tasks);
    }
    VECTOR_DEINIT(groups);
    interner_deinit(&groups->keys);
}
