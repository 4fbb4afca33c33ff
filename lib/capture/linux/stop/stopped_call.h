/* The system call that a stopped thread is returning from, and how to send it into one again. */
#pragma once

#include "capture/linux/stop/calls.h"
#include "capture/linux/stop/register_block.h"

/* False if it is in none, or its arguments cannot be proved. */
bool stopped_call_read(pid_t tid, const struct arch *arch, const struct register_block *block,
                       struct system_call *call);
int64_t stopped_call_result(const struct arch *arch, const struct register_block *block);
/* Changes the registers so that the thread's next instruction makes `call`. */
void stopped_call_rewind(const struct arch *arch, struct register_block *block,
                         const struct system_call *call);
