#include "runtime/cpython/objects.h"

#include "base/text.h"

enum {
    STRING_LENGTH_LIMIT = 4096,
    BYTES_SIZE_LIMIT = 16 * MIB,
    DICT_LOG2_SIZE_LIMIT = 24,
    DICT_SCAN_LIMIT = 64 * KIB,
    DICT_PROBE_LIMIT = 256,
    DICT_PERTURB_SHIFT = 5,
};

/* The bits of a string's state, from its kind up. */
enum { STATE_KIND_MASK = 7, STATE_COMPACT = 1 << 3, STATE_ASCII = 1 << 4 };

enum { FIRST_ESCAPED_BYTE = 0xdc80, LAST_ESCAPED_BYTE = 0xdcff, REPLACEMENT_CHARACTER = 0xfffd };

static uint64_t type_flags(struct cpython_heap heap, uint64_t object)
{
    uint64_t type = cpython_type_of(heap, object);
    return type ? cpython_word(heap, type + heap.layout->type.flags) : 0;
}

struct characters {
    uint64_t address, count;
    unsigned width;
    bool is_ascii;
};

static bool find_characters(struct cpython_heap heap, uint64_t string, struct characters *found)
{
    const struct cpython_layout *layout = heap.layout;
    if (!(type_flags(heap, string) & CPYTHON_TYPE_STRING)) {
        return false;
    }
    cpython_touch_object(heap, string, layout->string.ascii_data);
    uint64_t state =
        peek_unsigned(heap.memory, string + layout->string.state, 2) >> layout->string.kind_shift;
    found->count = cpython_word(heap, string + layout->string.length);
    found->width = state & STATE_KIND_MASK;
    found->is_ascii = state & STATE_ASCII;
    if (!(state & STATE_COMPACT)) {
        found->address = cpython_word(heap, string + layout->string.wide_data);
    } else if (found->is_ascii) {
        found->address = string + layout->string.ascii_data;
    } else {
        found->address = string + layout->string.wide_data;
    }
    return found->width == 1 || found->width == 2 || found->width == 4;
}

static void append_character(struct buffer *text, uint32_t character)
{
    if (character >= FIRST_ESCAPED_BYTE && character <= LAST_ESCAPED_BYTE) {
        /* How Python holds a byte of a file name that is not UTF-8. */
        buffer_append_char(text, (char)(character & UINT8_MAX));
    } else {
        text_append_code_point(text, character ? character : REPLACEMENT_CHARACTER);
    }
}

const char *cpython_string(struct cpython_heap heap, uint64_t object, struct arena *arena)
{
    struct characters characters;
    if (!find_characters(heap, object, &characters)) {
        return NULL;
    }
    uint32_t raw[STRING_LENGTH_LIMIT];
    size_t size = min_u64(characters.count, STRING_LENGTH_LIMIT) * characters.width;
    struct cursor cursor = memory_cursor(heap.memory, characters.address, raw, size);
    if (cursor.failed) {
        return NULL;
    }
    if (characters.is_ascii && size == characters.count && !memchr(raw, '\0', size)) {
        return arena_text(arena, raw, size);
    }
    CLEANUP(buffer_deinit) struct buffer text = {0};
    while (cursor_more(&cursor)) {
        append_character(&text, (uint32_t)cursor_unsigned(&cursor, characters.width));
    }
    if (characters.count > STRING_LENGTH_LIMIT) {
        buffer_append_string(&text, "...");
    }
    return arena_string(arena, buffer_string(&text));
}

static bool string_equals(struct cpython_heap heap, uint64_t string, const char *text)
{
    struct characters characters;
    size_t length = strlen(text);
    return find_characters(heap, string, &characters) && characters.count == length &&
           characters.width == 1 && memory_equals(heap.memory, characters.address, text, length);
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

/* A dict's keys: a hash table of indices, then entries that each end with a key and a value. */
struct keys {
    uint64_t indices, entries, entry_count;
    uint64_t empty_index; /* -1, in as many bytes as an index has */
    unsigned log2_size, index_size, entry_size;
    bool has_hashes;
};

static bool read_keys(struct cpython_heap heap, uint64_t address, struct keys *keys)
{
    struct probe probe = {heap.memory, address == 0};
    uint64_t log2_size = probe_unsigned(&probe, address + CPYTHON_KEYS_LOG2_SIZE, 1);
    uint64_t log2_bytes = probe_unsigned(&probe, address + CPYTHON_KEYS_LOG2_INDEX_BYTES, 1);
    bool general = probe_unsigned(&probe, address + CPYTHON_KEYS_KIND, 1) == CPYTHON_KEYS_GENERAL;
    uint64_t count = probe_word(&probe, address + CPYTHON_KEYS_ENTRY_COUNT);
    if (probe.failed || log2_size > DICT_LOG2_SIZE_LIMIT || log2_bytes - log2_size > 3) {
        return false;
    }
    *keys = (struct keys){
        .indices = address + CPYTHON_KEYS_INDICES,
        .entries = address + CPYTHON_KEYS_INDICES + (UINT64_C(1) << log2_bytes),
        .entry_count = count,
        .empty_index = UINT64_MAX >> (64 - (8U << (log2_bytes - log2_size))),
        .log2_size = (unsigned)log2_size,
        .index_size = 1U << (log2_bytes - log2_size),
        .entry_size = (general ? 3 : 2) * CPYTHON_WORD,
        .has_hashes = general,
    };
    return count <= UINT64_C(1) << log2_size;
}

static uint64_t entry_value_address(const struct keys *keys, uint64_t index)
{
    return keys->entries + (index + 1) * keys->entry_size - CPYTHON_WORD;
}

/* A split table keeps its values apart, in `values`; otherwise that is zero. */
static uint64_t find_value(struct cpython_heap heap, uint64_t keys_address, uint64_t values,
                           const char *name)
{
    struct keys keys;
    if (!read_keys(heap, keys_address, &keys)) {
        return 0;
    }
    struct probe probe = {heap.memory, false};
    for (uint64_t i = 0; i < min_u64(keys.entry_count, DICT_SCAN_LIMIT) && !probe.failed; i++) {
        uint64_t value = entry_value_address(&keys, i);
        if (string_equals(heap, probe_word(&probe, value - CPYTHON_WORD), name)) {
            uint64_t split = values + heap.layout->dict.first_value + i * CPYTHON_WORD;
            return cpython_word(heap, values ? split : value);
        }
    }
    return 0;
}

static bool read_keys_of(struct cpython_heap heap, uint64_t dict, struct keys *keys)
{
    return (type_flags(heap, dict) & CPYTHON_TYPE_DICT) &&
           read_keys(heap, cpython_word(heap, dict + heap.layout->dict.keys), keys);
}

uint64_t cpython_dict_entry_count(struct cpython_heap heap, uint64_t dict)
{
    struct keys keys;
    return read_keys_of(heap, dict, &keys) ? keys.entry_count : 0;
}

uint64_t cpython_dict_item(struct cpython_heap heap, uint64_t dict, const char *key)
{
    if (!(type_flags(heap, dict) & CPYTHON_TYPE_DICT)) {
        return 0;
    }
    return find_value(heap, cpython_word(heap, dict + heap.layout->dict.keys),
                      cpython_word(heap, dict + heap.layout->dict.values), key);
}

/* Such an int is its own hash, so the table is probed as Python does, and no key is read. */
uint64_t cpython_dict_item_of_integer(struct cpython_heap heap, uint64_t dict, uint64_t key)
{
    struct keys keys;
    if (!read_keys_of(heap, dict, &keys) || !keys.has_hashes) {
        return 0;
    }
    struct probe probe = {heap.memory, false};
    uint64_t mask = (UINT64_C(1) << keys.log2_size) - 1;
    uint64_t slot = key & mask;
    uint64_t perturb = key;
    for (unsigned tries = 0; tries < DICT_PROBE_LIMIT; tries++) {
        uint64_t index =
            probe_unsigned(&probe, keys.indices + slot * keys.index_size, keys.index_size);
        if (probe.failed || index == keys.empty_index) {
            break;
        }
        if (index < keys.entry_count &&
            probe_word(&probe, keys.entries + index * keys.entry_size) == key) {
            return probe_word(&probe, entry_value_address(&keys, index));
        }
        perturb >>= DICT_PERTURB_SHIFT;
        slot = (slot * 5 + perturb + 1) & mask;
    }
    return 0;
}

/* Until something asks for its __dict__, an instance has only values, under its type's keys. */
static uint64_t find_bare_values(struct cpython_heap heap, uint64_t object, uint64_t type)
{
    const struct cpython_layout *layout = heap.layout;
    if (layout->minor == 11) {
        return cpython_word(heap, object - layout->object.values_before);
    }
    if (layout->minor == 12) {
        uint64_t tagged = cpython_word(heap, object - layout->object.dict_before);
        return tagged & 1 ? tagged + 1 : 0;
    }
    if (!(type_flags(heap, object) & CPYTHON_TYPE_INLINE_VALUES)) {
        return 0;
    }
    uint64_t values = object + cpython_word(heap, type + layout->type.basic_size);
    return peek_unsigned(heap.memory, values + CPYTHON_VALUES_VALID, 1) ? values : 0;
}

uint64_t cpython_attribute(struct cpython_heap heap, uint64_t object, const char *name)
{
    if (!(type_flags(heap, object) & CPYTHON_TYPE_MANAGED_DICT)) {
        return 0;
    }
    uint64_t type = cpython_type_of(heap, object);
    uint64_t values = find_bare_values(heap, object, type);
    if (values) {
        uint64_t keys = cpython_word(heap, type + heap.layout->type.shared_keys);
        return find_value(heap, keys, values, name);
    }
    uint64_t dict = cpython_word(heap, object - heap.layout->object.dict_before);
    return cpython_dict_item(heap, dict, name);
}
