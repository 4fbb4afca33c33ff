/* The `variables` of the symbols record: what `btsym --vars` found of native frames. */
#pragma once

#include "stream/pack.h"
#include "stream/unpack.h"

/* How many threads have any. */
size_t stream_count_variables(const struct snapshot *snapshot);
/* One pair. With `memory_dropped` set, only the tail calls remain. */
void pack_variables(struct stream_writer *writer, const struct snapshot *snapshot);
void unpack_variables(struct decoder *decoder, const msgpack_object *map);
