/*
 * The one way to read a target: N bytes at an address, or a failure. A live process, a core, a
 * stream and the recorder each embed a `struct memory` and supply `read`.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"

/* The unit of fetching and indexing. It divides the page size of every target. */
enum { MEMORY_PAGE_SIZE = 4096 };

/* How much of a range lies in its first page. */
static inline size_t memory_left_in_page(uint64_t address, uint64_t size)
{
    return min_u64(size, MEMORY_PAGE_SIZE - address % MEMORY_PAGE_SIZE);
}

struct extent {
    uint64_t address, size;
};

static inline bool extent_holds(struct extent extent, uint64_t address)
{
    return address - extent.address < extent.size;
}

enum memory_status {
    MEMORY_OK,
    MEMORY_UNMAPPED,     /* the target could not have read it either */
    MEMORY_NOT_CAPTURED, /* unknown: a sanity check that needs these bytes is skipped, not failed */
};

struct memory_piece {
    uint64_t address;
    uint8_t *buffer;
    size_t size;
};

struct memory {
    /* All or nothing. The range never wraps and is never empty. */
    enum memory_status (*read)(struct memory *memory, uint64_t address, void *buffer, size_t size);
    struct encoding encoding;
    /* Optional: bytes that may be read without a call. `read` points it near its last answer. */
    uint64_t window_address;
    struct bytes window;
    /* Optional: the lowest address from `address` up that is worth copying, or UINT64_MAX. */
    uint64_t (*next_held)(struct memory *memory, uint64_t address);
    /* Optional: memory_read_pieces, for a source that has a faster way than one at a time. */
    size_t (*read_pieces)(struct memory *memory, const struct memory_piece *pieces, size_t count);
};

static inline enum memory_status memory_fetch(struct memory *memory, uint64_t address, void *buffer,
                                              size_t size)
{
    uint64_t offset = address - memory->window_address;
    if (offset < memory->window.size && size <= memory->window.size - offset) {
        memcpy(buffer, memory->window.data + offset, size);
        return MEMORY_OK;
    }
    if (size == 0) {
        return MEMORY_OK;
    }
    return address + size < address ? MEMORY_UNMAPPED : memory->read(memory, address, buffer, size);
}

static inline bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    return memory_fetch(memory, address, buffer, size) == MEMORY_OK;
}

/* An integer of 1 to 8 bytes in the target's byte order; zero on failure. */
static inline bool memory_read_unsigned(struct memory *memory, uint64_t address, size_t size,
                                        uint64_t *value)
{
    uint8_t raw[sizeof(*value)];
    bool ok = size > 0 && size <= sizeof(raw) && memory_read(memory, address, raw, size);
    *value = ok ? decode_unsigned(raw, size, memory->encoding.big_endian) : 0;
    return ok;
}

static inline bool memory_read_word(struct memory *memory, uint64_t address, uint64_t *value)
{
    /* Constant sizes let the compiler turn each branch into one load. */
    return memory->encoding.word_size == 8 ? memory_read_unsigned(memory, address, 8, value)
                                           : memory_read_unsigned(memory, address, 4, value);
}

/* Memory that holds just these bytes, at `address`. */
struct memory memory_of_bytes(uint64_t address, struct bytes bytes, struct encoding encoding);

/* Reads as much of the range as it can from the start, and returns how much that was. */
size_t memory_read_prefix(struct memory *memory, uint64_t address, void *buffer, size_t size);

/* Reads the pieces in order until one fails, and returns how many were read. */
size_t memory_read_pieces(struct memory *memory, const struct memory_piece *pieces, size_t count);

/* Reads a range into `buffer` and returns a cursor over it, failed if the read was. */
struct cursor memory_cursor(struct memory *memory, uint64_t address, void *buffer, size_t size);

/* A copy in `arena`, or no bytes. Bound `size` first. */
struct bytes memory_copy(struct memory *memory, struct arena *arena, uint64_t address, size_t size);

/* A terminated string of under `limit` bytes, or NULL. Nothing past the terminator is recorded. */
char *memory_read_string(struct memory *memory, struct arena *arena, uint64_t address,
                         size_t limit);

/* Whether the target holds these bytes, of which there are at most a page, at `address`. */
bool memory_equals(struct memory *memory, uint64_t address, const void *expected, size_t size);

/* Reads a range only so that a recorder keeps it. */
void memory_touch(struct memory *memory, uint64_t address, uint64_t size);

/* Chases pointers with a sticky error, as a cursor does: a failed read yields zero. */
struct probe {
    struct memory *memory;
    bool failed;
};

static inline uint64_t probe_unsigned(struct probe *probe, uint64_t address, size_t size)
{
    uint64_t value = 0;
    probe->failed = probe->failed || !memory_read_unsigned(probe->memory, address, size, &value);
    return value;
}

static inline uint64_t probe_word(struct probe *probe, uint64_t address)
{
    uint64_t value = 0;
    probe->failed = probe->failed || !memory_read_word(probe->memory, address, &value);
    return value;
}

static inline uint32_t probe_u32(struct probe *probe, uint64_t address)
{
    return (uint32_t)probe_unsigned(probe, address, 4);
}

static inline int32_t probe_i32(struct probe *probe, uint64_t address)
{
    return (int32_t)probe_u32(probe, address);
}
