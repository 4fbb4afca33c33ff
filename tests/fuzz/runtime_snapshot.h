/* A whole target: unwinds and describes snapshots whose memory, registers and facts are damaged. */
#pragma once

#include "fuzz.h"
#include "replay_stream.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed);

enum { DAMAGE_LIMIT = 24 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    replay_stream((struct bytes){data, size});
    return 0;
}

/* Changes bytes in place, since inserting one would only break the record around it. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, UNUSED size_t limit, unsigned seed)
{
    enum { FLIP, EXTREME, COPY_WORD, KIND_COUNT };
    if (size <= sizeof(uint64_t)) {
        return size;
    }
    size_t span = size - sizeof(uint64_t);
    for (int count = 1 + rand_r(&seed) % DAMAGE_LIMIT; count > 0; count--) {
        uint8_t *at = data + (size_t)rand_r(&seed) % span;
        switch (rand_r(&seed) % KIND_COUNT) {
        case FLIP:
            *at ^= (uint8_t)(1U << rand_r(&seed) % 8);
            break;
        case EXTREME:
            memset(at, rand_r(&seed) % 2 ? 0xff : 0, (size_t)1 << rand_r(&seed) % 4);
            break;
        default:
            memmove(at, data + (size_t)rand_r(&seed) % span, sizeof(uint64_t));
        }
    }
    return size;
}
