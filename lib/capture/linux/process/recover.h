/*
 * /proc shows few registers of a thread that is not stopped. A walk may also need the frame
 * pointer, in a function whose frame varies in size, or the link register, in one that has no
 * frame. The stack and the code can prove either value.
 */
#pragma once

#include "capture/linux/process/process.h"

/* For a thread that has been walked. Returns whether it added a register to its record. */
bool recover_register(struct process *process, struct live_thread *thread);
/* When the modules change. */
void recover_forget(struct process *process);
