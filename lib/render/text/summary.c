/* What a reader needs before any stack: deadlocks, chains of waits, and what the rest is doing. */
#include "render/text/report.h"

enum { LISTED_DEADLOCKS = 3, LISTED_RUNNING = 4, LISTED_STAYED = 4, COUNTED_LIMIT = 16 };

static void write_deadlocks(struct pen pen, const struct text_report *report, bool all)
{
    size_t count = report->deadlocks.strings.count;
    size_t listed = all ? count : min_u64(count, LISTED_DEADLOCKS);
    for (size_t index = 0; index < listed; index++) {
        buffer_append_string(pen.out, interner_string(&report->deadlocks, index));
    }
    if (listed < count) {
        buffer_printf(pen.out, "%zu more deadlock%s: --all lists them\n", count - listed,
                      plural((double)(count - listed)));
    }
}

static void write_running(struct pen pen, const struct text_report *report)
{
    size_t listed = 0;
    for (size_t index = 0; index < report->sections.count && listed < LISTED_RUNNING; index++) {
        const struct text_section *section = &report->sections.items[index];
        const struct text_look *look = text_section_look(report, section);
        if (!look->is_running || look->crashed) {
            continue;
        }
        if (section->members.count == 1) {
            buffer_append_string(pen.out, "thread ");
            text_write_member(pen, report, &section->members.items[0]);
            buffer_append_string(pen.out, " is running");
        } else {
            buffer_printf(pen.out, "%zu threads are running", section->members.count);
        }
        pen_name(pen, " in ", report->bodies.items[look->body].summary);
        buffer_append_char(pen.out, '\n');
        listed++;
    }
}

struct state_count {
    const char *noun, *state;
    size_t count;
};

static const char *state_of(const struct text_report *report, const struct text_section *section)
{
    const struct text_look *look = text_section_look(report, section);
    const char *state = text_report_text(report, look->state);
    if (section->rank == SECTION_CRASHED || section->rank == SECTION_DEADLOCKED) {
        return section->rank == SECTION_CRASHED ? "crashed" : "deadlocked";
    }
    if (look->is_task || !*state) {
        return section->rank == SECTION_BLOCKED ? "blocked" : "others";
    }
    if (strcmp(state, "sleeping") != 0) {
        return state;
    }
    return section->rank == SECTION_OTHER ? "asleep" : "blocked";
}

static size_t count_states(const struct text_report *report, struct state_count *counts)
{
    size_t used = 0;
    for (size_t index = 0; index < report->sections.count; index++) {
        const struct text_section *section = &report->sections.items[index];
        const char *noun = text_report_text(report, text_section_look(report, section)->noun);
        const char *state = state_of(report, section);
        size_t place = 0;
        while (place < used &&
               (counts[place].noun != noun || strcmp(counts[place].state, state) != 0)) {
            place++;
        }
        if (place == used && used < COUNTED_LIMIT) {
            counts[used++] = (struct state_count){noun, state, 0};
        }
        if (place < used) {
            counts[place].count += section->members.count;
        }
    }
    return used;
}

/* "204 threads: 1 running, 28 blocked, 175 asleep", and the like for each kind of task. */
static void write_counts(struct pen pen, const struct text_report *report)
{
    struct state_count counts[COUNTED_LIMIT];
    size_t used = count_states(report, counts);
    for (size_t first = 0; first < used; first++) {
        const char *noun = counts[first].noun;
        size_t total = 0;
        for (size_t index = first; noun && index < used; index++) {
            total += counts[index].noun == noun ? counts[index].count : 0;
        }
        bool is_plain = counts[first].count == total && strcmp(counts[first].state, "others") == 0;
        if (!noun || (strcmp(noun, "thread") == 0 && (is_plain || total == 1))) {
            continue;
        }
        buffer_printf(pen.out, "%zu %s%s", total, noun, plural((double)total));
        for (size_t index = first; index < used; index++) {
            if (counts[index].noun == noun && !is_plain) {
                buffer_printf(pen.out, "%s%zu %s", index == first ? ": " : ", ",
                              counts[index].count, counts[index].state);
                counts[index].noun = NULL;
            }
        }
        buffer_append_char(pen.out, '\n');
    }
}

static void write_stayed(struct pen pen, const struct text_report *report)
{
    size_t count = 0;
    for (size_t index = 0; index < report->sections.count; index++) {
        const struct text_section *section = &report->sections.items[index];
        for (size_t place = 0; place < section->members.count; place++) {
            struct text_member *member = &section->members.items[place];
            if (!text_member_stayed(member) || member->history->counted_in == report->number) {
                continue;
            }
            member->history->counted_in = report->number;
            if (++count <= LISTED_STAYED) {
                buffer_append_string(pen.out,
                                     count == 1 ? "Did not move between snapshots: " : ", ");
                text_write_member(pen, report, member);
            }
        }
    }
    if (count > LISTED_STAYED) {
        buffer_printf(pen.out, " and %zu more", count - LISTED_STAYED);
    }
    buffer_append_string(pen.out, count > 0 ? "\n" : "");
}

void text_write_summary(struct pen pen, const struct text_report *report, bool all)
{
    size_t start = pen.out->count;
    buffer_append_char(pen.out, '\n');
    write_deadlocks(pen, report, all);
    bool is_one_moment = report->capture_count == 1;
    if (is_one_moment || report->processes.count == 1) {
        buffer_append(pen.out, report->chains.items, report->chains.count);
    }
    if (is_one_moment && report->sections.count > 1) {
        write_running(pen, report);
    }
    if (is_one_moment) {
        write_counts(pen, report);
    }
    write_stayed(pen, report);
    pen.out->count = pen.out->count == start + 1 ? start : pen.out->count;
}
