/* Waits and command lines in the stream. */
#pragma once

#include "stream/pack.h"
#include "stream/unpack.h"

/* One map. `redact` leaves out the application data. */
void pack_wait(struct stream_writer *writer, const struct wait_info *wait, bool redact);
/* In the snapshot's arena. */
const struct wait_info *unpack_wait(struct decoder *decoder, const msgpack_object *map);

/* Each writes nothing if it has nothing to say. `memory_dropped` redacts the waits. */
void stream_write_waits(struct stream_writer *writer, const struct snapshot *snapshot);
void stream_write_arguments(struct stream_writer *writer, const struct snapshot *snapshot);
record_decoder decode_waits, decode_arguments;
