/* The names of types. C's syntax wraps a declarator, such as "*" or "[4]", from the inside out. */
#include "symbol/variables/outline.h"
#include "symbol/variables/types.h"

enum { STEP_LIMIT = 64, SCOPE_LIMIT = 16 };

struct type_speller {
    struct variable_reader *reader;
    int steps; /* so that no graph of types takes long */
};

static const char *spell(struct type_speller *speller, struct native_type *type);

static bool is_c(uint64_t language)
{
    enum { LANGUAGE_C17 = 0x2c };
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17;
}

static const char *keyword_of(uint16_t tag)
{
    switch (tag) {
    case DW_TAG_structure_type:
        return "struct ";
    case DW_TAG_class_type:
        return "class ";
    case DW_TAG_union_type:
        return "union ";
    case DW_TAG_enumeration_type:
        return "enum ";
    case DW_TAG_const_type:
        return "const ";
    case DW_TAG_volatile_type:
        return "volatile ";
    default:
        return "";
    }
}

static const char *qualified_name(struct variable_reader *reader, const struct native_type *type)
{
    const char *name = type->name;
    struct dwarf_entry entry;
    entry_read(&entry, type->ref);
    for (int i = 0; i < SCOPE_LIMIT && type->tag != DW_TAG_base_type; i++) {
        /* A definition outside its namespace refers to the declaration inside. */
        struct entry_ref declared = entry_referent(&entry, AT_ORIGIN);
        if (!entry_read(&entry, outline_parent(reader, declared.unit ? declared : entry.ref))) {
            break;
        }
        const char *scope = entry_string(&entry, AT_NAME);
        name = scope ? arena_printf(&reader->arena, "%s::%s", scope, name) : name;
    }
    return name;
}

static const char *own_name(struct variable_reader *reader, const struct native_type *type)
{
    if (type->kind == TYPE_VOID) {
        return "void";
    }
    if (!type->name || is_c(type_language(type))) {
        const char *keyword = keyword_of(type->tag);
        return arena_printf(&reader->arena, "%s%s", keyword,
                            type->name ? type->name
                            : *keyword ? "{...}"
                                       : "?");
    }
    return qualified_name(reader, type);
}

static const char *add_parameters(struct type_speller *speller, struct native_type *function,
                                  const char *declarator)
{
    struct arena *arena = &speller->reader->arena;
    const struct type_members *parameters = type_members(speller->reader, function);
    const char *list = "";
    for (size_t i = 0; i < parameters->count && speller->steps < STEP_LIMIT; i++) {
        const char *name = spell(speller, type_at(speller->reader, parameters->items[i].type));
        list = arena_printf(arena, "%s%s%s", list, i > 0 ? ", " : "", name);
    }
    return arena_printf(arena, "%s(%s)", declarator, list);
}

static const char *add_operator(struct type_speller *speller, struct native_type *type,
                                const char *declarator)
{
    struct arena *arena = &speller->reader->arena;
    if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) {
        const char *sign = type->kind == TYPE_POINTER           ? "*"
                           : type->tag == DW_TAG_reference_type ? "&"
                                                                : "&&";
        return arena_printf(arena, "%s%s", sign, declarator);
    }
    if (*declarator == '*' || *declarator == '&') {
        declarator = arena_printf(arena, "(%s)", declarator);
    }
    if (type->kind == TYPE_FUNCTION) {
        return add_parameters(speller, type, declarator);
    }
    return type->has_length ? arena_printf(arena, "%s[%" PRIu64 "]", declarator, type->length)
                            : arena_printf(arena, "%s[]", declarator);
}

static const char *spell(struct type_speller *speller, struct native_type *type)
{
    struct variable_reader *reader = speller->reader;
    const char *qualifier = "";
    const char *declarator = "";
    for (; !type->name && speller->steps++ < STEP_LIMIT; type = type_target(reader, type)) {
        if (type->kind == TYPE_ALIAS) {
            qualifier = *qualifier ? qualifier : keyword_of(type->tag);
        } else if (type->kind == TYPE_ARRAY) {
            declarator = add_operator(speller, type, declarator);
        } else if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE ||
                   type->kind == TYPE_FUNCTION) {
            /* Whether the pointer itself is const says nothing of its value. */
            qualifier = "";
            declarator = add_operator(speller, type, declarator);
        } else {
            break;
        }
    }
    return arena_printf(&reader->arena, "%s%s%s%s", qualifier, own_name(reader, type),
                        *declarator ? " " : "", declarator);
}

const char *type_name(struct variable_reader *reader, struct native_type *type)
{
    if (!type->shown_name) {
        type->shown_name = spell(&(struct type_speller){reader, 0}, type);
    }
    return type->shown_name;
}
