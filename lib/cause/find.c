#include "cause/find.h"

#include "base/file.h"
#include "cause/crash.h"

#include <fcntl.h>

static enum step_result keep_registers(UNUSED void *state, struct step *step, struct frame *frame)
{
    frame->registers = step->callee;
    return STEP_DECLINED;
}

/* The snapshot's own frames have no registers but pc, sp and fp. */
static struct stack walk_with_registers(struct crash *crash, const struct runtime_set *runtimes,
                                        struct arena *arena)
{
    struct unwinder *unwinder = unwinder_new(&crash->target);
    unwinder_add_hooks(unwinder, "cause", &(struct unwind_hooks){.step = keep_registers}, NULL);
    runtime_set_add_hooks(runtimes, unwinder);
    struct unwind_options options = UNWIND_DEFAULTS;
    options.max_frames = CRASH_FRAME_LIMIT;
    struct stack stack = unwinder_walk(unwinder, crash->thread, options, arena);
    unwinder_free(unwinder);
    for (size_t i = 0; i < stack.count; i++) {
        static const struct registers unknown;
        const struct registers *kept = stack.frames[i].registers;
        stack.frames[i].registers = i == 0 ? &crash->thread->registers : kept ? kept : &unknown;
    }
    return stack;
}

static bool was_sent(const struct crash *crash)
{
    /* Linux sends SIGXFSZ in the name of the process that wrote too much. */
    return crash->origin.known && crash->origin.code <= SIGNAL_CODE_USER &&
           !crash_signal_is(crash, "SIGXFSZ");
}

static int64_t own_pid(const struct snapshot *snapshot)
{
    const struct thread *leader = snapshot_find_thread(snapshot, snapshot->pid);
    return leader ? thread_own_id(leader) : snapshot->pid;
}

static bool has_aborted(const struct crash *crash)
{
    /* A thread that was in any other system call got the signal from another thread. */
    const char *call = crash->thread->syscall;
    bool is_raising = !call || strstr(call, "kill") || strstr(call, "sigprocmask");
    return crash_signal_is(crash, "SIGABRT") && is_raising &&
           (!crash->origin.known || crash->origin.sender_pid == own_pid(crash->target.snapshot));
}

static void explain_sent(struct crash *crash)
{
    const struct snapshot *snapshot = crash->target.snapshot;
    struct cause *cause = crash->cause;
    cause->kind = CAUSE_SENT;
    cause->sender_pid = crash->origin.sender_pid;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    const char *path = arena_printf(crash->arena, "/proc/%" PRId64 "/comm", cause->sender_pid);
    if (cause->sender_pid == own_pid(snapshot)) {
        cause->sender_pid = snapshot->pid;
        cause->sender = snapshot->command;
    } else if (snapshot->start_time != 0 && !crash->thread->inner_tid &&
               file_read_at(AT_FDCWD, path, &name) && name.count > 1) {
        cause->sender = arena_text(crash->arena, name.items, name.count - 1);
    }
}

static bool explain_abort(struct crash *crash)
{
    return crash->stack.count > 0 &&
           (crash_explain_libc_abort(crash) || crash_explain_python_error(crash) ||
            crash_explain_rust_panic(crash) || crash_explain_exception(crash));
}

static void explain_signal(struct crash *crash)
{
    struct cause *cause = crash->cause;
    crash_find_original_signal(crash);
    if (crash->stack.count > 0) {
        cause->pc = crash->stack.frames[0].pc;
        cause->sp = crash->stack.frames[0].sp;
    }
    if (has_aborted(crash)) {
        cause->kind = explain_abort(crash) ? cause->kind : CAUSE_ABORT;
    } else if (was_sent(crash)) {
        explain_sent(crash);
    } else if (!crash_explain_fault(crash)) {
        cause->kind = CAUSE_SIGNAL;
    } else if (strcmp(cause->kind, CAUSE_TRAP) == 0) {
        /* Older Rust ends a panic within a panic with a trap. */
        crash_explain_rust_panic(crash);
    }
}

static void ask_runtimes(struct crash *crash, struct runtime_set *runtimes)
{
    struct cause *cause = crash->cause;
    const struct cause before = *cause;
    runtime_set_explain(runtimes, crash->thread, cause);
    /* The signals that a dying runtime sends its own threads are no part of the cause. */
    if (before.sender_pid && cause->kind != before.kind) {
        cause->sender_pid = 0;
        cause->sender = NULL;
        if (cause->signal == before.signal) {
            cause->signal = crash->target.snapshot->signal;
        }
    }
}

static const char *bounded_message(struct arena *arena, const char *message)
{
    size_t length = strnlen(message, CAUSE_MESSAGE_LIMIT + 1);
    if (length > CAUSE_MESSAGE_LIMIT) {
        length = CAUSE_MESSAGE_LIMIT;
        while (length > 0 && (message[length] & 0xc0) == 0x80) {
            length--;
        }
        return arena_printf(arena, "%.*s...", (int)length, message);
    }
    while (length > 0 && message[length - 1] == '\n') {
        length--;
    }
    return length > 0 ? arena_text(arena, message, length) : NULL;
}

void cause_find(struct target *target, struct runtime_set *runtimes)
{
    struct snapshot *snapshot = target->snapshot;
    struct cause *cause = &snapshot->cause;
    struct crash crash = {.target = *target,
                          .thread = snapshot_crashed_thread(snapshot),
                          .origin = snapshot->signal_origin,
                          .cause = cause,
                          .arena = &snapshot->arena};
    if (!crash.thread) {
        return;
    }
    *cause = (struct cause){.signal = snapshot->signal,
                            .address = snapshot->fault_address,
                            .has_address = snapshot->has_fault_address};
    if (snapshot->signal) {
        CLEANUP(arena_deinit) struct arena frames = {0};
        crash.target.memory = target->unrecorded;
        crash.stack = walk_with_registers(&crash, runtimes, &frames);
        explain_signal(&crash);
    } else if (snapshot->has_fault_address) {
        /* A Mach-O core records the fault, but not the signal that it became. */
        cause->kind = CAUSE_BAD_ADDRESS;
    }
    ask_runtimes(&crash, runtimes);
    cause->message = cause->message ? bounded_message(crash.arena, cause->message) : NULL;
}
