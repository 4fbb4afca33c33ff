#include "capture/linux/kernel_stack.h"

#include "base/text.h"
#include "capture/kernel_symbols.h"
#include "capture/perf/records.h"

#include <errno.h>
#include <unistd.h>

/* MAX_STACK_TRACE_DEPTH, in fs/proc/base.c of Linux 6.1. */
enum { FRAME_LIMIT = 64 };

/* For every process of the run. */
static struct kernel_symbols symbols;

static bool reads_blocked_threads(const struct process *process)
{
    const struct snapshot_options *options = process->capture.run->options;
    return options->kernel && !options->running_only;
}

static void read_stack(struct live_thread *thread)
{
    struct kernel_look *look = &thread->kernel_look;
    look->error = proc_read(thread->tid, "stack", &look->text) ? 0 : errno;
}

void kernel_stack_note_thread(const struct process *process, struct live_thread *thread)
{
    struct kernel_look *look = &thread->kernel_look;
    look->call.blocked = false;
    if (!reads_blocked_threads(process) || !thread->call.blocked) {
        return;
    }
    /* The frames belong to the call only if the thread stayed off the processor throughout. */
    uint64_t switches = live_thread_read_schedule(thread).switches;
    if (proc_read_call(thread->tid, &look->call)) {
        read_stack(thread);
        look->call.blocked &= live_thread_read_schedule(thread).switches == switches;
    }
}

/* [<ADDRESS>] FUNCTION+OFFSET/SIZE [MODULE], or a bare address for what has no symbol. */
static struct kernel_frame parse_frame(const char *line, struct arena *arena)
{
    struct kernel_frame frame = {0};
    const char *name = line + strcspn(line, " \n");
    name += *name == ' ';
    size_t length = strcspn(name, "+ \n");
    if (name[length] == '+') {
        frame.function = arena_text(arena, name, length);
    }
    const char *module = name + strcspn(name, " \n");
    if (text_starts_with(module, " [")) {
        module += strlen(" [");
        frame.module = arena_text(arena, module, strcspn(module, "] \n"));
    }
    return frame;
}

static struct kernel_stack parse_stack(const char *text, struct arena *arena)
{
    struct kernel_frame frames[FRAME_LIMIT];
    size_t count = 0;
    while (*text && count < FRAME_LIMIT) {
        frames[count] = parse_frame(text, arena);
        /* These are the frames of btsnap's own ptrace stop, not of the thread's call. */
        if (text_equal(frames[count++].function, "ptrace_stop")) {
            return (struct kernel_stack){0};
        }
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return (struct kernel_stack){arena_copy(arena, frames, count * sizeof(*frames)), count,
                                 count == FRAME_LIMIT};
}

static void report_refusal(struct process *process, int error)
{
    struct notices *notices = &process->capture.run->notices;
    if (error == EACCES || error == EPERM) {
        notices_add(notices, "no kernel frames: reading them needs root, with CAP_SYS_ADMIN");
    } else if (error == ENOENT && access("/proc/self/stack", F_OK) != 0) {
        notices_add(notices, "no kernel frames: this kernel has no /proc/PID/stack");
    }
}

static struct kernel_stack find_stack(struct process *process, struct live_thread *thread)
{
    struct kernel_look *look = &thread->kernel_look;
    if (!live_thread_was_blocked(thread, process->arch)) {
        return (struct kernel_stack){0};
    }
    /* It has moved on to another call since the first look, and may be there yet. */
    if (!proc_calls_are_same(&look->call, &thread->call)) {
        read_stack(thread);
        if (!look->error && (thread->was_stopped || !live_thread_is_still(thread))) {
            return (struct kernel_stack){0};
        }
    }
    report_refusal(process, look->error);
    return parse_stack(look->error ? "" : buffer_string(&look->text), &process->capture.scratch);
}

void kernel_stacks_find(struct process *process)
{
    struct snapshot *snapshot = &process->capture.snapshot;
    for (size_t index = 0; index < snapshot->threads.count && reads_blocked_threads(process);
         index++) {
        struct thread *record = &snapshot->threads.items[index];
        struct live_thread *thread = map_get(&process->thread_of_tid, (uint64_t)record->tid);
        if (thread && !record->carried && !record->crashed) {
            record->kernel = find_stack(process, thread);
        }
    }
}

void kernel_stack_prepare_samples(void)
{
    if (!symbols.text.items) {
        kernel_symbols_load(&symbols, RUNNING_KERNEL_SYMBOLS);
    }
}

static struct kernel_frame name_frame(UNUSED void *context, uint64_t pc, bool is_return_address)
{
    return kernel_symbols_find(&symbols, pc, is_return_address);
}

struct kernel_stack kernel_stack_of_sample(struct process *process, struct cursor chain)
{
    struct perf_chain parts = perf_chain_parse(&chain, PERF_DEFAULT_CHAIN_LIMIT);
    struct kernel_stack stack =
        kernel_stack_of(parts.kernel, name_frame, NULL, &process->capture.scratch);
    stack.is_cut = parts.is_full;
    if (stack.count > 0 && symbols.list.count == 0) {
        notices_add(&process->capture.run->notices,
                    "no names for kernel frames: " KERNEL_SYMBOLS_ARE_HIDDEN);
    }
    return stack;
}
