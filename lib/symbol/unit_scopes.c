/* A unit's functions and inlined calls, from a walk that skips whatever cannot hold code. */
#include "symbol/unit_builder.h"

enum { REFERENCE_LIMIT = 16, NESTING_LIMIT = 2048, ABBREVIATION_LIMIT = 4096 };

/* What an entry is to the walk. It follows from the abbreviation, so it is worked out once. */
enum role {
    ROLE_UNKNOWN,
    ROLE_NONE,
    ROLE_CONTAINER,
    ROLE_TYPE,
    ROLE_ABSTRACT_FUNCTION, /* has no code itself, but the methods of its local classes may */
    ROLE_FUNCTION,
    ROLE_INLINED_CALL,
};

struct level {
    Dwarf_Die entry;
    uint32_t scope;
    bool in_function;
};

struct walk {
    struct unit_builder *builder;
    struct dwarf_unit *unit;
    bool types_hold_code;
    uint8_t roles[ABBREVIATION_LIMIT];
    struct map names; /* by the reference that led to them */
    VECTOR(struct level) levels;
};

static bool has_attribute(struct dwarf_session *session, Dwarf_Die entry, Dwarf_Half attribute)
{
    Dwarf_Bool present = 0;
    return dwarf_ok(session, libdwarf.dwarf_hasattr(entry, attribute, &present, &session->error)) &&
           present;
}

static enum role classify(struct dwarf_session *session, Dwarf_Die entry)
{
    Dwarf_Half tag = 0;
    dwarf_ok(session, libdwarf.dwarf_tag(entry, &tag, &session->error));
    switch (tag) {
    case DW_TAG_subprogram:
        if (has_attribute(session, entry, DW_AT_low_pc) ||
            has_attribute(session, entry, DW_AT_ranges)) {
            return ROLE_FUNCTION;
        }
        return has_attribute(session, entry, DW_AT_declaration) ? ROLE_NONE
                                                                : ROLE_ABSTRACT_FUNCTION;
    case DW_TAG_inlined_subroutine:
        return ROLE_INLINED_CALL;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return ROLE_CONTAINER;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_interface_type:
        return ROLE_TYPE;
    default:
        return ROLE_NONE;
    }
}

static enum role role_of(struct walk *walk, Dwarf_Die entry)
{
    uint64_t code = (uint64_t)libdwarf.dwarf_die_abbrev_code(entry);
    if (code >= ABBREVIATION_LIMIT) {
        return classify(&walk->unit->session, entry);
    }
    if (walk->roles[code] == ROLE_UNKNOWN) {
        walk->roles[code] = (uint8_t)classify(&walk->unit->session, entry);
    }
    return walk->roles[code];
}

/* The linkage name, wherever along the references it is; failing that, the first plain name. */
static const char *find_name(struct dwarf_unit *unit, const struct value *first)
{
    struct value attributes[AT_ORIGIN + 1];
    const char *plain = NULL;
    memcpy(attributes, first, sizeof(attributes));
    for (int i = 0; i < REFERENCE_LIMIT; i++) {
        const char *linkage = dwarf_unit_string(unit, attributes[AT_LINKAGE_NAME]);
        if (linkage) {
            return linkage;
        }
        plain = plain ? plain : dwarf_unit_string(unit, attributes[AT_NAME]);
        uint64_t offset = 0;
        Dwarf_Die entry = NULL;
        unit = dwarf_unit_follow(unit, attributes[AT_ORIGIN], &offset);
        if (!unit ||
            !dwarf_ok(&unit->session, libdwarf.dwarf_offdie_b(unit->session.debug, offset, true,
                                                              &entry, &unit->session.error))) {
            break;
        }
        dwarf_unit_read_entry(unit, entry, attributes, COUNT_OF(attributes));
        libdwarf.dwarf_dealloc_die(entry);
    }
    return plain;
}

static uint32_t add_name(struct walk *walk, const struct value *attributes)
{
    struct buffer *text = &walk->builder->table.text;
    if (attributes[AT_NAME].form || attributes[AT_LINKAGE_NAME].form) {
        return table_text_add(text, find_name(walk->unit, attributes));
    }
    struct value origin = attributes[AT_ORIGIN];
    void **slot = map_slot(&walk->names, origin.number << 16 | origin.form);
    if (!*slot) {
        uint32_t name = table_text_add(text, find_name(walk->unit, attributes));
        *slot = arena_copy(&walk->names.entries, &name, sizeof(name));
    }
    return *(uint32_t *)*slot;
}

/* Returns its number, or SPAN_NONE if neither it nor what it was inlined into has any code. */
static uint32_t add_scope(struct walk *walk, Dwarf_Die entry, uint32_t parent)
{
    struct unit_builder *builder = walk->builder;
    struct value attributes[ENTRY_ATTRIBUTE_COUNT];
    uint32_t number = (uint32_t)builder->table.scopes.count;
    size_t spans_before = builder->spans.count;
    dwarf_unit_read_entry(walk->unit, entry, attributes, COUNT_OF(attributes));
    dwarf_unit_add_ranges(walk->unit, attributes, number, &builder->spans);
    if (builder->spans.count == spans_before && parent == SPAN_NONE) {
        return SPAN_NONE;
    }
    struct scope scope = {
        .name = add_name(walk, attributes),
        .parent = parent,
        .call = unit_builder_position(
            builder, attributes[AT_CALL_FILE].form ? attributes[AT_CALL_FILE].number : UINT64_MAX,
            attributes[AT_CALL_LINE].number, attributes[AT_CALL_COLUMN].number,
            attributes[AT_DISCRIMINATOR].number),
    };
    VECTOR_PUSH(&builder->table.scopes, scope);
    return number;
}

/* Updates `inner`, a copy of the entry's level, for its children. False to skip them. */
static bool visit(struct walk *walk, struct level *inner)
{
    switch (role_of(walk, inner->entry)) {
    case ROLE_FUNCTION:
        inner->scope = add_scope(walk, inner->entry, SPAN_NONE);
        inner->in_function = true;
        return true;
    case ROLE_ABSTRACT_FUNCTION:
        inner->scope = SPAN_NONE;
        inner->in_function = true;
        return true;
    case ROLE_INLINED_CALL:
        if (inner->scope == SPAN_NONE) {
            return false;
        }
        inner->scope = add_scope(walk, inner->entry, inner->scope);
        return true;
    case ROLE_TYPE:
        return inner->in_function || walk->types_hold_code;
    case ROLE_CONTAINER:
        return true;
    default:
        return false;
    }
}

static bool descend(struct walk *walk, struct level inner)
{
    struct dwarf_session *session = &walk->unit->session;
    Dwarf_Half has_children = 0;
    libdwarf.dwarf_die_abbrev_children_flag(inner.entry, &has_children);
    session->damaged |= walk->levels.count >= NESTING_LIMIT;
    if (!has_children || walk->levels.count >= NESTING_LIMIT ||
        !dwarf_ok(session, libdwarf.dwarf_child(inner.entry, &inner.entry, &session->error))) {
        return false;
    }
    VECTOR_PUSH(&walk->levels, inner);
    return true;
}

/* Moves to the next sibling, or that of the nearest ancestor which has one. */
static void advance(struct walk *walk)
{
    struct dwarf_session *session = &walk->unit->session;
    for (; walk->levels.count > 0; walk->levels.count--) {
        struct level *level = VECTOR_LAST(&walk->levels);
        Dwarf_Die done = level->entry;
        bool more = dwarf_ok(session, libdwarf.dwarf_siblingof_b(session->debug, done, true,
                                                                 &level->entry, &session->error));
        libdwarf.dwarf_dealloc_die(done);
        if (more) {
            return;
        }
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
    struct walk walk = {.builder = builder,
                        .unit = unit,
                        .types_hold_code = !is_c_family(unit->attributes[AT_LANGUAGE].number)};
    descend(&walk, (struct level){unit->root, SPAN_NONE, false});
    while (walk.levels.count > 0) {
        struct level inner = *VECTOR_LAST(&walk.levels);
        if (!visit(&walk, &inner) || !descend(&walk, inner)) {
            advance(&walk);
        }
    }
    map_deinit(&walk.names);
    VECTOR_DEINIT(&walk.levels);
}
