/*
 * Puts records in the order of time. perf empties each processor's buffer in turn, and calls that a
 * round; no record is older than the newest of the round before last. So two rounds are kept.
 */
#pragma once

#include "base/buffer.h"
#include "capture/perf/records.h"

typedef bool perf_record_visitor(void *context, const struct perf_record *record,
                                 struct error *error);

/* Zero, with the first two set, is a valid empty queue. */
struct perf_order {
    perf_record_visitor *visit;
    void *context;
    VECTOR(struct waiting_record) waiting;
    struct buffer rounds[2]; /* the records' bytes */
    unsigned round;
    uint64_t newest, newest_of_last_round;
};

/* A record with no time is visited at once. Each is false if a visit was. */
bool perf_order_add(struct perf_order *order, const struct perf_record *record,
                    struct error *error);
bool perf_order_end_round(struct perf_order *order, struct error *error);
bool perf_order_drain(struct perf_order *order, struct error *error);
void perf_order_deinit(struct perf_order *order);
