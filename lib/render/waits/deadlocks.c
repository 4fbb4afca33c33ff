/*
 * Deadlocks, in time linear in the graph. Whatever can proceed frees those that wait for it, and so
 * on. Among the nodes that remain, a deadlock is a strongly connected component that waits for no
 * other; it is reported as one short cycle in it.
 */
#include "render/waits/graph.h"

enum { UNVISITED = 0, DONE = UINT32_MAX };

/* Each array has an item for each node. */
struct search {
    struct wait_graph *graph;
    struct wait_node *nodes;
    uint32_t *order, *lowest; /* Tarjan's numbers; once DONE, `lowest` names the component */
    uint32_t *parent;         /* in a search for a cycle */
    uint32_t visited;
    VECTOR(uint32_t) pending, queue;
    VECTOR(struct visit) path;
};

struct visit {
    uint32_t node, edge;
};

/* The nodes that wait for node N are `sources[starts[N]]` up to `sources[starts[N + 1]]`. */
static void reverse_edges(const struct wait_graph *graph, uint32_t *starts, uint32_t *sources)
{
    for (size_t edge = 0; edge < graph->edges.count; edge++) {
        if (graph->edges.items[edge] != WAIT_NODE_NONE) {
            starts[graph->edges.items[edge]]++;
        }
    }
    for (size_t node = 0; node < graph->nodes.count; node++) {
        starts[node + 1] += starts[node];
    }
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const uint32_t *edges = wait_graph_edges(graph, &graph->nodes.items[node]);
        for (size_t edge = 0; edge < graph->nodes.items[node].edge_count; edge++) {
            if (edges[edge] != WAIT_NODE_NONE) {
                sources[--starts[edges[edge]]] = node;
            }
        }
    }
}

/* How many of its edges within the capture must proceed before it can. */
static uint32_t count_needed(const struct wait_graph *graph, const struct wait_node *node)
{
    uint32_t inside = 0;
    for (size_t edge = 0; edge < node->edge_count; edge++) {
        inside += wait_graph_edges(graph, node)[edge] != WAIT_NODE_NONE;
    }
    return node->can_proceed ? 0 : node->needs_all ? inside : inside == node->edge_count;
}

/* Spreads `can_proceed`, and returns whether any node is left without it. */
static bool free_waiters(struct wait_graph *graph)
{
    size_t count = graph->nodes.count;
    AUTO_FREE uint32_t *starts = allocate_zeroed(count + 1, sizeof(*starts));
    AUTO_FREE uint32_t *sources = allocate_zeroed(graph->edges.count + 1, sizeof(*sources));
    AUTO_FREE uint32_t *needed = allocate_zeroed(count, sizeof(*needed));
    AUTO_FREE uint32_t *freed = allocate_zeroed(count, sizeof(*freed));
    size_t freed_count = 0;
    reverse_edges(graph, starts, sources);
    for (uint32_t node = 0; node < count; node++) {
        needed[node] = count_needed(graph, &graph->nodes.items[node]);
        if (needed[node] == 0) {
            freed[freed_count++] = node;
        }
    }
    for (size_t index = 0; index < freed_count; index++) {
        uint32_t node = freed[index];
        graph->nodes.items[node].can_proceed = true;
        for (uint32_t source = starts[node]; source < starts[node + 1]; source++) {
            if (needed[sources[source]] > 0 && --needed[sources[source]] == 0) {
                freed[freed_count++] = sources[source];
            }
        }
    }
    return freed_count < count;
}

static bool is_in(const struct search *search, uint32_t node, uint32_t component)
{
    return node != WAIT_NODE_NONE && search->order[node] == DONE &&
           search->lowest[node] == component;
}

/*
 * Finds the shortest cycle through `start`, and returns its last node, from which `parent` leads
 * back. With `needs_other`, a thread that waits for its own process is not yet a cycle, and joins
 * are passed over.
 */
static uint32_t find_cycle(struct search *search, uint32_t start, bool needs_other)
{
    uint32_t own_process = search->graph->processes.items[search->nodes[start].process].node;
    uint32_t last = WAIT_NODE_NONE;
    search->queue.count = 0;
    VECTOR_PUSH(&search->queue, start);
    for (size_t index = 0; index < search->queue.count && last == WAIT_NODE_NONE; index++) {
        uint32_t from = search->queue.items[index];
        const struct wait_node *node = &search->nodes[from];
        bool is_own = from == own_process && search->parent[from] == start + 1;
        for (size_t edge = 0; edge < node->edge_count; edge++) {
            uint32_t to = wait_graph_edges(search->graph, node)[edge];
            if (needs_other && from == start && node->edge_count > 1 && to == own_process) {
                continue;
            }
            if (to == start) {
                last = needs_other && is_own ? last : from;
            } else if (is_in(search, to, search->lowest[start]) && !search->parent[to] &&
                       !(needs_other && search->nodes[to].joins)) {
                search->parent[to] = from + 1;
                VECTOR_PUSH(&search->queue, to);
            }
        }
    }
    for (size_t index = 0; last == WAIT_NODE_NONE && index < search->queue.count; index++) {
        search->parent[search->queue.items[index]] = 0;
    }
    return last;
}

static void add_cycle(struct search *search, uint32_t start, bool certain)
{
    struct wait_graph *graph = search->graph;
    uint32_t last = find_cycle(search, start, true);
    last = last == WAIT_NODE_NONE ? find_cycle(search, start, false) : last;
    /* The cycle, backwards, and the place in it of the member with the lowest id. */
    size_t lowest = 0;
    search->queue.count = 0;
    for (uint32_t node = last; node != WAIT_NODE_NONE; node = search->parent[node] - 1) {
        if (search->nodes[node].kind != WAIT_NODE_PROCESS) {
            VECTOR_PUSH(&search->queue, node);
            bool is_lower = search->nodes[node].id < search->nodes[search->queue.items[lowest]].id;
            lowest = is_lower ? search->queue.count - 1 : lowest;
        }
    }
    size_t count = search->queue.count;
    struct wait_deadlock deadlock = {
        .first = (uint32_t)graph->members.count, .count = (uint32_t)count, .certain = certain};
    for (size_t index = 0; index < count; index++) {
        uint32_t member = search->queue.items[(lowest + count - index) % count];
        struct wait_node *node = &search->nodes[member];
        VECTOR_PUSH(&graph->members, member);
        node->rank = WAIT_RANK_DEADLOCKED;
        deadlock.task_count += node->kind == WAIT_NODE_TASK;
        deadlock.spans_processes |= node->process != search->nodes[start].process;
    }
    if (count > 0) {
        VECTOR_PUSH(&graph->deadlocks, deadlock);
    }
}

/* Waits that were seen at different times can form a cycle that never existed. */
static void judge_component(struct search *search, const uint32_t *members, size_t count)
{
    uint32_t start = members[0];
    bool spans = false;
    bool in_kernel = false;
    bool threads_checked = true;
    bool has_kind[WAIT_NODE_PROCESS + 1] = {false};
    bool moved[WAIT_NODE_PROCESS + 1] = {false};
    for (size_t index = 0; index < count; index++) {
        const struct wait_node *node = &search->nodes[members[index]];
        for (size_t edge = 0; edge < node->edge_count && !node->needs_all; edge++) {
            if (!is_in(search, wait_graph_edges(search->graph, node)[edge],
                       search->lowest[start])) {
                return;
            }
        }
        spans |= node->process != search->nodes[members[0]].process;
        in_kernel |= node->in_kernel;
        threads_checked &= node->kind != WAIT_NODE_TASK || node->threads_checked;
        has_kind[node->kind] = true;
        moved[node->kind] |= !node->is_still;
        /* A parent that waits for its child may only stand by. */
        const struct wait_node *best = &search->nodes[start];
        if (node->in_kernel && (!best->in_kernel || best->waits_for_child)) {
            start = members[index];
        }
    }
    bool simultaneous = search->graph->processes.items[search->nodes[start].process].simultaneous;
    if (moved[WAIT_NODE_TASK] || (spans ? moved[WAIT_NODE_THREAD] : in_kernel && !simultaneous)) {
        return;
    }
    bool is_mixed =
        has_kind[WAIT_NODE_TASK] && has_kind[WAIT_NODE_THREAD] && (spans || !threads_checked);
    add_cycle(search, start, !is_mixed && (spans || simultaneous || has_kind[WAIT_NODE_TASK]));
}

static void enter(struct search *search, uint32_t node)
{
    search->order[node] = search->lowest[node] = ++search->visited;
    VECTOR_PUSH(&search->pending, node);
    VECTOR_PUSH(&search->path, (struct visit){node, 0});
}

static void leave(struct search *search)
{
    uint32_t node = search->path.items[--search->path.count].node;
    uint32_t lowest = search->lowest[node];
    if (lowest != search->order[node]) {
        uint32_t *above = &search->lowest[VECTOR_LAST(&search->path)->node];
        *above = lowest < *above ? lowest : *above;
        return;
    }
    size_t end = search->pending.count;
    for (uint32_t member = WAIT_NODE_NONE; member != node;) {
        member = search->pending.items[--search->pending.count];
        search->order[member] = DONE;
        search->lowest[member] = lowest;
    }
    judge_component(search, search->pending.items + search->pending.count,
                    end - search->pending.count);
}

/* Tarjan's algorithm, with a stack of its own: a chain may be a million tasks long. */
static void find_components(struct search *search, uint32_t root)
{
    enter(search, root);
    while (search->path.count > 0) {
        struct visit *visit = VECTOR_LAST(&search->path);
        const struct wait_node *node = &search->nodes[visit->node];
        if (visit->edge == node->edge_count) {
            leave(search);
            continue;
        }
        uint32_t to = wait_graph_edges(search->graph, node)[visit->edge++];
        if (to == WAIT_NODE_NONE || search->nodes[to].can_proceed) {
            continue;
        }
        if (search->order[to] == UNVISITED) {
            enter(search, to);
        } else if (search->order[to] < search->lowest[visit->node]) {
            search->lowest[visit->node] = search->order[to];
        }
    }
}

void wait_graph_find_deadlocks(struct wait_graph *graph)
{
    if (!free_waiters(graph)) {
        return;
    }
    size_t count = graph->nodes.count;
    AUTO_FREE uint32_t *numbers = allocate_zeroed(count, 3 * sizeof(*numbers));
    struct search search = {.graph = graph,
                            .nodes = graph->nodes.items,
                            .order = numbers,
                            .lowest = numbers + count,
                            .parent = numbers + 2 * count};
    for (uint32_t node = 0; node < count; node++) {
        if (!search.nodes[node].can_proceed && search.order[node] == UNVISITED) {
            find_components(&search, node);
        }
    }
    VECTOR_DEINIT(&search.pending);
    VECTOR_DEINIT(&search.queue);
    VECTOR_DEINIT(&search.path);
}
