/* Writes JSON into a buffer, through yajl. A NULL key writes an item of an array. */
#pragma once

#include "base/buffer.h"

struct json_writer {
    struct yajl_gen_t *generator;
    struct buffer scratch;
};

/* Ready-made items may be appended to `out` between the brackets of an otherwise empty array. */
void json_writer_init(struct json_writer *json, struct buffer *out);
void json_writer_deinit(struct json_writer *json);

void json_open_object(struct json_writer *json, const char *key);
void json_close_object(struct json_writer *json);
void json_open_array(struct json_writer *json, const char *key);
void json_close_array(struct json_writer *json);
/* The key of the next value. Like all strings, it is made printable. */
void json_key(struct json_writer *json, struct bytes key);

/* A member whose text is NULL is left out. */
void json_string(struct json_writer *json, const char *key, const char *text);
/* The same, but line breaks stay line breaks. */
void json_lines(struct json_writer *json, const char *key, const char *text);
void json_text(struct json_writer *json, const char *key, struct bytes text);
void json_integer(struct json_writer *json, const char *key, int64_t value);
void json_unsigned(struct json_writer *json, const char *key, uint64_t value);
void json_count(struct json_writer *json, const char *key, double count);
/* A string, since many readers would round a number this large. */
void json_address(struct json_writer *json, const char *key, uint64_t address);
void json_boolean(struct json_writer *json, const char *key, bool value);
/* A member that is left out unless it is true. */
void json_flag(struct json_writer *json, const char *key, bool value);
/* A value that is JSON already. */
void json_raw(struct json_writer *json, const char *key, struct bytes value);
