#include "runtime/v8/heap.h"

#include "base/text.h"

/* include/v8-internal.h and src/objects/instance-type.h, V8 10.2 to 14.6. */
enum { HEAP_OBJECT_TAG = 1, TAG_MASK = 3, SMI_SHIFT = 32 };
enum { SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5, REPRESENTATION_MASK = 7 };
enum { ONE_BYTE = 1 << 3, UNCACHED_EXTERNAL = 1 << 4 };

enum { STRING_DEPTH_LIMIT = 16, STRING_NODE_LIMIT = 2 * INTERPRETER_NAME_LIMIT };

/* The collector leaves an object's new address, untagged, in place of its map. */
static bool is_forwarding_address(uint64_t map)
{
    return map && map % V8_WORD == 0;
}

struct v8_object v8_object_of(const struct v8 *v8, uint64_t value)
{
    const struct v8_object none = {0, V8_NO_TYPE};
    uint64_t address = value & ~(uint64_t)TAG_MASK;
    if (!(value & HEAP_OBJECT_TAG) || address % V8_WORD != 0) {
        return none;
    }
    uint64_t map = peek_word(v8->memory, address);
    if (is_forwarding_address(map)) {
        address = map;
        map = peek_word(v8->memory, address);
    }
    uint64_t type;
    if (map % V8_WORD != HEAP_OBJECT_TAG ||
        !memory_read_unsigned(v8->memory, map - HEAP_OBJECT_TAG + v8->layout.map.instance_type,
                              sizeof(uint16_t), &type)) {
        return none;
    }
    return (struct v8_object){address, type};
}

struct v8_object v8_object_at(const struct v8 *v8, uint64_t address)
{
    return v8_object_of(v8, address ? peek_word(v8->memory, address) : 0);
}

uint64_t v8_member(const struct v8 *v8, uint64_t object, uint64_t offset, uint64_t type)
{
    struct v8_object member = v8_object_at(v8, object && layout_has(offset) ? object + offset : 0);
    return member.type == type ? member.address : 0;
}

bool v8_smi_at(const struct v8 *v8, uint64_t address, int32_t *value)
{
    uint64_t word;
    bool is_smi = address && memory_read_word(v8->memory, address, &word) && (uint32_t)word == 0;
    *value = is_smi ? (int32_t)(word >> SMI_SHIFT) : 0;
    return is_smi;
}

uint64_t v8_item_address(const struct v8 *v8, uint64_t array, uint64_t index)
{
    int32_t length;
    return array && v8_smi_at(v8, array + v8->layout.array.length, &length) && length > 0 &&
                   index < (uint64_t)length
               ? array + v8->layout.array.items + index * V8_WORD
               : 0;
}

struct extent v8_byte_array_at(const struct v8 *v8, uint64_t address)
{
    const struct v8_layout *layout = &v8->layout;
    struct v8_object array = v8_object_at(v8, address);
    int32_t length;
    if ((array.type != layout->type.byte_array && array.type != layout->type.trusted_byte_array) ||
        !v8_smi_at(v8, array.address + layout->array.length, &length) || length < 0) {
        return (struct extent){0};
    }
    return (struct extent){array.address + layout->array.items, (uint64_t)length};
}

struct cursor v8_read_bytes(const struct v8 *v8, struct extent extent, uint64_t limit,
                            struct buffer *buffer)
{
    size_t size = min_u64(extent.size, limit);
    buffer->count = 0;
    VECTOR_RESERVE(buffer, size);
    return memory_cursor(v8->memory, extent.address, buffer->items, size);
}

static uint64_t length_of(const struct v8 *v8, struct v8_object string)
{
    return string.type < v8->layout.type.first_non_string
               ? peek_unsigned(v8->memory, string.address + v8->layout.string.length,
                               sizeof(int32_t))
               : 0;
}

bool v8_flat_string(const struct v8 *v8, struct v8_object string, struct interpreter_string *flat)
{
    const struct v8_layout *layout = &v8->layout;
    uint64_t count = length_of(v8, string);
    uint64_t skipped = 0;
    for (unsigned depth = 0;
         depth < STRING_DEPTH_LIMIT && length_of(v8, string) >= skipped + count &&
         string.type < layout->type.first_non_string;
         depth++) {
        uint64_t representation = string.type & REPRESENTATION_MASK;
        if (representation == SEQUENTIAL ||
            (representation == EXTERNAL && !(string.type & UNCACHED_EXTERNAL))) {
            unsigned width = string.type & ONE_BYTE ? 1 : 2;
            uint64_t start =
                representation == SEQUENTIAL
                    ? string.address + layout->string.characters
                    : peek_word(v8->memory, string.address + layout->string.external_data);
            *flat = (struct interpreter_string){start + skipped * width, count, width, true};
            return true;
        }
        int32_t offset = 0;
        if (representation == EXTERNAL ||
            (representation == SLICED &&
             (!v8_smi_at(v8, string.address + layout->string.offset, &offset) || offset < 0))) {
            return false;
        }
        skipped += (uint64_t)offset;
        /* A cons string that has been flattened has all its characters in the first half. */
        string =
            v8_object_at(v8, string.address + (representation == CONS     ? layout->string.first
                                               : representation == SLICED ? layout->string.parent
                                                                          : layout->string.actual));
    }
    return false;
}

static bool append_characters(const struct v8 *v8, struct interpreter_string flat,
                              struct buffer *text)
{
    uint8_t raw[2 * INTERPRETER_NAME_LIMIT];
    struct bytes characters = {raw, min_u64(flat.count, INTERPRETER_NAME_LIMIT) * flat.width};
    if (!memory_read(v8->memory, flat.address, raw, characters.size)) {
        return false;
    }
    if (flat.width == 2) {
        text_append_utf16(text, characters, false);
    }
    for (size_t i = 0; flat.width == 1 && i < characters.size; i++) {
        text_append_code_point(text, raw[i]);
    }
    return true;
}

/* A cons string is a tree, and one that a loop built with `+=` is as deep as it has pieces. */
static bool append_string(const struct v8 *v8, struct v8_object string, struct buffer *text)
{
    const struct v8_layout *layout = &v8->layout;
    VECTOR(uint64_t) second_halves = {0};
    bool is_readable = true;
    bool is_whole = false;
    for (unsigned count = 0; count < STRING_NODE_LIMIT && text->count < INTERPRETER_NAME_LIMIT;
         count++) {
        struct interpreter_string flat;
        if (v8_flat_string(v8, string, &flat)) {
            is_readable = append_characters(v8, flat, text);
            if (!is_readable || second_halves.count == 0) {
                is_whole = flat.count <= INTERPRETER_NAME_LIMIT;
                break;
            }
            string = v8_object_at(v8, second_halves.items[--second_halves.count]);
        } else if (string.type < layout->type.first_non_string &&
                   (string.type & REPRESENTATION_MASK) == CONS) {
            VECTOR_PUSH(&second_halves, string.address + layout->string.second);
            string = v8_object_at(v8, string.address + layout->string.first);
        } else {
            is_readable = false;
            break;
        }
    }
    VECTOR_DEINIT(&second_halves);
    buffer_append_string(text, is_whole ? "" : "...");
    return is_readable;
}

const char *v8_string(const struct v8 *v8, struct v8_object string, struct arena *arena)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    return append_string(v8, string, &text) && text.count > 0
               ? arena_text(arena, text.items, text.count)
               : NULL;
}

uint64_t v8_shared_at(const struct v8 *v8, uint64_t address)
{
    const struct v8_layout *layout = &v8->layout;
    uint64_t value = peek_word(v8->memory, address);
    /* The collector may not have filled the new copy yet. The old one has lost only its map. */
    if (value % V8_WORD == HEAP_OBJECT_TAG &&
        is_forwarding_address(peek_word(v8->memory, value - HEAP_OBJECT_TAG))) {
        uint64_t shared =
            v8_member(v8, value - HEAP_OBJECT_TAG, layout->function.shared, layout->type.shared);
        if (shared) {
            return shared;
        }
    }
    struct v8_object function = v8_object_of(v8, value);
    return function.type >= layout->type.first_function &&
                   function.type <= layout->type.last_function
               ? v8_member(v8, function.address, layout->function.shared, layout->type.shared)
               : 0;
}

uint64_t v8_script_of(const struct v8 *v8, uint64_t shared)
{
    const struct v8_layout *layout = &v8->layout;
    struct v8_object script = v8_object_at(v8, shared + layout->shared.script);
    if (script.type == layout->type.debug_info) {
        return v8_member(v8, script.address, layout->debug.script, layout->type.script);
    }
    return script.type == layout->type.script ? script.address : 0;
}

static uint64_t bytecode_in(const struct v8 *v8, struct v8_object data)
{
    const struct v8_layout *layout = &v8->layout;
    if (data.type == layout->type.interpreter_data) {
        data = v8_object_at(v8, data.address + layout->debug.interpreter_bytecode);
    }
    return data.type == layout->type.bytecode ? data.address : 0;
}

uint64_t v8_baseline_bytecode(const struct v8 *v8, uint64_t code)
{
    return bytecode_in(v8, v8_object_at(v8, code + v8->layout.code.deoptimization));
}

uint64_t v8_bytecode_of(const struct v8 *v8, uint64_t shared)
{
    struct v8_object data = v8_object_at(v8, shared + v8->layout.shared.data);
    /* Baseline code takes the bytecode's place. */
    return data.type == v8->layout.type.code ? v8_baseline_bytecode(v8, data.address)
                                             : bytecode_in(v8, data);
}
