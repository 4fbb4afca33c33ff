/*
 * WebAssembly code lies outside the heap. A frame holds its instance, which leads to the module's
 * NativeModule. That owns a WasmCode for each compiled function, in a std::map by address, and the
 * newest in a vector. Names are in the module's own bytes.
 */
#include "runtime/v8/wasm.h"

#include "runtime/v8/heap.h"
#include "runtime/v8/positions.h"

#include <stdio.h>

/* The red-black tree of libstdc++, in bits/stl_tree.h. */
enum { NODE_LEFT = 16, NODE_RIGHT = 24, NODE_KEY = 32, NODE_VALUE = 40, TREE_DEPTH_LIMIT = 64 };
/* The WebAssembly specification, and its appendix on the name section. */
enum { MODULE_HEADER_SIZE = 8, CUSTOM_SECTION = 0, FUNCTION_NAMES = 1, SECTION_LIMIT = 1024 };
enum { NEW_CODE_LIMIT = MIB, NAMES_SIZE_LIMIT = 64 * MIB, HEADER_SIZE_LIMIT = 16 };
/* WasmCode::GetInliningPosition: a function's index, whether by a tail call, the call's position.
 */
enum { INLINING_TAIL_CALL = 4, INLINING_POSITION = 5, INLINING_SIZE = 13 };

struct wasm_search {
    const struct v8 *v8;
    uint64_t native_module;
    uint64_t wanted; /* an address, or a function's index */
};

static bool code_holds(struct memory *memory, const struct wasm_search *search, uint64_t code)
{
    const struct v8_layout *layout = &search->v8->layout;
    return code && peek_word(memory, code) == search->native_module &&
           search->wanted - peek_word(memory, code + layout->wasm_code.start) <
               peek_unsigned(memory, code + layout->wasm_code.size, sizeof(int32_t));
}

static void find_code(struct target *target, UNUSED const struct module *module, void *context,
                      struct buffer *value)
{
    const struct wasm_search *search = context;
    const struct v8_layout *layout = &search->v8->layout;
    struct memory *memory = target->unrecorded;
    uint64_t code = 0;
    /* A mutex comes before these members. It is the C library's until V8 13. */
    uint64_t members = search->native_module +
                       (layout->version < V8_OF_NODE_24 ? search->v8->machine->mutex_excess : 0);
    uint64_t node = peek_word(memory, members + layout->wasm.code_tree);
    for (unsigned depth = 0; node && depth < TREE_DEPTH_LIMIT; depth++) {
        bool is_below = peek_word(memory, node + NODE_KEY) <= search->wanted;
        code = is_below ? peek_word(memory, node + NODE_VALUE) : code;
        node = peek_word(memory, node + (is_below ? NODE_RIGHT : NODE_LEFT));
    }
    uint64_t next = peek_word(memory, members + layout->wasm.new_code);
    uint64_t end = peek_word(memory, members + layout->wasm.new_code + V8_WORD);
    for (; !code_holds(memory, search, code); next += V8_WORD) {
        if (next >= end || end - next > (uint64_t)NEW_CODE_LIMIT * V8_WORD) {
            return;
        }
        code = peek_word(memory, next);
    }
    fact_append_u64(value, code);
}

/* Takes the first of the sections or subsections in `rest`. Returns its id, or -1. */
static int take_section(struct memory *memory, struct extent *rest, struct extent *contents)
{
    uint8_t raw[HEADER_SIZE_LIMIT];
    struct cursor header =
        memory_cursor(memory, rest->address, raw, min_u64(rest->size, sizeof(raw)));
    uint8_t id = cursor_u8(&header);
    uint64_t size = cursor_uleb128(&header);
    if (header.failed || size > rest->size - header.offset) {
        return -1;
    }
    *contents = (struct extent){rest->address + header.offset, size};
    *rest = (struct extent){contents->address + size, rest->size - header.offset - size};
    return id;
}

static struct extent find_function_names(struct memory *memory, struct extent rest)
{
    static const char title[] = "\4name";
    struct extent contents;
    bool is_inside = false;
    for (int id, count = 0;
         count < SECTION_LIMIT && (id = take_section(memory, &rest, &contents)) >= 0; count++) {
        if (is_inside && id == FUNCTION_NAMES) {
            return contents;
        }
        if (!is_inside && id == CUSTOM_SECTION && contents.size >= strlen(title) &&
            memory_equals(memory, contents.address, title, strlen(title))) {
            rest = (struct extent){contents.address + strlen(title), contents.size - strlen(title)};
            is_inside = true;
        }
    }
    return (struct extent){0};
}

static void find_name(struct target *target, UNUSED const struct module *module, void *context,
                      struct buffer *value)
{
    const struct wasm_search *search = context;
    struct memory *memory = target->unrecorded;
    uint64_t vector = peek_word(memory, search->native_module + search->v8->layout.wasm.bytes);
    struct extent bytes = {peek_word(memory, vector), peek_word(memory, vector + V8_WORD)};
    if (bytes.size < MODULE_HEADER_SIZE || !memory_equals(memory, bytes.address, "\0asm", 4)) {
        return;
    }
    struct extent names =
        find_function_names(memory, (struct extent){bytes.address + MODULE_HEADER_SIZE,
                                                    bytes.size - MODULE_HEADER_SIZE});
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct cursor list = cursor_over(
        memory_copy(memory, &arena, names.address, min_u64(names.size, NAMES_SIZE_LIMIT)),
        LITTLE_ENDIAN_64);
    for (cursor_uleb128(&list); cursor_more(&list);) {
        uint64_t index = cursor_uleb128(&list);
        struct bytes name = cursor_bytes(&list, cursor_uleb128(&list));
        if (index == search->wanted && !list.failed) {
            buffer_append(value, name.data, min_u64(name.size, INTERPRETER_NAME_LIMIT));
            return;
        }
    }
}

struct wasm_frame {
    struct wasm_search search;
    struct description *description;
    size_t index;
    uint64_t script;
    const char *file;
};

static void add_function(struct wasm_frame *frame, uint32_t function, int32_t offset,
                         unsigned flags)
{
    const struct v8 *v8 = frame->search.v8;
    struct arena *arena = frame->description->arena;
    int32_t id;
    v8_smi_at(v8, frame->script + v8->layout.script.id, &id);
    char key[64];
    snprintf(key, sizeof(key), "v8.wasm-name:%" PRIx64 ":%" PRIx32 ":%" PRIx32,
             frame->search.native_module, (uint32_t)id, function);
    frame->search.wanted = function;
    struct bytes name = target_fact(v8->target, NULL, key, find_name, &frame->search);
    struct managed_frame *managed = description_add(frame->description, frame->index, KIND_JS);
    managed->flags = flags;
    managed->site.function = name.size > 0
                                 ? arena_text(arena, name.data, name.size)
                                 : arena_printf(arena, "wasm-function[%" PRIu32 "]", function);
    managed->site.file = frame->file;
    managed->site.tier = "wasm";
    managed->site.bytecode_offset = offset;
}

/* The code's tables lie one after another: traps, relocations, positions, inlinings. */
static void add_functions(struct v8 *v8, struct wasm_frame *frame, uint64_t code, uint64_t address)
{
    const struct v8_layout *layout = &v8->layout;
    struct probe probe = {v8->memory, false};
    struct extent positions = {probe_word(&probe, code + layout->wasm_code.tables) +
                                   probe_u32(&probe, code + layout->wasm_code.traps_size) +
                                   probe_u32(&probe, code + layout->wasm_code.relocations_size),
                               probe_u32(&probe, code + layout->wasm_code.positions_size)};
    uint64_t inlinings_size = layout_has(layout->wasm_code.inlinings_size)
                                  ? probe_u32(&probe, code + layout->wasm_code.inlinings_size)
                                  : 0;
    uint32_t function = probe_u32(&probe, code + layout->wasm_code.index);
    uint64_t offset = address - probe_word(&probe, code + layout->wasm_code.start);
    struct v8_position position = v8_position_at(v8, positions, (int64_t)offset);
    bool is_gone = false; /* it left by a tail call */
    for (unsigned depth = 0; position.inlining >= 0 && depth < V8_INLINING_LIMIT; depth++) {
        uint64_t entry = (uint64_t)position.inlining * INLINING_SIZE;
        if (entry + INLINING_SIZE > inlinings_size) {
            break;
        }
        entry += positions.address + positions.size;
        if (!is_gone) {
            add_function(frame, probe_u32(&probe, entry), position.offset, MANAGED_INLINED);
        }
        is_gone = probe_unsigned(&probe, entry + INLINING_TAIL_CALL, 1);
        position = v8_position_of(probe_word(&probe, entry + INLINING_POSITION));
    }
    add_function(frame, function, position.offset,
                 position.inlining >= 0 ? MANAGED_APPROXIMATE : 0);
}

/* Fills in the script and the search, and returns the WasmCode or zero. */
static uint64_t locate(struct v8 *v8, uint64_t fp, uint64_t address, struct wasm_frame *frame)
{
    const struct v8_layout *layout = &v8->layout;
    uint64_t instance = v8_object_at(v8, v8_slot(fp, V8_FRAME_WASM_INSTANCE)).address;
    if (instance && layout_has(layout->wasm.instance_object)) {
        instance = v8_object_at(v8, instance + layout->wasm.instance_object).address;
    }
    uint64_t module =
        v8_member(v8, instance, layout->wasm.module_object, layout->type.wasm_module_object);
    frame->script = v8_member(v8, module, layout->wasm.script, layout->type.script);

    struct probe probe = {v8->memory, !frame->script};
    uint64_t managed = frame->script ? v8_object_at(v8, module + layout->wasm.managed).address : 0;
    uint64_t destructor = probe_word(&probe, managed + layout->wasm.foreign_address);
    uint64_t native_module =
        probe_word(&probe, probe_word(&probe, destructor + layout->wasm.shared_pointer));
    frame->search = (struct wasm_search){v8, native_module, address};
    if (!native_module) {
        return 0;
    }
    uint64_t code = fact_read_u64(
        target_changing_fact_at(v8->target, "v8.wasm", address, find_code, &frame->search));
    return code_holds(v8->memory, &frame->search, code) ? code : 0;
}

uint64_t v8_wasm_code_at(struct v8 *v8, uint64_t fp, uint64_t address)
{
    return locate(v8, fp, address, &(struct wasm_frame){0});
}

void v8_describe_wasm(struct v8 *v8, const struct frame *physical, size_t index,
                      struct description *description)
{
    const struct v8_layout *layout = &v8->layout;
    struct wasm_frame frame = {.description = description, .index = index};
    uint64_t address = frame_lookup_address(physical);
    uint64_t code = locate(v8, physical->fp, address, &frame);
    if (!code ||
        (int32_t)peek_unsigned(v8->memory, code + layout->wasm_code.index, sizeof(int32_t)) < 0) {
        description_add(description, index, KIND_JS)->site.tier = "wasm";
        return;
    }
    frame.file =
        v8_string(v8, v8_object_at(v8, frame.script + layout->script.name), description->arena);
    add_functions(v8, &frame, code, address);
}
