/*
 * Streaming decompression, by each format's own library, which is loaded on demand. libarchive
 * cannot serve: it drops what it has decoded when its input is cut short, and it limits zstd's
 * window.
 */
#pragma once

#include "base/error.h"

enum { CODEC_MAGIC_LIMIT = 6 };

enum codec_status { CODEC_MORE, CODEC_END, CODEC_DAMAGED };

/* A step advances both spans past what it has used. */
struct codec_spans {
    struct bytes input;
    uint8_t *output;
    size_t room;
};

/* The decoder of one member: a file may hold several in a row. */
struct codec;

/* Whether a member starts here. Give it CODEC_MAGIC_LIMIT bytes, unless the input ends sooner. */
bool codec_recognize(struct bytes head);
/* For a `head` that is recognized. NULL if the library cannot be loaded. */
struct codec *codec_open(struct bytes head, struct error *error);
enum codec_status codec_step(struct codec *codec, struct codec_spans *spans);
void codec_close(struct codec *codec);
