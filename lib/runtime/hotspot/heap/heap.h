/*
 * Objects on the Java heap. Only the fields listed here are ever read, and each only from an object
 * whose header shows it to be of the right class, so that no application data enters a snapshot.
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
    FIELD_HOLDER_STATUS,
    FIELD_VIRTUAL_CARRIER,
    FIELD_STRING_VALUE,
    FIELD_STRING_CODER,
    FIELD_LOCK_OWNER,
    FIELD_CONTINUATION_PARENT,
    FIELD_CONTINUATION_TAIL,
    FIELD_CHUNK_PARENT,
    FIELD_CHUNK_SIZE,
    FIELD_CHUNK_SP,
    FIELD_CHUNK_BOTTOM,
    FIELD_COUNT,
};

/* All of these return zero, or NULL, for a null or unreadable object. */

/* The object that a field of one of the VM's own structures refers to. */
uint64_t hotspot_root(struct hotspot *vm, uint64_t address);
uint64_t hotspot_class_of(struct hotspot *vm, uint64_t object);
/* The address of the field, if the object has it. */
uint64_t hotspot_field(struct hotspot *vm, uint64_t object, enum java_field field);
uint64_t hotspot_object_field(struct hotspot *vm, uint64_t object, enum java_field field);
uint64_t hotspot_integer_field(struct hotspot *vm, uint64_t object, enum java_field field);
/* A java.lang.String as UTF-8, cut short if it is very long. */
const char *hotspot_string(struct hotspot *vm, struct arena *arena, uint64_t object);
