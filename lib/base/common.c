#include "base/common.h"

#include "base/portable.h"

#define XXH_INLINE_ALL
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

bool bytes_equal(struct bytes left, struct bytes right)
{
    return left.size == right.size &&
           (left.size == 0 || memcmp(left.data, right.data, left.size) == 0);
}

bool bytes_are_zero(struct bytes bytes)
{
    return bytes.size == 0 ||
           (bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0);
}

uint64_t bytes_hash(struct bytes bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

struct bytes bytes_of_string(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

void out_of_memory(void)
{
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    _Exit(EXIT_FAILURE);
}

void *allocate_zeroed(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory) {
        out_of_memory();
    }
    return memory;
}

static void advise_huge_pages(void *memory, size_t size)
{
#ifdef MADV_HUGEPAGE
    /* With the allocator's own first and last bytes, so that its mapping stays in one piece. */
    size_t before = (uintptr_t)memory % (size_t)getpagesize();
    madvise((char *)memory - before, before + size, MADV_HUGEPAGE);
#else
    (void)memory, (void)size;
#endif
}

void *reallocate(void *old, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) {
        out_of_memory();
    }
    void *memory = realloc(old, total ? total : 1);
    if (!memory) {
        out_of_memory();
    }
    if (total >= 2 * HUGE_PAGE_SIZE) {
        advise_huge_pages(memory, total);
    }
    return memory;
}

void *allocate_bulk(size_t size)
{
    if (size < HUGE_PAGE_SIZE) {
        return reallocate(NULL, size, 1);
    }
    void *memory = NULL;
    if (posix_memalign(&memory, HUGE_PAGE_SIZE, size) != 0) {
        out_of_memory();
    }
    advise_huge_pages(memory, size);
    return memory;
}

void free_indirect(void *variable)
{
    free(*(void **)variable);
}

void close_indirect(const int *descriptor)
{
    int saved = errno;
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    errno = saved;
}
