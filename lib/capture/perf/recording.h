/*
 * btsnap -c for a recording of perf record. reader.c gives its records, order.c sorts them by time,
 * and process_table.c follows them. walk.c finds each sample's stack, and batch.c writes it.
 */
#pragma once

#include "capture/capture.h"
#include "capture/perf/reader.h"

bool snapshot_recording(struct run *run, struct input *input, struct error *error);
