/*
 * The kernel's perf records, as perf_event_open(2) and include/uapi/linux/perf_event.h of Linux 6.1
 * define them. That header is not on every host, so the numbers have names of their own here.
 */
#pragma once

#include "arch/arch.h"

enum perf_record_kind {
    PERF_KIND_MMAP = 1,
    PERF_KIND_LOST = 2,
    PERF_KIND_COMM = 3,
    PERF_KIND_EXIT = 4,
    PERF_KIND_FORK = 7,
    PERF_KIND_SAMPLE = 9,
    PERF_KIND_MMAP2 = 10,
    PERF_KIND_KSYMBOL = 17,
};

enum {
    PERF_HEADER_SIZE = 8,
    PERF_MODE_MASK = 7,
    PERF_MODE_KERNEL = 1,
    PERF_MODE_USER = 2,
    /* What a bit of `misc` means depends on the kind of record. */
    PERF_MISC_MMAP_DATA = 1 << 13,
    PERF_MISC_COMM_EXEC = 1 << 13,
    PERF_MISC_FORK_EXEC = 1 << 13,
    PERF_MISC_MMAP_BUILD_ID = 1 << 14,
    PERF_BUILD_ID_LIMIT = 20,
    PERF_DEFAULT_CHAIN_LIMIT = 127, /* kernel.perf_event_max_stack */
};

struct perf_record {
    uint32_t kind;
    uint16_t misc;
    struct cursor body;
    uint64_t offset; /* in the file, for messages */
    uint64_t time;   /* from perf_record_time, once its event is known */
};

/* What is needed of a perf_event_attr. */
struct perf_event {
    uint32_t type;
    uint64_t config;
    uint64_t period; /* zero if it is sampled at a frequency */
    uint64_t sample_fields, read_fields, branch_options, register_mask;
    unsigned chain_limit;
    bool has_trailers; /* records other than samples end with the time and the like */
    const char *name;
    uint64_t skipped_count; /* of its samples, while another event is shown */
};

/* Steps past it. */
struct perf_event perf_event_parse(struct cursor *attributes);
bool perf_event_is_clock(const struct perf_event *event);
/* It is there for its records of processes, and has no samples. */
bool perf_event_is_dummy(const struct perf_event *event);
/* Whether they are one hardware event on two kinds of core. */
bool perf_events_are_twins(const struct perf_event *left, const struct perf_event *right);

/* Which event wrote the record, given any of the recording's events. Zero if it does not say. */
uint64_t perf_record_id(const struct perf_record *record, const struct perf_event *any);
/* Zero if it has none. */
uint64_t perf_record_time(const struct perf_record *record, const struct perf_event *event);

/* The addresses that the kernel found itself, innermost first. */
struct perf_chain {
    struct cursor kernel, user; /* of 64-bit words */
    bool is_present;
    bool is_full; /* the kernel stopped at its limit */
};

struct perf_sample {
    uint32_t pid, tid;
    uint64_t pc, time, period;
    struct perf_chain chain;
    struct cursor registers; /* of user mode; empty if the thread has none */
    bool has_stack;
    struct bytes stack; /* from sp up */
};

/* False if the record is too short. The sample points into it. */
bool perf_sample_parse(struct cursor body, const struct perf_event *event,
                       struct perf_sample *sample);
/* Steps past the chain. */
struct perf_chain perf_chain_parse(struct cursor *body, unsigned limit);
/* `values` has a word for each bit of `mask`. */
struct registers perf_registers_parse(struct cursor values, uint64_t mask, const struct arch *arch);
