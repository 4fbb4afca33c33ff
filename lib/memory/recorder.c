#include "memory/recorder.h"

enum { BITS = 64, DIFFERENCE_UNIT = 512 };

struct recorder_page {
    uint64_t address;
    enum memory_status status;
    bool wanted;                                /* a recorded read touched it */
    uint64_t recorded[MEMORY_PAGE_SIZE / BITS]; /* a bit for each byte */
    uint8_t data[MEMORY_PAGE_SIZE];
};

/* A walk that has read this much is in a runtime's tables, and will read hundreds of pages. */
enum { MANY_PAGES_SIZE = 384 * KIB };

static struct recorder_page *fetch_page(struct recorder *recorder, uint64_t address)
{
    address = align_down(address, MEMORY_PAGE_SIZE);
    struct recorder_page **recent =
        &recorder->recent[address / MEMORY_PAGE_SIZE % COUNT_OF(recorder->recent)];
    if (*recent && (*recent)->address == address) {
        return *recent;
    }
    void **slot = map_slot(&recorder->pages, address);
    if (!*slot) {
        if (recorder->page_arena.used >= MANY_PAGES_SIZE) {
            arena_reserve_huge_page(&recorder->page_arena);
        }
        struct recorder_page *page = arena_allocate(&recorder->page_arena, sizeof(*page));
        memset(page, 0, offsetof(struct recorder_page, data));
        page->address = address;
        page->status = memory_fetch(recorder->source, address, page->data, MEMORY_PAGE_SIZE);
        VECTOR_PUSH(&recorder->page_list, page);
        *slot = page;
    }
    return *recent = *slot;
}

static void mark(struct recorder_page *page, size_t offset, size_t size)
{
    page->wanted = true;
    while (size > 0) {
        size_t count = min_u64(size, BITS - offset % BITS);
        page->recorded[offset / BITS] |= (UINT64_MAX >> (BITS - count)) << (offset % BITS);
        offset += count;
        size -= count;
    }
}

static bool is_private(const struct recorder *recorder, uint64_t address, size_t size)
{
    return address + size > recorder->private_start && address < recorder->private_end;
}

static enum memory_status read_in_page(struct recorder *recorder, uint64_t address, void *buffer,
                                       size_t size, bool record)
{
    if (memory_read(&recorder->blocks.memory, address, buffer, size)) {
        /* A block is recorded whole, so reads near this one need not come through here. */
        recorder->memory.window_address = recorder->blocks.memory.window_address;
        recorder->memory.window = recorder->blocks.memory.window;
        return MEMORY_OK;
    }
    if (is_private(recorder, address, size)) {
        return MEMORY_NOT_CAPTURED;
    }
    struct recorder_page *page = fetch_page(recorder, address);
    size_t offset = address - page->address;
    if (page->status == MEMORY_NOT_CAPTURED) {
        /* A minidump, or the last page of a cut core, may hold just a part of the page. */
        enum memory_status status = memory_fetch(recorder->source, address, buffer, size);
        if (status != MEMORY_OK) {
            return status;
        }
        memcpy(page->data + offset, buffer, size);
    } else if (page->status == MEMORY_OK) {
        memcpy(buffer, page->data + offset, size);
    }
    if (record) {
        mark(page, offset, size);
    } else if (page->status == MEMORY_OK &&
               !is_private(recorder, page->address, MEMORY_PAGE_SIZE)) {
        recorder->unrecorded.window_address = page->address;
        recorder->unrecorded.window = (struct bytes){page->data, MEMORY_PAGE_SIZE};
    }
    return page->status == MEMORY_UNMAPPED ? MEMORY_UNMAPPED : MEMORY_OK;
}

static enum memory_status read_pages(struct recorder *recorder, uint64_t address, uint8_t *buffer,
                                     size_t size, bool record)
{
    enum memory_status status = MEMORY_OK;
    for (size_t done = 0; done < size && status == MEMORY_OK;) {
        size_t piece = memory_left_in_page(address + done, size - done);
        status = read_in_page(recorder, address + done, buffer + done, piece, record);
        done += piece;
    }
    return status;
}

static enum memory_status read_recorded(struct memory *memory, uint64_t address, void *buffer,
                                        size_t size)
{
    return read_pages(CONTAINER_OF(memory, struct recorder, memory), address, buffer, size, true);
}

static enum memory_status read_unrecorded(struct memory *memory, uint64_t address, void *buffer,
                                          size_t size)
{
    return read_pages(CONTAINER_OF(memory, struct recorder, unrecorded), address, buffer, size,
                      false);
}

static bool reader_has(struct recorder *recorder, struct range range)
{
    uint8_t byte;
    return range.kind == RANGE_UNMAPPED
               ? memory_fetch(&recorder->held.memory, range.address, &byte, 1) == MEMORY_UNMAPPED
               : memory_equals(&recorder->held.memory, range.address, range.data, range.size);
}

/* For a range of at most a page. Only if `is_last` are its bytes sure to last until the write. */
static void keep_range(struct recorder *recorder, struct range range, bool is_last)
{
    if (reader_has(recorder, range)) {
        return;
    }
    if (!is_last) {
        range.data = range.kind == RANGE_BYTES
                         ? arena_copy(&recorder->held_arena, range.data, range.size)
                         : NULL;
        ranges_add(&recorder->held, range);
    }
    struct range *last = recorder->pending.count > 0 ? VECTOR_LAST(&recorder->pending) : NULL;
    if (last && last->kind == RANGE_BYTES && range.kind == RANGE_BYTES &&
        last->address + last->size == range.address && last->data + last->size == range.data) {
        last->size += range.size;
    } else {
        VECTOR_PUSH(&recorder->pending, range);
    }
}

/* The first offset at or after `from` whose bit equals `value`, or the page size. */
static size_t next_with_bit(const struct recorder_page *page, size_t from, bool value)
{
    for (; from < MEMORY_PAGE_SIZE; from = align_down(from, BITS) + BITS) {
        uint64_t word = value ? page->recorded[from / BITS] : ~page->recorded[from / BITS];
        if (word >> (from % BITS)) {
            return from + (size_t)__builtin_ctzll(word >> (from % BITS));
        }
    }
    return MEMORY_PAGE_SIZE;
}

static void keep_page(struct recorder *recorder, const struct recorder_page *page, bool is_last)
{
    if (page->status == MEMORY_UNMAPPED) {
        keep_range(recorder, (struct range){page->address, MEMORY_PAGE_SIZE, RANGE_UNMAPPED, NULL},
                   is_last);
        return;
    }
    for (size_t start = next_with_bit(page, 0, true); start < MEMORY_PAGE_SIZE;) {
        size_t end = next_with_bit(page, start, false);
        struct range range = {page->address + start, end - start, RANGE_BYTES, page->data + start};
        keep_range(recorder, range, is_last);
        start = next_with_bit(page, end, true);
    }
}

static void keep_pages(struct recorder *recorder, bool is_last)
{
    for (size_t i = 0; i < recorder->page_list.count; i++) {
        if (recorder->page_list.items[i]->wanted) {
            keep_page(recorder, recorder->page_list.items[i], is_last);
        }
    }
    recorder->page_list.count = 0;
}

static void keep_changes(struct recorder *recorder, struct range block)
{
    for (uint64_t done = 0; done < block.size;) {
        uint64_t address = block.address + done;
        uint64_t size = min_u64(block.size - done, DIFFERENCE_UNIT - address % DIFFERENCE_UNIT);
        keep_range(recorder, (struct range){address, size, RANGE_BYTES, block.data + done}, false);
        done += size;
    }
}

void recorder_init(struct recorder *recorder, struct memory *source)
{
    *recorder = (struct recorder){
        .memory = {.read = read_recorded, .encoding = source->encoding},
        .unrecorded = {.read = read_unrecorded, .encoding = source->encoding},
        .source = source,
    };
    ranges_init(&recorder->blocks, source->encoding);
    ranges_init(&recorder->held, source->encoding);
}

void recorder_deinit(struct recorder *recorder)
{
    ranges_deinit(&recorder->blocks);
    VECTOR_DEINIT(&recorder->block_list);
    arena_deinit(&recorder->block_arena);
    map_deinit(&recorder->trims);
    map_deinit(&recorder->pages);
    VECTOR_DEINIT(&recorder->page_list);
    arena_deinit(&recorder->page_arena);
    ranges_deinit(&recorder->held);
    arena_deinit(&recorder->held_arena);
    VECTOR_DEINIT(&recorder->pending);
}

void recorder_add_block(struct recorder *recorder, uint64_t address, struct bytes bytes)
{
    struct range block = {address, bytes.size, RANGE_BYTES, bytes.data};
    if (block.size > 0) {
        recorder->memory.window.size = recorder->unrecorded.window.size = 0;
        ranges_add(&recorder->blocks, block);
        VECTOR_PUSH(&recorder->block_list, block);
        if (map_get(&recorder->trims, address + bytes.size)) {
            *map_slot(&recorder->trims, address + bytes.size) = NULL; /* an earlier copy's */
        }
    }
}

void recorder_copy_block(struct recorder *recorder, uint64_t address, uint64_t size)
{
    /* In parts, so that a size which the source cannot back costs little. */
    uint8_t *room = NULL;
    size_t room_size = 0;
    for (uint64_t done = 0; done < size;) {
        if (room_size == 0) {
            room_size = min_u64(size - done, MIB / 4);
            room = arena_allocate(&recorder->block_arena, room_size);
        }
        size_t wanted = min_u64(size - done, room_size);
        size_t copied = memory_read_prefix(recorder->source, address + done, room, wanted);
        recorder_add_block(recorder, address + done, (struct bytes){room, copied});
        room += copied;
        room_size -= copied;
        done += copied;
        if (copied < wanted) {
            struct memory *source = recorder->source;
            done += source->next_held
                        ? min_u64(source->next_held(source, address + done + 1) - (address + done),
                                  size - done)
                        : memory_left_in_page(address + done, size - done);
        }
    }
}

void recorder_trim_block(struct recorder *recorder, uint64_t start, uint64_t end)
{
    if (start >= end) {
        return;
    }
    recorder->memory.window.size = 0;
    ranges_add(&recorder->blocks, (struct range){start, end - start, RANGE_UNMAPPED, NULL});
    *map_slot(&recorder->trims, end) = arena_copy(&recorder->block_arena, &start, sizeof(start));
}

void recorder_refresh(struct recorder *recorder)
{
    keep_pages(recorder, false);
    recorder->unrecorded.window.size = 0;
    memset(recorder->recent, 0, sizeof(recorder->recent));
    map_clear(&recorder->pages);
    arena_reset(&recorder->page_arena);
}

const struct range_list *recorder_finish(struct recorder *recorder)
{
    keep_pages(recorder, !recorder->keeps_history);
    for (size_t i = 0; i < recorder->block_list.count; i++) {
        struct range block = recorder->block_list.items[i];
        const uint64_t *trim = map_get(&recorder->trims, block.address + block.size);
        if (trim) {
            block.size = min_u64(block.size, max_u64(*trim, block.address) - block.address);
        }
        if (recorder->keeps_history) {
            keep_changes(recorder, block);
        } else {
            VECTOR_PUSH(&recorder->pending, block);
        }
    }
    recorder->block_list.count = 0;
    return &recorder->pending;
}

void recorder_next(struct recorder *recorder, bool delta)
{
    recorder->memory.window.size = 0;
    ranges_clear(&recorder->blocks);
    arena_reset(&recorder->block_arena);
    map_clear(&recorder->trims);
    recorder->block_list.count = 0;
    recorder->page_list.count = 0;
    recorder_refresh(recorder);
    recorder->pending.count = 0;
    if (!delta) {
        ranges_clear(&recorder->held);
        arena_reset(&recorder->held_arena);
    }
}
