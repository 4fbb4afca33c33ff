/*
 * Counts how often each thread was seen with each stack, over any number of snapshots. Memory
 * follows the number of distinct stacks. Zero is a valid empty tally.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

/* Site numbers, innermost first. */
struct site_stack {
    const uint32_t *sites;
    size_t count;
};

/* Strings are printable. The stacks of folded input have a thread that is all zeros. */
struct tally_thread {
    int64_t pid, tid;
    const char *command, *name;
    const char *input; /* the file that its snapshot was first read from */
    /* Set only for a thread that crashed, which always has a signature. */
    const char *signature, *signal, *type, *message;
    uint64_t time;
    /* If set, this stands for all of the process's tasks of that kind, and has no tid. */
    const char *task_kind;
};

/* A task that was counted in an entry. Kept only for groups. */
struct tally_task {
    uint64_t id;
    const char *name;
    uint32_t entry;
    bool is_internal;
};

struct tally_entry {
    const uint32_t *sites;
    uint32_t site_count, thread;
    double count;
    uint64_t nanoseconds; /* the sum of its samples' periods */
};

/* Consecutive samples of one thread with the same stack. */
struct tally_run {
    uint32_t entry;
    double count;
};

struct tally {
    struct interner stacks, thread_keys, strings;
    VECTOR(struct tally_thread) threads;
    VECTOR(struct tally_entry) entries;
    VECTOR(struct tally_task) tasks; /* one may be listed more than once */
    size_t distinct_tasks;           /* how many there were when repeats were last removed */
    struct map entry_numbers;        /* by thread and stack */
    struct arena arena;
    struct buffer scratch;

    bool keeps_order;
    VECTOR(struct tally_run) runs;
    VECTOR(size_t) last_runs; /* by thread: its latest run, from 1 */

    const char *event; /* what the counts are of, if not of samples */
    uint64_t snapshot_count;
    uint64_t first_time, last_time, period; /* in nanoseconds, or zero */
    bool running_only;                      /* the samples are of processor time */
    uint64_t sampled_time;                  /* the sum of the snapshots' periods */
    bool has_untimed_samples;
};

/* Copies the strings, and makes them printable. */
uint32_t tally_add_thread(struct tally *tally, struct tally_thread thread);
void tally_add_task(struct tally *tally, struct tally_task task);
uint32_t tally_find_entry(struct tally *tally, uint32_t thread, struct site_stack stack);
/* Never looks for an equal entry: for input that has been counted already. */
uint32_t tally_append_entry(struct tally *tally, uint32_t thread, struct site_stack stack);
/* Before each snapshot is counted. False if the first counted something else. */
bool tally_note_event(struct tally *tally, const char *event);
/* `period` is zero when unknown. */
void tally_count(struct tally *tally, uint32_t entry, double count, uint64_t period);
void tally_deinit(struct tally *tally);

static inline struct site_stack tally_stack(const struct tally_entry *entry)
{
    return (struct site_stack){entry->sites, entry->site_count};
}

/* The command that all threads share, or NULL. */
const char *tally_command(const struct tally *tally);
/* Appends "name (tid)", or the name alone if there is one and `with_id` is false. */
void tally_append_thread_label(struct buffer *out, const struct tally_thread *thread, bool with_id);
/* btrender does without libm, which every run would have to load. */
static inline uint64_t round_to_whole(double value)
{
    uint64_t whole = (uint64_t)value;
    return whole + (value - (double)whole >= 0.5);
}

/* Counts are whole, unless folded input had fractions. */
void append_count(struct buffer *out, double count);
