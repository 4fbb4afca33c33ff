#include "object/spans.h"

/* For spans with one start. */
static int compare_ends(const void *left_item, const void *right_item)
{
    const struct span *left = left_item;
    const struct span *right = right_item;
    return left->end != right->end ? compare_u64(right->end, left->end)
                                   : compare_u64(left->value, right->value);
}

static void sort_spans(struct spans *spans)
{
    VECTOR_SORT_BY_KEY(spans);
    struct span *items = spans->items;
    for (size_t first = 0, end = 1; first < spans->count; first = end++) {
        bool sorted = true;
        for (; end < spans->count && items[end].start == items[first].start; end++) {
            sorted &= compare_ends(&items[end - 1], &items[end]) <= 0;
        }
        sort_items(items + first, sorted ? 0 : end - first, sizeof(*items), compare_ends);
    }
}

static void add_boundary(struct boundaries *boundaries, uint64_t start, uint32_t value)
{
    if (boundaries->count > 0 && VECTOR_LAST(boundaries)->start == start) {
        boundaries->count--;
    }
    if (value != (boundaries->count > 0 ? VECTOR_LAST(boundaries)->value : SPAN_NONE)) {
        VECTOR_PUSH(boundaries, (struct boundary){start, value});
    }
}

/* Ends the open spans that stop at or before `address`, uncovering those beneath. */
static void close_spans(struct spans *open, uint64_t address, struct boundaries *boundaries)
{
    while (open->count > 0 && VECTOR_LAST(open)->end <= address) {
        uint64_t end = VECTOR_LAST(open)->end;
        while (open->count > 0 && VECTOR_LAST(open)->end <= end) {
            open->count--;
        }
        add_boundary(boundaries, end, open->count > 0 ? VECTOR_LAST(open)->value : SPAN_NONE);
    }
}

void spans_flatten(struct spans *spans, struct boundaries *boundaries)
{
    struct spans open = {0};
    boundaries->count = 0;
    sort_spans(spans);
    for (size_t i = 0; i < spans->count; i++) {
        struct span span = spans->items[i];
        if (span.start < span.end) {
            close_spans(&open, span.start, boundaries);
            add_boundary(boundaries, span.start, span.value);
            VECTOR_PUSH(&open, span);
        }
    }
    close_spans(&open, UINT64_MAX, boundaries);
    VECTOR_DEINIT(&open);
}
