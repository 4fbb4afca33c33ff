#include "capture/linux/stop/repair.h"

#include "capture/linux/stop/rest.h"
#include "capture/linux/stop/sleeps.h"
#include "capture/linux/stop/stopped_call.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>

enum {
    REPAIR_LIMIT = 4096,
    /* A restarted wait may end 1 ms late, or 1% of its timeout, before it needs our own timer. */
    TOLERATED_DELAY = NANOSECONDS_PER_MILLISECOND,
    TOLERATED_SHARE = 100,
    /* For how long a wait whose timeout cannot be read is restarted. */
    UNKNOWN_TIMEOUT_PATIENCE = NANOSECONDS_PER_SECOND,
    /* ERESTARTSYS to ERESTART_RESTARTBLOCK, in include/linux/errno.h of Linux 6.1. */
    FIRST_RESTART_ERROR = 512,
    LAST_RESTART_ERROR = 516,
};

enum repair_phase {
    REPAIR_EXPECTED, /* told to stop */
    REPAIR_PLANNED,  /* stopped, with its own registers */
    REPAIR_ARMED,    /* on its way into the call */
    REPAIR_ENTERED,
    REPAIR_SIGPIPE, /* done, but the SIGPIPE that the second call raised must be dropped */
};

struct repair {
    pid_t tid;
    enum repair_phase phase;
    const struct arch *arch;
    struct register_block own; /* as the first call left them */
    struct registers registers;
    uint64_t thread_pointer;
    struct system_call call;
    int64_t result; /* so far */
    struct call_rest rest;
    uint64_t wait_start; /* when its timeout began to run; zero if not known */
    uint64_t restart_time;
    bool follows;       /* trace the second call until it returns, not only until it starts */
    bool was_timed_out; /* by the tracer */
};

static struct repair *repairs[REPAIR_LIMIT];
static size_t repair_count;

static struct repair *find(pid_t tid)
{
    for (size_t index = 0; index < repair_count; index++) {
        if (repairs[index]->tid == tid) {
            return repairs[index];
        }
    }
    return NULL;
}

static struct repair *add(pid_t tid)
{
    static struct repair storage[REPAIR_LIMIT];
    if (repair_count == REPAIR_LIMIT) {
        return NULL;
    }
    struct repair **place = &repairs[repair_count];
    *place = *place ? *place : &storage[repair_count];
    repair_count++;
    **place = (struct repair){.tid = tid};
    return *place;
}

/* Swaps, so that the entries past the count are the free ones. */
static void drop(struct repair *repair)
{
    size_t index = 0;
    while (repairs[index] != repair) {
        index++;
    }
    repairs[index] = repairs[--repair_count];
    repairs[repair_count] = repair;
}

/* Whether the thread would have gone on with its call, had it not been traced. */
static bool is_invisible(pid_t tid, const struct tracee_stop *stop)
{
    return !stop->job_control && (!stop->signal || tracee_ignores(tid, stop->signal));
}

static void begin(pid_t tid, const struct arch *arch, const struct tracee_stop *stop)
{
    struct repair *repair = arch ? add(tid) : NULL;
    if (!repair) {
        return;
    }
    repair->arch = arch;
    struct thread record = {0};
    bool is_cut = register_block_read(&repair->own, tid, arch) &&
                  stopped_call_read(tid, arch, &repair->own, &repair->call);
    repair->result = is_cut ? stopped_call_result(arch, &repair->own) : 0;
    if (!is_cut || !is_invisible(tid, stop) ||
        !rest_find(tid, arch, &repair->call, repair->result, &repair->rest) ||
        !tracee_read_registers(tid, arch, &record)) {
        drop(repair);
        return;
    }
    repair->phase = REPAIR_PLANNED;
    repair->registers = record.registers;
    repair->thread_pointer = record.thread_pointer;
    bool is_timed = repair->rest.timeout != NO_TIMEOUT;
    repair->wait_start = is_timed ? sleeps_start_of_last(tid) : 0;
    /* A call that has slept for that long has ended by itself: this is the next one. */
    if (is_timed && monotonic_nanoseconds() - repair->wait_start > repair->rest.timeout) {
        repair->wait_start = 0;
    }
}

static void restore(struct repair *repair)
{
    register_block_set_word(&repair->own, repair->arch,
                            repair->arch->linux_registers.syscall_result, (uint64_t)repair->result);
    register_block_write(&repair->own, repair->tid);
    repair->phase = REPAIR_PLANNED;
}

static bool is_interruption(int64_t result)
{
    return result == -EINTR || (-result >= FIRST_RESTART_ERROR && -result <= LAST_RESTART_ERROR);
}

/* Merges the result of the second call into that of the first. Returns whether more may be left. */
static bool add_result(struct repair *repair, int64_t result)
{
    uint64_t now = monotonic_nanoseconds();
    bool timed_out = !repair->was_timed_out && now - repair->restart_time >= repair->rest.timeout;
    if (repair->rest.kind == REST_WHOLE) {
        result = is_interruption(result) ? -EINTR : result;
        repair->result = repair->rest.is_connect && result == -EALREADY ? -EINPROGRESS : result;
    } else if (repair->rest.kind == REST_PIECE && result > 0) {
        repair->result += result;
    } else {
        return is_interruption(result);
    }
    repair->wait_start = result > 0 ? 0 : repair->wait_start;
    return result == -EINTR || (result > 0 && !timed_out);
}

/* Returns whether the repair goes on. */
static bool leave_call(struct repair *repair)
{
    struct register_block block;
    if (!register_block_read(&block, repair->tid, repair->arch)) {
        return false;
    }
    int64_t result = stopped_call_result(repair->arch, &block);
    bool may_go_on = add_result(repair, result);
    restore(repair);
    if (result == -EPIPE && repair->rest.may_raise_sigpipe) {
        repair->phase = REPAIR_SIGPIPE;
        return true;
    }
    return may_go_on &&
           rest_find(repair->tid, repair->arch, &repair->call, repair->result, &repair->rest);
}

/* Returns whether the repair goes on. */
static bool advance(struct repair *repair, struct tracee_stop *stop)
{
    /* It is being killed, or another thread has taken over its id by calling exec. */
    if (stop->event && stop->event != PTRACE_EVENT_STOP) {
        return false;
    }
    switch (repair->phase) {
    case REPAIR_ARMED:
        stop->is_entering = stop->at_call;
        if (stop->at_call) {
            repair->phase = REPAIR_ENTERED;
            return repair->follows;
        }
        restore(repair);
        return is_invisible(repair->tid, stop);
    case REPAIR_ENTERED:
        return stop->at_call && leave_call(repair);
    case REPAIR_SIGPIPE:
        stop->is_entering = stop->at_call;
        stop->signal = stop->signal == SIGPIPE ? 0 : stop->signal;
        return false;
    default:
        return true;
    }
}

void repair_examine(pid_t tid, const struct arch *arch, struct tracee_stop *stop)
{
    repair_forget_expected(tid);
    struct repair *repair = find(tid);
    if (repair) {
        if (!advance(repair, stop)) {
            drop(repair);
        }
    } else if (tracee_stop_may_interrupt(stop)) {
        begin(tid, arch ? arch : tracee_arch(tid), stop);
    }
}

/* Whether the kernel's own timer, which started again with the call, would be noticeably late. */
static bool needs_timer(const struct repair *repair)
{
    return repair->rest.timeout != NO_TIMEOUT &&
           repair->restart_time - repair->wait_start >
               max_u64(TOLERATED_DELAY, repair->rest.timeout / TOLERATED_SHARE);
}

/* Sets the registers so that the thread makes the second call. False if its timeout has passed. */
static bool arm(struct repair *repair, bool may_recur)
{
    const struct call_rest *rest = &repair->rest;
    repair->restart_time = monotonic_nanoseconds();
    repair->wait_start = repair->wait_start ? repair->wait_start : repair->restart_time;
    uint64_t waited = repair->restart_time - repair->wait_start;
    if (waited >= rest->timeout || (rest->timeout_unknown && waited > UNKNOWN_TIMEOUT_PATIENCE)) {
        if (rest->kind == REST_WHOLE && !rest->timeout_unknown) {
            repair->result = rest->timeout_result;
            restore(repair);
        }
        return false;
    }
    bool is_timed = rest->timeout != NO_TIMEOUT || rest->timeout_unknown;
    repair->follows = rest->kind != REST_WHOLE || rest->is_connect || needs_timer(repair) ||
                      (is_timed && may_recur);
    repair->was_timed_out = false;
    repair->phase = REPAIR_ARMED;
    struct register_block block = repair->own;
    block.bytes.data = (const uint8_t *)block.storage;
    stopped_call_rewind(repair->arch, &block,
                        rest->kind == REST_WHOLE ? &repair->call : &rest->call);
    return register_block_write(&block, repair->tid);
}

bool repair_continue(pid_t tid, bool may_recur)
{
    struct repair *repair = find(tid);
    if (repair && repair->phase == REPAIR_PLANNED && !arm(repair, may_recur)) {
        drop(repair);
        return false;
    }
    return repair != NULL;
}

void repair_expect_stop(pid_t tid)
{
    if (!find(tid)) {
        add(tid);
    }
}

void repair_forget_expected(pid_t tid)
{
    if (repair_expects_stop(tid)) {
        drop(find(tid));
    }
}

bool repair_is_under_way(pid_t tid)
{
    return find(tid) != NULL;
}

bool repair_expects_stop(pid_t tid)
{
    const struct repair *repair = find(tid);
    return repair && repair->phase == REPAIR_EXPECTED;
}

bool repair_read_registers(pid_t tid, struct thread *record)
{
    const struct repair *repair = find(tid);
    if (!repair || repair->phase == REPAIR_EXPECTED) {
        return false;
    }
    record->registers = repair->registers;
    record->thread_pointer = repair->thread_pointer;
    record->syscall = repair->call.name;
    memcpy(record->syscall_arguments, repair->call.arguments, sizeof(repair->call.arguments));
    return true;
}

bool repair_is_pending(void)
{
    return repair_count > 0;
}

uint64_t repair_check_deadlines(void)
{
    uint64_t now = monotonic_nanoseconds();
    uint64_t next = UINT64_MAX;
    for (size_t index = repair_count; index-- > 0;) {
        struct repair *repair = repairs[index];
        struct tracee_stop stop;
        if (tracee_poll(repair->tid, &stop) == TRACEE_GONE) {
            drop(repair);
        } else if (repair->phase == REPAIR_ENTERED && !repair->was_timed_out &&
                   needs_timer(repair)) {
            uint64_t deadline = repair->wait_start + repair->rest.timeout;
            repair->was_timed_out = now >= deadline && tracee_interrupt(repair->tid);
            next = now < deadline ? min_u64(next, deadline) : next;
        }
    }
    return next;
}
