#include "base/heap.h"

#include "base/common.h"

#include <malloc.h>
#include <sys/mman.h>

enum { HEAP_STEP = 16 * MIB, SMALL_PAGED_SIZE = 512 * KIB };

void heap_prefer_huge_pages(void)
{
    /* Never touched: it only makes the small pages end where a huge one can begin. */
    static void *volatile filler;
    if (!mallopt(M_TOP_PAD, HEAP_STEP) || !mallopt(M_MMAP_THRESHOLD, 2 * HUGE_PAGE_SIZE)) {
        return;
    }
    filler = malloc(1);
    size_t unaligned =
        align_up((uintptr_t)filler + SMALL_PAGED_SIZE + 1, HUGE_PAGE_SIZE) - (uintptr_t)filler;
    madvise((char *)filler + unaligned, HEAP_STEP - 2 * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    filler = realloc(filler, unaligned - SMALL_PAGED_SIZE);
}
