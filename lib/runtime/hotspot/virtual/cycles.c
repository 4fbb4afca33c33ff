#include "runtime/hotspot/describe/status.h"
#include "runtime/hotspot/virtual/listing.h"

/* A thread or a task that waits for one other. */
struct wait_edge {
    const struct wait_info *wait;
    struct task *task; /* or */
    const struct paused_thread *thread;
    const struct wait_edge *first_seen_from;
};

struct wait_edges {
    VECTOR(struct wait_edge) all;
    struct map of_thread, of_task;
};

static void add_edges(struct virtual_listing *listing, struct wait_edges *edges)
{
    struct task_list *tasks = &listing->heap.vm.target->snapshot->tasks;
    for (struct task *task = tasks->items + listing->first_task; task < tasks->items + tasks->count;
         task++) {
        task->flags &= ~(unsigned)TASK_SIMULTANEOUS;
        if (task->wait && (task->wait->owner || task->wait->owner_task)) {
            VECTOR_PUSH(&edges->all, (struct wait_edge){task->wait, .task = task});
        }
    }
    for (size_t i = 0; i < listing->paused->paused.count && edges->all.count > 0; i++) {
        const struct paused_thread *thread = &listing->paused->paused.items[i];
        VECTOR_PUSH(&edges->all, (struct wait_edge){&thread->wait, .thread = thread});
    }
    for (size_t i = 0; i < edges->all.count; i++) {
        struct wait_edge *edge = &edges->all.items[i];
        *(edge->task ? map_slot(&edges->of_task, edge->task->id)
                     : map_slot(&edges->of_thread, (uint64_t)edge->thread->tid)) = edge;
    }
}

static struct wait_edge *next_edge(const struct wait_edges *edges, const struct wait_edge *edge)
{
    return edge->wait->owner ? map_get(&edges->of_thread, (uint64_t)edge->wait->owner)
                             : map_get(&edges->of_task, edge->wait->owner_task);
}

static bool task_still_waits(struct virtual_listing *listing, const struct task *task,
                             uint64_t epoch)
{
    struct hotspot *vm = &listing->heap.vm;
    const struct virtual_waiter *waiter = map_get(&listing->waiters, task->id);
    struct java_object thread =
        hotspot_object(vm, waiter ? thread_sets_locate(&listing->sets, waiter->member, epoch) : 0);
    uint64_t status = virtual_reader_status(&listing->reader, thread);
    if (hotspot_get_integer(vm, thread, FIELD_THREAD_ID) != task->id ||
        (status != STATUS_PARKED && status != STATUS_BLOCKED)) {
        return false;
    }
    struct java_wait now = virtual_reader_wait(&listing->reader, thread, status);
    lock_owners_find(&listing->owners, &now);
    return now.info.owner == task->wait->owner && now.info.owner_task == task->wait->owner_task;
}

static bool thread_still_waits(struct virtual_listing *listing, const struct paused_thread *thread)
{
    struct hotspot *vm = &listing->heap.vm;
    struct java_status status = hotspot_status(vm, thread->address);
    struct java_wait now =
        hotspot_wait_of_thread(vm, &listing->scratch, thread->address, status.current, status.bits);
    if (now.monitor != thread->monitor) {
        return false;
    }
    /* The owner of a class is found in another way, and so is an unmounted owner of some monitors.
     */
    bool found_otherwise =
        now.monitor && !now.info.owner && !now.info.owner_task &&
        (!now.entering ||
         hotspot_word(vm, now.monitor + vm->layout.monitor.owner) == OWNER_ANONYMOUS);
    return found_otherwise ||
           (now.info.owner == thread->wait.owner && now.info.owner_task == thread->wait.owner_task);
}

static bool cycle_stands(struct virtual_listing *listing, const struct wait_edges *edges,
                         const struct wait_edge *first)
{
    bool stands = false;
    for (struct heap_attempt attempt = {0}; heap_reader_try(&listing->heap, &attempt);) {
        const struct wait_edge *edge = first;
        do {
            stands = edge->task ? task_still_waits(listing, edge->task, attempt.epoch)
                                : thread_still_waits(listing, edge->thread);
            edge = next_edge(edges, edge);
        } while (stands && edge != first);
    }
    return stands;
}

static void prove_cycle(struct virtual_listing *listing, const struct wait_edges *edges,
                        const struct wait_edge *first)
{
    /* Every wait has then been seen both before and after one instant. */
    enum { READINGS = 2 };
    for (unsigned i = 0; i < READINGS; i++) {
        if (!cycle_stands(listing, edges, first)) {
            return;
        }
    }
    const struct wait_edge *edge = first;
    do {
        if (edge->task) {
            edge->task->flags |= TASK_SIMULTANEOUS | TASK_THREADS_CHECKED;
        }
        edge = next_edge(edges, edge);
    } while (edge != first);
}

void virtual_listing_prove_cycles(struct virtual_listing *listing)
{
    struct wait_edges edges = {0};
    add_edges(listing, &edges);
    for (size_t i = 0; i < edges.all.count; i++) {
        struct wait_edge *start = &edges.all.items[i];
        struct wait_edge *edge = start;
        for (; edge && !edge->first_seen_from; edge = next_edge(&edges, edge)) {
            edge->first_seen_from = start;
        }
        if (edge && edge->first_seen_from == start) {
            prove_cycle(listing, &edges, edge);
        }
    }
    VECTOR_DEINIT(&edges.all);
    map_deinit(&edges.of_thread);
    map_deinit(&edges.of_task);
}
