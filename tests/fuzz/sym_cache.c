/* A cache file, and its tables as if a damaged one had slipped past its hash. */
#include "fuzz.h"
#include "symbol/tables/answer.h"
#include "symbol/tables/cache.h"

enum { SLOT_LIMIT = 8, ADDRESS_STEP = 61, ADDRESS_LIMIT = 8 * KIB };

static volatile size_t text_size;

static void read_tables(struct bytes table)
{
    struct unit_table unit = unit_table_read(table);
    struct directory directory = directory_read(table);
    struct answer answer = {0};
    for (uint64_t offset = 0; offset < ADDRESS_LIMIT; offset += ADDRESS_STEP) {
        boundaries_find(&directory.boundaries, offset);
        answer_from_tables(&answer, table, &unit, unit.summary.base + offset);
        for (size_t i = 0; i < answer.locations.count; i++) {
            const struct source_location *location = &answer.locations.items[i];
            text_size += location->function ? strlen(location->function) : 0;
            text_size += location->file ? strlen(location->file) : 0;
        }
    }
    VECTOR_DEINIT(&answer.locations);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes file = {data, size};
    struct cursor header = cursor_over(file, LITTLE_ENDIAN_64);
    struct cache cache;
    cache_open_bytes(&cache, file, cursor_u64(&header));
    cursor_u64(&header); /* the number of entries */
    for (size_t slot = 0; slot < SLOT_LIMIT; slot++) {
        read_tables(cache_get(&cache, slot));
        uint64_t offset = align_down(cursor_u64(&header), 8);
        struct cursor table = cursor_at(header, offset);
        read_tables(cursor_bytes(&table, cursor_u64(&header)));
        cursor_u64(&header); /* the hash */
    }
    cache_close(&cache);
    return 0;
}
