#include "capture/linux/command/go_exit.h"

#include "capture/linux/stop/tracee.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { PANIC_STATUS = 2, WAIT_LIMIT_MILLISECONDS = 5000 };

bool go_exit_may_be_panic(pid_t tid)
{
    unsigned long status;
    return tracee_request(PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)&status) &&
           WIFEXITED((int)status) && WEXITSTATUS((int)status) == PANIC_STATUS;
}

/* Zero while a thread is still on its way to its stop; `fallback` if none is in exit_group. */
static pid_t look_for_caller(const struct pid_list *threads, pid_t fallback)
{
    for (size_t i = 0; i < threads->count; i++) {
        struct proc_call call;
        if (!proc_read_call(threads->items[i], &call)) {
            continue;
        }
        if (call.blocked && call.number == SYS_exit_group) {
            return threads->items[i];
        }
        fallback = call.blocked ? fallback : 0;
    }
    return fallback;
}

pid_t go_exit_find_caller(pid_t tid)
{
    struct pid_list threads = {0};
    pid_t caller = proc_list_threads(tid, &threads) ? look_for_caller(&threads, tid) : tid;
    for (unsigned waited = 0; !caller && waited < WAIT_LIMIT_MILLISECONDS; waited++) {
        sleep_nanoseconds(NANOSECONDS_PER_MILLISECOND);
        caller = look_for_caller(&threads, tid);
    }
    VECTOR_DEINIT(&threads);
    return caller ? caller : tid;
}
