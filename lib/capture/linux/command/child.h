/*
 * The command's process. It shares btsnap's files, terminal and process group, and starts with the
 * signal mask and dispositions that btsnap was given. From child_start on, btsnap blocks the
 * signals that it passes on, and adopts the command's orphans.
 */
#pragma once

#include "capture/capture.h"

#include <signal.h>
#include <sys/types.h>

/* As in timeout(1), with EXIT_COMMAND_NOT_RUN. */
enum {
    STATUS_TIMED_OUT = 124,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

struct child {
    pid_t pid;
    int gate; /* a socket: the child waits on it, and closes it by running the command */
    bool ended;
    int status; /* to exit with, once it has ended */
    bool stopped, stop_wanted;
    sigset_t relayed;
    int signals; /* a signalfd for them */
    /* A bit for each signal that has told btsnap to end, set while it is still pending. */
    _Atomic uint64_t endings;
    /* Optional: called for each signal that tells btsnap to end, before it is passed on. */
    void (*told_to_end)(void *context, int number);
    void *context;
};

static inline bool child_signal_asks_to_end(int number)
{
    return number == SIGTERM || number == SIGINT || number == SIGHUP;
}

/* Forks, but holds the command back until child_release. */
bool child_start(struct child *child, const struct run *run, struct error *error);
void child_release(const struct child *child);
/* After child_release: returns when the command has been started, or could not be. */
void child_await_exec(const struct child *child);
/* Ends a child that was never released. */
void child_abandon(struct child *child);
void child_deinit(struct child *child);

/* Collects every process that has ended. */
void child_reap(struct child *child);
/* Passes on signals until it has ended, or until a deadline by monotonic_nanoseconds. */
void child_await(struct child *child, uint64_t deadline);
/* Waits up to `nanoseconds` for one signal, and passes it on. SIGCHLD only ends the wait. */
void child_relay_signals(struct child *child, uint64_t nanoseconds);
