/*
 * Objects on the Java heap. A collector may be copying them, so a reference is followed to where
 * the object is now. What is null or cannot be read gives a null object, zero or NULL.
 */
#pragma once

#include "runtime/hotspot/heap/fields.h"

/* The low bits of an object's first word, its mark: oops/markWord.hpp, JDK 8 to 25. */
enum { MARK_LOCK_MASK = 3, MARK_UNLOCKED = 1, MARK_HAS_MONITOR = 2, MARK_FORWARDED = 3 };

struct java_object {
    uint64_t address;         /* zero for null */
    struct java_class *class; /* never NULL */
};

/* The object that is, or was until a moment ago, at `address`. */
struct java_object hotspot_object(struct hotspot *vm, uint64_t address);

/* These two read no class, and so add nothing to the VM's caches. */
/* Where the reference that lies on the heap at `address` leads. */
uint64_t hotspot_reference_at(struct hotspot *vm, uint64_t address);
/* The same for a field of one of the VM's own structures. */
uint64_t hotspot_root_at(struct hotspot *vm, uint64_t address);

static inline struct java_object hotspot_root(struct hotspot *vm, uint64_t address)
{
    return hotspot_object(vm, hotspot_root_at(vm, address));
}

static inline size_t hotspot_reference_size(const struct hotspot *vm)
{
    return vm->globals.compressed_oops ? 4 : WORD;
}

static inline uint64_t hotspot_decompress(const struct hotspot *vm, uint32_t narrow)
{
    return narrow ? vm->globals.oop_base + ((uint64_t)narrow << vm->globals.oop_shift) : 0;
}

static inline bool hotspot_has_field(struct java_object object, enum java_field field)
{
    return object.class->fields[field].offset != 0;
}

/* Where the field's reference leads, without reading the object there. */
uint64_t hotspot_get_reference(struct hotspot *vm, struct java_object object,
                               enum java_field field);
struct java_object hotspot_get_object(struct hotspot *vm, struct java_object object,
                                      enum java_field field);
uint64_t hotspot_get_integer(struct hotspot *vm, struct java_object object, enum java_field field);
/* The address of the java.lang.Class, and of a static field in it. */
uint64_t hotspot_mirror(struct hotspot *vm, uint64_t class);
uint64_t hotspot_static_field(struct hotspot *vm, uint64_t class, const char *name);

struct java_array {
    uint64_t items;
    uint32_t length;
};

/* Empty unless the object is an array. */
struct java_array hotspot_array(struct hotspot *vm, struct java_object object, size_t item_size);

/* Puts the first `limit` characters of a String in `vm->text`, as UTF-8. False if it cannot. */
bool hotspot_read_string(struct hotspot *vm, struct java_object string, size_t limit, bool *is_cut);
/* The String in a field, cut short if it is very long. NULL if it is empty. */
const char *hotspot_get_string(struct hotspot *vm, struct arena *arena, struct java_object object,
                               enum java_field field);
