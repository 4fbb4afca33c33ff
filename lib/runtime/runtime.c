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

static bool was_detected(const struct snapshot *snapshot, const struct runtime *runtime)
{
    for (size_t i = 0; i < snapshot->runtimes.count; i++) {
        if (strcmp(snapshot->runtimes.items[i].name, runtime->name) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_listed(const struct snapshot *snapshot, struct runtime_summary summary)
{
    for (size_t i = 0; i < snapshot->runtimes.count; i++) {
        const struct runtime_summary *listed = &snapshot->runtimes.items[i];
        if (listed->module_start == summary.module_start &&
            strcmp(listed->name, summary.name) == 0) {
            return true;
        }
    }
    return false;
}

static void add_instance(struct runtime_set *set, const struct runtime *runtime,
                         const struct module *module, struct unwinder *unwinder)
{
    struct target *target = set->target;
    void *state = runtime->detect(target, &module);
    if (!state) {
        return;
    }
    VECTOR_PUSH(&set->instances, (struct runtime_instance){runtime, state});
    if (unwinder) {
        unwinder_add_hooks(unwinder, runtime->name, &runtime->unwind, state);
    }
    struct runtime_summary summary = {runtime->name, module ? module->start : 0,
                                      runtime->has_managed_frames};
    if (target_is_capturing(target) && !is_listed(target->snapshot, summary)) {
        VECTOR_PUSH(&target->snapshot->runtimes, summary);
    }
}

void runtime_add_known_functions(struct unwinder *unwinder)
{
    for (const struct runtime *const *each = runtimes; *each; each++) {
        if ((*each)->known_functions) {
            unwinder_add_known_functions(unwinder, (*each)->known_functions);
        }
    }
}

void runtime_set_init(struct runtime_set *set, struct target *target, struct unwinder *unwinder)
{
    *set = (struct runtime_set){.target = target};
    if (unwinder) {
        runtime_add_known_functions(unwinder);
    }
    for (const struct runtime *const *each = runtimes; *each; each++) {
        const struct runtime *runtime = *each;
        if (!target_is_capturing(target) && !was_detected(target->snapshot, runtime)) {
            continue;
        }
        if (!runtime->next_module) {
            add_instance(set, runtime, NULL, unwinder);
            continue;
        }
        for (const struct module *module = NULL; (module = runtime->next_module(target, module));) {
            add_instance(set, runtime, module, unwinder);
        }
    }
}

void runtime_set_add_hooks(const struct runtime_set *set, struct unwinder *unwinder)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        unwinder_add_hooks(unwinder, instance->runtime->name, &instance->runtime->unwind,
                           instance->state);
    }
}

void runtime_set_deinit(struct runtime_set *set)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        if (instance->runtime->release) {
            instance->runtime->release(instance->state);
        }
    }
    VECTOR_DEINIT(&set->instances);
    VECTOR_DEINIT(&set->description.frames);
    VECTOR_DEINIT(&set->places);
}

bool runtime_set_unwinds(const struct runtime_set *set)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        if (set->instances.items[i].runtime->unwind.step) {
            return true;
        }
    }
    return false;
}

bool runtime_always_needs_pause(UNUSED void *state, UNUSED const struct thread *thread)
{
    return true;
}

bool runtime_set_needs_pause(const struct runtime_set *set, const struct thread *thread)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        if (instance->runtime->needs_pause &&
            instance->runtime->needs_pause(instance->state, thread)) {
            return true;
        }
    }
    return false;
}

bool runtime_set_allows_late_walks(const struct runtime_set *set)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime *runtime = set->instances.items[i].runtime;
        if (runtime->needs_pause && !runtime->trusts_late_walk) {
            return false;
        }
    }
    return true;
}

bool runtime_set_trusts_late_walk(const struct runtime_set *set, const struct thread *thread)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        if (instance->runtime->trusts_late_walk &&
            !instance->runtime->trusts_late_walk(instance->state, thread)) {
            return false;
        }
    }
    return runtime_set_allows_late_walks(set);
}

bool runtime_set_has_tasks(const struct runtime_set *set)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        if (set->instances.items[i].runtime->list_tasks) {
            return true;
        }
    }
    return false;
}

bool runtime_set_needs_only_stacks(const struct runtime_set *set)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime *runtime = set->instances.items[i].runtime;
        if (runtime->needs_pause && !runtime->needs_only_stacks) {
            return false;
        }
    }
    return true;
}

bool runtime_set_has_stacks_in_heap(const struct runtime_set *set)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        if (set->instances.items[i].runtime->has_stacks_in_heap) {
            return true;
        }
    }
    return false;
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

void runtime_set_observe(struct runtime_set *set, const struct thread *thread, struct memory *stack)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        if (instance->runtime->observe) {
            instance->runtime->observe(instance->state, thread, stack);
        }
    }
}

bool runtime_set_await_collection(struct runtime_set *set, struct memory *target)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        if (instance->runtime->await_collection &&
            instance->runtime->await_collection(instance->state, target)) {
            return true;
        }
    }
    return false;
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

void runtime_set_explain(struct runtime_set *set, const struct thread *crashed, struct cause *cause)
{
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        if (instance->runtime->explain) {
            instance->runtime->explain(instance->state, crashed, cause);
        }
    }
}

/* A counting sort: calls may go back and forth between runtimes, and between interpreters. */
static void take_frames_in_order(struct runtime_set *set, struct thread *thread)
{
    const struct managed_frame *frames = set->description.frames.items;
    size_t count = set->description.frames.count;
    size_t last = thread->stack.count; /* stands for what lies beyond a cut-off stack */
    VECTOR_RESERVE(&set->places, last + 2);
    size_t *places = memset(set->places.items, 0, (last + 2) * sizeof(*places));
    for (size_t i = 0; i < count; i++) {
        places[frames[i].physical + 1]++;
    }
    for (size_t physical = 1; physical <= last; physical++) {
        places[physical] += places[physical - 1];
    }
    struct managed_thread *managed = &thread->managed;
    managed->frames = arena_allocate(set->description.arena, count * sizeof(*frames));
    for (size_t i = 0; i < count; i++) {
        managed->frames[places[frames[i].physical]++] = frames[i];
    }
    managed->count = min_u64(count, STACK_FRAME_LIMIT);
    managed->end = count > STACK_FRAME_LIMIT ? END_MAX_FRAMES : managed->end;
}

void runtime_set_describe(struct runtime_set *set, struct thread *thread,
                          struct describe_options options, struct arena *arena)
{
    struct description *description = &set->description;
    thread->managed = (struct managed_thread){0};
    description->options = options;
    description->arena = arena;
    description->thread = &thread->managed;
    description->frames.count = 0;
    for (size_t i = 0; i < set->instances.count; i++) {
        const struct runtime_instance *instance = &set->instances.items[i];
        instance->runtime->describe(instance->state, thread, description);
    }
    /* A capture wants only the reads. */
    if (description->frames.count > 0 && !target_is_capturing(set->target)) {
        take_frames_in_order(set, thread);
    }
}
