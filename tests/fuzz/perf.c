/* Damaged recordings of perf record. */
#include "core_input.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* The seed script leaves perf's cache here. */
    setenv("HOME", ".", true);
    snapshot_core_bytes(data, size);
    return 0;
}
