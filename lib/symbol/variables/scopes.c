#include "symbol/variables/scopes.h"

#include "symbol/dwarf/lists.h"

enum { NESTING_LIMIT = 256, VARIABLE_LIMIT = 1024 };

/* A variable of the block at hand, and the abstract one that it is an instance of. */
struct block_variable {
    uint64_t origin;
    struct entry_ref ref;
    bool is_added;
};

struct block_variables {
    struct block_variable *items;
    size_t count, capacity;
};

struct scope_search {
    struct variable_reader *reader;
    uint64_t address;
    VECTOR(struct scope_variable) variables; /* of the current call */
    struct entry_ref inlined_call;           /* the next one in */
    struct spans ranges;
};

struct scope_variable scopes_locate(struct variable_reader *reader, const struct dwarf_entry *entry,
                                    uint64_t address)
{
    struct inherited_attribute type = entry_inherit(entry, AT_TYPE);
    struct inherited_attribute place = {entry->ref.unit, entry->at[AT_LOCATION]};
    struct scope_variable variable = {
        .name = entry_string(entry, AT_NAME),
        .key = entry_key(entry->ref),
        .is_argument = entry->tag == DW_TAG_formal_parameter,
        .type = type_at(reader, entry_follow(type.unit, type.value)),
    };
    if (!place.value.form) {
        struct inherited_attribute constant = entry_inherit(entry, AT_CONSTANT);
        variable.constant = constant.value;
        /* Of the variables of an abstract function, only the static ones have a location. */
        place = constant.value.form ? (struct inherited_attribute){constant.unit, {0}}
                                    : entry_inherit(entry, AT_LOCATION);
    }
    variable.unit = place.unit ? place.unit : entry->ref.unit;
    variable.expression = dwarf_location_at(variable.unit, place.value, address);
    variable.is_listed = place.value.form != DW_FORM_block;
    return variable;
}

static bool names_its_function(const char *name)
{
    return strcmp(name, "__func__") == 0 || strcmp(name, "__FUNCTION__") == 0 ||
           strcmp(name, "__PRETTY_FUNCTION__") == 0;
}

static void add_variable(struct scope_search *search, struct entry_ref ref)
{
    struct dwarf_entry entry;
    if (search->variables.count == VARIABLE_LIMIT || !entry_read(&entry, ref) ||
        entry_inherit(&entry, AT_DECLARATION).value.number) {
        return;
    }
    struct scope_variable variable = scopes_locate(search->reader, &entry, search->address);
    if (!variable.name || names_its_function(variable.name)) {
        return;
    }
    /* gcc may put the instance in a block of its own, so that the abstract one is listed by now. */
    uint64_t origin = entry_key(entry_referent(&entry, AT_ORIGIN));
    for (size_t i = 0; origin && i < search->variables.count; i++) {
        if (search->variables.items[i].key == origin) {
            search->variables.items[i] = variable;
            return;
        }
    }
    VECTOR_PUSH(&search->variables, variable);
}

static void list_variables(struct entry_ref block, struct block_variables *variables, bool in_pack)
{
    for (struct child_list list = child_list_of(block);
         variables->count < VARIABLE_LIMIT && child_list_next(&list);) {
        if (list.tag == DW_TAG_GNU_formal_parameter_pack && !in_pack) {
            list_variables(list.child, variables, true);
        } else if (list.tag == DW_TAG_formal_parameter || list.tag == DW_TAG_variable) {
            struct attribute_value attributes[AT_ORIGIN + 1];
            attributes_read(list.child.unit, list.place, attributes, COUNT_OF(attributes));
            uint64_t origin = entry_key(entry_follow(list.child.unit, attributes[AT_ORIGIN]));
            VECTOR_PUSH(variables, (struct block_variable){origin, list.child, false});
        }
    }
}

/* An instance may leave out or reorder the variables of its abstract origin, so that one leads. */
static void add_block_variables(struct scope_search *search, const struct dwarf_entry *block)
{
    struct block_variables own = {0};
    struct block_variables abstract = {0};
    struct dwarf_entry origin;
    list_variables(block->ref, &own, false);
    if (entry_read(&origin, entry_referent(block, AT_ORIGIN)) &&
        !origin.at[AT_DECLARATION].number && !origin.at[AT_LOW_PC].form &&
        !origin.at[AT_RANGES].form) {
        list_variables(origin.ref, &abstract, false);
    }
    for (size_t i = 0; i < abstract.count; i++) {
        struct entry_ref ref = abstract.items[i].ref;
        for (size_t j = 0; j < own.count; j++) {
            if (own.items[j].origin == entry_key(abstract.items[i].ref)) {
                own.items[j].is_added = true;
                ref = own.items[j].ref;
                break;
            }
        }
        add_variable(search, ref);
    }
    for (size_t i = 0; i < own.count; i++) {
        if (!own.items[i].is_added) {
            add_variable(search, own.items[i].ref);
        }
    }
    VECTOR_DEINIT(&own);
    VECTOR_DEINIT(&abstract);
}

static bool holds_address(struct scope_search *search, const struct dwarf_entry *entry)
{
    search->ranges.count = 0;
    dwarf_add_ranges(entry->ref.unit, entry->at, 0, &search->ranges);
    for (size_t i = 0; i < search->ranges.count; i++) {
        struct span range = search->ranges.items[i];
        if (range.start <= search->address && search->address < range.end) {
            return true;
        }
    }
    return false;
}

/*
 * Inlined calls are found as the tables find them, whatever block they are in. A block with no
 * addresses of its own has those of its parent.
 */
static void search_block(struct scope_search *search, const struct dwarf_entry *block,
                         bool is_in_scope, int depth)
{
    if (is_in_scope) {
        add_block_variables(search, block);
    }
    for (struct child_list list = child_list_of(block->ref);
         depth < NESTING_LIMIT && child_list_next(&list);) {
        struct dwarf_entry child;
        unsigned role = list.place.abbreviation->role;
        if (!(role & (ROLE_CONTAINER | ROLE_INLINED_CALL)) || !entry_read(&child, list.child)) {
            continue;
        }
        bool holds = holds_address(search, &child);
        if (role == ROLE_CONTAINER) {
            holds |= !child.at[AT_LOW_PC].form && !child.at[AT_RANGES].form;
            search_block(search, &child, is_in_scope && holds, depth + 1);
        } else if (holds) {
            search->inlined_call = child.ref;
        }
    }
}

static struct scope_call keep_call(struct scope_search *search)
{
    struct scope_call call = {
        ARENA_NEW(&search->reader->arena, struct scope_variable, search->variables.count), 0};
    for (int is_argument = 1; is_argument >= 0; is_argument--) {
        for (size_t i = 0; i < search->variables.count; i++) {
            if (search->variables.items[i].is_argument == is_argument) {
                call.variables[call.count++] = search->variables.items[i];
            }
        }
    }
    search->variables.count = 0;
    return call;
}

const struct address_scopes *scopes_at(struct variable_reader *reader,
                                       const struct dwarf_function *function, uint64_t address)
{
    void **slot = map_slot(&reader->scopes, address);
    if (*slot) {
        return *slot;
    }
    struct scope_search search = {.reader = reader,
                                  .address = address - function->module->bias,
                                  .inlined_call = function->ref};
    VECTOR(struct scope_call) calls = {0};
    for (struct dwarf_entry entry;
         calls.count < NESTING_LIMIT && entry_read(&entry, search.inlined_call);) {
        search.inlined_call = (struct entry_ref){0};
        search_block(&search, &entry, true, 0);
        struct scope_call call = keep_call(&search);
        VECTOR_PUSH(&calls, call);
    }
    struct address_scopes scopes = {
        arena_copy(&reader->arena, calls.items, calls.count * sizeof(*calls.items)), calls.count};
    VECTOR_DEINIT(&calls);
    VECTOR_DEINIT(&search.variables);
    VECTOR_DEINIT(&search.ranges);
    return *slot = arena_copy(&reader->arena, &scopes, sizeof(scopes));
}
