/* Frames that btsnap stores finished: the `walked` record of a recording's sample, and `kernel`. */
#pragma once

#include "stream/pack.h"
#include "stream/unpack.h"

/* Each writes nothing if it has nothing to say. */
void stream_write_walked(struct stream_writer *writer, const struct snapshot *snapshot);
void stream_write_kernel(struct stream_writer *writer, const struct snapshot *snapshot);
record_decoder decode_walked, decode_kernel;
