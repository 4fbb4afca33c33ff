#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

enum { FIRST_BLOCK_SIZE = 2 * KIB, ALIGNMENT = 8 };

struct arena_block {
    struct arena_block *older;
    size_t size; /* with this header */
    uint8_t data[];
};

static void start_block(struct arena *arena, struct arena_block *block)
{
    arena->blocks = block;
    arena->next = block->data;
    arena->left = block->size - sizeof(*block);
    ASAN_POISON_MEMORY_REGION(arena->next, arena->left);
}

static void add_block(struct arena *arena, size_t needed)
{
    if (needed > SIZE_MAX / 2) {
        out_of_memory();
    }
    /* In a huge page even untouched room has to be cleared, so it grows by a quarter at a time. */
    size_t size =
        arena->used / 4 >= MIB ? HUGE_PAGE_SIZE : align_up(arena->used / 4 + 1, FIRST_BLOCK_SIZE);
    size = max_u64(size, align_up(needed, ALIGNMENT) + sizeof(struct arena_block));
    struct arena_block *block = allocate_bulk(size);
    block->older = arena->blocks;
    block->size = size;
    start_block(arena, block);
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_reserve_huge_page(struct arena *arena)
{
    if (!arena->blocks || arena->blocks->size < HUGE_PAGE_SIZE) {
        add_block(arena, HUGE_PAGE_SIZE - sizeof(struct arena_block));
    }
}

void arena_reset(struct arena *arena)
{
    if (arena->blocks) {
        free_blocks(arena->blocks->older);
        arena->blocks->older = NULL;
        start_block(arena, arena->blocks);
    }
    arena->used = 0;
}

void arena_deinit(struct arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (struct arena){0};
}

void *arena_allocate(struct arena *arena, size_t size)
{
    if (size > arena->left || !arena->next) {
        add_block(arena, size);
    }
    size_t rounded = align_up(size, ALIGNMENT);
    void *memory = arena->next;
    arena->next += rounded;
    arena->left -= rounded;
    arena->used += rounded;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_zeroed(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) {
        out_of_memory();
    }
    return memset(arena_allocate(arena, total), 0, total);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_allocate(arena, size);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

struct bytes arena_bytes(struct arena *arena, struct bytes bytes)
{
    return bytes.data ? (struct bytes){arena_copy(arena, bytes.data, bytes.size), bytes.size}
                      : bytes;
}

char *arena_text(struct arena *arena, const void *text, size_t size)
{
    char *copy = arena_allocate(arena, size + 1);
    copy[size] = '\0';
    return size > 0 ? memcpy(copy, text, size) : copy;
}

char *arena_string(struct arena *arena, const char *text)
{
    return text ? arena_text(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *formatted;
    int length = vasprintf(&formatted, format, arguments);
    va_end(arguments);
    if (length < 0) {
        out_of_memory();
    }
    char *text = arena_text(arena, formatted, (size_t)length);
    free(formatted);
    return text;
}

char *arena_hex(struct arena *arena, struct bytes bytes)
{
    char *text = arena_zeroed(arena, bytes.size * 2 + 1, 1);
    for (size_t i = 0; i < bytes.size; i++) {
        text[2 * i] = HEX_DIGITS[bytes.data[i] >> 4];
        text[2 * i + 1] = HEX_DIGITS[bytes.data[i] & 0xf];
    }
    return text;
}
