#include "render/text_rows.h"

enum {
    PERIOD_LIMIT = 64, /* the longest cycle of calls that counts as recursion */
    LEAST_REPEATS = 2,
    LEAST_REPEATED_FRAMES = 4,
    LEAST_RUNTIME_FRAMES = 2,
    INNERMOST_ROWS = 192, /* what is kept of a stack that folding leaves too long to read */
    OUTERMOST_ROWS = 64,
};

/* The whole repeats, from `first` on, of the calls just before it. */
static struct text_row find_repeats(const uint32_t *places, size_t count, size_t first,
                                    size_t floor)
{
    struct text_row best = {.type = ROW_REPEAT, .first = first};
    size_t limit = min_u64(min_u64(PERIOD_LIMIT, first - floor), (count - first) / LEAST_REPEATS);
    for (size_t period = 1; period <= limit; period++) {
        if (places[first] != places[first - period]) {
            continue;
        }
        size_t end = first;
        while (end < count && places[end] == places[end - period]) {
            end++;
        }
        size_t repeats = (end - first) / period;
        if (repeats >= LEAST_REPEATS && repeats * period >= LEAST_REPEATED_FRAMES) {
            best.count = repeats * period;
            best.period = period;
            break;
        }
    }
    return best;
}

static bool is_plain_runtime_frame(const struct render *render, size_t call)
{
    return (render_site(render, call)->content.flags & ~(unsigned)(SITE_INLINED | SITE_PROGRAM)) ==
           SITE_RUNTIME;
}

static struct text_row find_runtime_frames(const struct render *render, size_t first)
{
    size_t end = first;
    while (end < render->calls.count && is_plain_runtime_frame(render, end)) {
        end++;
    }
    size_t count = end - first >= LEAST_RUNTIME_FRAMES ? end - first : 0;
    return (struct text_row){.type = ROW_RUNTIME, .first = first, .count = count};
}

static void list_places(struct text_rows *rows, const struct render *render)
{
    VECTOR_RESERVE(&rows->places, render->calls.count);
    for (size_t call = 0; call < render->calls.count; call++) {
        const struct site *site = render_site(render, call);
        /* All of an interpreter's methods have the same few addresses, so that is no recursion. */
        bool is_unnamed = (site->content.flags & SITE_MANAGED) && !site->content.source.function;
        bool is_unique = is_unnamed || call_has_values(&render->calls.items[call]) ||
                         (site->content.flags & SITE_MARK);
        rows->places.items[call] = is_unique ? UINT32_MAX - (uint32_t)call : site->place;
    }
}

static void list_rows(struct text_rows *rows, const struct render *render, bool folds)
{
    list_places(rows, render);
    rows->count = 0;
    size_t number = 0;
    size_t floor = 0; /* a cycle is shown once, so it cannot reach back into another's repeats */
    /* The runtime's frames inside the innermost managed one say what the thread is doing. */
    bool is_under_managed = false;
    for (size_t call = 0; call < render->calls.count;) {
        unsigned flags = render_site(render, call)->content.flags;
        struct text_row row = {0};
        if (folds) {
            row = find_repeats(rows->places.items, render->calls.count, call, floor);
            floor = row.count > 0 ? call + row.count : floor;
        }
        if (folds && row.count == 0 && is_under_managed) {
            row = find_runtime_frames(render, call);
        }
        if (row.count == 0) {
            row = (struct text_row){
                .type = flags & SITE_MARK ? ROW_MARK : ROW_FRAME, .first = call, .count = 1};
        }
        is_under_managed |= (flags & SITE_MANAGED) != 0;
        row.number = number;
        number += row.type == ROW_MARK ? 0 : row.count;
        call += row.count;
        VECTOR_PUSH(rows, row);
    }
}

static void omit_middle(struct text_rows *rows)
{
    struct text_row *items = rows->items;
    if (rows->count <= 2 * (INNERMOST_ROWS + OUTERMOST_ROWS)) {
        return;
    }
    size_t tail = rows->count - OUTERMOST_ROWS;
    while (items[tail].type == ROW_REPEAT) {
        tail++;
        if (tail == rows->count) {
            return;
        }
    }
    size_t kept = INNERMOST_ROWS;
    while (kept + 1 < tail && items[kept].type == ROW_MARK) {
        kept++;
    }
    items[kept].type = ROW_OMITTED;
    items[kept].count = items[tail].number - items[kept].number;
    kept++;
    for (size_t index = kept; index < rows->count; index++) {
        if (index >= tail || items[index].type == ROW_MARK) {
            items[kept++] = items[index];
        }
    }
    rows->count = kept;
}

void text_rows_plan(struct text_rows *rows, const struct render *render)
{
    list_rows(rows, render, !render->options.all && !render->options.registers);
    if (!render->options.all) {
        omit_middle(rows);
    }
}

void text_rows_deinit(struct text_rows *rows)
{
    VECTOR_DEINIT(&rows->places);
    VECTOR_DEINIT(rows);
}
