/* From a blocked system call to its wait. */
#pragma once

#include "capture/linux/waits/reader.h"

/* The call that restart_syscall goes on with, or NULL if wchan does not tell. */
const char *wait_call_restarted(const struct wait_call *call);
/* Whether it is a futex wait, a sleep or a pause: the calls in which most idle threads sit. */
bool wait_call_is_plain_sleep(const char *name);
/* In the snapshot's arena, or NULL. */
const struct wait_info *wait_call_describe(struct wait_reader *reader, struct wait_call call);
