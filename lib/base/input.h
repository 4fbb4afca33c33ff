/*
 * A file or standard input, read in order. gzip, xz, zstd, lz4 and bzip2 are decompressed, and may
 * follow each other, as `cat` joins them.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum { INPUT_PEEK_SIZE = 16 };

struct input {
    const char *name; /* for messages */
    int descriptor;
    bool seekable;      /* a plain regular file at offset 0: `descriptor` may be mapped */
    bool is_named_file; /* `name` is the path of a regular file */
    bool damaged; /* set by its parser: the fault is this input's, so others may still be read */
    uint64_t modified;             /* nanoseconds since 1970; zero unless it is a regular file */
    uint8_t head[INPUT_PEEK_SIZE]; /* the first bytes, after decompression; still to be read */
    size_t head_size, head_used;
    struct decompressor *decompressor;
};

/* "-" is standard input. */
bool input_open(struct input *input, const char *path, struct error *error);
/* The number of bytes read, 0 at the end, or -1. */
ssize_t input_read(struct input *input, void *buffer, size_t size, struct error *error);
/*
 * Only a parser can tell where plain bytes end. At such a place it hands back all that it has
 * `taken` and not used. True if a compressed member starts there; otherwise it must stop reading.
 */
bool input_resume_compressed(struct input *input, struct bytes taken);
void input_close(struct input *input);
