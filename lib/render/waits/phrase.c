#include "render/waits/phrase.h"

#include "render/calls.h"

enum { NAMED_PROCESS_LIMIT = 2 };

static const struct wait_verb verb_waits = {"waits for", "wait for"};
static const struct wait_verb verb_polls = {"polls", "poll"};
static const struct wait_verb verb_sleeps = {"sleeps on", "sleep on"};

static const struct {
    const char *operation;
    struct wait_verb verb;
} operations[] = {
    {"read", {"reads from", "read from"}},
    {"write", {"writes to", "write to"}},
    {"accept", {"accepts connections on", "accept connections on"}},
    {"connect", {"connects to", "connect to"}},
    {"open", {"opens", "open"}},
};

const struct wait_verb *wait_phrase_verb(const struct wait_info *wait)
{
    for (size_t index = 0; wait->descriptor && index < COUNT_OF(operations); index++) {
        if (text_equal(wait->descriptor->operation, operations[index].operation)) {
            return &operations[index].verb;
        }
    }
    return text_equal(wait->kind, WAIT_POLL)            ? &verb_polls
           : text_equal(wait->kind, WAIT_SHARED_MEMORY) ? &verb_sleeps
                                                        : &verb_waits;
}

const char *wait_phrase_noun(const char *kind)
{
    return text_equal(kind, "asyncio") ? "asyncio task" : kind;
}

void wait_phrase_write_identity(struct pen pen, const char *noun, int64_t id, const char *name)
{
    pen_name(pen, "", wait_phrase_noun(noun));
    buffer_append_char(pen.out, ' ');
    pen_identity(pen, id, name);
}

static void write_processes(struct pen pen, const struct snapshot *snapshot, const char *prefix,
                            const struct wait_info *wait)
{
    size_t count = wait->process_count;
    size_t named = count > NAMED_PROCESS_LIMIT ? 1 : count;
    for (size_t index = 0; index < named; index++) {
        const struct wait_process *process = &wait->processes[index];
        buffer_append_string(pen.out, index == 0 ? prefix : " or ");
        if (process->pid == snapshot->pid) {
            buffer_append_string(pen.out, "its own process");
        } else {
            wait_phrase_write_identity(pen, "process", process->pid, process->command);
        }
    }
    if (named < count) {
        buffer_printf(pen.out, " or %s%zu others", count == WAIT_PROCESS_LIMIT ? "at least " : "",
                      count - named);
    }
}

static void write_socket(struct pen pen, const struct snapshot *snapshot,
                         const struct wait_info *wait, const struct wait_descriptor *descriptor)
{
    const char *address = descriptor->peer ? descriptor->peer : descriptor->local;
    bool is_local_end = !descriptor->peer && !text_equal(descriptor->operation, "accept");
    if (!address || is_local_end) {
        buffer_append_string(pen.out, "a");
        pen_name(pen, " ", wait->type);
        buffer_append_string(pen.out, " socket");
    }
    pen_name(pen, is_local_end ? " at " : descriptor->inbound ? "its client " : "", address);
    write_processes(pen, snapshot, ", open in ", wait);
}

static void write_owner(struct pen pen, const struct snapshot *snapshot, const char *prefix,
                        const struct wait_info *wait)
{
    const struct thread *owner = snapshot_find_owner(snapshot, wait);
    const struct task *task =
        wait->owner_task ? task_list_find(&snapshot->tasks, wait->owner_task) : NULL;
    if (task) {
        buffer_append_string(pen.out, prefix);
        wait_phrase_write_identity(pen, task->kind, (int64_t)task->id, task->name);
    } else if (wait->owner) {
        buffer_append_string(pen.out, prefix);
        wait_phrase_write_identity(pen, "thread", wait->owner,
                                   owner ? thread_name(owner) : wait->owner_name);
        if (wait->owner_pid && wait->owner_pid != snapshot->pid) {
            buffer_printf(pen.out, " of process %" PRId64, wait->owner_pid);
        }
    } else if (wait->owner_name) {
        pen_name(pen, prefix, wait->owner_name);
    }
}

/* "monitor java.lang.Object at 0x10, held by thread 7" */
static void write_lock(struct pen pen, const struct snapshot *snapshot,
                       const struct wait_info *wait)
{
    bool has_owner = wait->owner || wait->owner_name ||
                     (wait->owner_task && task_list_find(&snapshot->tasks, wait->owner_task));
    if (has_owner && (text_equal(wait->kind, WAIT_THREAD) || text_equal(wait->kind, WAIT_TASK))) {
        write_owner(pen, snapshot, "the end of ", wait);
        return;
    }
    bool initializes = text_equal(wait->kind, "class-init") ||
                       text_equal(wait->kind, "static-init") || text_equal(wait->kind, "once");
    const char *kind = wait->title                              ? wait->title
                       : text_equal(wait->kind, "notification") ? "a notification on"
                       : initializes                            ? "the initialization of"
                                                                : wait->kind;
    pen_name(pen, "", kind);
    pen_name(pen, " ", wait->type);
    pen_name(pen, " ", wait->name);
    if (initializes && !wait->type && !wait->name) {
        buffer_append_string(pen.out, " something");
    }
    if (wait->address && !wait->name) {
        buffer_append_string(pen.out, " at 0x");
        buffer_append_hex(pen.out, wait->address, 1);
    }
    write_owner(pen, snapshot, initializes ? ", begun by " : ", held by ", wait);
}

void wait_phrase_write_object(struct pen pen, const struct snapshot *snapshot,
                              const struct wait_info *wait)
{
    static const struct wait_descriptor none = {.fd = DESCRIPTOR_NONE};
    const struct wait_descriptor *descriptor = wait->descriptor ? wait->descriptor : &none;
    if (text_equal(wait->kind, WAIT_SOCKET)) {
        write_socket(pen, snapshot, wait, descriptor);
    } else if (text_equal(wait->kind, WAIT_PIPE)) {
        bool writes = text_equal(descriptor->operation, "write");
        buffer_append_string(pen.out, writes ? "a full pipe" : "a pipe");
        pen_name(pen, " at ", descriptor->path);
        write_processes(pen, snapshot, writes ? ", to be read by " : ", to be written by ", wait);
    } else if (text_equal(wait->kind, WAIT_FILE)) {
        pen_name(pen, "", descriptor->path ? descriptor->path : "a file");
    } else if (text_equal(wait->kind, WAIT_FILE_LOCK)) {
        pen_name(pen, "a lock on ", descriptor->path ? descriptor->path : "a file");
        write_processes(pen, snapshot, ", held by ", wait);
    } else if (text_equal(wait->kind, WAIT_CHILD)) {
        buffer_append_string(pen.out, wait->process_count == 0 ? "a child" : "");
        write_processes(pen, snapshot, "the end of ", wait);
    } else if (text_equal(wait->kind, WAIT_POLL) && descriptor->summary) {
        pen_name(pen, "", descriptor->summary);
    } else if (text_equal(wait->kind, WAIT_POLL) && descriptor->count == 0) {
        buffer_append_string(pen.out, "an epoll set");
    } else if (text_equal(wait->kind, WAIT_POLL)) {
        buffer_printf(pen.out, "%" PRIu64 " descriptor%s", descriptor->count,
                      plural((double)descriptor->count));
    } else if (text_equal(wait->kind, WAIT_SHARED_MEMORY)) {
        buffer_append_string(pen.out, "shared memory");
        pen_name(pen, " in ", descriptor->path);
    } else {
        write_lock(pen, snapshot, wait);
    }
}
