#include "runtime/go/panic.h"

#include "base/text.h"
#include "runtime/go/threads.h"
#include "runtime/go/walk.h"
#include "runtime/layout.h"
#include "runtime/peek.h"

/* The frames that matter are the innermost, and a stack that overflowed has millions. */
enum { SEARCH_DEPTH = 64, PANIC_LIMIT = 8, FRAME_SIZE_LIMIT = KIB };
/* The runtime takes a fault below this address for a nil pointer: src/runtime/signal_unix.go. */
enum { NIL_PAGE_SIZE = 4096 };

static const struct go_site *site_of(struct go_process *go, const struct stack *stack, size_t index)
{
    return index < stack->count ? go_site_at(go, frame_lookup_address(&stack->frames[index]))
                                : NULL;
}

/* The index of the first frame from `start` to `end` that has the role, or else `end`. */
static size_t find_role(struct go_process *go, const struct stack *stack, enum go_role role,
                        size_t start, size_t end)
{
    for (; start < end; start++) {
        const struct go_site *site = site_of(go, stack, start);
        if (site && site->role == role) {
            break;
        }
    }
    return start;
}

/* The runtime has by now replaced an error or a Stringer by its text. */
static void append_value(struct go_process *go, uint64_t type, uint64_t data, struct buffer *text)
{
    struct memory *memory = go->target->unrecorded;
    unsigned kind = go_type_kind(memory, type);
    size_t size = min_u64(max_u64(peek_word(memory, type), 1), sizeof(uint64_t));
    uint64_t bits = peek_unsigned(memory, data, size);
    if (kind == GO_STRING) {
        const char *string = go_read_string(memory, data, CAUSE_MESSAGE_LIMIT + 1, &go->arena);
        buffer_append_string(text, string ? string : "");
    } else if (kind == GO_BOOL) {
        buffer_append_string(text, bits ? "true" : "false");
    } else if (kind >= GO_INT && kind < GO_UINT) {
        buffer_append_signed(text, sign_extend(bits, (unsigned)size * 8));
    } else if (kind >= GO_UINT && kind < GO_FLOAT32) {
        buffer_append_decimal(text, bits);
    } else if (kind == GO_FLOAT32 || kind == GO_FLOAT64) {
        float narrow;
        double wide;
        memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof(narrow));
        memcpy(&wide, &bits, sizeof(wide));
        buffer_printf(text, "%g", kind == GO_FLOAT32 ? (double)narrow : wide);
    } else {
        const char *name = go_process_type_name(go, memory, type, &go->arena);
        buffer_printf(text, "(%s) 0x%" PRIx64, name ? name : "?", data);
    }
}

static bool is_set(struct memory *memory, uint64_t object, uint64_t flag)
{
    return object && layout_has(flag) && peek_unsigned(memory, object + flag, 1);
}

/* Oldest first, as the runtime prints them: each later one began in a deferred call. */
static void read_panics(struct go_process *go, uint64_t g, struct cause *cause)
{
    struct memory *memory = go->target->unrecorded;
    struct arena *arena = &go->target->snapshot->arena;
    const struct go_layout *at = &go->layout;
    uint64_t panics[PANIC_LIMIT + 1] = {peek_word(memory, g + at->g.panic)};
    size_t count = 0;
    for (; panics[count] && count < PANIC_LIMIT; count++) {
        panics[count + 1] = peek_word(memory, panics[count] + at->panic.earlier);
    }
    CLEANUP(buffer_deinit) struct buffer text = {0};
    while (count-- > 0) {
        uint64_t panic = panics[count];
        uint64_t type = peek_word(memory, panic + at->panic.value);
        if (!type || is_set(memory, panic, at->panic.is_exit) ||
            is_set(memory, panics[count + 1], at->panic.repeated)) {
            continue;
        }
        buffer_append_string(&text, text.count > 0 ? "\npanic: " : "");
        append_value(go, type,
                     peek_word(memory, panic + at->panic.value + memory->encoding.word_size),
                     &text);
        buffer_append_string(&text,
                             is_set(memory, panic, at->panic.recovered) ? " [recovered]" : "");
        const char *name = go_process_type_name(go, memory, type, arena);
        cause->type = name && strcmp(name, "string") != 0 ? name : NULL;
    }
    cause->message = text.count > 0 ? arena_string(arena, buffer_string(&text)) : NULL;
}

/* `throw` prints through a closure, which lies in its frame: the code's address, then the text. */
static const char *thrown_message(struct go_process *go, const struct frame *frame,
                                  const struct go_site *site)
{
    struct memory *memory = go->target->unrecorded;
    uint64_t word = memory->encoding.word_size;
    uint64_t end = frame->sp + min_u64(site->frame_size, FRAME_SIZE_LIMIT);
    bool in_closure = false;
    for (uint64_t at = frame->sp; at + word < end; at += word) {
        uint64_t value = peek_word(memory, at);
        if (in_closure && value && peek_word(memory, at + word) - 1 < UINT16_MAX) {
            return go_read_string(memory, at, CAUSE_MESSAGE_LIMIT + 1,
                                  &go->target->snapshot->arena);
        }
        const struct go_site *code = go_site_at(go, value);
        in_closure |= code && code->entry == value && text_starts_with(code->name, site->name);
    }
    return NULL;
}

/* The handler of a fault makes the goroutine call sigpanic, which panics or throws. */
static void read_fault(struct go_process *go, const struct stack *stack, size_t start, uint64_t g,
                       struct cause *cause)
{
    /* These are the same on every architecture that btkit has. */
    enum { LINUX_SIGBUS = 7, LINUX_SIGFPE = 8, LINUX_SIGSEGV = 11 };
    struct memory *memory = go->target->unrecorded;
    size_t index = start;
    for (const struct go_site *site;
         (site = site_of(go, stack, index)) && site->role != GO_SIGPANIC; index++) {
        if (!site->in_runtime || index >= SEARCH_DEPTH) {
            return;
        }
    }
    if (index + 1 >= stack->count || !site_of(go, stack, index) ||
        !layout_has(go->layout.g.signal) || !layout_has(go->layout.g.fault_address)) {
        return;
    }
    uint64_t signal = peek_unsigned(memory, g + go->layout.g.signal, 4);
    cause->pc = stack->frames[index + 1].pc;
    cause->sp = stack->frames[index + 1].sp;
    if (signal == LINUX_SIGSEGV || signal == LINUX_SIGBUS) {
        cause->signal = signal == LINUX_SIGSEGV ? "SIGSEGV" : "SIGBUS";
        cause->address = peek_word(memory, g + go->layout.g.fault_address);
        cause->has_address = true;
        cause->kind = cause->address < NIL_PAGE_SIZE ? CAUSE_NULL_POINTER : CAUSE_BAD_ADDRESS;
    } else if (signal == LINUX_SIGFPE) {
        cause->signal = "SIGFPE";
        cause->kind = CAUSE_ARITHMETIC;
    }
}

static bool explain_thread(struct go_process *go, const struct thread *thread, struct cause *cause)
{
    const struct stack *stack = &thread->stack;
    size_t end = min_u64(stack->count, SEARCH_DEPTH);
    size_t thrown = find_role(go, stack, GO_THROW, 0, end);
    size_t first = find_role(go, stack, GO_FATAL_PANIC, 0, thrown);
    if (first == end) {
        return false;
    }
    uint64_t g = go_g_of_m(go, go->target->unrecorded, go_m_of_thread(go, thread));
    if (first == thrown) {
        cause->message = thrown_message(go, &stack->frames[first], site_of(go, stack, first));
        bool overflowed = cause->message && strcmp(cause->message, "stack overflow") == 0;
        cause->kind = overflowed ? CAUSE_STACK_OVERFLOW : CAUSE_FATAL_ERROR;
    } else {
        cause->kind = CAUSE_PANIC;
        if (g && layout_has(go->layout.panic.value) && layout_has(go->layout.panic.earlier)) {
            read_panics(go, g, cause);
        }
    }
    if (g) {
        read_fault(go, stack, first, g, cause);
    }
    return true;
}

void go_explain(void *state, const struct thread *crashed, struct cause *cause)
{
    struct go_process *go = state;
    const struct snapshot *snapshot = go->target->snapshot;
    /* With GOTRACEBACK=crash the threads pass a signal around, and any may take the last one. */
    bool found = explain_thread(go, crashed, cause);
    for (size_t i = 0; i < snapshot->threads.count && !found; i++) {
        found = explain_thread(go, &snapshot->threads.items[i], cause);
    }
}
