/* Small steps that every runtime takes through its structures. */
#pragma once

#include "memory/memory.h"

/* These yield zero, or NULL, for what cannot be read. To tell that from a zero, use a probe. */

static inline uint64_t peek_unsigned(struct memory *memory, uint64_t address, size_t size)
{
    uint64_t value;
    memory_read_unsigned(memory, address, size, &value);
    return value;
}

static inline uint64_t peek_word(struct memory *memory, uint64_t address)
{
    uint64_t value;
    memory_read_word(memory, address, &value);
    return value;
}

/* The terminated string that the pointer at `address` leads to. */
static inline char *peek_string(struct memory *memory, struct arena *arena, uint64_t address,
                                size_t limit)
{
    uint64_t text = peek_word(memory, address);
    return text ? memory_read_string(memory, arena, text, limit) : NULL;
}

/* A difference with its sign in the lowest bit. A negative one wraps. */
static inline uint32_t zigzag_decode(uint32_t value)
{
    return (value >> 1) ^ (0U - (value & 1));
}

/*
 * Where each search of a list ended, by its key. Many threads wait for few locks, and a search that
 * starts where the last one for that lock ended is over at once. Any value is a valid hint.
 */
struct search_hints {
    uint32_t places[256];
};

static inline uint32_t *search_hint(struct search_hints *hints, uint64_t key)
{
    uint64_t hash = bytes_hash((struct bytes){(const uint8_t *)&key, sizeof(key)});
    return &hints->places[hash % COUNT_OF(hints->places)];
}

/* Brent's test for a cycle in a linked list, which needs no memory. Start with zero. */
struct cycle_guard {
    uint64_t landmark, steps;
};

/* Call for each node in turn. A cycle is noticed within three times the length of the list. */
static inline bool cycle_guard_trips(struct cycle_guard *guard, uint64_t node)
{
    bool repeated = node == guard->landmark;
    guard->steps++;
    guard->landmark = guard->steps & (guard->steps - 1) ? guard->landmark : node;
    return repeated;
}
