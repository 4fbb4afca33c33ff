#include "runtime/hotspot/virtual/owners.h"

#include "runtime/hotspot/heap/collector.h"
#include "runtime/hotspot/vm/threads.h"

struct lock_owner {
    int64_t tid;
    uint64_t task;
    const char *name;
    bool is_mounted;
};

static void add_owner(struct lock_owners *owners, uint64_t id, struct lock_owner owner)
{
    *map_slot(&owners->threads, id) = arena_copy(&owners->scratch, &owner, sizeof(owner));
}

static void add_platform_thread(struct lock_owners *owners, const struct java_thread *thread)
{
    struct hotspot *vm = &owners->heap->vm;
    struct java_object object = hotspot_root(vm, thread->address + vm->layout.thread.object);
    struct wait_info as_owner = {0};
    hotspot_set_owner(vm, owners->arena, thread, &as_owner);
    add_owner(owners, hotspot_get_integer(vm, object, FIELD_THREAD_ID),
              (struct lock_owner){as_owner.owner, .name = as_owner.owner_name});

    uint64_t references[LOCK_STACK_CAPACITY];
    size_t count = layout_has(vm->layout.thread.owner_id)
                       ? hotspot_lock_stack(vm, thread->address, references)
                       : 0;
    for (size_t i = 0; i < count; i++) {
        lock_owners_add_holder(
            owners, lock_owners_key(owners, hotspot_locked_object(vm, references[i]).address),
            hotspot_word(vm, thread->address + vm->layout.thread.owner_id));
    }
}

void lock_owners_init(struct lock_owners *owners, struct heap_reader *heap,
                      const struct hotspot *paused, struct arena *arena)
{
    *owners = (struct lock_owners){.heap = heap, .arena = arena};
    hotspot_threads_refresh(&heap->vm);
    for (struct heap_attempt attempt = {0}; heap_reader_try(heap, &attempt);) {
        map_clear(&owners->threads);
        map_clear(&owners->holders);
        for (size_t i = 0; i < heap->vm.threads.count; i++) {
            add_platform_thread(owners, &heap->vm.threads.items[i]);
        }
    }
    for (size_t i = 0; i < paused->paused.count; i++) {
        const struct paused_thread *thread = &paused->paused.items[i];
        if (thread->mounted.id) {
            add_owner(owners, thread->mounted.id,
                      (struct lock_owner){thread->tid, .is_mounted = true});
        }
    }
}

void lock_owners_deinit(struct lock_owners *owners)
{
    map_deinit(&owners->threads);
    map_deinit(&owners->holders);
    arena_deinit(&owners->scratch);
}

bool lock_owners_is_mounted(const struct lock_owners *owners, uint64_t id)
{
    const struct lock_owner *owner = map_get(&owners->threads, id);
    return owner && owner->is_mounted;
}

/* The mark points to the monitor, or else has the hash under which a table keeps that. */
uint64_t lock_owners_key(struct lock_owners *owners, uint64_t object)
{
    enum { HASH_BITS = 31 };
    const struct hotspot *vm = &owners->heap->vm;
    uint64_t mark = object ? hotspot_word(vm, object) : 0;
    if ((mark & MARK_LOCK_MASK) != MARK_HAS_MONITOR) {
        return 0;
    }
    return vm->globals.monitor_table
               ? mark >> vm->layout.monitor.hash_shift % 64 & ((UINT64_C(1) << HASH_BITS) - 1)
               : mark;
}

void lock_owners_add_holder(struct lock_owners *owners, uint64_t key, uint64_t id)
{
    if (key == 0) {
        return;
    }
    void **slot = map_slot(&owners->holders, key);
    uint64_t *holder = *slot;
    if (!holder) {
        *slot = arena_copy(&owners->scratch, &id, sizeof(id));
    } else if (*holder != id) {
        *holder = 0;
    }
}

uint64_t lock_owners_holder(const struct lock_owners *owners, uint64_t key)
{
    const uint64_t *holder = map_get(&owners->holders, key);
    return holder ? *holder : 0;
}

static void set_owner(struct lock_owners *owners, uint64_t id, struct java_object object,
                      struct wait_info *wait)
{
    if (!map_get(&owners->threads, id)) {
        const char *name =
            hotspot_get_string(&owners->heap->vm, owners->arena, object, FIELD_THREAD_NAME);
        bool has_ended = object.address && !hotspot_is_virtual(object);
        add_owner(owners, id,
                  has_ended
                      ? (struct lock_owner){.name = name}
                      : (struct lock_owner){
                            .task = id, .name = hotspot_virtual_label(owners->arena, id, name)});
    }
    const struct lock_owner *owner = map_get(&owners->threads, id);
    wait->owner = owner->tid;
    wait->owner_task = owner->task;
    wait->owner_name = owner->name;
}

void lock_owners_set(struct lock_owners *owners, uint64_t id, struct wait_info *wait)
{
    if (id) {
        set_owner(owners, id, hotspot_object(&owners->heap->vm, 0), wait);
    }
}

uint64_t lock_owners_find(struct lock_owners *owners, struct java_wait *wait)
{
    struct hotspot *vm = &owners->heap->vm;
    if (!wait->monitor) {
        struct java_object object = hotspot_get_object(vm, wait->object, FIELD_LOCK_OWNER);
        uint64_t id = hotspot_get_integer(vm, object, FIELD_THREAD_ID);
        if (id) {
            set_owner(owners, id, object, &wait->info);
        }
        return 0;
    }
    uint64_t id =
        wait->entering ? hotspot_word(vm, wait->monitor + vm->layout.monitor.owner) : OWNER_NONE;
    if (id != OWNER_ANONYMOUS) {
        lock_owners_set(owners, id == OWNER_DEFLATING ? 0 : id, &wait->info);
        return 0;
    }
    uint64_t key = lock_owners_key(owners, wait->object.address);
    id = lock_owners_holder(owners, key);
    lock_owners_set(owners, id, &wait->info);
    return id ? 0 : key;
}
