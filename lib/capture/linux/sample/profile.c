#include "capture/linux/sample/profile.h"

#include "capture/linux/kernel_stack.h"
#include "capture/linux/process/module_check.h"
#include "capture/linux/visit.h"
#include "capture/perf/walk.h"

#include <errno.h>

enum {
    /* A ring holds this much of a thread's time, while the rings' total allows. */
    RING_TIME = 30 * NANOSECONDS_PER_MILLISECOND,
    SMALL_RING = 256 * KIB,
    LARGE_RING = 4 * MIB,
    LARGE_RINGS_PER_PROCESS = 32,
    /* Leaving out more than one sample in this many would skew a thread's profile. */
    REJECTION_COST = 64,
    REJECTION_LIMIT = 4 * REJECTION_COST,
    /* Ticks until such a thread gets a ring again; doubled each time. */
    FIRST_RING_DELAY = 256,
    EXIT_CHECK_TICKS = 8,
};

#define NOT_ALLOWED "perf events are not allowed (see kernel.perf_event_paranoid)"
#define NO_ROOM "the limit on locked memory or open files leaves some threads without perf events"
#define NEEDS_STOPS "some stacks can only be read while their thread is stopped"

static void say_coarser(struct process *process, const char *reason)
{
    if (!process->profile.is_coarse) {
        notices_add(&process->capture.run->notices,
                    "the profile is coarser, and may misjudge work in very short bursts: %s%s",
                    reason,
                    process->capture.run->options->kernel
                        ? "; a thread that is stopped has no kernel frames"
                        : "");
    }
    process->profile.is_coarse = process->profile.depends_on_ticks = true;
}

static bool try_ring(struct process *process, struct live_thread *thread)
{
    struct process_profile *profile = &process->profile;
    struct perf_ring_request request = {thread->tid,
                                        process->arch,
                                        process->capture.snapshot.period,
                                        SMALL_RING,
                                        !profile->excludes_kernel,
                                        !profile->excludes_kernel &&
                                            process->capture.run->options->kernel};
    while (request.size < LARGE_RING && profile->ring_count < LARGE_RINGS_PER_PROCESS &&
           request.size / PERF_RING_STACK_SIZE * request.period < RING_TIME) {
        request.size *= 2;
    }
    errno = EMFILE;
    return *process->folder.spare_descriptors > 0 && perf_ring_open(&thread->ring, &request);
}

static void open_ring(struct process *process, struct live_thread *thread)
{
    struct process_profile *profile = &process->profile;
    if (process->capture.run->options->kernel && !profile->excludes_kernel) {
        kernel_stack_prepare_samples();
    }
    bool opened = try_ring(process, thread);
    if (!opened && errno == EACCES && !profile->excludes_kernel) {
        profile->excludes_kernel = true;
        opened = try_ring(process, thread);
    }
    if (opened) {
        --*process->folder.spare_descriptors;
        if (profile->excludes_kernel) {
            notices_add(&process->capture.run->notices,
                        "time in the kernel is left out of the profile: counting it needs root, or "
                        "kernel.perf_event_paranoid of 1");
        }
        profile->ring_count++;
    } else if (errno != ESRCH) {
        profile->is_refused = errno != ENOMEM && errno != EMFILE;
        thread->ticks_until_ring = FIRST_RING_DELAY;
        say_coarser(process, profile->is_refused ? NOT_ALLOWED : NO_ROOM);
    }
}

static void reject(struct live_thread *thread)
{
    enum { DOUBLING_LIMIT = 16 };
    thread->phase = THREAD_SKIPPED;
    thread->rejections += REJECTION_COST;
    if (thread->rejections > REJECTION_LIMIT) {
        live_thread_close_ring(thread);
        thread->rejections = 0;
        thread->ticks_until_ring = (unsigned)FIRST_RING_DELAY << thread->rings_closed;
        thread->rings_closed += thread->rings_closed < DOUBLING_LIMIT;
    }
}

/* Samples from before and after another library took a module's place cannot be told apart. */
static void note_mapped_code(void *context, uint64_t address, uint64_t size)
{
    struct process *process = context;
    const struct snapshot *snapshot = &process->capture.snapshot;
    process->profile.has_new_code = true;
    process->profile.has_replaced_code |= snapshot_find_module(snapshot, address) ||
                                          snapshot_find_module(snapshot, address + size - 1);
}

/* Returns whether any sample is waiting. */
static bool scan_rings(struct process *process)
{
    struct perf_ring_news news = {.mapped = note_mapped_code, .context = process};
    bool has_sample = false;
    process->profile.ring_count = 0;
    FOR_EACH_THREAD (thread, process) {
        if (thread->ring.control) {
            has_sample |= perf_ring_scan(&thread->ring, &news);
            process->profile.ring_count++;
        }
    }
    process->profile.depends_on_ticks |= news.lost_samples > 0;
    return has_sample;
}

void profile_begin(struct process *process)
{
    FOR_EACH_THREAD (thread, process) {
        if (thread->ring.control) {
            thread->phase = THREAD_SKIPPED;
            thread->record.carried = false;
        }
    }
}

/* False if the sample lacks a part of the stack. */
static bool copy_sample(struct process *process, struct live_thread *thread,
                        const struct perf_ring_sample *sample)
{
    struct bytes chain = {(const uint8_t *)sample->chain, sizeof(sample->chain)};
    thread->record.kernel = kernel_stack_of_sample(process, cursor_over(chain, HOST_ENCODING));
    thread->record.registers = sample->registers;
    thread->record.syscall = thread->record.note = NULL;
    thread->record.state = proc_state_name('R');
    thread->call = (struct proc_call){.number = PROC_NO_CALL};
    thread->seen_time = monotonic_nanoseconds();
    thread->switches = 0;
    uint64_t sp = registers_get(&sample->registers, process->arch->sp);
    visit_plan_copy(process, thread);
    uint64_t top = thread->record.stack_top;
    if (top == 0 || sp < thread->copy_address || top - sp > sample->stack_size) {
        return false;
    }
    size_t below = sp - thread->copy_address;
    perf_ring_copy(&thread->ring, sample->stack_position, thread->copy + below, top - sp);
    perf_restore_popped(process->capture.unwinder, &sample->registers, thread->copy, below);
    return true;
}

/* Frames on another stack were read long after the sample. */
static bool stays_in_copy(const struct thread *record)
{
    for (size_t index = 0; index < record->stack.count; index++) {
        uint64_t sp = record->stack.frames[index].sp;
        if (sp < record->stack.frames[0].sp || sp > record->stack_top) {
            return false;
        }
    }
    return true;
}

static void take_sample(struct process *process, struct live_thread *thread)
{
    struct perf_ring_sample sample;
    bool has_sample = perf_ring_peek(&thread->ring, process->arch, &sample);
    /* Its name may have changed, or it may have exited. */
    bool is_due = has_sample ||
                  (process->capture.snapshot_count + (uint64_t)thread->tid) % EXIT_CHECK_TICKS == 0;
    if ((is_due && !live_thread_read_stat(thread)) || !has_sample) {
        return;
    }
    bool is_whole = copy_sample(process, thread, &sample);
    perf_ring_pop(&thread->ring);
    if (is_whole) {
        visit_walk(process, thread);
    }
    if (is_whole && stays_in_copy(&thread->record) &&
        !module_check_went_astray(process, &thread->record.stack) &&
        runtime_set_trusts_late_walk(&process->capture.runtimes, &thread->record)) {
        thread->rejections -= thread->rejections > 0;
    } else {
        reject(thread);
    }
}

static void drop_samples(const struct process *process, struct live_thread *thread)
{
    struct perf_ring_sample sample;
    while (thread->ring.control && perf_ring_peek(&thread->ring, process->arch, &sample)) {
        perf_ring_pop(&thread->ring);
        reject(thread);
    }
}

static void consider_ring(struct process *process, struct live_thread *thread)
{
    bool has_run = thread->was_stopped || thread->last_run_time > 0;
    bool may_open = !process->profile.is_refused && thread->ticks_until_ring == 0 &&
                    runtime_set_allows_late_walks(&process->capture.runtimes);
    thread->ticks_until_ring -= thread->ticks_until_ring > 0;
    if (has_run && may_open && thread->phase != THREAD_GONE) {
        open_ring(process, thread);
    }
    if (has_run && !may_open) {
        say_coarser(process, NEEDS_STOPS);
    }
}

void profile_take_samples(struct process *process)
{
    struct process_profile *profile = &process->profile;
    if (!process->arch->perf_register_of_slot && !profile->is_refused) {
        profile->is_refused = true;
        say_coarser(process, NOT_ALLOWED);
    }
    if (scan_rings(process)) {
        capture_refresh(&process->capture);
    }
    if (profile->has_new_code && !process->reads_layout_in_pause) {
        process_read_mappings(process);
        profile->has_new_code = false;
    }
    FOR_EACH_THREAD (thread, process) {
        if (!thread->ring.control) {
            consider_ring(process, thread);
        } else if (profile->has_replaced_code) {
            drop_samples(process, thread);
        } else if (!process->modules_changed && !process->reads_layout_in_pause) {
            take_sample(process, thread);
        }
    }
    profile->has_replaced_code = false;
    profile->has_backlog = scan_rings(process);
}

bool profile_is_between_sleeps(const struct process *process, const struct thread *record)
{
    const struct call_kind *kind = call_kind_of(record->syscall);
    bool only_waits = kind->data == DATA_NONE || kind->data == DATA_IO_URING;
    if (kind->effect == STOP_UNKNOWN || kind->effect == STOP_DEFERRED) {
        return false;
    }
    /* A transfer that has moved nothing was waiting too. */
    const struct arch *arch = process->arch;
    for (unsigned slot = 0; slot < arch->register_count && !only_waits; slot++) {
        only_waits =
            arch->linux_registers.word_of_slot[slot] == arch->linux_registers.syscall_result &&
            (int32_t)record->registers.values[slot] < 0;
    }
    return only_waits;
}
