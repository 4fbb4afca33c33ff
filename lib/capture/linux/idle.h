/*
 * A process in which no thread runs while it is read needs no stop: its processor time proves that
 * the stacks are of one instant. Only a stop shows every register, so this is for when the frames
 * are all that is wanted.
 */
#pragma once

#include "capture/linux/process/process.h"

/* After the survey. Leaves every thread copied or walked; or returns false, and leaves them unseen.
 */
bool idle_copy_threads(struct process *process);
/* After the walks: lets the threads whose stacks fell short be stopped later, as of that instant.
 */
void idle_note_short_walks(struct process *process);
