/* `this`, arguments and locals, where the runtime kept their locations for a debugger. */
#include "base/text.h"
#include "runtime/literal.h"
#include "runtime/mono/mono.h"

enum { MODE_SHIFT = 28, REGISTER_MASK = (1 << MODE_SHIFT) - 1, MODE_REGISTER = 0, MODE_STACK = 1 };
enum { VARIABLE_LIMIT = 1024, TEXT_LIMIT = 256 };

struct location {
    uint32_t index;
    int32_t offset;
};

struct variable_reader {
    struct mono *mono;
    struct arena *arena;
    const struct registers *registers; /* NULL while the frame is being built or taken down */
    struct scanner locations;
    VECTOR(struct managed_value) values;
};

/* Zero for a type whose value is not shown. */
static size_t size_of(uint8_t element)
{
    static const uint8_t sizes[] = {
        [ELEMENT_BOOLEAN] = 1,   [ELEMENT_I1] = 1,         [ELEMENT_U1] = 1,
        [ELEMENT_CHAR] = 2,      [ELEMENT_I2] = 2,         [ELEMENT_U2] = 2,
        [ELEMENT_I4] = 4,        [ELEMENT_U4] = 4,         [ELEMENT_R4] = 4,
        [ELEMENT_I8] = 8,        [ELEMENT_U8] = 8,         [ELEMENT_R8] = 8,
        [ELEMENT_INTPTR] = WORD, [ELEMENT_UINTPTR] = WORD, [ELEMENT_POINTER] = WORD,
        [ELEMENT_STRING] = WORD, [ELEMENT_OBJECT] = WORD,  [ELEMENT_CLASS] = WORD,
        [ELEMENT_ARRAY] = WORD,
    };
    return element < COUNT_OF(sizes) ? sizes[element] : 0;
}

static bool is_reference(uint8_t element)
{
    return element == ELEMENT_STRING || element == ELEMENT_OBJECT || element == ELEMENT_CLASS ||
           element == ELEMENT_ARRAY;
}

static const char *quote(struct bytes utf16, char mark, bool is_cut, struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    text_append_utf16(&plain, utf16, false);
    return literal_quote(arena, buffer_bytes(&plain), mark, is_cut);
}

static const char *format_string(struct variable_reader *reader, uint64_t object)
{
    struct probe probe = {.memory = reader->mono->target->memory};
    uint32_t length = probe_u32(&probe, object + STRING_LENGTH);
    uint16_t text[TEXT_LIMIT];
    size_t size = min_u64(length, TEXT_LIMIT) * sizeof(*text);
    if (probe.failed || !memory_read(probe.memory, object + STRING_CHARACTERS, text, size)) {
        return NULL;
    }
    return quote((struct bytes){(const uint8_t *)text, size}, '"', length > TEXT_LIMIT,
                 reader->arena);
}

/* The text of a string, whatever the variable was declared as; of other objects, the class. */
static const char *format_object(struct variable_reader *reader, uint64_t object)
{
    if (object == 0) {
        return "null";
    }
    struct namer namer = {.arena = reader->arena, .budget = NAMER_BUDGET};
    struct type type = type_of_object(&namer, &reader->mono->memory, object);
    if (namer.failed) {
        return NULL;
    }
    return type.element == ELEMENT_STRING
               ? format_string(reader, object)
               : arena_printf(reader->arena, "%s@0x%" PRIx64, type.name, object);
}

static const char *format_value(struct variable_reader *reader, uint8_t element, uint64_t bits)
{
    switch (element) {
    case ELEMENT_BOOLEAN:
        return bits ? "true" : "false";
    case ELEMENT_CHAR:
        return quote((struct bytes){(const uint8_t[]){(uint8_t)bits, (uint8_t)(bits >> 8)}, 2},
                     '\'', false, reader->arena);
    case ELEMENT_I1:
    case ELEMENT_I2:
    case ELEMENT_I4:
    case ELEMENT_I8:
        return arena_printf(reader->arena, "%" PRId64,
                            sign_extend(bits, 8 * (unsigned)size_of(element)));
    case ELEMENT_U1:
    case ELEMENT_U2:
    case ELEMENT_U4:
    case ELEMENT_U8:
        return arena_printf(reader->arena, "%" PRIu64, bits);
    case ELEMENT_R4:
        return literal_float(reader->arena, (uint32_t)bits);
    case ELEMENT_R8:
        return literal_double(reader->arena, bits);
    default:
        return is_reference(element) ? format_object(reader, bits)
                                     : arena_printf(reader->arena, "0x%" PRIx64, bits);
    }
}

static const char *read_value(struct variable_reader *reader, struct location location,
                              const struct type *type)
{
    uint8_t slot = mono_register_slot(reader->mono->target->arch, location.index & REGISTER_MASK);
    uint32_t mode = location.index >> MODE_SHIFT;
    size_t size = size_of(type->element);
    bool real = !type->by_reference && (type->element == ELEMENT_R4 || type->element == ELEMENT_R8);
    if (size == 0 || !reader->registers || !registers_has(reader->registers, slot) ||
        (mode != MODE_STACK && (mode != MODE_REGISTER || real))) {
        return NULL;
    }
    struct probe probe = {.memory = reader->mono->target->memory};
    uint64_t bits = registers_get(reader->registers, slot);
    if (mode == MODE_STACK) {
        bits = probe_unsigned(&probe, bits + (uint64_t)(int64_t)location.offset,
                              type->by_reference ? WORD : size);
    }
    if (type->by_reference) {
        bits = probe_unsigned(&probe, bits, size);
    }
    bits &= UINT64_MAX >> (64 - 8 * size);
    return probe.failed ? NULL : format_value(reader, type->element, bits);
}

static struct location next_location(struct scanner *locations)
{
    struct location location;
    location.index = scanner_uleb128(locations);
    location.offset = scanner_sleb128(locations);
    for (size_t i = 0; i < 3; i++) {
        scanner_uleb128(locations); /* size, and the start and end of its life */
    }
    scanner_skip(locations, WORD); /* a type, which the runtime may since have freed */
    return location;
}

/* Steps past the next location. A variable with no name is out of scope. */
static void add_variable(struct variable_reader *reader, enum value_role role, const char *name,
                         const struct type *type)
{
    struct location location = next_location(&reader->locations);
    if (name && !scanner_failed(&reader->locations)) {
        struct managed_value value = {role, name, NULL, NULL};
        if (type) {
            value.type = arena_string(reader->arena, type->name);
            value.value = read_value(reader, location, type);
        }
        VECTOR_PUSH(&reader->values, value);
    }
}

static void add_arguments(struct variable_reader *reader, const struct method *method,
                          const struct metadata *metadata)
{
    if (scanner_u8(&reader->locations) != 0) {
        struct type self = method->owner;
        self.by_reference = !is_reference(self.element);
        add_variable(reader, VALUE_ARGUMENT, "this", &self);
    }
    uint32_t count = scanner_uleb128(&reader->locations);
    if (count != method->parameters.count) {
        scanner_fail(&reader->locations);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        const char *name = method_parameter_name(metadata, method->row, i, reader->arena);
        add_variable(reader, VALUE_ARGUMENT,
                     name && *name ? name : arena_printf(reader->arena, "A_%" PRIu32, i),
                     &method->parameters.items[i]);
    }
}

/* A capture opens no symbol file, so it records every local, in scope or not. */
static void add_locals(struct variable_reader *reader, const struct mono_position *position,
                       const struct metadata *metadata)
{
    struct mono *mono = reader->mono;
    struct namer namer = {.arena = reader->arena, .budget = NAMER_BUDGET};
    struct type_list types = method_locals(&namer, metadata, &position->method);
    size_t count = min_u64(scanner_uleb128(&reader->locations), VARIABLE_LIMIT);
    const char **names = ARENA_NEW(reader->arena, const char *, count);
    const struct symbol_file *symbols =
        target_is_capturing(mono->target) ? NULL : mono_image_symbols(mono, position->image);
    bool named = symbols && symbols->format;
    if (named && position->site.bytecode_offset != OFFSET_UNKNOWN) {
        struct il_location at = {position->method.row, (uint32_t)position->site.bytecode_offset};
        symbols->format->find_locals(symbols->contents, at, names, count, reader->arena);
    }
    for (size_t i = 0; i < count; i++) {
        add_variable(reader, VALUE_LOCAL,
                     named ? names[i] : arena_printf(reader->arena, "V_%zu", i),
                     i < types.count && !namer.failed ? &types.items[i] : NULL);
    }
}

void mono_describe_variables(struct mono *mono, const struct mono_position *position,
                             const struct frame *physical, struct arena *arena,
                             struct managed_frame *frame)
{
    if (position->code.kind != CODE_JIT || !position->method.name || position->method.row == 0) {
        return;
    }
    if (scanner_left(&position->debug.variables) == 0) {
        if (!target_is_capturing(mono->target)) {
            notices_add(mono->target->notices,
                        "cannot show the variables of Mono methods: the runtime keeps their "
                        "locations only when it runs with --debug=mdb-optimizations");
        }
        return;
    }
    uint64_t offset = position->address - position->code.start;
    bool whole =
        !(physical->flags & FRAME_INTERRUPTED) ||
        (offset >= position->debug.prologue_end && offset < position->debug.epilogue_start);
    struct variable_reader reader = {.mono = mono,
                                     .arena = arena,
                                     .registers = whole ? physical->registers : NULL,
                                     .locations = position->debug.variables};
    const struct metadata *metadata = mono_image_metadata(mono, position->image);
    add_arguments(&reader, &position->method, metadata);
    add_locals(&reader, position, metadata);
    frame->value_count = reader.values.count;
    frame->values =
        arena_copy(arena, reader.values.items, reader.values.count * sizeof(*frame->values));
    VECTOR_DEINIT(&reader.values);
}
