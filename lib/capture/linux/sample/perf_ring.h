/*
 * A perf event on one thread. Each time that the thread has used a period of processor time, the
 * kernel copies its registers and the top of its stack into a ring, without stopping it.
 */
#pragma once

#include "capture/perf/records.h"

#include <sys/types.h>

enum { PERF_RING_STACK_SIZE = 63 * KIB };

struct perf_ring {
    int event;
    struct perf_event_mmap_page *control; /* NULL when closed */
    size_t size;
    bool has_chains;
    uint64_t scanned; /* the position up to which perf_ring_scan has looked */
};

struct perf_ring_request {
    pid_t tid;
    const struct arch *arch;
    uint64_t period;
    size_t size; /* a power of two; halved while the limit on locked memory demands */
    bool counts_kernel;
    bool wants_chains; /* of kernel frames */
};

/* On failure, errno says why. */
bool perf_ring_open(struct perf_ring *ring, const struct perf_ring_request *request);
void perf_ring_close(struct perf_ring *ring);

struct perf_ring_news {
    uint64_t lost_samples;
    /* Called for each range of a file that the thread has mapped as code. */
    void (*mapped)(void *context, uint64_t address, uint64_t size);
    void *context;
};

/* Reports what has arrived besides samples. Returns whether a sample is waiting. */
bool perf_ring_scan(struct perf_ring *ring, struct perf_ring_news *news);

struct perf_ring_sample {
    struct registers registers;
    uint64_t chain[2 + PERF_DEFAULT_CHAIN_LIMIT]; /* for perf_chain_parse: a count, and a context */
    uint64_t stack_position, stack_size;          /* of the bytes from sp up, for perf_ring_copy */
};

/* The oldest that was scanned. False if there is none. It stays until perf_ring_pop. */
bool perf_ring_peek(struct perf_ring *ring, const struct arch *arch,
                    struct perf_ring_sample *sample);
void perf_ring_copy(const struct perf_ring *ring, uint64_t position, void *buffer, size_t size);
void perf_ring_pop(struct perf_ring *ring);
