/*
 * Classes, and where their fields are. Only the fields listed here are ever read, and each only
 * from an object of the right class, so that no application data enters a snapshot unasked.
 */
#pragma once

#include "runtime/hotspot/vm/vm.h"

enum java_field {
    FIELD_THREAD_NAME,
    FIELD_THREAD_ID,
    FIELD_THREAD_STATUS,
    FIELD_THREAD_HOLDER,
    FIELD_THREAD_BLOCKER,
    FIELD_THREAD_NATIVE,
    FIELD_THREAD_CONTINUATION,
    FIELD_THREAD_SCOPES,
    FIELD_VIRTUAL_CARRIER,
    FIELD_VIRTUAL_STATE,
    FIELD_VIRTUAL_CONTINUATION,
    FIELD_VIRTUAL_WAITER,
    FIELD_STRING_VALUE,
    FIELD_STRING_CODER,
    FIELD_BOX_VALUE,
    FIELD_ENUM_NAME,
    FIELD_LOCK_OWNER,
    FIELD_CONTINUATION_PARENT,
    FIELD_CONTINUATION_CHILD,
    FIELD_CONTINUATION_TAIL,
    FIELD_CHUNK_PARENT,
    FIELD_CHUNK_SIZE,
    FIELD_CHUNK_SP,
    FIELD_CHUNK_BOTTOM,
    FIELD_CHUNK_ARGUMENTS,
    FIELD_CHUNK_FLAGS,
    FIELD_CHUNK_PC,
    FIELD_REFERENT,
    FIELD_CONTAINER_THREADS,
    FIELD_SCOPE_PREVIOUS,
    FIELD_SCOPE_FLOCK,
    FIELD_SET_MAP,
    FIELD_MAP_TABLE,
    FIELD_MAP_NEXT_TABLE,
    FIELD_NODE_HASH,
    FIELD_NODE_KEY,
    FIELD_NODE_NEXT,
    FIELD_TREE_FIRST,
    JAVA_FIELD_COUNT,
};

struct java_class {
    uint64_t address;          /* of the Klass */
    const char *internal_name; /* "java/lang/String" or "[I"; NULL if it is no class */
    const char *name;          /* set by hotspot_name_of_class */
    uint32_t instance_size;    /* only for virtual threads and stack chunks */
    char box_type;             /* 'I' for Integer, and so on */
    struct {
        uint32_t offset; /* zero for a field that the class lacks */
        uint8_t size;    /* of an integer */
    } fields[JAVA_FIELD_COUNT];
};

/* Never NULL: what is no class has no name and no fields. */
struct java_class *hotspot_class(struct hotspot *vm, uint64_t address);
/* As Java spells it, or NULL. The first call's arena must outlast the VM's caches. */
const char *hotspot_name_of_class(struct hotspot *vm, struct arena *arena,
                                  struct java_class *class);

bool hotspot_is_initialized(const struct hotspot *vm, uint64_t class);

/* The offset of a field that the class itself declares, or zero. A static one is in its mirror. */
uint32_t hotspot_field_offset(struct hotspot *vm, uint64_t class, const char *name);
