#include "base/deflate.h"

#include "base/library.h"
#include "sonames.h"

#include <libdeflate.h>

enum { COMPRESSION_LEVEL = 6 };

static struct {
    LIBRARY_MEMBER(libdeflate_alloc_decompressor);
    LIBRARY_MEMBER(libdeflate_deflate_decompress);
    LIBRARY_MEMBER(libdeflate_zlib_decompress);
    LIBRARY_MEMBER(libdeflate_free_decompressor);
    LIBRARY_MEMBER(libdeflate_alloc_compressor);
    LIBRARY_MEMBER(libdeflate_gzip_compress_bound);
    LIBRARY_MEMBER(libdeflate_gzip_compress);
    LIBRARY_MEMBER(libdeflate_free_compressor);
} library;

static bool load(struct error *error)
{
    const struct library_function functions[] = {
        LIBRARY_FUNCTION(library, libdeflate_alloc_decompressor),
        LIBRARY_FUNCTION(library, libdeflate_deflate_decompress),
        LIBRARY_FUNCTION(library, libdeflate_zlib_decompress),
        LIBRARY_FUNCTION(library, libdeflate_free_decompressor),
        LIBRARY_FUNCTION(library, libdeflate_alloc_compressor),
        LIBRARY_FUNCTION(library, libdeflate_gzip_compress_bound),
        LIBRARY_FUNCTION(library, libdeflate_gzip_compress),
        LIBRARY_FUNCTION(library, libdeflate_free_compressor),
    };
    return library.libdeflate_free_compressor ||
           library_load(SONAME_DEFLATE, functions, COUNT_OF(functions), error);
}

bool deflate_inflate(enum deflate_framing framing, struct bytes input, void *output, size_t size)
{
    struct error error;
    if (!load(&error)) {
        return false;
    }
    struct libdeflate_decompressor *decompressor = library.libdeflate_alloc_decompressor();
    if (!decompressor) {
        out_of_memory();
    }
    __typeof__(libdeflate_zlib_decompress) *decompress =
        framing == DEFLATE_ZLIB ? library.libdeflate_zlib_decompress
                                : library.libdeflate_deflate_decompress;
    enum libdeflate_result result =
        decompress(decompressor, input.data, input.size, output, size, NULL);
    library.libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS;
}

bool deflate_gzip(struct bytes input, struct buffer *output, struct error *error)
{
    if (!load(error)) {
        return false;
    }
    struct libdeflate_compressor *compressor =
        library.libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    if (!compressor) {
        out_of_memory();
    }
    size_t room = library.libdeflate_gzip_compress_bound(compressor, input.size);
    VECTOR_RESERVE(output, room);
    output->count += library.libdeflate_gzip_compress(compressor, input.data, input.size,
                                                      output->items + output->count, room);
    library.libdeflate_free_compressor(compressor);
    return true;
}
