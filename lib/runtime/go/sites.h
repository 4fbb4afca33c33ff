/* What a walk needs to know of a pc in Go code, and the functions that need special treatment. */
#pragma once

#include "runtime/go/process.h"
#include "unwind/unwinder.h"

enum go_role {
    GO_ORDINARY,
    /* Stack switches: walk.c. */
    GO_SYSTEMSTACK,
    GO_SYSTEMSTACK_SWITCH, /* stands for it, in the saved registers of the goroutine */
    GO_MORESTACK,
    GO_MCALL,
    GO_SCHEDULE,
    GO_GOGO,
    GO_CLONE,
    GO_CALLS_VDSO,
    GO_ASMCGOCALL,
    GO_CGOCALLBACK,
    GO_CGOCALLBACKG,
    GO_CROSSCALL,
    GO_SIGTRAMP,
    GO_SIGRETURN,
    /* A signal handler makes these look called, so their caller was interrupted. */
    GO_ASYNC_PREEMPT,
    GO_SIGPANIC,
    /* Waits: waits.c. */
    GO_SEMACQUIRE,
    GO_NOTIFY_WAIT,
    GO_ACQUIRE_MUTEX,
    GO_ACQUIRE_READ,
    GO_ACQUIRE_WRITE,
    GO_MUTEX_LOCK,
    GO_WAIT_GROUP_WAIT,
    /* Crashes: panic.c. */
    GO_FATAL_PANIC,
    GO_THROW,
    /* Goroutines that start in the runtime, but run the application. */
    GO_STARTS_APPLICATION,
};

struct go_site {
    uint64_t address, entry;
    const char *name;
    uint32_t frame_size; /* how far sp is below its value on entry */
    unsigned flags;      /* of enum go_function_flag */
    enum go_role role;
    bool in_runtime;
    uint32_t origin; /* as a task's, for a `go` statement here; zero until one is met */
};

/* For a frame_lookup_address. NULL if that is not in a Go function. */
struct go_site *go_site_at(struct go_process *go, uint64_t address);

/* For when the tables cannot be read, so that only symbols tell these functions. */
extern const struct known_function go_known_functions[];
