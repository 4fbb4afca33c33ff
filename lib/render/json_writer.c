#include "render/json_writer.h"

#include "base/text.h"
#include "render/tally.h"

#include <yajl/yajl_gen.h>

static void print_to_buffer(void *out, const char *text, size_t size)
{
    buffer_append(out, text, size);
}

void json_writer_init(struct json_writer *json, struct buffer *out)
{
    *json = (struct json_writer){.generator = yajl_gen_alloc(NULL)};
    if (!json->generator) {
        out_of_memory();
    }
    yajl_gen_config(json->generator, yajl_gen_print_callback, print_to_buffer, out);
}

void json_writer_deinit(struct json_writer *json)
{
    yajl_gen_free(json->generator);
    buffer_deinit(&json->scratch);
}

static void write_key(struct json_writer *json, const char *key)
{
    if (key) {
        yajl_gen_string(json->generator, (const unsigned char *)key, strlen(key));
    }
}

static struct buffer *empty_scratch(struct json_writer *json)
{
    json->scratch.count = 0;
    VECTOR_RESERVE(&json->scratch, 1);
    return &json->scratch;
}

void json_open_object(struct json_writer *json, const char *key)
{
    write_key(json, key);
    yajl_gen_map_open(json->generator);
}

void json_close_object(struct json_writer *json)
{
    yajl_gen_map_close(json->generator);
}

void json_open_array(struct json_writer *json, const char *key)
{
    write_key(json, key);
    yajl_gen_array_open(json->generator);
}

void json_close_array(struct json_writer *json)
{
    yajl_gen_array_close(json->generator);
}

void json_key(struct json_writer *json, struct bytes key)
{
    json_text(json, NULL, key);
}

void json_text(struct json_writer *json, const char *key, struct bytes text)
{
    write_key(json, key);
    text_append_printable(empty_scratch(json), text);
    yajl_gen_string(json->generator, buffer_bytes(&json->scratch).data, json->scratch.count);
}

void json_lines(struct json_writer *json, const char *key, const char *text)
{
    if (!text) {
        return;
    }
    write_key(json, key);
    struct buffer *lines = empty_scratch(json);
    while (*text) {
        size_t length = strcspn(text, "\n");
        text_append_printable(lines, (struct bytes){(const uint8_t *)text, length});
        buffer_append(lines, "\n", text[length] != '\0');
        text += length + (text[length] != '\0');
    }
    yajl_gen_string(json->generator, buffer_bytes(lines).data, lines->count);
}

void json_string(struct json_writer *json, const char *key, const char *text)
{
    if (text) {
        json_text(json, key, bytes_of_string(text));
    }
}

void json_raw(struct json_writer *json, const char *key, struct bytes value)
{
    write_key(json, key);
    yajl_gen_number(json->generator, (const char *)value.data, value.size);
}

void json_integer(struct json_writer *json, const char *key, int64_t value)
{
    buffer_append_signed(empty_scratch(json), value);
    json_raw(json, key, buffer_bytes(&json->scratch));
}

void json_unsigned(struct json_writer *json, const char *key, uint64_t value)
{
    buffer_append_decimal(empty_scratch(json), value);
    json_raw(json, key, buffer_bytes(&json->scratch));
}

void json_count(struct json_writer *json, const char *key, double count)
{
    append_count(empty_scratch(json), count);
    json_raw(json, key, buffer_bytes(&json->scratch));
}

void json_address(struct json_writer *json, const char *key, uint64_t address)
{
    struct buffer *text = empty_scratch(json);
    buffer_append_string(text, "\"0x");
    buffer_append_hex(text, address, 1);
    buffer_append_char(text, '"');
    json_raw(json, key, buffer_bytes(text));
}

void json_boolean(struct json_writer *json, const char *key, bool value)
{
    write_key(json, key);
    yajl_gen_bool(json->generator, value);
}

void json_flag(struct json_writer *json, const char *key, bool value)
{
    if (value) {
        json_boolean(json, key, true);
    }
}
