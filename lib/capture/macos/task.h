/* A process, through its Mach task port. */
#pragma once

#include "base/error.h"
#include "snapshot/snapshot.h"

#include <mach/mach.h>

struct mach_task {
    struct memory memory;
    int pid;
    mach_port_t port;
    /* The kernel resumes the task when this right dies, so also if btsnap is killed. */
    task_suspension_token_t suspension;
};

/* Call task_close even if this fails. */
bool task_open(struct mach_task *task, int64_t pid, struct error *error);
/* Resumes it too. */
void task_close(struct mach_task *task);

bool task_pause(struct mach_task *task, struct error *error);
void task_unpause(struct mach_task *task);

/* The mappings, and the images that dyld lists. */
bool task_read_layout(struct mach_task *task, struct snapshot *snapshot, struct error *error);
/* The main thread comes first. */
bool task_read_threads(struct mach_task *task, struct snapshot *snapshot, struct error *error);

/* The host's, which is the only one whose thread state can be asked for. */
const struct arch *task_arch(void);
