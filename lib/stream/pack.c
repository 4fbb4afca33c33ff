#include "stream/pack.h"

#include "base/text.h"

static void pack_bytes(struct stream_writer *writer, struct bytes bytes)
{
    msgpack_pack_bin_with_body(PACKER(writer), bytes.data, bytes.size);
}

void pack_string(struct stream_writer *writer, const char *text)
{
    if (!text) {
        msgpack_pack_nil(PACKER(writer));
        return;
    }
    struct bytes bytes = bytes_of_string(text);
    if (text_is_utf8(bytes)) {
        msgpack_pack_str_with_body(PACKER(writer), text, bytes.size);
    } else {
        pack_bytes(writer, bytes);
    }
}

void pack_list(struct stream_writer *writer, const char *key, size_t count)
{
    pack_string(writer, key);
    pack_array(writer, count);
}

static bool is_present(enum field_type type, const void *member)
{
    switch (type) {
    case FIELD_U64:
    case FIELD_I64:
        return *(const uint64_t *)member != 0;
    case FIELD_U32:
        return *(const uint32_t *)member != 0;
    case FIELD_OFFSET:
        return *(const int32_t *)member != OFFSET_UNKNOWN;
    case FIELD_BOOL:
        return *(const bool *)member;
    case FIELD_STRING:
        return *(const char *const *)member != NULL;
    default:
        return ((const struct bytes *)member)->size > 0;
    }
}

static void pack_member(struct stream_writer *writer, enum field_type type, const void *member)
{
    switch (type) {
    case FIELD_U64:
        pack_u64(writer, *(const uint64_t *)member);
        break;
    case FIELD_I64:
        pack_i64(writer, *(const int64_t *)member);
        break;
    case FIELD_U32:
        pack_u64(writer, *(const uint32_t *)member);
        break;
    case FIELD_OFFSET:
        pack_i64(writer, *(const int32_t *)member);
        break;
    case FIELD_BOOL:
        msgpack_pack_true(PACKER(writer));
        break;
    case FIELD_STRING:
        pack_string(writer, *(const char *const *)member);
        break;
    default:
        pack_bytes(writer, *(const struct bytes *)member);
    }
}

void pack_fields(struct stream_writer *writer, const struct field *fields, const void *object,
                 size_t extra)
{
    size_t count = extra;
    for (const struct field *field = fields; field->key; field++) {
        count += is_present(field->type, (const char *)object + field->offset);
    }
    msgpack_pack_map(PACKER(writer), count);
    for (const struct field *field = fields; field->key; field++) {
        const void *member = (const char *)object + field->offset;
        if (is_present(field->type, member)) {
            msgpack_pack_str_with_body(PACKER(writer), field->key, field->key_length);
            pack_member(writer, field->type, member);
        }
    }
}

void pack_registers(struct stream_writer *writer, const struct registers *registers)
{
    unsigned count = registers->known ? 64 - (unsigned)__builtin_clzll(registers->known) : 0;
    pack_array(writer, count);
    for (unsigned slot = 0; slot < count; slot++) {
        if (registers_has(registers, slot)) {
            pack_u64(writer, registers->values[slot]);
        } else {
            msgpack_pack_nil(PACKER(writer));
        }
    }
}

void pack_record(struct stream_writer *writer, enum record_type type)
{
    pack_array(writer, 2);
    pack_string(writer, record_type_name(type));
}

void pack_record_of(struct stream_writer *writer, enum record_type type, size_t pair_count)
{
    pack_record(writer, type);
    msgpack_pack_map(PACKER(writer), pair_count);
}
