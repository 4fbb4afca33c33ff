#include "snapshot/frames.h"

#include "arch/step.h"
#include "snapshot/tasks.h"

static const struct {
    const char *end, *explanation;
} explanations[] = {
    {END_COMPLETE, "the walk reached the thread's root"},
    {END_NO_REGISTERS, "the thread's registers could not be read"},
    {END_MISSING_REGISTER, "the next step needs a register whose value is unknown"},
    {END_NO_UNWIND_INFO, "no method in use knows this code"},
    {END_BAD_UNWIND_INFO, "the unwind information for this code is wrong or damaged"},
    {END_BAD_FRAME_POINTER,
     "the frame pointer leads nowhere, and no other method in use knows this code"},
    {END_BAD_RETURN_ADDRESS,
     "the next return address does not follow a call: the stack may be overwritten"},
    {END_BAD_MANAGED_FRAME, "the runtime's next frame is half built or invalid"},
    {END_NO_PROGRESS, "the next frame would not be further up the stack"},
    {END_UNMAPPED, "the next frame would be in unmapped memory"},
    {END_NOT_CAPTURED, "the snapshot lacks the memory or file that the next step needs"},
    {END_MAX_FRAMES, "the frame limit was reached"},
    {END_STACK_SWITCH, "the callers are on another stack, which this function does not describe"},
    {END_GAP, "the root was reached, but frames may be missing where marked"},
    {END_TRUNCATED, "the recording holds no more of this stack"},
    {END_CHANGING, "the task was running or changed each time that it was read"},
};

const char *stack_end_explanation(const char *end)
{
    for (size_t i = 0; i < COUNT_OF(explanations); i++) {
        if (strcmp(explanations[i].end, end) == 0) {
            return explanations[i].explanation;
        }
    }
    return NULL;
}
