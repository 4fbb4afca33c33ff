/* The table, and describing a thread's frames. */
#include "runtime/mono/mono.h"

static const char *const tiers[] = {
    [CODE_JIT] = "jit",
    [CODE_AOT] = "aot",
    [CODE_INTERPRETED] = "interpreted",
    [CODE_TRAMPOLINE] = NULL,
};

#define UNNAMED_STUB "trampoline"

static void *detect(struct target *target, const struct module **module)
{
    struct mono_build build;
    if (!mono_build_detect(target, &build)) {
        return NULL;
    }
    struct mono *mono = allocate_zeroed(1, sizeof(*mono));
    mono->target = mono->functions.target = target;
    mono->build = build;
    mono->generation = 1;
    mono->interpreter_switch = target_exported_symbol(target, build.module, "mono_use_interpreter");
    mono_init_memory(mono);
    /* The searches are done now, so that the pause need not wait for them. */
    mono_update(mono);
    *module = build.module;
    return mono;
}

static void release_cache(struct position_cache *cache)
{
    map_deinit(&cache->positions);
    arena_deinit(&cache->arena);
}

static void release(void *state)
{
    struct mono *mono = state;
    for (size_t i = 0; i < mono->aot_modules.count; i++) {
        VECTOR_DEINIT(&mono->aot_modules.items[i]->methods);
    }
    VECTOR_DEINIT(&mono->aot_modules);
    VECTOR_DEINIT(&mono->domains);
    VECTOR_DEINIT(&mono->images);
    VECTOR_DEINIT(&mono->threads);
    map_deinit(&mono->images_by_address);
    cfi_lookup_deinit(&mono->functions);
    map_deinit(&mono->runtime_rules);
    interner_deinit(&mono->names);
    arena_deinit(&mono->arena);
    release_cache(&mono->lasting);
    release_cache(&mono->passing);
    free(mono);
}

static void refresh(void *state)
{
    struct mono *mono = state;
    mono->current = mono->threads_current = false;
    mono->generation++;
}

/* Lists the files behind the frames, for `btsym --export`. */
static void finish(void *state)
{
    struct mono *mono = state;
    for (size_t i = 0; i < mono->images.count; i++) {
        mono_image_symbols(mono, mono->images.items[i]);
    }
}

static void name_trampoline(struct mono *mono, struct mono_position *position)
{
    const char *name = peek_string(mono->target->memory, position->arena,
                                   position->code.owner + TRAMPOLINE_NAME, NAME_LIMIT);
    position->site = UNKNOWN_SITE(KIND_STUB);
    position->site.function = name ? name : UNNAMED_STUB;
}

static void name_method(struct mono *mono, struct mono_position *position)
{
    const struct mono_code *code = &position->code;
    struct managed_site *site = &position->site;
    struct namer namer = {.arena = position->arena, .budget = NAMER_BUDGET};
    struct method method = code->kind == CODE_AOT
                               ? mono_aot_method(mono, &namer, code)
                               : method_of_runtime(&namer, &mono->memory, code->owner);
    position->image =
        mono_image_at(mono, method.image == 0 && code->aot ? code->aot->image : method.image);
    *site = (struct managed_site){
        .kind = KIND_MONO,
        .module = position->image->path,
        .tier = tiers[code->kind],
        .wrapper = method_wrapper(&method),
        .bytecode_offset = position->address ? mono_find_il_offset(mono, position) : OFFSET_UNKNOWN,
        .native_offset =
            position->address ? (int32_t)(position->address - code->start) : OFFSET_UNKNOWN,
    };
    if (!namer.failed) {
        position->method = method;
        site->function = method_function(&method, position->arena);
        site->signature = method_signature(&method, position->arena);
    }
    if (method.row == 0 || site->bytecode_offset == OFFSET_UNKNOWN ||
        target_is_capturing(mono->target)) {
        return;
    }
    const struct symbol_file *symbols = mono_image_symbols(mono, position->image);
    if (symbols->format) {
        struct il_location at = {method.row, (uint32_t)site->bytecode_offset};
        struct source_line found =
            symbols->format->find_line(symbols->contents, at, position->arena);
        site->file = found.file;
        site->line = found.line;
    }
}

/* A position may not outlast the next refresh, but its strings must. */
static const char *keep_string(struct mono *mono, const char *text)
{
    return text ? interner_string(&mono->names, interner_add(&mono->names, bytes_of_string(text)))
                : NULL;
}

static const struct managed_site *site_of(struct mono *mono, struct mono_position *position)
{
    struct managed_site *site = &position->site;
    /* What could not be read while other threads ran may be whole the next time. */
    if (!site->function && position->described_in != mono->generation) {
        position->described_in = mono->generation;
        (position->code.kind == CODE_TRAMPOLINE ? name_trampoline : name_method)(mono, position);
        site->function = keep_string(mono, site->function);
        site->signature = keep_string(mono, site->signature);
        site->file = keep_string(mono, site->file);
    }
    return site;
}

static void describe_compiled(struct mono *mono, const struct frame *physical, size_t index,
                              struct description *description)
{
    struct mono_position *position = mono_position_at(mono, frame_lookup_address(physical));
    if (position) {
        struct managed_frame *frame = description_add(description, index, KIND_MONO);
        frame->site = *site_of(mono, position);
        if (description->options.variables && mono->target->snapshot->has_values) {
            mono_describe_variables(mono, position, physical, description->arena, frame);
        }
    } else if (strcmp(physical->kind, KIND_STUB) == 0) {
        description_add(description, index, KIND_STUB)->site.function = UNNAMED_STUB;
    }
}

/* The innermost method is then a wrapper named after Monitor or the runtime's mono_monitor_*. */
static void describe_wait(struct mono *mono, const struct thread *thread,
                          const struct managed_frame *innermost, struct description *description)
{
    if (innermost->site.function && strcasestr(innermost->site.function, "monitor") &&
        innermost->physical + 1 < thread->stack.count) {
        mono_describe_monitor(mono, thread, thread->stack.frames[innermost->physical + 1].sp,
                              description);
    }
}

static void describe(void *state, const struct thread *thread, struct description *description)
{
    struct mono *mono = state;
    const struct stack *stack = &thread->stack;
    struct interpreted_frames interpreted = {0};
    struct mono_thread found;
    if (mono_find_thread(mono, thread, &found)) {
        mono_describe_thread(mono, &found, description);
        mono_find_interpreted(mono, &found, stack, &interpreted);
    }
    size_t first = description->frames.count;
    size_t next = 0;
    for (size_t i = 0; i <= stack->count; i++) {
        for (; next < interpreted.count && interpreted.items[next].host <= i; next++) {
            struct managed_frame *frame = description_add(description, i, KIND_MONO);
            frame->flags = MANAGED_HOSTED;
            frame->site = *site_of(mono, interpreted.items[next].position);
        }
        if (i < stack->count && stack->frames[i].detail == mono->build.module->start) {
            describe_compiled(mono, &stack->frames[i], i, description);
        }
    }
    VECTOR_DEINIT(&interpreted);
    if (first < description->frames.count) {
        describe_wait(mono, thread, &description->frames.items[first], description);
    }
}

const struct runtime runtime_mono = {
    .name = "mono",
    .has_managed_frames = true,
    .needs_pause = runtime_always_needs_pause,
    .detect = detect,
    .release = release,
    .refresh = refresh,
    .finish = finish,
    .unwind = {.begin_thread = mono_begin_thread,
               .step = mono_step,
               .resume = mono_resume,
               .is_code = mono_is_code},
    .describe = describe,
};
