#include "symbol/variables/reader.h"

#include "snapshot/variables.h"
#include "symbol/variables/outline.h"

struct named_function {
    uint64_t address; /* in the file; zero if several functions have the name */
    bool is_exported;
};

struct variable_module *variable_reader_module(struct variable_reader *reader, uint64_t address)
{
    const struct snapshot *snapshot = reader->target.snapshot;
    const struct module *module = snapshot_find_module(snapshot, address);
    if (!module) {
        return NULL;
    }
    void **slot = map_slot(&reader->modules, module->start);
    if (!*slot) {
        struct variable_module *known = *slot =
            ARENA_NEW(&reader->arena, struct variable_module, 1);
        known->module = module;
        known->files = symbol_files_find(reader->session->options.finder, snapshot, module);
        known->bias = symbol_files_bias(&known->files, snapshot, module);
        known->symbolizer = session_symbolizer(reader->session, snapshot, module, known->files);
        VECTOR_PUSH(&reader->module_list, known);
    }
    return *slot;
}

static bool read_constant_data(struct variable_reader *reader, uint64_t address, void *buffer,
                               size_t size)
{
    const struct variable_module *module = variable_reader_module(reader, address);
    const struct object *file = module ? module->files.loaded : NULL;
    for (size_t i = 0; file && i < file->segments.count; i++) {
        const struct object_segment *segment = &file->segments.items[i];
        if (address - module->bias - segment->address < segment->size) {
            struct bytes bytes = object_bytes_at(file, address - module->bias);
            bool is_constant = !(segment->flags & MAPPING_WRITE) && bytes.size >= size;
            return is_constant && memcpy(buffer, bytes.data, size);
        }
    }
    return false;
}

/* A delta renews only the stacks that changed: its other memory may be out of date. */
static bool is_current(const struct variable_reader *reader, uint64_t address, size_t size)
{
    const struct boundaries *erased = &reader->erased;
    size_t below =
        count_at_or_below(erased->items, erased->count, sizeof(*erased->items), address + size - 1);
    if (below > 0 &&
        (erased->items[below - 1].value != SPAN_NONE || erased->items[below - 1].start > address)) {
        return false;
    }
    const struct thread *thread = reader->thread;
    return !reader->target.snapshot->delta ||
           (address + reader->target.arch->red_zone >= thread->stack.frames[0].sp &&
            address + size <= thread->stack_top);
}

static enum memory_status read_memory(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    struct variable_reader *reader = CONTAINER_OF(memory, struct variable_reader, memory);
    enum memory_status status = is_current(reader, address, size)
                                    ? memory_fetch(reader->target.memory, address, buffer, size)
                                    : MEMORY_NOT_CAPTURED;
    return status != MEMORY_OK && read_constant_data(reader, address, buffer, size) ? MEMORY_OK
                                                                                    : status;
}

enum availability variable_reader_fetch(struct variable_reader *reader, uint64_t address,
                                        void *buffer, size_t size)
{
    enum memory_status status = memory_fetch(&reader->memory, address, buffer, size);
    return status == MEMORY_OK ? AVAILABLE : status == MEMORY_UNMAPPED ? UNREADABLE : NOT_CAPTURED;
}

static void list_erased(struct variable_reader *reader)
{
    const struct fact *fact = snapshot_find_fact(reader->target.snapshot, 0, FACT_ERASED);
    struct cursor list = cursor_over(fact ? fact->value : (struct bytes){0}, LITTLE_ENDIAN_64);
    struct spans spans = {0};
    while (cursor_more(&list)) {
        uint64_t start = cursor_u64(&list);
        uint64_t end = cursor_u64(&list);
        if (start < end) {
            VECTOR_PUSH(&spans, (struct span){start, end, 0});
        }
    }
    spans_flatten(&spans, &reader->erased);
    VECTOR_DEINIT(&spans);
}

void variable_reader_init(struct variable_reader *reader, struct session *session,
                          struct snapshot *snapshot)
{
    *reader = (struct variable_reader){
        .session = session,
        .target = {.snapshot = snapshot,
                   .arch = snapshot->arch,
                   .memory = snapshot->memory,
                   .notices = session->options.notices},
        .memory = {.read = read_memory, .encoding = snapshot->arch->encoding},
    };
    reader->code.lookup.target = &reader->target;
    list_erased(reader);
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const struct thread *thread = &snapshot->threads.items[i];
        size_t count = thread->carried ? 0 : min_u64(thread->stack.count, NATIVE_FRAME_LIMIT);
        for (size_t j = 0; j < count; j++) {
            variable_reader_module(reader, frame_lookup_address(&thread->stack.frames[j]));
        }
    }
    reader->stack_module_count = reader->module_list.count;
    for (size_t i = 0; i < reader->stack_module_count; i++) {
        struct variable_module *module = reader->module_list.items[i];
        module->dwarf = symbolizer_load_dwarf(module->symbolizer);
    }
}

void variable_reader_deinit(struct variable_reader *reader)
{
    for (size_t i = 0; i < reader->outline_list.count; i++) {
        outline_deinit(reader->outline_list.items[i]);
    }
    for (size_t i = 0; i < reader->module_list.count; i++) {
        interner_deinit(&reader->module_list.items[i]->function_names);
        VECTOR_DEINIT(&reader->module_list.items[i]->functions);
    }
    struct map *maps[] = {&reader->modules,           &reader->outlines, &reader->types,
                          &reader->functions,         &reader->scopes,   &reader->sources,
                          &reader->saved_float_rules, &reader->pointees};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        map_deinit(maps[i]);
    }
    VECTOR_DEINIT(&reader->outline_list);
    VECTOR_DEINIT(&reader->module_list);
    VECTOR_DEINIT(&reader->erased);
    code_sites_deinit(&reader->code);
    arena_deinit(&reader->scratch);
    arena_deinit(&reader->arena);
}

const char *variable_reader_symbol(struct variable_reader *reader, uint64_t address)
{
    const struct variable_module *module = variable_reader_module(reader, address);
    struct object_symbol symbol;
    return module && symbolizer_find_symbol(module->symbolizer, address - module->bias, &symbol) &&
                   symbol.address == address - module->bias
               ? symbol.name
               : NULL;
}

static bool add_function_name(void *context, const struct object_symbol *symbol)
{
    struct variable_module *module = context;
    if (!(symbol->flags & SYMBOL_CODE)) {
        return true;
    }
    struct named_function function = {symbol->address, (symbol->flags & SYMBOL_EXPORTED) != 0};
    uint32_t number = interner_add(&module->function_names, bytes_of_string(symbol->name));
    if (number == module->functions.count) {
        VECTOR_PUSH(&module->functions, function);
    } else if (module->functions.items[number].address != function.address) {
        module->functions.items[number] = (struct named_function){0, true};
    } else {
        module->functions.items[number].is_exported |= function.is_exported;
    }
    return true;
}

static const struct named_function *find_function(struct variable_module *module, const char *name)
{
    if (!module->has_listed_functions) {
        module->has_listed_functions = true;
        symbol_files_each_symbol(&module->files, add_function_name, module);
    }
    uint32_t number = 0;
    return interner_find(&module->function_names, bytes_of_string(name), &number)
               ? &module->functions.items[number]
               : NULL;
}

uint64_t variable_reader_resolve(struct variable_reader *reader, struct variable_module *caller,
                                 const char *name)
{
    const struct named_function *own = find_function(caller, name);
    if (own) {
        return own->address ? own->address + caller->bias : 0;
    }
    uint64_t address = 0;
    for (size_t i = 0; i < reader->stack_module_count; i++) {
        struct variable_module *module = reader->module_list.items[i];
        const struct named_function *function = find_function(module, name);
        if (function && function->is_exported) {
            if (address || !function->address) {
                return 0;
            }
            address = function->address + module->bias;
        }
    }
    return address;
}
