#include "runtime/hotspot/vm/threads.h"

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
    if (!layout_has(layout->threads.list)) {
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

static struct java_thread *match_by_stack(struct hotspot *vm, const struct thread *thread)
{
    uint64_t sp = registers_get(&thread->registers, vm->target->arch->sp);
    size_t below =
        count_at_or_below(vm->threads.items, vm->threads.count, sizeof(struct java_thread), sp);
    return below > 0 && sp < vm->threads.items[below - 1].stack_end ? &vm->threads.items[below - 1]
                                                                    : NULL;
}

/* Reading the list costs a page for each thread, so an old entry is used while this holds. */
static bool is_current(struct hotspot *vm, const struct java_thread *listed)
{
    struct java_thread now;
    return vm->threads_are_fresh ||
           (read_thread(vm, listed->address, &now) && now.os_id == listed->os_id &&
            now.stack_end == listed->stack_end);
}

void hotspot_threads_refresh(struct hotspot *vm)
{
    if (vm->threads_are_fresh) {
        return;
    }
    vm->threads_are_fresh = true;
    vm->threads.count = 0;
    read_list(vm);
    VECTOR_SORT_BY_KEY(&vm->threads);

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
    if (match && match->tid == thread->tid && is_current(vm, match)) {
        *found = *match;
        return true;
    }
    hotspot_threads_refresh(vm);
    match = match_by_stack(vm, thread);
    match = match ? match : match_by_id(vm, thread);
    if (match) {
        match->tid = thread->tid;
        *found = *match;
    }
    return match != NULL;
}

const struct java_thread *hotspot_thread_search(struct hotspot *vm, thread_test *test, uint64_t key)
{
    uint32_t *hint = search_hint(&vm->thread_hints, key);
    const struct java_thread *likely = *hint < vm->threads.count ? &vm->threads.items[*hint] : NULL;
    if (likely && is_current(vm, likely) && test(vm, likely, key)) {
        return likely;
    }
    hotspot_threads_refresh(vm);
    for (uint32_t i = 0; i < vm->threads.count; i++) {
        if (test(vm, &vm->threads.items[i], key)) {
            *hint = i;
            return &vm->threads.items[i];
        }
    }
    return NULL;
}

static bool has_address(UNUSED struct hotspot *vm, const struct java_thread *thread,
                        uint64_t address)
{
    return address == thread->address ||
           (address >= thread->stack_start && address < thread->stack_end);
}

const struct java_thread *hotspot_thread_at(struct hotspot *vm, uint64_t address)
{
    return hotspot_thread_search(vm, has_address, address);
}

int64_t hotspot_thread_tid(struct hotspot *vm, const struct java_thread *thread)
{
    if (!thread->tid && vm->ids_agree) {
        const struct thread *listed =
            snapshot_find_thread_by_own_id(vm->target->snapshot, thread->os_id);
        return listed ? listed->tid : 0;
    }
    return thread->tid;
}
