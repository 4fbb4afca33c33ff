#include "symbol/variables/tail_calls.h"

#include "symbol/variables/location.h"

enum { PATH_LIMIT = 32, STEP_LIMIT = 1024 };

/* The tail calls from one function to another, outermost first. */
struct tail_path {
    struct call_site *calls[PATH_LIMIT];
    size_t count;
};

struct path_search {
    struct variable_reader *reader;
    const struct dwarf_function *goal;
    struct tail_path current, first;
    size_t found, steps;
    size_t common_start, common_end; /* how many calls of `first` all paths share */
    bool is_open;                    /* some tail call leads where we cannot follow */
};

static void add_path(struct path_search *search)
{
    const struct tail_path *path = &search->current;
    const struct tail_path *first = &search->first;
    if (search->found++ == 0) {
        search->first = *path;
        search->common_start = search->common_end = path->count;
    }
    size_t start = 0;
    size_t end = 0;
    while (start < min_u64(search->common_start, path->count) &&
           path->calls[start] == first->calls[start]) {
        start++;
    }
    while (end < min_u64(search->common_end, path->count) &&
           path->calls[path->count - 1 - end] == first->calls[first->count - 1 - end]) {
        end++;
    }
    search->common_start = start;
    search->common_end = end;
}

static bool is_on_path(const struct tail_path *path, const struct call_site *call)
{
    for (size_t i = 0; i < path->count; i++) {
        if (path->calls[i] == call) {
            return true;
        }
    }
    return false;
}

static void search_from(struct path_search *search, struct dwarf_function *function)
{
    struct tail_path *path = &search->current;
    if (function) {
        function_list_calls(search->reader, function);
    }
    search->is_open |= !function || !function->lists_all_tail_calls || path->count == PATH_LIMIT;
    for (size_t i = 0; !search->is_open && i < function->call_count; i++) {
        struct call_site *call = &function->calls[i];
        if (!call->is_tail || is_on_path(path, call)) {
            continue;
        }
        search->is_open |= ++search->steps > STEP_LIMIT;
        struct dwarf_function *callee = call_site_callee(search->reader, call);
        path->calls[path->count++] = call;
        if (callee == search->goal) {
            add_path(search);
        } else {
            search_from(search, callee);
        }
        path->count--;
    }
}

/* If so, its arguments need not be those of the call that first entered it. */
static bool may_reenter(struct variable_reader *reader, struct dwarf_function *function)
{
    if (!function->is_checked) {
        struct path_search search = {.reader = reader, .goal = function};
        search_from(&search, function);
        function->is_checked = true;
        function->may_reenter = search.is_open || search.found > 0;
    }
    return function->may_reenter;
}

static struct dwarf_function *callee_of(struct variable_reader *reader, struct call_site *call,
                                        const struct variable_frame *caller)
{
    struct dwarf_function *callee = call_site_callee(reader, call);
    uint64_t address = 0;
    return !callee && location_call_target(reader, caller, call, &address)
               ? function_starting_at(reader, address)
               : callee;
}

/* Of the registers, only those that calls preserve are as they were at the jump. */
static struct variable_frame tail_frame(const struct variable_frame *caller,
                                        const struct call_site *call, const struct arch *arch)
{
    struct variable_frame frame = {
        .frame = {.pc = call->pc, .flags = call->is_at_jump ? FRAME_INTERRUPTED : 0},
        .physical = caller->physical,
        .is_tail_call = true,
        .function = call->owner,
        .registers = caller->registers,
    };
    frame.address = frame_lookup_address(&frame.frame);
    frame.registers.known &= arch->callee_saved & ~REGISTER_BIT(arch->sp);
    return frame;
}

static void link_to_call(struct variable_reader *reader, struct variable_frame *frame,
                         struct call_site *call, const struct variable_frame *caller)
{
    call_site_list_arguments(reader, call);
    frame->call = call;
    frame->caller = caller;
    frame->entry_values = ARENA_NEW(&reader->scratch, struct entry_value, call->argument_count);
}

/* `all` is outermost first here, and ends with the caller. Adds the callee and what led to it. */
static void add_callee(struct variable_reader *reader, struct variable_frames *all,
                       const struct variable_frame *callee)
{
    const struct variable_frame *caller = VECTOR_LAST(all);
    bool is_call = caller->function && callee->function &&
                   !(caller->frame.flags & (FRAME_INTERRUPTED | FRAME_AFTER_GAP | FRAME_SIGNAL));
    struct call_site *call =
        is_call ? function_call_returning_to(reader, caller->function, caller->frame.pc) : NULL;
    struct path_search search = {.reader = reader, .goal = callee->function};
    struct dwarf_function *called = call ? callee_of(reader, call, caller) : NULL;
    if (called != callee->function) {
        search_from(&search, called);
        call = search.is_open || search.found == 0 ? NULL : call;
    }
    const struct variable_frame *from = caller;
    for (size_t i = 0; call && i <= search.first.count; i++) {
        bool is_last = i == search.first.count;
        if (!is_last && i >= search.common_start && i < search.first.count - search.common_end) {
            from = NULL;
            continue;
        }
        struct variable_frame *frame = &all->items[all->count++];
        *frame = is_last ? *callee : tail_frame(caller, search.first.calls[i], reader->target.arch);
        /* Where paths part, the call before a common one is not certain. */
        bool is_certain = from && (search.found <= 1 || i != search.common_start);
        if (is_certain && !may_reenter(reader, frame->function)) {
            link_to_call(reader, frame, i == 0 ? call : search.first.calls[i - 1], from);
        }
        from = frame;
    }
    if (!call) {
        all->items[all->count++] = *callee;
    }
}

void tail_calls_restore(struct variable_reader *reader, const struct variable_frames *physical,
                        struct variable_frames *all)
{
    all->count = 0;
    /* Frames point at their callers, so they must not move. */
    VECTOR_RESERVE(all, physical->count * (PATH_LIMIT + 1));
    for (size_t i = physical->count; i-- > 0;) {
        if (all->count == 0) {
            all->items[all->count++] = physical->items[i];
        } else {
            add_callee(reader, all, &physical->items[i]);
        }
    }
}
