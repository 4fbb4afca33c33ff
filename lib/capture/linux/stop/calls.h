/* What a ptrace stop does to a thread that is blocked in a system call. */
#pragma once

#include "arch/arch.h"

enum stop_effect {
    STOP_DEFERRED, /* nothing: only a fatal signal interrupts it, so the stop waits for its end */
    STOP_HARMLESS, /* the kernel resumes the call, with the time that it had left */
    STOP_FAILS,    /* it may fail with EINTR, having done nothing, and can be made again */
    STOP_CUTS,     /* it may return a short count */
    STOP_UNKNOWN,  /* a driver decides, or the call is not listed */
};

/* `name` is NULL for a call that the architecture's table lacks. */
enum stop_effect call_stop_effect(const char *name,
                                  const uint64_t arguments[SYSCALL_ARGUMENT_COUNT]);
/* Whether an EINTR from this call means that it did nothing. */
bool call_can_repeat(const char *name, const uint64_t arguments[SYSCALL_ARGUMENT_COUNT]);
