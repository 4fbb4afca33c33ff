#include "runtime/hotspot/heap/fields.h"

#include "runtime/hotspot/vm/method.h"

/* An Array<u1> or Array<u2> starts with its length (oops/array.hpp). */
enum { ARRAY_ITEMS = 4, DEPTH_LIMIT = 64, FIELD_LIMIT = 256 };

#define THREAD "java/lang/Thread"
#define VIRTUAL "java/lang/VirtualThread"
#define CONTINUATION "jdk/internal/vm/Continuation"
#define CHUNK "jdk/internal/vm/StackChunk"
#define MAP "java/util/concurrent/ConcurrentHashMap"

/* From the sources of java.base in JDK 25. Those that the VM adds are in javaClasses.hpp. */
static const struct wanted_field {
    const char *class, *name;
    enum java_field field;
    uint8_t size;
    char box_type;
} wanted_fields[] = {
    {THREAD, "name", FIELD_THREAD_NAME, 0, 0},
    {THREAD, "tid", FIELD_THREAD_ID, 8, 0},
    {THREAD, "threadStatus", FIELD_THREAD_STATUS, 4, 0}, /* up to JDK 18 */
    {THREAD "$FieldHolder", "threadStatus", FIELD_THREAD_STATUS, 4, 0},
    {THREAD, "holder", FIELD_THREAD_HOLDER, 0, 0},
    {THREAD, "parkBlocker", FIELD_THREAD_BLOCKER, 0, 0},
    {THREAD, "eetop", FIELD_THREAD_NATIVE, 8, 0},
    {THREAD, "cont", FIELD_THREAD_CONTINUATION, 0, 0},
    {THREAD, "headStackableScopes", FIELD_THREAD_SCOPES, 0, 0},
    {VIRTUAL, "carrierThread", FIELD_VIRTUAL_CARRIER, 0, 0},
    {VIRTUAL, "state", FIELD_VIRTUAL_STATE, 4, 0},
    {VIRTUAL, "cont", FIELD_VIRTUAL_CONTINUATION, 0, 0},
    {VIRTUAL, "objectWaiter", FIELD_VIRTUAL_WAITER, 8, 0},
    {"java/lang/String", "value", FIELD_STRING_VALUE, 0, 0},
    {"java/lang/String", "coder", FIELD_STRING_CODER, 1, 0},
    {"java/lang/Boolean", "value", FIELD_BOX_VALUE, 1, 'Z'},
    {"java/lang/Byte", "value", FIELD_BOX_VALUE, 1, 'B'},
    {"java/lang/Character", "value", FIELD_BOX_VALUE, 2, 'C'},
    {"java/lang/Short", "value", FIELD_BOX_VALUE, 2, 'S'},
    {"java/lang/Integer", "value", FIELD_BOX_VALUE, 4, 'I'},
    {"java/lang/Long", "value", FIELD_BOX_VALUE, 8, 'J'},
    {"java/lang/Float", "value", FIELD_BOX_VALUE, 4, 'F'},
    {"java/lang/Double", "value", FIELD_BOX_VALUE, 8, 'D'},
    {"java/lang/Enum", "name", FIELD_ENUM_NAME, 0, 0},
    {"java/util/concurrent/locks/AbstractOwnableSynchronizer", "exclusiveOwnerThread",
     FIELD_LOCK_OWNER, 0, 0},
    {CONTINUATION, "parent", FIELD_CONTINUATION_PARENT, 0, 0},
    {CONTINUATION, "child", FIELD_CONTINUATION_CHILD, 0, 0},
    {CONTINUATION, "tail", FIELD_CONTINUATION_TAIL, 0, 0},
    {CHUNK, "parent", FIELD_CHUNK_PARENT, 0, 0},
    {CHUNK, "size", FIELD_CHUNK_SIZE, 4, 0},
    {CHUNK, "sp", FIELD_CHUNK_SP, 4, 0},
    {CHUNK, "bottom", FIELD_CHUNK_BOTTOM, 4, 0},
    {CHUNK, "argsize", FIELD_CHUNK_ARGUMENTS, 4, 0}, /* JDK 21.0.2 has this for `bottom` */
    {CHUNK, "pc", FIELD_CHUNK_PC, 8, 0},
    {CHUNK, "flags", FIELD_CHUNK_FLAGS, 1, 0},
    {"java/lang/ref/Reference", "referent", FIELD_REFERENT, 0, 0},
    {"java/util/concurrent/ThreadPerTaskExecutor", "threads", FIELD_CONTAINER_THREADS, 0, 0},
    {"jdk/internal/vm/SharedThreadContainer", "virtualThreads", FIELD_CONTAINER_THREADS, 0, 0},
    {"jdk/internal/misc/ThreadFlock", "threads", FIELD_CONTAINER_THREADS, 0, 0},
    {"jdk/internal/misc/ThreadFlock$ThreadContainerImpl", "flock", FIELD_SCOPE_FLOCK, 0, 0},
    {"jdk/internal/vm/StackableScope", "previous", FIELD_SCOPE_PREVIOUS, 0, 0},
    {MAP "$CollectionView", "map", FIELD_SET_MAP, 0, 0},
    {MAP, "table", FIELD_MAP_TABLE, 0, 0},
    {MAP, "nextTable", FIELD_MAP_NEXT_TABLE, 0, 0},
    {MAP "$ForwardingNode", "nextTable", FIELD_MAP_NEXT_TABLE, 0, 0},
    {MAP "$Node", "hash", FIELD_NODE_HASH, 4, 0},
    {MAP "$Node", "key", FIELD_NODE_KEY, 0, 0},
    {MAP "$Node", "next", FIELD_NODE_NEXT, 0, 0},
    {MAP "$TreeBin", "first", FIELD_TREE_FIRST, 0, 0},
};

/* The fields that one class declares. */
struct declared_fields {
    size_t count;
    struct {
        const char *name;
        uint32_t offset;
    } items[FIELD_LIMIT];
};

static void add_field(struct declared_fields *fields, const struct probe *probe, const char *name,
                      uint32_t offset)
{
    if (name && !probe->failed) {
        fields->items[fields->count].name = name;
        fields->items[fields->count++].offset = offset;
    }
}

/* oops/fieldInfo.hpp, JDK 8 to 20: six 16-bit numbers for each field. */
static void read_field_array(struct hotspot *vm, uint64_t class, struct declared_fields *fields)
{
    enum { ENTRY_SIZE = 12, NAME = 2, TAGGED_OFFSET = 8, TAG_BITS = 2 };
    const struct hotspot_layout *layout = &vm->layout;
    struct probe probe = hotspot_probe(vm);
    uint64_t pool = probe_word(&probe, class + layout->class.pool);
    uint64_t entry = probe_word(&probe, class + layout->class.fields) + ARRAY_ITEMS;
    uint64_t count = probe_unsigned(&probe, class + layout->class.field_count, 2);
    for (uint64_t i = 0; i < min_u64(count, FIELD_LIMIT); i++, entry += ENTRY_SIZE) {
        uint32_t name = (uint32_t)probe_unsigned(&probe, entry + NAME, 2);
        uint32_t offset = probe_u32(&probe, entry + TAGGED_OFFSET) >> TAG_BITS;
        add_field(fields, &probe, hotspot_pool_symbol(vm, pool, name), offset);
    }
}

/*
 * oops/fieldInfo.inline.hpp, JDK 21 to 25: the counts of declared fields and of those that the VM
 * adds, then five numbers for each field, and one more for each of three flags.
 */
static void read_field_stream(struct hotspot *vm, uint64_t class, struct declared_fields *fields)
{
    enum { NAME, SIGNATURE, OFFSET, ACCESS, FLAGS, NUMBER_COUNT, FLAGS_WITH_A_NUMBER = 0x15 };
    const struct hotspot_layout *layout = &vm->layout;
    struct probe probe = hotspot_probe(vm);
    uint64_t pool = probe_word(&probe, class + layout->class.pool);
    uint64_t at = probe_word(&probe, class + layout->class.field_stream) + ARRAY_ITEMS;
    uint64_t declared = hotspot_unsigned5(vm, &probe, &at);
    uint64_t count = declared + hotspot_unsigned5(vm, &probe, &at);
    for (uint64_t i = 0; i < min_u64(count, FIELD_LIMIT) && !probe.failed; i++) {
        uint32_t numbers[NUMBER_COUNT];
        for (size_t n = 0; n < NUMBER_COUNT; n++) {
            numbers[n] = hotspot_unsigned5(vm, &probe, &at);
        }
        for (int extra = __builtin_popcount(numbers[FLAGS] & FLAGS_WITH_A_NUMBER); extra > 0;
             extra--) {
            hotspot_unsigned5(vm, &probe, &at);
        }
        uint64_t predefined = layout->symbol.predefined + (uint64_t)numbers[NAME] * WORD;
        const char *name = i < declared ? hotspot_pool_symbol(vm, pool, numbers[NAME])
                                        : hotspot_symbol(vm, hotspot_word(vm, predefined));
        add_field(fields, &probe, name, numbers[OFFSET]);
    }
}

static void read_fields(struct hotspot *vm, uint64_t class, struct declared_fields *fields)
{
    fields->count = 0;
    (layout_has(vm->layout.class.field_stream) ? read_field_stream : read_field_array)(vm, class,
                                                                                       fields);
}

static uint32_t offset_of(const struct declared_fields *fields, const char *name)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (strcmp(fields->items[i].name, name) == 0) {
            return fields->items[i].offset;
        }
    }
    return 0;
}

uint32_t hotspot_field_offset(struct hotspot *vm, uint64_t class, const char *name)
{
    struct declared_fields fields;
    read_fields(vm, class, &fields);
    return offset_of(&fields, name);
}

static void add_declared_fields(struct hotspot *vm, uint64_t class, struct java_class *result)
{
    const char *name = hotspot_internal_name(vm, class);
    struct declared_fields fields;
    fields.count = 0;
    for (size_t i = 0; name && i < COUNT_OF(wanted_fields); i++) {
        const struct wanted_field *wanted = &wanted_fields[i];
        if (strcmp(wanted->class, name) != 0) {
            continue;
        }
        if (fields.count == 0) {
            read_fields(vm, class, &fields);
        }
        result->fields[wanted->field].offset = offset_of(&fields, wanted->name);
        result->fields[wanted->field].size = wanted->size;
        if (wanted->box_type) {
            result->box_type = wanted->box_type;
        }
    }
}

static struct java_class *read_class(struct hotspot *vm, uint64_t address)
{
    struct java_class *class = ARENA_NEW(&vm->arena, struct java_class, 1);
    class->address = address;
    class->internal_name = address ? hotspot_internal_name(vm, address) : NULL;
    for (unsigned depth = 0; class->internal_name && address && depth < DEPTH_LIMIT; depth++) {
        add_declared_fields(vm, address, class);
        address = hotspot_word(vm, address + vm->layout.class.super);
    }
    if (class->fields[FIELD_CHUNK_SIZE].offset || class->fields[FIELD_VIRTUAL_STATE].offset) {
        /* Its low bit is a flag (Klass::layout_helper in oops/klass.hpp). */
        uint64_t size =
            peek_unsigned(vm->memory, class->address + vm->layout.class.instance_size, 4);
        class->instance_size = (uint32_t)align_down(size, WORD);
    }
    return class;
}

struct java_class *hotspot_class(struct hotspot *vm, uint64_t address)
{
    void **cached = address_cache_slot(&vm->classes, address);
    if (!*cached) {
        *cached = read_class(vm, address);
    }
    return *cached;
}

const char *hotspot_name_of_class(struct hotspot *vm, struct arena *arena, struct java_class *class)
{
    if (!class->name && class->internal_name) {
        class->name = hotspot_class_name(vm, arena, class->address);
    }
    return class->name;
}

bool hotspot_is_initialized(const struct hotspot *vm, uint64_t class)
{
    return peek_unsigned(vm->memory, class + vm->layout.class.state, 1) ==
           vm->layout.class.initialized;
}
