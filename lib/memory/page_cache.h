/*
 * Memory that fetches whole pages from its source and keeps them. Pages that are announced
 * beforehand are fetched together: neighbours as one range, and many ranges in one system call.
 */
#pragma once

#include "base/map.h"
#include "memory/memory.h"

struct page_cache {
    struct memory memory;
    struct memory *source;
    struct map pages;
    struct cached_page *recent[256]; /* spares most reads the hash table */
    VECTOR(struct announced_page) announced;
    VECTOR(struct memory_piece) runs;
    struct arena arena;
    /* Room for the pages. It is kept when they are cleared: fresh memory costs a fault a page. */
    VECTOR(uint8_t *) chunks;
    size_t chunks_in_use, room_left;
};

void page_cache_init(struct page_cache *cache, struct memory *source);
void page_cache_deinit(struct page_cache *cache);
/* Later reads see the source as it is then. */
void page_cache_clear(struct page_cache *cache);

/* Roughly, the bytes that it holds. */
size_t page_cache_size(const struct page_cache *cache);

/* The range will soon be read. Bound `size` first. */
void page_cache_announce(struct page_cache *cache, uint64_t address, uint64_t size);
/* Fetches what was announced. The first read of such a page does so too. */
void page_cache_fetch(struct page_cache *cache);
/* The bytes of the page around `address`, until the cache is cleared; NULL if it is not whole. */
const uint8_t *page_cache_page(struct page_cache *cache, uint64_t address);
