/* The small files of /proc. */
#pragma once

#include "arch/arch.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "capture/pid_list.h"

enum { PROC_NAME_SIZE = 64, PROC_PATH_SIZE = 64, PROC_TEXT_SIZE = 16 * KIB };

/* From a `stat` file. */
struct proc_stat {
    char name[PROC_NAME_SIZE];
    char state;
    bool kernel_thread;
    bool only_forked; /* it has not called exec since */
    pid_t parent;
    unsigned processor; /* where it last ran */
    uint64_t faults, thread_count, start_time, virtual_size;
    uint64_t child_faults; /* of the children that it has waited for */
};

enum { PROC_NO_CALL = -1 };

/* From a `syscall` file. Only a blocked thread has the rest. */
struct proc_call {
    bool blocked;
    int64_t number; /* or PROC_NO_CALL, as in a page fault; then there are no arguments */
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
    uint64_t sp, pc;
};

bool proc_parse_stat(const char *text, struct proc_stat *stat);
bool proc_parse_call(const char *text, struct proc_call *call);
/* Both are blocked. The number is left out, since a stop turns some calls into restart_syscall. */
bool proc_calls_are_same(const struct proc_call *left, const struct proc_call *right);
/* The word for a state letter, or NULL. */
const char *proc_state_name(char state);

static inline bool proc_state_is_dead(char state)
{
    return state == 'Z' || state == 'X';
}

/* False for a kernel thread, and for a zombie whose other threads have exited too. */
static inline bool proc_runs_user_code(const struct proc_stat *stat)
{
    return !stat->kernel_thread && !(proc_state_is_dead(stat->state) && stat->thread_count <= 1);
}

/* Asks the kernel directly, since /proc may hide a process that exists. */
bool proc_is_gone(pid_t id);

/* Reads /proc/ID/NAME, where the id may be any thread's. On failure, errno says why. */
bool proc_read(pid_t id, const char *name, struct buffer *contents);
/* The text of /proc/ID/fdinfo/FD, kept in `text`; empty if it cannot be read. */
const char *proc_read_fdinfo(pid_t id, int fd, struct buffer *text);
/* One decimal field of /proc/ID/status, or zero. */
uint64_t proc_read_status_number(pid_t id, const char *key);
/* These allocate nothing. The text is cut if it does not fit. */
bool proc_read_text(pid_t id, const char *name, char text[PROC_TEXT_SIZE]);
bool proc_read_stat(pid_t id, struct proc_stat *stat);
bool proc_read_call(pid_t tid, struct proc_call *call);
/* Faster than proc_read_stat, for which the kernel adds up the counters of all threads. */
bool proc_read_thread_stat(pid_t tid, struct proc_stat *stat);
/* `tid` itself if it is gone. */
pid_t proc_process_of_thread(pid_t tid);
/* The last number on the line "KEY:" of a `status` or `io` file, or zero. */
uint64_t proc_status_number(const char *status, const char *key, int base);

/* Its bit in the sets of a `status` file. */
static inline uint64_t proc_signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* The signals that have no effect on the process. */
uint64_t proc_ignored_signals(const char *status);

/* Calls `visit` with the numbered entries of an open directory. False if that or a read fails. */
bool proc_visit(int directory, bool (*visit)(void *context, pid_t id), void *context);
/* Replaces `ids` with those entries. */
bool proc_list(int directory, struct pid_list *ids);
bool proc_list_processes(struct pid_list *pids);
/* `id` is any thread of the process. */
bool proc_list_threads(pid_t id, struct pid_list *tids);
/* A descriptor for /proc/ID/task, or -1. */
int proc_open_tasks(pid_t id);
/* Appends a thread's children, oldest first, if the kernel lists them. `tasks` is /proc/PID/task.
 */
void proc_add_children(int tasks, pid_t tid, struct pid_list *children);
/* Appends every descendant of the processes in `pids`, parents first, but never btsnap's own. */
void proc_add_descendants(struct pid_list *pids, pid_t tracer);
