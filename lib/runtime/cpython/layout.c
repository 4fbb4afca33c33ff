#include "runtime/cpython/layout.h"

static const struct cpython_layout layout_3_11 = {
    .minor = 11,
    .runtime = {.interpreters = 40, .gil = 360},
    .interpreter = {.next = 0, .threads = 16, .modules = 888},
    .gil = {.holder = 8, .locked = 16},
    .thread = {.next = 8, .interpreter = 16, .cframe = 56, .ident = 152, .native_id = 160},
    .cframe = {.frame = 8},
    .frame = {.previous = 48, .code = 32, .instruction = 56, .owner = 69, .is_entry = 68},
    .code = {.file = 112,
             .name = 128,
             .lines = 136,
             .first_line = 72,
             .first_traceable = 168,
             .bytecode = 184},
    .object = {.size = 16, .type = 8, .dict_before = 24, .values_before = 32},
    .type = {.basic_size = 32, .flags = 168, .shared_keys = 872},
    .dict = {.keys = 32, .values = 40},
    .bytes = {.size = 16, .data = 32},
    .string = {.length = 16, .state = 32, .ascii_data = 48, .wide_data = 72, .kind_shift = 2},
};

static const struct cpython_layout layout_3_12 = {
    .minor = 12,
    .runtime = {.interpreters = 40},
    .interpreter = {.next = 0, .threads = 72, .modules = 944, .gil_pointer = 384},
    .gil = {.holder = 8, .locked = 16},
    .thread = {.next = 8, .interpreter = 16, .cframe = 56, .ident = 136, .native_id = 144},
    .cframe = {.frame = 0},
    .frame = {.previous = 8, .code = 0, .instruction = 56, .owner = 70},
    .code = {.file = 112,
             .name = 128,
             .lines = 136,
             .first_line = 68,
             .first_traceable = 176,
             .bytecode = 192},
    .object = {.size = 16, .type = 8, .dict_before = 24},
    .type = {.basic_size = 32, .flags = 168, .shared_keys = 880},
    .dict = {.keys = 32, .values = 40},
    .bytes = {.size = 16, .data = 32},
    .string = {.length = 16, .state = 32, .ascii_data = 40, .wide_data = 56, .kind_shift = 2},
};

/* What is not published lies at a fixed distance from something that is. */
enum {
    FIRST_TRACEABLE_BEFORE_TAIL = 2 * CPYTHON_WORD,
    SHARED_KEYS_AFTER_TYPE = 58 * CPYTHON_WORD,
    WIDE_DATA_AFTER_ASCII = 2 * CPYTHON_WORD,
};

/* The published offsets are a run of words, in groups that each begin with a struct's size. */
struct published {
    struct cursor cursor;
    unsigned minor;
    bool free_threaded;
};

/* The next word, after `skipped` that a walk has no use for. */
static uint64_t take(struct published *published, unsigned skipped)
{
    cursor_skip(&published->cursor, skipped * CPYTHON_WORD);
    return cursor_u64(&published->cursor);
}

/* The same for a word that 3.14 added. */
static uint64_t take_since_3_14(struct published *published, unsigned skipped)
{
    return published->minor >= 14 ? take(published, skipped) : 0;
}

static void read_states(struct published *published, struct cpython_layout *layout)
{
    layout->runtime.interpreters = take(published, 2);

    layout->interpreter.next = take(published, 2);
    layout->interpreter.threads = take(published, 0);
    take_since_3_14(published, 0); /* the main thread */
    layout->interpreter.modules = take(published, 1);
    layout->interpreter.gil_pointer = take(published, 2);
    uint64_t own_gil = take(published, 0);
    layout->gil.locked = take(published, 1) - own_gil;
    layout->gil.holder = take(published, 0) - own_gil;
    take_since_3_14(published, 1); /* two generation counters */

    layout->thread.previous = take(published, 1);
    layout->thread.next = take(published, 0);
    layout->thread.interpreter = take(published, 0);
    layout->thread.frame = take(published, 0);
    layout->thread.ident = take(published, 0);
    layout->thread.native_id = take(published, 0);
    take(published, 1); /* the data stack and the status */
}

static void read_frames(struct published *published, struct cpython_layout *layout)
{
    layout->frame.previous = take(published, 1);
    layout->frame.code = take(published, 0);
    layout->frame.instruction = take(published, 0);
    layout->frame.owner = take(published, 1);
    layout->frame.bytecode_copy = take_since_3_14(published, 1);

    layout->code.file = take(published, 1);
    layout->code.name = take(published, 1);
    layout->code.lines = take(published, 0);
    layout->code.first_line = take(published, 0);
    layout->code.bytecode = take(published, 3);
    layout->code.bytecode_copies = take_since_3_14(published, 0);
    uint64_t tail =
        layout->code.bytecode_copies ? layout->code.bytecode_copies : layout->code.bytecode;
    layout->code.first_traceable = tail - FIRST_TRACEABLE_BEFORE_TAIL;
}

static void read_objects(struct published *published, struct cpython_layout *layout)
{
    layout->object.size = take(published, 0);
    layout->object.type = take(published, 0);
    layout->object.dict_before = published->free_threaded ? CPYTHON_WORD : 3 * CPYTHON_WORD;

    layout->type.shared_keys = take(published, 0) + SHARED_KEYS_AFTER_TYPE;
    layout->type.basic_size = take(published, 0) + CPYTHON_WORD; /* it follows the name */
    layout->type.flags = take(published, 1);
    take(published, 5);            /* tuples and lists */
    take_since_3_14(published, 3); /* sets */

    layout->dict.keys = take(published, 1);
    layout->dict.values = take(published, 0);
    layout->dict.first_value = CPYTHON_WORD;
    take(published, 4); /* floats and integers */

    layout->bytes.size = take(published, 1);
    layout->bytes.data = take(published, 0);

    layout->string.state = take(published, 1);
    layout->string.length = take(published, 0);
    layout->string.ascii_data = take(published, 0);
    layout->string.wide_data = layout->string.ascii_data + WIDE_DATA_AFTER_ASCII;
    layout->string.kind_shift = published->free_threaded && published->minor >= 14 ? 8 : 2;
}

bool cpython_layout_init(struct cpython_layout *layout, unsigned minor, struct bytes runtime)
{
    if (minor < CPYTHON_FIRST_PUBLISHED_MINOR) {
        *layout = minor == layout_3_11.minor ? layout_3_11 : layout_3_12;
        return true;
    }
    static const char cookie[] = "xdebugpy";
    struct published published = {cursor_over(runtime, LITTLE_ENDIAN_64), minor, false};
    struct bytes found = cursor_bytes(&published.cursor, strlen(cookie));
    uint64_t version = take(&published, 0);
    published.free_threaded = take(&published, 0) != 0;

    *layout = (struct cpython_layout){.minor = minor};
    read_states(&published, layout);
    read_frames(&published, layout);
    read_objects(&published, layout);
    return !published.cursor.failed && memcmp(found.data, cookie, found.size) == 0 &&
           (uint8_t)(version >> 16) == minor;
}
