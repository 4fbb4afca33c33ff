#include "runtime/dotnet/dotnet.h"

#include "runtime/native.h"

static void *detect(struct target *target, const struct module **module)
{
    *module = native_find_runtime(target, "libcoreclr", "g_dacTable");
    if (!*module) {
        return NULL;
    }
    struct dotnet_layout layout = {0};
    struct error error;
    if (!dotnet_layout_read(&layout, target, *module, &error)) {
        native_frames_only(target, ".NET", *module, error.message);
        return NULL;
    }
    struct dotnet *dotnet = allocate_zeroed(1, sizeof(*dotnet));
    *dotnet = (struct dotnet){.target = target, .module = *module, .layout = layout};
    if (target_is_capturing(target)) {
        dotnet_list_threads(dotnet);
    }
    return dotnet;
}

static void release(void *state)
{
    struct dotnet *dotnet = state;
    map_deinit(&dotnet->lasting.by_address);
    arena_deinit(&dotnet->lasting.arena);
    map_deinit(&dotnet->passing.by_address);
    arena_deinit(&dotnet->passing.arena);
    map_deinit(&dotnet->images_by_module);
    map_deinit(&dotnet->threads);
    VECTOR_DEINIT(&dotnet->images);
    interner_deinit(&dotnet->names);
    arena_deinit(&dotnet->arena);
    free(dotnet);
}

static void refresh(void *state)
{
    struct dotnet *dotnet = state;
    map_clear(&dotnet->passing.by_address);
    arena_reset(&dotnet->passing.arena);
    dotnet->threads_are_current = false;
}

/* Lists the files behind the frames, for `btsym --export`. */
static void finish(void *state)
{
    struct dotnet *dotnet = state;
    for (size_t i = 0; i < dotnet->images.count; i++) {
        dotnet_image_symbols(dotnet, dotnet->images.items[i]);
    }
}

static void begin_thread(void *state, const struct thread *thread)
{
    struct dotnet *dotnet = state;
    dotnet->walked = thread;
    dotnet->callee_is_runtime = dotnet->met_hijack = false;
}

/* By now the runtime may have replaced another return address in the same place. */
static bool trusts_late_walk(void *state, UNUSED const struct thread *thread)
{
    return !((struct dotnet *)state)->met_hijack;
}

static bool is_code(void *state, uint64_t address)
{
    return dotnet_position_at(state, address) || dotnet_position_at(state, address + 1);
}

static void describe(void *state, const struct thread *thread, struct description *description)
{
    struct dotnet *dotnet = state;
    for (size_t i = 0; i < thread->stack.count; i++) {
        const struct frame *physical = &thread->stack.frames[i];
        if (physical->detail != dotnet->module->start) {
            continue;
        }
        if (strcmp(physical->kind, KIND_STUB) == 0) {
            description_add(description, i, KIND_STUB)->site.function = "stub";
            continue;
        }
        struct managed_frame *frame = description_add(description, i, KIND_DOTNET);
        struct dotnet_position *position =
            dotnet_position_at(dotnet, frame_lookup_address(physical));
        if (!position) {
            continue;
        }
        if (!position->is_described) {
            position->is_described = true;
            dotnet_describe_position(dotnet, position);
        }
        frame->site = position->site;
        frame->flags = position->flags;
    }
    dotnet_describe_thread(dotnet, thread, description);
}

const struct runtime runtime_dotnet = {
    .name = "dotnet",
    .has_managed_frames = true,
    .trusts_late_walk = trusts_late_walk,
    .detect = detect,
    .release = release,
    .refresh = refresh,
    .finish = finish,
    .observe = dotnet_observe,
    .unwind = {.begin_thread = begin_thread, .step = dotnet_step, .is_code = is_code},
    .describe = describe,
    .explain = dotnet_explain,
};
