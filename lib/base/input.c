#include "base/input.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/codecs.h"
#include "base/portable.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_SIZE = 128 * KIB };

/* An input that has, or has had, a compressed member. */
struct decompressor {
    struct codec *codec; /* NULL between members, and in plain bytes */
    enum codec_status status;
    bool in_plain_bytes;
    struct buffer block; /* read from the descriptor */
    size_t used;
};

static ssize_t read_descriptor(const struct input *input, void *buffer, size_t size,
                               struct error *error)
{
    ssize_t result = TEMP_FAILURE_RETRY(read(input->descriptor, buffer, size));
    if (result < 0) {
        error_set_errno(error, "cannot read %s", input->name);
    }
    return result;
}

static struct bytes unused_bytes(const struct decompressor *decompressor)
{
    struct bytes block = buffer_bytes(&decompressor->block);
    return (struct bytes){block.data + decompressor->used, block.size - decompressor->used};
}

/* The number of bytes added, 0 at the end, or -1. */
static ssize_t read_block(struct input *input, struct error *error)
{
    struct decompressor *decompressor = input->decompressor;
    struct buffer *block = &decompressor->block;
    block->count -= decompressor->used;
    memmove(block->items, block->items + decompressor->used, block->count);
    decompressor->used = 0;
    VECTOR_RESERVE(block, BLOCK_SIZE);
    ssize_t size = read_descriptor(input, block->items + block->count, BLOCK_SIZE, error);
    block->count += size > 0 ? (size_t)size : 0;
    return size;
}

/* Decides what the next bytes are. Zeros may pad a member. */
static bool start_member(struct input *input, struct error *error)
{
    struct decompressor *decompressor = input->decompressor;
    for (ssize_t added = 1; added != 0;) {
        while (unused_bytes(decompressor).size > 0 && *unused_bytes(decompressor).data == 0) {
            decompressor->used++;
        }
        added = unused_bytes(decompressor).size < CODEC_MAGIC_LIMIT ? read_block(input, error) : 0;
        if (added < 0) {
            return false;
        }
    }
    decompressor->status = CODEC_MORE;
    decompressor->in_plain_bytes = !codec_recognize(unused_bytes(decompressor));
    return decompressor->in_plain_bytes ||
           (decompressor->codec = codec_open(unused_bytes(decompressor), error));
}

static ssize_t read_plain(struct input *input, void *buffer, size_t size, struct error *error)
{
    struct bytes unused = unused_bytes(input->decompressor);
    if (unused.size == 0) {
        return read_descriptor(input, buffer, size, error);
    }
    size = min_u64(size, unused.size);
    memcpy(buffer, unused.data, size);
    input->decompressor->used += size;
    return (ssize_t)size;
}

/* What was decoded before a fault is returned first, and the fault by the next call. */
static ssize_t read_members(struct input *input, void *buffer, size_t size, struct error *error)
{
    struct decompressor *decompressor = input->decompressor;
    while (decompressor->status != CODEC_DAMAGED) {
        if (!decompressor->codec && !decompressor->in_plain_bytes && !start_member(input, error)) {
            return -1;
        }
        if (decompressor->in_plain_bytes) {
            return read_plain(input, buffer, size, error);
        }
        struct codec_spans spans = {unused_bytes(decompressor), buffer, size};
        decompressor->status = codec_step(decompressor->codec, &spans);
        decompressor->used = decompressor->block.count - spans.input.size;
        if (decompressor->status == CODEC_END) {
            codec_close(decompressor->codec);
            decompressor->codec = NULL;
        }
        if (spans.room < size) {
            return (ssize_t)(size - spans.room);
        }
        bool starved = decompressor->status == CODEC_MORE && spans.input.size == 0;
        ssize_t added = starved ? read_block(input, error) : 1;
        if (added == 0) {
            error_set(error, "cannot decompress %s: it is cut short", input->name);
        }
        if (added <= 0) {
            return -1;
        }
    }
    error_set(error, "cannot decompress %s: it is damaged", input->name);
    return -1;
}

static ssize_t read_source(struct input *input, void *buffer, size_t size, struct error *error)
{
    return input->decompressor && size > 0 ? read_members(input, buffer, size, error)
                                           : read_descriptor(input, buffer, size, error);
}

bool input_resume_compressed(struct input *input, struct bytes taken)
{
    struct decompressor *decompressor = input->decompressor;
    if (decompressor && !decompressor->in_plain_bytes) {
        return false;
    }
    struct buffer block = {0};
    buffer_append(&block, taken.data, taken.size);
    if (decompressor) {
        struct bytes unused = unused_bytes(decompressor);
        buffer_append(&block, unused.data, unused.size);
        buffer_deinit(&decompressor->block);
    } else {
        decompressor = input->decompressor = allocate_zeroed(1, sizeof(*decompressor));
    }
    *decompressor = (struct decompressor){.block = block};
    input->seekable = false;
    struct error ignored;
    while (decompressor->block.count < CODEC_MAGIC_LIMIT && read_block(input, &ignored) > 0) {
    }
    return codec_recognize(unused_bytes(decompressor));
}

static bool peek(struct input *input, struct error *error)
{
    ssize_t size = 1;
    for (input->head_size = 0; input->head_size < INPUT_PEEK_SIZE && size > 0;
         input->head_size += (size_t)size) {
        size = read_source(input, input->head + input->head_size,
                           INPUT_PEEK_SIZE - input->head_size, error);
        if (size < 0) {
            return false;
        }
    }
    return true;
}

static bool start_reading(struct input *input, struct error *error)
{
    struct stat status;
    if (fstat(input->descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        input->seekable = lseek(input->descriptor, 0, SEEK_CUR) == 0;
        input->modified =
            status.st_mtime > 0 ? (uint64_t)status.st_mtime * NANOSECONDS_PER_SECOND : 0;
    } else {
        input->is_named_file = false;
    }
    if (!peek(input, error)) {
        return false;
    }
    struct bytes head = {input->head, input->head_size};
    return !codec_recognize(head) || !input_resume_compressed(input, head) || peek(input, error);
}

bool input_open(struct input *input, const char *path, struct error *error)
{
    bool standard = strcmp(path, "-") == 0;
    *input = (struct input){
        .name = standard ? "standard input" : path,
        .is_named_file = !standard,
        .descriptor =
            standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC),
    };
    if (input->descriptor < 0) {
        return error_set_errno(error, "cannot open %s", input->name);
    }
    if (!start_reading(input, error)) {
        input_close(input);
        return false;
    }
    return true;
}

ssize_t input_read(struct input *input, void *buffer, size_t size, struct error *error)
{
    size_t from_head = min_u64(size, input->head_size - input->head_used);
    if (from_head == 0) {
        return read_source(input, buffer, size, error);
    }
    memcpy(buffer, input->head + input->head_used, from_head);
    input->head_used += from_head;
    return (ssize_t)from_head;
}

void input_close(struct input *input)
{
    if (input->decompressor) {
        codec_close(input->decompressor->codec);
        buffer_deinit(&input->decompressor->block);
        free(input->decompressor);
        input->decompressor = NULL;
    }
    close_indirect(&input->descriptor);
    input->descriptor = -1;
}
