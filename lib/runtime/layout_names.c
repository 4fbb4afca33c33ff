#include "runtime/layout.h"

#include "target/target.h"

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
