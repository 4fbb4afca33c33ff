/* What the runtimes ask of the native process that they run in. */
#pragma once

#include "target/target.h"

/*
 * The executable, or a library whose name starts with `prefix`, that exports `symbol`: the next one
 * after `previous`, or the first if that is NULL. NULL after the last.
 */
const struct module *native_next_runtime(struct target *target, const struct module *previous,
                                         const char *prefix, const char *symbol);
/* The first of them. */
const struct module *native_find_runtime(struct target *target, const char *prefix,
                                         const char *symbol);
/* NULL if a dump does not tell. */
const struct module *native_executable(const struct snapshot *snapshot);
/* The address of a symbol that is not exported, or zero. Slow: it searches the module's file. */
uint64_t native_table_symbol(struct target *target, const struct module *module, const char *name);
/* Says why the frames of `language`, whose runtime is in `module`, will be missing. */
void native_frames_only(struct target *target, const char *language, const struct module *module,
                        const char *reason);

/* The first frame from `start` on whose stack holds `address`, or the count of frames. */
size_t native_frame_holding(const struct stack *stack, size_t start, uint64_t address);

/* Whether the thread's system call has the arguments of futex. */
bool native_is_in_futex(const struct thread *thread);
/* Whether the thread sleeps on the pthread_cond_t at `condition`. */
bool native_waits_on_condition(const struct thread *thread, uint64_t condition);
