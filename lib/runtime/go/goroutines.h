/* Goroutines as tasks. */
#pragma once

#include "runtime/go/walk.h"
#include "runtime/tasks.h"

/* While the thread is stopped: notes which goroutine its stack shows, and that one's state. */
void go_note_thread(struct go_process *go, const struct thread *thread);
void go_list_goroutines(void *state, struct task_reader *reader);

/* What the readers of one goroutine's parts share. */
struct goroutine {
    struct go_process *go;
    struct task_reader *reader;
    struct task_draft *draft;
    struct memory g; /* a copy of the `g`, at address zero */
    struct map *channel_types;
};

/* Sets the draft's wait, from its frames, which must still have their sp. */
void go_read_wait(struct goroutine *goroutine);
/* The profiler labels. */
void go_read_labels(struct goroutine *goroutine);
