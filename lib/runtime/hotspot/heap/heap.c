#include "runtime/hotspot/heap/heap.h"

#include "base/text.h"
#include "runtime/hotspot/heap/zgc.h"
#include "runtime/hotspot/vm/method.h"

enum { MARK_SIZE = 8, ARRAY_ITEMS = 4, DEPTH_LIMIT = 64, FIELD_LIMIT = 256 };

#define THREAD "java/lang/Thread"
#define CONTINUATION "jdk/internal/vm/Continuation"
#define CHUNK "jdk/internal/vm/StackChunk"

static const struct {
    const char *class, *name;
    uint8_t size; /* of an integer */
} fields[FIELD_COUNT] = {
    [FIELD_THREAD_NAME] = {THREAD, "name", 0},
    [FIELD_THREAD_ID] = {THREAD, "tid", 8},
    [FIELD_THREAD_STATUS] = {THREAD, "threadStatus", 4},
    [FIELD_THREAD_HOLDER] = {THREAD, "holder", 0},
    [FIELD_THREAD_BLOCKER] = {THREAD, "parkBlocker", 0},
    [FIELD_THREAD_NATIVE] = {THREAD, "eetop", 8},
    [FIELD_THREAD_CONTINUATION] = {THREAD, "cont", 0},
    [FIELD_HOLDER_STATUS] = {THREAD "$FieldHolder", "threadStatus", 4},
    [FIELD_VIRTUAL_CARRIER] = {"java/lang/VirtualThread", "carrierThread", 0},
    [FIELD_STRING_VALUE] = {"java/lang/String", "value", 0},
    [FIELD_STRING_CODER] = {"java/lang/String", "coder", 1},
    [FIELD_LOCK_OWNER] = {"java/util/concurrent/locks/AbstractOwnableSynchronizer",
                          "exclusiveOwnerThread", 0},
    [FIELD_CONTINUATION_PARENT] = {CONTINUATION, "parent", 0},
    [FIELD_CONTINUATION_TAIL] = {CONTINUATION, "tail", 0},
    [FIELD_CHUNK_PARENT] = {CHUNK, "parent", 0},
    [FIELD_CHUNK_SIZE] = {CHUNK, "size", 4},
    [FIELD_CHUNK_SP] = {CHUNK, "sp", 4},
    [FIELD_CHUNK_BOTTOM] = {CHUNK, "bottom", 4},
};

/* The offsets of the fields that a class has, and zero for the others. */
struct java_class {
    uint32_t offsets[FIELD_COUNT];
};

struct field_scan {
    struct hotspot *vm;
    struct probe probe;
    const char *class_name;
    uint64_t pool;
    struct java_class *result;
};

static void note_field(struct field_scan *scan, uint32_t name_index, uint32_t offset)
{
    const char *name = hotspot_pool_symbol(scan->vm, scan->pool, name_index);
    for (size_t i = 0; name && !scan->probe.failed && i < FIELD_COUNT; i++) {
        if (strcmp(fields[i].name, name) == 0 && strcmp(fields[i].class, scan->class_name) == 0) {
            scan->result->offsets[i] = offset;
        }
    }
}

/* Up to JDK 20: six 16-bit numbers for each field. */
static void scan_field_array(struct field_scan *scan, uint64_t class)
{
    enum { ENTRY_SIZE = 12, NAME = 2, TAGGED_OFFSET = 8, TAG_BITS = 2 };
    const struct hotspot_layout *layout = &scan->vm->layout;
    uint64_t entry = probe_word(&scan->probe, class + layout->class.fields) + ARRAY_ITEMS;
    uint64_t count = probe_unsigned(&scan->probe, class + layout->class.field_count, 2);
    for (uint64_t i = 0; i < min_u64(count, FIELD_LIMIT); i++, entry += ENTRY_SIZE) {
        uint32_t name = (uint32_t)probe_unsigned(&scan->probe, entry + NAME, 2);
        note_field(scan, name, probe_u32(&scan->probe, entry + TAGGED_OFFSET) >> TAG_BITS);
    }
}

/* Since: two counts, then five numbers for each field, and one more for each of three flags. */
static void scan_field_stream(struct field_scan *scan, uint64_t class)
{
    enum { NAME, SIGNATURE, OFFSET, ACCESS, FLAGS, NUMBER_COUNT, FLAGS_WITH_A_NUMBER = 0x15 };
    struct hotspot *vm = scan->vm;
    uint64_t at = probe_word(&scan->probe, class + vm->layout.class.field_stream) + ARRAY_ITEMS;
    uint64_t count = hotspot_unsigned5(vm, &scan->probe, &at);
    hotspot_unsigned5(vm, &scan->probe, &at);
    for (uint64_t i = 0; i < min_u64(count, FIELD_LIMIT); i++) {
        uint32_t numbers[NUMBER_COUNT];
        for (size_t n = 0; n < NUMBER_COUNT; n++) {
            numbers[n] = hotspot_unsigned5(vm, &scan->probe, &at);
        }
        for (int extra = __builtin_popcount(numbers[FLAGS] & FLAGS_WITH_A_NUMBER); extra > 0;
             extra--) {
            hotspot_unsigned5(vm, &scan->probe, &at);
        }
        note_field(scan, numbers[NAME], numbers[OFFSET]);
    }
}

static const char *internal_name(struct hotspot *vm, uint64_t class)
{
    return hotspot_symbol(vm, hotspot_word(vm, class + vm->layout.class.name));
}

static void add_declared_fields(struct hotspot *vm, uint64_t class, struct java_class *result)
{
    const char *name = internal_name(vm, class);
    bool wanted = false;
    for (size_t i = 0; name && i < FIELD_COUNT; i++) {
        wanted = wanted || strcmp(fields[i].class, name) == 0;
    }
    if (wanted) {
        uint64_t pool = hotspot_word(vm, class + vm->layout.class.pool);
        struct field_scan scan = {vm, hotspot_probe(vm), name, pool, result};
        (layout_has(vm->layout.class.field_stream) ? scan_field_stream : scan_field_array)(&scan,
                                                                                           class);
    }
}

static const struct java_class *class_at(struct hotspot *vm, uint64_t class)
{
    void **cached = map_slot(&vm->classes, class);
    if (!*cached) {
        *cached = ARENA_NEW(&vm->arena, struct java_class, 1);
        for (unsigned depth = 0; class && depth < DEPTH_LIMIT; depth++) {
            add_declared_fields(vm, class, *cached);
            class = hotspot_word(vm, class + vm->layout.class.super);
        }
    }
    return *cached;
}

uint64_t hotspot_class_of(struct hotspot *vm, uint64_t object)
{
    const struct hotspot_globals *globals = &vm->globals;
    struct probe probe = {vm->memory, .failed = object == 0};
    if (!globals->compressed_classes) {
        return probe_word(&probe, object + MARK_SIZE);
    }
    uint64_t narrow = globals->compact_headers
                          ? probe_word(&probe, object) >> vm->layout.heap.mark_class_shift
                          : probe_u32(&probe, object + MARK_SIZE);
    return narrow ? globals->class_base + (narrow << globals->class_shift) : 0;
}

static uint64_t wide_reference_at(struct hotspot *vm, uint64_t address)
{
    uint64_t pointer = address ? hotspot_word(vm, address) : 0;
    return pointer && vm->globals.zgc ? hotspot_zgc_resolve(vm, pointer) : pointer;
}

uint64_t hotspot_root(struct hotspot *vm, uint64_t address)
{
    /* Later releases keep their references in one place, and point to them. */
    return wide_reference_at(vm, layout_has(vm->layout.heap.handle) ? hotspot_word(vm, address)
                                                                    : address);
}

uint64_t hotspot_field(struct hotspot *vm, uint64_t object, enum java_field field)
{
    uint32_t offset = class_at(vm, hotspot_class_of(vm, object))->offsets[field];
    return offset ? object + offset : 0;
}

uint64_t hotspot_object_field(struct hotspot *vm, uint64_t object, enum java_field field)
{
    uint64_t address = hotspot_field(vm, object, field);
    if (!vm->globals.compressed_oops) {
        return wide_reference_at(vm, address);
    }
    uint64_t narrow = address ? peek_unsigned(vm->memory, address, 4) : 0;
    return narrow ? vm->globals.oop_base + (narrow << vm->globals.oop_shift) : 0;
}

uint64_t hotspot_integer_field(struct hotspot *vm, uint64_t object, enum java_field field)
{
    uint64_t address = hotspot_field(vm, object, field);
    return address ? peek_unsigned(vm->memory, address, fields[field].size) : 0;
}

/* The first items of a byte[] or a char[]. */
static struct bytes read_array(struct hotspot *vm, uint64_t array, size_t item_size)
{
    enum { SIZE_LIMIT = 2 * KIB, LENGTH_SIZE = 4, FIRST_RELEASE_WITHOUT_PADDING = 23 };
    const struct hotspot_globals *globals = &vm->globals;
    size_t class_size = globals->compact_headers ? 0 : globals->compressed_classes ? 4 : WORD;
    uint64_t length = array + MARK_SIZE + class_size;
    uint64_t items = length + LENGTH_SIZE;
    if (vm->layout.release < FIRST_RELEASE_WITHOUT_PADDING) {
        items = align_up(items, WORD);
    }
    size_t size = min_u64(peek_unsigned(vm->memory, length, LENGTH_SIZE) * item_size, SIZE_LIMIT);
    return memory_copy(vm->memory, &vm->arena, items, size);
}

const char *hotspot_string(struct hotspot *vm, struct arena *arena, uint64_t object)
{
    uint64_t array = hotspot_object_field(vm, object, FIELD_STRING_VALUE);
    const char *type = array ? internal_name(vm, hotspot_class_of(vm, array)) : NULL;
    if (!type || (strcmp(type, "[B") != 0 && strcmp(type, "[C") != 0)) {
        return NULL;
    }
    bool has_chars = type[1] == 'C';
    bool is_utf16 = has_chars || hotspot_integer_field(vm, object, FIELD_STRING_CODER);
    struct bytes items = read_array(vm, array, has_chars ? 2 : 1);
    vm->text.count = 0;
    if (is_utf16) {
        text_append_utf16(&vm->text, items, vm->memory->encoding.big_endian);
    }
    for (size_t i = 0; !is_utf16 && i < items.size; i++) {
        text_append_code_point(&vm->text, items.data[i]);
    }
    return vm->text.count ? arena_string(arena, buffer_string(&vm->text)) : NULL;
}
