/*
 * What the text format shows at one time: one capture, or with --group and in sampling the whole
 * input. Snapshots do not last, so everything is kept as text. Threads and tasks that read alike
 * form a section, which shows their stack once.
 *
 *   text_report_add             for each snapshot
 *   text_report_finish_capture  with the wait graph solved: puts its threads into sections
 *   text_report_write           then text_report_clear
 */
#pragma once

#include "render/text/rows.h"
#include "render/text_style.h"

/* In the order in which sections are shown. */
enum section_rank {
    SECTION_CRASHED,
    SECTION_DEADLOCKED,
    SECTION_ROOT, /* of a chain of waits */
    SECTION_BLOCKED,
    SECTION_RUNNING,
    SECTION_OTHER,
};

enum { TEXT_NONE = UINT32_MAX };

/* Its strings are printable. */
struct text_process {
    int64_t pid, parent_pid;
    const char *command, *command_line;
    const char *details; /* its architecture, source and time */
    const char *alarm;   /* whole lines, on its crash; or NULL */
    size_t thread_count;
    bool has_runtime, timed_out, was_told_to_end;
};

/* One stack's lines. */
struct text_body {
    const char *text;
    uint32_t places;     /* the same for all bodies of the same functions and lines */
    const char *summary; /* the function that says most about it */
    bool is_complete, has_application;
};

/* What members must share to be merged, besides their rank. */
struct text_look {
    uint32_t body;
    uint32_t noun, status, extra; /* numbers in `texts`; `extra` is whole lines */
    uint32_t state;               /* of a thread, as the kernel has it */
    bool is_task, is_internal, is_running, crashed;
};

/* A wait in words. The numbers are in `texts`. */
struct text_wait {
    const struct wait_verb *verb; /* NULL for none */
    uint32_t object;
};

struct text_member {
    int64_t id;
    const char *name; /* printable, or NULL */
    const char *task; /* that a thread is running: "goroutine 7" */
    uint32_t process, look;
    uint32_t thread_index; /* in its snapshot; TEXT_NONE for a task */
    uint8_t rank;
    struct text_wait wait;
    uint64_t cpu_time;
    struct text_history *history; /* NULL for a task */
};

/* A thread, over all the snapshots that had it. */
struct text_history {
    uint32_t places, snapshot_count;
    uint64_t time; /* of the last snapshot, so that a copy of it is not counted again */
    bool has_moved;
    size_t counted_in; /* the number of the last report that listed it */
};

struct text_section {
    uint32_t look;
    enum section_rank rank;
    size_t order, waiters;
    uint64_t sort_keys[4];
    size_t times;    /* how often its members were seen with this look */
    uint64_t weight; /* of those snapshots */
    VECTOR(struct text_member) members;
};

struct text_report {
    struct text_rows rows;
    struct buffer scratch;
    struct arena arena; /* lasts until the report is cleared */
    struct interner texts;

    VECTOR(struct text_process) processes;
    struct map process_numbers;
    /* Two indexes into `pending` for each snapshot of the capture: its first task and thread. */
    VECTOR(size_t) capture_starts;
    size_t snapshot_count, capture_count;
    uint64_t weight; /* of the latest snapshot */
    bool spans_captures;

    struct interner body_keys, look_keys;
    VECTOR(struct text_body) bodies;
    VECTOR(struct text_look) looks;
    VECTOR(struct text_member) pending; /* of the capture that is being read */
    VECTOR(struct text_member) carried; /* by thread, of the previous snapshot */

    struct map section_numbers;
    struct interner listed; /* which section has which member, if it spans captures */
    VECTOR(struct text_section) sections;
    struct interner deadlocks; /* the lines of each */
    struct buffer chains;      /* of the latest capture */

    /* These outlast a report. */
    struct interner stack_places;
    struct map histories;
    struct arena history_arena;
    size_t number; /* of the report, from 1 once it is being written */
};

void text_report_add(struct text_report *report, struct render *render,
                     const struct snapshot *snapshot);
void text_report_finish_capture(struct text_report *report, const struct render *render);
void text_report_write(struct text_report *report, struct render *render);
void text_report_clear(struct text_report *report);
/* Site numbers are about to mean something else. */
void text_report_forget_stacks(struct text_report *report);
void text_report_deinit(struct text_report *report);

static inline const struct text_look *text_section_look(const struct text_report *report,
                                                        const struct text_section *section)
{
    return &report->looks.items[section->look];
}

static inline const char *text_report_text(const struct text_report *report, uint32_t number)
{
    return interner_string(&report->texts, number);
}

static inline bool text_member_stayed(const struct text_member *member)
{
    return member->history && member->history->snapshot_count > 1 && !member->history->has_moved;
}

/* The parts of text_report_add and text_report_write that have a file of their own. */
uint32_t text_report_add_process(struct text_report *report, const struct render *render,
                                 const struct snapshot *snapshot);
void text_write_heading(struct pen pen, const struct text_report *report, bool all);
/* Among several processes: the command line that a section's members have in common, if any. */
void text_write_shared_title(struct pen pen, const struct text_report *report,
                             const struct text_section *section, bool all);
void text_write_summary(struct pen pen, const struct text_report *report, bool all);
/* With --group: the crashes, by signature. */
void text_write_crash_groups(struct text_report *report, struct render *render);
/* `7 "main"`, and for one of several processes, which. */
void text_write_member(struct pen pen, const struct text_report *report,
                       const struct text_member *member);

/* Keeps what `scratch` holds, and empties it. */
const char *text_report_keep(struct text_report *report);
/* NULL for no name. */
const char *text_report_printable(struct text_report *report, const char *name);
