#include "runtime/hotspot/describe/variables.h"

#include "base/text.h"
#include "runtime/hotspot/heap/collector.h"
#include "runtime/literal.h"

enum { VARIABLE_LIMIT = KIB, TEXT_LIMIT = 256 };

struct java_variable {
    uint64_t slot;
    const char *name;
    const char *descriptor; /* of its type; more may follow it. NULL for `this` */
};

struct java_variables {
    struct java_variable *items;
    size_t count, capacity;
    uint64_t argument_slots;
};

/* The tables that a class file may give a method. Each is empty if it does not. */
struct debug_tables {
    struct extent parameters, locals;
};

/* oops/constMethod.hpp, JDK 8 to 25: MethodParametersElement and LocalVariableTableElement. */
enum { PARAMETER_SIZE = 4, THROWS_SIZE = 2, HANDLER_SIZE = 8 };
enum {
    LOCAL_START = 0,
    LOCAL_LENGTH = 2,
    LOCAL_NAME = 4,
    LOCAL_TYPE = 6,
    LOCAL_SLOT = 10,
    LOCAL_SIZE = 12
};

/* The table that ends at `*end` with its count of entries. Moves `*end` to its start. */
static struct extent table_before(struct probe *probe, uint64_t *end, bool present,
                                  size_t entry_size)
{
    uint64_t size = present ? probe_unsigned(probe, *end - 2, 2) * entry_size : 0;
    *end -= present ? size + 2 : 0;
    return (struct extent){*end, size};
}

/* They are laid out backwards from the end of the ConstMethod. */
static struct debug_tables find_tables(struct hotspot *vm, const struct java_method *method)
{
    struct probe probe = hotspot_probe(vm);
    uint64_t flags = probe_unsigned(&probe, method->body + vm->layout.body.flags, 2);
    uint64_t words = probe_u32(&probe, method->body + vm->layout.body.size);
    uint64_t end = method->body +
                   (words - (uint64_t)__builtin_popcountll(flags & BODY_ANNOTATIONS)) * WORD -
                   (flags & BODY_HAS_GENERIC_SIGNATURE ? 2 : 0);
    struct debug_tables tables;
    tables.parameters = table_before(&probe, &end, flags & BODY_HAS_PARAMETERS, PARAMETER_SIZE);
    table_before(&probe, &end, flags & BODY_HAS_THROWS, THROWS_SIZE);
    table_before(&probe, &end, flags & BODY_HAS_HANDLERS, HANDLER_SIZE);
    tables.locals = table_before(&probe, &end, flags & BODY_HAS_LOCALS, LOCAL_SIZE);
    return probe.failed ? (struct debug_tables){0} : tables;
}

/* What follows the type that `descriptor` starts with, or NULL. */
static const char *skip_type(const char *descriptor)
{
    const char *type = descriptor + strspn(descriptor, "[");
    const char *last = *type == 'L' ? strchr(type, ';') : type;
    return last && *last ? last + 1 : NULL;
}

static void list_arguments(struct hotspot *vm, const struct java_method *method,
                           struct extent names, struct arena *arena, struct java_variables *list)
{
    if (!method->is_static) {
        VECTOR_PUSH(list, (struct java_variable){0, "this", NULL});
        list->argument_slots++;
    }
    const char *type = method->descriptor + 1;
    for (unsigned i = 0; type && *type != ')' && i < VARIABLE_LIMIT; i++, type = skip_type(type)) {
        uint64_t offset = (uint64_t)i * PARAMETER_SIZE;
        const char *name =
            offset < names.size ? hotspot_symbol_at(vm, method, names.address + offset) : NULL;
        struct java_variable argument = {list->argument_slots,
                                         name ? name : arena_printf(arena, "arg%u", i), type};
        VECTOR_PUSH(list, argument);
        list->argument_slots += *type == 'J' || *type == 'D' ? 2 : 1;
    }
}

/* The locals that are in scope at `index`. They come first, and hide an argument in their slot. */
static void list_locals(struct hotspot *vm, const struct java_method *method, struct extent table,
                        uint64_t index, struct java_variables *list)
{
    struct probe probe = hotspot_probe(vm);
    for (uint64_t offset = 0; offset < table.size && list->count < VARIABLE_LIMIT;
         offset += LOCAL_SIZE) {
        uint64_t entry = table.address + offset;
        uint64_t start = probe_unsigned(&probe, entry + LOCAL_START, 2);
        if (index - start < probe_unsigned(&probe, entry + LOCAL_LENGTH, 2)) {
            struct java_variable local = {probe_unsigned(&probe, entry + LOCAL_SLOT, 2),
                                          hotspot_symbol_at(vm, method, entry + LOCAL_NAME),
                                          hotspot_symbol_at(vm, method, entry + LOCAL_TYPE)};
            if (local.name && local.descriptor && local.slot < method->max_locals &&
                !probe.failed) {
                VECTOR_PUSH(list, local);
            }
        }
    }
}

static const char *format_primitive(struct hotspot *vm, struct arena *arena, char type,
                                    uint64_t bits)
{
    switch (type) {
    case 'Z':
        return bits & 1 ? "true" : "false";
    case 'C':
        vm->text.count = 0;
        text_append_utf16(&vm->text,
                          (struct bytes){(const uint8_t[]){(uint8_t)bits, (uint8_t)(bits >> 8)}, 2},
                          false);
        return literal_quote(arena, buffer_bytes(&vm->text), '\'', false);
    case 'F':
        return literal_float(arena, (uint32_t)bits);
    case 'D':
        return literal_double(arena, bits);
    default:
        return arena_printf(arena, "%" PRId64,
                            sign_extend(bits, type == 'B'   ? 8
                                              : type == 'S' ? 16
                                              : type == 'I' ? 32
                                                            : 64));
    }
}

static const char *format_object(struct hotspot *vm, struct arena *arena, struct java_object object)
{
    const char *class = hotspot_name_of_class(vm, arena, object.class);
    /* Without --vars a snapshot has the headers of a few objects, but not their contents. */
    if (!class || !vm->target->snapshot->has_values) {
        return object.address ? NULL : "null";
    }
    bool is_cut;
    if (hotspot_has_field(object, FIELD_STRING_VALUE)) {
        return hotspot_read_string(vm, object, TEXT_LIMIT, &is_cut)
                   ? literal_quote(arena, buffer_bytes(&vm->text), '"', is_cut)
                   : NULL;
    }
    if (object.class->box_type) {
        return format_primitive(vm, arena, object.class->box_type,
                                hotspot_get_integer(vm, object, FIELD_BOX_VALUE));
    }
    if (hotspot_has_field(object, FIELD_ENUM_NAME)) {
        return hotspot_get_string(vm, arena, object, FIELD_ENUM_NAME);
    }
    const char *brackets = object.class->internal_name[0] == '[' ? strchr(class, '[') : NULL;
    return brackets ? arena_printf(arena, "%.*s[%" PRIu32 "%s@0x%" PRIx64, (int)(brackets - class),
                                   class, hotspot_array(vm, object, 1).length, brackets + 1,
                                   object.address)
                    : arena_printf(arena, "%s@0x%" PRIx64, class, object.address);
}

static const char *format_value(struct hotspot *vm, struct arena *arena, char type,
                                struct java_value value)
{
    struct java_object object;
    if (value.kind == JAVA_VALUE_GONE) {
        return "<optimized out>";
    }
    if (type != 'L' && type != '[') {
        return value.kind == JAVA_VALUE_BITS ? format_primitive(vm, arena, type, value.bits) : NULL;
    }
    return value.kind == JAVA_VALUE_REFERENCE && hotspot_stack_object(vm, value.bits, &object)
               ? format_object(vm, arena, object)
               : NULL;
}

void hotspot_describe_variables(struct hotspot *vm, const struct java_frame *frame,
                                const struct java_scope *scope, struct arena *arena,
                                struct managed_frame *described)
{
    const struct java_method *method = scope->method;
    struct debug_tables tables = find_tables(vm, method);
    struct java_variables list = {0};
    /* Where the position is not exact, only the first bytecode's variables are sure to be set. */
    list_locals(vm, method, tables.locals,
                described->flags & MANAGED_APPROXIMATE ? 0 : (uint64_t)scope->index, &list);
    list_arguments(vm, method, tables.parameters, arena, &list);
    VECTOR_SORT_BY_KEY(&list);

    struct managed_value *values = ARENA_NEW(arena, struct managed_value, list.count);
    described->values = values;
    for (size_t i = 0; i < list.count; i++) {
        const struct java_variable *variable = &list.items[i];
        if (i > 0 && variable->slot == variable[-1].slot) {
            continue;
        }
        const char *type = variable->descriptor ? variable->descriptor : "L";
        values[described->value_count++] = (struct managed_value){
            .role = variable->slot < list.argument_slots ? VALUE_ARGUMENT : VALUE_LOCAL,
            .name = arena_string(arena, variable->name),
            .type = variable->descriptor ? hotspot_type_name(vm, arena, type)
                                         : hotspot_class_name(vm, arena, method->holder),
            .value = format_value(vm, arena, *type,
                                  hotspot_local(vm, frame, scope, (uint32_t)variable->slot, *type)),
        };
    }
    VECTOR_DEINIT(&list);
}
