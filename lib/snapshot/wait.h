/*
 * What a thread or a task is waiting for. btsnap finds the kernel's waits, such as sockets, file
 * locks and children; a runtime finds its own locks.
 */
#pragma once

#include "base/common.h"

/* The kinds that more than one file knows. A runtime may use words of its own. */
#define WAIT_SOCKET "socket"
#define WAIT_PIPE "pipe"
#define WAIT_FILE "file" /* also a terminal, a device, an eventfd... */
#define WAIT_POLL "poll"
#define WAIT_FILE_LOCK "file-lock"
#define WAIT_CHILD "child"
#define WAIT_SHARED_MEMORY "shared-memory" /* a futex in it */
#define WAIT_THREAD "thread"
#define WAIT_TASK "task"

enum { DESCRIPTOR_NONE = -1 };

/* The open file in a kernel wait. `path`, `local`, `peer` and `summary` are application data. */
struct wait_descriptor {
    int32_t fd;            /* or DESCRIPTOR_NONE */
    const char *operation; /* "read", "write", "accept", "connect", "open" */
    const char *path;
    const char *local, *peer;           /* "10.0.0.7:5432" */
    uint64_t receive_queue, send_queue; /* bytes; for a listening socket, connections and backlog */
    bool has_queues;
    bool inbound;        /* a connection that the process accepted */
    uint64_t count;      /* of the descriptors in a poll */
    const char *summary; /* of those */
};

/* A process that can end a wait. */
struct wait_process {
    int64_t pid;
    const char *command;
};

enum { WAIT_PROCESS_LIMIT = 16 };

struct wait_info {
    const char *kind;  /* "monitor", "lock", "mutex", "gil"...; NULL when it is not waiting */
    const char *title; /* the kind in a sentence, where that differs: "the GIL" */
    const char *type;  /* the class of a lock; "tcp", "flock"... */
    const char *name;  /* the symbol of a global lock */
    uint64_t address;

    int64_t owner;          /* a thread id, or zero */
    uint64_t owner_task;    /* the id of a task of this snapshot, or zero */
    int64_t owner_pid;      /* the owner's process, or the only one of `processes`; or zero */
    const char *owner_name; /* for an owner that the snapshot does not list */

    /* Either rules out a deadlock. */
    bool timed;    /* a timeout ends it */
    bool unproved; /* something other than the owner and `processes` may end it */

    uint32_t process_count;
    const struct wait_process *processes; /* any one of them may be enough */
    const struct wait_descriptor *descriptor;
};
