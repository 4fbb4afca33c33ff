/* Names of precompiled methods: plain ones by their row, the others from an encoded reference. */
#include "runtime/mono/mono.h"

enum class_reference {
    CLASS_OWN_ROW = 1,
    CLASS_ROW_AND_IMAGE,
    CLASS_TOKEN,
    CLASS_INSTANCE,
    CLASS_PARAMETER,
    CLASS_ARRAY,
    CLASS_ELSEWHERE,
    CLASS_POINTER,
};

/* The top byte of a method reference. Below these values it is the number of an image. */
enum method_reference {
    REFERENCE_LARGE_IMAGE = 249,
    REFERENCE_ARRAY,
    REFERENCE_NO_TRAMPOLINE,
    REFERENCE_WRAPPER,
    REFERENCE_INSTANCE,
    REFERENCE_TOKEN,
    REFERENCE_ELSEWHERE,
};

enum { CONTEXT_HAS_CLASS = 1 << 0, CONTEXT_HAS_METHOD = 1 << 1 };
enum { EXTRA_ENTRY_SIZE = 2 * sizeof(uint32_t) };

struct aot_decoder {
    struct mono *mono;
    struct namer *namer;
    const struct aot_module *module;
    struct scanner bytes;
    bool parameters_only; /* of a method, only the names of its generic parameters are wanted */
};

static struct type read_class(struct aot_decoder *decoder);
static struct method read_method(struct aot_decoder *decoder);

static uint32_t next(struct aot_decoder *decoder)
{
    uint32_t value = scanner_packed(&decoder->bytes);
    decoder->namer->failed = decoder->namer->failed || scanner_failed(&decoder->bytes);
    return value;
}

/* What several references share is written once, and they hold its offset. */
static struct aot_decoder elsewhere(struct aot_decoder *decoder)
{
    uint32_t offset = next(decoder);
    struct aot_decoder other = *decoder;
    other.bytes = mono_aot_blob(decoder->mono, decoder->module, offset);
    return other;
}

static uint64_t image_numbered(struct aot_decoder *decoder, uint32_t number)
{
    struct probe probe = {.memory = decoder->mono->target->memory};
    uint64_t module = decoder->module->address;
    if (number == 0) {
        return decoder->module->image;
    }
    return number < probe_u32(&probe, module + AOT_IMAGE_COUNT)
               ? probe_word(&probe,
                            probe_word(&probe, module + AOT_IMAGES) + (uint64_t)number * WORD)
               : 0;
}

static const struct metadata *metadata_of(struct aot_decoder *decoder, uint64_t image)
{
    return mono_image_metadata(decoder->mono, mono_image_at(decoder->mono, image));
}

static struct type class_in(struct aot_decoder *decoder, uint32_t image_number, uint32_t token)
{
    const struct metadata *metadata = metadata_of(decoder, image_numbered(decoder, image_number));
    return type_of_token(decoder->namer, metadata, token);
}

static struct method method_in(struct aot_decoder *decoder, uint32_t image_number, uint32_t token,
                               const struct type *owner, struct type_list arguments)
{
    uint64_t image = image_numbered(decoder, image_number);
    const struct metadata *metadata = metadata_of(decoder, image);
    if (decoder->parameters_only && token_table(token) == TABLE_METHOD_DEF) {
        return (struct method){.context.of_method =
                                   generic_parameters(decoder->namer, metadata, token)};
    }
    struct method method = method_of_token(decoder->namer, metadata, token, owner, arguments);
    method.image = image;
    return method;
}

static struct type_list read_arguments(struct aot_decoder *decoder)
{
    struct type_list list = type_list_new(decoder->namer, next(decoder));
    for (size_t i = 0; i < list.count; i++) {
        list.items[i] = read_class(decoder);
    }
    return list;
}

static struct type read_type(struct aot_decoder *decoder)
{
    struct namer *namer = decoder->namer;
    uint8_t element = namer_spend(namer) ? scanner_u8(&decoder->bytes) : 0;
    struct type type;
    switch (element) {
    case ELEMENT_POINTER:
        return type_pointer(namer, read_type(decoder));
    case ELEMENT_VECTOR:
        return type_array(namer, read_class(decoder), 1);
    case ELEMENT_INSTANCE:
        type = read_class(decoder);
        return type_instance(namer, type, read_arguments(decoder));
    case ELEMENT_CLASS:
    case ELEMENT_VALUE_TYPE:
    case ELEMENT_CLASS_PARAMETER:
    case ELEMENT_METHOD_PARAMETER:
        type = read_class(decoder);
        type.element = element;
        return type;
    default:
        return type_primitive(namer, element);
    }
}

static struct type read_parameter(struct aot_decoder *decoder)
{
    if (next(decoder) != 0) {
        struct type constraint = read_type(decoder);
        return type_shared(decoder->namer, read_class(decoder), constraint);
    }
    uint8_t element = (uint8_t)next(decoder);
    uint32_t number = next(decoder);
    struct type_list names = {0};
    bool has_owner = next(decoder) != 0;
    if (has_owner && next(decoder) != 0) {
        struct aot_decoder of_owner = *decoder;
        of_owner.parameters_only = true;
        names = read_method(&of_owner).context.of_method;
        decoder->bytes = of_owner.bytes;
    } else if (has_owner) {
        struct type owner = read_class(decoder);
        if (owner.metadata) {
            names = generic_parameters(decoder->namer, owner.metadata,
                                       token_of(TABLE_TYPE_DEF, owner.row));
        }
    }
    return number < names.count ? names.items[number]
                                : type_parameter(decoder->namer, element, NULL, number);
}

static struct type read_class(struct aot_decoder *decoder)
{
    struct namer *namer = decoder->namer;
    struct aot_decoder other;
    struct type open;
    uint32_t value;
    switch (namer_spend(namer) ? next(decoder) : 0) {
    case CLASS_OWN_ROW:
        return class_in(decoder, 0, token_of(TABLE_TYPE_DEF, next(decoder)));
    case CLASS_ROW_AND_IMAGE:
        value = next(decoder);
        return class_in(decoder, next(decoder), token_of(TABLE_TYPE_DEF, value));
    case CLASS_TOKEN:
        return class_in(decoder, 0, next(decoder));
    case CLASS_INSTANCE:
        open = read_class(decoder);
        other = elsewhere(decoder);
        return type_instance(namer, open, read_arguments(&other));
    case CLASS_PARAMETER:
        return read_parameter(decoder);
    case CLASS_ARRAY:
        value = next(decoder);
        return type_array(namer, read_class(decoder), value);
    case CLASS_ELSEWHERE:
        other = elsewhere(decoder);
        return read_class(&other);
    case CLASS_POINTER:
        return read_type(decoder);
    default:
        return type_unknown(namer);
    }
}

static struct method read_instance(struct aot_decoder *decoder)
{
    struct type owner = read_class(decoder);
    uint32_t image_number = next(decoder);
    uint32_t token = token_of(TABLE_METHOD_DEF, next(decoder));
    uint32_t parts = next(decoder);
    if (parts & CONTEXT_HAS_CLASS) {
        next(decoder); /* the owner's arguments again */
    }
    struct type_list arguments = {0};
    if (parts & CONTEXT_HAS_METHOD) {
        struct aot_decoder other = elsewhere(decoder);
        arguments = read_arguments(&other);
    }
    return method_in(decoder, image_number, token, &owner, arguments);
}

static struct method read_method(struct aot_decoder *decoder)
{
    const struct type_list none = {0};
    uint32_t value = next(decoder);
    uint32_t image_number = value >> 24;
    struct aot_decoder other;
    switch (namer_spend(decoder->namer) ? image_number : REFERENCE_ARRAY) {
    case REFERENCE_NO_TRAMPOLINE:
        return read_method(decoder);
    case REFERENCE_ELSEWHERE:
        other = elsewhere(decoder);
        return read_method(&other);
    case REFERENCE_INSTANCE:
        return read_instance(decoder);
    case REFERENCE_TOKEN:
        image_number = next(decoder);
        return method_in(decoder, image_number, next(decoder), NULL, none);
    case REFERENCE_WRAPPER:
        /* Only the runtime's object has its name. */
        value = next(decoder);
        return (struct method){.owner = type_unknown(decoder->namer), .wrapper = (uint8_t)value};
    case REFERENCE_ARRAY:
        return (struct method){.owner = type_unknown(decoder->namer)};
    case REFERENCE_LARGE_IMAGE:
        image_number = next(decoder);
        return method_in(decoder, image_number, token_of(TABLE_METHOD_DEF, next(decoder)), NULL,
                         none);
    default:
        return method_in(decoder, image_number, token_of(TABLE_METHOD_DEF, value), NULL, none);
    }
}

/* The table is a count, then sorted pairs of a method's index and the offset of its reference. */
static struct scanner find_extra_reference(struct mono *mono, const struct mono_code *code)
{
    struct probe probe = {.memory = mono->target->memory};
    uint64_t table = probe_word(&probe, code->aot->address + AOT_EXTRA_METHOD_OFFSETS);
    uint64_t low = 0;
    for (uint64_t high = probe_u32(&probe, table); low < high && !probe.failed;) {
        uint64_t middle = (low + high) / 2;
        uint64_t entry = table + sizeof(uint32_t) + middle * EXTRA_ENTRY_SIZE;
        uint32_t index = probe_u32(&probe, entry);
        if (index == code->aot_index) {
            return mono_aot_blob(mono, code->aot, probe_u32(&probe, entry + sizeof(uint32_t)));
        }
        high = index > code->aot_index ? middle : high;
        low = index > code->aot_index ? low : middle + 1;
    }
    return (struct scanner){.probe.failed = true};
}

/* The object of an instance or a wrapper, if the runtime itself has asked for that code. */
static uint64_t find_loaded(struct mono *mono, const struct mono_code *code)
{
    uint64_t table = peek_word(mono->target->memory, code->aot->address + AOT_EXTRA_METHODS);
    return mono_hash_lookup(mono->target->memory, table, code->aot_index);
}

struct method mono_aot_method(struct mono *mono, struct namer *namer, const struct mono_code *code)
{
    struct aot_decoder decoder = {mono, namer, code->aot, code->aot_reference, false};
    if (scanner_left(&decoder.bytes) == 0) {
        const struct metadata *metadata = metadata_of(&decoder, code->aot->image);
        if (code->aot_index < metadata->tables[TABLE_METHOD_DEF].row_count) {
            return method_in(&decoder, 0, token_of(TABLE_METHOD_DEF, code->aot_index + 1), NULL,
                             (struct type_list){0});
        }
        decoder.bytes = find_extra_reference(mono, code);
    }
    struct method method = read_method(&decoder);
    uint64_t object = namer->failed ? find_loaded(mono, code) : 0;
    if (object == 0) {
        return method;
    }
    *namer = (struct namer){.arena = namer->arena, .budget = NAMER_BUDGET};
    return method_of_runtime(namer, &mono->memory, object);
}
