#include "render/waits/summary.h"

enum { SHOWN_MEMBERS = 8, SHOWN_CHAINS = 6, SHOWN_LINKS = 6 };

static void write_name(struct pen pen, const struct wait_graph *graph, const struct wait_node *node)
{
    wait_phrase_write_identity(pen, interner_string(&graph->texts, node->noun), node->id,
                               interner_string(&graph->texts, node->name));
}

/* Among several processes, one with a single thread stands for that thread. */
static void write_label(struct pen pen, const struct wait_graph *graph,
                        const struct wait_node *node)
{
    const struct wait_graph_process *process = &graph->processes.items[node->process];
    bool several = graph->processes.count > 1;
    if (several && node->kind == WAIT_NODE_THREAD && process->thread_count == 1) {
        write_name(pen, graph, &graph->nodes.items[process->node]);
        return;
    }
    write_name(pen, graph, node);
    if (several) {
        buffer_printf(pen.out, " of process %" PRId64, process->pid);
    }
}

static void write_wait(struct pen pen, const struct wait_graph *graph, const struct wait_node *node,
                       bool is_plural)
{
    if (node->verb) {
        buffer_printf(pen.out, " %s %s", is_plural ? node->verb->plural : node->verb->singular,
                      interner_string(&graph->texts, node->object));
    }
}

void wait_summary_write_deadlock(struct pen pen, const struct wait_graph *graph,
                                 struct wait_deadlock deadlock, bool all)
{
    uint32_t threads = deadlock.count - deadlock.task_count;
    pen_begin(pen, STYLE_ALARM);
    buffer_append_string(pen.out, deadlock.certain ? "Deadlock of " : "Possible deadlock of ");
    if (threads > 0) {
        buffer_printf(pen.out, "%" PRIu32 " thread%s%s", threads, plural(threads),
                      deadlock.task_count > 0 ? " and " : "");
    }
    if (deadlock.task_count > 0) {
        buffer_printf(pen.out, "%" PRIu32 " task%s", deadlock.task_count,
                      plural(deadlock.task_count));
    }
    if (deadlock.spans_processes) {
        buffer_append_string(pen.out, " across processes");
    } else {
        buffer_printf(pen.out, " in process %" PRId64,
                      graph->processes.items[wait_graph_member(graph, deadlock, 0)->process].pid);
    }
    pen_end(pen);
    buffer_append_string(pen.out,
                         deadlock.certain ? "\n" : " (the threads were not seen at one instant)\n");
    size_t shown = all ? deadlock.count : min_u64(deadlock.count, SHOWN_MEMBERS);
    for (size_t index = 0; index < shown; index++) {
        buffer_append_string(pen.out, "  ");
        write_label(pen, graph, wait_graph_member(graph, deadlock, index));
        write_wait(pen, graph, wait_graph_member(graph, deadlock, index), false);
        buffer_append_char(pen.out, '\n');
    }
    if (shown < deadlock.count) {
        buffer_printf(pen.out, "  and %zu more\n", deadlock.count - shown);
    }
}

static bool has_come_round(const struct wait_node *const *links, size_t count,
                           const struct wait_node *node)
{
    for (size_t index = 0; index < count; index++) {
        if (links[index] == node) {
            return true;
        }
    }
    return false;
}

/* Each link after the first starts a line, since two rarely fit in one. */
static void write_links(struct pen pen, const struct wait_graph *graph,
                        const struct wait_node *node)
{
    const struct wait_node *links[SHOWN_LINKS];
    for (size_t count = 0; node->next != WAIT_NODE_NONE;) {
        const struct wait_node *next = &graph->nodes.items[node->next];
        links[count++] = node;
        if (!next->verb || has_come_round(links, count, next)) {
            return;
        }
        if (count == SHOWN_LINKS) {
            buffer_append_string(pen.out, ", and so on");
            return;
        }
        if (node->names_next) {
            buffer_append_string(pen.out, ",\n    which");
        } else {
            buffer_append_string(pen.out, ";\n    ");
            write_label(pen, graph, next);
        }
        if (next->rank == WAIT_RANK_DEADLOCKED) {
            buffer_append_string(pen.out, " is deadlocked");
            return;
        }
        write_wait(pen, graph, next, false);
        node = next;
    }
}

void wait_summary_write_chains(struct pen pen, const struct wait_graph *graph, bool all)
{
    size_t shown = all ? graph->chains.count : min_u64(graph->chains.count, SHOWN_CHAINS);
    for (size_t index = 0; index < shown; index++) {
        struct wait_chain chain = graph->chains.items[index];
        const struct wait_node *node = &graph->nodes.items[chain.node];
        pen_begin(pen, STYLE_WARNING);
        if (chain.count == 1) {
            write_label(pen, graph, node);
        } else {
            buffer_printf(pen.out, "%" PRIu32, chain.count);
            pen_name(pen, " ", interner_string(&graph->texts, node->noun));
            buffer_append_char(pen.out, 's');
        }
        pen_end(pen);
        write_wait(pen, graph, node, chain.count > 1);
        write_links(pen, graph, node);
        buffer_append_char(pen.out, '\n');
    }
    size_t rest = 0;
    for (size_t index = shown; index < graph->chains.count; index++) {
        rest += graph->chains.items[index].count;
    }
    if (rest > 0) {
        buffer_printf(pen.out, "%zu more %s for other things\n", rest,
                      rest == 1 ? "waits" : "wait");
    }
}
