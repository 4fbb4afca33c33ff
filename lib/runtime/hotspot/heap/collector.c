#include "runtime/hotspot/heap/collector.h"

#include "base/clock.h"
#include "runtime/hotspot/heap/zgc.h"

static uint64_t heap_field(const struct hotspot *vm, struct memory *memory, uint64_t field,
                           size_t size)
{
    return layout_has(field) ? peek_unsigned(memory, vm->globals.collector + field, size) : 0;
}

/* A MemRegion is a start and a count of words (memory/memRegion.hpp). */
static struct extent heap_extent(const struct hotspot *vm)
{
    uint64_t region = vm->globals.collector + vm->layout.heap.reserved;
    return (struct extent){hotspot_word(vm, region), hotspot_word(vm, region + WORD) * WORD};
}

/* What the mark says, if that is in the heap. A compaction's marks look alike, but name a plan. */
static uint64_t forwarding_address(const struct hotspot *vm, uint64_t object)
{
    uint64_t mark = object ? hotspot_word(vm, object) : 0;
    if ((mark & MARK_LOCK_MASK) != MARK_FORWARDED) {
        return 0;
    }
    struct extent heap = heap_extent(vm);
    return extent_holds(heap, mark) ? align_down(mark, WORD) : 0;
}

/* gc/shenandoah/shenandoahHeapRegion.hpp, JDK 17 to 25: its region is in the collection set. */
static bool is_being_evacuated(const struct hotspot *vm, uint64_t object)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t shift = hotspot_word(vm, layout->shenandoah.region_shift) % 64;
    uint64_t regions = heap_field(vm, vm->memory, layout->shenandoah.regions, WORD);
    uint64_t index = (object - heap_extent(vm).address) >> shift;
    uint64_t region = hotspot_word(vm, regions + index * WORD);
    uint64_t state = peek_unsigned(vm->memory, region + layout->shenandoah.state, 4);
    return state == layout->shenandoah.evacuating || state == layout->shenandoah.pinned_evacuating;
}

/*
 * While the threads are stopped an old copy is as good as the new one, unless the mark held its
 * class. Shenandoah lets the threads run, and they write to the new copy.
 */
uint64_t hotspot_follow_copy(struct hotspot *vm, uint64_t address)
{
    const struct hotspot_globals *globals = &vm->globals;
    bool needs_copy = globals->shenandoah || (globals->compact_headers && !globals->zgc);
    uint64_t copy = needs_copy ? forwarding_address(vm, address) : 0;
    return copy && (!globals->shenandoah || is_being_evacuated(vm, address)) ? copy : address;
}

bool hotspot_is_in_collection(const struct hotspot *vm, struct memory *memory)
{
    return heap_field(vm, memory, vm->layout.heap.in_pause, 1) != 0;
}

bool hotspot_await_collection(const struct hotspot *vm, struct memory *live, uint64_t limit)
{
    uint64_t start = monotonic_nanoseconds();
    while (hotspot_is_in_collection(vm, live)) {
        if (monotonic_nanoseconds() - start > limit) {
            return false;
        }
        sleep_nanoseconds(NANOSECONDS_PER_MILLISECOND / 4);
    }
    return true;
}

uint32_t hotspot_collection_count(const struct hotspot *vm, struct memory *memory)
{
    return (uint32_t)heap_field(vm, memory, vm->layout.heap.collections, 4);
}

/* Whether two objects start with the same bytes, as an old copy and its new one do. */
static bool start_alike(struct hotspot *vm, uint64_t one, uint64_t other)
{
    uint8_t start[3 * WORD];
    return memory_read(vm->memory, one, start, sizeof(start)) &&
           memory_equals(vm->memory, other, start, sizeof(start));
}

bool hotspot_stack_object(struct hotspot *vm, uint64_t reference, struct java_object *object)
{
    struct zgc_places places = hotspot_zgc_places(vm, reference);
    *object = hotspot_object(vm, places.if_stale);
    /* The old page may since have been filled anew. */
    return places.if_stale == places.if_current ||
           !hotspot_object(vm, places.if_current).class->internal_name ||
           start_alike(vm, places.if_stale, places.if_current);
}

struct java_object hotspot_locked_object(struct hotspot *vm, uint64_t reference)
{
    struct zgc_places places = hotspot_zgc_places(vm, reference);
    bool is_stale = places.if_stale != places.if_current &&
                    (hotspot_word(vm, places.if_stale) & MARK_LOCK_MASK) != MARK_UNLOCKED;
    return hotspot_object(vm, is_stale ? places.if_stale : places.if_current);
}

bool hotspot_refers_to(struct hotspot *vm, uint64_t reference, uint64_t object)
{
    if (vm->globals.zgc) {
        struct zgc_places places = hotspot_zgc_places(vm, reference);
        return places.if_current == object || places.if_stale == object;
    }
    /* A collection may have corrected only one of the two. */
    return reference == object || forwarding_address(vm, reference) == object ||
           (reference && forwarding_address(vm, object) == reference);
}
