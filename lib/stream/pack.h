/* Packing values with msgpack-c, for the files that write records. */
#pragma once

#include "stream/fields.h"
#include "stream/writer.h"

static inline int pack_append(void *buffer, const char *data, size_t size)
{
    buffer_append(buffer, data, size);
    return 0;
}

/* A packer for one call: with its callback in sight, the compiler inlines it. */
#define PACKER(writer) (&(msgpack_packer){&(writer)->packed, pack_append})

static inline __attribute__((flatten)) void pack_u64(struct stream_writer *writer, uint64_t value)
{
    msgpack_pack_uint64(PACKER(writer), value);
}

static inline __attribute__((flatten)) void pack_i64(struct stream_writer *writer, int64_t value)
{
    msgpack_pack_int64(PACKER(writer), value);
}

static inline __attribute__((flatten)) void pack_array(struct stream_writer *writer, size_t count)
{
    msgpack_pack_array(PACKER(writer), count);
}

/* nil for NULL, and bin for text that is not UTF-8. */
void pack_string(struct stream_writer *writer, const char *text);
/* A key of the enclosing map, and the start of the array that is its value. */
void pack_list(struct stream_writer *writer, const char *key, size_t count);
/* A map of the object's fields, with room for `extra` pairs that the caller packs next. */
void pack_fields(struct stream_writer *writer, const struct field *fields, const void *object,
                 size_t extra);
/* An array by slot, with nil for what is unknown. */
void pack_registers(struct stream_writer *writer, const struct registers *registers);
/* The start of a record, up to its body. */
void pack_record(struct stream_writer *writer, enum record_type type);
/* The same, and the start of a body of `pair_count` pairs. */
void pack_record_of(struct stream_writer *writer, enum record_type type, size_t pair_count);

/* Scratch space for pack_frames. */
struct style_list {
    struct frame_style *items;
    size_t count, capacity;
};

/* The pairs `frames` and `styles`. `redact` leaves out what may be application data. */
void pack_frames(struct stream_writer *writer, const struct stack *stack, struct style_list *styles,
                 bool redact);
/* One pair. The frames' sites are added to `sites`, for pack_sites to write as one pair. */
void pack_managed_frames(struct stream_writer *writer, const char *key,
                         const struct managed_thread *managed, struct interner *sites, bool redact);
void pack_sites(struct stream_writer *writer, const struct interner *sites);
