/* A unit's functions and inlined calls, from a walk that skips whatever cannot hold code. */
#include "symbol/tables/unit_builder.h"

enum { REFERENCE_LIMIT = 16, NESTING_LIMIT = 2048 };

enum {
    ROLES_ANYWHERE = ROLE_CONTAINER | ROLE_ABSTRACT_FUNCTION | ROLE_FUNCTION,
    ROLES_IN_FUNCTION = ROLES_ANYWHERE | ROLE_TYPE,
};

/* What the entries of one list of children lie in. */
struct scope_level {
    uint32_t scope;
    uint32_t first_span, span_count; /* of the function */
    unsigned roles;                  /* of the entries there that may hold code */
};

struct scope_walk {
    struct unit_builder *builder;
    struct dwarf_unit *unit;
    struct map names;    /* by the reference that led to them */
    struct spans ranges; /* of the current entry */
    VECTOR(struct scope_level) levels;
};

/* The linkage name, wherever along the references it is; failing that, the first plain name. */
static const char *find_name(struct dwarf_unit *start, const struct attribute_value *first)
{
    struct dwarf_unit *unit = start;
    struct attribute_value attributes[AT_ORIGIN + 1];
    const char *plain = NULL;
    memcpy(attributes, first, sizeof(attributes));
    for (int i = 0; i < REFERENCE_LIMIT; i++) {
        const char *linkage = dwarf_unit_string(unit, attributes[AT_LINKAGE_NAME]);
        if (linkage) {
            return linkage;
        }
        plain = plain ? plain : dwarf_unit_string(unit, attributes[AT_NAME]);
        uint64_t offset = 0;
        unit = dwarf_unit_follow(unit, attributes[AT_ORIGIN], &offset);
        if (!unit) {
            break;
        }
        attributes_read(unit, dwarf_unit_entry_at(unit, offset), attributes, COUNT_OF(attributes));
        start->session.damaged |= unit->session.damaged;
    }
    return plain;
}

static uint32_t add_name(struct scope_walk *walk, const struct attribute_value *attributes)
{
    struct buffer *text = &walk->builder->table.text;
    if (attributes[AT_NAME].form || attributes[AT_LINKAGE_NAME].form) {
        return table_text_add(text, find_name(walk->unit, attributes));
    }
    struct attribute_value origin = attributes[AT_ORIGIN];
    void **slot = map_slot(&walk->names, origin.number << 16 | origin.form);
    if (!*slot) {
        uint32_t name = table_text_add(text, find_name(walk->unit, attributes));
        *slot = arena_copy(&walk->names.entries, &name, sizeof(name));
    }
    return *(uint32_t *)*slot;
}

static void read_entry(struct scope_walk *walk, struct debug_entry entry,
                       struct attribute_value *attributes)
{
    walk->ranges.count = 0;
    attributes_read(walk->unit, entry, attributes, SCOPE_ATTRIBUTE_COUNT);
    dwarf_add_ranges(walk->unit, attributes, (uint32_t)walk->builder->table.scopes.count,
                     &walk->ranges);
}

static uint32_t add_scope(struct scope_walk *walk, const struct attribute_value *attributes,
                          uint32_t parent)
{
    struct unit_builder *builder = walk->builder;
    struct line_row call = {
        .file = attributes[AT_CALL_FILE].form ? attributes[AT_CALL_FILE].number : UINT64_MAX,
        .line = attributes[AT_CALL_LINE].number,
        .column = attributes[AT_CALL_COLUMN].number,
        .discriminator = attributes[AT_DISCRIMINATOR].number,
    };
    struct scope scope = {.name = add_name(walk, attributes), .parent = parent};
    scope.call = unit_builder_position(builder, call);
    VECTOR_PUSH(&builder->table.scopes, scope);
    return (uint32_t)builder->table.scopes.count - 1;
}

static bool has_wanted_code(const struct scope_walk *walk)
{
    const struct addresses *only = &walk->builder->table.only;
    for (size_t i = 0; i < walk->ranges.count; i++) {
        struct span range = walk->ranges.items[i];
        if (only->count == 0 || addresses_any_within(only, range.start, range.end)) {
            return true;
        }
    }
    return false;
}

static struct scope_level add_function(struct scope_walk *walk, struct debug_entry entry)
{
    struct spans *spans = &walk->builder->spans;
    struct attribute_value attributes[SCOPE_ATTRIBUTE_COUNT];
    read_entry(walk, entry, attributes);
    struct scope_level inner = {SPAN_NONE, (uint32_t)spans->count, (uint32_t)walk->ranges.count,
                                ROLES_IN_FUNCTION};
    if (has_wanted_code(walk)) {
        inner.scope = add_scope(walk, attributes, SPAN_NONE);
        inner.roles |= ROLE_INLINED_CALL;
        for (size_t i = 0; i < walk->ranges.count; i++) {
            VECTOR_PUSH(spans, walk->ranges.items[i]);
        }
    }
    return inner;
}

/* It counts only within its function, so that no answer depends on which others were read. */
static struct scope_level add_inlined_call(struct scope_walk *walk, struct debug_entry entry,
                                           struct scope_level outer)
{
    struct spans *spans = &walk->builder->spans;
    struct attribute_value attributes[SCOPE_ATTRIBUTE_COUNT];
    read_entry(walk, entry, attributes);
    for (size_t i = 0; i < walk->ranges.count; i++) {
        for (size_t j = 0; j < outer.span_count; j++) {
            struct span span = walk->ranges.items[i];
            span.start = max_u64(span.start, spans->items[outer.first_span + j].start);
            span.end = min_u64(span.end, spans->items[outer.first_span + j].end);
            if (span.start < span.end) {
                VECTOR_PUSH(spans, span);
            }
        }
    }
    if (walk->ranges.count == 0) {
        return (struct scope_level){0};
    }
    outer.scope = add_scope(walk, attributes, outer.scope);
    return outer;
}

/* Returns the level of its children. */
static struct scope_level visit(struct scope_walk *walk, struct debug_entry entry,
                                struct scope_level outer)
{
    switch (entry.abbreviation->role) {
    case ROLE_FUNCTION:
        return add_function(walk, entry);
    case ROLE_ABSTRACT_FUNCTION:
        return (struct scope_level){.roles = ROLES_IN_FUNCTION};
    case ROLE_INLINED_CALL:
        return add_inlined_call(walk, entry, outer);
    default:
        return outer;
    }
}

/* Compilers of these define every method outside its class, unless the class is local. */
static bool is_c_family(uint64_t language)
{
    static const uint16_t languages[] = {
        DW_LANG_C89,
        DW_LANG_C,
        DW_LANG_C99,
        DW_LANG_C11,
        DW_LANG_C_plus_plus,
        DW_LANG_C_plus_plus_03,
        DW_LANG_C_plus_plus_11,
        DW_LANG_C_plus_plus_14,
    };
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        if (languages[i] == language) {
            return true;
        }
    }
    return false;
}

void unit_builder_add_scopes(struct unit_builder *builder, struct dwarf_unit *unit)
{
    struct scope_walk walk = {.builder = builder, .unit = unit};
    struct cursor entries = unit->entries;
    bool types_hold_code = !is_c_family(unit->attributes[AT_LANGUAGE].number);
    enum mangling mangling = dwarf_unit_mangling(unit);
    builder->table.summary.flags |= (mangling == MANGLING_ADA ? UNIT_ADA : 0U) |
                                    (mangling == MANGLING_FORTRAN ? UNIT_FORTRAN : 0U);
    struct debug_entry root = entry_index_find(&unit->index, &entries, ROLE_ANY);
    if (root.abbreviation->has_children) {
        VECTOR_PUSH(&walk.levels, (struct scope_level){.roles = ROLES_ANYWHERE |
                                                                (types_hold_code ? ROLE_TYPE : 0)});
    }
    while (walk.levels.count > 0 && walk.levels.count < NESTING_LIMIT && cursor_more(&entries)) {
        struct scope_level outer = *VECTOR_LAST(&walk.levels);
        struct debug_entry entry = entry_index_find(&unit->index, &entries, outer.roles);
        if (!entry.abbreviation) {
            walk.levels.count--;
            continue;
        }
        struct scope_level inner = visit(&walk, entry, outer);
        if (entry.abbreviation->has_children) {
            VECTOR_PUSH(&walk.levels, inner);
        }
    }
    unit->session.damaged |= entries.failed || walk.levels.count >= NESTING_LIMIT;
    map_deinit(&walk.names);
    VECTOR_DEINIT(&walk.ranges);
    VECTOR_DEINIT(&walk.levels);
}
