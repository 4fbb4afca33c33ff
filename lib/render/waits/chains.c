/* Chains of blocking: gives each node at most one `next`, then counts and groups the waiters. */
#include "render/waits/graph.h"

/* A process is followed only into its one thread, or into the one that stands out. */
static uint32_t pick_thread(const struct wait_graph *graph, const struct wait_node *process)
{
    const uint32_t *threads = wait_graph_edges(graph, process);
    uint32_t picked = process->edge_count == 1 ? threads[0] : WAIT_NODE_NONE;
    size_t candidates = 0;
    for (size_t index = 0; index < process->edge_count; index++) {
        const struct wait_node *thread = &graph->nodes.items[threads[index]];
        if (thread->is_blocked || thread->is_running) {
            picked = ++candidates == 1 ? threads[index] : WAIT_NODE_NONE;
        }
    }
    return picked;
}

/* Of several processes, a shell that only waits for its child is not the one to look at. */
static void pick_next(const struct wait_graph *graph, struct wait_node *node)
{
    const struct wait_node *nodes = graph->nodes.items;
    size_t candidates = 0;
    for (size_t index = 0; index < node->edge_count; index++) {
        uint32_t edge = wait_graph_edges(graph, node)[index];
        uint32_t next = edge;
        bool is_exact = node->edge_count == 1;
        if (edge != WAIT_NODE_NONE && nodes[edge].kind == WAIT_NODE_PROCESS) {
            next = nodes[edge].next;
            is_exact &= nodes[edge].edge_count == 1;
            if (nodes[edge].process == node->process ||
                (node->edge_count > 1 && next != WAIT_NODE_NONE && nodes[next].waits_for_child)) {
                continue;
            }
        }
        node->next = ++candidates == 1 ? next : WAIT_NODE_NONE;
        node->names_next = is_exact;
    }
}

static bool passes_waiters_on(const struct wait_node *node)
{
    return node->kind != WAIT_NODE_PROCESS && node->next != WAIT_NODE_NONE &&
           node->rank != WAIT_RANK_DEADLOCKED;
}

/* From the leaves down. A loop that is no proved deadlock keeps what reaches it from outside. */
static void count_waiters(struct wait_graph *graph)
{
    struct wait_node *nodes = graph->nodes.items;
    size_t count = graph->nodes.count;
    AUTO_FREE uint32_t *unseen = allocate_zeroed(count, sizeof(*unseen));
    for (size_t index = 0; index < count; index++) {
        if (passes_waiters_on(&nodes[index])) {
            unseen[nodes[index].next]++;
        }
    }
    for (uint32_t leaf = 0; leaf < count; leaf++) {
        for (uint32_t at = leaf; unseen[at] == 0 && passes_waiters_on(&nodes[at]);) {
            const struct wait_node *node = &nodes[at];
            unseen[at] = UINT32_MAX;
            at = node->next;
            nodes[at].waiters += node->waiters + (node->is_blocked || node->waiters > 0);
            unseen[at]--;
        }
    }
}

static void rank(struct wait_node *node)
{
    if (node->rank == WAIT_RANK_DEADLOCKED) {
        return;
    }
    if ((node->waiters > 0 || node->is_telling) && node->next == WAIT_NODE_NONE) {
        node->rank = WAIT_RANK_ROOT;
    } else if (node->waiters > 0 || node->is_blocked) {
        node->rank = WAIT_RANK_BLOCKED;
    }
}

struct group {
    uint64_t order; /* the smallest comes first */
    struct wait_chain chain;
    uint32_t weight;
    bool has_leaf;
};

/* Lines with a telling wait come first; then those that speak of the most threads and tasks. */
static uint64_t order_of(const struct wait_graph *graph, const struct group *group)
{
    enum { LINK_LIMIT = 8 };
    const struct wait_node *node = &graph->nodes.items[group->chain.node];
    uint64_t weight = group->weight;
    bool is_telling = node->is_telling;
    for (size_t step = 0; step < LINK_LIMIT && node->next != WAIT_NODE_NONE; step++) {
        node = &graph->nodes.items[node->next];
        is_telling |= node->is_telling;
        weight++;
    }
    return (is_telling ? UINT64_MAX / 2 : UINT64_MAX) - weight;
}

static void group_waiters(struct wait_graph *graph)
{
    CLEANUP(interner_deinit) struct interner keys = {0};
    VECTOR(struct group) groups = {0};
    VECTOR_RESERVE(&groups, 0);
    for (uint32_t index = 0; index < graph->nodes.count; index++) {
        const struct wait_node *node = &graph->nodes.items[index];
        if (!node->is_blocked || node->rank == WAIT_RANK_DEADLOCKED) {
            continue;
        }
        const uint64_t key[] = {(uintptr_t)node->verb, node->object, node->next, node->noun};
        uint32_t number = interner_add(&keys, (struct bytes){(const uint8_t *)key, sizeof(key)});
        if (number == groups.count) {
            VECTOR_PUSH(&groups, (struct group){.chain.node = index});
        }
        struct group *group = &groups.items[number];
        group->chain.count++;
        group->weight += 1 + node->waiters;
        group->has_leaf |= node->waiters == 0;
    }
    /* A group with no leaf already appears in the chains of those that wait for it. */
    size_t kept = 0;
    for (size_t index = 0; index < groups.count; index++) {
        if (groups.items[index].has_leaf) {
            groups.items[index].order = order_of(graph, &groups.items[index]);
            groups.items[kept++] = groups.items[index];
        }
    }
    groups.count = kept;
    VECTOR_SORT_BY_KEY(&groups);
    for (size_t index = 0; index < kept; index++) {
        VECTOR_PUSH(&graph->chains, groups.items[index].chain);
    }
    VECTOR_DEINIT(&groups);
}

void wait_graph_find_chains(struct wait_graph *graph)
{
    for (size_t index = 0; index < graph->processes.count; index++) {
        struct wait_node *process = &graph->nodes.items[graph->processes.items[index].node];
        process->next = pick_thread(graph, process);
    }
    for (size_t index = 0; index < graph->nodes.count; index++) {
        if (graph->nodes.items[index].kind != WAIT_NODE_PROCESS) {
            pick_next(graph, &graph->nodes.items[index]);
        }
    }
    count_waiters(graph);
    for (size_t index = 0; index < graph->nodes.count; index++) {
        rank(&graph->nodes.items[index]);
    }
    group_waiters(graph);
}
