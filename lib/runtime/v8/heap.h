/* V8's objects, arrays and strings. */
#pragma once

#include "runtime/interpreter.h"
#include "runtime/v8/v8.h"

enum { V8_NO_TYPE = 0xffff };

struct v8_object {
    uint64_t address;
    uint64_t type; /* V8_NO_TYPE for a Smi, and for what cannot be read */
};

/* Takes a strong or a weak pointer, and follows an object that the collector is moving. */
struct v8_object v8_object_of(const struct v8 *v8, uint64_t value);
/* The object that the word at `address` points to. */
struct v8_object v8_object_at(const struct v8 *v8, uint64_t address);
/* A member of an object, if it has this type. */
uint64_t v8_member(const struct v8 *v8, uint64_t object, uint64_t offset, uint64_t type);
/* False if the word there is no Smi. */
bool v8_smi_at(const struct v8 *v8, uint64_t address, int32_t *value);

/* The address of an array's item; zero if the index is past its end. */
uint64_t v8_item_address(const struct v8 *v8, uint64_t array, uint64_t index);
/* The contents of the byte array that the word at `address` points to; no address if it is none. */
struct extent v8_byte_array_at(const struct v8 *v8, uint64_t address);
/* Replaces the buffer's contents with up to `limit` bytes. The cursor is failed if the read is. */
struct cursor v8_read_bytes(const struct v8 *v8, struct extent extent, uint64_t limit,
                            struct buffer *buffer);

/* Where a string that is in one piece has its characters. False for any other. */
bool v8_flat_string(const struct v8 *v8, struct v8_object string, struct interpreter_string *flat);
/* As UTF-8. A very long one is cut, and ends with "...". NULL if it is empty, or no string. */
const char *v8_string(const struct v8 *v8, struct v8_object string, struct arena *arena);

/* The SharedFunctionInfo of the function that the word at `address` points to. */
uint64_t v8_shared_at(const struct v8 *v8, uint64_t address);
/* Zero for a builtin. */
uint64_t v8_script_of(const struct v8 *v8, uint64_t shared);
uint64_t v8_bytecode_of(const struct v8 *v8, uint64_t shared);
/* What a Code object of baseline code was compiled from. */
uint64_t v8_baseline_bytecode(const struct v8 *v8, uint64_t code);
