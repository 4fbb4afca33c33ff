/*
 * The compact form of symbol tables and DWARF. A table is one run of bytes with no pointers, so
 * a worker can send it and the cache can map it. Reading one checks every index.
 */
#pragma once

#include "base/buffer.h"
#include "object/symbols.h"

/* Strings are offsets into a table's own text, where zero means none. */
enum { STRING_NONE = 0 };
uint32_t table_text_add(struct buffer *text, const char *string);

/* A module's functions, from its symbol tables: at most `count` boundaries, from `first` on. */
void symbol_table_write(struct buffer *table, const struct function_table *functions, size_t first,
                        size_t count);
/* Fills in all but the size. */
bool symbol_table_find(struct bytes table, uint64_t address, struct object_symbol *symbol);

struct unit_offsets {
    uint64_t *items; /* in .debug_info */
    size_t count, capacity;
};

/* Which unit, or which page of symbols, describes each address. */
struct directory {
    struct unit_offsets units;
    struct boundaries boundaries;
};

void directory_write(struct buffer *table, const struct directory *directory);
/* Borrows from `table`; empty if that is malformed. */
struct directory directory_read(struct bytes table);

struct position {
    uint32_t file, line;
    uint16_t column, discriminator;
};

/* `position` holds up to the next row. Rows and scope starts count from the unit's `base`. */
struct row {
    uint32_t offset;
    struct position position;
};

struct scope_start {
    uint32_t offset, scope;
};

/* A function, or a call that was inlined into `parent`, which has a lower number. */
struct scope {
    uint32_t name, parent;
    struct position call;
};

enum unit_flag {
    UNIT_DAMAGED = 1 << 0,
    UNIT_LACKS_SPLIT_FILE = 1 << 1,
    UNIT_ADA = 1 << 2,
    UNIT_FORTRAN = 1 << 3,
};

struct unit_summary {
    uint64_t base;
    uint64_t split_id, split_stamp; /* of the .dwo file that was read, if any */
    uint32_t split_path;            /* of that file, or of the one that is missing */
    uint32_t flags;
};

/* Sorted. */
struct addresses {
    uint64_t *items;
    size_t count, capacity;
};

static inline bool addresses_any_within(const struct addresses *addresses, uint64_t start,
                                        uint64_t end)
{
    size_t below = count_at_or_below(addresses->items, addresses->count, sizeof(uint64_t), end - 1);
    return start < end && below > 0 && addresses->items[below - 1] >= start;
}

/* The functions, inlined calls and lines of one unit. */
struct unit_table {
    struct unit_summary summary;
    struct addresses only; /* if there are any, the table is right for these alone */
    VECTOR(struct row) rows;
    VECTOR(struct scope_start) starts;
    VECTOR(struct scope) scopes;
    struct buffer text;
};

void unit_table_write(struct buffer *table, const struct unit_table *unit);
/* Borrows from `table`; empty if that is malformed. */
struct unit_table unit_table_read(struct bytes table);

/* NULL for STRING_NONE. */
const char *unit_table_string(const struct unit_table *unit, uint32_t string);
/* All zero where the unit has no row. */
struct position unit_table_position(const struct unit_table *unit, uint64_t address);
/* The innermost one, or NULL. */
const struct scope *unit_table_scope(const struct unit_table *unit, uint64_t address);
const struct scope *unit_table_parent(const struct unit_table *unit, const struct scope *scope);
