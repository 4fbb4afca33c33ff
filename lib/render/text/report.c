/* The report's life, and the merging of a capture's members into sections. */
#include "render/text/report.h"

#include "render/waits/summary.h"

const char *text_report_keep(struct text_report *report)
{
    const char *text = arena_text(&report->arena, report->scratch.items, report->scratch.count);
    report->scratch.count = 0;
    return text;
}

const char *text_report_printable(struct text_report *report, const char *name)
{
    return text_copy_printable(&report->arena, &report->scratch, name);
}

static enum section_rank rank_of(const struct text_look *look, enum wait_rank rank)
{
    static const enum section_rank ranks[] = {[WAIT_RANK_DEADLOCKED] = SECTION_DEADLOCKED,
                                              [WAIT_RANK_ROOT] = SECTION_ROOT,
                                              [WAIT_RANK_BLOCKED] = SECTION_BLOCKED,
                                              [WAIT_RANK_OTHER] = SECTION_OTHER};
    if (look->crashed) {
        return SECTION_CRASHED;
    }
    return look->is_running && rank == WAIT_RANK_OTHER ? SECTION_RUNNING : ranks[rank];
}

static struct text_section *find_section(struct text_report *report, uint32_t look,
                                         enum section_rank rank, bool merges)
{
    size_t number = report->sections.count;
    if (merges) {
        size_t **slot = (size_t **)map_slot(&report->section_numbers, (uint64_t)rank << 32 | look);
        *slot = *slot ? *slot : arena_copy(&report->arena, &number, sizeof(number));
        number = **slot;
    }
    if (number == report->sections.count) {
        VECTOR_PUSH(&report->sections,
                    (struct text_section){.look = look, .rank = rank, .order = number});
    }
    return &report->sections.items[number];
}

static bool is_new_member(struct text_report *report, const struct text_section *section,
                          const struct text_member *member)
{
    uint64_t key[] = {section->order, member->process, (uint64_t)member->id};
    size_t count = report->listed.strings.count;
    return interner_add(&report->listed, (struct bytes){(uint8_t *)key, sizeof(key)}) == count;
}

static void place_member(struct text_report *report, const struct text_member *member,
                         enum wait_rank wait_rank, size_t waiters, bool merges)
{
    enum section_rank rank = rank_of(&report->looks.items[member->look], wait_rank);
    struct text_section *section = find_section(report, member->look, rank, merges);
    section->times++;
    section->weight += report->weight;
    section->waiters = max_u64(section->waiters, waiters);
    if (!report->spans_captures || is_new_member(report, section, member)) {
        VECTOR_PUSH(&section->members, *member);
    }
}

/* A snapshot's tasks are in the order of their ids. */
static void rank_tasks(struct text_report *report, const struct wait_graph *graph)
{
    for (size_t index = 0; index < report->pending.count; index++) {
        report->pending.items[index].rank = WAIT_RANK_OTHER;
    }
    for (size_t index = 0; index < graph->nodes.count; index++) {
        const struct wait_node *node = &graph->nodes.items[index];
        if (node->kind != WAIT_NODE_TASK || node->rank == WAIT_RANK_OTHER) {
            continue;
        }
        const size_t *starts = &report->capture_starts.items[2 * (size_t)node->process];
        struct text_member *tasks = report->pending.items + starts[0];
        size_t count =
            count_at_or_below(tasks, starts[1] - starts[0], sizeof(*tasks), (uint64_t)node->id);
        if (count > 0 && tasks[count - 1].id == node->id) {
            tasks[count - 1].rank = node->rank;
        }
    }
}

static void keep_findings(struct text_report *report, const struct render *render)
{
    const struct wait_graph *graph = &render->graph;
    struct pen pen = {&report->scratch, render->options.color};
    for (size_t index = 0; index < graph->deadlocks.count; index++) {
        wait_summary_write_deadlock(pen, graph, graph->deadlocks.items[index], render->options.all);
        interner_add(&report->deadlocks, buffer_bytes(pen.out));
        pen.out->count = 0;
    }
    report->chains.count = 0;
    wait_summary_write_chains((struct pen){&report->chains, pen.color}, graph, render->options.all);
}

void text_report_finish_capture(struct text_report *report, const struct render *render)
{
    const struct wait_graph *graph = &render->graph;
    bool merges = report->spans_captures || !render->options.all;
    report->capture_count++;
    keep_findings(report, render);
    rank_tasks(report, graph);
    VECTOR_PUSH(&report->capture_starts, report->pending.count);
    for (size_t process = 0; 2 * process + 1 < report->capture_starts.count; process++) {
        const size_t *starts = &report->capture_starts.items[2 * process];
        for (size_t index = starts[1]; index < starts[2]; index++) {
            const struct text_member *member = &report->pending.items[index];
            place_member(report, member, wait_graph_rank(graph, process, member->thread_index),
                         wait_graph_waiters(graph, process, member->thread_index), merges);
        }
        for (size_t index = starts[0]; index < starts[1]; index++) {
            const struct text_member *member = &report->pending.items[index];
            place_member(report, member, member->rank, 0, merges);
        }
    }
    report->pending.count = report->capture_starts.count = 0;
}

void text_report_clear(struct text_report *report)
{
    for (size_t index = 0; index < report->sections.count; index++) {
        VECTOR_DEINIT(&report->sections.items[index].members);
    }
    struct interner *interners[] = {&report->texts, &report->body_keys, &report->look_keys,
                                    &report->listed, &report->deadlocks};
    for (size_t index = 0; index < COUNT_OF(interners); index++) {
        interner_clear(interners[index]);
    }
    map_clear(&report->process_numbers);
    map_clear(&report->section_numbers);
    arena_reset(&report->arena);
    report->processes.count = report->bodies.count = report->looks.count = 0;
    report->sections.count = report->carried.count = 0;
    report->snapshot_count = report->capture_count = 0;
    report->spans_captures = false;
}

void text_report_forget_stacks(struct text_report *report)
{
    interner_deinit(&report->stack_places);
    map_deinit(&report->histories);
    arena_deinit(&report->history_arena);
}

void text_report_deinit(struct text_report *report)
{
    text_report_clear(report);
    text_report_forget_stacks(report);
    text_rows_deinit(&report->rows);
    buffer_deinit(&report->scratch);
    buffer_deinit(&report->chains);
    arena_deinit(&report->arena);
    interner_deinit(&report->texts);
    interner_deinit(&report->body_keys);
    interner_deinit(&report->look_keys);
    interner_deinit(&report->listed);
    interner_deinit(&report->deadlocks);
    map_deinit(&report->process_numbers);
    map_deinit(&report->section_numbers);
    VECTOR_DEINIT(&report->processes);
    VECTOR_DEINIT(&report->capture_starts);
    VECTOR_DEINIT(&report->bodies);
    VECTOR_DEINIT(&report->looks);
    VECTOR_DEINIT(&report->pending);
    VECTOR_DEINIT(&report->carried);
    VECTOR_DEINIT(&report->sections);
}
