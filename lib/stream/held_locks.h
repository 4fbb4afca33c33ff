/* The key "locks" beside a stack's managed frames: a list of [frame, type, address]. */
#pragma once

#include "stream/pack.h"
#include "stream/unpack.h"

/* One pair. */
void pack_held_locks(struct stream_writer *writer, const struct managed_thread *managed);
/* Adds them to frames that have been decoded. */
void unpack_held_locks(struct decoder *decoder, const msgpack_object *map,
                       struct managed_thread *managed);
