/* Python's built-in objects, but for dicts. Every failure yields zero or NULL. */
#pragma once

#include "runtime/cpython/layout.h"
#include "runtime/interpreter.h"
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

/* The same for an object's first `size` bytes, without its ever-changing reference count. */
static inline void cpython_touch_object(struct cpython_heap heap, uint64_t object, uint64_t size)
{
    cpython_touch(heap, object + heap.layout->object.type, size - heap.layout->object.type);
}

static inline uint64_t cpython_type_of(struct cpython_heap heap, uint64_t object)
{
    return object ? cpython_word(heap, object + heap.layout->object.type) : 0;
}

static inline uint64_t cpython_type_flags_of(struct cpython_heap heap, uint64_t object)
{
    uint64_t type = cpython_type_of(heap, object);
    return type ? cpython_word(heap, type + heap.layout->type.flags) : 0;
}

/* The object in a frame's slot. From 3.14 on the low bits are tags, and a slot may hold no object.
 */
static inline uint64_t cpython_slot_object(uint64_t slot)
{
    uint64_t tag = slot & CPYTHON_REFERENCE_TAG_BITS;
    return tag == CPYTHON_REFERENCE_TAG_BITS ? 0 : slot - tag;
}

/* tp_name: that of a type written in C includes its module, as in "_thread.RLock". */
const char *cpython_type_name(struct cpython_heap heap, uint64_t type, struct arena *arena);
bool cpython_type_is_named(struct cpython_heap heap, uint64_t type, const char *name);
/* Whether the object's own type has that name. */
bool cpython_is(struct cpython_heap heap, uint64_t object, const char *type_name);
/* What a cell holds. Any other object is returned as it is. */
uint64_t cpython_unwrap_cell(struct cpython_heap heap, uint64_t object);
/* Whether it, or a type that it takes its layout from, has that name. */
bool cpython_type_derives_from(struct cpython_heap heap, uint64_t type, const char *name);

/* Where the type's own table of members places this one in an instance; or LAYOUT_ABSENT. */
uint64_t cpython_member_offset(struct cpython_heap heap, uint64_t type, const char *name);

/* False if the object is no str. */
bool cpython_characters(struct cpython_heap heap, uint64_t object,
                        struct interpreter_string *string);
/* A str as UTF-8. A very long one is cut, and ends with "...". */
const char *cpython_string(struct cpython_heap heap, uint64_t object, struct arena *arena);
bool cpython_string_equals(struct cpython_heap heap, uint64_t object, const char *text);
struct bytes cpython_bytes(struct cpython_heap heap, uint64_t object, struct arena *arena);

/* `count` comes from the target: bound it. */
struct cpython_array {
    uint64_t items, count;
};

/* The items of a tuple or a list. */
struct cpython_array cpython_sequence(struct cpython_heap heap, uint64_t object);

static inline uint64_t cpython_item(struct cpython_heap heap, struct cpython_array array,
                                    uint64_t index)
{
    return index < array.count ? cpython_word(heap, array.items + index * CPYTHON_WORD) : 0;
}

struct cpython_array cpython_set_slots(struct cpython_heap heap, uint64_t set);
/* `member` is zero for an empty slot. False if the slot cannot be read. */
bool cpython_set_member(struct cpython_heap heap, struct cpython_array slots, uint64_t index,
                        uint64_t *member);

/* An int's digits, of CPYTHON_DIGIT_BITS in 32, lowest first. */
struct cpython_digits {
    uint64_t address, count;
    bool is_negative;
};

struct cpython_digits cpython_digits_of(struct cpython_heap heap, uint64_t object);
/* The value of an int from 0 to 2 ** 60 - 1. */
uint64_t cpython_natural_number(struct cpython_heap heap, uint64_t object);
