/* A table is a series of arrays, each after its size and padded to 8 bytes, in the host's order. */
#include "symbol/tables/tables.h"

enum { PART_ALIGNMENT = 8 };

static void write_part(struct buffer *table, const void *data, uint64_t size)
{
    static const char padding[PART_ALIGNMENT];
    buffer_append(table, &size, sizeof(size));
    buffer_append(table, data, size);
    buffer_append(table, padding, align_up(size, PART_ALIGNMENT) - size);
}

static void *read_part(struct bytes *rest, size_t item_size, size_t *count)
{
    uint64_t size = 0;
    *count = 0;
    if (rest->size < sizeof(size)) {
        return NULL;
    }
    memcpy(&size, rest->data, sizeof(size));
    const uint8_t *items = rest->data + sizeof(size);
    size_t left = align_down(rest->size - sizeof(size), PART_ALIGNMENT);
    size = size <= left ? size : 0;
    *count = size / item_size;
    size = align_up(size, PART_ALIGNMENT);
    *rest = (struct bytes){items + size, left - size};
    return without_const(items);
}

#define WRITE_VECTOR(table, vector)                                                                \
    write_part(table, (vector)->items, (vector)->count * sizeof(*(vector)->items))
#define READ_VECTOR(rest, vector)                                                                  \
    ((vector)->items = read_part(rest, sizeof(*(vector)->items), &(vector)->count))

uint32_t table_text_add(struct buffer *text, const char *string)
{
    if (!string || !string[0] || text->count >= UINT32_MAX) {
        return STRING_NONE;
    }
    if (text->count == 0) {
        buffer_append_char(text, '\0');
    }
    uint32_t offset = (uint32_t)text->count;
    buffer_append(text, string, strlen(string) + 1);
    return offset;
}

static const char *text_at(const struct buffer *text, uint32_t string)
{
    bool present = string != STRING_NONE && string < text->count && !text->items[text->count - 1];
    return present ? text->items + string : NULL;
}

/* It holds from `start` to the next one's. */
struct stored_symbol {
    uint64_t start, address;
    uint32_t name;
    uint32_t file : 31, aliased : 1;
};

struct stored_symbols {
    VECTOR(struct stored_symbol) symbols;
    struct buffer text;
};

void symbol_table_write(struct buffer *table, const struct function_table *functions, size_t first,
                        size_t count)
{
    struct stored_symbols stored = {0};
    const char *last_file = NULL;
    uint32_t last_string = STRING_NONE;
    for (size_t i = first; i < min_u64(first + count, functions->boundaries.count); i++) {
        struct boundary boundary = functions->boundaries.items[i];
        struct object_symbol symbol = boundary.value == SPAN_NONE
                                          ? (struct object_symbol){0}
                                          : functions->symbols.items[boundary.value];
        if (symbol.file && symbol.file != last_file) {
            last_file = symbol.file;
            last_string = table_text_add(&stored.text, last_file);
        }
        struct stored_symbol entry = {boundary.start, symbol.address,
                                      table_text_add(&stored.text, symbol.name),
                                      (symbol.file ? last_string : STRING_NONE) & INT32_MAX,
                                      (symbol.flags & SYMBOL_ALIASED) != 0};
        VECTOR_PUSH(&stored.symbols, entry);
    }
    WRITE_VECTOR(table, &stored.symbols);
    WRITE_VECTOR(table, &stored.text);
    VECTOR_DEINIT(&stored.symbols);
    buffer_deinit(&stored.text);
}

bool symbol_table_find(struct bytes table, uint64_t address, struct object_symbol *symbol)
{
    struct stored_symbols stored;
    READ_VECTOR(&table, &stored.symbols);
    READ_VECTOR(&table, &stored.text);
    size_t below = count_at_or_below(stored.symbols.items, stored.symbols.count,
                                     sizeof(struct stored_symbol), address);
    if (below == 0) {
        return false;
    }
    const struct stored_symbol *found = &stored.symbols.items[below - 1];
    *symbol = (struct object_symbol){.address = found->address,
                                     .name = text_at(&stored.text, found->name),
                                     .file = text_at(&stored.text, found->file),
                                     .flags = found->aliased ? SYMBOL_ALIASED : 0U};
    return symbol->name != NULL;
}

void directory_write(struct buffer *table, const struct directory *directory)
{
    WRITE_VECTOR(table, &directory->units);
    WRITE_VECTOR(table, &directory->boundaries);
}

struct directory directory_read(struct bytes table)
{
    struct directory directory = {0};
    READ_VECTOR(&table, &directory.units);
    READ_VECTOR(&table, &directory.boundaries);
    return directory;
}

void unit_table_write(struct buffer *table, const struct unit_table *unit)
{
    write_part(table, &unit->summary, sizeof(unit->summary));
    WRITE_VECTOR(table, &unit->only);
    WRITE_VECTOR(table, &unit->rows);
    WRITE_VECTOR(table, &unit->starts);
    WRITE_VECTOR(table, &unit->scopes);
    WRITE_VECTOR(table, &unit->text);
}

struct unit_table unit_table_read(struct bytes table)
{
    struct unit_table unit = {0};
    size_t count = 0;
    const struct unit_summary *summary = read_part(&table, sizeof(*summary), &count);
    if (count == 1) {
        unit.summary = *summary;
        READ_VECTOR(&table, &unit.only);
        READ_VECTOR(&table, &unit.rows);
        READ_VECTOR(&table, &unit.starts);
        READ_VECTOR(&table, &unit.scopes);
        READ_VECTOR(&table, &unit.text);
    }
    return unit;
}

const char *unit_table_string(const struct unit_table *unit, uint32_t string)
{
    return text_at(&unit->text, string);
}

/* In an array of structs sorted by a leading 32-bit offset, the last at or below `offset`. */
static inline const void *last_at_or_below(const void *items, size_t count, size_t size,
                                           uint64_t offset)
{
    const char *low = items;
    if (count == 0 || offset > UINT32_MAX || *(const uint32_t *)items > offset) {
        return NULL;
    }
    while (count > 1) {
        size_t half = count / 2;
        const char *middle = low + half * size;
        /* Most steps in a large table miss the processor's cache. */
        __builtin_prefetch(low + half / 2 * size);
        __builtin_prefetch(middle + half / 2 * size);
        low = *(const uint32_t *)(const void *)middle <= offset ? middle : low;
        count -= half;
    }
    return low;
}

struct position unit_table_position(const struct unit_table *unit, uint64_t address)
{
    const struct row *row = last_at_or_below(unit->rows.items, unit->rows.count, sizeof(*row),
                                             address - unit->summary.base);
    return row ? row->position : (struct position){0};
}

const struct scope *unit_table_scope(const struct unit_table *unit, uint64_t address)
{
    const struct scope_start *start = last_at_or_below(
        unit->starts.items, unit->starts.count, sizeof(*start), address - unit->summary.base);
    return start && start->scope < unit->scopes.count ? &unit->scopes.items[start->scope] : NULL;
}

const struct scope *unit_table_parent(const struct unit_table *unit, const struct scope *scope)
{
    size_t number = (size_t)(scope - unit->scopes.items);
    return scope->parent < number ? &unit->scopes.items[scope->parent] : NULL;
}
