#include "runtime/layout.h"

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
