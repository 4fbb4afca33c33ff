/* Copies what the graph needs out of each snapshot. */
#include "render/waits/graph.h"

#include "render/calls.h"
#include "render/waits/interest.h"

static const struct wait_verb verb_is = {"is", "are"};
static const struct wait_verb verb_waits_in = {"waits in", "wait in"};
static const struct wait_verb verb_sleeps = {"sleeps", "sleep"};

/* The snapshot that is being added. */
struct addition {
    struct wait_graph *graph;
    const struct snapshot *snapshot;
    uint32_t process, first_thread;
    uint32_t *task_nodes; /* for each task; zero for one that no edge touches */
};

/* A map holds pointers, of which NULL means none, so a node is kept as its index plus one. */
static void set_node(struct map *map, int64_t id, uint32_t node)
{
    uintptr_t stored = (uintptr_t)node + 1;
    memcpy(map_slot(map, (uint64_t)id), &stored, sizeof(stored));
}

static uint32_t get_node(const struct map *map, int64_t id)
{
    return (uint32_t)(uintptr_t)map_get(map, (uint64_t)id) - 1;
}

static uint32_t keep_text(struct wait_graph *graph, const char *text)
{
    return graph->keeps_text ? interner_add(&graph->texts, bytes_of_string(text ? text : "")) : 0;
}

static uint32_t keep_printable(struct wait_graph *graph, const char *text)
{
    graph->scratch.count = 0;
    pen_name((struct pen){.out = &graph->scratch}, "", graph->keeps_text ? text : NULL);
    return keep_text(graph, buffer_string(&graph->scratch));
}

static struct wait_node *add_node(const struct addition *addition, enum wait_node_kind kind,
                                  int64_t id, const char *noun, const char *name)
{
    struct wait_graph *graph = addition->graph;
    VECTOR_PUSH(&graph->nodes, (struct wait_node){.id = id,
                                                  .process = addition->process,
                                                  .first_edge = (uint32_t)graph->edges.count,
                                                  .noun = keep_text(graph, noun),
                                                  .name = keep_text(graph, name),
                                                  .next = WAIT_NODE_NONE,
                                                  .kind = (uint8_t)kind,
                                                  .rank = WAIT_RANK_OTHER});
    return VECTOR_LAST(&graph->nodes);
}

/* From the latest node. */
static void add_edge(struct wait_graph *graph, uint32_t target)
{
    VECTOR_PUSH(&graph->edges, target);
    VECTOR_LAST(&graph->nodes)->edge_count++;
}

static void add_reference(struct wait_graph *graph, int64_t pid, int64_t tid)
{
    VECTOR_PUSH(&graph->references,
                (struct wait_reference){(uint32_t)graph->edges.count, pid, tid});
    add_edge(graph, WAIT_NODE_NONE);
}

static uint32_t node_of_thread(const struct addition *addition, const struct thread *thread)
{
    return thread ? addition->first_thread + (uint32_t)(thread - addition->snapshot->threads.items)
                  : WAIT_NODE_NONE;
}

static uint32_t node_of_task(const struct addition *addition, uint64_t id)
{
    const struct task_list *tasks = &addition->snapshot->tasks;
    const struct task *task = task_list_find(tasks, id);
    uint32_t node = task && addition->task_nodes ? addition->task_nodes[task - tasks->items] : 0;
    return node ? node : WAIT_NODE_NONE;
}

static void add_wait(const struct addition *addition, struct wait_node *node,
                     const struct wait_info *wait)
{
    struct wait_graph *graph = addition->graph;
    const struct snapshot *snapshot = addition->snapshot;
    if (wait->owner && wait->owner_pid && wait->owner_pid != snapshot->pid) {
        add_reference(graph, wait->owner_pid, wait->owner);
    } else if (wait->owner) {
        add_edge(graph, node_of_thread(addition, snapshot_find_owner(snapshot, wait)));
    } else if (wait->owner_task) {
        add_edge(graph, node_of_task(addition, wait->owner_task));
    } else {
        for (size_t index = 0; index < wait->process_count; index++) {
            add_reference(graph, wait->processes[index].pid, 0);
        }
    }
    node->can_proceed = wait->timed || wait->unproved || node->edge_count == 0;
    node->waits_for_child = text_equal(wait->kind, WAIT_CHILD);
    node->joins = text_equal(wait->kind, WAIT_THREAD);
    if (graph->keeps_text) {
        enum wait_interest interest = wait_interest_of(snapshot, wait);
        node->is_blocked = interest != WAIT_IDLE;
        node->is_telling = interest == WAIT_TELLING;
        node->verb = wait_phrase_verb(wait);
        graph->scratch.count = 0;
        wait_phrase_write_object((struct pen){.out = &graph->scratch}, snapshot, wait);
        node->object = keep_text(graph, buffer_string(&graph->scratch));
    }
}

/* For a thread that has no wait, or whose state says more. */
static void add_state(struct wait_graph *graph, struct wait_node *node, const struct thread *thread)
{
    node->can_proceed = true;
    if (!graph->keeps_text || (!thread->state && !thread->syscall)) {
        return;
    }
    struct pen pen = {.out = &graph->scratch};
    bool sleeps = thread->syscall && (!thread->state || strcmp(thread->state, "sleeping") == 0);
    bool on_disk = text_equal(thread->state, "disk-sleep");
    pen.out->count = 0;
    if (sleeps || on_disk) {
        buffer_append_string(pen.out, on_disk ? "uninterruptibly" : "");
        pen_name(pen, on_disk ? " in " : "in ", thread->syscall);
    } else {
        pen_name(pen, "", thread->state);
    }
    node->verb = sleeps || on_disk ? &verb_sleeps : &verb_is;
    node->object = keep_text(graph, buffer_string(pen.out));
}

static void add_thread(const struct addition *addition, const struct thread *thread)
{
    struct wait_node *node =
        add_node(addition, WAIT_NODE_THREAD, thread->tid, "thread", thread_name(thread));
    const struct wait_info *wait = thread_wait(thread);
    node->in_kernel = wait && wait == thread->kernel_wait;
    node->is_still = thread->still;
    node->is_running = text_equal(thread->state, "running");
    /* A stopped thread is not in the kernel's queue: what it waited for may have come. */
    if (wait && !(node->in_kernel && text_equal(thread->state, "stopped"))) {
        add_wait(addition, node, wait);
    } else {
        add_state(addition->graph, node, thread);
    }
}

static void add_task(const struct addition *addition, const struct task *task)
{
    struct wait_graph *graph = addition->graph;
    const struct task_details *details = task_details(task);
    struct wait_node *node =
        add_node(addition, WAIT_NODE_TASK, (int64_t)task->id, task->kind, task->name);
    const struct thread *thread =
        task->thread ? snapshot_find_thread(addition->snapshot, task->thread) : NULL;
    const struct wait_info *wait = task->wait || !thread ? task->wait : thread_wait(thread);
    node->is_still = task->flags & TASK_SIMULTANEOUS;
    node->threads_checked = task->flags & TASK_THREADS_CHECKED;
    if (wait) {
        add_wait(addition, node, wait);
    } else {
        const char *state = task->wait_reason ? task->wait_reason : task->state;
        node->can_proceed = true;
        node->verb = !state ? NULL : task->wait_reason ? &verb_waits_in : &verb_is;
        node->object = keep_printable(graph, state);
    }
    if (node->edge_count == 0 && details->awaited_count > 0) {
        for (size_t index = 0; index < details->awaited_count; index++) {
            add_edge(graph, node_of_task(addition, details->awaited[index]));
        }
        node->needs_all = !(task->flags & TASK_AWAITS_ANY);
        node->can_proceed = wait && (wait->timed || wait->unproved);
    }
}

static void mark_task(struct addition *addition, uint64_t id)
{
    const struct task_list *tasks = &addition->snapshot->tasks;
    const struct task *task = id ? task_list_find(tasks, id) : NULL;
    if (task && !addition->task_nodes) {
        addition->task_nodes = allocate_zeroed(tasks->count, sizeof(*addition->task_nodes));
    }
    if (task) {
        addition->task_nodes[task - tasks->items] = 1;
    }
}

/* Of a million tasks, most wait for nobody in particular, and get no node. */
static void number_tasks(struct addition *addition)
{
    const struct snapshot *snapshot = addition->snapshot;
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct wait_info *wait = thread_wait(&snapshot->threads.items[index]);
        mark_task(addition, wait ? wait->owner_task : 0);
    }
    for (size_t index = 0; index < snapshot->tasks.count; index++) {
        const struct task *task = &snapshot->tasks.items[index];
        const struct wait_info *wait = task->thread ? NULL : task->wait;
        size_t awaited_count = task->details ? task->details->awaited_count : 0;
        if (awaited_count > 0 || (wait && (wait->owner || wait->owner_task || wait->owner_name))) {
            mark_task(addition, task->id);
        }
        mark_task(addition, task->wait ? task->wait->owner_task : 0);
        for (size_t awaited = 0; awaited < awaited_count; awaited++) {
            mark_task(addition, task->details->awaited[awaited]);
        }
    }
    uint32_t next = addition->first_thread + (uint32_t)snapshot->threads.count;
    for (size_t index = 0; addition->task_nodes && index < snapshot->tasks.count; index++) {
        addition->task_nodes[index] = addition->task_nodes[index] ? next++ : 0;
    }
}

static bool has_waits(const struct snapshot *snapshot)
{
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        if (thread_wait(&snapshot->threads.items[index])) {
            return true;
        }
    }
    return false;
}

bool wait_graph_continues(const struct wait_graph *graph, const struct snapshot *snapshot)
{
    return graph->processes.count == 0 ||
           (snapshot->capture != 0 && snapshot->capture == graph->capture &&
            !map_get(&graph->process_of_pid, (uint64_t)snapshot->pid));
}

void wait_graph_add(struct wait_graph *graph, const struct snapshot *snapshot)
{
    uint32_t first = (uint32_t)graph->nodes.count;
    struct addition addition = {graph, snapshot, (uint32_t)graph->processes.count, first + 1, NULL};
    struct wait_graph_process process = {
        .pid = snapshot->pid,
        .node = first,
        .thread_count = (uint32_t)snapshot->threads.count,
        .simultaneous = snapshot->simultaneous,
        .has_nodes = snapshot->capture != 0 || snapshot->tasks.count > 0 || has_waits(snapshot),
    };
    graph->capture = snapshot->capture;
    VECTOR_PUSH(&graph->processes, process);
    if (!process.has_nodes) {
        return;
    }
    set_node(&graph->process_of_pid, snapshot->pid, first);
    add_node(&addition, WAIT_NODE_PROCESS, snapshot->pid, "process", snapshot->command)
        ->can_proceed = process.thread_count == 0;
    for (uint32_t index = 0; index < process.thread_count; index++) {
        add_edge(graph, addition.first_thread + index);
    }
    number_tasks(&addition);
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        add_thread(&addition, &snapshot->threads.items[index]);
    }
    for (size_t index = 0; addition.task_nodes && index < snapshot->tasks.count; index++) {
        if (addition.task_nodes[index]) {
            add_task(&addition, &snapshot->tasks.items[index]);
        }
    }
    free(addition.task_nodes);
    for (size_t index = addition.first_thread; index < graph->nodes.count; index++) {
        graph->may_deadlock |= !graph->nodes.items[index].can_proceed;
    }
}

static void resolve_references(struct wait_graph *graph)
{
    CLEANUP(map_deinit) struct map node_of_tid = {0};
    for (size_t index = 0; graph->processes.count > 1 && index < graph->nodes.count; index++) {
        if (graph->nodes.items[index].kind == WAIT_NODE_THREAD) {
            set_node(&node_of_tid, graph->nodes.items[index].id, (uint32_t)index);
        }
    }
    for (size_t index = 0; index < graph->references.count; index++) {
        struct wait_reference reference = graph->references.items[index];
        graph->edges.items[reference.edge] = reference.tid
                                                 ? get_node(&node_of_tid, reference.tid)
                                                 : get_node(&graph->process_of_pid, reference.pid);
    }
}

void wait_graph_solve(struct wait_graph *graph)
{
    if (graph->nodes.count > 0) {
        VECTOR_RESERVE(&graph->edges, 0);
        resolve_references(graph);
    }
    if (graph->may_deadlock) {
        wait_graph_find_deadlocks(graph);
    }
    if (graph->nodes.count > 0 && graph->keeps_text) {
        wait_graph_find_chains(graph);
    }
}

void wait_graph_clear(struct wait_graph *graph)
{
    if (graph->nodes.count > 0) {
        map_clear(&graph->process_of_pid);
        interner_clear(&graph->texts);
    }
    graph->processes.count = graph->nodes.count = graph->edges.count = 0;
    graph->references.count = graph->deadlocks.count = graph->members.count = 0;
    graph->chains.count = 0;
    graph->may_deadlock = false;
}

void wait_graph_deinit(struct wait_graph *graph)
{
    VECTOR_DEINIT(&graph->processes);
    VECTOR_DEINIT(&graph->nodes);
    VECTOR_DEINIT(&graph->edges);
    VECTOR_DEINIT(&graph->references);
    VECTOR_DEINIT(&graph->deadlocks);
    VECTOR_DEINIT(&graph->members);
    VECTOR_DEINIT(&graph->chains);
    map_deinit(&graph->process_of_pid);
    interner_deinit(&graph->texts);
    buffer_deinit(&graph->scratch);
}

static const struct wait_node *find_thread(const struct wait_graph *graph, size_t process,
                                           size_t thread)
{
    const struct wait_graph_process *owner = &graph->processes.items[process];
    return owner->has_nodes ? &graph->nodes.items[owner->node + 1 + thread] : NULL;
}

enum wait_rank wait_graph_rank(const struct wait_graph *graph, size_t process, size_t thread)
{
    const struct wait_node *node = find_thread(graph, process, thread);
    return node ? node->rank : WAIT_RANK_OTHER;
}

size_t wait_graph_waiters(const struct wait_graph *graph, size_t process, size_t thread)
{
    const struct wait_node *node = find_thread(graph, process, thread);
    return node ? node->waiters : 0;
}
