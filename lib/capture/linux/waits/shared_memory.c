/*
 * A futex in shared memory. If it is a lock, its owner may be in any process. Whether it is one is
 * for lib/runtime/pthread to say, so this keeps a fact on each thread that could be meant.
 */
#include "base/text.h"
#include "capture/linux/waits/reader.h"
#include "capture/maps.h"
#include "runtime/pthread/futex.h"

static void list_inner_tids(struct wait_survey *survey, pid_t pid)
{
    struct pid_list tids = {0};
    proc_list_threads(pid, &tids);
    uint64_t key[] = {wait_namespace_of(pid, "pid"), 0};
    for (size_t index = 0; index < tids.count; index++) {
        key[1] = proc_read_status_number(tids.items[index], "NSpid");
        if (interner_add(&survey->inner_tids, (struct bytes){(const uint8_t *)key, sizeof(key)}) ==
            survey->outer_tids.count) {
            VECTOR_PUSH(&survey->outer_tids, tids.items[index]);
        }
    }
    VECTOR_DEINIT(&tids);
}

/* An id of another pid namespace is looked for only in the processes of the capture. */
static pid_t outer_tid(struct wait_reader *reader, uint32_t id)
{
    struct wait_survey *survey = reader->survey;
    if (!reader->process->own_pid_namespace) {
        return (pid_t)id;
    }
    if (survey->outer_tids.count == 0) {
        list_inner_tids(survey, reader->process->pid);
        for (size_t index = 0; index < survey->pids.count; index++) {
            list_inner_tids(survey, survey->pids.items[index]);
        }
    }
    const uint64_t key[] = {wait_namespace_of(reader->process->reader, "pid"), id};
    uint32_t number;
    return interner_find(&survey->inner_tids, (struct bytes){(const uint8_t *)key, sizeof(key)},
                         &number)
               ? survey->outer_tids.items[number]
               : 0;
}

/* Whether the thread's process maps the same file: an id alone may be a stale or foreign one. */
static bool shares(pid_t tid, const struct mapping *mapping)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(interner_deinit) struct interner paths = {0};
    struct mappings mappings = {0};
    if (proc_read(tid, "maps", &text)) {
        buffer_append_char(&text, '\0');
        maps_parse(text.items, &paths, &mappings);
    }
    bool found = false;
    for (size_t index = 0; index < mappings.count && !found; index++) {
        found = mappings.items[index].inode == mapping->inode &&
                text_equal(mappings.items[index].path, mapping->path);
    }
    VECTOR_DEINIT(&mappings);
    return found;
}

struct sharer_search {
    struct wait_reader *reader;
    const struct mapping *mapping;
    uint64_t address;
};

static void find_sharers(UNUSED struct target *target, UNUSED const struct module *module,
                         void *context, struct buffer *value)
{
    const struct sharer_search *search = context;
    struct process *process = search->reader->process;
    uint32_t ids[FUTEX_OWNER_CANDIDATES];
    futex_read_owner_candidates(&process->memory, search->address, ids);
    CLEANUP(buffer_deinit) struct buffer status = {0};
    for (size_t index = 0; index < COUNT_OF(ids); index++) {
        pid_t tid = ids[index] ? outer_tid(search->reader, ids[index]) : 0;
        struct proc_stat stat;
        if (tid > 0 && shares(tid, search->mapping) && proc_read(tid, "status", &status) &&
            proc_read_stat(tid, &stat) &&
            wait_namespace_of(tid, "pid") == wait_namespace_of(process->reader, "pid")) {
            fact_append_u64(value, ids[index]);
            fact_append_u64(value, (uint64_t)tid);
            fact_append_u64(value, proc_status_number(buffer_string(&status), "Tgid", 10));
            buffer_append(value, stat.name, strlen(stat.name) + 1);
        }
    }
}

struct wait_info wait_for_futex(struct wait_reader *reader, const struct wait_call *call)
{
    struct capture *capture = &reader->process->capture;
    struct futex_wait futex = futex_wait_of(call->arguments);
    const struct mapping *mapping =
        futex.is_private ? NULL : mappings_find(&capture->snapshot.mappings, futex.address);
    if (!mapping || !mapping->path ||
        (mapping->flags & (MAPPING_SHARED | MAPPING_DEVICE)) != MAPPING_SHARED) {
        return (struct wait_info){0};
    }
    struct sharer_search search = {reader, mapping, futex.address};
    target_changing_fact_at(&capture->target, FACT_FUTEX_SHARERS, futex.address, find_sharers,
                            &search);
    struct wait_descriptor *descriptor = ARENA_NEW(reader->arena, struct wait_descriptor, 1);
    descriptor->fd = DESCRIPTOR_NONE;
    /* The kernel's name for shared memory that has no file. */
    descriptor->path =
        strcmp(mapping->path, "/dev/zero") == 0 ? NULL : arena_string(reader->arena, mapping->path);
    return (struct wait_info){.kind = WAIT_SHARED_MEMORY,
                              .address = futex.address,
                              .unproved = true,
                              .descriptor = descriptor};
}
