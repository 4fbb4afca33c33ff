#include "assembly/pieces.h"

struct piece_query {
    const struct piece_source *source;
    uint64_t address;
};

static void find_piece(UNUSED struct target *target, UNUSED const struct module *module,
                       void *context, struct buffer *value)
{
    const struct piece_query *query = context;
    struct bytes rest = query->source->find(query->source->context, query->address);
    if (rest.size > 0) {
        buffer_append(value, rest.data, min_u64(rest.size, query->source->size));
    }
}

enum memory_status pieces_read(const struct piece_source *source, uint64_t address, void *buffer,
                               size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done - source->origin) % source->size;
        struct piece_query query = {source, address + done - offset};
        struct bytes piece =
            target_fact_at(source->target, NULL, source->topic, query.address, find_piece, &query);
        if (offset >= piece.size) {
            return MEMORY_NOT_CAPTURED;
        }
        size_t length = min_u64(piece.size - offset, size - done);
        memcpy((uint8_t *)buffer + done, piece.data + offset, length);
        done += length;
    }
    return MEMORY_OK;
}
