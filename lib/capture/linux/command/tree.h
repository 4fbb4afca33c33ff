/* The processes that the command started, orphans included. */
#pragma once

#include "capture/linux/command/child.h"
#include "capture/linux/proc.h"

struct tree {
    pid_t root; /* btsnap */
    /* Children that btsnap was born with, as after a script's `exec`: not the command's. */
    struct pid_list strangers;
};

/* Call it before the command starts. */
void tree_init(struct tree *tree);
void tree_deinit(struct tree *tree);

/* Replaces `pids`, parents first. */
void tree_list(const struct tree *tree, struct pid_list *pids);
/* Asks them to end, then makes them. Returns how many outlived that. */
size_t tree_end(const struct tree *tree, struct child *child);
