#include "runtime/cpython/objects.h"

enum { BYTES_SIZE_LIMIT = 16 * MIB, TYPE_NAME_LIMIT = 1024, BASE_LIMIT = 32, MEMBER_LIMIT = 32 };

/* The bits of a string's state, from its kind up (Include/cpython/unicodeobject.h). */
enum { STATE_KIND_MASK = 7, STATE_COMPACT = 1 << 3, STATE_ASCII = 1 << 4 };

const char *cpython_type_name(struct cpython_heap heap, uint64_t type, struct arena *arena)
{
    return type ? peek_string(heap.memory, arena, type + heap.layout->type.name, TYPE_NAME_LIMIT)
                : NULL;
}

bool cpython_type_is_named(struct cpython_heap heap, uint64_t type, const char *name)
{
    uint64_t text = type ? cpython_word(heap, type + heap.layout->type.name) : 0;
    return text && memory_equals(heap.memory, text, name, strlen(name) + 1);
}

bool cpython_is(struct cpython_heap heap, uint64_t object, const char *type_name)
{
    return cpython_type_is_named(heap, cpython_type_of(heap, object), type_name);
}

uint64_t cpython_unwrap_cell(struct cpython_heap heap, uint64_t object)
{
    return cpython_is(heap, object, "cell") ? cpython_word(heap, object + heap.layout->inner.cell)
                                            : object;
}

bool cpython_type_derives_from(struct cpython_heap heap, uint64_t type, const char *name)
{
    for (unsigned depth = 0; type && depth < BASE_LIMIT; depth++) {
        if (cpython_type_is_named(heap, type, name)) {
            return true;
        }
        type = cpython_word(heap, type + heap.layout->type.base);
    }
    return false;
}

uint64_t cpython_member_offset(struct cpython_heap heap, uint64_t type, const char *name)
{
    uint64_t member = cpython_word(heap, type + heap.layout->type.members);
    for (unsigned count = 0; member && count < MEMBER_LIMIT; count++) {
        uint64_t text = cpython_word(heap, member);
        if (text && memory_equals(heap.memory, text, name, strlen(name) + 1)) {
            return cpython_word(heap, member + CPYTHON_MEMBER_OFFSET);
        }
        member = text ? member + CPYTHON_MEMBER_SIZE : 0;
    }
    return LAYOUT_ABSENT;
}

bool cpython_characters(struct cpython_heap heap, uint64_t object,
                        struct interpreter_string *string)
{
    const struct cpython_layout *layout = heap.layout;
    if (!(cpython_type_flags_of(heap, object) & CPYTHON_TYPE_STRING)) {
        return false;
    }
    cpython_touch_object(heap, object, layout->string.ascii_data);
    uint64_t state =
        peek_unsigned(heap.memory, object + layout->string.state, 2) >> layout->string.kind_shift;
    string->count = cpython_word(heap, object + layout->string.length);
    string->width = state & STATE_KIND_MASK;
    string->is_unicode = !(state & STATE_ASCII);
    if (!(state & STATE_COMPACT)) {
        string->address = cpython_word(heap, object + layout->string.wide_data);
    } else {
        string->address =
            object + (string->is_unicode ? layout->string.wide_data : layout->string.ascii_data);
    }
    return string->width == 1 || (string->is_unicode && (string->width == 2 || string->width == 4));
}

const char *cpython_string(struct cpython_heap heap, uint64_t object, struct arena *arena)
{
    struct interpreter_string string;
    return cpython_characters(heap, object, &string) ? interpreter_name(heap.memory, string, arena)
                                                     : NULL;
}

bool cpython_string_equals(struct cpython_heap heap, uint64_t object, const char *text)
{
    struct interpreter_string string;
    size_t length = strlen(text);
    return object && cpython_word(heap, object + heap.layout->string.length) == length &&
           cpython_characters(heap, object, &string) && string.width == 1 &&
           memory_equals(heap.memory, string.address, text, length);
}

struct bytes cpython_bytes(struct cpython_heap heap, uint64_t object, struct arena *arena)
{
    uint64_t size = cpython_word(heap, object + heap.layout->bytes.size);
    uint64_t data = object + heap.layout->bytes.data;
    uint8_t last;
    /* The last byte goes first, so that a false size allocates nothing. */
    if (size == 0 || size > BYTES_SIZE_LIMIT ||
        !memory_read(heap.memory, data + size - 1, &last, sizeof(last))) {
        return (struct bytes){0};
    }
    return memory_copy(heap.memory, arena, data, size);
}

struct cpython_array cpython_sequence(struct cpython_heap heap, uint64_t object)
{
    const struct cpython_layout *layout = heap.layout;
    uint64_t flags = cpython_type_flags_of(heap, object);
    if (!(flags & (CPYTHON_TYPE_TUPLE | CPYTHON_TYPE_LIST))) {
        return (struct cpython_array){0};
    }
    uint64_t items = flags & CPYTHON_TYPE_TUPLE
                         ? object + layout->sequence.tuple_items
                         : cpython_word(heap, object + layout->sequence.list_items);
    return (struct cpython_array){items, cpython_word(heap, object + layout->sequence.count)};
}

struct cpython_array cpython_set_slots(struct cpython_heap heap, uint64_t set)
{
    return (struct cpython_array){cpython_word(heap, set + heap.layout->set.table),
                                  cpython_word(heap, set + heap.layout->set.mask) + 1};
}

/* A slot is a key and its hash. One whose key was removed has the hash -1. */
bool cpython_set_member(struct cpython_heap heap, struct cpython_array slots, uint64_t index,
                        uint64_t *member)
{
    struct probe probe = {heap.memory, false};
    uint64_t slot = slots.items + index * 2 * CPYTHON_WORD;
    *member = probe_word(&probe, slot);
    if (*member && probe_word(&probe, slot + CPYTHON_WORD) == UINT64_MAX) {
        *member = 0;
    }
    return !probe.failed;
}

/* Up to 3.11 the count of digits has the number's sign; since, the sign is in the low bits. */
struct cpython_digits cpython_digits_of(struct cpython_heap heap, uint64_t object)
{
    enum { SIGN_BITS = 3, SIGN_NEGATIVE = 2, FIRST_MINOR_WITH_TAG = 12 };
    uint64_t size = cpython_word(heap, object + heap.layout->number.size);
    struct cpython_digits digits = {.address = object + heap.layout->number.digits};
    if (heap.layout->minor >= FIRST_MINOR_WITH_TAG) {
        digits.is_negative = size & SIGN_NEGATIVE;
        digits.count = size >> SIGN_BITS;
    } else {
        digits.is_negative = (int64_t)size < 0;
        digits.count = digits.is_negative ? 0 - size : size;
    }
    return digits;
}

uint64_t cpython_natural_number(struct cpython_heap heap, uint64_t object)
{
    if (!(cpython_type_flags_of(heap, object) & CPYTHON_TYPE_INT)) {
        return 0;
    }
    struct cpython_digits digits = cpython_digits_of(heap, object);
    uint64_t value = 0;
    for (uint64_t i = digits.is_negative || digits.count > 2 ? 0 : digits.count; i-- > 0;) {
        value = value << CPYTHON_DIGIT_BITS |
                peek_unsigned(heap.memory, digits.address + i * sizeof(uint32_t), sizeof(uint32_t));
    }
    return value;
}
