/* The Mono reader on whatever a stream holds: unwinding, names, offsets and variables. */
#include "fuzz.h"
#include "replay_stream.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    replay_stream((struct bytes){data, size});
    return 0;
}
