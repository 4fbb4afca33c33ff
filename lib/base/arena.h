/* Many allocations, freed together. Zero is a valid empty arena. */
#pragma once

#include "base/common.h"

struct arena {
    struct arena_block *blocks;
    uint8_t *next;
    size_t left;
    size_t used; /* bytes handed out since the last reset */
};

/* For an arena that will hold a megabyte or so: one fault now, in place of hundreds. */
void arena_reserve_huge_page(struct arena *arena);
/* Frees every allocation, but keeps a block for reuse. */
void arena_reset(struct arena *arena);
void arena_deinit(struct arena *arena);

/* Uninitialized, aligned to 8 bytes. */
void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_zeroed(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define ARENA_NEW(arena, type, count) ((type *)arena_zeroed(arena, count, sizeof(type)))

void *arena_copy(struct arena *arena, const void *data, size_t size);
struct bytes arena_bytes(struct arena *arena, struct bytes bytes);
/* Copies `size` bytes and adds a terminator. */
char *arena_text(struct arena *arena, const void *text, size_t size);
char *arena_string(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Lower-case hexadecimal, as build IDs are written. */
char *arena_hex(struct arena *arena, struct bytes bytes);
