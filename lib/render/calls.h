/* Merges a thread's physical frames, native symbols and managed frames into one list of calls. */
#pragma once

#include "render/sites.h"
#include "snapshot/variables.h"

struct call {
    uint32_t site;
    bool is_physical;             /* the frame's sp, fp and flags belong to this call */
    const struct frame *physical; /* NULL for marks and tail calls, and beyond a cut-off stack */
    const struct managed_frame *managed;
    const struct native_call *native; /* from btsym --vars, or NULL */
};

/* Its variables and slots. */
static inline const struct managed_value *call_values(const struct call *call, size_t *count)
{
    *count = call->managed  ? call->managed->value_count
             : call->native ? call->native->value_count
                            : 0;
    return call->managed ? call->managed->values : call->native ? call->native->values : NULL;
}

static inline bool call_has_values(const struct call *call)
{
    size_t count = 0;
    return call_values(call, &count) && count > 0;
}

struct calls {
    struct call *items; /* innermost first */
    size_t count, capacity;
};

/* Zero, with `sites` set, is a valid merger. */
struct merger {
    struct sites *sites;
    struct map chains; /* the sites of each pc */
    struct map managed_sites;
    struct interner kinds;
    const char *last_kind, *last_interned; /* a frame's string, and its copy in `kinds` */
    struct arena arena;
    bool saw_unnamed_managed_frame;
};

/* A full snapshot has begun: addresses mean something else. */
void merger_reset(struct merger *merger);
void merger_deinit(struct merger *merger);
/* Replaces `calls`, which borrow from the thread. */
void merger_merge(struct merger *merger, const struct snapshot *snapshot,
                  const struct thread *thread, struct calls *calls);

/* The runtime's name for the thread, else the kernel's, else NULL. Not yet printable. */
const char *thread_name(const struct thread *thread);
/* An END_ word, which takes missing managed frames into account. */
const char *thread_end(const struct thread *thread);
bool thread_is_complete(const struct thread *thread);
