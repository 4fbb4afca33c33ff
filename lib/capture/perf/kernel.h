/*
 * Names a recording's kernel frames. It holds no names, so they come from the copy of the kernel's
 * symbols that perf record keeps, or from the running kernel if that is the same build.
 */
#pragma once

#include "capture/kernel_symbols.h"
#include "capture/perf/header.h"

struct kernel_table {
    bool was_sought;
    struct kernel_symbols symbols;
    uint64_t shift; /* from a recorded address to that in `symbols` */
};

/* Zero, with the first two set, is valid. */
struct recorded_kernel {
    const struct perf_header *header;
    struct notices *notices;
    struct arena arena;
    struct extent text;
    const char *anchor; /* a symbol whose address was recorded */
    uint64_t anchor_address;
    struct bytes build_id;
    VECTOR(struct kernel_part) parts; /* modules and BPF programs, sorted by address */
    struct kernel_table copied, running;
    struct map named; /* by address */
};

void recorded_kernel_deinit(struct recorded_kernel *kernel);
/* For the kernel's own code `offset` is the address of the symbol that ends `path`. */
void recorded_kernel_map(struct recorded_kernel *kernel, struct extent extent, uint64_t offset,
                         const char *path, struct bytes build_id);
void recorded_kernel_add_function(struct recorded_kernel *kernel, struct extent extent,
                                  const char *name);

/* `mode` is that of the record. The frames are in `arena`, and their strings last as `kernel` does.
 */
struct kernel_stack recorded_kernel_stack(struct recorded_kernel *kernel,
                                          const struct perf_sample *sample, unsigned mode,
                                          struct arena *arena);
