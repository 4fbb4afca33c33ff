/*
 * ptrace, on one thread. Stops are never collected with a wait: collecting a signal's stop makes
 * the kernel forget the signal, which would then be lost if btsnap were killed.
 */
#pragma once

#include "capture/linux/proc.h"
#include "snapshot/snapshot.h"

enum tracee_state { TRACEE_RUNNING, TRACEE_STOPPED, TRACEE_GONE };

struct tracee_stop {
    int signal;       /* on its way to the thread, or zero */
    bool job_control; /* the process was already stopped */
};

/* Unlike the C library's wrapper, this takes integers. On failure, errno says why. */
bool tracee_request(int operation, pid_t tid, uintptr_t address, uintptr_t data);
bool tracee_seize(pid_t tid);
bool tracee_interrupt(pid_t tid);
/* Never blocks. Fills in `stop` for TRACEE_STOPPED. */
enum tracee_state tracee_poll(pid_t tid, struct tracee_stop *stop);
void tracee_release(pid_t tid, struct tracee_stop stop);

/* The architecture of the program that a thread runs; NULL if it is unreadable or unknown. */
const struct arch *tracee_arch(pid_t tid);

/* Sets a stopped thread's registers, thread pointer and system call. */
bool tracee_read_registers(pid_t tid, const struct arch *arch, struct thread *thread);
/* The bits of a return address that hold a signature; zero if there are none. */
uint64_t tracee_signature_mask(pid_t tid);

/*
 * If a stopped thread's call has just failed with EINTR, has the call made again, unless a signal
 * handler runs first. Its timeout starts anew. Returns whether it did so. `seen` is the call as
 * /proc showed it before the stop, or NULL; AArch64 may by now have lost the first argument.
 */
bool tracee_undo_eintr(pid_t tid, const struct arch *arch, const struct proc_call *seen);
/* Sets what a stopped thread's call returns. */
bool tracee_set_result(pid_t tid, const struct arch *arch, int64_t result);
