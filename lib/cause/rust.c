/*
 * A Rust panic that aborts is still in the function that called the panic hook, whose frame holds
 * what the hook was given: a `&dyn Any` for the payload, near a `&Location` (Rust 1.63 to 1.95,
 * library/std/src/panicking.rs). Rust fixes no order of fields and programs are often stripped, so
 * both are recognized by their contents.
 */
#include "cause/crash.h"

#include "base/text.h"

enum {
    PANIC_DEPTH_LIMIT = 16,
    FRAME_WORD_LIMIT = 256,
    LOCATION_DISTANCE = 3, /* in words, from the payload */
    PATH_LIMIT = 1024,
};

/* A Location is constant: a file's address and length, a line and a column. */
static const char *read_location(struct crash *crash, uint64_t address)
{
    if (!snapshot_find_module(crash->target.snapshot, address)) {
        return NULL;
    }
    uint8_t bytes[2 * sizeof(uint64_t) + 2 * sizeof(uint32_t)];
    struct cursor fields = memory_cursor(crash->target.memory, address, bytes, sizeof(bytes));
    uint64_t path = cursor_word(&fields);
    uint64_t length = cursor_word(&fields);
    uint32_t line = cursor_u32(&fields);
    uint32_t column = cursor_u32(&fields);
    const char *file = length <= PATH_LIMIT ? crash_read_text(crash, path, length) : NULL;
    return file && line > 0 && (text_ends_with(file, ".rs") || strcmp(file, "<anon>") == 0)
               ? arena_printf(crash->arena, "%s:%" PRIu32 ":%" PRIu32, file, line, column)
               : NULL;
}

static const char *read_str(struct crash *crash, uint64_t address, uint64_t length)
{
    const char *text = crash_read_text(crash, address, length);
    return text && (length > CAUSE_MESSAGE_LIMIT || text_is_utf8(bytes_of_string(text))) ? text
                                                                                         : NULL;
}

/* A vtable opens with a destructor, a size and an alignment. They tell a &str from a String. */
static const char *read_payload(struct crash *crash, uint64_t payload, uint64_t vtable)
{
    uint64_t word = crash->target.arch->encoding.word_size;
    struct probe probe = {crash->target.memory, false};
    uint64_t size = probe_word(&probe, vtable + word);
    uint64_t alignment = probe_word(&probe, vtable + 2 * word);
    uint64_t first = probe_word(&probe, payload);
    uint64_t second = probe_word(&probe, payload + word);
    uint64_t third = probe_word(&probe, payload + 2 * word);
    if (probe.failed || alignment != word) {
        return NULL;
    }
    if (size == 2 * word) {
        return read_str(crash, first, second);
    }
    /* The length comes last. Of the other two, the capacity is the smaller. */
    return size == 3 * word && third <= min_u64(first, second)
               ? read_str(crash, max_u64(first, second), third)
               : NULL;
}

static bool search_frame(struct crash *crash, const struct frame *frame)
{
    size_t word = crash->target.arch->encoding.word_size;
    size_t count = min_u64((frame[1].sp - frame->sp) / word, FRAME_WORD_LIMIT);
    uint64_t words[FRAME_WORD_LIMIT];
    for (size_t i = 0; i < count; i++) {
        memory_read_word(crash->target.memory, frame->sp + i * word, &words[i]);
    }
    for (size_t i = 0; i + 1 < count; i++) {
        if (!snapshot_find_module(crash->target.snapshot, words[i + 1])) {
            continue;
        }
        const char *message = read_payload(crash, words[i], words[i + 1]);
        for (size_t j = i - min_u64(i, LOCATION_DISTANCE);
             message && j < count && j <= i + LOCATION_DISTANCE; j++) {
            crash->cause->location = read_location(crash, words[j]);
            if (crash->cause->location) {
                crash->cause->message = message;
                return true;
            }
        }
    }
    return false;
}

bool crash_explain_rust_panic(struct crash *crash)
{
    bool is_panicking = false;
    for (size_t i = 0; i + 1 < min_u64(crash->stack.count, PANIC_DEPTH_LIMIT); i++) {
        /* Other functions' frames may hold what is left of a panic that was caught. */
        const char *name = crash_function(crash, i).name;
        bool calls_hook = strstr(name, "panic_with_hook") != NULL;
        is_panicking |= calls_hook;
        if ((calls_hook || !*name) && search_frame(crash, &crash->stack.frames[i])) {
            is_panicking = true;
            break;
        }
    }
    if (is_panicking) {
        crash->cause->kind = CAUSE_PANIC;
    }
    return is_panicking;
}
