/*
 * Reads variable-length data in order, straight from memory, so that a recorder keeps no more than
 * was used. As with a cursor, a failure is sticky and yields zero.
 */
#pragma once

#include "memory/memory.h"

struct scanner {
    struct probe probe;
    uint64_t address, end;
};

static inline struct scanner scanner_over(struct memory *memory, uint64_t address, uint64_t size)
{
    return (struct scanner){{memory, address + size < address}, address, address + size};
}

static inline bool scanner_failed(const struct scanner *scanner)
{
    return scanner->probe.failed;
}

static inline void scanner_fail(struct scanner *scanner)
{
    scanner->probe.failed = true;
}

static inline uint64_t scanner_left(const struct scanner *scanner)
{
    return scanner_failed(scanner) ? 0 : scanner->end - scanner->address;
}

void scanner_skip(struct scanner *scanner, uint64_t size);
/* A scanner over the next `size` bytes, which this one steps past. */
struct scanner scanner_slice(struct scanner *scanner, uint64_t size);
uint64_t scanner_unsigned(struct scanner *scanner, size_t size);

static inline uint8_t scanner_u8(struct scanner *scanner)
{
    return (uint8_t)scanner_unsigned(scanner, 1);
}

/* ECMA-335's compressed integer, with the five-byte form that AOT images add. */
uint32_t scanner_packed(struct scanner *scanner);
int32_t scanner_packed_signed(struct scanner *scanner);
void scanner_skip_packed(struct scanner *scanner, uint64_t count);
uint32_t scanner_uleb128(struct scanner *scanner);
int32_t scanner_sleb128(struct scanner *scanner);
/* A copy of all that is left, or no bytes if that is over `limit`. */
struct bytes scanner_copy(struct scanner scanner, struct arena *arena, size_t limit);

/* So that a file is parsed in the same way. */
static inline struct memory scanner_memory_of(struct bytes contents)
{
    return memory_of_bytes(0, contents, LITTLE_ENDIAN_64);
}
