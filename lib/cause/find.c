#include "cause/find.h"

void cause_find(struct target *target, struct runtime_set *runtimes)
{
    struct snapshot *snapshot = target->snapshot;
    struct cause *cause = &snapshot->cause;
    for (size_t i = 0; i < snapshot->threads.count && !cause->kind; i++) {
        const struct thread *thread = &snapshot->threads.items[i];
        if (thread->crashed) {
            *cause = (struct cause){.kind = snapshot->signal ? CAUSE_SIGNAL : NULL,
                                    .signal = snapshot->signal,
                                    .address = snapshot->fault_address,
                                    .has_address = snapshot->has_fault_address};
            runtime_set_explain(runtimes, thread, cause);
        }
    }
}
