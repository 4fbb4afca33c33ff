#include "capture/perf/records.h"

/* PERF_SAMPLE_..., as far as the user stack: what follows that is never read. */
enum {
    HAS_PC = 1 << 0,
    HAS_TID = 1 << 1,
    HAS_TIME = 1 << 2,
    HAS_ADDRESS = 1 << 3,
    HAS_COUNTERS = 1 << 4,
    HAS_CHAIN = 1 << 5,
    HAS_ID = 1 << 6,
    HAS_CPU = 1 << 7,
    HAS_PERIOD = 1 << 8,
    HAS_STREAM_ID = 1 << 9,
    HAS_RAW = 1 << 10,
    HAS_BRANCHES = 1 << 11,
    HAS_REGISTERS = 1 << 12,
    HAS_STACK = 1 << 13,
    HAS_IDENTIFIER = 1 << 16,
};

/* PERF_FORMAT_... */
enum { READS_TIMES = 1 << 0 | 1 << 1, READS_GROUP = 1 << 3, READS_WITH_VALUE = 1 << 2 | 1 << 4 };
/* PERF_SAMPLE_BRANCH_...; the second came with Linux 6.8. */
enum { BRANCHES_HAVE_INDEX = 1 << 17, BRANCHES_HAVE_COUNTERS = 1 << 19, WORDS_PER_BRANCH = 3 };
enum { TYPE_HARDWARE = 0, TYPE_SOFTWARE = 1, TYPE_CACHE = 3 };
enum { SOFTWARE_TASK_CLOCK = 1, SOFTWARE_DUMMY = 9 };
/* In perf_event_attr. */
enum {
    FLAG_FREQUENCY = 10,
    FLAG_TRAILERS = 18,
    FIRST_ATTRIBUTES_SIZE = 64,
    BRANCH_OPTIONS_OFFSET = 72,
    CHAIN_LIMIT_OFFSET = 108,
};
/* Words of a chain that say whose addresses follow. */
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define FIRST_CONTEXT ((uint64_t)-4095)

enum { WORD = sizeof(uint64_t) };

struct perf_event perf_event_parse(struct cursor *attributes)
{
    struct cursor start = *attributes;
    struct perf_event event = {.type = cursor_u32(&start)};
    struct cursor fields =
        cursor_slice(attributes, max_u64(cursor_u32(&start), FIRST_ATTRIBUTES_SIZE));
    cursor_skip(&fields, WORD);
    event.config = cursor_u64(&fields);
    event.period = cursor_u64(&fields);
    event.sample_fields = cursor_u64(&fields);
    event.read_fields = cursor_u64(&fields);
    /* A big-endian compiler allots bit fields from the top. */
    uint64_t flags = cursor_u64(&fields);
    unsigned mirror = fields.encoding.big_endian ? 63 : 0;
    event.period = flags >> (FLAG_FREQUENCY ^ mirror) & 1 ? 0 : event.period;
    event.has_trailers = flags >> (FLAG_TRAILERS ^ mirror) & 1;
    /* What an older release lacks reads as zero. */
    cursor_seek(&fields, BRANCH_OPTIONS_OFFSET);
    event.branch_options = cursor_u64(&fields);
    event.register_mask = cursor_u64(&fields);
    cursor_seek(&fields, CHAIN_LIMIT_OFFSET);
    unsigned limit = cursor_u16(&fields);
    event.chain_limit = limit ? limit : PERF_DEFAULT_CHAIN_LIMIT;
    return event;
}

bool perf_event_is_clock(const struct perf_event *event)
{
    return event->type == TYPE_SOFTWARE && event->config <= SOFTWARE_TASK_CLOCK;
}

bool perf_event_is_dummy(const struct perf_event *event)
{
    return event->type == TYPE_SOFTWARE && event->config == SOFTWARE_DUMMY;
}

bool perf_events_are_twins(const struct perf_event *left, const struct perf_event *right)
{
    /* The upper half names the kind of core. */
    return left->type == right->type && (left->type == TYPE_HARDWARE || left->type == TYPE_CACHE) &&
           left->config != right->config && (uint32_t)left->config == (uint32_t)right->config;
}

static uint64_t size_of_words(uint64_t bits)
{
    return (uint64_t)__builtin_popcountll(bits) * WORD;
}

/* The word `field`, given the fields that precede it in a sample, and follow it in a trailer. */
static uint64_t fixed_field(const struct perf_record *record, const struct perf_event *event,
                            uint64_t field, uint64_t before, uint64_t after)
{
    bool is_sample = record->kind == PERF_KIND_SAMPLE;
    if (!(event->sample_fields & field) || !(is_sample || event->has_trailers)) {
        return 0;
    }
    struct cursor word = cursor_at(
        record->body, is_sample ? size_of_words(event->sample_fields & before)
                                : record->body.bytes.size -
                                      size_of_words(event->sample_fields & (field | after)));
    return cursor_u64(&word);
}

uint64_t perf_record_id(const struct perf_record *record, const struct perf_event *any)
{
    return any->sample_fields & HAS_IDENTIFIER
               ? fixed_field(record, any, HAS_IDENTIFIER, 0, 0)
               : fixed_field(record, any, HAS_ID, HAS_PC | HAS_TID | HAS_TIME | HAS_ADDRESS,
                             HAS_STREAM_ID | HAS_CPU);
}

uint64_t perf_record_time(const struct perf_record *record, const struct perf_event *event)
{
    return fixed_field(record, event, HAS_TIME, HAS_IDENTIFIER | HAS_PC | HAS_TID,
                       HAS_ID | HAS_STREAM_ID | HAS_CPU | HAS_IDENTIFIER);
}

/* A count of things that each take a word or more, so that no size made from it overflows. */
static uint64_t read_count(struct cursor *body)
{
    uint64_t count = cursor_u64(body);
    if (count > cursor_left(body) / WORD) {
        cursor_fail(body);
    }
    return body->failed ? 0 : count;
}

struct perf_chain perf_chain_parse(struct cursor *body, unsigned limit)
{
    struct perf_chain chain = {.is_present = true};
    struct cursor words = cursor_slice(body, read_count(body) * WORD);
    size_t addresses = 0;
    while (cursor_more(&words)) {
        uint64_t context = cursor_u64(&words);
        size_t count = 0;
        for (struct cursor ahead = words;
             cursor_more(&ahead) && cursor_u64(&ahead) < FIRST_CONTEXT;) {
            count++;
        }
        struct cursor part = cursor_slice(&words, count * WORD);
        chain.kernel = context == CONTEXT_KERNEL ? part : chain.kernel;
        chain.user = context == CONTEXT_USER ? part : chain.user;
        addresses += count;
    }
    chain.is_full = addresses == limit;
    return chain;
}

static void skip_counters(struct cursor *body, uint64_t format)
{
    uint64_t count = format & READS_GROUP ? read_count(body) : 1;
    cursor_skip(body, size_of_words(format & READS_TIMES) +
                          count * (WORD + size_of_words(format & READS_WITH_VALUE)));
}

static void skip_branches(struct cursor *body, uint64_t options)
{
    uint64_t count = read_count(body);
    cursor_skip(body, size_of_words(options & BRANCHES_HAVE_INDEX) +
                          count * (WORDS_PER_BRANCH * WORD +
                                   size_of_words(options & BRANCHES_HAVE_COUNTERS)));
}

/* The whole room is there, however little of it the kernel could fill. */
static struct bytes read_stack(struct cursor *body)
{
    struct bytes stack = cursor_bytes(body, cursor_u64(body));
    stack.size = stack.size > 0 ? min_u64(stack.size, cursor_u64(body)) : 0;
    return stack;
}

bool perf_sample_parse(struct cursor body, const struct perf_event *event,
                       struct perf_sample *sample)
{
    uint64_t fields = event->sample_fields;
    *sample = (struct perf_sample){.has_stack = fields & HAS_STACK};
    cursor_skip(&body, size_of_words(fields & HAS_IDENTIFIER));
    sample->pc = fields & HAS_PC ? cursor_u64(&body) : 0;
    if (fields & HAS_TID) {
        sample->pid = cursor_u32(&body);
        sample->tid = cursor_u32(&body);
    }
    sample->time = fields & HAS_TIME ? cursor_u64(&body) : 0;
    cursor_skip(&body, size_of_words(fields & (HAS_ADDRESS | HAS_ID | HAS_STREAM_ID | HAS_CPU)));
    sample->period = fields & HAS_PERIOD ? cursor_u64(&body) : event->period;
    if (fields & HAS_COUNTERS) {
        skip_counters(&body, event->read_fields);
    }
    if (fields & HAS_CHAIN) {
        sample->chain = perf_chain_parse(&body, event->chain_limit);
    }
    if (fields & HAS_RAW) {
        cursor_skip(&body, cursor_u32(&body));
    }
    if (fields & HAS_BRANCHES) {
        skip_branches(&body, event->branch_options);
    }
    /* The word before them is zero for a thread that has no user mode. */
    if ((fields & HAS_REGISTERS) && cursor_u64(&body) != 0) {
        sample->registers = cursor_slice(&body, size_of_words(event->register_mask));
    }
    if (fields & HAS_STACK) {
        sample->stack = read_stack(&body);
    }
    return !body.failed;
}

struct registers perf_registers_parse(struct cursor values, uint64_t mask, const struct arch *arch)
{
    struct registers registers = {0};
    for (unsigned slot = 0; arch->perf_register_of_slot && slot < arch->register_count; slot++) {
        uint64_t bit = UINT64_C(1) << arch->perf_register_of_slot[slot];
        struct cursor word = cursor_at(values, size_of_words(mask & (bit - 1)));
        uint64_t value = cursor_u64(&word);
        if ((mask & bit) && !word.failed) {
            registers_set(&registers, slot,
                          arch->encoding.word_size == sizeof(uint32_t) ? (uint32_t)value : value);
        }
    }
    return registers;
}
