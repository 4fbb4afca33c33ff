#include "runtime/go/reads.h"

#define TOPIC "go.reads"

/* An entry of the fact is an address, one byte that gives a size, and that many bytes. */

static enum memory_status read_and_log(struct memory *memory, uint64_t address, void *buffer,
                                       size_t size)
{
    struct go_reads *reads = CONTAINER_OF(memory, struct go_reads, memory);
    enum memory_status status = memory_fetch(&reads->source.memory, address, buffer, size);
    if (status != MEMORY_OK || size > sizeof(uint64_t)) {
        /* So that replay fails in the same way. */
        return memory_fetch(reads->target->memory, address, buffer, size);
    }
    fact_append_u64(&reads->log, address);
    buffer_append_char(&reads->log, (char)size);
    buffer_append(&reads->log, buffer, size);
    return MEMORY_OK;
}

static enum memory_status read_stored(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    struct go_reads *reads = CONTAINER_OF(memory, struct go_reads, memory);
    const uint8_t *entry = map_get(&reads->stored, address);
    if (!entry || size > entry[0]) {
        return memory_fetch(reads->target->memory, address, buffer, size);
    }
    memcpy(buffer, entry + 1, size);
    return MEMORY_OK;
}

void go_reads_init(struct go_reads *reads, struct target *target)
{
    *reads = (struct go_reads){
        .memory = {.read = target_is_capturing(target) ? read_and_log : read_stored,
                   .encoding = target->memory->encoding},
        .target = target};
    if (target_is_capturing(target)) {
        page_cache_init(&reads->source, target->source);
    }
}

void go_reads_deinit(struct go_reads *reads)
{
    page_cache_deinit(&reads->source);
    buffer_deinit(&reads->log);
    map_deinit(&reads->stored);
}

void go_reads_begin(struct go_reads *reads, const struct thread *thread)
{
    if (target_is_capturing(reads->target)) {
        page_cache_clear(&reads->source);
        reads->log.count = 0;
        return;
    }
    map_clear(&reads->stored);
    struct cursor entries = cursor_over(
        target_changing_fact_at(reads->target, TOPIC, (uint64_t)thread->tid, NULL, NULL),
        LITTLE_ENDIAN_64);
    while (cursor_more(&entries)) {
        uint64_t address = cursor_u64(&entries);
        struct bytes size = cursor_bytes(&entries, 1);
        cursor_skip(&entries, size.data ? size.data[0] : 0);
        if (!entries.failed) {
            *map_slot(&reads->stored, address) = without_const(size.data);
        }
    }
}

static void give_log(UNUSED struct target *target, UNUSED const struct module *module,
                     void *context, struct buffer *value)
{
    const struct buffer *log = context;
    buffer_append(value, log->items, log->count);
}

void go_reads_keep(struct go_reads *reads, const struct thread *thread)
{
    target_changing_fact_at(reads->target, TOPIC, (uint64_t)thread->tid, give_log, &reads->log);
}
