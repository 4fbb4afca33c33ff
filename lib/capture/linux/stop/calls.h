/* What a ptrace stop, or any signal, does to each system call that can block. */
#pragma once

#include "arch/arch.h"

enum stop_effect {
    STOP_DEFERRED, /* nothing: only a fatal signal interrupts it, so the stop waits for its end */
    STOP_HARMLESS, /* the kernel resumes the call, with the time that it had left */
    STOP_FAILS,    /* it may fail with EINTR, having done nothing, and can be restarted */
    STOP_CUTS,     /* it may return a short count */
    STOP_UNKNOWN,  /* a driver decides, or the call is not listed */
};

/* Where a call has its timeout. */
enum call_timeout {
    CALL_TIMEOUT_NONE,
    CALL_TIMEOUT_MILLISECONDS, /* an argument; negative for none */
    CALL_TIMEOUT_TIMESPEC,     /* an argument that points to two words, or is null */
    CALL_TIMEOUT_TIMESPEC_64,  /* the same, with 64-bit fields in any program */
    CALL_TIMEOUT_RECEIVE,      /* SO_RCVTIMEO, if the first argument is a socket */
    CALL_TIMEOUT_SEND,         /* SO_SNDTIMEO */
    CALL_TIMEOUT_IO_URING,
};

/* How a call names the data that it moves. */
enum call_data {
    DATA_NONE,
    DATA_BUFFER,   /* descriptor, address, size */
    DATA_VECTOR,   /* descriptor, iovec array, count */
    DATA_MESSAGE,  /* descriptor, msghdr */
    DATA_RANDOM,   /* address, size */
    DATA_FILE,     /* as sendfile: two descriptors, offset, size */
    DATA_RANGE,    /* as copy_file_range: descriptor, offset, descriptor, offset, size */
    DATA_IO_URING, /* it submits, then waits */
};

struct call_kind {
    const char *name;
    enum stop_effect effect;
    enum call_timeout timeout;
    enum call_data data;
    uint8_t timeout_argument;
    uint8_t flags_argument; /* of a socket call's MSG_ flags; zero if it has none */
    int16_t timeout_error;  /* what it fails with at its timeout; zero if it then returns zero */
    bool waits_for_child;
};

struct system_call {
    const char *name; /* NULL for a call that the architecture's table lacks */
    uint64_t number;
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
};

/* As on AArch64, where a stopped thread has neither its call's number nor its first argument. */
static inline bool stop_loses_argument(const struct arch *arch)
{
    return arch->linux_registers.syscall_number == REGISTER_NONE;
}

/* Never NULL: a call that is not listed is STOP_UNKNOWN. */
const struct call_kind *call_kind_of(const char *name);
/* The kind's effect, unless the arguments make it worse. */
enum stop_effect call_stop_effect(const char *name,
                                  const uint64_t arguments[SYSCALL_ARGUMENT_COUNT]);
