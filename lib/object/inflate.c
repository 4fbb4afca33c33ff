#include "object/inflate.h"

#include "base/deflate.h"
#include "base/library.h"
#include "sonames.h"

#include <lzma.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <zstd.h>

/* No real section shrinks more than this, so a larger claim is damage. */
enum { RATIO_LIMIT = 1024, XZ_FIRST_RATIO = 16, HELPED_SIZE = 32 * MIB };

static struct {
    LIBRARY_MEMBER(ZSTD_decompress);
    LIBRARY_MEMBER(lzma_stream_buffer_decode);
    LIBRARY_MEMBER(lzma_crc32);
} codecs;

static bool load_once(bool *loaded, const char *soname, const struct library_function *functions,
                      size_t count)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct error error;
    pthread_mutex_lock(&lock);
    bool ready = *loaded = *loaded || library_load(soname, functions, count, &error);
    pthread_mutex_unlock(&lock);
    return ready;
}

static bool load_lzma(void)
{
    static bool loaded;
    const struct library_function functions[] = {
        LIBRARY_FUNCTION(codecs, lzma_stream_buffer_decode),
        LIBRARY_FUNCTION(codecs, lzma_crc32),
    };
    return load_once(&loaded, SONAME_LZMA, functions, COUNT_OF(functions));
}

static bool inflate_zstd(struct bytes input, void *output, size_t size)
{
    static bool loaded;
    return load_once(&loaded, SONAME_ZSTD, &LIBRARY_FUNCTION(codecs, ZSTD_decompress), 1) &&
           codecs.ZSTD_decompress(output, size, input.data, input.size) == size;
}

struct destination {
    uint8_t *data;
    size_t size;
    atomic_bool finished; /* perhaps at once: a damaged section may claim any size */
};

/* Faults the buffer in on another thread: that takes half as long as filling it, so it stays ahead.
 */
static void *fault_in(void *context UNUSED)
{
#ifdef MADV_POPULATE_WRITE
    struct destination *output = context;
    for (size_t done = 0; done + HUGE_PAGE_SIZE <= output->size && !atomic_load(&output->finished);
         done += HUGE_PAGE_SIZE) {
        madvise(output->data + done, HUGE_PAGE_SIZE, MADV_POPULATE_WRITE);
    }
#endif
    return NULL;
}

void inflated_free(struct bytes inflated)
{
    free(without_const(inflated.data));
}

struct bytes inflate_exactly(enum compression compression, struct bytes input, uint64_t size)
{
    if (size == 0 || size / RATIO_LIMIT > input.size) {
        return (struct bytes){0};
    }
    struct destination output = {.data = allocate_bulk(size), .size = size};
    pthread_t helper;
    bool helped = size >= HELPED_SIZE && pthread_create(&helper, NULL, fault_in, &output) == 0;
    bool whole = compression == COMPRESSION_ZSTD
                     ? inflate_zstd(input, output.data, size)
                     : deflate_inflate(DEFLATE_ZLIB, input, output.data, size);
    atomic_store(&output.finished, true);
    if (helped) {
        pthread_join(helper, NULL);
    }
    if (!whole) {
        free(output.data);
        return (struct bytes){0};
    }
    return (struct bytes){output.data, size};
}

struct bytes inflate_xz(struct bytes input)
{
    lzma_ret result = LZMA_BUF_ERROR;
    for (size_t ratio = XZ_FIRST_RATIO;
         ratio <= RATIO_LIMIT && result == LZMA_BUF_ERROR && load_lzma(); ratio *= 4) {
        uint8_t *output = allocate_bulk(input.size * ratio);
        uint64_t memory_limit = 256 * MIB;
        size_t consumed = 0;
        size_t produced = 0;
        result =
            codecs.lzma_stream_buffer_decode(&memory_limit, 0, NULL, input.data, &consumed,
                                             input.size, output, &produced, input.size * ratio);
        if (result == LZMA_OK) {
            return (struct bytes){output, produced};
        }
        free(output);
    }
    return (struct bytes){0};
}

bool checksum_crc32(struct bytes input, uint32_t *checksum)
{
    if (!load_lzma()) {
        return false;
    }
    *checksum = codecs.lzma_crc32(input.data, input.size, 0);
    return true;
}
