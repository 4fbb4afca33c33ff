/* Ruby's strings, symbols and classes. A function gives NULL or zero for any other object. */
#pragma once

#include "runtime/ruby/ruby.h"

/* include/ruby/internal/value_type.h */
enum ruby_type {
    RUBY_CLASS = 0x02,
    RUBY_MODULE = 0x03,
    RUBY_STRING = 0x05,
    RUBY_ARRAY = 0x07,
    RUBY_DATA = 0x0c,
    RUBY_INTERNAL = 0x1a,
};

/* Zero for a value that is no pointer. */
uint64_t ruby_flags(struct ruby_heap heap, uint64_t object);
bool ruby_is(struct ruby_heap heap, uint64_t object, enum ruby_type type);
uint64_t ruby_array_item(struct ruby_heap heap, uint64_t array, uint64_t index);
const char *ruby_string(struct ruby_heap heap, uint64_t string, struct arena *arena);
const char *ruby_id_name(struct ruby_heap heap, uint64_t id, struct arena *arena);
/* "Owner#" or "Owner.", as it stands before a method's name. Empty if the owner has no name. */
const char *ruby_owner_prefix(struct ruby_heap heap, uint64_t owner, struct arena *arena);
