/*
 * A dump that can be read at any offset. A pipe or a compressed file is first copied to an unlinked
 * sparse file. Nothing is mapped, so the cost follows what is read, whatever the file's size.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/input.h"

struct core_file {
    const char *name; /* for messages */
    bool is_named_file;
    uint64_t modified; /* as in struct input */
    int descriptor;
    uint64_t size;
    struct encoding encoding; /* of the cursors; set by the format's reader */
    struct buffer window;
    uint64_t window_offset;
};

/* An input that breaks off gives the part before the break, and a notice. */
bool core_file_open(struct core_file *file, struct input *input, struct notices *notices,
                    struct error *error);
void core_file_close(struct core_file *file);

bool core_file_read(const struct core_file *file, uint64_t offset, void *buffer, size_t size);

/* Valid until the next call. Failed if the range is not in the file, or is absurdly large. */
struct cursor core_file_cursor(struct core_file *file, uint64_t offset, uint64_t size);
