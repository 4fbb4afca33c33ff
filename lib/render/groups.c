#include "render/groups.h"

#include "base/text.h"

enum { SIGNATURE_DEPTH = 5, ABORT_SEARCH_DEPTH = 16 };

/* The ways in which a program kills itself, which say nothing of why it did. */
static bool is_abort_function(const char *name)
{
    static const char *const names[] = {
        "raise",        "gsignal",         "abort",        "kill",
        "tgkill",       "pthread_kill",    "assert_fail",  "assert_rtn",
        "libc_message", "malloc_printerr", "fortify_fail", "stack_chk_fail",
        "chk_fail",     "cxa_throw",       "cxa_rethrow",  "std::terminate()",
    };
    name += text_starts_with(name, "__GI_") ? strlen("__GI_") : 0;
    name += strspn(name, "_");
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        if (strcmp(name, names[index]) == 0) {
            return true;
        }
    }
    return text_starts_with(name, "core::panicking::");
}

static size_t first_telling_frame(const struct sites *sites, struct site_stack stack)
{
    size_t first = 0;
    for (size_t index = 0; index + 1 < stack.count; index++) {
        const struct site *site = sites_at(sites, stack.sites[index]);
        /* A crash handler that ends by aborting: the fault is beneath it. */
        if (first > 0 && (site->content.flags & SITE_SIGNAL)) {
            return index + 1;
        }
        if (index < ABORT_SEARCH_DEPTH && is_abort_function(site->label)) {
            first = index + 1;
        }
    }
    return first;
}

static void append_signature(struct buffer *key, const struct sites *sites, const char *signal,
                             struct site_stack stack)
{
    buffer_append_string(key, signal);
    const char *names[SIGNATURE_DEPTH];
    size_t count = 0;
    for (size_t index = first_telling_frame(sites, stack);
         index < stack.count && count < SIGNATURE_DEPTH; index++) {
        const struct site *site = sites_at(sites, stack.sites[index]);
        /* An address outside every module differs from run to run. */
        bool is_anonymous = !site->content.source.function && !site->content.source.module;
        const char *name = is_anonymous ? "?" : site->label;
        bool is_recursion = false;
        for (size_t earlier = 0; earlier < count; earlier++) {
            is_recursion |= strcmp(names[earlier], name) == 0;
        }
        if (!is_recursion && !(site->content.flags & SITE_MARK)) {
            buffer_append_string(key, count == 0 ? " in " : " < ");
            buffer_append_string(key, name);
            names[count++] = name;
        }
        /* What calls it varies with the C library, not with the bug. */
        if (strcmp(name, "main") == 0) {
            break;
        }
    }
}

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
        const char *signal = tally->threads.items[entry->thread].signal;
        const char *task_kind = tally->threads.items[entry->thread].task_kind;
        struct site_stack stack = tally_stack(entry);
        key.count = 0;
        if (grouping == GROUP_BY_STACK) {
            buffer_append(&key, &task_kind, sizeof(task_kind));
            append_places(&key, sites, stack);
        } else if (signal) {
            append_signature(&key, sites, signal, stack);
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
