#include "base/heap.h"

#include "base/common.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

/* Clearing a huge page costs as much as sixty small faults, so a small run is spared it. */
enum { HEAP_STEP = 16 * MIB, SMALL_HEAP = 384 * KIB };

void heap_prefer_huge_pages(void)
{
    /* Holds the rest of the heap's unaligned start, and is never touched. */
    static void *volatile filler;

    if (!mallopt(M_TOP_PAD, HEAP_STEP) || !mallopt(M_MMAP_THRESHOLD, BULK_SIZE)) {
        return;
    }
    /* The advice must come before malloc writes anything at the aligned address. */
    filler = malloc(1);
    if ((uintptr_t)sbrk(0) - (uintptr_t)filler > 2 * HEAP_STEP) {
        return; /* another allocator, which would touch a little of many huge pages */
    }
    size_t unaligned = align_up((uintptr_t)filler + SMALL_HEAP, HUGE_PAGE_SIZE) - (uintptr_t)filler;
    madvise((char *)filler + unaligned, HEAP_STEP - 2 * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    filler = realloc(filler, unaligned - SMALL_HEAP + 1);
}
