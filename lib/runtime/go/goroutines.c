#include "runtime/go/goroutines.h"

#include "runtime/go/threads.h"
#include "runtime/layout.h"
#include "runtime/peek.h"

enum {
    GOROUTINE_LIMIT = 64 * 1024 * 1024,
    /* Of a deeper stack, the rest is fetched as the walk comes to it. */
    STACK_ANNOUNCE_LIMIT = 64 * KIB,
    WAIT_REASON_LIMIT = 64,
    HANDLES_PER_READ = 4096,
};

struct listing {
    struct go_process *go;
    uint64_t reason_table;
    const char *reasons[UINT8_MAX + 1];
    struct map channel_types;
};

void go_note_thread(struct go_process *go, const struct thread *thread)
{
    const struct stack *stack = &thread->stack;
    const struct go_site *root =
        stack->count > 0 ? go_site_at(go, frame_lookup_address(&stack->frames[stack->count - 1]))
                         : NULL;
    if (stack->count == 0 || (root && (root->role == GO_MCALL || root->role == GO_MORESTACK))) {
        return;
    }
    struct memory *memory = &go->reads.source.memory;
    uint64_t g = go_g_of_m(go, memory, go_m_of_thread(go, thread));
    /* When threads are stopped one at a time, the last one that had it counts. */
    if (g) {
        struct go_mounted **mounted = (struct go_mounted **)map_slot(&go->mounted, g);
        struct go_mounted noted = {thread->tid,
                                   memory_copy(memory, &go->arena, g, go->layout.g.size)};
        *mounted = arena_copy(&go->arena, &noted, sizeof(noted));
    }
}

static bool is_g(const struct go_process *go, uint64_t address)
{
    return mappings_find(&go->target->snapshot->mappings, address) &&
           peek_word(go->constants, address + go->layout.g.self) == address;
}

/* `allgs` is the one slice of goroutines among the variables. It only grows. */
static uint64_t find_list(const struct go_process *go)
{
    struct memory *memory = go->constants;
    size_t word = memory->encoding.word_size;
    uint64_t end = go_variables_end(go->runtime->bss, go->runtime->bss_end);
    uint64_t count;
    for (uint64_t at = go->runtime->bss; at < end && memory_read_word(memory, at + word, &count);
         at += word) {
        uint64_t capacity = count ? peek_word(memory, at + 2 * word) : 0;
        if (count && count <= capacity && capacity <= GOROUTINE_LIMIT && peek_word(memory, at) &&
            is_g(go, peek_word(memory, peek_word(memory, at)))) {
            return at;
        }
    }
    return 0;
}

/* `waitReasonStrings`, whose first two have been the same in every release. */
static uint64_t find_reason_table(const struct go_process *go)
{
    static const char second[] = "GC assist marking";
    struct memory *memory = go->constants;
    size_t word = memory->encoding.word_size;
    uint64_t end = go_variables_end(go->runtime->data, go->runtime->data_end);
    uint64_t length;
    for (uint64_t at = go->runtime->data;
         at < end && memory_read_word(memory, at + 3 * word, &length); at += word) {
        if (length == strlen(second) && peek_word(memory, at + word) == 0 &&
            memory_equals(memory, peek_word(memory, at + 2 * word), second, length)) {
            return at;
        }
    }
    return 0;
}

static const char *wait_reason(struct listing *listing, uint8_t number)
{
    struct go_process *go = listing->go;
    if (number && listing->reason_table && !listing->reasons[number]) {
        uint64_t at = listing->reason_table + 2ULL * number * go->constants->encoding.word_size;
        listing->reasons[number] = go_read_string(go->constants, at, WAIT_REASON_LIMIT, &go->arena);
    }
    return listing->reasons[number];
}

static uint64_t field(struct goroutine *goroutine, uint64_t offset)
{
    return peek_word(&goroutine->g, offset);
}

static struct frame frame_of(struct go_frame frame)
{
    return (struct frame){.pc = frame.pc,
                          .sp = frame.sp,
                          .via = "go",
                          .kind = KIND_NATIVE,
                          .flags = frame.interrupted ? FRAME_INTERRUPTED : 0};
}

static struct go_frame first_frame(struct goroutine *goroutine)
{
    const struct go_layout *at = &goroutine->go->layout;
    struct go_frame in_call = {.pc = field(goroutine, at->g.syscall_pc),
                               .sp = field(goroutine, at->g.syscall_sp)};
    return in_call.sp ? in_call : go_saved_frame(goroutine->go, &goroutine->g, 0);
}

/* Returns an END_ word, or NULL at the root. */
static const char *walk_parked(struct goroutine *goroutine)
{
    struct go_process *go = goroutine->go;
    struct task_draft *draft = goroutine->draft;
    struct go_frame frame = first_frame(goroutine);
    uint64_t high = field(goroutine, go->layout.g.stack_high);
    bool after_gap = false;
    const char *end_at_root = NULL;
    while (draft->frames.count < STACK_FRAME_LIMIT) {
        /* Early releases save the entry of systemstack_switch, as if it were a return address. */
        const struct go_site *site =
            after_gap || draft->frames.count == 0 ? go_site_at(go, frame.pc) : NULL;
        frame.interrupted |= site && site->role == GO_SYSTEMSTACK_SWITCH;
        site = go_site_at(go, go_frame_address(&frame));
        if (!site || frame.sp > high) {
            return site ? END_NO_PROGRESS : END_BAD_RETURN_ADDRESS;
        }
        VECTOR_PUSH(&draft->frames, frame_of(frame));
        VECTOR_LAST(&draft->frames)->flags |= after_gap ? FRAME_AFTER_GAP : 0;
        if (site->flags & GO_TOP_FRAME) {
            return end_at_root;
        }
        /* The C frames that called it are on a thread. */
        after_gap = site->role == GO_CGOCALLBACK;
        end_at_root = after_gap ? END_GAP : end_at_root;
        if ((site->flags & GO_WRITES_SP) && !after_gap && draft->frames.count > 1) {
            return END_STACK_SWITCH;
        }
        const char *end =
            go_leave_frame(go->target->arch, &goroutine->reader->memory, site, &frame);
        if (end) {
            return end;
        }
    }
    return END_MAX_FRAMES;
}

/* Takes the thread's frames from where they reach the goroutine's stack. False if they never do. */
static bool take_from_thread(struct goroutine *goroutine, const struct thread *thread)
{
    struct go_process *go = goroutine->go;
    struct task_draft *draft = goroutine->draft;
    const struct stack *stack = &thread->stack;
    uint64_t low = field(goroutine, go->layout.g.stack_low);
    uint64_t size = field(goroutine, go->layout.g.stack_high) - low;
    size_t first = 0;
    while (first < stack->count && stack->frames[first].sp - low > size) {
        first++;
    }
    for (size_t i = first; i < stack->count; i++) {
        VECTOR_PUSH(&draft->frames, stack->frames[i]);
    }
    draft->description.thread->end = strcmp(stack->end, END_COMPLETE) == 0 ? NULL : stack->end;
    draft->task.thread = first < stack->count ? thread->tid : 0;
    return first < stack->count;
}

static const char *state_name(unsigned status)
{
    static const char *const names[] = {
        [GO_RUNNABLE] = "runnable", [GO_RUNNING] = "running",         [GO_SYSCALL] = "syscall",
        [GO_WAITING] = "waiting",   [GO_COPYING_STACK] = "copystack", [GO_PREEMPTED] = "preempted",
        [GO_LEAKED] = "leaked",
    };
    return status < COUNT_OF(names) ? names[status] : NULL;
}

/* The runtime's own test, less that for a finalizer, which shows by its frames. */
static bool is_internal(struct goroutine *goroutine)
{
    struct go_process *go = goroutine->go;
    const struct go_site *site = go_site_at(go, field(goroutine, go->layout.g.start_pc));
    bool internal = site && site->in_runtime && site->role != GO_STARTS_APPLICATION &&
                    field(goroutine, go->layout.g.go_pc);
    for (size_t i = 0; internal && i < goroutine->draft->frames.count; i++) {
        site = go_site_at(go, frame_lookup_address(&goroutine->draft->frames.items[i]));
        internal = site && site->in_runtime;
    }
    return internal;
}

static void read_origin(struct goroutine *goroutine)
{
    struct go_process *go = goroutine->go;
    struct task *task = &goroutine->draft->task;
    struct go_frame call = {.pc = field(goroutine, go->layout.g.go_pc)};
    /* The runtime started the first one, before it could name a creator. */
    struct go_site *site = task->id == 1 ? NULL : go_site_at(go, go_frame_address(&call));
    if (site && !site->origin) {
        struct frame frame = frame_of(call);
        site->origin = task_reader_origin(goroutine->reader, &frame);
    }
    task->origin = site ? site->origin : 0;
    task->creator =
        layout_has(go->layout.g.parent) ? peek_unsigned(&goroutine->g, go->layout.g.parent, 8) : 0;
}

/* Sets `g`, and takes the frames, if the goroutine was on a thread during the pause. */
static bool read_mounted(struct goroutine *goroutine, uint64_t address)
{
    struct go_process *go = goroutine->go;
    const struct go_mounted *mounted = map_get(&go->mounted, address);
    const struct thread *thread =
        mounted ? snapshot_find_thread(go->target->snapshot, mounted->tid) : NULL;
    if (!thread || !thread->stack.end) {
        return false;
    }
    goroutine->g = memory_of_bytes(0, mounted->g, go->constants->encoding);
    return take_from_thread(goroutine, thread);
}

/* The collector calls a goroutine waiting that still has a thread, and may be running on it. */
static bool has_saved_registers(struct goroutine *goroutine, unsigned status)
{
    struct go_process *go = goroutine->go;
    if (status == GO_RUNNING || status == GO_COPYING_STACK) {
        return false;
    }
    if (status == GO_SYSCALL || !field(goroutine, go->layout.g.m)) {
        return true;
    }
    const struct go_site *site = go_site_at(go, field(goroutine, go->layout.g.pc));
    return site && site->role == GO_SYSTEMSTACK_SWITCH && field(goroutine, go->layout.g.sp);
}

static enum task_status read_goroutine(void *state, struct task_reader *reader, uint64_t address,
                                       struct task_draft *draft)
{
    struct listing *listing = state;
    struct go_process *go = listing->go;
    const struct go_layout *at = &go->layout;
    struct goroutine goroutine = {go, reader, draft, .channel_types = &listing->channel_types};
    uint8_t copy[GO_G_SIZE_LIMIT];
    bool is_mounted = read_mounted(&goroutine, address);
    if (!is_mounted) {
        if (!memory_read(&reader->memory, address, copy, at->g.size)) {
            return TASK_GONE;
        }
        goroutine.g = memory_of_bytes(0, (struct bytes){copy, at->g.size}, reader->memory.encoding);
    }
    unsigned status = go_status_of(go, &goroutine.g, 0);
    draft->task.id = peek_unsigned(&goroutine.g, at->g.id, sizeof(uint64_t));
    draft->task.kind = "goroutine";
    draft->task.state = state_name(status);
    if (!draft->task.state) {
        return TASK_GONE;
    }
    if (!is_mounted && !has_saved_registers(&goroutine, status)) {
        return TASK_BUSY;
    }
    if (!is_mounted) {
        draft->description.thread->end = walk_parked(&goroutine);
    }
    if (status == GO_WAITING || status == GO_LEAKED) {
        draft->task.wait_reason =
            wait_reason(listing, (uint8_t)peek_unsigned(&goroutine.g, at->g.wait_reason, 1));
        go_read_wait(&goroutine);
    }
    draft->task.flags = is_internal(&goroutine) ? TASK_INTERNAL : 0;
    read_origin(&goroutine);
    if (draft->description.options.variables) {
        go_read_labels(&goroutine);
    }
    return TASK_READ;
}

static void announce(void *state, struct task_reader *reader, const uint64_t *handles, size_t count)
{
    const struct go_layout *at = &((struct listing *)state)->go->layout;
    struct memory *memory = &reader->memory;
    for (size_t i = 0; i < count; i++) {
        task_reader_announce(reader, handles[i], at->g.size);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t sp = peek_word(memory, handles[i] + at->g.sp);
        uint64_t high = peek_word(memory, handles[i] + at->g.stack_high);
        if (sp && sp < high) {
            task_reader_announce(reader, sp, min_u64(high - sp, STACK_ANNOUNCE_LIMIT));
        }
        uint64_t sudog =
            layout_has(at->g.waiting) ? peek_word(memory, handles[i] + at->g.waiting) : 0;
        if (sudog && layout_has(at->sudog.channel)) {
            task_reader_announce(reader, sudog + at->sudog.channel, 1);
        }
    }
}

struct go_handles {
    uint64_t *items;
    size_t count, capacity;
};

/* The list is copied when it grows, and the old copy is freed, so its address is checked after. */
static bool read_handles(struct task_reader *reader, uint64_t list, struct go_handles *handles)
{
    struct memory *memory = &reader->memory;
    size_t word = memory->encoding.word_size;
    task_reader_refresh(reader);
    struct probe probe = {.memory = memory};
    uint64_t array = probe_word(&probe, list);
    uint64_t count = min_u64(probe_word(&probe, list + word), GOROUTINE_LIMIT);
    handles->count = 0;
    for (uint64_t i = 0; i < count && !probe.failed; i++) {
        if (i % HANDLES_PER_READ == 0) {
            task_reader_announce(reader, array + i * word,
                                 min_u64(count - i, HANDLES_PER_READ) * word);
        }
        uint64_t g = probe_word(&probe, array + i * word);
        if (g) {
            VECTOR_PUSH(handles, g);
        }
    }
    task_reader_refresh(reader);
    return !probe.failed && peek_word(memory, list) == array;
}

void go_list_goroutines(void *state, struct task_reader *reader)
{
    enum { ATTEMPTS = 8 };
    struct go_process *go = state;
    go->constants = reader->constants;
    uint64_t list = go->runtime ? find_list(go) : 0;
    struct go_handles handles = {0};
    bool is_read = false;
    for (unsigned attempt = 0; list && !is_read && attempt < ATTEMPTS; attempt++) {
        is_read = read_handles(reader, list, &handles);
    }
    if (!is_read) {
        notices_add(go->target->notices, "cannot list all goroutines in %s: %s",
                    go->modules.items[0].module->path,
                    go->has_layout ? "their list cannot be read" : go->problem.message);
    }
    struct listing listing = {.go = go,
                              .reason_table = handles.count > 0 ? find_reason_table(go) : 0};
    task_reader_read(reader, handles.items, handles.count,
                     &(struct task_visitor){&listing, announce, .read = read_goroutine});
    map_deinit(&listing.channel_types);
    VECTOR_DEINIT(&handles);
    go->constants = NULL;
}
