/*
 * Taking unpacked msgpack values apart, for the files that decode records. As with a cursor, the
 * first mistake sticks and yields zero. An absent value is nil, which is no mistake.
 */
#pragma once

#include "memory/ranges.h"
#include "stream/fields.h"
#include "stream/record.h"

struct decoder {
    struct snapshot *snapshot;
    struct ranges memory;
    const char *problem;
};

typedef void record_decoder(struct decoder *decoder, const msgpack_object *body);
record_decoder decode_modules, decode_code, decode_threads, decode_registers, decode_memory,
    decode_facts, decode_companions, decode_stack, decode_managed, decode_symbols;
record_decoder decode_cause, decode_input;
record_decoder decode_task_stacks, decode_tasks;
/* Also starts the snapshot: clears the last one, unless this is a delta of it. */
record_decoder decode_header;

extern const msgpack_object unpack_nil;

static inline void unpack_fail(struct decoder *decoder, const char *problem)
{
    decoder->problem = decoder->problem ? decoder->problem : problem;
}

static inline bool unpack_is(struct decoder *decoder, const msgpack_object *value,
                             msgpack_object_type type)
{
    if (value->type != type && value->type != MSGPACK_OBJECT_NIL) {
        unpack_fail(decoder, "a value has the wrong type");
    }
    return value->type == type;
}

static inline uint64_t unpack_u64(struct decoder *decoder, const msgpack_object *value)
{
    return unpack_is(decoder, value, MSGPACK_OBJECT_POSITIVE_INTEGER) ? value->via.u64 : 0;
}

static inline int64_t unpack_i64(struct decoder *decoder, const msgpack_object *value)
{
    return value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER ? value->via.i64
                                                          : (int64_t)unpack_u64(decoder, value);
}

static inline msgpack_object_array unpack_array(struct decoder *decoder,
                                                const msgpack_object *value)
{
    return unpack_is(decoder, value, MSGPACK_OBJECT_ARRAY) ? value->via.array
                                                           : (msgpack_object_array){0};
}

static inline const msgpack_object *unpack_item(msgpack_object_array array, size_t index)
{
    return index < array.size ? &array.ptr[index] : &unpack_nil;
}

/* Of a str or a bin; they lie in the record. */
struct bytes unpack_bytes(struct decoder *decoder, const msgpack_object *value);
/* A copy in the snapshot's arena. */
const char *unpack_string(struct decoder *decoder, const msgpack_object *value);
const msgpack_object *unpack_key(struct decoder *decoder, const msgpack_object *map,
                                 const char *key);
msgpack_object_array unpack_list(struct decoder *decoder, const msgpack_object *map,
                                 const char *key);
/* Sets every member in `fields`. Keys that it does not know are ignored. */
void unpack_fields(struct decoder *decoder, const msgpack_object *map, const struct field *fields,
                   void *object);
void unpack_registers(struct decoder *decoder, const msgpack_object *value,
                      struct registers *registers);
/* The thread that `index` refers to, or NULL. */
struct thread *unpack_thread(struct decoder *decoder, const msgpack_object *index);
/* Fails unless a string that every reader counts on is there. */
void unpack_require(struct decoder *decoder, const char *text);

/* The items from `first` on, each a map of one value. */
const struct managed_value *unpack_values(struct decoder *decoder, msgpack_object_array items,
                                          size_t first, size_t *count);

struct site_list {
    struct managed_site *items;
    size_t count, capacity;
};

/* The `end`, `frames`, `styles` and `details` of a map. */
void unpack_stack(struct decoder *decoder, const msgpack_object *map, struct stack *stack);
/* The `sites` of a map. Free the list. */
struct site_list unpack_sites(struct decoder *decoder, const msgpack_object *map);
void unpack_managed_frames(struct decoder *decoder, msgpack_object_array frames,
                           const struct site_list *sites, struct thread *thread);
