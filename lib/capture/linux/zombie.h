/* A process that has exited, and that its parent has not waited for. */
#pragma once

#include "capture/capture.h"

#include <sys/types.h>

/* Writes a snapshot with one thread and no stack, if it is one. False only if the write fails. */
bool zombie_capture(struct run *run, pid_t pid, struct error *error);
