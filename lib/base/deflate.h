/* DEFLATE, through libdeflate, which is loaded on first use. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum deflate_framing { DEFLATE_RAW, DEFLATE_ZLIB };

/* Fills `output` exactly. False for damaged data, another size, or a missing library. */
bool deflate_inflate(enum deflate_framing framing, struct bytes input, void *output, size_t size);

/* Appends `input` as a gzip member. */
bool deflate_gzip(struct bytes input, struct buffer *output, struct error *error);
