/* Which `m` a thread is, and which goroutine it has. It needs no register, and no symbol. */
#pragma once

#include "runtime/go/process.h"

/* Sets `runtime` and `thread_lists`, unless the runtime has yet to start. At capture only. */
void go_find_thread_lists(struct go_process *go);

/* Zero for a thread that Go does not know. */
uint64_t go_m_of_thread(struct go_process *go, const struct thread *thread);
/* The goroutine that runs on it, or is parked with C frames left on it; or zero. */
uint64_t go_g_of_m(const struct go_process *go, struct memory *memory, uint64_t m);

/* Without the scan bit. */
unsigned go_status_of(const struct go_process *go, struct memory *memory, uint64_t g);
bool go_is_on_stack(const struct go_process *go, struct memory *memory, uint64_t g, uint64_t sp);

/* The end of a search through a module's variables, which is bounded. */
uint64_t go_variables_end(uint64_t start, uint64_t end);
