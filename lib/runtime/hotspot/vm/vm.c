#include "runtime/hotspot/vm/vm.h"

#include "runtime/native.h"

enum { SHIFT_MASK = 63 };

static void load_code_heap(struct hotspot *vm, struct probe *probe, uint64_t address)
{
    const struct hotspot_layout *layout = &vm->layout;
    vm->globals.heaps[vm->globals.heap_count++] = (struct code_heap){
        .start = probe_word(probe, address + layout->code.memory + layout->code.low),
        .end = probe_word(probe, address + layout->code.memory + layout->code.high),
        .segment_map = probe_word(probe, address + layout->code.segment_map + layout->code.low),
        .segment_shift = probe_u32(probe, address + layout->code.segment_shift) & SHIFT_MASK,
    };
}

static void load_code(struct hotspot *vm, struct probe *probe)
{
    const struct hotspot_layout *layout = &vm->layout;
    if (layout_has(layout->code.heap)) {
        load_code_heap(vm, probe, probe_word(probe, layout->code.heap));
    } else {
        uint64_t array = probe_word(probe, layout->code.heaps);
        uint64_t count = probe_u32(probe, array + layout->code.array_length);
        uint64_t items = probe_word(probe, array + layout->code.array_items);
        for (uint64_t i = 0; i < min_u64(count, CODE_HEAP_LIMIT); i++) {
            load_code_heap(vm, probe, probe_word(probe, items + i * WORD));
        }
    }
    uint64_t queue = probe_word(probe, layout->interpreter.queue);
    vm->globals.interpreter.address = probe_word(probe, queue + layout->interpreter.buffer);
    vm->globals.interpreter.size = probe_u32(probe, queue + layout->interpreter.limit);
    vm->globals.call_stub_return = probe_word(probe, layout->code.call_stub_return);
}

static bool flag_is_on(struct probe *probe, uint64_t address)
{
    return layout_has(address) && probe_unsigned(probe, address, 1);
}

static void load_heap(struct hotspot *vm, struct probe *probe)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct hotspot_globals *globals = &vm->globals;
    globals->oop_base = probe_word(probe, layout->heap.oop_base);
    globals->oop_shift = probe_u32(probe, layout->heap.oop_shift) & SHIFT_MASK;
    globals->class_base = probe_word(probe, layout->heap.class_base);
    globals->class_shift = probe_u32(probe, layout->heap.class_shift) & SHIFT_MASK;
    globals->compressed_oops = flag_is_on(probe, layout->flag.compressed_oops);
    globals->compressed_classes = flag_is_on(probe, layout->flag.compressed_classes);
    globals->compact_headers = flag_is_on(probe, layout->flag.compact_headers) &&
                               layout->heap.mark_class_shift <= SHIFT_MASK;
    /* Streams from before these were read lack them. */
    struct probe optional = hotspot_probe(vm);
    globals->collector = probe_word(&optional, layout->heap.collector);
    globals->shenandoah = flag_is_on(&optional, layout->flag.shenandoah);
    globals->monitor_table = flag_is_on(&optional, layout->flag.monitor_table);
    globals->jvmci = flag_is_on(probe, layout->flag.jvmci);
    globals->zgc = flag_is_on(probe, layout->flag.zgc);
    globals->generational_zgc =
        globals->zgc && layout_has(layout->zgc.load_good_mask) &&
        (!layout_has(layout->flag.generational) || flag_is_on(probe, layout->flag.generational));
}

void hotspot_load_globals(struct hotspot *vm)
{
    if (vm->globals.started) {
        return;
    }
    /* The interpreter is the last of these to be made, and no Java code runs before it. */
    struct probe probe = hotspot_probe(vm);
    if (probe_word(&probe, vm->layout.interpreter.queue)) {
        load_code(vm, &probe);
        load_heap(vm, &probe);
        vm->globals.started = true;
    }
    if (probe.failed) {
        native_frames_only(vm->target, "Java", vm->module, "its variables are not in memory");
    }
    if (probe.failed || !vm->globals.interpreter.address) {
        vm->globals = (struct hotspot_globals){0};
    }
}

void hotspot_init_copy(struct hotspot *copy, const struct hotspot *vm, struct memory *memory)
{
    *copy = (struct hotspot){.target = vm->target,
                             .memory = memory,
                             .module = vm->module,
                             .layout = vm->layout,
                             .machine = vm->machine,
                             .slots = vm->slots,
                             .globals = vm->globals};
}

static void for_each_cache(struct hotspot *vm, void (*action)(struct map *))
{
    struct address_cache *caches[] = {&vm->blobs,   &vm->blob_of_pc, &vm->methods,
                                      &vm->symbols, &vm->classes,    &vm->scopes};
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        action(&caches[i]->map);
        memset(caches[i]->recent, 0, sizeof(caches[i]->recent));
    }
}

void hotspot_forget(struct hotspot *vm)
{
    for_each_cache(vm, map_clear);
    arena_reset(&vm->arena);
    vm->threads_are_fresh = false;
}

void hotspot_deinit(struct hotspot *vm)
{
    for_each_cache(vm, map_deinit);
    arena_deinit(&vm->arena);
    buffer_deinit(&vm->text);
    VECTOR_DEINIT(&vm->threads);
    VECTOR_DEINIT(&vm->paused);
}

uint32_t hotspot_unsigned5(const struct hotspot *vm, struct probe *probe, uint64_t *address)
{
    enum { LENGTH_LIMIT = 5, BITS = 6, FIRST_CONTINUING = 192, FIRST_RELEASE_WITHOUT_ZERO = 20 };
    uint32_t bias = vm->layout.release >= FIRST_RELEASE_WITHOUT_ZERO;
    uint32_t value = 0;
    for (unsigned i = 0; i < LENGTH_LIMIT; i++) {
        uint32_t byte = (uint32_t)probe_unsigned(probe, (*address)++, 1);
        value += (byte - bias) << (BITS * i);
        if (byte < FIRST_CONTINUING) {
            break;
        }
    }
    return value;
}
