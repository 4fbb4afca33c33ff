/* What the files of this folder share. */
#pragma once

#include "capture/linux/process/process.h"
#include "capture/linux/waits/open_files.h"
#include "capture/linux/waits/sockets.h"

/* What is known of the machine: for one snapshot, or for all those of a capture. */
struct wait_survey {
    uint64_t capture;
    struct pid_list pids;
    struct map first_schedules; /* by tid, as the capture began */
    struct open_files files;
    VECTOR(struct network) networks;
    struct map commands;        /* by pid */
    struct interner inner_tids; /* a pid namespace and an id in it... */
    struct pid_list outer_tids; /* ...and the same thread's id here */
    struct arena arena;
};

struct network {
    uint64_t namespace;
    struct sockets *sockets;
};

/* For one snapshot. Waits are allocated in its arena. */
struct wait_reader {
    struct process *process;
    struct wait_survey *survey;
    struct arena *arena;
    struct sockets *sockets;                /* once needed */
    struct interner calls;                  /* the distinct ones, which many threads may share */
    VECTOR(const struct wait_info *) waits; /* for each of those */
    struct buffer status;                   /* /proc/PID/status, once needed */
    struct pid_list children;               /* once needed */
    bool children_listed, relatives_listed;
    bool has_free_thread; /* one that runs, or will by itself */
};

/* A blocked system call. */
struct wait_call {
    const char *name;
    const char *wchan; /* or NULL */
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
};

/* The inode of the process's namespace of that kind, or zero. */
uint64_t wait_namespace_of(pid_t pid, const char *kind);
const char *wait_reader_status(struct wait_reader *reader);
/* Whether the process has a handler for any of the signals, each a proc_signal_bit. */
bool wait_reader_catches(struct wait_reader *reader, uint64_t signals);
/* Adds a process that can end the wait. False once there are too many to list. */
bool wait_reader_add_process(struct wait_reader *reader, struct wait_info *wait, pid_t pid);

/* Appends the process's descendants to an empty list. */
void wait_reader_descendants(struct wait_reader *reader, struct pid_list *descendants);

/* An open file of the process. */
struct wait_file {
    char link[PROC_PATH_SIZE];
    struct file_identity identity;
    struct wait_descriptor *descriptor; /* new, with `fd`, and `path` if it has one */
    enum socket_protocol protocol;
    const struct socket_entry *socket; /* then the descriptor has its addresses and queues */
    const char *socket_type;
};

bool wait_file_open(struct wait_reader *reader, int fd, struct wait_file *file);

/* Each returns a wait whose `kind` is NULL if there is nothing to say. */
struct wait_info wait_for_descriptor(struct wait_reader *reader, int fd, const char *operation);
struct wait_info wait_for_open(struct wait_reader *reader, uint64_t path);
struct wait_info wait_for_poll(struct wait_reader *reader, const struct wait_call *call);
struct wait_info wait_for_select(struct wait_reader *reader, const struct wait_call *call);
struct wait_info wait_for_epoll(struct wait_reader *reader, const struct wait_call *call);
struct wait_info wait_for_flock(struct wait_reader *reader, const struct wait_call *call);
struct wait_info wait_for_fcntl(struct wait_reader *reader, const struct wait_call *call);
struct wait_info wait_for_wait4(struct wait_reader *reader, const struct wait_call *call);
struct wait_info wait_for_waitid(struct wait_reader *reader, const struct wait_call *call);
struct wait_info wait_for_futex(struct wait_reader *reader, const struct wait_call *call);

enum file_lock_type { FILE_LOCK_FLOCK, FILE_LOCK_POSIX, FILE_LOCK_OPEN_FILE };

struct file_lock {
    enum file_lock_type type;
    bool exclusive;
    uint64_t first, last; /* bytes */
};

/* Parses the next "lock:" line of an fdinfo file, and moves `text` past it. */
bool file_lock_parse_next(const char **text, struct file_lock *lock);
