#include "memory/ranges.h"

/* The part of a range that lies in one page. A page's pieces are sorted and never overlap. */
struct piece {
    uint16_t start, end;
    enum range_kind kind;
    const uint8_t *data;
};

struct page_pieces {
    uint32_t count, capacity;
    struct piece items[];
};

/* The index of the first piece that ends after `offset`. */
static size_t first_ending_after(const struct page_pieces *page, size_t offset)
{
    size_t low = 0;
    size_t high = page->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (page->items[middle].end <= offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* NULL if nothing in the page was added, which is remembered too. */
static const struct page_pieces *find_page(struct ranges *ranges, uint64_t number)
{
    struct recent_page *recent = &ranges->recent[number % COUNT_OF(ranges->recent)];
    if (recent->number_plus_one != number + 1) {
        *recent = (struct recent_page){number + 1, map_get(&ranges->pages, number)};
    }
    return recent->pieces;
}

static enum memory_status read_ranges(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    struct ranges *ranges = CONTAINER_OF(memory, struct ranges, memory);
    for (uint8_t *out = buffer; size > 0;) {
        const struct page_pieces *page = find_page(ranges, address / MEMORY_PAGE_SIZE);
        size_t offset = address % MEMORY_PAGE_SIZE;
        size_t index = page ? first_ending_after(page, offset) : 0;
        if (!page || index == page->count || page->items[index].start > offset) {
            return MEMORY_NOT_CAPTURED;
        }
        const struct piece *piece = &page->items[index];
        size_t taken = min_u64(size, piece->end - offset);
        if (piece->kind == RANGE_UNMAPPED) {
            return MEMORY_UNMAPPED;
        }
        if (piece->kind == RANGE_ZEROS) {
            memset(out, 0, taken);
        } else {
            memcpy(out, piece->data + (offset - piece->start), taken);
            memory->window_address = address - (offset - piece->start);
            memory->window = (struct bytes){piece->data, (size_t)(piece->end - piece->start)};
        }
        out += taken;
        address += taken;
        size -= taken;
    }
    return MEMORY_OK;
}

static struct page_pieces *reserve_pieces(struct ranges *ranges, void **slot, size_t needed)
{
    struct page_pieces *page = *slot;
    if (page && needed <= page->capacity) {
        return page;
    }
    size_t capacity = page ? needed * 2 : needed;
    struct page_pieces *larger =
        arena_allocate(&ranges->pieces, sizeof(*page) + capacity * sizeof(struct piece));
    larger->count = 0;
    if (page) {
        memcpy(larger, page, sizeof(*page) + page->count * sizeof(struct piece));
    }
    larger->capacity = (uint32_t)capacity;
    *slot = larger;
    return larger;
}

static void add_piece(struct ranges *ranges, uint64_t page_number, struct piece added)
{
    ranges->recent[page_number % COUNT_OF(ranges->recent)].number_plus_one = 0;
    void **slot = map_slot(&ranges->pages, page_number);
    struct page_pieces *page = reserve_pieces(ranges, slot, 1);
    size_t first = first_ending_after(page, added.start);
    size_t after = first;
    while (after < page->count && page->items[after].start < added.end) {
        after++;
    }

    /* The pieces from `first` to `after` give way to what is left of them, around the new one. */
    struct piece replacements[3];
    size_t count = 0;
    if (first < after && page->items[first].start < added.start) {
        replacements[count] = page->items[first];
        replacements[count++].end = added.start;
    }
    replacements[count++] = added;
    if (first < after && page->items[after - 1].end > added.end) {
        struct piece tail = page->items[after - 1];
        tail.data = tail.kind == RANGE_BYTES ? tail.data + (added.end - tail.start) : NULL;
        tail.start = added.end;
        replacements[count++] = tail;
    }

    size_t following = page->count - after;
    page = reserve_pieces(ranges, slot, first + count + following);
    memmove(&page->items[first + count], &page->items[after], following * sizeof(struct piece));
    memcpy(&page->items[first], replacements, count * sizeof(struct piece));
    page->count = (uint32_t)(first + count + following);
}

void ranges_init(struct ranges *ranges, struct encoding encoding)
{
    *ranges = (struct ranges){.memory = {.read = read_ranges, .encoding = encoding}};
}

void ranges_add(struct ranges *ranges, struct range range)
{
    ranges->memory.window.size = 0;
    for (uint64_t done = 0; done < range.size;) {
        uint64_t address = range.address + done;
        size_t start = address % MEMORY_PAGE_SIZE;
        size_t size = memory_left_in_page(address, range.size - done);
        const uint8_t *data = range.kind == RANGE_BYTES ? range.data + done : NULL;
        add_piece(ranges, address / MEMORY_PAGE_SIZE,
                  (struct piece){(uint16_t)start, (uint16_t)(start + size), range.kind, data});
        done += size;
    }
}

void ranges_clear(struct ranges *ranges)
{
    ranges->memory.window.size = 0;
    memset(ranges->recent, 0, sizeof(ranges->recent));
    map_clear(&ranges->pages);
    arena_reset(&ranges->pieces);
}

void ranges_deinit(struct ranges *ranges)
{
    map_deinit(&ranges->pages);
    arena_deinit(&ranges->pieces);
}
