#include "render/cause.h"

static const struct {
    const char *kind, *phrase;
    bool shows_address;
} phrases[] = {
    {CAUSE_NULL_POINTER, "null pointer", true},
    {CAUSE_BAD_ADDRESS, "bad address", true},
    {CAUSE_STACK_OVERFLOW, "stack overflow", true},
    {CAUSE_READ_ONLY, "read-only memory", true},
    {CAUSE_NOT_EXECUTABLE, "jump to data", true},
    {CAUSE_NON_CANONICAL, "non-canonical address", true},
    {CAUSE_MISALIGNED, "misaligned address", true},
    {CAUSE_PAST_END_OF_FILE, "past the end of a mapped file", true},
    {CAUSE_DIVISION_BY_ZERO, "division by zero", false},
    {CAUSE_ARITHMETIC, "arithmetic error", false},
    {CAUSE_ILLEGAL_INSTRUCTION, "illegal instruction", false},
    {CAUSE_TRAP, "trap", false},
    {CAUSE_ASSERTION, "failed assertion", false},
    {CAUSE_HEAP_CORRUPTION, "heap corruption", false},
    {CAUSE_BUFFER_OVERFLOW, "buffer overflow", false},
    {CAUSE_STACK_SMASHING, "stack smashing", false},
    {CAUSE_EXCEPTION, "uncaught exception", false},
    {CAUSE_PANIC, "panic", false},
    {CAUSE_FATAL_ERROR, "fatal error", false},
    {CAUSE_ABORT, "abort was called", false},
    {CAUSE_SENT, "sent", false},
    {CAUSE_SIGNAL, NULL, true},
};

static void write_address(struct pen pen, const struct cause *cause)
{
    const char *verb = !cause->access                        ? "at"
                       : strcmp(cause->access, "read") == 0  ? "reading"
                       : strcmp(cause->access, "write") == 0 ? "writing"
                                                             : "executing";
    buffer_printf(pen.out, ", %s address 0x%" PRIx64, verb, cause->address);
    pen_name(pen, " in ", cause->path);
}

static void write_reason(struct pen pen, const struct cause *cause)
{
    size_t index = 0;
    while (index < COUNT_OF(phrases) && strcmp(phrases[index].kind, cause->kind) != 0) {
        index++;
    }
    bool is_known = index < COUNT_OF(phrases);
    pen_name(pen, ": ", is_known ? phrases[index].phrase : cause->kind);
    pen_name(pen, strcmp(cause->kind, CAUSE_ABORT) == 0 ? " while handling " : " of type ",
             cause->type);
    pen_name(pen, " at ", cause->location);
    if (cause->has_address && (!is_known || phrases[index].shows_address)) {
        write_address(pen, cause);
    }
    if (cause->sender_pid) {
        buffer_append_string(pen.out, " by process ");
        pen_identity(pen, cause->sender_pid, cause->sender);
    } else if (strcmp(cause->kind, CAUSE_SENT) == 0) {
        buffer_append_string(pen.out, " from outside its pid namespace");
    }
}

/* Its lines are joined, so that the message cannot pass for other output. */
static void write_message(struct pen pen, const char *message)
{
    for (const char *separator = "  "; *message; separator = " | ") {
        size_t length = strcspn(message, "\n");
        buffer_append_string(pen.out, separator);
        text_append_printable(pen.out, (struct bytes){(const uint8_t *)message, length});
        message += length + strspn(message + length, "\n\t ");
    }
    buffer_append_char(pen.out, '\n');
}

static const char *function_of(const struct snapshot *snapshot, const struct thread *thread,
                               size_t frame)
{
    for (size_t index = 0; index < thread->managed.count; index++) {
        const struct managed_frame *managed = &thread->managed.frames[index];
        if (managed->physical == frame && !(managed->flags & MANAGED_HOSTED)) {
            return managed->site.function;
        }
    }
    const struct symbol *symbol =
        snapshot_find_symbol(snapshot, frame_lookup_address(&thread->stack.frames[frame]));
    return symbol && symbol->count > 0 ? symbol->frames[0].function : NULL;
}

/* The instruction, and the frame if a handler's are above it. */
static void write_place(struct pen pen, const struct snapshot *snapshot,
                        const struct thread *thread)
{
    const struct cause *cause = &snapshot->cause;
    size_t start = pen.out->count;
    pen_name(pen, "  Instruction: ", cause->instruction);
    for (size_t frame = 1; thread && frame < thread->stack.count; frame++) {
        if (cause_is_frame(cause, &thread->stack.frames[frame])) {
            const char *function = function_of(snapshot, thread, frame);
            buffer_append_string(pen.out, cause->instruction ? ", in " : "  In ");
            pen_name(pen, "", function ? function : "the frame under the signal handler");
            pen_name(pen, "; a handler then ended the process with ", snapshot->signal);
            break;
        }
    }
    buffer_append(pen.out, "\n", pen.out->count > start);
}

void cause_write_text(struct pen pen, const struct snapshot *snapshot)
{
    const struct cause signal_alone = {.kind = CAUSE_SIGNAL,
                                       .signal = snapshot->signal,
                                       .address = snapshot->fault_address,
                                       .has_address = snapshot->has_fault_address};
    if (!snapshot->cause.kind && !snapshot->signal) {
        return;
    }
    const struct cause *cause = snapshot->cause.kind ? &snapshot->cause : &signal_alone;
    const struct thread *thread = snapshot_crashed_thread(snapshot);
    pen_begin(pen, STYLE_ALARM);
    buffer_append_string(pen.out, "Crashed");
    pen_name(pen, " with ", cause->signal);
    if (thread) {
        buffer_append_string(pen.out, " in thread ");
        pen_identity(pen, thread->tid, thread_name(thread));
    }
    write_reason(pen, cause);
    pen_end_line(pen);
    if (cause->message) {
        write_message(pen, cause->message);
    } else {
        write_place(pen, snapshot, thread);
    }
}
