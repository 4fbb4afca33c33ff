/*
 * Capture by recording, for any source. The source fills in `snapshot`; this runs the filters' own
 * walkers through the recorder, and writes what they read. The order of calls:
 *
 *   capture_init
 *   capture_begin          for each snapshot; then fill in the header, mappings and modules
 *   capture_prepare        while the target still runs
 *   capture_refresh        each time that something was stopped
 *   recorder_add_block     or recorder_copy_block, with each thread's capture_stack_extent
 *   capture_walk           for each thread
 *   capture_write          with nothing stopped
 */
#pragma once

#include "capture/environment.h"
#include "capture/options.h"
#include "capture/values.h"
#include "memory/recorder.h"
#include "runtime/runtime.h"
#include "stream/writer.h"

/* What all the captures of a run share. */
struct run {
    const struct snapshot_options *options;
    struct output output;
    /* Optional: shows notices as they arise. */
    void (*report)(struct notices *notices);
    /* Optional: shows how far sampling has come, in place of the last line. NULL erases that. */
    void (*show_progress)(const char *line);
    /*
     * Optional: takes each snapshot once it has been written, with the memory that it adds, and
     * with its threads unwound. It may change the snapshot only if no delta follows.
     */
    bool (*consume)(void *context, struct snapshot *snapshot, const struct range_list *memory,
                    struct error *error);
    void *context;
    struct notices notices;
    struct finder *finder;
    const char *cache_directory; /* optional: where fingerprints are kept between runs */
    struct wait_survey *waits;   /* while several live processes are taken together */
    uint64_t snapshots_written;
    const struct capture *last_writer; /* only its deltas may come next in the output */
};

static inline void run_report(const struct run *run, struct notices *notices)
{
    if (run->report) {
        run->report(notices);
    }
}

struct capture {
    struct run *run;
    struct snapshot snapshot;
    /* From the main stack's AT_RANDOM bytes up lie the arguments and environment: never kept. */
    uint64_t private_start;
    struct environment environment;
    struct recorder recorder;
    struct value_keeper values;
    struct target target;
    struct unwinder *unwinder;
    struct runtime_set runtimes;
    struct arena scratch; /* frames, which last until the next snapshot begins */
    struct stream_writer writer;
    struct buffer *backlog; /* if set, snapshots wait here for capture_write_backlog */
    uint64_t snapshot_count;
    bool written;        /* the snapshot is in the stream, so a delta may build on it */
    uint64_t full_bytes; /* the size of the last full snapshot */
    uint64_t chain_snapshots, chain_bytes; /* since the last full snapshot */
};

void capture_init(struct capture *capture, struct run *run, const struct arch *arch,
                  struct memory *source);
void capture_deinit(struct capture *capture);

/*
 * Starts a snapshot, and sets `snapshot.delta`. A full one is empty. A delta keeps the header,
 * modules and mappings, and the threads, all marked `carried`: the source replaces those that ran
 * and removes those that ended. It is granted only if it will follow this capture's last
 * snapshot in the stream, and no full one is due.
 */
void capture_begin(struct capture *capture, bool want_delta);
/* Keeps the threads that -t asks for, with the one that crashed first. False if none is left. */
bool capture_select_threads(struct capture *capture);

/* Finds the runtimes and reads their layouts, and keeps the modules that have no file. */
void capture_prepare(struct capture *capture);
/* What was read before now is stale. */
void capture_refresh(struct capture *capture);

/* The used part of the thread's stack; sets `stack_top`. Empty if sp is in no known stack. */
struct extent capture_stack_extent(const struct capture *capture, struct thread *thread);
/* Whether the walk reads more than the stack copy, so that the thread must still be stopped. */
bool capture_needs_pause(const struct capture *capture, const struct thread *thread);
/* For a stopped thread whose walk is put off, and its stack: reads the lock that it waits for. */
void capture_observe(struct capture *capture, const struct thread *thread, uint64_t address,
                     struct bytes copy);
/* Records what the filters will read for this thread, and leaves the result in `thread->stack`. */
void capture_walk(struct capture *capture, struct thread *thread);
/* For --full: records all private writable memory. */
void capture_keep_writable(struct capture *capture);

bool capture_write(struct capture *capture, struct error *error);
/* Writes the snapshots that are waiting, and empties the backlog. */
bool capture_write_backlog(struct run *run, struct buffer *backlog, struct error *error);

/* For a source that stands still: everything from capture_prepare to capture_write. */
bool capture_still_target(struct capture *capture, struct error *error);
