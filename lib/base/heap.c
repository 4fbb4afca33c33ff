#include "base/heap.h"

#include "base/common.h"

#include <malloc.h>
#include <sys/mman.h>

enum { HEAP_STEP = 16 * MIB };

void heap_prefer_huge_pages(void)
{
    /* Holds the heap's unaligned start, which no huge page can cover. It is never touched. */
    static void *volatile filler;

    if (!mallopt(M_TOP_PAD, HEAP_STEP) || !mallopt(M_MMAP_THRESHOLD, 2 * HUGE_PAGE_SIZE)) {
        return;
    }
    /* The advice must come before malloc writes anything at the aligned address. */
    filler = malloc(1);
    size_t unaligned = align_up((uintptr_t)filler, HUGE_PAGE_SIZE) - (uintptr_t)filler;
    madvise((char *)filler + unaligned, HEAP_STEP - HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    filler = realloc(filler, unaligned + 1);
}
