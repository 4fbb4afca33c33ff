/*
 * ptrace, on one thread. Stops are never collected with a wait: collecting a signal's stop makes
 * the kernel forget the signal, which would then be lost if btsnap were killed.
 */
#pragma once

#include "capture/linux/proc.h"
#include "snapshot/snapshot.h"

#include <sys/uio.h>

enum tracee_state { TRACEE_RUNNING, TRACEE_STOPPED, TRACEE_GONE };

struct tracee_stop {
    int signal;       /* on its way to the thread, or zero */
    int event;        /* a PTRACE_EVENT_, or zero */
    bool at_call;     /* it is entering or leaving a system call, under PTRACE_SYSCALL */
    bool is_entering; /* set by repair_examine, which knows which */
    bool job_control; /* the process was already stopped */
};

/* Unlike the C library's wrapper, this takes integers. On failure, errno says why. */
bool tracee_request(int operation, pid_t tid, uintptr_t address, uintptr_t data);
bool tracee_interrupt(pid_t tid);
/* Never blocks. Fills in `stop` for TRACEE_STOPPED. */
enum tracee_state tracee_poll(pid_t tid, struct tracee_stop *stop);
/* From waitid's si_status. */
struct tracee_stop tracee_stop_of_status(int status);
/* Whether this kind of stop wakes a thread from a system call. */
bool tracee_stop_may_interrupt(const struct tracee_stop *stop);
bool tracee_ignores(pid_t tid, int signal);
/* Collects it if it has ended, and returns whether it had. */
bool tracee_reap(pid_t tid);

/* Reads as much as it can from the start, and returns the size. If that is zero, errno says why. */
size_t tracee_read(pid_t tid, uint64_t address, void *buffer, size_t size);
/* A range of another process's memory, as process_vm_readv takes it. */
struct iovec tracee_remote_piece(uint64_t address, size_t size);

/* The architecture of the program that a thread runs; NULL if it is unreadable or unknown. */
const struct arch *tracee_arch(pid_t tid);

/* Sets a stopped thread's registers, thread pointer and system call. */
bool tracee_read_registers(pid_t tid, const struct arch *arch, struct thread *thread);
/* For variables: adds its floating-point registers to the snapshot. */
void tracee_keep_float_registers(struct snapshot *snapshot, const struct thread *thread);
/* The bits of a return address that hold a signature; zero if there are none. */
uint64_t tracee_signature_mask(pid_t tid, const struct arch *arch);
