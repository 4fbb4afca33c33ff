/* Writes a report: its heading and summary, and then each section, the most telling first. */
#include "base/clock.h"
#include "render/text/report.h"
#include "render/waits/phrase.h"

#include <ctype.h>

enum { LISTED_MEMBERS = 8, LISTED_WAITS = 3, DEFAULT_WIDTH = 120, MORE_WIDTH = 18 };

struct section_writer {
    struct pen pen;
    struct text_report *report;
    const struct render_options *options;
    double total_weight;
};

void text_write_member(struct pen pen, const struct text_report *report,
                       const struct text_member *member)
{
    const struct text_process *process = &report->processes.items[member->process];
    pen_identity(pen, member->id, member->name);
    if (report->processes.count > 1 && member->id != process->pid) {
        buffer_printf(pen.out, " of process %" PRId64, process->pid);
    }
}

static int compare_sections(const void *left_item, const void *right_item)
{
    const struct text_section *left = left_item;
    const struct text_section *right = right_item;
    for (size_t index = 0; index < COUNT_OF(left->sort_keys); index++) {
        if (left->sort_keys[index] != right->sort_keys[index]) {
            return compare_u64(left->sort_keys[index], right->sort_keys[index]);
        }
    }
    return compare_u64(left->order, right->order);
}

static void sort_sections(struct text_report *report, bool by_count)
{
    for (size_t index = 0; index < report->sections.count; index++) {
        struct text_section *section = &report->sections.items[index];
        const struct text_look *look = text_section_look(report, section);
        /* Over many snapshots, a passing wait or a moment of running says little. */
        bool is_plain = by_count && section->rank != SECTION_DEADLOCKED;
        section->sort_keys[0] = is_plain ? SECTION_OTHER : section->rank;
        section->sort_keys[1] = is_plain ? 0 : ~section->waiters;
        section->sort_keys[2] = !is_plain && !report->bodies.items[look->body].has_application;
        section->sort_keys[3] = ~section->weight;
    }
    VECTOR_SORT(&report->sections, compare_sections);
}

/* As many as fit on the line, which has `used` columns taken. */
static void write_members(struct section_writer *writer, const struct text_section *section,
                          size_t used)
{
    struct buffer *out = writer->pen.out;
    size_t width = writer->options->width ? writer->options->width : DEFAULT_WIDTH;
    size_t count = section->members.count;
    size_t listed = 0;
    for (; listed < count && (writer->options->all || listed < LISTED_MEMBERS); listed++) {
        size_t start = out->count;
        buffer_append_string(out, listed == 0 ? "" : ", ");
        text_write_member(writer->pen, writer->report, &section->members.items[listed]);
        used += text_width(buffer_bytes_from(out, start));
        if (listed > 0 && !writer->options->all &&
            used + (listed + 1 < count ? MORE_WIDTH : 0) > width) {
            out->count = start;
            break;
        }
    }
    if (listed < count) {
        buffer_printf(out, " and %zu more", count - listed);
    }
    buffer_append_char(out, '\n');
}

static void write_only_member(struct section_writer *writer, const struct text_section *section)
{
    struct pen pen = writer->pen;
    const char *noun =
        text_report_text(writer->report, text_section_look(writer->report, section)->noun);
    buffer_append_char(pen.out, (char)toupper((unsigned char)*noun ? (unsigned char)*noun : '?'));
    buffer_printf(pen.out, "%s ", *noun ? noun + 1 : "");
    text_write_member(pen, writer->report, &section->members.items[0]);
}

static void write_marks(struct section_writer *writer, const struct text_section *section)
{
    struct pen pen = writer->pen;
    const struct text_member *first = &section->members.items[0];
    size_t count = section->members.count;
    size_t stayed = 0;
    for (size_t index = 0; index < count; index++) {
        stayed += text_member_stayed(&section->members.items[index]);
    }
    if (count == 1 && first->task) {
        buffer_printf(pen.out, ", as %s", first->task);
    }
    if (count == 1 && first->cpu_time &&
        (writer->options->all || text_section_look(writer->report, section)->is_running)) {
        buffer_printf(pen.out, ", %.2f s of processor time",
                      (double)first->cpu_time / NANOSECONDS_PER_SECOND);
    }
    if (writer->report->capture_count > 1) {
        buffer_printf(pen.out, "  seen %zu time%s (%.1f%%)", section->times,
                      plural((double)section->times),
                      100.0 * (double)section->weight / writer->total_weight);
    }
    if (stayed > 0) {
        pen_begin(pen, STYLE_WARNING);
        buffer_printf(pen.out, stayed == count ? "  did not move" : "  %zu did not move", stayed);
        pen_end(pen);
    }
}

static void write_title(struct section_writer *writer, const struct text_section *section)
{
    struct pen pen = writer->pen;
    const struct text_report *report = writer->report;
    const struct text_look *look = text_section_look(report, section);
    buffer_append_char(pen.out, '\n');
    pen_begin(pen, section->rank <= SECTION_DEADLOCKED ? STYLE_ALARM : STYLE_HEADING);
    if (section->members.count == 1) {
        write_only_member(writer, section);
    } else {
        buffer_printf(pen.out, "%zu %ss", section->members.count,
                      text_report_text(report, look->noun));
    }
    pen_end(pen);
    buffer_append_string(pen.out, text_report_text(report, look->status));
    write_marks(writer, section);
    buffer_append_char(pen.out, '\n');
    if (section->members.count > 1) {
        buffer_append_string(pen.out, "  ");
        write_members(writer, section, 2);
    }
    text_write_shared_title(pen, report, section, writer->options->all);
}

struct counted_wait {
    uint64_t rarity; /* the count's complement, so that the commonest sorts first */
    const struct text_member *first;
};

static void write_wait(struct section_writer *writer, const struct text_section *section,
                       struct counted_wait wait)
{
    struct pen pen = writer->pen;
    size_t count = ~wait.rarity;
    pen_begin(pen, section->rank < SECTION_RUNNING ? STYLE_WARNING : STYLE_PLAIN);
    buffer_append_string(pen.out, "  ");
    if (count == 1 && section->members.count > 1) {
        text_write_member(pen, writer->report, wait.first);
        buffer_append_char(pen.out, ' ');
    } else if (count > 1) {
        buffer_printf(pen.out, count == section->members.count ? "all " : "%zu of them ", count);
    }
    const struct wait_verb *verb = wait.first->wait.verb;
    buffer_printf(pen.out, "%s %s", count == 1 ? verb->singular : verb->plural,
                  text_report_text(writer->report, wait.first->wait.object));
    pen_end_line(pen);
}

/* `places` has a zero for each of the report's texts, and is left so. */
static void write_waits(struct section_writer *writer, const struct text_section *section,
                        uint32_t *places)
{
    VECTOR(struct counted_wait) waits = {0};
    for (size_t index = 0; index < section->members.count; index++) {
        const struct text_member *member = &section->members.items[index];
        if (!member->wait.verb) {
            continue;
        }
        if (!places[member->wait.object]) {
            VECTOR_PUSH(&waits, (struct counted_wait){UINT64_MAX, member});
            places[member->wait.object] = (uint32_t)waits.count;
        }
        waits.items[places[member->wait.object] - 1].rarity--;
    }
    VECTOR_SORT_BY_KEY(&waits);
    size_t listed = writer->options->all || waits.count <= LISTED_WAITS + 1 ? waits.count
                    : section->rank == SECTION_OTHER                        ? 1
                                                                            : LISTED_WAITS;
    size_t rest = 0;
    for (size_t index = 0; index < waits.count; index++) {
        places[waits.items[index].first->wait.object] = 0;
        if (index < listed) {
            write_wait(writer, section, waits.items[index]);
        } else {
            rest += ~waits.items[index].rarity;
        }
    }
    if (rest > 0) {
        buffer_printf(writer->pen.out, "  %zu more wait for %zu other things\n", rest,
                      waits.count - listed);
    }
    VECTOR_DEINIT(&waits);
}

/* A runtime's idle helpers: its collectors, compilers and pools. */
static bool is_background(const struct text_report *report, const struct text_section *section)
{
    const struct text_look *look = text_section_look(report, section);
    const struct text_body *body = &report->bodies.items[look->body];
    const char *state = text_report_text(report, look->state);
    if (look->is_task) {
        return look->is_internal && section->rank >= SECTION_BLOCKED;
    }
    return section->rank == SECTION_OTHER && body->is_complete && !body->has_application &&
           (!*state || strcmp(state, "sleeping") == 0) &&
           report->processes.items[section->members.items[0].process].has_runtime;
}

static bool folds_background(const struct section_writer *writer)
{
    const struct render_options *options = writer->options;
    if (options->all || options->registers || options->thread_pattern || options->frame_pattern ||
        options->only != ONLY_ANY) {
        return false;
    }
    for (size_t index = 0; index < writer->report->sections.count; index++) {
        if (!is_background(writer->report, &writer->report->sections.items[index])) {
            return true;
        }
    }
    return false;
}

/* Threads by their names, and tasks by their count. */
static void write_background(struct section_writer *writer)
{
    const struct text_report *report = writer->report;
    struct text_section threads = {0};
    size_t task_count = 0;
    const char *task_noun = NULL;
    for (size_t index = 0; index < report->sections.count; index++) {
        const struct text_section *section = &report->sections.items[index];
        const struct text_look *look = text_section_look(report, section);
        if (!is_background(report, section)) {
            continue;
        }
        task_count += look->is_task ? section->members.count : 0;
        task_noun = look->is_task ? text_report_text(report, look->noun) : task_noun;
        for (size_t place = 0; !look->is_task && place < section->members.count; place++) {
            VECTOR_PUSH(&threads.members, section->members.items[place]);
        }
    }
    size_t count = threads.members.count;
    if (count > 0) {
        buffer_printf(writer->pen.out,
                      "\n%zu idle thread%s with only the runtime's own frames: --all shows %s\n  ",
                      count, plural((double)count), count == 1 ? "it" : "them");
        write_members(writer, &threads, 2);
    }
    if (task_count > 0) {
        buffer_printf(writer->pen.out, "\n%zu %s%s of the runtime itself: --all shows %s\n",
                      task_count, task_noun, plural((double)task_count),
                      task_count == 1 ? "it" : "them");
    }
    VECTOR_DEINIT(&threads.members);
}

void text_report_write(struct text_report *report, struct render *render)
{
    const struct render_options *options = &render->options;
    struct section_writer writer = {{&render->out, options->color}, report, options, 0};
    buffer_append_string(&render->out, report->number++ > 0 ? "\n" : "");
    sort_sections(report, report->capture_count > 1);
    for (size_t index = 0; index < report->sections.count; index++) {
        writer.total_weight += (double)report->sections.items[index].weight;
    }
    text_write_heading(writer.pen, report, options->all);
    text_write_summary(writer.pen, report, options->all);
    if (options->group && report->capture_count > 1) {
        text_write_crash_groups(report, render);
    }

    bool folds = folds_background(&writer);
    AUTO_FREE uint32_t *places = allocate_zeroed(report->texts.strings.count + 1, sizeof(*places));
    for (size_t index = 0; index < report->sections.count; index++) {
        const struct text_section *section = &report->sections.items[index];
        const struct text_look *look = text_section_look(report, section);
        if (!folds || !is_background(report, section)) {
            write_title(&writer, section);
            write_waits(&writer, section, places);
            buffer_append_string(&render->out, text_report_text(report, look->extra));
            buffer_append_string(&render->out, report->bodies.items[look->body].text);
            render_spill(render);
        }
    }
    if (folds) {
        write_background(&writer);
    }
}
