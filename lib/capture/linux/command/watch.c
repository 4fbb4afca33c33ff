#include "capture/linux/command/watch.h"

#include "capture/linux/command/conflicts.h"
#include "capture/linux/command/go_exit.h"
#include "capture/linux/stop/tracer.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum {
    TRACE_OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                    PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD,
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
    struct tracer_watcher watcher;
    /* The child's own, which must run on the tracer while that may be capturing a crash. */
    void (*told_to_end)(void *context, int number);
    void *child_context;
    int ending;
    pid_t btsnap;
    struct conflicts conflicts;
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

static bool status_lists_signal(struct watch *watch, const char *key, int number)
{
    return proc_status_number(buffer_string(&watch->status), key, 16) & proc_signal_bit(number);
}

/* A signal to the whole group must not end the command before btsnap has acted on its own. */
static void inspect_ending(struct watch *watch, int number)
{
    if (child_signal_asks_to_end(number) && proc_read(watch->btsnap, "status", &watch->status) &&
        (status_lists_signal(watch, "ShdPnd", number) ||
         (watch->request->child->endings & proc_signal_bit(number)))) {
        watch->told_to_end(watch->child_context, number);
    }
}

static void inspect_signal(struct watch *watch, pid_t tid, int number)
{
    const struct fatal_signal *fatal = find_fatal_signal(number);
    if (fatal && proc_read(tid, "status", &watch->status) &&
        !status_lists_signal(watch, "SigCgt", number) &&
        !status_lists_signal(watch, "SigIgn", number)) {
        report_crash(watch, tid, fatal);
    }
}

static bool handle_stop(void *context, pid_t tid, struct tracee_stop stop)
{
    struct watch *watch = context;
    if (stop.event == PTRACE_EVENT_EXIT) {
        inspect_exit(watch, tid);
    }
    inspect_ending(watch, stop.signal);
    inspect_signal(watch, tid, stop.signal);
    return stop.event != PTRACE_EVENT_EXEC || inspect_program(watch, tid);
}

static void handle_end(void *context, pid_t tid)
{
    struct watch *watch = context;
    pid_t *crashed = find_crashed(watch, tid);
    if (crashed) {
        *crashed = watch->crashed.items[--watch->crashed.count];
    }
}

static void begin_watch(void *argument)
{
    struct watch *watch = argument;
    /* A thread of btsnap would take the command's exit status for its own. */
    watch->succeeded =
        tracer_pid() != 0 && tracer_attach(watch->request->child->pid, TRACE_OPTIONS);
    if (watch->succeeded) {
        tracer_watch(&watch->watcher);
    } else {
        error_set(watch->error,
                  "cannot trace the command: %s: --on-crash needs ptrace, and no other tracer",
                  strerror(tracer_pid() ? errno : EPERM));
    }
}

static void end_watch(UNUSED void *argument)
{
    tracer_watch(NULL);
}

static void act_on_ending(void *argument)
{
    const struct watch *watch = argument;
    watch->told_to_end(watch->child_context, watch->ending);
}

static void pass_ending_to_tracer(void *context, int number)
{
    struct watch *watch = context;
    watch->ending = number;
    tracer_run(watch->request->child->pid, act_on_ending, watch, false, watch->error);
}

bool watch_for_crashes(const struct watch_request *request, struct error *error)
{
    struct child *child = request->child;
    struct watch watch = {.request = request,
                          .error = error,
                          .conflicts.notices = request->notices,
                          .told_to_end = child->told_to_end,
                          .child_context = child->context,
                          .btsnap = getpid()};
    watch.watcher = (struct tracer_watcher){handle_stop, handle_end, &watch};
    if (!tracer_run(child->pid, begin_watch, &watch, false, error) || !watch.succeeded) {
        return false;
    }
    child->told_to_end = pass_ending_to_tracer;
    child->context = &watch;
    child_release(child);
    child_await(child, request->deadline);
    tracer_run(child->pid, end_watch, NULL, false, error);
    child->told_to_end = watch.told_to_end;
    child->context = watch.child_context;
    conflicts_deinit(&watch.conflicts);
    VECTOR_DEINIT(&watch.crashed);
    buffer_deinit(&watch.status);
    return true;
}
