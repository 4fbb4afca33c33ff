/* A Java thread's name and state, and what it waits for. */
#pragma once

#include "runtime/hotspot/describe/waits.h"

struct java_status {
    struct java_object object;  /* its Thread */
    struct java_object current; /* the same, or the virtual thread that it carries */
    uint64_t bits;              /* STATUS_ values */
};

/* `thread` is the address of the JavaThread. */
struct java_status hotspot_status(struct hotspot *vm, uint64_t thread);
/* Spelt as in the VM's own thread dumps; or NULL. */
const char *hotspot_state_name(uint64_t bits);

/* Fills in `managed`, allocating in `arena`. Returns the object whose monitor it waits for. */
uint64_t hotspot_describe_status(struct hotspot *vm, const struct thread *thread,
                                 const struct java_thread *java, struct arena *arena,
                                 struct managed_thread *managed);
