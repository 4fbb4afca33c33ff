#include "capture/environment.h"

#include "target/target.h"

enum {
    SIZE_LIMIT = 2 * MIB,
    BITS = 64,
    /* Every run holds a pair of bytes at a multiple of this. */
    STRIDE = ENVIRONMENT_RUN - 1,
    GROUP_SIZE = 8 * STRIDE,
};

static uint64_t run_at(const uint8_t *bytes)
{
    return decode_unsigned(bytes, sizeof(uint32_t), false) << 8 | bytes[sizeof(uint32_t)];
}

static size_t pair_at(const uint8_t *bytes)
{
    return decode_unsigned(bytes, sizeof(uint16_t), false);
}

void environment_read(struct environment *environment, struct memory *memory, uint64_t start,
                      uint64_t end)
{
    size_t size = end > start ? min_u64(end - start, SIZE_LIMIT) : 0;
    AUTO_FREE uint8_t *text = allocate_zeroed(size, 1);
    size = memory_read_prefix(memory, start, text, size);
    environment_deinit(environment);
    VECTOR_RESERVE(&environment->runs, size);
    /* Two zero bytes in a row are not text, and most numbers have them. */
    size_t text_start = 0;
    for (size_t offset = 0; offset + 1 < size; offset++) {
        size_t pair = pair_at(text + offset);
        if (pair == 0) {
            text_start = offset + 1;
            continue;
        }
        environment->pairs[pair / BITS] |= UINT64_C(1) << pair % BITS;
        if (offset + 2 - text_start >= ENVIRONMENT_RUN) {
            VECTOR_PUSH(&environment->runs, run_at(text + offset + 2 - ENVIRONMENT_RUN));
        }
    }
    VECTOR_SORT_BY_KEY(&environment->runs);
}

void environment_deinit(struct environment *environment)
{
    VECTOR_DEINIT(&environment->runs);
    *environment = (struct environment){0};
}

/* Offsets into a block. */
struct text_span {
    size_t start, end;
};

struct text_spans {
    struct text_span *items;
    size_t count, capacity;
};

static bool has_pair(const struct environment *environment, const uint8_t *bytes)
{
    size_t pair = pair_at(bytes);
    return environment->pairs[pair / BITS] >> pair % BITS & 1;
}

static bool has_run(const struct environment *environment, const uint8_t *bytes)
{
    const uint64_t *runs = environment->runs.items;
    uint64_t run = run_at(bytes);
    size_t below = count_at_or_below(runs, environment->runs.count, sizeof(*runs), run);
    return below > 0 && runs[below - 1] == run;
}

/* With no branch, as this looks at all of every stack. */
static bool group_has_pair(const struct environment *environment, const uint8_t *group)
{
    bool found = false;
#pragma GCC unroll 8
    for (size_t offset = 0; offset < GROUP_SIZE; offset += STRIDE) {
        found |= has_pair(environment, group + offset);
    }
    return found;
}

/* Adds the runs that hold the pair at `offset`. */
static void add_runs_around(const struct environment *environment, struct range block,
                            size_t offset, struct text_spans *spans)
{
    for (size_t start = offset - min_u64(offset, STRIDE - 1);
         start <= offset && start + ENVIRONMENT_RUN <= block.size; start++) {
        if (!has_pair(environment, block.data + start) ||
            !has_pair(environment, block.data + start + STRIDE - 1) ||
            !has_run(environment, block.data + start)) {
            continue;
        }
        if (spans->count > 0 && VECTOR_LAST(spans)->end >= start) {
            VECTOR_LAST(spans)->end = start + ENVIRONMENT_RUN;
        } else {
            VECTOR_PUSH(spans, (struct text_span){start, start + ENVIRONMENT_RUN});
        }
    }
}

static void note_erased(struct buffer *erased, uint64_t start, uint64_t end)
{
    size_t size = sizeof(end);
    if (erased->count > 0 &&
        decode_unsigned(erased->items + erased->count - size, size, false) == start) {
        erased->count -= size;
    } else {
        fact_append_u64(erased, start);
    }
    fact_append_u64(erased, end);
}

/* A run that reaches into a pointer does so by chance, and a walk may need the pointer. */
static void erase_span(struct range block, struct text_span span, const struct mappings *mappings,
                       struct encoding encoding, struct buffer *erased)
{
    struct memory memory =
        memory_of_bytes(block.address, (struct bytes){block.data, block.size}, encoding);
    for (size_t offset = span.start; offset < span.end;) {
        uint64_t word_address = align_down(block.address + offset, encoding.word_size);
        size_t end = min_u64(word_address + encoding.word_size - block.address, span.end);
        uint64_t word;
        bool wholly_text =
            end - offset == encoding.word_size && offset > span.start && end < span.end;
        if (wholly_text || !memory_read_word(&memory, word_address, &word) ||
            !mappings_find(mappings, word)) {
            memset(without_const(block.data + offset), 0, end - offset);
            note_erased(erased, block.address + offset, block.address + end);
        }
        offset = end;
    }
}

void environment_erase(const struct environment *environment, struct range block,
                       const struct mappings *mappings, struct encoding encoding,
                       struct buffer *erased)
{
    /* All are found before any is erased, since runs overlap. */
    struct text_spans spans = {0};
    for (size_t start = 0; start < block.size; start += GROUP_SIZE) {
        if (start + GROUP_SIZE <= block.size && !group_has_pair(environment, block.data + start)) {
            continue;
        }
        size_t end = min_u64(start + GROUP_SIZE, block.size - 1);
        for (size_t offset = start; offset < end; offset += STRIDE) {
            if (has_pair(environment, block.data + offset)) {
                add_runs_around(environment, block, offset, &spans);
            }
        }
    }
    for (size_t i = 0; i < spans.count; i++) {
        erase_span(block, spans.items[i], mappings, encoding, erased);
    }
    VECTOR_DEINIT(&spans);
}
