/* A tally's threads, merged by stack or by crash signature, largest group first. */
#pragma once

#include "render/sites.h"
#include "render/tally.h"

struct group {
    double count;
    struct site_stack stack; /* of the member seen first */
    const char *signature;   /* for crashes: "null-pointer in parse < load < main" */
    size_t order;
    VECTOR(uint32_t) threads; /* each once, in the order seen */
    const char *task_kind;    /* set for a group of tasks, whose `threads` stand for processes */
    VECTOR(uint32_t) tasks;   /* indices into the tally's, each task once */
};

struct groups {
    struct group *items;
    size_t count, capacity;
    struct interner keys;
};

enum grouping { GROUP_BY_STACK, GROUP_BY_CRASH };

void groups_init(struct groups *groups, const struct tally *tally, const struct sites *sites,
                 enum grouping grouping);
void groups_deinit(struct groups *groups);
