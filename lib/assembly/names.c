#include "assembly/names.h"

#include "base/buffer.h"

#include <ctype.h>

enum { RANK_LIMIT = 32 };

static const struct primitive {
    const char *keyword, *class_name;
} primitives[] = {
    [ELEMENT_VOID] = {"void", "Void"},
    [ELEMENT_BOOLEAN] = {"bool", "Boolean"},
    [ELEMENT_CHAR] = {"char", "Char"},
    [ELEMENT_I1] = {"sbyte", "SByte"},
    [ELEMENT_U1] = {"byte", "Byte"},
    [ELEMENT_I2] = {"int16", "Int16"},
    [ELEMENT_U2] = {"uint16", "UInt16"},
    [ELEMENT_I4] = {"int", "Int32"},
    [ELEMENT_U4] = {"uint", "UInt32"},
    [ELEMENT_I8] = {"long", "Int64"},
    [ELEMENT_U8] = {"ulong", "UInt64"},
    [ELEMENT_R4] = {"single", "Single"},
    [ELEMENT_R8] = {"double", "Double"},
    [ELEMENT_STRING] = {"string", "String"},
    [ELEMENT_TYPED_REFERENCE] = {"typedbyref", "TypedReference"},
    [ELEMENT_INTPTR] = {"intptr", "IntPtr"},
    [ELEMENT_UINTPTR] = {"uintptr", "UIntPtr"},
    [ELEMENT_FUNCTION_POINTER] = {"*()", NULL},
    [ELEMENT_OBJECT] = {"object", "Object"},
};

static const char *const wrappers[] = {
    NULL,
    "delegate-invoke",
    "delegate-begin-invoke",
    "delegate-end-invoke",
    "runtime-invoke",
    "native-to-managed",
    "managed-to-native",
    "managed-to-managed",
    "remoting-invoke",
    "remoting-invoke-with-check",
    "xdomain-invoke",
    "xdomain-dispatch",
    "ldfld",
    "stfld",
    "synchronized",
    "dynamic-method",
    "castclass",
    "proxy_isinst",
    "stelemref",
    "unbox",
    "ldflda",
    "write-barrier",
    "other",
    "cominterop-invoke",
    "cominterop",
    "alloc",
};

bool namer_spend(struct namer *namer)
{
    namer->failed = namer->failed || namer->budget == 0;
    namer->budget -= !namer->failed;
    return !namer->failed;
}

struct type type_unknown(struct namer *namer)
{
    namer->failed = true;
    return (struct type){.name = "?"};
}

/* A type whose name is three pieces joined. */
static struct type compose(struct namer *namer, uint8_t element, const char *first,
                           const char *second, const char *third)
{
    size_t size = strlen(first) + strlen(second) + strlen(third);
    if (size > NAME_LIMIT) {
        return type_unknown(namer);
    }
    char *name = arena_allocate(namer->arena, size + 1);
    stpcpy(stpcpy(stpcpy(name, first), second), third);
    return (struct type){.name = name, .element = element};
}

static const char *join(struct type_list list, const char *open, const char *separator,
                        const char *close, struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, open);
    for (size_t i = 0; i < list.count && text.count <= NAME_LIMIT; i++) {
        buffer_append_string(&text, i > 0 ? separator : "");
        buffer_append_string(&text, list.items[i].name);
    }
    buffer_append_string(&text, text.count <= NAME_LIMIT ? close : "...");
    return arena_text(arena, text.items, text.count);
}

struct type type_primitive(struct namer *namer, uint8_t element)
{
    if (element >= COUNT_OF(primitives) || !primitives[element].keyword) {
        return type_unknown(namer);
    }
    const struct primitive *names = &primitives[element];
    bool as_class = namer->short_names && names->class_name;
    return (struct type){.name = as_class ? names->class_name : names->keyword, .element = element};
}

struct type type_named(struct namer *namer, const struct type *enclosing, const char *name_space,
                       const char *name)
{
    if (!name_space || !name) {
        return type_unknown(namer);
    }
    if (namer->short_names) {
        return (struct type){.name = name, .element = ELEMENT_CLASS};
    }
    bool system = !enclosing && strcmp(name_space, "System") == 0;
    for (uint8_t element = 0; system && element < COUNT_OF(primitives); element++) {
        if (primitives[element].class_name && strcmp(primitives[element].class_name, name) == 0) {
            return type_primitive(namer, element);
        }
    }
    struct type type = compose(namer, ELEMENT_CLASS, name_space, *name_space ? "." : "", name);
    if (!enclosing) {
        return type;
    }
    const char *class_name = enclosing->element < COUNT_OF(primitives)
                                 ? primitives[enclosing->element].class_name
                                 : NULL;
    const char *outer = class_name ? compose(namer, ELEMENT_CLASS, "System", ".", class_name).name
                                   : enclosing->name;
    return compose(namer, ELEMENT_CLASS, outer, "/", type.name);
}

struct type type_parameter(struct namer *namer, uint8_t element, const char *name, uint32_t number)
{
    if (!name) {
        name = arena_printf(namer->arena, "%s%" PRIu32,
                            element == ELEMENT_CLASS_PARAMETER ? "!" : "!!", number);
    }
    return (struct type){.name = name, .element = element};
}

struct type type_shared(struct namer *namer, struct type parameter, struct type constraint)
{
    const char *suffix = constraint.arguments.count > 0             ? "INST"
                         : constraint.element == ELEMENT_OBJECT     ? "REF"
                         : constraint.element == ELEMENT_VALUE_TYPE ? "GSHAREDVT"
                                                                    : constraint.name;
    char *capitals = arena_string(namer->arena, suffix);
    for (char *letter = capitals; *letter; letter++) {
        *letter = (char)toupper((unsigned char)*letter);
    }
    return compose(namer, constraint.element, parameter.name, "_", capitals);
}

struct type type_array(struct namer *namer, struct type item, uint32_t rank)
{
    char rest[RANK_LIMIT + 1] = {0};
    if (rank == 0 || rank > RANK_LIMIT) {
        return type_unknown(namer);
    }
    memset(rest, ',', rank - 1);
    rest[rank - 1] = ']';
    return compose(namer, ELEMENT_ARRAY, item.name, "[", rest);
}

struct type type_pointer(struct namer *namer, struct type target)
{
    return compose(namer, ELEMENT_POINTER, target.name, "*", "");
}

struct type type_reference(struct namer *namer, struct type target)
{
    struct type type = compose(namer, target.element, target.name, "&", "");
    type.by_reference = true;
    return type;
}

struct type type_instance(struct namer *namer, struct type open, struct type_list arguments)
{
    const char *list = namer->short_names ? "" : join(arguments, "<", ", ", ">", namer->arena);
    open.name = compose(namer, open.element, open.name, list, "").name;
    open.arguments = arguments;
    return open;
}

struct type_list type_list_new(struct namer *namer, uint32_t count)
{
    namer->failed = namer->failed || count > namer->budget;
    if (namer->failed) {
        return (struct type_list){0};
    }
    namer->budget -= count;
    return (struct type_list){ARENA_NEW(namer->arena, struct type, count), count};
}

const char *method_function(const struct method *method, struct arena *arena)
{
    struct type_list arguments = method->context.of_method;
    return arena_printf(arena, "%s.%s%s", method->owner.name, method->name,
                        arguments.count > 0 ? join(arguments, "<", ", ", ">", arena) : "");
}

const char *method_signature(const struct method *method, struct arena *arena)
{
    return method->has_signature ? join(method->parameters, "(", ",", ")", arena) : NULL;
}

const char *method_wrapper(const struct method *method)
{
    return method->wrapper < COUNT_OF(wrappers) ? wrappers[method->wrapper] : "other";
}
