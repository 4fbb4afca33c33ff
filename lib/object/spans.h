/* Turns address ranges that nest or overlap into a table that one binary search answers. */
#pragma once

#include "base/vector.h"

#define SPAN_NONE UINT32_MAX

struct span {
    uint64_t start, end;
    uint32_t value;
};

/* `value` holds from `start` to the next boundary. */
struct boundary {
    uint64_t start;
    uint32_t value;
};

struct spans {
    struct span *items;
    size_t count, capacity;
};

struct boundaries {
    struct boundary *items;
    size_t count, capacity;
};

/*
 * Sorts `spans` and replaces `boundaries`. Where spans overlap, the one that starts last wins, then
 * the shortest, then the one with the highest value.
 */
void spans_flatten(struct spans *spans, struct boundaries *boundaries);

/* SPAN_NONE when no span holds the address. */
static inline uint32_t boundaries_find(const struct boundaries *boundaries, uint64_t address)
{
    size_t below =
        count_at_or_below(boundaries->items, boundaries->count, sizeof(struct boundary), address);
    return below > 0 ? boundaries->items[below - 1].value : SPAN_NONE;
}
