/* The few kinds of Python object that a walk reads. Every failure yields zero or NULL. */
#pragma once

#include "runtime/cpython/layout.h"
#include "runtime/peek.h"

enum { CPYTHON_HEADER_LIMIT = 256 };

struct cpython_heap {
    struct memory *memory;
    const struct cpython_layout *layout;
};

static inline uint64_t cpython_word(struct cpython_heap heap, uint64_t address)
{
    return peek_unsigned(heap.memory, address, CPYTHON_WORD);
}

/*
 * Fields that are read one by one would each be a range of the stream, and a range costs every
 * program more than the few pointers between them.
 */
static inline void cpython_touch(struct cpython_heap heap, uint64_t address, uint64_t size)
{
    memory_touch(heap.memory, address, min_u64(size, CPYTHON_HEADER_LIMIT));
}

/* The same for an object's first `size` bytes, but for its reference count, which keeps changing.
 */
static inline void cpython_touch_object(struct cpython_heap heap, uint64_t object, uint64_t size)
{
    cpython_touch(heap, object + heap.layout->object.type, size - heap.layout->object.type);
}

static inline uint64_t cpython_type_of(struct cpython_heap heap, uint64_t object)
{
    return object ? cpython_word(heap, object + heap.layout->object.type) : 0;
}

/* A str as UTF-8. A very long one is cut, and ends with "...". */
const char *cpython_string(struct cpython_heap heap, uint64_t object, struct arena *arena);
struct bytes cpython_bytes(struct cpython_heap heap, uint64_t object, struct arena *arena);

/* Deleted entries count too, until the dict is resized. */
uint64_t cpython_dict_entry_count(struct cpython_heap heap, uint64_t dict);
/* The value under an ASCII key. */
uint64_t cpython_dict_item(struct cpython_heap heap, uint64_t dict, const char *key);
/* The value under an int below 2 ** 61 - 1, in a dict whose keys are all such. */
uint64_t cpython_dict_item_of_integer(struct cpython_heap heap, uint64_t dict, uint64_t key);
/* An attribute that an instance of a Python class holds itself. */
uint64_t cpython_attribute(struct cpython_heap heap, uint64_t object, const char *name);
