#include "runtime/v8/v8.h"

#include "runtime/native.h"
#include "runtime/v8/code.h"
#include "runtime/v8/lines.h"

static void *detect(struct target *target, const struct module **module)
{
    *module = native_find_runtime(target, "libnode", "v8dbg_SmiTag");
    if (!*module) {
        return NULL;
    }
    struct v8 v8 = {.target = target,
                    .memory = target->memory,
                    .module = *module,
                    .machine = v8_machine_of(target->arch),
                    .tables.target = target};
    struct error error;
    bool is_known = v8.machine
                        ? v8_layout_read(&v8.layout, target, *module, &error)
                        : error_set(&error, "its frames on %s are unknown", target->arch->name);
    if (!is_known) {
        native_frames_only(target, "JavaScript", *module, error.message);
        return NULL;
    }
    return memcpy(allocate_zeroed(1, sizeof(v8)), &v8, sizeof(v8));
}

static void release(void *state)
{
    struct v8 *v8 = state;
    v8_lines_deinit(v8);
    cfi_lookup_deinit(&v8->tables);
    map_deinit(&v8->builtin_verdicts);
    map_deinit(&v8->copy_distances);
    map_deinit(&v8->code_starts);
    map_deinit(&v8->functions);
    VECTOR_DEINIT(&v8->codeless);
    arena_deinit(&v8->arena);
    buffer_deinit(&v8->scratch[0]);
    buffer_deinit(&v8->scratch[1]);
    free(v8);
}

static void refresh(void *state)
{
    map_clear(&((struct v8 *)state)->functions);
}

static void finish(void *state)
{
    v8_finish_lines(state);
}

static bool is_code(void *state, uint64_t address)
{
    struct v8_code code;
    return v8_find_code(state, address, &code);
}

const struct runtime runtime_v8 = {
    .name = "v8",
    .has_managed_frames = true,
    .needs_only_stacks = true,
    .needs_pause = runtime_always_needs_pause,
    .detect = detect,
    .release = release,
    .refresh = refresh,
    .finish = finish,
    .unwind = {.step = v8_step, .is_code = is_code},
    .describe = v8_describe,
};
