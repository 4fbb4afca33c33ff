#include "runtime/layout.h"

#include "target/target.h"

uint64_t layout_find(struct layout_source source, const char *names)
{
    uint64_t value = LAYOUT_ABSENT;
    while (source.find && *names && !layout_has(value)) {
        size_t length = strcspn(names, "|");
        value = source.find(source.tables, (struct bytes){(const uint8_t *)names, length});
        names += length + (names[length] != '\0');
    }
    return value;
}

static uint64_t built_in_value(const struct layout_value *entry, unsigned version)
{
    uint64_t value = LAYOUT_ABSENT;
    for (; entry && entry->since != 0 && entry->since <= version; entry++) {
        value = entry->value;
    }
    return value;
}

bool layout_fill(void *layout, const struct layout_field *fields, size_t count,
                 struct layout_source source, struct error *error)
{
    for (const struct layout_field *field = fields; field < fields + count; field++) {
        uint64_t value = layout_find(source, field->names);
        if (!layout_has(value)) {
            value = built_in_value(field->built_in, source.version);
        }
        if (!layout_has(value) && field->required) {
            return error_set(error, "its tables lack %.*s", (int)strcspn(field->names, "|"),
                             field->names);
        }
        memcpy((char *)layout + field->member, &value, sizeof(value));
    }
    return true;
}

void layout_names_append(struct buffer *fact, const char *name, uint64_t value)
{
    buffer_append(fact, name, strlen(name) + 1);
    fact_append_u64(fact, value);
}

void layout_names_init(struct layout_names *names, struct bytes fact)
{
    *names = (struct layout_names){0};
    struct cursor cursor = cursor_over(fact, LITTLE_ENDIAN_64);
    while (cursor_more(&cursor)) {
        const char *name = cursor_string(&cursor);
        uint64_t value = cursor_u64(&cursor);
        if (!cursor.failed &&
            interner_add(&names->names, bytes_of_string(name)) == names->values.count) {
            VECTOR_PUSH(&names->values, value);
        }
    }
}

void layout_names_deinit(struct layout_names *names)
{
    interner_deinit(&names->names);
    VECTOR_DEINIT(&names->values);
}

static uint64_t find_in_names(const void *tables, struct bytes name)
{
    const struct layout_names *names = tables;
    uint32_t number;
    return interner_find(&names->names, name, &number) ? names->values.items[number]
                                                       : LAYOUT_ABSENT;
}

struct layout_source layout_names_source(const struct layout_names *names, unsigned version)
{
    return (struct layout_source){version, find_in_names, names};
}
