/*
 * Who waits for whom, among the threads and tasks of all the processes of one capture. Snapshots
 * are added as they arrive, and need not last. Zero is a valid empty graph.
 *
 *   wait_graph_continues   false: the capture is over, so solve, use and clear the graph
 *   wait_graph_add         for each snapshot
 *   wait_graph_solve       then `deadlocks`, `chains` and the ranks are valid
 *
 * A wait leads to its owner, or to each process that can end it; a process leads to each of its
 * threads. A cycle is a deadlock only if nothing that can be reached from it is able to go on.
 */
#pragma once

#include "render/waits/phrase.h"

/* In the order in which a reader wants to see threads. */
enum wait_rank {
    WAIT_RANK_DEADLOCKED,
    WAIT_RANK_ROOT,    /* a chain of blocking ends at it */
    WAIT_RANK_BLOCKED, /* it waits for somebody: an owner, a peer, another process */
    WAIT_RANK_OTHER,
};

enum wait_node_kind { WAIT_NODE_THREAD, WAIT_NODE_TASK, WAIT_NODE_PROCESS };
enum { WAIT_NODE_NONE = UINT32_MAX };

struct wait_node {
    int64_t id;                      /* of the thread, task or process */
    uint32_t process;                /* an index into `processes` */
    uint32_t first_edge, edge_count; /* an edge to something outside the capture is NONE */
    /* For the summary. The numbers are in `texts`. */
    uint32_t noun, name, object;
    const struct wait_verb *verb;
    uint32_t next;    /* the node that its chain goes on to, or WAIT_NODE_NONE */
    uint32_t waiters; /* the threads and tasks whose chains lead here */
    uint8_t kind, rank;
    bool can_proceed : 1;     /* nothing proves that it depends on its edges alone */
    bool needs_all : 1;       /* of its edges, where most nodes need any one */
    bool in_kernel : 1;       /* its wait is the kernel's */
    bool is_still : 1;        /* a thread's `still`, or a task's TASK_SIMULTANEOUS */
    bool threads_checked : 1; /* a task's TASK_THREADS_CHECKED */
    bool is_running : 1;
    bool waits_for_child : 1, joins : 1;
    bool is_blocked : 1, is_telling : 1; /* not WAIT_IDLE; WAIT_TELLING */
    bool names_next : 1;                 /* its phrase ends with the name of `next` */
};

/* An edge to another process, which may not have arrived yet. */
struct wait_reference {
    uint32_t edge;
    int64_t pid, tid; /* no tid for the process as a whole */
};

struct wait_graph_process {
    int64_t pid;
    uint32_t node; /* its threads' nodes follow, in the snapshot's order */
    uint32_t thread_count;
    bool simultaneous;
    bool has_nodes; /* a lone process in which nothing waits needs none */
};

struct wait_deadlock {
    uint32_t first, count; /* in `members`: each waits for the next, or for its process */
    uint32_t task_count;
    bool certain; /* false if its threads were not seen at one instant */
    bool spans_processes;
};

/* Threads and tasks that wait for the same thing, and that nothing else waits for. */
struct wait_chain {
    uint32_t node; /* the first of them: follow `next` to the root */
    uint32_t count;
};

struct wait_graph {
    bool keeps_text;   /* set it first, for the summary */
    bool may_deadlock; /* some wait so far could be part of a deadlock */
    uint64_t capture;
    VECTOR(struct wait_graph_process) processes;
    VECTOR(struct wait_node) nodes;
    VECTOR(uint32_t) edges;
    VECTOR(struct wait_reference) references; /* edges that lead to other processes */
    struct map process_of_pid;
    struct interner texts;
    struct buffer scratch;

    VECTOR(struct wait_deadlock) deadlocks;
    VECTOR(uint32_t) members;
    VECTOR(struct wait_chain) chains; /* the most telling first */
};

/* Whether the snapshot is of the same capture as those in the graph, or the graph is empty. */
bool wait_graph_continues(const struct wait_graph *graph, const struct snapshot *snapshot);
void wait_graph_add(struct wait_graph *graph, const struct snapshot *snapshot);
void wait_graph_solve(struct wait_graph *graph);
void wait_graph_clear(struct wait_graph *graph);
void wait_graph_deinit(struct wait_graph *graph);

/* The steps of wait_graph_solve, each in a file of its own. */
void wait_graph_find_deadlocks(struct wait_graph *graph);
void wait_graph_find_chains(struct wait_graph *graph);

static inline const uint32_t *wait_graph_edges(const struct wait_graph *graph,
                                               const struct wait_node *node)
{
    return graph->edges.items + node->first_edge;
}

static inline const struct wait_node *wait_graph_member(const struct wait_graph *graph,
                                                        struct wait_deadlock deadlock, size_t index)
{
    return &graph->nodes.items[graph->members.items[deadlock.first + index]];
}

/* `process` counts the snapshots as they were added; `thread` indexes that one's threads. */
enum wait_rank wait_graph_rank(const struct wait_graph *graph, size_t process, size_t thread);
/* How many threads and tasks wait for it, directly or not. */
size_t wait_graph_waiters(const struct wait_graph *graph, size_t process, size_t thread);
