#include "runtime/php/php.h"

#include "runtime/native.h"

#define LOOP_FUNCTION "execute_ex"

/* The value of a hash table's first entry, or zero. */
static uint64_t first_entry(struct memory *memory, uint64_t table)
{
    return table && peek_unsigned(memory, table + PHP_TABLE_COUNT, 4)
               ? peek_word(memory, peek_word(memory, table + PHP_TABLE_BUCKETS))
               : 0;
}

/* The first module is Core, and the first function is one of its own. */
static void check_version(struct php *php)
{
    struct memory *memory = php->target->memory;
    uint64_t core = first_entry(memory, php->registry);
    unsigned api = core ? (unsigned)peek_unsigned(memory, core + PHP_MODULE_API, 4) : 0;
    const char *reason = NULL;
    if (!api) {
        return;
    }
    if (php_layout_init(&php->layout, api)) {
        /* Zero until the first request, as in FPM's master. */
        uint64_t table = peek_word(memory, php->globals + php->layout.globals.functions);
        if (!table) {
            return;
        }
        if (peek_word(memory, first_entry(memory, table) + php->layout.function.module) != core) {
            reason = "its functions are not laid out as in that release";
        }
    } else {
        reason = "only PHP 8.1, 8.2, 8.4 and 8.5 are supported";
    }
    php->status = reason ? PHP_REFUSED : PHP_KNOWN;
    if (reason) {
        native_frames_only(php->target, "PHP", php->module, reason);
    }
}

static void release(void *state)
{
    struct php *php = state;
    arena_deinit(&php->arena);
    free(php);
}

static void *detect(struct target *target, const struct module **module)
{
    *module = native_find_runtime(target, "libphp", "zend_execute_ex");
    if (!*module) {
        return NULL;
    }
    struct error error;
    if (!interpreter_requires_x86_64(target, &error)) {
        native_frames_only(target, "PHP", *module, error.message);
        return NULL;
    }
    uint64_t globals = interpreter_variable(target, *module, "executor_globals");
    if (!globals) {
        native_frames_only(target, "PHP", *module, "thread-safe (ZTS) builds are not supported");
        return NULL;
    }
    struct php *php = allocate_zeroed(1, sizeof(*php));
    *php = (struct php){target, *module, globals,
                        .registry = interpreter_variable(target, *module, "module_registry")};
    check_version(php);
    if (php->status == PHP_REFUSED) {
        release(php);
        return NULL;
    }
    php->loop = interpreter_loop_at(target, *module,
                                    target_exported_symbol(target, *module, LOOP_FUNCTION));
    return php;
}

static void describe(void *state, const struct thread *thread, struct description *description)
{
    struct php *php = state;
    if (php->status == PHP_STARTING) {
        check_version(php);
    }
    if (php->status != PHP_KNOWN) {
        return;
    }
    CLEANUP(runs_deinit)
    struct runs runs = runs_begin(&thread->stack, description, &php->loop, PHP_JIT_FRAME);
    /* One thread runs PHP: the first in PHP's own programs, and any in one that embeds it. */
    bool runs_php = runs.hosts.count > 0 || ((php->module->flags & MODULE_MAIN) &&
                                             thread->tid == php->target->snapshot->pid);
    if (runs_php && !php_frames_describe(php, thread, &runs)) {
        description->thread->end = END_BAD_MANAGED_FRAME;
    }
    for (size_t i = 0; i < runs.hosts.count; i++) {
        if (thread->stack.frames[runs.hosts.items[i]].detail == PHP_JIT_FRAME) {
            description_add(description, runs.hosts.items[i], KIND_STUB)->site.function =
                "opcache JIT code";
        }
    }
}

const struct runtime runtime_php = {
    .name = "php",
    .has_managed_frames = true,
    .needs_pause = runtime_always_needs_pause,
    .detect = detect,
    .release = release,
    .unwind = {.step = php_jit_step, .is_code = php_jit_is_code},
    .describe = describe,
};
