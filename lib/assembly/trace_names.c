#include "assembly/trace_names.h"

#include "assembly/names.h"
#include "base/buffer.h"

enum { NESTING_LIMIT = 64, CANDIDATE_LIMIT = 16 * KIB, ATTRIBUTE_LIMIT = 64 };
enum { ATTRIBUTE_TAG_BITS = 5, ATTRIBUTE_PROLOG_SIZE = 2, NESTED_VISIBILITIES = 6 };

/* Zero for a type that is not nested. */
static uint32_t enclosing_type(const struct metadata *metadata, uint32_t row)
{
    if (!(metadata_cell(metadata, TYPE_DEF_FLAGS, row) & NESTED_VISIBILITIES)) {
        return 0;
    }
    uint32_t nesting = metadata_search(metadata, NESTED_CLASS_INNER, row);
    return metadata_cell(metadata, NESTED_CLASS_INNER, nesting) == row
               ? metadata_cell(metadata, NESTED_CLASS_OUTER, nesting)
               : UINT32_MAX;
}

const char *trace_type_name(const struct metadata *metadata, uint32_t row, struct arena *arena)
{
    const char *inner = NULL;
    for (unsigned depth = 0; depth < NESTING_LIMIT; depth++) {
        const char *name = metadata_string(metadata, TYPE_DEF_NAME, row, arena);
        const char *space = metadata_string(metadata, TYPE_DEF_NAMESPACE, row, arena);
        if (!name || !space) {
            return NULL;
        }
        inner = arena_printf(arena, "%s%s%s%s%s", space, *space ? "." : "", name, inner ? "." : "",
                             inner ? inner : "");
        row = enclosing_type(metadata, row);
        if (row == 0) {
            return inner;
        }
    }
    return NULL;
}

static uint32_t owner_of(const struct metadata *metadata, uint32_t method)
{
    return metadata_search(metadata, TYPE_DEF_METHODS, method + 1) - 1;
}

/* Whether an attribute of the method has a nested type of that name as its argument. */
static bool has_state_machine(const struct metadata *metadata, uint32_t method, const char *machine)
{
    uint32_t owner = method << ATTRIBUTE_TAG_BITS;
    uint32_t first = metadata_search(metadata, ATTRIBUTE_OWNER, owner);
    size_t length = strlen(machine);
    for (uint32_t row = first;
         row - first < ATTRIBUTE_LIMIT && metadata_cell(metadata, ATTRIBUTE_OWNER, row) == owner;
         row++) {
        struct scanner value = metadata_blob(metadata, ATTRIBUTE_VALUE, row);
        scanner_skip(&value, ATTRIBUTE_PROLOG_SIZE);
        struct scanner type = scanner_slice(&value, scanner_packed(&value));
        scanner_skip(&type, scanner_left(&type) - length - 1);
        if (scanner_u8(&type) == '+' &&
            memory_equals(metadata->memory, type.address, machine, length)) {
            return true;
        }
    }
    return false;
}

/* A state machine is called "<Method>d__3", with dashes for the dots of the method's name. */
static bool is_named_after(const char *machine, const char *method)
{
    for (machine++; *method && (*machine == *method || (*machine == '-' && *method == '.'));) {
        machine++;
        method++;
    }
    return *method == '\0' && *machine == '>';
}

/* The method whose body the compiler moved into this one, or else this one. */
static uint32_t source_method(const struct metadata *metadata, uint32_t row, struct arena *arena)
{
    const char *name = metadata_string(metadata, METHOD_DEF_NAME, row, arena);
    if (!name || strcmp(name, "MoveNext") != 0) {
        return row;
    }
    uint32_t type = owner_of(metadata, row);
    const char *machine = metadata_string(metadata, TYPE_DEF_NAME, type, arena);
    if (!machine || machine[0] != '<') {
        return row;
    }
    struct row_range methods =
        metadata_list(metadata, TYPE_DEF_METHODS, enclosing_type(metadata, type));
    for (uint32_t i = methods.first; i < methods.end && i - methods.first < CANDIDATE_LIMIT; i++) {
        name = metadata_string(metadata, METHOD_DEF_NAME, i, arena);
        if (name && is_named_after(machine, name) && has_state_machine(metadata, i, machine)) {
            return i;
        }
    }
    return row;
}

static const char *signature_of(const struct metadata *metadata, const struct method *method,
                                struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, "(");
    for (uint32_t i = 0; i < method->parameters.count && text.count <= NAME_LIMIT; i++) {
        const char *name = method_parameter_name(metadata, method->row, i, arena);
        buffer_printf(&text, "%s%s%s%s", i > 0 ? ", " : "", method->parameters.items[i].name,
                      name ? " " : "", name ? name : "");
    }
    buffer_append_string(&text, text.count <= NAME_LIMIT ? ")" : "...");
    return arena_text(arena, text.items, text.count);
}

struct trace_name trace_method_name(const struct metadata *metadata, uint32_t row,
                                    struct arena *arena)
{
    row = source_method(metadata, row, arena);
    struct namer namer = {.arena = arena, .budget = NAMER_BUDGET, .short_names = true};
    struct method method = method_of_token(&namer, metadata, token_of(TABLE_METHOD_DEF, row), NULL,
                                           (struct type_list){0});
    const char *owner = trace_type_name(metadata, method.owner.row, arena);
    if (namer.failed || !owner) {
        return (struct trace_name){0};
    }
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct type_list generics = method.context.of_method;
    buffer_printf(&text, "%s.%s", owner, method.name);
    for (uint32_t i = 0; i < generics.count; i++) {
        buffer_printf(&text, "%s%s%s", i > 0 ? "," : "[", generics.items[i].name,
                      i + 1 < generics.count ? "" : "]");
    }
    return (struct trace_name){arena_text(arena, text.items, text.count),
                               signature_of(metadata, &method, arena)};
}
