/* A process's descendants, and the children that can end a wait4 or a waitid. */
#include "capture/linux/waits/reader.h"

/* Processes can fork as fast as they are listed. */
enum { PARENT_LIMIT = 64 * 1024 };

/* waitid's idtype, from linux/wait.h. */
enum child_selector { SELECT_ALL, SELECT_PID, SELECT_GROUP, SELECT_PIDFD };

/* Each thread has children of its own, and may wait for those of the others. */
static void add_children(int tasks, const struct pid_list *tids, struct pid_list *children)
{
    for (size_t index = 0; index < tids->count; index++) {
        proc_add_children(tasks, tids->items[index], children);
    }
}

static const struct pid_list *children_of(struct wait_reader *reader)
{
    if (!reader->children_listed) {
        reader->children_listed = true;
        add_children(reader->process->folder.directory, &reader->process->listing,
                     &reader->children);
    }
    return &reader->children;
}

void wait_reader_descendants(struct wait_reader *reader, struct pid_list *descendants)
{
    const struct pid_list *children = children_of(reader);
    for (size_t index = 0; index < children->count; index++) {
        VECTOR_PUSH(descendants, children->items[index]);
    }
    struct pid_list tids = {0};
    for (size_t index = 0; index < min_u64(descendants->count, PARENT_LIMIT); index++) {
        AUTO_CLOSE int tasks = proc_open_tasks(descendants->items[index]);
        if (proc_list(tasks, &tids)) {
            add_children(tasks, &tids, descendants);
        }
    }
    VECTOR_DEINIT(&tids);
}

/* A line such as NSpid has an id for each level of pid namespace, outermost first. */
static size_t read_ids(const char *status, const char *label, size_t level, uint64_t *id)
{
    const char *line = strstr(status, label);
    char *rest = without_const(line ? line + strlen(label) : "");
    size_t count = 0;
    for (*id = 0; *rest == '\t'; count++) {
        uint64_t number = strtoull(rest + 1, &rest, 10);
        *id = count == level ? number : *id;
    }
    return count;
}

static struct wait_info wait_for_children(struct wait_reader *reader, enum child_selector selector,
                                          uint64_t wanted)
{
    struct wait_info wait = {.kind = WAIT_CHILD};
    if (selector == SELECT_PID && !reader->process->own_pid_namespace) {
        wait_reader_add_process(reader, &wait, (pid_t)wanted);
        return wait;
    }
    const char *label = selector == SELECT_PID ? "\nNSpid:" : "\nNSpgid:";
    uint64_t id;
    size_t level = read_ids(wait_reader_status(reader), label, 0, &id) - 1;
    if (selector == SELECT_GROUP && wanted == 0) {
        read_ids(wait_reader_status(reader), label, level, &wanted);
    }
    const struct pid_list *children = children_of(reader);
    CLEANUP(buffer_deinit) struct buffer status = {0};
    for (size_t index = 0; index < children->count; index++) {
        pid_t child = children->items[index];
        bool matches =
            selector == SELECT_ALL ||
            (proc_read(child, "status", &status) &&
             read_ids(buffer_string(&status), label, level, &id) > level && id == wanted);
        if (matches && (!wait_reader_add_process(reader, &wait, child) || selector == SELECT_PID)) {
            break;
        }
    }
    /* Another thread can start a child that will do. */
    wait.unproved |= selector != SELECT_PID && reader->process->stat.thread_count > 1;
    return wait;
}

struct wait_info wait_for_wait4(struct wait_reader *reader, const struct wait_call *call)
{
    int64_t id = (int32_t)call->arguments[0];
    return id > 0 ? wait_for_children(reader, SELECT_PID, (uint64_t)id)
                  : wait_for_children(reader, id == -1 ? SELECT_ALL : SELECT_GROUP, (uint64_t)-id);
}

struct wait_info wait_for_waitid(struct wait_reader *reader, const struct wait_call *call)
{
    uint32_t selector = (uint32_t)call->arguments[0];
    uint32_t id = (uint32_t)call->arguments[1];
    if (selector < SELECT_PIDFD) {
        return wait_for_children(reader, selector, id);
    }
    CLEANUP(buffer_deinit) struct buffer text = {0};
    pid_t pid = (pid_t)proc_status_number(proc_read_fdinfo(reader->process->reader, (int)id, &text),
                                          "Pid", 10);
    struct wait_info wait = {.kind = WAIT_CHILD};
    if (pid > 0) {
        wait_reader_add_process(reader, &wait, pid);
    }
    return wait;
}
