/* The records are those of perf_event_open(2). */
#include "capture/linux/sample/perf_ring.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SMALLEST_RING = 128 * KIB };

static uint64_t register_mask(const struct arch *arch)
{
    uint64_t mask = 0;
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        mask |= UINT64_C(1) << arch->perf_register_of_slot[slot];
    }
    return mask;
}

static size_t mapped_size(const struct perf_ring *ring)
{
    return ring->size + (size_t)getpagesize();
}

bool perf_ring_open(struct perf_ring *ring, const struct perf_ring_request *request)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = request->period,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                       (request->wants_chains ? PERF_SAMPLE_CALLCHAIN : 0U),
        .sample_regs_user = register_mask(request->arch),
        .sample_stack_user = PERF_RING_STACK_SIZE,
        .exclude_kernel = !request->counts_kernel,
        .exclude_hv = true,
        .exclude_callchain_user = true,
        .mmap = true,
    };
    *ring = (struct perf_ring){.size = request->size, .has_chains = request->wants_chains};
    ring->event =
        (int)syscall(SYS_perf_event_open, &attributes, request->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (ring->event < 0) {
        return false;
    }
    for (; ring->size >= SMALLEST_RING; ring->size /= 2) {
        void *memory =
            mmap(NULL, mapped_size(ring), PROT_READ | PROT_WRITE, MAP_SHARED, ring->event, 0);
        if (memory != MAP_FAILED) {
            ring->control = memory;
            return true;
        }
    }
    close(ring->event);
    errno = ENOMEM;
    return false;
}

void perf_ring_close(struct perf_ring *ring)
{
    if (ring->control) {
        munmap(ring->control, mapped_size(ring));
        close(ring->event);
        ring->control = NULL;
    }
}

void perf_ring_copy(const struct perf_ring *ring, uint64_t position, void *buffer, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
    size_t offset = position % ring->size;
    size_t first = min_u64(size, ring->size - offset);
    memcpy(buffer, data + offset, first);
    memcpy((uint8_t *)buffer + first, data, size - first);
}

static uint64_t next_word(const struct perf_ring *ring, uint64_t *position)
{
    uint64_t word;
    perf_ring_copy(ring, *position, &word, sizeof(word));
    *position += sizeof(word);
    return word;
}

static struct perf_event_header header_at(const struct perf_ring *ring, uint64_t position)
{
    struct perf_event_header header;
    perf_ring_copy(ring, position, &header, sizeof(header));
    return header;
}

void perf_ring_pop(struct perf_ring *ring)
{
    uint64_t tail = ring->control->data_tail;
    __atomic_store_n(&ring->control->data_tail, tail + header_at(ring, tail).size,
                     __ATOMIC_RELEASE);
}

static bool skip_to_sample(struct perf_ring *ring)
{
    while (ring->control->data_tail < ring->scanned &&
           header_at(ring, ring->control->data_tail).type != PERF_RECORD_SAMPLE) {
        perf_ring_pop(ring);
    }
    return ring->control->data_tail < ring->scanned;
}

bool perf_ring_scan(struct perf_ring *ring, struct perf_ring_news *news)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    while (ring->scanned < head) {
        struct perf_event_header header = header_at(ring, ring->scanned);
        /* Both of these records start with a word of ids. */
        uint64_t position = ring->scanned + sizeof(header) + sizeof(uint64_t);
        if (header.type == PERF_RECORD_LOST) {
            news->lost_samples += next_word(ring, &position);
        } else if (header.type == PERF_RECORD_MMAP) {
            uint64_t address = next_word(ring, &position);
            news->mapped(news->context, address, next_word(ring, &position));
        }
        ring->scanned += header.size;
    }
    return skip_to_sample(ring);
}

bool perf_ring_peek(struct perf_ring *ring, const struct arch *arch,
                    struct perf_ring_sample *sample)
{
    if (!skip_to_sample(ring)) {
        return false;
    }
    *sample = (struct perf_ring_sample){0};
    uint64_t position = ring->control->data_tail + sizeof(struct perf_event_header);
    if (ring->has_chains) {
        uint64_t count = next_word(ring, &position);
        sample->chain[0] = min_u64(count, COUNT_OF(sample->chain) - 1);
        perf_ring_copy(ring, position, sample->chain + 1, sample->chain[0] * sizeof(uint64_t));
        position += count * sizeof(uint64_t);
    }
    /* A thread that is exiting has no registers. */
    if (next_word(ring, &position) == PERF_SAMPLE_REGS_ABI_NONE) {
        return true;
    }
    uint8_t values[sizeof(sample->registers.values)];
    struct bytes words = {values, arch->register_count * sizeof(uint64_t)};
    perf_ring_copy(ring, position, values, words.size);
    sample->registers =
        perf_registers_parse(cursor_over(words, HOST_ENCODING), register_mask(arch), arch);
    position += words.size;
    uint64_t room = next_word(ring, &position);
    sample->stack_position = position;
    position += room;
    sample->stack_size = room > 0 ? next_word(ring, &position) : 0;
    return true;
}
