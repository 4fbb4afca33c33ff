#include "runtime/hotspot/virtual/heap_reader.h"

#include "base/clock.h"
#include "runtime/hotspot/heap/collector.h"

enum { PATIENCE_SECONDS = 3, ATTEMPTS = 16 };

static enum memory_status read_below(struct memory *memory, uint64_t address, void *buffer,
                                     size_t size)
{
    struct heap_reader *heap = CONTAINER_OF(memory, struct heap_reader, memory);
    return memory_fetch(&heap->tasks->memory, address, buffer, size);
}

void heap_reader_init(struct heap_reader *heap, const struct hotspot *vm, struct task_reader *tasks)
{
    *heap = (struct heap_reader){.memory = {.read = read_below, .encoding = tasks->memory.encoding},
                                 .tasks = tasks};
    hotspot_init_copy(&heap->vm, vm, &heap->memory);
}

void heap_reader_deinit(struct heap_reader *heap)
{
    hotspot_deinit(&heap->vm);
    buffer_deinit(&heap->copy);
}

void heap_reader_refresh(struct heap_reader *heap)
{
    uint64_t patience =
        heap->tasks->target_runs ? (uint64_t)PATIENCE_SECONDS * NANOSECONDS_PER_SECOND : 0;
    heap->is_stuck =
        heap->is_stuck || !hotspot_await_collection(&heap->vm, heap->tasks->source, patience);
    task_reader_refresh(heap->tasks);
}

uint64_t heap_reader_epoch(struct heap_reader *heap)
{
    return !heap->is_stuck && hotspot_is_in_collection(&heap->vm, &heap->memory)
               ? 0
               : (uint64_t)hotspot_collection_count(&heap->vm, &heap->memory) + 1;
}

bool heap_reader_keeps_addresses(const struct heap_reader *heap)
{
    return !heap->tasks->target_runs || (!heap->vm.globals.zgc && !heap->vm.globals.shenandoah);
}

bool heap_reader_try(struct heap_reader *heap, struct heap_attempt *attempt)
{
    /* A concurrent collector moves objects, and reuses their room, within one epoch. */
    bool checks_bytes = !heap_reader_keeps_addresses(heap);
    bool is_unchanged = !checks_bytes || attempt->count == 0 || task_reader_end_check(heap->tasks);
    task_reader_refresh(heap->tasks);
    if (attempt->count++ == ATTEMPTS ||
        (is_unchanged && attempt->epoch && heap_reader_epoch(heap) == attempt->epoch)) {
        return false;
    }
    heap_reader_refresh(heap);
    if (checks_bytes) {
        task_reader_begin_check(heap->tasks);
    }
    attempt->epoch = heap_reader_epoch(heap);
    return true;
}

void heap_reader_copy(struct heap_reader *heap, struct extent range)
{
    size_t size = min_u64(range.size, COPY_LIMIT);
    VECTOR_RESERVE(&heap->copy, size);
    bool copied = memory_read(&heap->tasks->memory, range.address, heap->copy.items, size);
    heap_reader_set_window(heap, range.address,
                           (struct bytes){(const uint8_t *)heap->copy.items, copied ? size : 0});
}
