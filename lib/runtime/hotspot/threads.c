#include "runtime/hotspot/threads.h"

enum { THREAD_LIMIT = 256 * KIB };

static bool read_thread(struct hotspot *vm, uint64_t address, struct java_thread *thread)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct probe probe = hotspot_probe(vm);
    uint64_t base = probe_word(&probe, address + layout->thread.stack_base);
    uint64_t size = probe_word(&probe, address + layout->thread.stack_size);
    uint64_t os_thread = probe_word(&probe, address + layout->thread.os_thread);
    *thread = (struct java_thread){
        .stack_start = base - size,
        .stack_end = base,
        .address = address,
        .os_id = probe_i32(&probe, os_thread + layout->thread.os_id),
    };
    return !probe.failed && size > 0 && size <= base;
}

static void add_thread(struct hotspot *vm, uint64_t address)
{
    struct java_thread thread;
    if (read_thread(vm, address, &thread)) {
        VECTOR_PUSH(&vm->threads, thread);
    }
}

static void read_list(struct hotspot *vm)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct probe probe = hotspot_probe(vm);
    if (layout->threads.list == ABSENT) {
        uint64_t thread = probe_word(&probe, layout->threads.first);
        for (unsigned i = 0; thread && i < THREAD_LIMIT; i++) {
            add_thread(vm, thread);
            thread = probe_word(&probe, thread + layout->threads.next);
        }
        return;
    }
    uint64_t list = probe_word(&probe, layout->threads.list);
    uint64_t count = min_u64(probe_u32(&probe, list + layout->threads.length), THREAD_LIMIT);
    uint64_t items = probe_word(&probe, list + layout->threads.items);
    for (uint64_t i = 0; i < count && !probe.failed; i++) {
        add_thread(vm, probe_word(&probe, items + i * WORD));
    }
}

struct java_thread *hotspot_thread_with_stack(struct hotspot *vm, uint64_t address)
{
    size_t below = count_at_or_below(vm->threads.items, vm->threads.count,
                                     sizeof(struct java_thread), address);
    return below > 0 && address < vm->threads.items[below - 1].stack_end
               ? &vm->threads.items[below - 1]
               : NULL;
}

static struct java_thread *match_by_stack(struct hotspot *vm, const struct thread *thread)
{
    return hotspot_thread_with_stack(vm, registers_get(&thread->registers, vm->target->arch->sp));
}

void hotspot_threads_load(struct hotspot *vm)
{
    if (vm->threads_are_fresh) {
        return;
    }
    vm->threads_are_fresh = true;
    vm->threads.count = 0;
    read_list(vm);
    VECTOR_SORT(&vm->threads, compare_leading_u64);

    /* Stacks tell the threads apart even in a core that lacks the kernel's ids. */
    vm->ids_agree = true;
    const struct snapshot *snapshot = vm->target->snapshot;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const struct thread *thread = &snapshot->threads.items[i];
        struct java_thread *match = match_by_stack(vm, thread);
        if (match) {
            match->tid = thread->tid;
            vm->ids_agree = vm->ids_agree && match->os_id == thread_own_id(thread);
        }
    }
}

static struct java_thread *match_by_id(struct hotspot *vm, const struct thread *thread)
{
    for (size_t i = 0; vm->ids_agree && i < vm->threads.count; i++) {
        if (vm->threads.items[i].os_id == thread_own_id(thread)) {
            return &vm->threads.items[i];
        }
    }
    return NULL;
}

bool hotspot_thread_find(struct hotspot *vm, const struct thread *thread, struct java_thread *found)
{
    struct java_thread *match = match_by_stack(vm, thread);
    if (!vm->threads_are_fresh && match && match->tid == thread->tid &&
        read_thread(vm, match->address, found) && found->os_id == match->os_id &&
        found->stack_end == match->stack_end) {
        return true;
    }
    hotspot_threads_load(vm);
    match = match_by_stack(vm, thread);
    match = match ? match : match_by_id(vm, thread);
    if (match) {
        match->tid = thread->tid;
        *found = *match;
    }
    return match != NULL;
}

int64_t hotspot_thread_tid(struct hotspot *vm, struct java_thread *thread)
{
    if (!thread->tid && vm->ids_agree) {
        const struct thread *listed =
            snapshot_find_thread_by_own_id(vm->target->snapshot, thread->os_id);
        return listed ? listed->tid : 0;
    }
    return thread->tid;
}
