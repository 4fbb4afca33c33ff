/*
 * The tracer: a second process that shares btsnap's memory and descriptors, and makes all its
 * ptrace requests. It is a process so that it can finish a thread's system call (see repair.h)
 * after btsnap has exited or been killed. Its exit is also the only way to let go of a thread
 * without stopping it. Where another process may not trace the target, as under Yama when btsnap is
 * its ancestor, the tracer is a thread.
 */
#pragma once

#include "base/error.h"
#include "capture/linux/stop/tracee.h"

typedef void tracer_work(void *argument);

/*
 * Calls `work`, which traces threads of `pid`, on the tracer, and waits for it with signals held
 * off. Unless `will_recur`, the tracer ends as soon as it has nothing left to finish.
 */
bool tracer_run(pid_t pid, tracer_work *work, void *argument, bool will_recur, struct error *error);
/* Waits for the tracer to end, unless it has calls left to finish. */
void tracer_finish(void);
/* Zero if there is no such process. */
pid_t tracer_pid(void);

/* The rest are for the tracer itself. */

/* Attaches to a thread and leaves it running. On failure, errno says why. */
bool tracer_attach(pid_t tid, unsigned options);
/* The same if need be, and tells the thread to stop. */
bool tracer_interrupt(pid_t tid);
/* Every stop so far has been examined: unless a call is to be finished, die with btsnap again. */
void tracer_end_protection(void);
/* Lets a stopped thread go, by way of repair_continue. It must have been examined. */
void tracer_release(pid_t tid, struct tracee_stop stop, bool may_recur);
/* Sleeps until a tracee stops or ends, and at most a millisecond. */
void tracer_wait(void);
/* Releases the threads that have stopped by themselves. None may be held on purpose. */
void tracer_serve(void);

/* Keeps threads attached from one stop to the next. */
struct tracer_watcher {
    /* Returns whether to keep the thread. */
    bool (*stopped)(void *context, pid_t tid, struct tracee_stop stop);
    void (*ended)(void *context, pid_t tid);
    void *context;
};

/* NULL ends the watch. */
void tracer_watch(const struct tracer_watcher *watcher);
