/*
 * A Go program that panics raises no signal by default: it prints its stacks and exits with 2. So
 * the threads of Go programs, and of no others, are traced into their exit, where the process's
 * memory is still whole.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* For a thread at PTRACE_EVENT_EXIT: whether its process is ending with a panic's status. */
bool go_exit_may_be_panic(pid_t tid);
/* The thread that ended the process of `tid`, which any of its threads may be the first to report.
 */
pid_t go_exit_find_caller(pid_t tid);
