#include "capture/linux/stop/user_stop.h"

#include "capture/linux/stop/tracer.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TIMER_PERIOD = 500 * 1000, USER_MODE_PATIENCE = 500 * NANOSECONDS_PER_MILLISECOND };

/* A signal that the thread ignores and does not block; zero if there is none. */
static int spare_signal(pid_t tid)
{
    char status[PROC_TEXT_SIZE];
    if (!proc_read_text(tid, "status", status)) {
        return 0;
    }
    uint64_t spare = proc_ignored_signals(status) & ~proc_status_number(status, "SigBlk", 16);
    return spare & proc_signal_bit(SIGURG)     ? SIGURG
           : spare & proc_signal_bit(SIGWINCH) ? SIGWINCH
                                               : 0;
}

/*
 * It repeats, which is harmless: a stopped thread uses no processor time. A timer that disables
 * itself, by PERF_EVENT_IOC_REFRESH, hangs the whole machine on some releases of Linux 6.16
 * and 6.17.
 */
static int open_timer(pid_t tid)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = TIMER_PERIOD,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

enum user_stop user_stop_request(struct live_thread *thread)
{
    pid_t tid = thread->tid;
    int number = spare_signal(tid);
    AUTO_CLOSE int timer = number ? open_timer(tid) : -1;
    struct tracee_stop stop;
    if (timer < 0 || fcntl(timer, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) != 0 ||
        fcntl(timer, F_SETSIG, number) != 0 || fcntl(timer, F_SETFL, O_ASYNC) != 0 ||
        (!tracer_attach(tid, 0) && tracee_poll(tid, &stop) == TRACEE_GONE) ||
        ioctl(timer, PERF_EVENT_IOC_ENABLE, 0) != 0) {
        return USER_STOP_UNAVAILABLE;
    }
    for (uint64_t start = monotonic_nanoseconds();
         monotonic_nanoseconds() - start < USER_MODE_PATIENCE; tracer_wait()) {
        /* A thread in its stop shows as blocked too, so that is asked about last. */
        struct proc_call running = thread->call;
        bool has_blocked = !live_thread_read_call(thread) || thread->call.blocked;
        if (tracee_poll(tid, &stop) == TRACEE_STOPPED) {
            thread->call = running;
            return USER_STOP_DONE;
        }
        if (has_blocked) {
            return USER_STOP_BLOCKED;
        }
    }
    return USER_STOP_LATE;
}
