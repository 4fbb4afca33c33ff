#include "capture/linux/visit.h"

#include "capture/linux/choice.h"
#include "capture/linux/tracer.h"
#include "capture/linux/transfer.h"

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

bool visit_read_call(struct process *process, struct live_thread *task)
{
    task->elusive = task_read_call(task) && !task->call.blocked && task->suspicion > 0 &&
                    !process->crash && !transfer_watch(task, &process->watch_time_left);
    transfer_note(task, process->arch);
    return task->phase != TASK_GONE;
}

/* A thread, its stack or its code may be newer than the mappings. */
static void cover_with_mappings(struct process *process, const struct live_thread *task)
{
    const struct mappings *mappings = &process->capture.snapshot.mappings;
    const struct registers *registers = &task->thread.registers;
    const struct mapping *stack =
        mappings_find(mappings, registers_get(registers, process->arch->sp));
    bool covered = stack && (stack->flags & MAPPING_WRITE) &&
                   mappings_is_code(mappings, registers_get(registers, process->arch->pc));
    if (!covered && registers->known && process->maps_time < task->seen_time) {
        process_read_mappings(process);
    }
}

static void plan_copy(struct process *process, struct live_thread *task)
{
    cover_with_mappings(process, task);
    struct extent extent = capture_stack_extent(&process->capture, &task->thread);
    task_make_room(task, &process->copies, extent.size);
    task->copy_address = extent.address;
    task->copy_size = extent.size;
}

/* The state and the call were read at different times: the call is the later. */
static const char *state_of(const struct live_thread *task)
{
    if (!task->call.blocked && !task->stuck) {
        return proc_state_name('R');
    }
    bool fell_asleep = task->call.blocked && task->stat.state == 'R';
    return fell_asleep ? proc_state_name('S') : proc_state_name(task->stat.state);
}

void visit_sight(struct process *process, struct live_thread *task)
{
    task->was_stopped = task->remembered = false;
    task->switches = task_read_schedule(task).switches;
    if (!visit_read_call(process, task)) {
        return;
    }
    if (choice_leaves_out(process, task) && task->suspicion == 0) {
        task->phase = TASK_SKIPPED;
    } else if (choice_prefers_stop(process, task)) {
        task->phase = TASK_UNSEEN;
    } else {
        task->seen_time = monotonic_nanoseconds();
        task_use_call(task, process->arch);
        task->thread.state = state_of(task);
        task->thread.note = choice_note(process, task);
        task->phase = TASK_SIGHTED;
    }
}

bool visit_copy_sighted(struct process *process, struct live_thread *task)
{
    task->phase = TASK_COPIED;
    plan_copy(process, task);
    process_read_stacks(process, &task, 1);
    if (!task->call.blocked) {
        task->switches = 0;
        return true;
    }
    if (!task_is_still(task)) {
        return false;
    }
    task_recall(task, process->arch);
    return true;
}

void visit_blocked(struct process *process, struct live_thread *task)
{
    for (unsigned attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        visit_sight(process, task);
        if (task->phase != TASK_SIGHTED || visit_copy_sighted(process, task)) {
            return;
        }
    }
    task->switches = 0;
    task->copy_size = 0;
    task->thread.registers = (struct registers){0};
    task->thread.note = NOTE_RESTLESS;
}

void visit_interrupt(struct process *process, struct live_thread *task)
{
    task->phase = TASK_INTERRUPTED;
    if (process->crash && tracee_interrupt(task->tid)) {
        return;
    }
    if (!tracee_seize(task->tid)) {
        /* One that is on its way out is refused too. */
        if (errno != ESRCH && task_read_stat(task) && task->stat.virtual_size > 0) {
            process->refused = task->tid;
            task->phase = TASK_SKIPPED;
        } else {
            task->phase = TASK_GONE;
        }
        return;
    }
    task->seized = true;
    tracee_interrupt(task->tid);
}

/* After job control the EINTR is not btsnap's doing. */
static void undo_eintr(const struct process *process, struct live_thread *task)
{
    if (!task->stop.job_control && tracee_undo_eintr(task->tid, process->arch, &task->call)) {
        task->repeated_sleep = task_read_sleeps(task) + 1;
    }
}

static void read_stopped(struct process *process, struct live_thread *task)
{
    const struct arch *arch = process->arch;
    struct thread *thread = &task->thread;
    thread->registers = (struct registers){0};
    thread->syscall = NULL;
    thread->note = NULL;
    thread->state = task->stop.job_control ? proc_state_name('T') : state_of(task);
    task->phase = TASK_STOPPED;
    task->was_stopped = true;
    task->remembered = false;
    task->switches = 0;
    task->seen_time = monotonic_nanoseconds();
    if (!tracee_read_registers(task->tid, arch, thread)) {
        return;
    }
    /* Not every kernel shows a stopped thread's call. */
    if (!thread->syscall && task->call.number != PROC_NO_CALL &&
        task->call.sp == registers_get(&thread->registers, arch->sp)) {
        thread->syscall = arch_syscall_name(arch, (uint64_t)task->call.number);
        memcpy(thread->syscall_arguments, task->call.arguments, sizeof(task->call.arguments));
    }
    /* On AArch64 a stop hides which call a thread was in. */
    if (call_can_repeat(thread->syscall, thread->syscall_arguments) ||
        (!thread->syscall && arch->linux_registers.syscall_number == REGISTER_NONE &&
         (int64_t)registers_get(&thread->registers, 0) == -EINTR)) {
        undo_eintr(process, task);
    }
    if (!process->signature_mask_read) {
        process->signature_mask = tracee_signature_mask(task->tid);
        process->signature_mask_read = true;
    }
    process->capture.snapshot.pointer_signature_mask = process->signature_mask;
}

void visit_await(struct process *process, struct live_thread *task, uint64_t interrupt_time,
                 uint64_t patience)
{
    enum tracee_state state;
    while ((state = tracee_poll(task->tid, &task->stop)) == TRACEE_RUNNING) {
        uint64_t waited = monotonic_nanoseconds() - interrupt_time;
        if (waited >= SLEEPER_DEADLINE) {
            if (!task_read_stat(task)) {
                return;
            }
            if (task->stat.state == 'D' || waited >= patience) {
                process->time_on_stuck += waited;
                task->stuck = true;
                task->phase = TASK_BLOCKED;
                return;
            }
        }
        if (waited >= SPIN_TIME) {
            tracer_wait();
        }
    }
    if (state == TRACEE_GONE) {
        task->phase = TASK_GONE;
    } else {
        read_stopped(process, task);
    }
}

bool visit_must_walk_now(const struct process *process, const struct live_thread *task)
{
    return task->thread.registers.known && capture_needs_pause(&process->capture, &task->thread);
}

void visit_stopped(struct process *process, struct live_thread *const *tasks, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        plan_copy(process, tasks[index]);
    }
    process_read_stacks(process, tasks, count);
    for (size_t index = 0; index < count; index++) {
        struct live_thread *task = tasks[index];
        task->phase = TASK_COPIED;
        if (visit_must_walk_now(process, task)) {
            visit_walk(process, task);
        } else {
            capture_observe(&process->capture, &task->thread);
        }
    }
}

void visit_release(const struct process *process, struct live_thread *task)
{
    if (!task->seized) {
        return;
    }
    if (!task->was_stopped) {
        /* It may have stopped after its deadline. */
        if (tracee_poll(task->tid, &task->stop) != TRACEE_STOPPED) {
            return;
        }
        undo_eintr(process, task);
    }
    tracee_release(task->tid, task->stop);
    task->seized = false;
}

void visit_walk(struct process *process, struct live_thread *task)
{
    if (task->copy_size > 0) {
        recorder_add_block(&process->capture.recorder, task->copy_address,
                           (struct bytes){task->copy, task->copy_size});
        task->copy_capacity = 0; /* the recorder has it now */
    }
    capture_walk(&process->capture, &task->thread);
    task->phase = TASK_WALKED;
    if (task->was_stopped && process->capture.run->options->sampling) {
        task_remember(task);
    }
}

static void stop_alone(struct process *process, struct live_thread *task)
{
    struct snapshot *snapshot = &process->capture.snapshot;
    uint64_t start = monotonic_nanoseconds();
    visit_interrupt(process, task);
    if (task->phase == TASK_INTERRUPTED) {
        visit_await(process, task, start, RUNNER_DEADLINE);
    }
    if (task->phase == TASK_STOPPED) {
        capture_refresh(&process->capture);
        visit_stopped(process, &task, 1);
        visit_release(process, task);
        snapshot->pause = max_u64(snapshot->pause, monotonic_nanoseconds() - start);
    }
}

/* Leaves it TASK_WALKED, TASK_GONE, or TASK_UNSEEN if it is to be stopped. */
static void read_in_place(struct process *process, struct live_thread *task)
{
    for (unsigned attempt = 1;; attempt++) {
        visit_blocked(process, task);
        if (task->phase != TASK_COPIED) {
            return;
        }
        bool reads_live = visit_must_walk_now(process, task);
        capture_refresh(&process->capture);
        visit_walk(process, task);
        if (!reads_live || task_is_still(task)) {
            return;
        }
        if (attempt == WALK_ATTEMPTS) {
            task->thread.registers = (struct registers){0};
            task->thread.note = NOTE_RESTLESS;
            return;
        }
    }
}

void visit_alone(struct process *process, struct live_thread *task)
{
    for (unsigned attempt = 0; attempt < WALK_ATTEMPTS; attempt++) {
        read_in_place(process, task);
        if (task->phase == TASK_WALKED && !choice_wants_stop(process, task)) {
            return;
        }
        /* If it has run since, it may be in a call that must not be stopped. */
        if (task->phase == TASK_UNSEEN || (task->phase == TASK_WALKED && task_is_still(task))) {
            stop_alone(process, task);
        }
        if (task->phase == TASK_COPIED) {
            visit_walk(process, task);
        }
        if (task->was_stopped || task->phase == TASK_GONE || task->phase == TASK_SKIPPED) {
            return;
        }
    }
    if (task->phase == TASK_BLOCKED) {
        read_in_place(process, task);
    }
}
