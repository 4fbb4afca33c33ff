#include "object/inflate.h"

#include "base/library.h"

#include <libdeflate.h>
#include <lzma.h>
#include <pthread.h>
#include <sys/mman.h>
#include <zstd.h>

/* No real section shrinks more than this, so a larger claim is damage. */
enum { RATIO_LIMIT = 4096, XZ_FIRST_RATIO = 16 };

static struct {
    LIBRARY_MEMBER(libdeflate_alloc_decompressor);
    LIBRARY_MEMBER(libdeflate_zlib_decompress);
    LIBRARY_MEMBER(libdeflate_free_decompressor);
    LIBRARY_MEMBER(libdeflate_crc32);
    LIBRARY_MEMBER(ZSTD_decompress);
    LIBRARY_MEMBER(lzma_stream_buffer_decode);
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

static bool load_deflate(void)
{
    static bool loaded;
    const struct library_function functions[] = {
        LIBRARY_FUNCTION(codecs, libdeflate_alloc_decompressor),
        LIBRARY_FUNCTION(codecs, libdeflate_zlib_decompress),
        LIBRARY_FUNCTION(codecs, libdeflate_free_decompressor),
        LIBRARY_FUNCTION(codecs, libdeflate_crc32),
    };
    return load_once(&loaded, "libdeflate.so.0", functions, COUNT_OF(functions));
}

static bool inflate_zlib(struct bytes input, void *output, size_t size)
{
    struct libdeflate_decompressor *state =
        load_deflate() ? codecs.libdeflate_alloc_decompressor() : NULL;
    if (!state) {
        return false;
    }
    enum libdeflate_result result =
        codecs.libdeflate_zlib_decompress(state, input.data, input.size, output, size, NULL);
    codecs.libdeflate_free_decompressor(state);
    return result == LIBDEFLATE_SUCCESS;
}

static bool inflate_zstd(struct bytes input, void *output, size_t size)
{
    static bool loaded;
    return load_once(&loaded, "libzstd.so.1", &LIBRARY_FUNCTION(codecs, ZSTD_decompress), 1) &&
           codecs.ZSTD_decompress(output, size, input.data, input.size) == size;
}

/* Huge pages spare most of the page faults, which otherwise cost as much as the inflating. */
static uint8_t *allocate_pages(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        return NULL;
    }
#ifdef MADV_HUGEPAGE
    if (size >= BULK_SIZE) {
        madvise(pages, size, MADV_HUGEPAGE);
    }
#endif
    return pages;
}

void inflated_free(struct bytes inflated)
{
    if (inflated.data) {
        munmap(without_const(inflated.data), inflated.size);
    }
}

struct bytes inflate_exactly(enum compression compression, struct bytes input, uint64_t size)
{
    uint8_t *output = size / RATIO_LIMIT <= input.size ? allocate_pages(size) : NULL;
    if (!output) {
        return (struct bytes){0};
    }
    if (!(compression == COMPRESSION_ZSTD ? inflate_zstd : inflate_zlib)(input, output, size)) {
        munmap(output, size);
        return (struct bytes){0};
    }
    return (struct bytes){output, size};
}

struct bytes inflate_xz(struct bytes input)
{
    static bool loaded;
    lzma_ret result = LZMA_BUF_ERROR;
    if (!load_once(&loaded, "liblzma.so.5", &LIBRARY_FUNCTION(codecs, lzma_stream_buffer_decode),
                   1)) {
        return (struct bytes){0};
    }
    for (size_t ratio = XZ_FIRST_RATIO; ratio <= RATIO_LIMIT && result == LZMA_BUF_ERROR;
         ratio *= 4) {
        struct bytes output = {.size = input.size * ratio};
        uint8_t *pages = allocate_pages(output.size);
        uint64_t memory_limit = 256 * MIB;
        size_t consumed = 0;
        size_t produced = 0;
        if (!pages) {
            break;
        }
        output.data = pages;
        result = codecs.lzma_stream_buffer_decode(&memory_limit, 0, NULL, input.data, &consumed,
                                                  input.size, pages, &produced, output.size);
        if (result == LZMA_OK) {
            return output;
        }
        inflated_free(output);
    }
    return (struct bytes){0};
}

bool checksum_crc32(struct bytes input, uint32_t *checksum)
{
    if (!load_deflate()) {
        return false;
    }
    *checksum = codecs.libdeflate_crc32(0, input.data, input.size);
    return true;
}
