#include "stream/unpack.h"

const msgpack_object unpack_nil = {.type = MSGPACK_OBJECT_NIL};

struct bytes unpack_bytes(struct decoder *decoder, const msgpack_object *value)
{
    if (value->type == MSGPACK_OBJECT_STR) {
        return (struct bytes){(const uint8_t *)value->via.str.ptr, value->via.str.size};
    }
    return unpack_is(decoder, value, MSGPACK_OBJECT_BIN)
               ? (struct bytes){(const uint8_t *)value->via.bin.ptr, value->via.bin.size}
               : (struct bytes){0};
}

const char *unpack_string(struct decoder *decoder, const msgpack_object *value)
{
    struct bytes text = unpack_bytes(decoder, value);
    return text.data ? arena_text(&decoder->snapshot->arena, text.data, text.size) : NULL;
}

static const msgpack_object *find_key(struct decoder *decoder, const msgpack_object *map,
                                      const char *key, size_t length)
{
    size_t count = unpack_is(decoder, map, MSGPACK_OBJECT_MAP) ? map->via.map.size : 0;
    for (size_t i = 0; i < count; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (pair->key.type == MSGPACK_OBJECT_STR && pair->key.via.str.size == length &&
            memcmp(pair->key.via.str.ptr, key, length) == 0) {
            return &pair->val;
        }
    }
    return &unpack_nil;
}

const msgpack_object *unpack_key(struct decoder *decoder, const msgpack_object *map,
                                 const char *key)
{
    return find_key(decoder, map, key, strlen(key));
}

msgpack_object_array unpack_list(struct decoder *decoder, const msgpack_object *map,
                                 const char *key)
{
    return unpack_array(decoder, unpack_key(decoder, map, key));
}

static void unpack_member(struct decoder *decoder, const msgpack_object *value,
                          enum field_type type, void *member)
{
    switch (type) {
    case FIELD_U64:
        *(uint64_t *)member = unpack_u64(decoder, value);
        break;
    case FIELD_I64:
        *(int64_t *)member = unpack_i64(decoder, value);
        break;
    case FIELD_U32:
        *(uint32_t *)member = (uint32_t)unpack_u64(decoder, value);
        break;
    case FIELD_OFFSET:
        *(int32_t *)member = value->type == MSGPACK_OBJECT_NIL
                                 ? OFFSET_UNKNOWN
                                 : (int32_t)unpack_i64(decoder, value);
        break;
    case FIELD_BOOL:
        *(bool *)member = unpack_is(decoder, value, MSGPACK_OBJECT_BOOLEAN) && value->via.boolean;
        break;
    case FIELD_STRING:
        *(const char **)member = unpack_string(decoder, value);
        break;
    default:
        *(struct bytes *)member =
            arena_bytes(&decoder->snapshot->arena, unpack_bytes(decoder, value));
    }
}

void unpack_fields(struct decoder *decoder, const msgpack_object *map, const struct field *fields,
                   void *object)
{
    for (const struct field *field = fields; field->key; field++) {
        unpack_member(decoder, find_key(decoder, map, field->key, field->key_length), field->type,
                      (char *)object + field->offset);
    }
}

void unpack_registers(struct decoder *decoder, const msgpack_object *value,
                      struct registers *registers)
{
    msgpack_object_array values = unpack_array(decoder, value);
    registers->known = 0;
    for (unsigned slot = 0; slot < values.size && slot < REGISTER_LIMIT; slot++) {
        if (values.ptr[slot].type != MSGPACK_OBJECT_NIL) {
            registers_set(registers, slot, unpack_u64(decoder, &values.ptr[slot]));
        }
    }
}

struct thread *unpack_thread(struct decoder *decoder, const msgpack_object *index)
{
    uint64_t number = unpack_u64(decoder, index);
    if (number >= decoder->snapshot->threads.count ||
        decoder->snapshot->threads.items[number].carried) {
        unpack_fail(decoder, "a record refers to a thread that the snapshot does not describe");
        return NULL;
    }
    return &decoder->snapshot->threads.items[number];
}

void unpack_require(struct decoder *decoder, const char *text)
{
    if (!text) {
        unpack_fail(decoder, "a required field is missing");
    }
}
