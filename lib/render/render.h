/*
 * One run of btrender. A format is one table: formats/NAME.c defines `const struct format
 * format_NAME`, and the build lists that folder, so nothing else names it.
 */
#pragma once

#include "base/output.h"
#include "render/calls.h"
#include "render/tally.h"
#include "render/waits/graph.h"
#include "stream/reader.h"

#include <regex.h>

/* The options that only some formats have a use for. */
enum format_option {
    TAKES_GROUP = 1 << 0,
    TAKES_REGISTERS = 1 << 1,
    TAKES_ALL = 1 << 2,
    TAKES_BY_THREAD = 1 << 3,
    TAKES_REVERSE = 1 << 4,
    TAKES_TITLE = 1 << 5,
    TAKES_DIFF = 1 << 6,
    TAKES_SELECTION = 1 << 7, /* --thread, --match, --only and --fail-on */
};

enum finding { FINDING_CRASH = 1 << 0, FINDING_DEADLOCK = 1 << 1, FINDING_INCOMPLETE = 1 << 2 };
enum frame_filter { ONLY_ANY, ONLY_MANAGED, ONLY_NATIVE };

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct render_options {
    const struct format *format;
    bool group, registers, all, by_thread, reverse, color;
    size_t width; /* of the terminal, or zero */
    const char *title, *baseline;
    regex_t *thread_pattern, *frame_pattern;
    enum frame_filter only;
    enum color_choice color_choice;
    unsigned fail_on;
};

struct render {
    struct render_options options;
    struct output *output; /* without one, everything stays in `out` */
    struct buffer out;
    bool write_failed;
    struct error write_error;
    struct notices notices;

    struct sites sites;
    struct merger merger;
    struct calls calls;
    struct wait_graph graph; /* of the capture that is being read */
    struct tally tally, baseline;
    bool reading_baseline;
    bool has_input, has_selected;
    size_t sites_checked; /* for runtimes that cannot be read */
    VECTOR(uint32_t) numbers;
    VECTOR(struct counted_thread) counted; /* as the threads of the previous snapshot */
    void *format_state;                    /* zeroed */
};

struct format {
    const char *name;
    unsigned options;
    bool is_binary;
    bool needs_order;     /* of each thread's samples */
    bool accepts_unnamed; /* bare addresses are no sign of a forgotten btsym */
    bool explains_waits;  /* it needs the graph's phrases, chains and ranks */
    bool keeps_sites;     /* it holds site numbers, and so calls render_trim_sites itself */
    bool groups_itself; /* with --group it still gets each snapshot, and only crashes are tallied */
    size_t state_size;
    void (*release)(void *state);
    /* For a format that shows the stream itself, and so needs no frames. */
    void (*write_records)(struct render *render, const struct stream_reader *reader);
    /* Writes a snapshot as it arrives. A profile has neither, and reads folded text too. */
    void (*write_snapshot)(struct render *render, const struct snapshot *snapshot);
    /*
     * After the last snapshot of a capture, with the graph solved. For a snapshot that is a capture
     * by itself, the graph is solved before `write_snapshot` is called.
     */
    void (*finish_capture)(struct render *render);
    /* Writes what was counted, at the end of a profile or of --group. */
    bool (*write_tally)(struct render *render, struct error *error);
    /* Optional: at the end of any other run. */
    bool (*write_end)(struct render *render, struct error *error);
};

/* Ends with NULL. */
extern const struct format *const render_formats[];

void render_init(struct render *render, struct render_options options, struct output *output);
void render_deinit(struct render *render);
/* An input_visitor and a snapshot_visitor, whose context is the render. */
bool render_input(void *context, struct input *input, struct error *error);
bool render_read_snapshot(void *context, struct stream_reader *reader, struct error *error);
bool render_snapshot(struct render *render, const struct snapshot *snapshot, struct error *error);
/* Opens the profile that --diff names. What `visit` renders from it is counted apart. */
bool render_baseline(struct render *render, bool (*visit)(void *, struct input *, struct error *),
                     void *context, struct error *error);
/* Whether the input is to be read as folded stacks, if it is no dump. */
bool render_takes_text(const struct render *render, const struct input *input);
/* The parts of a stream that this run needs. */
unsigned render_parts(const struct render *render);
/* After the last input, damaged or not. */
bool render_finish(struct render *render, struct error *error);
/* Finishes, and closes the output. After a failure, the snapshots before it still come out. */
bool render_close(struct render *render, bool succeeded, struct error *error);

static inline struct site *render_site(const struct render *render, size_t call)
{
    return sites_at(&render->sites, render->calls.items[call].site);
}

/* Makes the run exit 3, if --fail-on lists the finding. */
void render_add_finding(struct render *render, enum finding finding, const char *what);

/* Fills in `render->calls`. False if the options leave the thread out. */
bool render_select(struct render *render, const struct snapshot *snapshot,
                   const struct thread *thread);
/* Its two halves: --thread, and the rest. */
bool render_matches_identity(const struct render *render, const char *name, int64_t id);
bool render_select_stack(struct render *render, const struct snapshot *snapshot,
                         const struct thread *thread);
/* Applies --match and --only to `render->calls`. */
bool render_select_calls(struct render *render);
/* Replaces `render->calls` with a counted stack, which has no frames behind it. */
void render_load_stack(struct render *render, struct site_stack stack);
/* The sites of `render->calls`, until the next call. */
struct site_stack render_stack(struct render *render);
/* The one being read into. */
struct tally *render_tally(struct render *render);

/* Starts the table of sites afresh if it has grown large, and says whether it did. */
bool render_trim_sites(struct render *render);

/* Writes `out` once it is large. Call it between pieces of a long output. */
void render_spill(struct render *render);
