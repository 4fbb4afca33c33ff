/* Why a process crashed. btsnap works it out while it has all of the process's memory. */
#pragma once

#include "base/common.h"

/* Faults. */
#define CAUSE_NULL_POINTER "null-pointer"
#define CAUSE_BAD_ADDRESS "bad-address"
#define CAUSE_STACK_OVERFLOW "stack-overflow"
#define CAUSE_READ_ONLY "read-only"
#define CAUSE_NOT_EXECUTABLE "not-executable"
#define CAUSE_NON_CANONICAL "non-canonical"
#define CAUSE_MISALIGNED "misaligned"
#define CAUSE_PAST_END_OF_FILE "past-end-of-file"
#define CAUSE_DIVISION_BY_ZERO "division-by-zero"
#define CAUSE_ARITHMETIC "arithmetic"
#define CAUSE_ILLEGAL_INSTRUCTION "illegal-instruction"
#define CAUSE_TRAP "trap"
/* The process ended itself. */
#define CAUSE_ASSERTION "assertion"
#define CAUSE_HEAP_CORRUPTION "heap-corruption"
#define CAUSE_BUFFER_OVERFLOW "buffer-overflow"
#define CAUSE_STACK_SMASHING "stack-smashing"
#define CAUSE_EXCEPTION "exception"
#define CAUSE_PANIC "panic"
#define CAUSE_FATAL_ERROR "fatal-error"
#define CAUSE_ABORT "abort"
/* Another process sent the signal. */
#define CAUSE_SENT "sent"
/* Nothing is known but the signal. */
#define CAUSE_SIGNAL "signal"

/* A longer message is cut, and ends with an ellipsis. */
enum { CAUSE_MESSAGE_LIMIT = 2048 };

/* Unknown strings are NULL, and unknown numbers zero. */
struct cause {
    const char *kind;   /* a CAUSE_ word; NULL if the process did not crash */
    const char *signal; /* the first one, even if its handler went on to raise another */
    const char *type;   /* of the exception, or of the panic's value */
    const char *message;
    const char *location;    /* "src/main.rs:7:5", where a panic names its own */
    const char *access;      /* "read", "write" or "execute" */
    const char *instruction; /* the one that faulted, disassembled */
    const char *path;        /* the file that is mapped at `address` */
    const char *sender;      /* the name of process `sender_pid` */
    int64_t sender_pid;
    uint64_t address;
    uint64_t pc, sp; /* the crashed thread's frame that took `signal` */
    bool has_address;
};

/* What Linux's siginfo says of the fatal signal, beyond its address. Not kept in the stream. */
struct signal_origin {
    bool known;
    int32_t code;       /* si_code */
    int64_t sender_pid; /* in the target's pid namespace */
};
