#include "base/output.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define TEMPORARY_NAME ".btkit-XXXXXX"

/* The most that a user may ask for by default. With it, most snapshots pass in one write. */
enum { PIPE_SIZE = MIB };

static bool is_among(const struct stat *file, char *const *paths, size_t count)
{
    struct stat other;
    for (size_t i = 0; i <= count; i++) {
        int result = i < count ? stat(paths[i], &other) : fstat(STDIN_FILENO, &other);
        if (result == 0 && file_is_same(&other, file)) {
            return true;
        }
    }
    return false;
}

static void forget_paths(struct output *output)
{
    free(output->final_path);
    free(output->temporary_path);
    output->final_path = output->temporary_path = NULL;
}

static bool plan_replacement(struct output *output, bool exists, struct error *error)
{
    /* Replace the file that a link points to, not the link. */
    output->final_path = exists ? realpath(output->name, NULL) : strdup(output->name);
    if (!output->final_path) {
        return error_set_errno(error, "cannot create %s", output->name);
    }
    int folder_length = (int)(text_base_name(output->final_path) - output->final_path);
    CLEANUP(buffer_deinit) struct buffer folder = {0};
    buffer_printf(&folder, "%.*s.", folder_length, output->final_path);
    /* Fail now, not after the work is done. */
    if (access(buffer_string(&folder), W_OK | X_OK) != 0) {
        error_set_errno(error, "cannot create %s", output->name);
        forget_paths(output);
        return false;
    }
    if (asprintf(&output->temporary_path, "%.*s" TEMPORARY_NAME, folder_length,
                 output->final_path) < 0) {
        out_of_memory();
    }
    return true;
}

/* Not before the first write, so that a run that is killed while it waits leaves no file. */
static bool create_temporary(struct output *output, struct error *error)
{
    if (output->descriptor < 0 && output->temporary_path) {
        output->descriptor = mkostemp(output->temporary_path, O_CLOEXEC);
    }
    return output->descriptor >= 0 || error_set_errno(error, "cannot create %s", output->name);
}

bool output_open(struct output *output, const char *path, char *const *inputs, size_t input_count,
                 struct error *error)
{
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        *output = (struct output){.name = "standard output", .descriptor = STDOUT_FILENO};
#ifdef F_SETPIPE_SZ
        output->is_pipe = fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_SIZE) > 0;
#endif
        return true;
    }
    *output = (struct output){.name = path, .descriptor = -1};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return output->descriptor >= 0 || error_set_errno(error, "cannot open %s", path);
    }
    if (exists && access(path, W_OK) != 0) {
        return error_set_errno(error, "cannot replace %s", path);
    }
    output->replaces_input = exists && is_among(&status, inputs, input_count);
    return plan_replacement(output, exists, error);
}

bool output_write(struct output *output, struct bytes bytes, struct error *error)
{
    return output_write_pieces(output, &(struct iovec){without_const(bytes.data), bytes.size}, 1,
                               error);
}

bool output_write_pieces(struct output *output, struct iovec *pieces, size_t count,
                         struct error *error)
{
    for (size_t i = 0; output->copy && i < count; i++) {
        buffer_append(output->copy, pieces[i].iov_base, pieces[i].iov_len);
    }
    if (!output->name) {
        return true;
    }
    if (!create_temporary(output, error)) {
        return false;
    }
    return file_write_pieces(output->descriptor, pieces, count) ||
           error_set_errno(error, "cannot write %s", output->name);
}

bool output_commit(struct output *output, struct error *error)
{
    if (!output->temporary_path || output->replaces_input) {
        return true;
    }
    if (!create_temporary(output, error)) {
        return false;
    }
    if (rename(output->temporary_path, output->final_path) != 0) {
        return error_set_errno(error, "cannot replace %s", output->name);
    }
    forget_paths(output);
    return true;
}

bool output_close(struct output *output, bool succeeded, struct error *error)
{
    output->replaces_input = false;
    succeeded = succeeded && output_commit(output, error);
    if (output->descriptor >= 0) {
        if (close(output->descriptor) != 0 && succeeded) {
            succeeded = error_set_errno(error, "cannot write %s", output->name);
        }
        if (output->temporary_path) {
            unlink(output->temporary_path);
        }
    }
    output->descriptor = -1;
    forget_paths(output);
    return succeeded;
}
