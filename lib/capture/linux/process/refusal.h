/* Why the kernel will not let btsnap read a process, and what to do about it. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum yama_scope { YAMA_OFF, YAMA_DESCENDANTS, YAMA_CAPABILITY, YAMA_NEVER };

struct refusal {
    pid_t pid;
    pid_t tracer; /* zero for none */
    const char *tracer_name;
    uid_t owner;
    enum yama_scope yama;
    bool same_user, same_group, dumpable;
    bool unsupported;   /* the kernel does not know the request */
    bool more_capable;  /* it has a capability that btsnap lacks */
    bool may_trace;     /* btsnap has CAP_SYS_PTRACE */
    bool may_read;      /* and a capability that overrides file modes */
    bool under_seccomp; /* btsnap is */
};

/* What the tracer calls itself. */
#define TRACER_NAME "btkit-tracer"

/* Whether another run's tracer has the thread: it may stay to finish some thread's call. */
bool refusal_is_by_other_run(pid_t tid);
/* These return false. */
bool refusal_describe(const struct refusal *refusal, struct error *error);
/* Looks up the facts for a thread of the process. `cause` is the errno. */
bool refusal_explain(pid_t pid, pid_t tid, int cause, struct error *error);
