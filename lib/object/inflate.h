/* Decompression of whole sections. Each library is loaded when it is first needed. */
#pragma once

#include "base/common.h"

enum compression { COMPRESSION_ZLIB, COMPRESSION_ZSTD };

/*
 * No bytes unless the input inflates to exactly `size`. Several threads may call this at once.
 * Release the result with inflated_free.
 */
struct bytes inflate_exactly(enum compression compression, struct bytes input, uint64_t size);
struct bytes inflate_xz(struct bytes input);
void inflated_free(struct bytes inflated);

/* The checksum of a debug link. */
bool checksum_crc32(struct bytes input, uint32_t *checksum);
