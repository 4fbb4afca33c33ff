#include "render/text/rows.h"

#include "render/text/cells.h"

enum {
    PERIOD_LIMIT = 64, /* the longest cycle of calls that counts as recursion */
    LEAST_REPEATS = 2,
    LEAST_REPEATED_FRAMES = 4,
    LEAST_FOLDED_FRAMES = 2,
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
    return (render_site(render, call)->content.flags &
            ~(unsigned)(SITE_INLINED | SITE_TAIL_CALL | SITE_PROGRAM)) == SITE_RUNTIME;
}

static struct text_row find_runtime_frames(const struct render *render, size_t first)
{
    size_t end = first;
    while (end < render->calls.count && is_plain_runtime_frame(render, end)) {
        end++;
    }
    size_t count = end - first >= LEAST_FOLDED_FRAMES ? end - first : 0;
    return (struct text_row){.type = ROW_RUNTIME, .first = first, .count = count};
}

/* The ways in which Java's and Go's libraries put a thread or a task to sleep. */
static bool is_parking_function(const char *name)
{
    static const char *const prefixes[] = {
        "jdk.internal.misc.Unsafe.park",
        "sun.misc.Unsafe.park",
        "java.util.concurrent.locks.LockSupport.park",
        "java.util.concurrent.locks.AbstractQueued",
        "java.util.concurrent.locks.ReentrantLock$",
        "java.util.concurrent.ForkJoinPool.managedBlock",
        "java.util.concurrent.ForkJoinPool.unmanagedBlock",
        "java.lang.Object.wait0",
        "java.lang.Thread.sleep0",
        "java.lang.Thread.sleepNanos",
        "jdk.internal.vm.Continuation.yield",
        "java.lang.VirtualThread.yieldContinuation",
        "java.lang.VirtualThread.park",
        "java.lang.System$",
        "jdk.internal.misc.VirtualThreads.park",
        "runtime.",
        "internal/",
    };
    for (size_t index = 0; name && index < COUNT_OF(prefixes); index++) {
        if (text_starts_with(name, prefixes[index])) {
            return true;
        }
    }
    return false;
}

static bool is_platform_frame(struct render *render, size_t call)
{
    unsigned flags = render_site(render, call)->content.flags;
    unsigned harmless = SITE_INLINED | SITE_TAIL_CALL | SITE_PROGRAM | SITE_RUNTIME | SITE_MANAGED |
                        SITE_APPROXIMATE;
    return !(flags & ~harmless) && text_cells_of(render, call)->owner == OWNER_PLATFORM &&
           !call_has_details(render, call) &&
           !text_equal(render_site(render, call)->content.source.kind, KIND_KERNEL);
}

static bool is_managed_frame(const struct render *render, size_t call)
{
    return call < render->calls.count && (render_site(render, call)->content.flags & SITE_MANAGED);
}

/* The innermost frames of a waiting stack, up to the function that its own code called. */
static size_t count_parking_frames(struct render *render)
{
    size_t count = 0;
    size_t outside_runtime = 0;
    bool has_managed = false;
    for (; count < render->calls.count && is_platform_frame(render, count); count++) {
        const struct site_content *content = &render_site(render, count)->content;
        bool is_go = content->source.file && text_ends_with(content->source.file, ".go");
        if ((is_go || (content->flags & SITE_MANAGED))
                ? !is_parking_function(content->source.function)
                : has_managed) {
            return count;
        }
        has_managed |= (content->flags & SITE_MANAGED) != 0;
        outside_runtime += outside_runtime == count && !(content->flags & SITE_RUNTIME);
    }
    /* A runtime's own thread is in the runtime all the way down, and is there to work. */
    if (count == render->calls.count) {
        count = outside_runtime < count ? outside_runtime : 0;
    }
    return (is_managed_frame(render, count) && !has_managed) || count == 0 ? count : count - 1;
}

/* The outermost frames, which only start the program or the thread. */
static size_t first_starting_frame(struct render *render)
{
    size_t count = render->calls.count;
    size_t first = count;
    /* A stripped program's entry point has no name to know it by. */
    if (count > 1 && !render_site(render, count - 1)->content.source.function &&
        render_site(render, count - 1)->content.flags == SITE_PROGRAM) {
        first--;
    }
    while (first > 0 && !is_managed_frame(render, first - 1) &&
           is_platform_frame(render, first - 1)) {
        first--;
    }
    /* The standard library's frames too, unless the stack has no others. */
    size_t managed_first = first;
    while (managed_first > 0 && is_platform_frame(render, managed_first - 1)) {
        managed_first--;
    }
    bool calls_others =
        managed_first > 0 && text_cells_of(render, managed_first - 1)->owner != OWNER_PLATFORM;
    first = calls_others ? managed_first : first;
    return first > 0 && count - first >= LEAST_FOLDED_FRAMES ? first : count;
}

static void list_places(struct text_rows *rows, struct render *render)
{
    VECTOR_RESERVE(&rows->places, render->calls.count);
    for (size_t call = 0; call < render->calls.count; call++) {
        const struct site *site = render_site(render, call);
        /* All of an interpreter's methods have the same few addresses, so that is no recursion. */
        bool is_unnamed = (site->content.flags & SITE_MANAGED) && !site->content.source.function;
        bool is_unique =
            is_unnamed || call_has_details(render, call) || (site->content.flags & SITE_MARK);
        rows->places.items[call] = is_unique ? UINT32_MAX - (uint32_t)call : site->place;
    }
}

static void list_rows(struct text_rows *rows, struct render *render, bool folds, bool is_waiting)
{
    size_t parking = folds && is_waiting ? count_parking_frames(render) : 0;
    size_t starting = folds ? first_starting_frame(render) : render->calls.count;
    list_places(rows, render);
    rows->count = 0;
    size_t number = 0;
    size_t floor = 0; /* a cycle is shown once, so it cannot reach back into another's repeats */
    /* The runtime's frames inside the innermost managed one say what the thread is doing. */
    bool is_under_managed = false;
    for (size_t call = 0; call < render->calls.count;) {
        unsigned flags = render_site(render, call)->content.flags;
        struct text_row row = {0};
        if (call == 0 && parking >= LEAST_FOLDED_FRAMES) {
            row = (struct text_row){.type = ROW_PARKING, .count = parking};
            floor = parking;
        } else if (call >= starting && render->calls.count - call >= LEAST_FOLDED_FRAMES) {
            row = (struct text_row){
                .type = ROW_STARTING, .first = call, .count = render->calls.count - call};
        } else if (folds) {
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

void text_rows_plan(struct text_rows *rows, struct render *render, bool is_waiting)
{
    list_rows(rows, render, !render->options.all && !render->options.registers, is_waiting);
    if (!render->options.all) {
        omit_middle(rows);
    }
}

void text_rows_deinit(struct text_rows *rows)
{
    VECTOR_DEINIT(&rows->places);
    VECTOR_DEINIT(rows);
}

bool call_has_details(struct render *render, size_t index)
{
    const struct call *call = &render->calls.items[index];
    if (call->native) {
        /* The variables of the C library and the like would bury those of the application. */
        return (call->native->source || call_has_values(call)) &&
               (render->options.all || text_cells_of(render, index)->owner != OWNER_PLATFORM);
    }
    return call_has_values(call) || (call->managed && call->managed->lock_count > 0);
}
