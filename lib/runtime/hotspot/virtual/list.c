#include "runtime/hotspot/virtual/list.h"

#include "runtime/hotspot/describe/status.h"
#include "runtime/hotspot/virtual/listing.h"

/* It follows Thread closely in classfile/vmClassMacros.hpp, JDK 21 and 25. Zero if it is unused. */
static uint64_t find_virtual_thread_class(struct hotspot *vm)
{
    enum { REACH = 12 };
    for (unsigned i = 1; i < REACH; i++) {
        uint64_t class = hotspot_word(vm, vm->layout.class.of_thread + i * WORD);
        const char *name = class ? hotspot_internal_name(vm, class) : NULL;
        if (name && strcmp(name, "java/lang/VirtualThread") == 0) {
            return hotspot_is_initialized(vm, class) ? class : 0;
        }
    }
    return 0;
}

/* The visitor for those that were mounted during the pause. A handle is an index into `paused`. */
static enum task_status read_mounted(void *state, UNUSED struct task_reader *tasks, uint64_t handle,
                                     struct task_draft *draft)
{
    const struct paused_thread *carrier =
        &((struct virtual_listing *)state)->paused->paused.items[handle];
    draft->task = (struct task){.id = carrier->mounted.id,
                                .kind = KIND_VIRTUAL_THREAD,
                                .name = carrier->mounted.name,
                                .state = carrier->mounted.state,
                                .thread = carrier->tid};
    return carrier->mounted.id ? TASK_READ : TASK_GONE;
}

/* For the others, a handle is the index of a member of the sets. */
static void announce_members(void *state, UNUSED struct task_reader *tasks, const uint64_t *handles,
                             size_t count)
{
    struct virtual_listing *listing = state;
    map_clear(&listing->unconfirmed);
    heap_reader_refresh(&listing->heap);
    uint64_t epoch = heap_reader_epoch(&listing->heap);
    VECTOR_RESERVE(&listing->addresses, count);
    thread_sets_announce(&listing->sets, handles, count, epoch, listing->addresses.items);
    virtual_reader_announce(&listing->reader, listing->addresses.items, count);
}

static void note_scopes(struct virtual_listing *listing, struct java_object thread, uint64_t id,
                        size_t member)
{
    /* With the hash, since a reading that a collection spoils may have another thread's id. */
    uint64_t key = id ^ (uint64_t)listing->sets.members.items[member].place.hash << 32;
    if (hotspot_get_reference(&listing->heap.vm, thread, FIELD_THREAD_SCOPES) &&
        !map_get(&listing->scope_owners, key)) {
        *map_slot(&listing->scope_owners, key) = listing;
        VECTOR_PUSH(&listing->with_scopes, member);
    }
}

/*
 * What one reading says of locks. It counts only once it is confirmed: after a compaction, an old
 * address often leads to the object's neighbour, which may be another thread's lock.
 */
struct lock_findings {
    uint64_t id;
    struct virtual_waiter waiter;
    bool waits;
    const uint64_t *held_keys;
    size_t held_count;
};

static void read_wait_and_frames(struct virtual_listing *listing, struct java_object thread,
                                 uint64_t status, size_t member, struct task_draft *draft)
{
    struct virtual_reader *reader = &listing->reader;
    struct lock_findings found = {draft->task.id, .waiter.member = member};
    struct java_wait wait = virtual_reader_wait(reader, thread, status);
    if (wait.info.kind && status != STATUS_ALIVE) {
        found.waiter.pending_key = lock_owners_find(&listing->owners, &wait);
        found.waits = found.waiter.pending_key || wait.info.owner || wait.info.owner_task;
        draft->description.thread->wait = wait.info;
    }
    virtual_reader_frames(reader, thread, &wait, draft);
    found.held_count = reader->held_keys.count;
    if (found.held_count > 0) {
        found.held_keys = arena_copy(&listing->scratch, reader->held_keys.items,
                                     found.held_count * sizeof(uint64_t));
    }
    if (found.waits || found.held_count > 0) {
        *map_slot(&listing->unconfirmed, member) =
            arena_copy(&listing->scratch, &found, sizeof(found));
    }
}

static void confirm_member(void *state, uint64_t member)
{
    struct virtual_listing *listing = state;
    struct lock_findings *found = map_get(&listing->unconfirmed, member);
    if (found && found->waits) {
        *map_slot(&listing->waiters, found->id) = &found->waiter;
    }
    for (size_t i = 0; found && i < found->held_count; i++) {
        lock_owners_add_holder(&listing->owners, found->held_keys[i], found->id);
    }
}

static enum task_status read_thread(struct virtual_listing *listing, struct task_reader *tasks,
                                    uint64_t handle, struct task_draft *draft)
{
    struct hotspot *vm = &listing->heap.vm;
    uint64_t epoch = heap_reader_epoch(&listing->heap);
    struct java_object thread =
        hotspot_object(vm, thread_sets_locate(&listing->sets, handle, epoch));
    if (!hotspot_is_virtual(thread)) {
        listing->sets.is_incomplete |=
            !tasks->target_runs && !hotspot_has_field(thread, FIELD_THREAD_ID);
        return epoch ? TASK_GONE : TASK_BUSY;
    }
    heap_reader_copy(&listing->heap, (struct extent){thread.address, thread.class->instance_size});
    uint64_t id = hotspot_get_integer(vm, thread, FIELD_THREAD_ID);
    draft->task = (struct task){
        .id = id,
        .kind = KIND_VIRTUAL_THREAD,
        .name = hotspot_get_string(vm, draft->description.arena, thread, FIELD_THREAD_NAME),
        .flags = tasks->target_runs ? 0 : TASK_THREADS_CHECKED};
    if (epoch == 0) {
        return TASK_BUSY;
    }
    note_scopes(listing, thread, id, handle);
    uint64_t status = virtual_reader_status(&listing->reader, thread);
    if (status == STATUS_TERMINATED || lock_owners_is_mounted(&listing->owners, id)) {
        return TASK_GONE;
    }
    if (status == 0) {
        return TASK_BUSY;
    }
    draft->task.state = hotspot_state_name(status);
    read_wait_and_frames(listing, thread, status, handle, draft);
    return TASK_READ;
}

static enum task_status read_member(void *state, struct task_reader *tasks, uint64_t handle,
                                    struct task_draft *draft)
{
    struct virtual_listing *listing = state;
    enum task_status status = read_thread(listing, tasks, handle, draft);
    heap_reader_set_window(&listing->heap, 0, (struct bytes){0});
    return status;
}

static void read_mounted_threads(struct virtual_listing *listing)
{
    size_t count = listing->paused->paused.count;
    uint64_t *handles = ARENA_NEW(&listing->scratch, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        handles[i] = i;
    }
    task_reader_read(listing->heap.tasks, handles, count,
                     &(struct task_visitor){listing, .read = read_mounted});
}

/* In the order of their addresses, so that a batch has neighbours. */
static void read_members_from(struct virtual_listing *listing, size_t first)
{
    size_t count = listing->sets.members.count - first;
    AUTO_FREE uint64_t *pairs = allocate_zeroed(count + 1, 2 * sizeof(uint64_t));
    for (size_t i = 0; i < count; i++) {
        pairs[2 * i] = listing->sets.members.items[first + i].object;
        pairs[2 * i + 1] = first + i;
    }
    sort_items_by_key(pairs, count, 2 * sizeof(uint64_t));
    for (size_t i = 0; i < count; i++) {
        pairs[i] = pairs[2 * i + 1];
    }
    task_reader_read(
        listing->heap.tasks, pairs, count,
        &(struct task_visitor){listing, announce_members, read_member, confirm_member});
}

/* A thread's scopes have threads, which may have scopes. */
static void read_unmounted_threads(struct virtual_listing *listing)
{
    struct thread_sets *sets = &listing->sets;
    const struct hotspot *vm = &listing->heap.vm;
    for (size_t i = 0; i < vm->threads.count; i++) {
        thread_sets_add_scopes(sets, SET_OF_PLATFORM_SCOPE, vm->threads.items[i].address);
    }
    while (sets->listed < sets->sets.count) {
        size_t first = sets->members.count;
        thread_sets_list(sets);
        listing->with_scopes.count = 0;
        read_members_from(listing, first);
        for (size_t i = 0; i < listing->with_scopes.count; i++) {
            thread_sets_add_scopes(sets, SET_OF_VIRTUAL_SCOPE, listing->with_scopes.items[i]);
        }
    }
}

static void append_id(UNUSED struct target *target, UNUSED const struct module *module, void *id,
                      struct buffer *fact)
{
    fact_append_u64(fact, *(const uint64_t *)id);
}

/* A monitor may not record its owner, who is known only once all frames have been read. */
static void fill_in_owners(struct virtual_listing *listing)
{
    struct hotspot *vm = &listing->heap.vm;
    struct task_list *tasks = &vm->target->snapshot->tasks;
    for (struct task *task = tasks->items + listing->first_task; task < tasks->items + tasks->count;
         task++) {
        const struct virtual_waiter *waiter =
            task->wait ? map_get(&listing->waiters, task->id) : NULL;
        if (waiter && waiter->pending_key && !task->wait->owner && !task->wait->owner_task) {
            lock_owners_set(&listing->owners,
                            lock_owners_holder(&listing->owners, waiter->pending_key),
                            without_const(task->wait));
        }
    }
    for (size_t i = 0; i < listing->paused->paused.count; i++) {
        struct paused_thread *thread = &listing->paused->paused.items[i];
        struct java_wait now = {0};
        if (!thread->monitor || thread->wait.owner || thread->wait.owner_task ||
            strcmp(thread->wait.kind, "monitor") != 0) {
            continue;
        }
        for (struct heap_attempt attempt = {0}; heap_reader_try(&listing->heap, &attempt);) {
            now = hotspot_wait_on_monitor(vm, &listing->scratch, thread->monitor, STATUS_BLOCKED);
            now.info.owner_task = lock_owners_holder(
                &listing->owners, lock_owners_key(&listing->owners, now.object.address));
        }
        thread->wait.owner_task = now.info.owner_task;
        target_fact_at(vm->target, NULL, FACT_MONITOR_OWNER, thread->monitor, append_id,
                       &now.info.owner_task);
    }
}

static void report_missing(const struct virtual_listing *listing)
{
    struct notices *notices = listing->heap.vm.target->notices;
    if (listing->sets.hides_root) {
        notices_add(notices, "virtual threads that no executor started are missing: the JVM runs "
                             "with -Djdk.trackAllThreads=false");
    }
    if (listing->sets.is_incomplete || listing->heap.is_stuck) {
        notices_add(notices, "some virtual threads may be missing: %s",
                    listing->heap.is_stuck ? "the JVM is in the middle of a garbage collection"
                                           : "the JVM's sets of them cannot all be read");
    }
}

static void list_threads(struct virtual_listing *listing, uint64_t class)
{
    struct heap_reader *heap = &listing->heap;
    struct target *target = heap->vm.target;
    lock_owners_init(&listing->owners, heap, listing->paused, &target->snapshot->arena);
    read_mounted_threads(listing);
    if (!virtual_reader_init(&listing->reader, heap, &listing->owners, class)) {
        notices_add(target->notices,
                    "unmounted virtual threads are missing: their states cannot be read");
        return;
    }
    thread_sets_init(&listing->sets, heap,
                     hotspot_word(&heap->vm, class + heap->vm.layout.class.loader));
    read_unmounted_threads(listing);
    fill_in_owners(listing);
    if (heap->tasks->target_runs) {
        virtual_listing_prove_cycles(listing);
    }
    report_missing(listing);
}

void hotspot_list_virtual_threads(const struct hotspot *vm, struct task_reader *tasks)
{
    if (!vm->globals.started || !layout_has(vm->layout.thread.virtual_object)) {
        return;
    }
    struct virtual_listing listing = {.paused = vm,
                                      .first_task = vm->target->snapshot->tasks.count};
    heap_reader_init(&listing.heap, vm, tasks);
    uint64_t class = find_virtual_thread_class(&listing.heap.vm);
    if (class) {
        list_threads(&listing, class);
    }
    virtual_reader_deinit(&listing.reader);
    lock_owners_deinit(&listing.owners);
    thread_sets_deinit(&listing.sets);
    heap_reader_deinit(&listing.heap);
    arena_deinit(&listing.scratch);
    map_deinit(&listing.unconfirmed);
    map_deinit(&listing.waiters);
    map_deinit(&listing.scope_owners);
    VECTOR_DEINIT(&listing.with_scopes);
    VECTOR_DEINIT(&listing.addresses);
}
