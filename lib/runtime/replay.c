#include "runtime/replay.h"

bool replay_begin(struct replay *replay, struct snapshot *snapshot, struct error *error)
{
    if (!snapshot->arch) {
        return error_set(error, "cannot read stacks of %s: this release lacks that architecture",
                         snapshot->arch_name);
    }
    if (!snapshot->delta || !replay->unwinder) {
        runtime_set_deinit(&replay->runtimes);
        unwinder_free(replay->unwinder);
        replay->target.snapshot = snapshot;
        replay->target.arch = snapshot->arch;
        replay->target.memory = snapshot->memory;
        replay->unwinder = unwinder_new(&replay->target);
        runtime_set_init(&replay->runtimes, &replay->target, replay->unwinder);
    }
    arena_reset(&replay->results);
    runtime_set_refresh(&replay->runtimes);
    return true;
}

void replay_deinit(struct replay *replay)
{
    runtime_set_deinit(&replay->runtimes);
    unwinder_free(replay->unwinder);
    arena_deinit(&replay->results);
}

void replay_unwind(struct replay *replay, struct unwind_options options)
{
    const struct snapshot *snapshot = replay->target.snapshot;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        struct thread *thread = &snapshot->threads.items[i];
        if (!thread->carried) {
            thread->stack = unwinder_walk(replay->unwinder, thread, options, &replay->results);
        }
    }
}

void replay_describe(struct replay *replay, struct describe_options options)
{
    const struct snapshot *snapshot = replay->target.snapshot;
    if (options.variables && !snapshot->has_values) {
        notices_add(replay->target.notices, "variables are missing: capture with btsnap --vars");
    }
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        if (!snapshot->threads.items[i].carried) {
            runtime_set_describe(&replay->runtimes, &snapshot->threads.items[i], options,
                                 &replay->results);
        }
    }
}

bool replay_run_unwind(void *context, struct snapshot *snapshot, struct error *error)
{
    struct replay_stages *stages = context;
    if (!replay_begin(&stages->replay, snapshot, error)) {
        return false;
    }
    replay_unwind(&stages->replay, stages->unwind);
    return true;
}

bool replay_run_describe(void *context, struct snapshot *snapshot, struct error *error)
{
    struct replay_stages *stages = context;
    if (!replay_begin(&stages->replay, snapshot, error)) {
        return false;
    }
    replay_describe(&stages->replay, stages->describe);
    return true;
}
