/* The first lines of a report: its process or tree of processes, and any crash. */
#include "base/clock.h"
#include "render/cause.h"
#include "render/text/report.h"

enum {
    TREE_LINE_LIMIT = 10,
    TREE_DEPTH_LIMIT = 32,
    LISTED_SIBLINGS = 6,
    COMMAND_LINE_WIDTH = 100,
};

static void write_time(struct pen pen, uint64_t nanoseconds)
{
    struct timespec time = timespec_of(nanoseconds);
    struct tm parts;
    if (nanoseconds != 0 && gmtime_r(&time.tv_sec, &parts)) {
        buffer_printf(pen.out, ", %d-%02d-%02d %02d:%02d:%02d.%03d UTC", parts.tm_year + 1900,
                      parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                      (int)(time.tv_nsec / NANOSECONDS_PER_MILLISECOND));
    }
}

static struct text_process describe_process(struct text_report *report, bool color,
                                            const struct snapshot *snapshot)
{
    struct pen pen = {&report->scratch, color};
    struct text_process process = {
        .pid = snapshot->pid,
        .parent_pid = snapshot->parent_pid,
        .has_runtime = snapshot_has_managed_frames(snapshot) || snapshot->tasks.count > 0,
        .was_told_to_end = text_equal(snapshot->reason, "terminated"),
        .timed_out = text_equal(snapshot->reason, "timeout"),
    };
    process.command = text_report_printable(report, snapshot->command);
    process.command_line = text_report_printable(report, snapshot->command_line);
    pen_name(pen, ", ", snapshot->arch_name);
    pen_name(pen, ", ", snapshot->source);
    write_time(pen, snapshot->time);
    process.details = text_report_keep(report);
    if (snapshot->signal || snapshot->cause.kind) {
        cause_write_text(pen, snapshot);
        process.alarm = text_report_keep(report);
    }
    return process;
}

uint32_t text_report_add_process(struct text_report *report, const struct render *render,
                                 const struct snapshot *snapshot)
{
    uint64_t key[] = {(uint64_t)snapshot->pid, snapshot->start_time,
                      snapshot->command ? bytes_hash(bytes_of_string(snapshot->command)) : 0};
    uint32_t **slot = (uint32_t **)map_slot(
        &report->process_numbers, bytes_hash((struct bytes){(uint8_t *)key, sizeof(key)}));
    if (!*slot) {
        *slot = ARENA_NEW(&report->arena, uint32_t, 1);
        **slot = (uint32_t)report->processes.count;
        struct text_process process = describe_process(report, render->options.color, snapshot);
        VECTOR_PUSH(&report->processes, process);
    }
    struct text_process *process = &report->processes.items[**slot];
    process->thread_count = max_u64(process->thread_count, snapshot->threads.count);
    return **slot;
}

struct tree_node {
    size_t first_child, last_child, next_sibling; /* numbered from 1; the roots are node 0's */
};

struct tree {
    struct pen pen;
    const struct text_process *processes;
    struct tree_node *nodes;
    size_t lines_left, shown;
    bool all;
};

/* A parent that comes later counts as absent, so that a damaged stream can make no cycle. */
static void link_tree(struct tree *tree, size_t count)
{
    CLEANUP(map_deinit) struct map by_pid = {0};
    for (size_t number = 1; number <= count; number++) {
        const struct text_process *process = &tree->processes[number - 1];
        struct tree_node *parent = map_get(&by_pid, (uint64_t)process->parent_pid);
        parent = parent ? parent : &tree->nodes[0];
        *(parent->last_child ? &tree->nodes[parent->last_child].next_sibling
                             : &parent->first_child) = number;
        parent->last_child = number;
        *map_slot(&by_pid, (uint64_t)process->pid) = &tree->nodes[number];
    }
}

/* Workers' titles differ in a number, such as a client's port. */
static bool differ_only_in_numbers(const char *left, const char *right)
{
    static const char digits[] = "0123456789";
    for (; left && right; left++, right++) {
        left += strspn(left, digits);
        right += strspn(right, digits);
        if (*left != *right || !*left) {
            return *left == *right;
        }
    }
    return left == right;
}

static bool are_twins(const struct tree *tree, size_t left, size_t right)
{
    const struct text_process *one = &tree->processes[left - 1];
    const struct text_process *other = &tree->processes[right - 1];
    return !tree->all && !tree->nodes[left].first_child && !tree->nodes[right].first_child &&
           text_equal(one->command, other->command) && one->thread_count == other->thread_count &&
           differ_only_in_numbers(one->command_line, other->command_line);
}

static void write_command_line(struct pen pen, const struct text_process *process, bool all)
{
    if (process->command_line) {
        buffer_append_string(pen.out, "  ");
        text_append_start(pen.out, bytes_of_string(process->command_line),
                          all ? SIZE_MAX : COMMAND_LINE_WIDTH);
    }
}

void text_write_shared_title(struct pen pen, const struct text_report *report,
                             const struct text_section *section, bool all)
{
    const struct text_process *processes = report->processes.items;
    const struct text_process *first = &processes[section->members.items[0].process];
    bool titles_differ = false;
    if (report->processes.count < 2 || !first->command_line) {
        return;
    }
    for (size_t index = 1; index < section->members.count; index++) {
        const char *other = processes[section->members.items[index].process].command_line;
        if (!differ_only_in_numbers(first->command_line, other)) {
            return;
        }
        titles_differ |= !text_equal(first->command_line, other);
    }
    write_command_line(pen, first, all);
    buffer_append_string(pen.out, titles_differ ? ", and the like\n" : "\n");
}

/* Writes a process, and the like ones that follow it. Returns the last of them. */
static size_t write_tree_line(struct tree *tree, size_t first, size_t depth)
{
    struct buffer *out = tree->pen.out;
    const struct text_process *process = &tree->processes[first - 1];
    buffer_printf(out, "%*s%" PRId64, (int)(2 * depth), "", process->pid);
    size_t last = first;
    size_t count = 1;
    bool titles_differ = false;
    for (size_t next; (next = tree->nodes[last].next_sibling) && are_twins(tree, first, next);) {
        last = next;
        titles_differ |= !text_equal(process->command_line, tree->processes[next - 1].command_line);
        if (++count <= LISTED_SIBLINGS) {
            buffer_printf(out, ", %" PRId64, tree->processes[next - 1].pid);
        }
    }
    if (count > LISTED_SIBLINGS) {
        buffer_printf(out, " and %zu more", count - LISTED_SIBLINGS);
    }
    pen_quoted(tree->pen, process->command);
    if (process->thread_count != 1) {
        buffer_printf(out, "  %zu threads%s", process->thread_count, count > 1 ? " each" : "");
    }
    write_command_line(tree->pen, process, tree->all);
    buffer_append_string(out, titles_differ ? ", and the like" : "");
    buffer_append_char(out, '\n');
    tree->shown += count;
    return last;
}

static void write_children(struct tree *tree, size_t parent, size_t depth)
{
    for (size_t child = tree->nodes[parent].first_child; child && tree->lines_left > 0;
         child = tree->nodes[child].next_sibling) {
        tree->lines_left--;
        child = write_tree_line(tree, child, depth);
        if (depth < TREE_DEPTH_LIMIT) {
            write_children(tree, child, depth + 1);
        }
    }
}

static void write_tree(struct pen pen, const struct text_report *report, bool all)
{
    size_t count = report->processes.count;
    AUTO_FREE struct tree_node *nodes = allocate_zeroed(count + 1, sizeof(*nodes));
    struct tree tree = {pen, report->processes.items, nodes, all ? count : TREE_LINE_LIMIT, 0, all};
    link_tree(&tree, count);
    write_children(&tree, 0, 1);
    if (tree.shown < count) {
        buffer_printf(pen.out, "  ... and %zu more\n", count - tree.shown);
    }
}

static void write_alarms(struct pen pen, const struct text_report *report)
{
    const char *ending = NULL;
    for (size_t index = 0; index < report->processes.count; index++) {
        const struct text_process *process = &report->processes.items[index];
        ending = process->timed_out         ? "Timed out"
                 : process->was_told_to_end ? "Told to end"
                                            : ending;
        buffer_append_string(pen.out, process->alarm ? process->alarm : "");
    }
    if (ending) {
        pen_begin(pen, STYLE_ALARM);
        buffer_append_string(pen.out, ending);
        pen_end_line(pen);
    }
}

void text_write_heading(struct pen pen, const struct text_report *report, bool all)
{
    const struct text_process *first = &report->processes.items[0];
    size_t count = report->processes.count;
    size_t threads = 0;
    for (size_t index = 0; index < count; index++) {
        threads += report->processes.items[index].thread_count;
    }
    pen_begin(pen, STYLE_HEADING);
    if (count == 1) {
        buffer_printf(pen.out, "Process %" PRId64, first->pid);
        pen_quoted(pen, first->command);
    } else {
        buffer_printf(pen.out, "%zu processes", count);
    }
    pen_end(pen);
    if (report->capture_count > 1) {
        buffer_printf(pen.out, "  %zu snapshots\n", report->snapshot_count);
        return;
    }
    buffer_printf(pen.out, "  %zu thread%s%s\n", threads, plural((double)threads), first->details);
    write_alarms(pen, report);
    if (count > 1) {
        write_tree(pen, report, all);
    } else if (first->command_line) {
        write_command_line(pen, first, all);
        buffer_append_char(pen.out, '\n');
    }
}
