/* HotSpot's part in unwinding one thread, and the hand-overs to and from native code. */
#pragma once

#include "runtime/hotspot/unwind/frame.h"

struct java_walk {
    struct java_stack stack;
    /* How many more callers to compare with their bytecode, since one was found by a search. */
    unsigned doubtful;
    /* The frame at which Java code last called out (its JavaFrameAnchor), until the walk gets
     * there. */
    struct java_frame anchor;
    /* The caller that the last step found, if it was generated code and is surely fully built. */
    struct java_frame built;
};

void hotspot_walk_begin(struct java_walk *walk, struct hotspot *vm, const struct thread *thread);
/* Just after a walk of a stack that was copied while the thread ran, and that it has left since. */
bool hotspot_walk_holds_late(const struct java_walk *walk, const struct thread *thread);
enum step_result hotspot_walk_step(struct java_walk *walk, struct step *step, struct frame *frame);
bool hotspot_walk_resume(struct java_walk *walk, struct step *step);
