#include "symbol/variables/functions.h"

#include "base/text.h"
#include "symbol/dwarf/lists.h"
#include "symbol/variables/outline.h"

enum { NESTING_LIMIT = 256, ARGUMENT_LIMIT = 32 };

struct call_sites {
    struct call_site *items;
    size_t count, capacity;
};

/* In the file's terms, or zero if it has no code. Compilers list the entry's range first. */
static uint64_t entry_address(const struct dwarf_entry *function)
{
    struct spans ranges = {0};
    dwarf_add_ranges(function->ref.unit, function->at, 0, &ranges);
    uint64_t address = ranges.count > 0 ? ranges.items[0].start : 0;
    VECTOR_DEINIT(&ranges);
    return address;
}

struct dwarf_function *function_at(struct variable_reader *reader, uint64_t address)
{
    struct variable_module *module = variable_reader_module(reader, address);
    struct entry_ref ref =
        module ? outline_function(reader, module, address - module->bias) : (struct entry_ref){0};
    if (!ref.unit) {
        return NULL;
    }
    /* One file may be loaded twice, so the module is part of the key. */
    void **slot = map_slot(&reader->functions, entry_key(ref) ^ (module->bias << 16));
    struct dwarf_function *function = *slot;
    if (!function || function->module != module) {
        struct dwarf_entry entry;
        entry_read(&entry, ref);
        const char *producer = dwarf_unit_string(ref.unit, ref.unit->attributes[AT_PRODUCER]);
        function = *slot = ARENA_NEW(&reader->arena, struct dwarf_function, 1);
        *function = (struct dwarf_function){
            .module = module,
            .ref = ref,
            .entry = entry_address(&entry) + module->bias,
            .frame_base = entry.at[AT_FRAME_BASE],
            .is_from_gcc = producer && text_starts_with(producer, "GNU "),
            .lists_all_tail_calls = entry.at[AT_ALL_TAIL_CALLS].number != 0,
        };
    }
    return function;
}

struct dwarf_function *function_starting_at(struct variable_reader *reader, uint64_t address)
{
    struct dwarf_function *function = function_at(reader, address);
    return function && function->entry == address ? function : NULL;
}

static void add_call(struct dwarf_function *function, struct entry_ref ref,
                     struct call_sites *calls)
{
    struct dwarf_entry entry;
    entry_read(&entry, ref);
    enum attribute pc = entry.at[AT_RETURN_PC].form ? AT_RETURN_PC
                        : entry.at[AT_LOW_PC].form  ? AT_LOW_PC
                                                    : AT_CALL_PC;
    struct call_site call = {
        .pc = dwarf_unit_address(ref.unit, entry.at[pc]) + function->module->bias,
        .is_at_jump = pc == AT_CALL_PC,
        .is_tail = entry.at[AT_TAIL_CALL].number != 0,
        .ref = ref,
        .owner = function,
    };
    VECTOR_PUSH(calls, call);
}

static void add_calls(struct dwarf_function *function, struct entry_ref scope, int depth,
                      struct call_sites *calls)
{
    function->lists_all_tail_calls &= depth < NESTING_LIMIT;
    for (struct child_list list = child_list_of(scope);
         depth < NESTING_LIMIT && child_list_next(&list);) {
        if (list.tag == DW_TAG_call_site || list.tag == DW_TAG_GNU_call_site) {
            add_call(function, list.child, calls);
        } else if (list.place.abbreviation->role & (ROLE_CONTAINER | ROLE_INLINED_CALL)) {
            add_calls(function, list.child, depth + 1, calls);
        }
    }
}

void function_list_calls(struct variable_reader *reader, struct dwarf_function *function)
{
    if (!function->has_calls) {
        struct call_sites calls = {0};
        add_calls(function, function->ref, 0, &calls);
        VECTOR_SORT_BY_KEY(&calls);
        function->calls =
            arena_copy(&reader->arena, calls.items, calls.count * sizeof(*calls.items));
        function->call_count = calls.count;
        function->has_calls = true;
        VECTOR_DEINIT(&calls);
    }
}

struct call_site *function_call_returning_to(struct variable_reader *reader,
                                             struct dwarf_function *function, uint64_t pc)
{
    function_list_calls(reader, function);
    size_t below =
        count_at_or_below(function->calls, function->call_count, sizeof(*function->calls), pc);
    for (; below > 0 && function->calls[below - 1].pc == pc; below--) {
        if (!function->calls[below - 1].is_tail) {
            return &function->calls[below - 1];
        }
    }
    return NULL;
}

static uint64_t callee_address(struct variable_reader *reader, const struct call_site *site)
{
    struct variable_module *module = site->owner->module;
    struct dwarf_entry entry;
    entry_read(&entry, site->ref);
    if (!entry_read(&entry,
                    entry_referent(&entry, entry.at[AT_CALLEE].form ? AT_CALLEE : AT_ORIGIN)) ||
        entry.tag != DW_TAG_subprogram) {
        return 0;
    }
    uint64_t address = entry_address(&entry);
    if (address) {
        return address + module->bias;
    }
    const char *name = entry_string(&entry, AT_LINKAGE_NAME);
    name = name ? name : entry_string(&entry, AT_NAME);
    return name ? variable_reader_resolve(reader, module, name) : 0;
}

struct dwarf_function *call_site_callee(struct variable_reader *reader, struct call_site *site)
{
    if (!site->is_resolved) {
        site->is_resolved = true;
        site->callee = function_starting_at(reader, callee_address(reader, site));
    }
    return site->callee;
}

uint64_t expression_sole_register(struct cursor code, bool *is_typed)
{
    uint8_t operation = cursor_u8(&code);
    *is_typed = operation == DW_OP_regval_type || operation == DW_OP_GNU_regval_type;
    uint64_t number = operation >= DW_OP_reg0 && operation <= DW_OP_reg31
                          ? operation - (unsigned)DW_OP_reg0
                      : operation == DW_OP_regx || *is_typed ? cursor_uleb128(&code)
                                                             : UINT64_MAX;
    if (*is_typed) {
        cursor_uleb128(&code);
    }
    return code.failed || cursor_left(&code) > 0 ? UINT64_MAX : number;
}

void call_site_list_arguments(struct variable_reader *reader, struct call_site *site)
{
    if (site->arguments) {
        return;
    }
    site->arguments = ARENA_NEW(&reader->arena, struct call_argument, ARGUMENT_LIMIT);
    struct child_list list = child_list_of(site->ref);
    for (struct dwarf_entry entry; site->argument_count < ARGUMENT_LIMIT &&
                                   child_list_next(&list) && entry_read(&entry, list.child);) {
        struct bytes where = attribute_block(entry.at[AT_LOCATION]);
        enum attribute origin = entry.at[AT_CALL_PARAMETER].form ? AT_CALL_PARAMETER : AT_ORIGIN;
        bool is_typed = false;
        site->arguments[site->argument_count++] = (struct call_argument){
            expression_sole_register(cursor_over(where, reader->memory.encoding), &is_typed),
            entry_key(entry_referent(&entry, origin)), attribute_block(entry.at[AT_CALL_VALUE])};
    }
}

/* clang marks the end of a prologue. gcc starts the function's second row there. */
static uint64_t prologue_end(const struct line_table *lines, const struct line_sequence *sequence,
                             const struct dwarf_function *function)
{
    uint64_t entry = function->entry - function->module->bias;
    size_t row = sequence->first;
    while (row < sequence->last && line_table_address(lines, row) < entry) {
        row++;
    }
    for (row += function->is_from_gcc; row < sequence->last; row++) {
        if (function->is_from_gcc || line_table_row(lines, sequence, row).ends_prologue) {
            return line_table_address(lines, row) + function->module->bias;
        }
    }
    return function->entry;
}

bool function_is_in_prologue(struct variable_reader *reader, const struct dwarf_function *function,
                             uint64_t address)
{
    const struct line_table *lines = outline_lines(reader, function->ref.unit);
    size_t below =
        count_at_or_below(lines->sequences.items, lines->sequences.count,
                          sizeof(struct line_sequence), function->entry - function->module->bias);
    uint64_t end =
        below > 0 ? prologue_end(lines, &lines->sequences.items[below - 1], function) : 0;
    return address >= function->entry && address < end && function_at(reader, end) == function;
}
