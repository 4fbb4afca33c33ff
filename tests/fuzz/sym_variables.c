/*
 * An ELF file's variables, types, locations and call sites, over memory that is the input again.
 * Attributes come from stepping over the entries, since libdwarf is not what is being tested.
 */
#include "fuzz.h"
#include "symbol/variables/functions.h"
#include "symbol/variables/variables.h"

enum { FUNCTION_LIMIT = 16, CALL_LIMIT = 4, STACK_ADDRESS = 0x7f000000 };

static struct bytes input;

static enum memory_status read_input(struct memory *memory UNUSED, uint64_t address, void *buffer,
                                     size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)buffer)[i] = input.data[(address + i) % input.size];
    }
    return MEMORY_OK;
}

static int find_no_entry(Dwarf_Debug debug UNUSED, Dwarf_Off offset UNUSED, Dwarf_Bool info UNUSED,
                         Dwarf_Die *die UNUSED, Dwarf_Error *error UNUSED)
{
    return DW_DLV_NO_ENTRY;
}

static void open_units(struct dwarf_file *file)
{
    const struct unit_offsets *units = dwarf_file_units(file);
    for (size_t i = 0; i < units->count; i++) {
        struct dwarf_unit *unit = dwarf_unit_shared(file, units->items[i], NULL);
        if (unit) {
            unit->index.has_misread_forms = true;
            attributes_read(unit, dwarf_unit_entry_at(unit, unit->entries.offset), unit->attributes,
                            ROOT_ATTRIBUTE_COUNT);
        }
    }
}

static void read_stack(struct variable_reader *reader, uint64_t pc, uint64_t return_address)
{
    struct frame frames[] = {
        {pc, STACK_ADDRESS, .via = "registers", .kind = KIND_NATIVE, .flags = FRAME_INTERRUPTED},
        {return_address, STACK_ADDRESS, STACK_ADDRESS, .via = "instructions", .kind = KIND_NATIVE},
    };
    struct thread thread = {.stack = {.frames = frames, .count = COUNT_OF(frames)}};
    for (unsigned slot = 0; slot < reader->target.arch->register_count; slot++) {
        registers_set(&thread.registers, slot, pc * slot);
    }
    CLEANUP(buffer_deinit) struct buffer result = {0};
    reader->thread = &thread;
    variables_encode_thread(reader, &result);
    variables_decode_thread(buffer_bytes(&result), &reader->scratch, &thread);
    reader->thread = NULL;
}

struct code_list {
    struct object_symbol items[FUNCTION_LIMIT];
    size_t count;
};

static bool add_code(void *context, const struct object_symbol *symbol)
{
    struct code_list *list = context;
    if ((symbol->flags & SYMBOL_CODE) && symbol->name[0] != '_' &&
        !(symbol->flags & SYMBOL_UNSIZED)) {
        list->items[list->count++] = *symbol;
    }
    return list->count < FUNCTION_LIMIT;
}

static void read_functions(struct variable_reader *reader, struct object *object)
{
    struct code_list code = {0};
    object->format->each_symbol(object, add_code, &code);
    for (size_t i = 0; i < code.count; i++) {
        struct dwarf_function *caller = function_at(reader, code.items[i].address);
        uint64_t middle = code.items[i].address + code.items[i].size / 2;
        read_stack(reader, middle, middle);
        if (caller) {
            function_list_calls(reader, caller);
        }
        for (size_t j = 0; caller && j < min_u64(caller->call_count, CALL_LIMIT); j++) {
            struct object_symbol callee = code.items[(i + j + 1) % code.count];
            read_stack(reader, callee.address + callee.size / 2, caller->calls[j].pc);
        }
    }
}

static void read_object(struct object *object)
{
    CLEANUP(notices_deinit) struct notices notices = {0};
    CLEANUP(snapshot_deinit) struct snapshot snapshot = {.arch = arch_by_name("x86_64")};
    CLEANUP(session_deinit) struct session session;
    struct memory memory = {.read = read_input, .encoding = snapshot.arch->encoding};
    snapshot.memory = &memory;
    VECTOR_PUSH(&snapshot.modules, (struct module){.end = STACK_ADDRESS, .path = "input"});
    session_init(&session, &(struct session_options){.no_cache = true}, &notices);

    AUTO_FREE struct variable_reader *reader = allocate_zeroed(1, sizeof(*reader));
    variable_reader_init(reader, &session, &snapshot);
    struct variable_module module = {.module = snapshot.modules.items,
                                     .files = {.loaded = object, .debug = object}};
    module.symbolizer = session_symbolizer(&session, &snapshot, module.module, module.files);
    module.dwarf = symbolizer_load_dwarf(module.symbolizer);
    *map_slot(&reader->modules, 0) = &module;
    VECTOR_PUSH(&reader->module_list, &module);
    if (module.dwarf.file) {
        open_units(module.dwarf.file);
        read_functions(reader, object);
    }
    variable_reader_deinit(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    input = (struct bytes){data, size};
    if (!libdwarf_load(&error)) {
        abort();
    }
    libdwarf.dwarf_offdie_b = find_no_entry;
    struct object *object = object_open_bytes(input, "input", NULL, &error);
    if (object) {
        read_object(object);
        object_close(object);
    }
    return 0;
}
