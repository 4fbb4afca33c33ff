/* The CPython and pthread readers, seeded with streams that reach them. */
#include "fuzz.h"
#include "replay_stream.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    replay_stream((struct bytes){data, size});
    return 0;
}
