#include "capture/linux/command/watch.h"

#include "capture/linux/command/conflicts.h"
#include "capture/linux/command/go_exit.h"
#include "capture/linux/command/restarts.h"
#include "capture/linux/stop/tracee.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TRACE_OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                    PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD,
    SYSCALL_STOP = SIGTRAP | 0x80,
    EVENT_SHIFT = 16,
    /* Between looks at the clock and at btsnap's own signals. */
    EVENT_BATCH = 64,
};

struct fatal_signal {
    const char *name;
    int number;
    bool has_address;
};

/* Those that dump core. */
static const struct fatal_signal fatal_signals[] = {
    {"SIGSEGV", SIGSEGV, true},  {"SIGBUS", SIGBUS, true},    {"SIGILL", SIGILL, true},
    {"SIGFPE", SIGFPE, true},    {"SIGABRT", SIGABRT, false}, {"SIGTRAP", SIGTRAP, false},
    {"SIGQUIT", SIGQUIT, false}, {"SIGSYS", SIGSYS, false},   {"SIGXCPU", SIGXCPU, false},
    {"SIGXFSZ", SIGXFSZ, false},
};

struct watch {
    const struct watch_request *request;
    struct error *error;
    bool succeeded, has_seen_go;
    pid_t tracer;
    struct conflicts conflicts;
    struct restarts restarts;
    struct buffer status;
    struct pid_list crashed; /* until they are gone: a second thread may fault as well */
};

static const struct fatal_signal *find_fatal_signal(int number)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        if (fatal_signals[i].number == number) {
            return &fatal_signals[i];
        }
    }
    return NULL;
}

static pid_t *find_crashed(const struct watch *watch, pid_t pid)
{
    for (size_t i = 0; i < watch->crashed.count; i++) {
        if (watch->crashed.items[i] == pid) {
            return &watch->crashed.items[i];
        }
    }
    return NULL;
}

static void report_crash(struct watch *watch, pid_t tid, const struct fatal_signal *fatal)
{
    pid_t pid = (pid_t)proc_status_number(buffer_string(&watch->status), "Tgid", 10);
    siginfo_t info;
    if (find_crashed(watch, pid) || !tracee_request(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)&info)) {
        return;
    }
    VECTOR_PUSH(&watch->crashed, pid);
    struct live_crash crash = {
        .tid = tid, .signal = fatal->name, .origin = {true, info.si_code, info.si_pid}};
    if (fatal->has_address && info.si_code > SI_USER && info.si_code != SI_KERNEL) {
        crash.has_fault_address = true;
        crash.fault_address = (uintptr_t)info.si_addr;
    }
    watch->request->crashed(watch->request->context, pid, &crash);
}

static void inspect_exit(struct watch *watch, pid_t tid)
{
    if (!go_exit_may_be_panic(tid) || !proc_read(tid, "status", &watch->status)) {
        return;
    }
    pid_t pid = (pid_t)proc_status_number(buffer_string(&watch->status), "Tgid", 10);
    if (!find_crashed(watch, pid)) {
        VECTOR_PUSH(&watch->crashed, pid);
        watch->request->crashed(watch->request->context, pid,
                                &(struct live_crash){.tid = go_exit_find_caller(tid)});
    }
}

/* Returns whether to keep tracing it. */
static bool inspect_program(struct watch *watch, pid_t pid)
{
    struct program_traits traits = conflicts_examine(&watch->conflicts, pid);
    /* A Go program's children inherit its options. */
    watch->has_seen_go |= traits.is_go;
    if (watch->has_seen_go) {
        tracee_request(PTRACE_SETOPTIONS, pid, 0,
                       TRACE_OPTIONS | (traits.is_go ? PTRACE_O_TRACEEXIT : 0));
    }
    return !traits.calls_ptrace;
}

/* A signal to the whole process group must not end the command before btsnap has acted on its own.
 */
static void inspect_ending(struct watch *watch, int number)
{
    struct child *child = watch->request->child;
    sigset_t pending;
    if (child_signal_asks_to_end(number) && sigpending(&pending) == 0 &&
        sigismember(&pending, number)) {
        child->told_to_end(child->context, number);
    }
}

static bool status_lists_signal(struct watch *watch, const char *key, int number)
{
    return proc_status_number(buffer_string(&watch->status), key, 16) >> (number - 1) & 1;
}

/* Returns the request to deliver it with. */
static int inspect_signal(struct watch *watch, pid_t tid, int number)
{
    if (!proc_read(tid, "status", &watch->status) || status_lists_signal(watch, "SigCgt", number)) {
        restarts_forget(&watch->restarts, tid);
        return PTRACE_CONT;
    }
    if (status_lists_signal(watch, "SigIgn", number) || number == SIGCHLD || number == SIGURG ||
        number == SIGWINCH || number == SIGCONT) {
        return restarts_hide_interruption(&watch->restarts, tid);
    }
    const struct fatal_signal *fatal = find_fatal_signal(number);
    if (fatal) {
        report_crash(watch, tid, fatal);
    }
    return PTRACE_CONT;
}

static void handle_stop(struct watch *watch, pid_t tid, int status)
{
    struct child *child = watch->request->child;
    int event = status >> EVENT_SHIFT;
    int number = WSTOPSIG(status);
    bool job_control = event == PTRACE_EVENT_STOP && number != SIGTRAP;
    if (tid == child->pid) {
        child->stopped = job_control;
    }
    int request = PTRACE_CONT;
    int delivered = 0;
    if (job_control) {
        restarts_forget(&watch->restarts, tid);
        request = PTRACE_LISTEN;
    } else if (event == PTRACE_EVENT_STOP) {
        /* A new thread's first stop, or the one that SIGCONT brings to every thread. */
        request = restarts_hide_interruption(&watch->restarts, tid);
    } else if (event == PTRACE_EVENT_EXEC) {
        request = inspect_program(watch, tid) ? PTRACE_CONT : PTRACE_DETACH;
    } else if (event == PTRACE_EVENT_EXIT) {
        inspect_exit(watch, tid);
    } else if (number == SYSCALL_STOP) {
        request = restarts_follow_call(&watch->restarts, tid);
    } else if (event == 0) {
        inspect_ending(watch, number);
        request = inspect_signal(watch, tid, number);
        delivered = number;
    }
    /* Only a child that was let go of can stop without being traced. */
    if (!tracee_request(request, tid, 0, (uintptr_t)delivered)) {
        child_note_status(child, tid, status);
    }
}

/* False when nothing had happened. */
static bool handle_event(struct watch *watch)
{
    int status;
    pid_t tid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL);
    if (tid <= 0) {
        return false;
    }
    if (WIFSTOPPED(status)) {
        handle_stop(watch, tid, status);
        return true;
    }
    child_note_status(watch->request->child, tid, status);
    restarts_forget(&watch->restarts, tid);
    pid_t *crashed = find_crashed(watch, tid);
    if (crashed) {
        *crashed = watch->crashed.items[--watch->crashed.count];
    }
    return true;
}

static void *trace(void *argument)
{
    struct watch *watch = argument;
    struct child *child = watch->request->child;
    watch->tracer = gettid();
    if (!tracee_request(PTRACE_SEIZE, child->pid, 0, TRACE_OPTIONS)) {
        error_set(watch->error,
                  "cannot trace the command: %s: --on-crash needs ptrace, and no other tracer",
                  strerror(errno));
        return NULL;
    }
    watch->succeeded = true;
    child_release(child);
    for (;;) {
        unsigned handled = 0;
        while (handled < EVENT_BATCH && handle_event(watch)) {
            handled++;
        }
        uint64_t now = monotonic_nanoseconds();
        if (child->ended || now >= watch->request->deadline) {
            return NULL;
        }
        child_relay_signals(child, handled < EVENT_BATCH ? watch->request->deadline - now : 0);
    }
}

/* A thread of its own, because a tracer's exit lets go of every tracee without stopping any. */
bool watch_for_crashes(const struct watch_request *request, struct error *error)
{
    struct watch watch = {
        .request = request, .error = error, .conflicts.notices = request->notices};
    pthread_t thread;
    errno = pthread_create(&thread, NULL, trace, &watch);
    if (errno != 0) {
        return error_set_errno(error, "cannot start a thread");
    }
    pthread_join(thread, NULL);
    /* A join returns a moment before the kernel lets go. */
    while (tgkill(getpid(), watch.tracer, 0) == 0) {
        sched_yield();
    }
    conflicts_deinit(&watch.conflicts);
    VECTOR_DEINIT(&watch.restarts);
    VECTOR_DEINIT(&watch.crashed);
    buffer_deinit(&watch.status);
    return watch.succeeded;
}
