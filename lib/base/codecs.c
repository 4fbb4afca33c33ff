#include "base/codecs.h"

#include "base/library.h"
#include "sonames.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <limits.h>
#include <lz4frame.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

struct codec {
    const struct codec_format *format;
    union {
        z_stream gzip;
        ZSTD_DCtx *zstd;
        lzma_stream xz;
        LZ4F_dctx *lz4;
        bz_stream bzip2;
    };
};

static struct {
    LIBRARY_MEMBER(inflateInit2_);
    LIBRARY_MEMBER(inflate);
    LIBRARY_MEMBER(inflateEnd);
    LIBRARY_MEMBER(ZSTD_createDCtx);
    LIBRARY_MEMBER(ZSTD_dParam_getBounds);
    LIBRARY_MEMBER(ZSTD_DCtx_setParameter);
    LIBRARY_MEMBER(ZSTD_decompressStream);
    LIBRARY_MEMBER(ZSTD_isError);
    LIBRARY_MEMBER(ZSTD_freeDCtx);
    LIBRARY_MEMBER(lzma_stream_decoder);
    LIBRARY_MEMBER(lzma_code);
    LIBRARY_MEMBER(lzma_end);
    LIBRARY_MEMBER(LZ4F_createDecompressionContext);
    LIBRARY_MEMBER(LZ4F_decompress);
    LIBRARY_MEMBER(LZ4F_isError);
    LIBRARY_MEMBER(LZ4F_freeDecompressionContext);
    LIBRARY_MEMBER(BZ2_bzDecompressInit);
    LIBRARY_MEMBER(BZ2_bzDecompress);
    LIBRARY_MEMBER(BZ2_bzDecompressEnd);
} calls;

#define CALL(function) LIBRARY_FUNCTION(calls, function)

/* A decoder can fail to start only for lack of memory. */
static bool started(bool succeeded)
{
    if (!succeeded) {
        out_of_memory();
    }
    return true;
}

static void advance(struct codec_spans *spans, size_t used, size_t made)
{
    spans->input = (struct bytes){spans->input.data + used, spans->input.size - used};
    spans->output += made;
    spans->room -= made;
}

static bool open_gzip(struct codec *codec, struct error *error)
{
    enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };
    const struct library_function functions[] = {CALL(inflateInit2_), CALL(inflate),
                                                 CALL(inflateEnd)};
    return (calls.inflateEnd || library_load(SONAME_Z, functions, COUNT_OF(functions), error)) &&
           started(calls.inflateInit2_(&codec->gzip, GZIP_WINDOW_BITS, ZLIB_VERSION,
                                       sizeof(z_stream)) == Z_OK);
}

static enum codec_status step_gzip(struct codec *codec, struct codec_spans *spans)
{
    z_stream *stream = &codec->gzip;
    stream->next_in = spans->input.data;
    stream->avail_in = (uInt)min_u64(spans->input.size, UINT_MAX);
    stream->next_out = spans->output;
    stream->avail_out = (uInt)min_u64(spans->room, UINT_MAX);
    int status = calls.inflate(stream, Z_NO_FLUSH);
    advance(spans, (size_t)(stream->next_in - spans->input.data),
            (size_t)(stream->next_out - spans->output));
    return status == Z_STREAM_END                    ? CODEC_END
           : status == Z_OK || status == Z_BUF_ERROR ? CODEC_MORE
                                                     : CODEC_DAMAGED;
}

static void close_gzip(struct codec *codec)
{
    calls.inflateEnd(&codec->gzip);
}

static bool open_zstd(struct codec *codec, struct error *error)
{
    const struct library_function functions[] = {
        CALL(ZSTD_createDCtx),       CALL(ZSTD_dParam_getBounds), CALL(ZSTD_DCtx_setParameter),
        CALL(ZSTD_decompressStream), CALL(ZSTD_isError),          CALL(ZSTD_freeDCtx),
    };
    if (!calls.ZSTD_freeDCtx && !library_load(SONAME_ZSTD, functions, COUNT_OF(functions), error)) {
        return false;
    }
    codec->zstd = calls.ZSTD_createDCtx();
    started(codec->zstd != NULL);
    /* For zstd --long. A window costs memory only as the output fills it. */
    calls.ZSTD_DCtx_setParameter(codec->zstd, ZSTD_d_windowLogMax,
                                 calls.ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return true;
}

static enum codec_status step_zstd(struct codec *codec, struct codec_spans *spans)
{
    ZSTD_inBuffer input = {spans->input.data, spans->input.size, 0};
    ZSTD_outBuffer output = {spans->output, spans->room, 0};
    size_t status = calls.ZSTD_decompressStream(codec->zstd, &output, &input);
    advance(spans, input.pos, output.pos);
    return status == 0 ? CODEC_END : calls.ZSTD_isError(status) ? CODEC_DAMAGED : CODEC_MORE;
}

static void close_zstd(struct codec *codec)
{
    calls.ZSTD_freeDCtx(codec->zstd);
}

static bool open_xz(struct codec *codec, struct error *error)
{
    const struct library_function functions[] = {CALL(lzma_stream_decoder), CALL(lzma_code),
                                                 CALL(lzma_end)};
    return (calls.lzma_end || library_load(SONAME_LZMA, functions, COUNT_OF(functions), error)) &&
           started(calls.lzma_stream_decoder(&codec->xz, UINT64_MAX, 0) == LZMA_OK);
}

static enum codec_status step_xz(struct codec *codec, struct codec_spans *spans)
{
    lzma_stream *stream = &codec->xz;
    stream->next_in = spans->input.data;
    stream->avail_in = spans->input.size;
    stream->next_out = spans->output;
    stream->avail_out = spans->room;
    lzma_ret status = calls.lzma_code(stream, LZMA_RUN);
    advance(spans, spans->input.size - stream->avail_in, spans->room - stream->avail_out);
    return status == LZMA_STREAM_END                       ? CODEC_END
           : status == LZMA_OK || status == LZMA_BUF_ERROR ? CODEC_MORE
                                                           : CODEC_DAMAGED;
}

static void close_xz(struct codec *codec)
{
    calls.lzma_end(&codec->xz);
}

static bool open_lz4(struct codec *codec, struct error *error)
{
    const struct library_function functions[] = {CALL(LZ4F_createDecompressionContext),
                                                 CALL(LZ4F_decompress), CALL(LZ4F_isError),
                                                 CALL(LZ4F_freeDecompressionContext)};
    return (calls.LZ4F_freeDecompressionContext ||
            library_load(SONAME_LZ4, functions, COUNT_OF(functions), error)) &&
           started(calls.LZ4F_createDecompressionContext(&codec->lz4, LZ4F_VERSION) == 0);
}

static enum codec_status step_lz4(struct codec *codec, struct codec_spans *spans)
{
    size_t used = spans->input.size;
    size_t made = spans->room;
    size_t status =
        calls.LZ4F_decompress(codec->lz4, spans->output, &made, spans->input.data, &used, NULL);
    advance(spans, used, made);
    return status == 0 ? CODEC_END : calls.LZ4F_isError(status) ? CODEC_DAMAGED : CODEC_MORE;
}

static void close_lz4(struct codec *codec)
{
    calls.LZ4F_freeDecompressionContext(codec->lz4);
}

static bool open_bzip2(struct codec *codec, struct error *error)
{
    const struct library_function functions[] = {CALL(BZ2_bzDecompressInit), CALL(BZ2_bzDecompress),
                                                 CALL(BZ2_bzDecompressEnd)};
    return (calls.BZ2_bzDecompressEnd ||
            library_load(SONAME_BZ2, functions, COUNT_OF(functions), error)) &&
           started(calls.BZ2_bzDecompressInit(&codec->bzip2, 0, 0) == BZ_OK);
}

static enum codec_status step_bzip2(struct codec *codec, struct codec_spans *spans)
{
    bz_stream *stream = &codec->bzip2;
    unsigned size = (unsigned)min_u64(spans->input.size, UINT_MAX);
    unsigned room = (unsigned)min_u64(spans->room, UINT_MAX);
    stream->next_in = without_const(spans->input.data);
    stream->avail_in = size;
    stream->next_out = (char *)spans->output;
    stream->avail_out = room;
    int status = calls.BZ2_bzDecompress(stream);
    advance(spans, size - stream->avail_in, room - stream->avail_out);
    return status == BZ_STREAM_END ? CODEC_END : status == BZ_OK ? CODEC_MORE : CODEC_DAMAGED;
}

static void close_bzip2(struct codec *codec)
{
    calls.BZ2_bzDecompressEnd(&codec->bzip2);
}

static const struct codec_format {
    const char *magic;
    bool (*open)(struct codec *codec, struct error *error);
    enum codec_status (*step)(struct codec *codec, struct codec_spans *spans);
    void (*close)(struct codec *codec);
} formats[] = {
    {"\x1f\x8b", open_gzip, step_gzip, close_gzip},
    {"\x28\xb5\x2f\xfd", open_zstd, step_zstd, close_zstd},
    /* The skippable frames of pzstd, and of zstd's seekable format. */
    {"\x50\x2a\x4d\x18", open_zstd, step_zstd, close_zstd},
    {"\x5e\x2a\x4d\x18", open_zstd, step_zstd, close_zstd},
    {"\xfd\x37zXZ", open_xz, step_xz, close_xz},
    {"\x04\x22\x4d\x18", open_lz4, step_lz4, close_lz4},
    {"BZh", open_bzip2, step_bzip2, close_bzip2},
};

static const struct codec_format *find_format(struct bytes head)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t length = strlen(formats[i].magic);
        if (head.size >= length && memcmp(head.data, formats[i].magic, length) == 0) {
            return &formats[i];
        }
    }
    return NULL;
}

bool codec_recognize(struct bytes head)
{
    return find_format(head) != NULL;
}

struct codec *codec_open(struct bytes head, struct error *error)
{
    struct codec *codec = allocate_zeroed(1, sizeof(*codec));
    codec->format = find_format(head);
    if (!codec->format->open(codec, error)) {
        free(codec);
        return NULL;
    }
    return codec;
}

enum codec_status codec_step(struct codec *codec, struct codec_spans *spans)
{
    return codec->format->step(codec, spans);
}

void codec_close(struct codec *codec)
{
    if (codec) {
        codec->format->close(codec);
        free(codec);
    }
}
