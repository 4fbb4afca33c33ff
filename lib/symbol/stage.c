#include "symbol/stage.h"

#include "base/text.h"
#include "snapshot/variables.h"
#include "symbol/demangle.h"
#include "symbol/variables/variables.h"
#include "target/symbol_hints.h"

struct named_module {
    const struct module *module;
    struct symbol_files files;
    uint64_t bias;
};

/* Precompiled managed code may be in a file that is no object, such as a .NET assembly. */
static bool is_in_object(const struct snapshot *snapshot, uint64_t address)
{
    const struct module *module = snapshot_find_module(snapshot, address);
    return module && !(module->flags & MODULE_NO_HEADERS);
}

static void collect_address(struct symbol_stage *state, const struct snapshot *snapshot,
                            const struct frame *frame)
{
    uint64_t address = frame_lookup_address(frame);
    void **slot = map_slot(&state->seen, address);
    if (!*slot && (strcmp(frame->kind, KIND_NATIVE) == 0 || is_in_object(snapshot, address))) {
        *slot = state;
        VECTOR_PUSH(&state->addresses, address);
    }
}

static void collect_stack(struct symbol_stage *state, const struct snapshot *snapshot,
                          const struct thread *thread)
{
    for (size_t i = 0; !thread->carried && i < thread->stack.count; i++) {
        collect_address(state, snapshot, &thread->stack.frames[i]);
    }
}

static void collect_addresses(struct symbol_stage *state, const struct snapshot *snapshot)
{
    if (!snapshot->delta) {
        map_clear(&state->seen);
    }
    state->addresses.count = 0;
    for (size_t i = 0; i < snapshot_stack_count(snapshot); i++) {
        collect_stack(state, snapshot, snapshot_stack_at(snapshot, i));
    }
    for (size_t i = 0; i < snapshot->upcoming_count; i++) {
        collect_stack(state, snapshot, &snapshot->upcoming[i]);
    }
}

static void collect_tail_calls(struct symbol_stage *state, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const struct thread *thread = &snapshot->threads.items[i];
        for (size_t j = 0; !thread->carried && j < thread->native.count; j++) {
            struct frame frame = native_frame_as_physical(&thread->native.items[j]);
            if (thread->native.items[j].is_tail_call) {
                collect_address(state, snapshot, &frame);
            }
        }
    }
}

static const char *demangle_into(struct symbol_stage *state, struct arena *arena, const char *name,
                                 enum mangling mangling)
{
    state->scratch.count = 0;
    demangle_append(&state->scratch, name, mangling);
    return arena_string(arena, buffer_string(&state->scratch));
}

static const char *function_name(struct symbol_stage *state, size_t level)
{
    const struct answer *answer = &state->answer;
    const char *name = answer->locations.items[level].function;
    if (!name) {
        return NULL;
    }
    bool outermost = level + 1 == answer->locations.count;
    size_t length = outermost ? answer_plain_name_length(answer) : strlen(name);
    void **shown = map_slot(&state->demangled, (uintptr_t)(name + length));
    if (!*shown) {
        const char *plain = arena_text(&state->target.snapshot->arena, name, length);
        *shown = without_const(demangle_into(state, &state->names, plain, answer->mangling));
    }
    return *shown;
}

static struct symbol symbol_of_answer(struct symbol_stage *state, uint64_t bias)
{
    const struct answer *answer = &state->answer;
    struct source_frame *frames =
        ARENA_NEW(&state->target.snapshot->arena, struct source_frame, answer->locations.count);
    for (size_t i = 0; i < answer->locations.count; i++) {
        const struct source_location *location = &answer->locations.items[i];
        frames[i] = (struct source_frame){function_name(state, i), location->file, location->line,
                                          location->column};
    }
    return (struct symbol){frames, answer->locations.count,
                           answer->function_start ? answer->function_start + bias : 0};
}

static struct symbol symbol_of_hint(struct symbol_stage *state, const struct module *module,
                                    uint64_t address)
{
    struct function function;
    if (!symbol_hints_find(&state->target, module, address, &function)) {
        return (struct symbol){0};
    }
    struct arena *arena = &state->target.snapshot->arena;
    struct source_frame *frame = ARENA_NEW(arena, struct source_frame, 1);
    frame->function = demangle_into(state, arena, function.name, MANGLING_EVIDENT);
    return (struct symbol){frame, 1, function.start};
}

static bool is_named(const struct symbol *symbol)
{
    return symbol->count > 0 && symbol->frames[symbol->count - 1].function;
}

static unsigned richness(const struct symbol *symbol)
{
    return symbol->count == 0
               ? 0
               : 1U + is_named(symbol) + (symbol->frames[0].line != 0) + (symbol->count > 1);
}

/* A run without the files keeps what an earlier run found. Returns whether there is a name. */
static bool add_symbol(struct symbol_stage *state, const struct module *module, uint64_t address,
                       struct symbol symbol)
{
    struct snapshot *snapshot = state->target.snapshot;
    const struct symbol *earlier = snapshot_find_symbol(snapshot, address);
    if (symbol.count == 0) {
        symbol = symbol_of_hint(state, module, address);
    }
    if (earlier && richness(earlier) > richness(&symbol)) {
        return is_named(earlier);
    }
    snapshot_add_symbol(snapshot, address, symbol);
    return is_named(&symbol);
}

/* Distributions strip these, so a message about each would come with every run. */
static bool is_system_library(const struct module *module)
{
    return !(module->flags & MODULE_MAIN) &&
           (text_starts_with(module->path, "/usr/lib") || text_starts_with(module->path, "/lib"));
}

static void report_missing(struct symbol_stage *state, const struct module *module,
                           struct symbol_files files, bool all_named)
{
    struct notices *notices = state->target.notices;
    CLEANUP(arena_deinit) struct arena arena = {0};
    if (files.debug || (module->flags & MODULE_IN_MEMORY)) {
        return;
    }
    /* Nothing is amiss if the capture or an earlier run has named every frame. */
    bool file_matters = !all_named || state->exporter.directory;
    if (!files.loaded && file_matters) {
        notices_add(notices,
                    "no symbols for %s: cannot find the file with %s; try --debug-dir or --sysroot",
                    module->path, finder_describe_id(&arena, module));
        notices->finding = true;
    } else if (!all_named && (state->session.options.verbose || !is_system_library(module))) {
        notices_add(notices,
                    "no symbols for part of %s: install the debug file for %s, or try --debug-dir",
                    module->path, finder_describe_id(&arena, module));
    }
}

/* Changes `addresses`, which all lie in the module, to the file's own. */
static void add_request(struct symbol_stage *state, const struct module *module,
                        uint64_t *addresses, size_t count)
{
    const struct snapshot *snapshot = state->target.snapshot;
    struct symbol_files files = symbol_files_find(state->session.options.finder, snapshot, module);
    struct symbolizer *symbolizer = session_symbolizer(&state->session, snapshot, module, files);
    uint64_t bias = symbol_files_bias(&files, snapshot, module);
    /* Go's own tables say what its DWARF does, in the words of its tracebacks, and far sooner. */
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        struct symbol go = symbolizer_lookup_go(symbolizer, addresses[i] - bias);
        if (go.count > 0) {
            go.function_start += bias;
            add_symbol(state, module, addresses[i], go);
        } else {
            addresses[left++] = addresses[i] - bias;
        }
    }
    if (left == 0 && !state->exporter.directory) {
        return;
    }
    VECTOR_PUSH(&state->requests, (struct symbol_request){symbolizer, addresses, left});
    VECTOR_PUSH(&state->modules, (struct named_module){module, files, bias});
}

static bool symbolize_module(struct symbol_stage *state, struct named_module named,
                             struct symbol_request request, struct error *error)
{
    struct exporter *exporter = state->exporter.directory ? &state->exporter : NULL;
    bool all_named = true;
    for (size_t i = 0; i < request.count; i++) {
        uint64_t address = request.addresses[i];
        symbolizer_lookup(request.symbolizer, address, &state->answer);
        all_named &= add_symbol(state, named.module, address + named.bias,
                                symbol_of_answer(state, named.bias));
        if (exporter && !export_split_file(exporter, request.symbolizer, address, error)) {
            return false;
        }
    }
    report_missing(state, named.module, named.files, all_named);
    return !exporter || (named.module->flags & MODULE_IN_MEMORY) ||
           export_module(exporter, named.module, named.files, state->target.notices, error);
}

/* Adds a symbol for each of `addresses`. */
static bool symbolize_addresses(struct symbol_stage *state, struct error *error)
{
    const struct snapshot *snapshot = state->target.snapshot;
    VECTOR_SORT_BY_KEY(&state->addresses);
    uint64_t *addresses = state->addresses.items;
    state->requests.count = state->modules.count = 0;
    for (size_t first = 0, end = 0; first < state->addresses.count; first = end) {
        const struct module *module = snapshot_find_module(snapshot, addresses[end++]);
        while (module && end < state->addresses.count &&
               snapshot_find_module(snapshot, addresses[end]) == module) {
            end++;
        }
        if (module) {
            add_request(state, module, addresses + first, end - first);
        } else {
            add_symbol(state, NULL, addresses[first], (struct symbol){0});
        }
    }
    state->addresses.count = 0;
    symbolizers_prepare(state->requests.items, state->requests.count);
    for (size_t i = 0; i < state->requests.count; i++) {
        if (!symbolize_module(state, state->modules.items[i], state->requests.items[i], error)) {
            return false;
        }
    }
    return true;
}

bool symbol_stage_run(void *context, struct snapshot *snapshot, struct error *error)
{
    struct symbol_stage *state = context;
    state->target.snapshot = snapshot;
    collect_addresses(state, snapshot);
    if (!symbolize_addresses(state, error)) {
        return false;
    }
    if (state->wants_variables) {
        variables_add(&state->session, snapshot);
    }
    /* Those of an earlier run count too, since all symbols are written anew. */
    collect_tail_calls(state, snapshot);
    if (!symbolize_addresses(state, error)) {
        return false;
    }
    return !state->exporter.directory ||
           export_companions(&state->exporter, state->session.options.finder, snapshot,
                             state->target.notices, error);
}

void symbol_stage_init(struct symbol_stage *state, const struct symbol_options *options,
                       struct notices *notices)
{
    *state = (struct symbol_stage){.exporter.directory = options->export_directory,
                                   .wants_variables = options->variables,
                                   .target.notices = notices};
    session_init(&state->session, &options->session, notices);
}

void symbol_stage_deinit(struct symbol_stage *state)
{
    session_save(&state->session);
    session_deinit(&state->session);
    exporter_deinit(&state->exporter);
    map_deinit(&state->seen);
    map_deinit(&state->demangled);
    arena_deinit(&state->names);
    buffer_deinit(&state->scratch);
    VECTOR_DEINIT(&state->addresses);
    VECTOR_DEINIT(&state->requests);
    VECTOR_DEINIT(&state->modules);
    VECTOR_DEINIT(&state->answer.locations);
}
