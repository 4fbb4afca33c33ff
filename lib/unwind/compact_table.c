/* Searches the table where it lies in memory, so that a stream keeps only the words on the way. */
#include "unwind/compact.h"

enum { TABLE_VERSION = 1, PAGE_REGULAR = 2, PAGE_COMPRESSED = 3 };

enum { HEADER_COMMON_OFFSET = 4, HEADER_COMMON_COUNT = 8, HEADER_INDEX = 20, HEADER_PAGES = 24 };
enum { INDEX_PAGE = 4, INDEX_ENTRY_SIZE = 12 };
enum { PAGE_ENTRIES = 4, PAGE_ENTRY_COUNT = 6, PAGE_ENCODINGS = 8, PAGE_ENCODING_COUNT = 10 };
enum { REGULAR_ENCODING = 4, REGULAR_ENTRY_SIZE = 8 };
enum { COMPRESSED_OFFSET_BITS = 24, COMPRESSED_ENTRY_SIZE = 4 };

struct table {
    struct probe probe;
    struct extent extent;
    bool damaged;
};

/* An array whose entries open with a function's offset, in rising order. */
struct level {
    uint64_t offset, count, entry_size;
    uint32_t key_mask;
    uint64_t key_base;
};

static uint32_t read_field(struct table *table, uint64_t offset, size_t size)
{
    table->damaged = table->damaged || offset + size > table->extent.size;
    return table->damaged
               ? 0
               : (uint32_t)probe_unsigned(&table->probe, table->extent.address + offset, size);
}

static uint32_t read_u32(struct table *table, uint64_t offset)
{
    return read_field(table, offset, sizeof(uint32_t));
}

static uint32_t read_u16(struct table *table, uint64_t offset)
{
    return read_field(table, offset, sizeof(uint16_t));
}

/*
 * The offset of the last entry at or below `key`, or zero. Narrows `range` to that entry's
 * functions.
 */
static uint64_t search(struct table *table, struct level level, uint64_t key,
                       struct compact_entry *range)
{
    uint64_t found = 0;
    for (uint64_t low = 0, high = level.count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t entry = level.offset + middle * level.entry_size;
        uint64_t start = level.key_base + (read_u32(table, entry) & level.key_mask);
        if (start <= key) {
            found = entry;
            range->start = start;
            low = middle + 1;
        } else {
            range->end = start;
            high = middle;
        }
    }
    return found;
}

/* A compressed entry numbers the encodings: first those of the whole table, then the page's. */
static uint32_t numbered_encoding(struct table *table, uint64_t page, uint64_t number)
{
    uint32_t common_count = read_u32(table, HEADER_COMMON_COUNT);
    if (number < common_count) {
        return read_u32(table, read_u32(table, HEADER_COMMON_OFFSET) + number * sizeof(uint32_t));
    }
    number -= common_count;
    if (number >= read_u16(table, page + PAGE_ENCODING_COUNT)) {
        table->damaged = true;
    }
    return read_u32(table,
                    page + read_u16(table, page + PAGE_ENCODINGS) + number * sizeof(uint32_t));
}

static bool search_page(struct table *table, uint64_t page, uint64_t key,
                        struct compact_entry *entry)
{
    uint32_t kind = read_u32(table, page);
    struct level level = {page + read_u16(table, page + PAGE_ENTRIES),
                          read_u16(table, page + PAGE_ENTRY_COUNT), REGULAR_ENTRY_SIZE, UINT32_MAX,
                          0};
    if (kind == PAGE_COMPRESSED) {
        level.entry_size = COMPRESSED_ENTRY_SIZE;
        level.key_mask = (1U << COMPRESSED_OFFSET_BITS) - 1;
        level.key_base = entry->start;
    } else if (kind != PAGE_REGULAR) {
        table->damaged = true;
    }
    uint64_t found = search(table, level, key, entry);
    if (found == 0) {
        return false;
    }
    entry->encoding =
        kind == PAGE_REGULAR
            ? read_u32(table, found + REGULAR_ENCODING)
            : numbered_encoding(table, page, read_u32(table, found) >> COMPRESSED_OFFSET_BITS);
    return true;
}

enum compact_lookup compact_table_find(struct memory *memory, const struct module *module,
                                       uint64_t address, struct compact_entry *entry)
{
    *entry = (struct compact_entry){0};
    if (module->compact_unwind.size == 0) {
        return COMPACT_ABSENT;
    }
    struct table table = {.probe = {.memory = memory}, .extent = module->compact_unwind};
    if (read_u32(&table, 0) != TABLE_VERSION) {
        table.damaged = true;
    }
    struct level index = {read_u32(&table, HEADER_INDEX), read_u32(&table, HEADER_PAGES),
                          INDEX_ENTRY_SIZE, UINT32_MAX, 0};
    uint64_t key = address - module->start;
    uint64_t indexed = search(&table, index, key, entry);
    /* The index's last entry has no page: it only marks where the last function ends. */
    bool found = indexed != 0 && entry->end != 0 &&
                 search_page(&table, read_u32(&table, indexed + INDEX_PAGE), key, entry);
    entry->start += module->start;
    entry->end += module->start;
    return table.probe.failed ? COMPACT_UNREADABLE
           : table.damaged    ? COMPACT_DAMAGED
           : found            ? COMPACT_FOUND
                              : COMPACT_ABSENT;
}
