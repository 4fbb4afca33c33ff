#include "memory/page_cache.h"

enum { CHUNK_SIZE = 16 * MEMORY_PAGE_SIZE };

struct cached_page {
    uint64_t address;
    uint8_t *data; /* NULL until it is fetched */
    bool is_whole;
};

struct announced_page {
    uint64_t address;
    struct cached_page *page;
};

static struct cached_page *find_page(struct page_cache *cache, uint64_t address)
{
    address = align_down(address, MEMORY_PAGE_SIZE);
    struct cached_page **recent =
        &cache->recent[address / MEMORY_PAGE_SIZE % COUNT_OF(cache->recent)];
    if (*recent && (*recent)->address == address) {
        return *recent;
    }
    void **slot = map_slot(&cache->pages, address);
    if (!*slot) {
        struct cached_page page = {.address = address, .is_whole = true};
        *slot = arena_copy(&cache->arena, &page, sizeof(page));
        VECTOR_PUSH(&cache->announced, (struct announced_page){address, *slot});
    }
    return *recent = *slot;
}

void page_cache_announce(struct page_cache *cache, uint64_t address, uint64_t size)
{
    for (uint64_t done = 0; done < size; done += memory_left_in_page(address + done, size - done)) {
        find_page(cache, address + done);
    }
}

size_t page_cache_size(const struct page_cache *cache)
{
    return cache->chunks_in_use * CHUNK_SIZE;
}

/* The start of `room_left` bytes, which is at least a page. */
static uint8_t *find_room(struct page_cache *cache)
{
    if (cache->room_left == 0) {
        if (cache->chunks_in_use++ == cache->chunks.count) {
            VECTOR_PUSH(&cache->chunks, allocate_bulk(CHUNK_SIZE));
        }
        cache->room_left = CHUNK_SIZE;
    }
    return cache->chunks.items[cache->chunks_in_use - 1] + CHUNK_SIZE - cache->room_left;
}

/* Gives the announced pages their room, with neighbours in one run. */
static void plan_runs(struct page_cache *cache)
{
    VECTOR_SORT_BY_KEY(&cache->announced);
    const struct announced_page *pages = cache->announced.items;
    cache->runs.count = 0;
    for (size_t first = 0, end = 0; first < cache->announced.count; first = end) {
        uint8_t *room = find_room(cache);
        size_t size = 0;
        for (; end < cache->announced.count && size < cache->room_left &&
               pages[end].address == pages[first].address + size;
             end++) {
            size += MEMORY_PAGE_SIZE;
        }
        cache->room_left -= size;
        VECTOR_PUSH(&cache->runs, (struct memory_piece){pages[first].address, room, size});
        for (size_t i = first; i < end; i++) {
            pages[i].page->data = room + (i - first) * MEMORY_PAGE_SIZE;
        }
    }
    cache->announced.count = 0;
}

void page_cache_fetch(struct page_cache *cache)
{
    plan_runs(cache);
    for (size_t next = 0; next < cache->runs.count; next++) {
        next +=
            memory_read_pieces(cache->source, cache->runs.items + next, cache->runs.count - next);
        if (next == cache->runs.count) {
            break;
        }
        struct memory_piece failed = cache->runs.items[next];
        for (size_t offset = 0; offset < failed.size; offset += MEMORY_PAGE_SIZE) {
            struct cached_page *page = find_page(cache, failed.address + offset);
            page->is_whole =
                memory_read(cache->source, page->address, page->data, MEMORY_PAGE_SIZE);
        }
    }
}

const uint8_t *page_cache_page(struct page_cache *cache, uint64_t address)
{
    const struct cached_page *page = find_page(cache, address);
    if (!page->data) {
        page_cache_fetch(cache);
    }
    return page->is_whole ? page->data : NULL;
}

static enum memory_status read_cached(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    struct page_cache *cache = CONTAINER_OF(memory, struct page_cache, memory);
    for (size_t done = 0; done < size;) {
        const uint8_t *page = page_cache_page(cache, address + done);
        if (!page) {
            /* A minidump, or the last page of a cut core, may hold just a part of the page. */
            return memory_fetch(cache->source, address, buffer, size);
        }
        size_t piece = memory_left_in_page(address + done, size - done);
        memcpy((uint8_t *)buffer + done, page + (address + done) % MEMORY_PAGE_SIZE, piece);
        memory->window_address = align_down(address + done, MEMORY_PAGE_SIZE);
        memory->window = (struct bytes){page, MEMORY_PAGE_SIZE};
        done += piece;
    }
    return MEMORY_OK;
}

void page_cache_init(struct page_cache *cache, struct memory *source)
{
    *cache = (struct page_cache){.memory = {.read = read_cached, .encoding = source->encoding},
                                 .source = source};
}

void page_cache_clear(struct page_cache *cache)
{
    cache->memory.window.size = 0;
    cache->announced.count = cache->chunks_in_use = cache->room_left = 0;
    memset(cache->recent, 0, sizeof(cache->recent));
    map_clear(&cache->pages);
    arena_reset(&cache->arena);
}

void page_cache_deinit(struct page_cache *cache)
{
    map_deinit(&cache->pages);
    VECTOR_DEINIT(&cache->announced);
    VECTOR_DEINIT(&cache->runs);
    for (size_t i = 0; i < cache->chunks.count; i++) {
        free(cache->chunks.items[i]);
    }
    VECTOR_DEINIT(&cache->chunks);
    arena_deinit(&cache->arena);
}
