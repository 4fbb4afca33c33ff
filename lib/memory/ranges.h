/* Memory made of borrowed ranges, as a stream holds it. Of two that overlap, the later wins. */
#pragma once

#include "base/map.h"
#include "memory/memory.h"

enum range_kind { RANGE_BYTES, RANGE_ZEROS, RANGE_UNMAPPED };

struct range {
    uint64_t address, size;
    enum range_kind kind;
    const uint8_t *data; /* for RANGE_BYTES */
};

struct recent_page {
    uint64_t number_plus_one;
    const struct page_pieces *pieces;
};

struct ranges {
    struct memory memory; /* anything not added reads as MEMORY_NOT_CAPTURED */
    struct map pages;     /* page number to its pieces */
    struct arena pieces;
    struct recent_page recent[64]; /* spares most reads the hash table */
};

void ranges_init(struct ranges *ranges, struct encoding encoding);
/* Costs time and memory for each page that the range covers. */
void ranges_add(struct ranges *ranges, struct range range);
void ranges_clear(struct ranges *ranges);
void ranges_deinit(struct ranges *ranges);
