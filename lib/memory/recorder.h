/*
 * Memory that remembers what was read through it. It fetches from its source by page and records
 * by byte, so that the neighbours of what a walk needs stay out of the stream.
 */
#pragma once

#include "memory/ranges.h"

struct range_list {
    struct range *items;
    size_t count, capacity;
};

struct recorder {
    struct memory memory;     /* reads are recorded */
    struct memory unrecorded; /* the same bytes, for searches whose result is kept as a fact */
    struct memory *source;
    bool keeps_history; /* set for sampling: bytes already written are not written again */
    uint64_t private_start, private_end; /* reads in this range fail, so that it is never kept */

    struct ranges blocks; /* stack copies, which take precedence over the source */
    struct range_list block_list;
    struct arena block_arena;
    struct map trims; /* from the end of a block to where it should end */
    struct map pages;
    struct recorder_page *recent[64]; /* spares most reads the hash table */
    VECTOR(struct recorder_page *) page_list;
    struct arena page_arena;
    struct ranges held; /* what a reader of the stream will have */
    struct arena held_arena;
    struct range_list pending;
};

void recorder_init(struct recorder *recorder, struct memory *source);
void recorder_deinit(struct recorder *recorder);

/*
 * Records bytes that the caller copied, and serves reads from them. They are borrowed, and must be
 * writable, until recorder_next.
 */
void recorder_add_block(struct recorder *recorder, uint64_t address, struct bytes bytes);
/* The same for a range of the source. Pages that cannot be read are left out. */
void recorder_copy_block(struct recorder *recorder, uint64_t address, uint64_t size);

/* Drops what lies from `start` on in the block that ends at `end`: later reads go to the source. */
void recorder_trim_block(struct recorder *recorder, uint64_t start, uint64_t end);

/* The target has run: fetch pages anew. What was recorded stays, unless it is read again. */
void recorder_refresh(struct recorder *recorder);

/* What this snapshot must write, in order. Valid until recorder_next. */
const struct range_list *recorder_finish(struct recorder *recorder);

/* Starts another snapshot: a delta, or a full one that assumes nothing of the reader. */
void recorder_next(struct recorder *recorder, bool delta);
