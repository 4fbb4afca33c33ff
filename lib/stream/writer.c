#include "stream/pack.h"

/* Below this, a copy is cheaper than a piece of a gathered write. */
enum { BORROW_THRESHOLD = 512 };

struct borrowed_bytes {
    size_t offset;
    struct bytes bytes;
};

void stream_writer_deinit(struct stream_writer *writer)
{
    buffer_deinit(&writer->packed);
    VECTOR_DEINIT(&writer->borrowed);
}

void stream_write_marker(struct stream_writer *writer, enum record_type type)
{
    pack_record_of(writer, type, 0);
}

void stream_write_raw(struct stream_writer *writer, struct bytes bytes)
{
    struct borrowed_bytes *last =
        writer->borrowed.count > 0 ? VECTOR_LAST(&writer->borrowed) : NULL;
    if (last && last->offset == writer->packed.count &&
        last->bytes.data + last->bytes.size == bytes.data) {
        last->bytes.size += bytes.size;
    } else if (bytes.size < BORROW_THRESHOLD) {
        buffer_append(&writer->packed, bytes.data, bytes.size);
    } else {
        VECTOR_PUSH(&writer->borrowed, (struct borrowed_bytes){writer->packed.count, bytes});
    }
}

uint64_t stream_writer_size(const struct stream_writer *writer)
{
    uint64_t size = writer->packed.count;
    for (size_t i = 0; i < writer->borrowed.count; i++) {
        size += writer->borrowed.items[i].bytes.size;
    }
    return size;
}

/* Empties the writer. Free the result, whose bytes last until the writer is next used. */
static struct iovec *take_pieces(struct stream_writer *writer, size_t *piece_count)
{
    struct iovec *pieces = allocate_zeroed(writer->borrowed.count * 2 + 1, sizeof(*pieces));
    VECTOR_RESERVE(&writer->packed, 0);
    size_t count = 0;
    size_t offset = 0;
    for (size_t i = 0; i < writer->borrowed.count; i++) {
        const struct borrowed_bytes *borrowed = &writer->borrowed.items[i];
        pieces[count++] = (struct iovec){writer->packed.items + offset, borrowed->offset - offset};
        pieces[count++] = (struct iovec){without_const(borrowed->bytes.data), borrowed->bytes.size};
        offset = borrowed->offset;
    }
    pieces[count++] = (struct iovec){writer->packed.items + offset, writer->packed.count - offset};
    writer->packed.count = writer->borrowed.count = 0;
    *piece_count = count;
    return pieces;
}

bool stream_writer_flush(struct stream_writer *writer, struct output *output, struct error *error)
{
    size_t count;
    AUTO_FREE struct iovec *pieces = take_pieces(writer, &count);
    return output_write_pieces(output, pieces, count, error) && output_commit(output, error);
}

void stream_writer_move(struct stream_writer *writer, struct buffer *buffer)
{
    size_t count;
    AUTO_FREE struct iovec *pieces = take_pieces(writer, &count);
    for (size_t i = 0; i < count; i++) {
        buffer_append(buffer, pieces[i].iov_base, pieces[i].iov_len);
    }
}
