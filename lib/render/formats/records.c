/* Every record of a stream as a line of JSON, whether this release knows its type or not. */
#include "render/json_writer.h"
#include "render/render.h"

#include <math.h>

enum { SHOWN_BYTES = 32 };

struct container {
    const msgpack_object *object;
    uint32_t next;
};

struct dumper {
    struct json_writer json;
    struct buffer scratch;
    bool shows_all_bytes;
};

static void write_bytes(struct dumper *dumper, const char *data, size_t size)
{
    size_t shown = dumper->shows_all_bytes ? size : min_u64(size, SHOWN_BYTES);
    dumper->scratch.count = 0;
    for (size_t index = 0; index < shown; index++) {
        buffer_append_hex(&dumper->scratch, (uint8_t)data[index], 2);
    }
    buffer_append_string(&dumper->scratch, shown < size ? "..." : "");
    json_open_object(&dumper->json, NULL);
    json_unsigned(&dumper->json, "bytes", size);
    json_text(&dumper->json, "hex", buffer_bytes(&dumper->scratch));
    json_close_object(&dumper->json);
}

static struct bytes string_bytes(const msgpack_object *object)
{
    return (struct bytes){(const uint8_t *)object->via.str.ptr, object->via.str.size};
}

/* Writes a scalar, or opens a container and returns true. */
static bool write_value(struct dumper *dumper, const msgpack_object *object)
{
    struct json_writer *json = &dumper->json;
    switch (object->type) {
    case MSGPACK_OBJECT_ARRAY:
        json_open_array(json, NULL);
        return true;
    case MSGPACK_OBJECT_MAP:
        json_open_object(json, NULL);
        return true;
    case MSGPACK_OBJECT_BOOLEAN:
        json_boolean(json, NULL, object->via.boolean);
        break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        json_unsigned(json, NULL, object->via.u64);
        break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        json_integer(json, NULL, object->via.i64);
        break;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        dumper->scratch.count = 0;
        buffer_printf(&dumper->scratch, isfinite(object->via.f64) ? "%.17g" : "\"%g\"",
                      object->via.f64);
        json_raw(json, NULL, buffer_bytes(&dumper->scratch));
        break;
    case MSGPACK_OBJECT_STR:
        json_text(json, NULL, string_bytes(object));
        break;
    case MSGPACK_OBJECT_BIN:
        write_bytes(dumper, object->via.bin.ptr, object->via.bin.size);
        break;
    case MSGPACK_OBJECT_EXT:
        write_bytes(dumper, object->via.ext.ptr, object->via.ext.size);
        break;
    default:
        json_raw(json, NULL, bytes_of_string("null"));
        break;
    }
    return false;
}

static void write_key(struct dumper *dumper, const msgpack_object *key)
{
    dumper->scratch.count = 0;
    if (key->type == MSGPACK_OBJECT_POSITIVE_INTEGER) {
        buffer_append_decimal(&dumper->scratch, key->via.u64);
    } else {
        buffer_append_char(&dumper->scratch, '?');
    }
    json_key(&dumper->json,
             key->type == MSGPACK_OBJECT_STR ? string_bytes(key) : buffer_bytes(&dumper->scratch));
}

/* The next value in a container; or NULL, having closed it. */
static const msgpack_object *advance(struct dumper *dumper, struct container *container)
{
    const msgpack_object *object = container->object;
    uint32_t index = container->next++;
    if (object->type == MSGPACK_OBJECT_ARRAY) {
        if (index < object->via.array.size) {
            return &object->via.array.ptr[index];
        }
        json_close_array(&dumper->json);
    } else if (index < object->via.map.size) {
        write_key(dumper, &object->via.map.ptr[index].key);
        return &object->via.map.ptr[index].val;
    } else {
        json_close_object(&dumper->json);
    }
    return NULL;
}

static void write_record(struct render *render, const msgpack_object *object)
{
    struct dumper dumper = {.shows_all_bytes = render->options.all};
    VECTOR(struct container) open = {0};
    json_writer_init(&dumper.json, &render->out);
    do {
        if (object && write_value(&dumper, object)) {
            VECTOR_PUSH(&open, (struct container){.object = object});
        }
        if (open.count > 0) {
            object = advance(&dumper, VECTOR_LAST(&open));
            open.count -= !object;
        }
        render_spill(render);
    } while (open.count > 0);
    buffer_append_char(&render->out, '\n');
    VECTOR_DEINIT(&open);
    json_writer_deinit(&dumper.json);
    buffer_deinit(&dumper.scratch);
}

static void write_records(struct render *render, const struct stream_reader *reader)
{
    msgpack_zone zone;
    if (!msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE)) {
        out_of_memory();
    }
    for (size_t index = 0; index < reader->records.count; index++) {
        msgpack_object object;
        if (!record_unpack(reader->records.items[index], &zone, &object)) {
            object = (msgpack_object){.type = MSGPACK_OBJECT_NIL};
        }
        write_record(render, &object);
        msgpack_zone_clear(&zone);
    }
    msgpack_zone_destroy(&zone);
}

const struct format format_records = {
    .name = "records",
    .options = TAKES_ALL,
    .write_records = write_records,
};
