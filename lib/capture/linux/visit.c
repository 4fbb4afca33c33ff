#include "capture/linux/visit.h"

#include "capture/linux/process/module_check.h"
#include "capture/linux/process/recover.h"
#include "capture/linux/process/refusal.h"
#include "capture/linux/sample/profile.h"
#include "capture/linux/stop/choice.h"
#include "capture/linux/stop/guard.h"
#include "capture/linux/stop/repair.h"
#include "capture/linux/stop/tracer.h"
#include "capture/linux/stop/user_stop.h"
#include "target/symbol_hints.h"

#include <errno.h>

enum {
    /* A thread in an uninterruptible sleep may never stop; one that is runnable soon will. */
    SLEEPER_DEADLINE = 20 * NANOSECONDS_PER_MILLISECOND,
    RUNNER_DEADLINE = 2 * NANOSECONDS_PER_SECOND,
    /* One that is on a processor stops sooner than a sleeping tracer would wake. */
    SPIN_TIME = 30 * 1000,
    COPY_ATTEMPTS = 100,
    WALK_ATTEMPTS = 4,
};

#define NOTE_RESTLESS "not stopped, and never still for long enough to be read"

/* A thread, its stack or its code may be newer than the mappings. */
static void cover_with_mappings(struct process *process, const struct live_thread *thread)
{
    const struct mappings *mappings = &process->capture.snapshot.mappings;
    const struct registers *registers = &thread->record.registers;
    const struct mapping *stack =
        mappings_find(mappings, registers_get(registers, process->arch->sp));
    bool covered = stack && (stack->flags & MAPPING_WRITE) &&
                   mappings_is_code(mappings, registers_get(registers, process->arch->pc));
    if (!covered && registers->known && process->maps_time < thread->seen_time) {
        process_read_mappings(process);
    }
}

void visit_plan_copy(struct process *process, struct live_thread *thread)
{
    cover_with_mappings(process, thread);
    struct extent extent = live_thread_stack_extent(thread, &process->capture);
    live_thread_make_room(thread, &process->copies, extent.size);
    thread->copy_address = extent.address;
    thread->copy_size = extent.size;
}

/* The state and the call were read at different times: the call is the later. */
static const char *state_of(const struct live_thread *thread)
{
    if (!live_thread_is_asleep(thread) && !thread->stuck) {
        return proc_state_name('R');
    }
    bool fell_asleep = thread->call.blocked && thread->stat.state == 'R';
    return fell_asleep ? proc_state_name('S') : proc_state_name(thread->stat.state);
}

void visit_read_proc(struct process *process, struct live_thread *thread)
{
    thread->was_stopped = thread->remembered = false;
    thread->switches = live_thread_read_schedule(thread).switches;
    if (!live_thread_read_call(thread)) {
        return;
    }
    if (choice_leaves_out(process, thread)) {
        thread->phase = THREAD_SKIPPED;
    } else if (choice_prefers_stop(process, thread)) {
        thread->phase = THREAD_UNSEEN;
    } else {
        thread->seen_time = monotonic_nanoseconds();
        live_thread_use_call(thread, process->arch);
        thread->record.state = state_of(thread);
        thread->record.note = choice_note(process, thread);
        thread->phase = THREAD_CALL_READ;
    }
}

bool visit_copy_blocked(struct process *process, struct live_thread *thread)
{
    thread->phase = THREAD_COPIED;
    visit_plan_copy(process, thread);
    process_read_stacks(process, &thread, 1);
    module_check_copies(process, &thread, 1);
    if (!thread->call.blocked) {
        thread->switches = 0;
        return true;
    }
    if (!live_thread_is_still(thread)) {
        return false;
    }
    live_thread_recall(thread, process->arch);
    return true;
}

void visit_blocked(struct process *process, struct live_thread *thread)
{
    for (unsigned attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        visit_read_proc(process, thread);
        if (thread->phase != THREAD_CALL_READ || visit_copy_blocked(process, thread)) {
            return;
        }
    }
    thread->switches = 0;
    thread->copy_size = 0;
    thread->record.registers = (struct registers){0};
    thread->record.note = NOTE_RESTLESS;
}

static void mark_stopped(struct live_thread *thread)
{
    thread->record.note = NULL;
    thread->record.state = thread->stop.job_control ? proc_state_name('T') : state_of(thread);
    thread->phase = THREAD_STOPPED;
    thread->was_stopped = true;
    thread->remembered = false;
    thread->switches = 0;
    thread->seen_time = monotonic_nanoseconds();
}

void visit_interrupt(struct process *process, struct live_thread *thread)
{
    thread->stop = (struct tracee_stop){0};
    if (repair_read_registers(thread->tid, &thread->record)) {
        mark_stopped(thread);
        return;
    }
    guard_others(process, thread);
    if (process->refused) {
        thread->phase = THREAD_SKIPPED;
        return;
    }
    enum user_stop outcome =
        stop_loses_argument(process->arch) && !thread->call.blocked && !process->crash
            ? user_stop_request(thread)
            : USER_STOP_UNAVAILABLE;
    if (outcome == USER_STOP_BLOCKED || outcome == USER_STOP_LATE) {
        thread->stuck = outcome == USER_STOP_LATE;
        thread->phase = thread->phase == THREAD_GONE ? THREAD_GONE : THREAD_BLOCKED;
        return;
    }
    if (outcome == USER_STOP_DONE || tracer_interrupt(thread->tid)) {
        thread->phase = THREAD_INTERRUPTED;
        return;
    }
    int cause = errno;
    if (process->has_lasting_tracer && thread->call.blocked &&
        refusal_is_by_other_run(thread->tid)) {
        thread->stuck = thread->has_other_tracer = true;
        thread->phase = THREAD_BLOCKED;
    } else if (cause != ESRCH && live_thread_read_stat(thread) && thread->stat.virtual_size > 0) {
        process->refused = thread->tid;
        process->refusal_error = cause;
        thread->phase = THREAD_SKIPPED;
    } else {
        /* One that is on its way out is refused too. */
        thread->phase = THREAD_GONE;
    }
}

/* Spares most threads a second reading of their registers. */
static bool may_be_cut_short(const struct arch *arch, const struct thread *record)
{
    return stop_loses_argument(arch) ||
           (record->syscall && call_kind_of(record->syscall)->effect != STOP_HARMLESS);
}

static void read_stopped(struct process *process, struct live_thread *thread)
{
    const struct arch *arch = process->arch;
    struct thread *record = &thread->record;
    record->registers = (struct registers){0};
    record->syscall = NULL;
    mark_stopped(thread);
    /* After a crash, the watch deals with each stop. */
    thread->held = !process->crash;
    if (!tracee_read_registers(thread->tid, arch, record)) {
        return;
    }
    if (process->capture.snapshot.has_values) {
        tracee_keep_float_registers(&process->capture.snapshot, record);
    }
    if (thread->held && may_be_cut_short(arch, record)) {
        repair_examine(thread->tid, arch, &thread->stop);
    }
    /* Not every kernel shows a stopped thread's call. */
    if (!record->syscall && thread->call.number != PROC_NO_CALL &&
        thread->call.sp == registers_get(&record->registers, arch->sp)) {
        record->syscall = arch_syscall_name(arch, (uint64_t)thread->call.number);
        memcpy(record->syscall_arguments, thread->call.arguments, sizeof(thread->call.arguments));
    }
    if (process->capture.run->options->running_only && profile_is_between_sleeps(process, record)) {
        thread->phase = THREAD_SKIPPED;
    }
    if (!process->signature_mask_read) {
        process->signature_mask = tracee_signature_mask(thread->tid, arch);
        process->signature_mask_read = true;
    }
    process->capture.snapshot.pointer_signature_mask = process->signature_mask;
}

void visit_await(struct process *process, struct live_thread *thread, uint64_t interrupt_time,
                 uint64_t patience)
{
    enum tracee_state state;
    while ((state = tracee_poll(thread->tid, &thread->stop)) == TRACEE_RUNNING) {
        uint64_t waited = monotonic_nanoseconds() - interrupt_time;
        if (waited >= SLEEPER_DEADLINE) {
            if (!live_thread_read_stat(thread)) {
                return;
            }
            if (thread->stat.state == 'D' || waited >= patience) {
                if (!thread->call.blocked) {
                    repair_expect_stop(thread->tid);
                }
                process->time_on_stuck += waited;
                thread->stuck = true;
                thread->phase = THREAD_BLOCKED;
                return;
            }
        }
        if (waited >= SPIN_TIME) {
            tracer_wait();
        }
    }
    repair_forget_expected(thread->tid);
    if (state == TRACEE_GONE) {
        thread->phase = THREAD_GONE;
    } else {
        read_stopped(process, thread);
    }
}

bool visit_must_walk_now(const struct process *process, const struct live_thread *thread)
{
    return thread->record.registers.known &&
           (process->reads_layout_in_pause ||
            capture_needs_pause(&process->capture, &thread->record));
}

void visit_copied(struct process *process, struct live_thread *thread)
{
    thread->phase = THREAD_COPIED;
    if (visit_must_walk_now(process, thread)) {
        visit_walk(process, thread);
    } else {
        capture_observe(&process->capture, &thread->record, thread->copy_address,
                        (struct bytes){thread->copy, thread->copy_size});
    }
}

void visit_stopped(struct process *process, struct live_thread *const *threads, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        visit_plan_copy(process, threads[index]);
    }
    process_read_stacks(process, threads, count);
    module_check_copies(process, threads, count);
    for (size_t index = 0; index < count; index++) {
        visit_copied(process, threads[index]);
    }
}

void visit_release(const struct process *process, struct live_thread *thread)
{
    if (thread->held) {
        /* With no way to see that it sleeps, each sample would start its timeout anew. */
        tracer_release(thread->tid, thread->stop,
                       process->folder.hides_calls && process->capture.run->options->sampling);
        thread->held = false;
    }
}

void visit_walk(struct process *process, struct live_thread *thread)
{
    if (thread->copy_size > 0) {
        recorder_add_block(&process->capture.recorder, thread->copy_address,
                           (struct bytes){thread->copy, thread->copy_size});
        thread->copy_capacity = 0; /* the recorder has it now */
    }
    capture_walk(&process->capture, &thread->record);
    if (!thread->was_stopped && recover_register(process, thread)) {
        capture_walk(&process->capture, &thread->record);
    }
    if (process->reads_layout_in_pause) {
        symbol_hints_record(&process->capture.target, &thread->record.stack);
    }
    thread->phase = THREAD_WALKED;
    if (thread->was_stopped && process->capture.run->options->sampling) {
        live_thread_remember(thread);
    }
}

static void stop_alone(struct process *process, struct live_thread *thread)
{
    struct snapshot *snapshot = &process->capture.snapshot;
    uint64_t start = monotonic_nanoseconds();
    visit_interrupt(process, thread);
    if (thread->phase == THREAD_INTERRUPTED) {
        visit_await(process, thread, start, RUNNER_DEADLINE);
    }
    if (thread->phase == THREAD_STOPPED) {
        capture_refresh(&process->capture);
        visit_stopped(process, &thread, 1);
    }
    /* In a pause of all threads, it waits with the rest. */
    if (thread->held && process->is_rolling) {
        guard_before_release(process, thread);
        visit_release(process, thread);
        snapshot->pause = max_u64(snapshot->pause, monotonic_nanoseconds() - start);
    }
}

/* Leaves it THREAD_WALKED, THREAD_GONE, or THREAD_UNSEEN if it is to be stopped. */
static void read_in_place(struct process *process, struct live_thread *thread)
{
    for (unsigned attempt = 1;; attempt++) {
        visit_blocked(process, thread);
        if (thread->phase != THREAD_COPIED) {
            return;
        }
        bool reads_live = visit_must_walk_now(process, thread);
        capture_refresh(&process->capture);
        visit_walk(process, thread);
        if (!reads_live || live_thread_is_still(thread)) {
            return;
        }
        if (attempt == WALK_ATTEMPTS) {
            thread->record.registers = (struct registers){0};
            thread->record.note = NOTE_RESTLESS;
            return;
        }
    }
}

void visit_alone(struct process *process, struct live_thread *thread)
{
    for (unsigned attempt = 0; attempt < WALK_ATTEMPTS; attempt++) {
        /* If it was told to stop, /proc would show that stop as a sleep. */
        if (attempt > 0 || thread->phase != THREAD_UNSEEN || !repair_expects_stop(thread->tid)) {
            read_in_place(process, thread);
        }
        if (thread->phase == THREAD_WALKED && !choice_wants_stop(process, thread)) {
            return;
        }
        /* If it has run since, it may be in a call that must not be stopped. */
        if (thread->phase == THREAD_UNSEEN ||
            (thread->phase == THREAD_WALKED && live_thread_is_still(thread))) {
            stop_alone(process, thread);
        }
        if (thread->phase == THREAD_COPIED) {
            visit_walk(process, thread);
        }
        if (thread->was_stopped || thread->phase == THREAD_GONE ||
            thread->phase == THREAD_SKIPPED) {
            return;
        }
    }
    if (thread->phase == THREAD_BLOCKED) {
        read_in_place(process, thread);
    }
}
