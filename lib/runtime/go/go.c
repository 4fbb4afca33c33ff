/* Go 1.18 and later. Its frames are native, and btsym names them: see file.h. */
#include "runtime/go/goroutines.h"
#include "runtime/go/panic.h"

/* Listed with no module: the program's own code is in the same one. */
static void *detect(struct target *target, UNUSED const struct module **module)
{
    return go_process_open(target);
}

static void release(void *state)
{
    go_process_close(state);
}

static void refresh(void *state)
{
    go_process_update(state);
}

static void describe(void *state, const struct thread *thread,
                     UNUSED struct description *description)
{
    struct go_process *go = state;
    if (target_is_capturing(go->target)) {
        go_reads_keep(&go->reads, thread);
    }
    if (go->target->lists_tasks) {
        go_note_thread(go, thread);
    }
}

const struct runtime runtime_go = {
    .name = "go",
    .has_stacks_in_heap = true,
    .known_functions = go_known_functions,
    .needs_pause = runtime_always_needs_pause,
    .detect = detect,
    .release = release,
    .refresh = refresh,
    .unwind = {.begin_thread = go_begin_thread, .step = go_step},
    .describe = describe,
    .explain = go_explain,
    .list_tasks = go_list_goroutines,
};
