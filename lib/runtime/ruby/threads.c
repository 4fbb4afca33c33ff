#include "base/text.h"
#include "runtime/native.h"
#include "runtime/ruby/objects.h"

#define LOCK_GVL "gvl"
#define GVL_TITLE "the GVL"

enum { LIST_LIMIT = 1024 * 1024, TYPE_NAME_LIMIT = 16, TYPE_TAG_MASK = 1 };
/* The link by which a thread queues for the GVL lies this near its start. */
enum { QUEUE_LINK_LIMIT = 128 };

struct ruby_listed_thread {
    uint64_t id; /* as thread_id gives it */
    uint64_t address;
};

struct ruby_search {
    struct ruby *ruby;
    const struct thread *thread;
    uint64_t address;
};

/* A pthread_t is the thread pointer. Ruby's copy of the kernel's id can be stale after a fork. */
static uint64_t thread_id(const struct ruby_layout *layout, struct memory *memory, uint64_t address,
                          bool by_pointer)
{
    uint64_t native = layout_has(layout->thread.native)
                          ? peek_word(memory, address + layout->thread.native)
                          : address;
    return !native      ? 0
           : by_pointer ? peek_word(memory, native + layout->native.pthread)
                        : peek_unsigned(memory, native + layout->native.tid, 4);
}

/* Steps along a circular list. False at its end, or where it is damaged. */
static bool list_next(struct memory *memory, uint64_t head, uint64_t *link,
                      struct cycle_guard *guard)
{
    *link = peek_word(memory, *link);
    return *link && *link != head && guard->steps < LIST_LIMIT && !cycle_guard_trips(guard, *link);
}

static void list_ractor(struct ruby *ruby, uint64_t ractor)
{
    struct memory *memory = ruby->target->unrecorded;
    uint64_t head = ractor + ruby->layout.ractor.threads;
    struct cycle_guard guard = {0};
    for (uint64_t link = head;
         ruby->threads.count < LIST_LIMIT && list_next(memory, head, &link, &guard);) {
        for (int by_pointer = 0; by_pointer < 2; by_pointer++) {
            VECTOR_PUSH(&ruby->threads,
                        (struct ruby_listed_thread){
                            thread_id(&ruby->layout, memory, link, by_pointer), link});
        }
    }
}

static void list_threads(struct ruby *ruby)
{
    struct memory *memory = ruby->target->unrecorded;
    uint64_t head = ruby->heap.vm + ruby->layout.vm.ractors;
    uint64_t main_ractor = peek_word(memory, ruby->heap.vm + ruby->layout.vm.main_ractor);
    /* The main ractor is the first, which shows where a ractor has its link. */
    uint64_t link_offset = peek_word(memory, head) - main_ractor;
    struct cycle_guard guard = {0};
    ruby->threads.count = 0;
    for (uint64_t link = head; list_next(memory, head, &link, &guard);) {
        list_ractor(ruby, link - link_offset);
    }
    VECTOR_SORT_BY_KEY(&ruby->threads);
    ruby->knows_threads = true;
}

static uint64_t look_up(const struct ruby *ruby, const struct thread *thread)
{
    bool by_pointer = thread->thread_pointer != 0;
    uint64_t id = by_pointer ? thread->thread_pointer : (uint64_t)thread_own_id(thread);
    size_t below = count_at_or_below(ruby->threads.items, ruby->threads.count,
                                     sizeof(*ruby->threads.items), id);
    if (below == 0 || ruby->threads.items[below - 1].id != id) {
        return 0;
    }
    uint64_t address = ruby->threads.items[below - 1].address;
    return thread_id(&ruby->layout, ruby->target->unrecorded, address, by_pointer) == id ? address
                                                                                         : 0;
}

/*
 * Up to 3.2 a thread keeps its old id across a fork: see rb_thread_atfork in thread.c of Ruby 3.1.
 * It is then the first in the main ractor's list, and the main thread of the process.
 */
static uint64_t look_up_forked(const struct ruby *ruby, const struct thread *thread)
{
    const struct snapshot *snapshot = ruby->target->snapshot;
    struct memory *memory = ruby->target->unrecorded;
    if (thread->thread_pointer || thread->tid != snapshot->pid) {
        return 0;
    }
    uint64_t main_ractor = peek_word(memory, ruby->heap.vm + ruby->layout.vm.main_ractor);
    uint64_t first = peek_word(memory, main_ractor + ruby->layout.ractor.threads);
    int64_t old_id = (int64_t)thread_id(&ruby->layout, memory, first, false);
    return old_id && !snapshot_find_thread_by_own_id(snapshot, old_id) ? first : 0;
}

static void find_thread(UNUSED struct target *target, UNUSED const struct module *module,
                        void *context, struct buffer *value)
{
    const struct ruby_search *search = context;
    if (!search->ruby->knows_threads) {
        list_threads(search->ruby);
    }
    uint64_t address = look_up(search->ruby, search->thread);
    address = address ? address : look_up_forked(search->ruby, search->thread);
    if (address) {
        fact_append_u64(value, address);
    }
}

uint64_t ruby_thread_find(struct ruby *ruby, const struct thread *thread)
{
    struct ruby_search search = {.ruby = ruby, .thread = thread};
    return fact_read_u64(target_changing_fact_at(ruby->target, "ruby.thread", (uint64_t)thread->tid,
                                                 find_thread, &search));
}

static int64_t tid_of(struct ruby *ruby, uint64_t address)
{
    const struct snapshot *snapshot = ruby->target->snapshot;
    struct memory *memory = ruby->heap.memory;
    const struct thread *thread = snapshot_find_thread_by_own_id(
        snapshot, (int64_t)thread_id(&ruby->layout, memory, address, false));
    uint64_t pointer = thread_id(&ruby->layout, memory, address, true);
    for (size_t i = 0; !thread && pointer && i < snapshot->threads.count; i++) {
        thread = snapshot->threads.items[i].thread_pointer == pointer ? &snapshot->threads.items[i]
                                                                      : NULL;
    }
    if (!thread) {
        thread = snapshot_find_thread(snapshot, snapshot->pid);
        return thread && ruby_thread_find(ruby, thread) == address ? thread->tid : 0;
    }
    return thread->tid;
}

/* One byte if the thread is in its ractor's queue for the GVL. */
static void find_in_queue(struct target *target, UNUSED const struct module *module, void *context,
                          struct buffer *value)
{
    const struct ruby_search *search = context;
    struct ruby *ruby = search->ruby;
    uint64_t ractor = peek_word(target->unrecorded, search->address + ruby->layout.thread.ractor);
    if (ruby->ractor_of_waiters != ractor) {
        uint64_t head = ractor + ruby->layout.ractor.waiting;
        struct cycle_guard guard = {0};
        ruby->waiters.count = 0;
        for (uint64_t link = head; list_next(target->unrecorded, head, &link, &guard);) {
            VECTOR_PUSH(&ruby->waiters, link);
        }
        VECTOR_SORT_BY_KEY(&ruby->waiters);
        ruby->ractor_of_waiters = ractor;
    }
    size_t below = count_at_or_below(ruby->waiters.items, ruby->waiters.count, sizeof(uint64_t),
                                     search->address + QUEUE_LINK_LIMIT);
    if (below > 0 && ruby->waiters.items[below - 1] > search->address) {
        buffer_append_char(value, 1);
    }
}

static void describe_gvl(struct ruby *ruby, uint64_t address, const struct thread *thread,
                         struct managed_thread *managed)
{
    uint64_t ractor = peek_word(ruby->heap.memory, address + ruby->layout.thread.ractor);
    uint64_t lock = ractor + ruby->layout.ractor.running;
    uint64_t holder = peek_word(ruby->heap.memory, lock);
    struct ruby_search search = {.ruby = ruby, .address = address};
    if (holder == address) {
        managed->holds = LOCK_GVL;
        managed->holds_title = GVL_TITLE;
    } else if (holder && native_is_in_futex(thread) &&
               target_changing_fact_at(ruby->target, "ruby.queued", address, find_in_queue, &search)
                   .size) {
        managed->wait = (struct wait_info){
            .kind = LOCK_GVL, .title = GVL_TITLE, .address = lock, .owner = tid_of(ruby, holder)};
    }
}

/* The thread whose fiber holds the mutex, or zero. `context` is that of any fiber. */
static uint64_t mutex_owner(struct ruby_heap heap, uint64_t mutex, uint64_t context)
{
    const struct ruby_layout *layout = heap.layout;
    uint64_t data = peek_word(heap.memory, mutex + layout->typed_data.data);
    uint64_t locker = peek_word(heap.memory, data); /* a fiber, or from 4.0 on its serial number */
    if (!locker || layout_has(layout->mutex.thread)) {
        return locker ? peek_word(heap.memory, data + layout->mutex.thread) : 0;
    }
    /* Every fiber holds its context at the same offset. */
    uint64_t offset = context - peek_word(heap.memory, context + layout->context.fiber);
    return peek_word(heap.memory, locker + offset + layout->context.thread);
}

static void describe_mutex(struct ruby *ruby, uint64_t address, struct description *description)
{
    struct ruby_heap heap = ruby->heap;
    const struct ruby_layout *layout = heap.layout;
    uint64_t mutex = peek_word(heap.memory, address + layout->thread.mutex);
    if (!ruby_is(heap, mutex, RUBY_DATA)) {
        return;
    }
    uint64_t type =
        peek_word(heap.memory, mutex + layout->typed_data.type) & ~(uint64_t)TYPE_TAG_MASK;
    if (!text_equal(peek_string(heap.memory, description->arena, type, TYPE_NAME_LIMIT), "mutex")) {
        return;
    }
    uint64_t owner =
        mutex_owner(heap, mutex, peek_word(heap.memory, address + layout->thread.context));
    bool is_thread =
        owner && owner != address && peek_word(heap.memory, owner + layout->thread.vm) == heap.vm;
    description->thread->wait = (struct wait_info){.kind = "lock",
                                                   .type = "Mutex",
                                                   .address = mutex,
                                                   .owner = is_thread ? tid_of(ruby, owner) : 0};
}

void ruby_thread_describe(struct ruby *ruby, uint64_t address, const struct thread *thread,
                          struct description *description)
{
    const char *name =
        ruby_string(ruby->heap, peek_word(ruby->heap.memory, address + ruby->layout.thread.name),
                    description->arena);
    description->thread->name = name ? name : description->thread->name;
    describe_gvl(ruby, address, thread, description->thread);
    if (!description->thread->wait.kind && !description->thread->holds) {
        describe_mutex(ruby, address, description);
    }
}
