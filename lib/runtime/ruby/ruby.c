#include "runtime/ruby/ruby.h"

#include "runtime/native.h"

static void release(void *state)
{
    struct ruby *ruby = state;
    VECTOR_DEINIT(&ruby->threads);
    VECTOR_DEINIT(&ruby->waiters);
    free(ruby);
}

static void *detect(struct target *target, const struct module **module)
{
    *module = native_find_runtime(target, "libruby", "ruby_vm_at_exit");
    if (!*module) {
        return NULL;
    }
    struct ruby *ruby = allocate_zeroed(1, sizeof(*ruby));
    ruby->target = target;
    ruby->module = *module;
    struct error error = {0};
    if (ruby_build_read(ruby, &error)) {
        return ruby;
    }
    if (error.message[0]) {
        native_frames_only(target, "Ruby", *module, error.message);
    }
    release(ruby);
    return NULL;
}

static void refresh(void *state)
{
    struct ruby *ruby = state;
    ruby->knows_threads = false;
    ruby->ractor_of_waiters = 0;
}

static void describe(void *state, const struct thread *thread, struct description *description)
{
    struct ruby *ruby = state;
    const struct stack *stack = &thread->stack;
    uint64_t address = ruby_thread_find(ruby, thread);
    bool whole = true;
    if (address) {
        uint64_t context = peek_word(ruby->heap.memory, address + ruby->layout.thread.context);
        whole = ruby_frames_describe(ruby, context, stack, description);
        ruby_thread_describe(ruby, address, thread, description);
    }
    for (size_t i = 0; i < stack->count; i++) {
        whole &= address || !interpreter_loop_runs_in(&ruby->loop, &stack->frames[i]);
        if (stack->frames[i].detail == RUBY_JIT_FRAME) {
            description_add(description, i, KIND_STUB)->site.function = "YJIT code";
        }
    }
    if (!whole) {
        description->thread->end = END_BAD_MANAGED_FRAME;
    }
}

const struct runtime runtime_ruby = {
    .name = "ruby",
    .has_managed_frames = true,
    .needs_only_stacks = true,
    .needs_pause = runtime_always_needs_pause,
    .detect = detect,
    .release = release,
    .refresh = refresh,
    .unwind = {.step = ruby_jit_step, .is_code = ruby_jit_is_code},
    .describe = describe,
};
