/*
 * The words that one thread's walk read, kept as a fact of that thread. When threads are stopped
 * one at a time, a goroutine may be seen on two of them, or its stack be reused by another. The
 * snapshot's memory can hold only one of the values that an address then had.
 */
#pragma once

#include "memory/page_cache.h"
#include "target/target.h"

struct go_reads {
    struct memory memory; /* for reads of up to a word */
    struct target *target;
    struct page_cache source; /* at capture */
    struct buffer log;
    struct map stored; /* at replay */
};

void go_reads_init(struct go_reads *reads, struct target *target);
void go_reads_deinit(struct go_reads *reads);
/* Before a thread's walk, and at capture after it. */
void go_reads_begin(struct go_reads *reads, const struct thread *thread);
void go_reads_keep(struct go_reads *reads, const struct thread *thread);
