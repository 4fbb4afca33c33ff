#include "runtime/runtime.h"

#define ENTRY(name) extern const struct runtime runtime_##name;
#include "runtimes.inc"
#undef ENTRY

static const struct runtime *const runtimes[] = {
#define ENTRY(name) &runtime_##name,
#include "runtimes.inc"
#undef ENTRY
    NULL,
};

struct runtime_instance {
    const struct runtime *runtime;
    void *state;
};

static bool was_detected(const struct snapshot *snapshot, const struct runtime *runtime)
{
    for (size_t i = 0; i < snapshot->runtimes.count; i++) {
        if (strcmp(snapshot->runtimes.items[i].name, runtime->name) == 0) {
            return true;
        }
    }
    return false;
}

void runtime_set_init(struct runtime_set *set, struct target *target, struct unwinder *unwinder)
{
    *set = (struct runtime_set){.target = target};
    for (const struct runtime *const *each = runtimes; *each; each++) {
        const struct runtime *runtime = *each;
        const struct module *module = NULL;
        bool worth_asking = target_is_capturing(target) || was_detected(target->snapshot, runtime);
        void *state = worth_asking ? runtime->detect(target, &module) : NULL;
        if (!state) {
            continue;
        }
        VECTOR_PUSH(&set->instances, (struct runtime_instance){runtime, state});
        if (unwinder) {
            unwinder_add_hooks(unwinder, runtime->name, &runtime->unwind, state);
        }
        if (!was_detected(target->snapshot, runtime)) {
            VECTOR_PUSH(&target->snapshot->runtimes,
                        (struct runtime_summary){runtime->name, module ? module->start : 0,
                                                 !runtime->locks_only});
        }
    }
}

void runtime_set_deinit(struct runtime_set *set)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        set->instances.items[i].runtime->release(set->instances.items[i].state);
    }
    VECTOR_DEINIT(&set->instances);
    VECTOR_DEINIT(&set->description.frames);
}

void runtime_set_refresh(struct runtime_set *set)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        if (instance->runtime->refresh) {
            instance->runtime->refresh(instance->state);
        }
    }
}

void runtime_set_observe(struct runtime_set *set, const struct thread *thread)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        if (instance->runtime->observe) {
            instance->runtime->observe(instance->state, thread);
        }
    }
}

void runtime_set_finish(struct runtime_set *set)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        if (instance->runtime->finish) {
            instance->runtime->finish(instance->state);
        }
    }
}

/* Merges one runtime's frames into those of the others. Both lists go innermost first. */
static void merge_frames(struct managed_thread *thread, const struct description *description,
                         size_t physical_count)
{
    const struct managed_frame *added = description->frames.items;
    size_t total = thread->count + description->frames.count;
    struct managed_frame *merged = arena_allocate(description->arena, total * sizeof(*merged));
    size_t old = 0;
    size_t least = 0;
    for (size_t i = 0; i < total; i++) {
        bool take_old =
            old < thread->count && (i - old == description->frames.count ||
                                    thread->frames[old].physical <= added[i - old].physical);
        merged[i] = take_old ? thread->frames[old] : added[i - old];
        old += take_old;
        /* Damaged target memory must not make a stream that readers refuse. */
        least = merged[i].physical = min_u64(max_u64(merged[i].physical, least), physical_count);
    }
    thread->frames = merged;
    thread->count = min_u64(total, UNWIND_FRAME_LIMIT);
    thread->end = total > UNWIND_FRAME_LIMIT ? END_MAX_FRAMES : thread->end;
}

void runtime_set_describe(struct runtime_set *set, struct thread *thread,
                          struct describe_options options, struct arena *arena)
{
    struct description *description = &set->description;
    thread->managed = (struct managed_thread){0};
    description->options = options;
    description->arena = arena;
    description->thread = &thread->managed;
    for (size_t i = 0; i < set->instances.count; i++) {
        description->frames.count = 0;
        set->instances.items[i].runtime->describe(set->instances.items[i].state, thread,
                                                  description);
        if (description->frames.count > 0) {
            merge_frames(&thread->managed, description, thread->stack.count);
        }
    }
}
