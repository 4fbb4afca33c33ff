/*
 * What a recording says of itself. A file has it in tables before and after its records; a pipe has
 * it in records of its own. The layouts are those of tools/perf/util/header.c in Linux 6.1.
 */
#pragma once

#include "base/map.h"
#include "capture/perf/records.h"

enum { PERF_EVENT_LIMIT = 64 * 1024, PERF_FEATURE_COUNT = 256 };

/* Zero is a valid empty header. */
struct perf_header {
    struct arena arena;
    VECTOR(struct perf_event *) events;
    struct map events_by_id;
    struct map build_ids;          /* by the hash of a path */
    const char *machine, *release; /* as uname gives them, or NULL */
    uint64_t last_sample_time;
    uint64_t clock_offset; /* from a sample's time to that since 1970; zero if unknown */
    bool is_split;         /* the samples are in other files */
};

void perf_header_deinit(struct perf_header *header);

/* Each is false for what is malformed. */
bool perf_header_add_event(struct perf_header *header, struct perf_event event, struct cursor ids);
bool perf_header_add_build_id(struct perf_header *header, const struct perf_record *record);
bool perf_header_add_feature(struct perf_header *header, uint64_t number, struct cursor contents);
/* Whether it is worth reading. */
bool perf_header_wants_feature(uint64_t number);

/* No bytes if the recording has none for that file. */
struct bytes perf_header_build_id(const struct perf_header *header, const char *path);
/* The event that wrote it. There must be one at least. */
struct perf_event *perf_header_event_of(const struct perf_header *header,
                                        const struct perf_record *record);
