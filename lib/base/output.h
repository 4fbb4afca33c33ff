/*
 * Standard output, or a file with mode 0600 that replaces its namesake only at the first commit:
 * a run that fails before it has anything whole to show destroys nothing.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/uio.h>

struct output {
    const char *name; /* for messages */
    int descriptor;   /* negative until a file is first written */
    bool is_pipe;
    char *final_path, *temporary_path; /* both NULL once the file is in place */
    bool replaces_input;               /* then it is put in place only by a successful close */
    struct buffer *copy;               /* if set, it also gets everything that is written */
};

/* No file. Unless `copy` is set, what is written is lost. */
#define OUTPUT_NO_FILE ((struct output){.descriptor = -1})

static inline bool output_is_nowhere(const struct output *output)
{
    return !output->name && !output->copy;
}

/* NULL and "-" are standard output. `inputs` are the paths that the run reads. */
bool output_open(struct output *output, const char *path, char *const *inputs, size_t input_count,
                 struct error *error);
bool output_write(struct output *output, struct bytes bytes, struct error *error);
/* Changes `pieces`. */
bool output_write_pieces(struct output *output, struct iovec *pieces, size_t count,
                         struct error *error);
/* What has been written is worth keeping. */
bool output_commit(struct output *output, struct error *error);
/* Commits if `succeeded`; otherwise a file that was never committed is removed. */
bool output_close(struct output *output, bool succeeded, struct error *error);
