/* Damaged minidumps. */
#include "core_input.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    snapshot_core_bytes(data, size);
    return 0;
}
