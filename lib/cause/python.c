/*
 * Python's fatal errors. The message is an argument of the function that reports them, which has to
 * keep it across a call to fileno (CPython 3.9 to 3.15, Python/pylifecycle.c).
 */
#include "cause/crash.h"

#include "arch/analysis/evaluate.h"

bool crash_explain_python_error(struct crash *crash)
{
    static const char *const reporters[] = {"Py_FatalError", "_Py_FatalErrorFunc",
                                            "_Py_FatalErrorFormat", NULL};
    size_t frame = crash_find_frame(crash, reporters);
    if (frame == crash->stack.count) {
        return false;
    }
    struct cause *cause = crash->cause;
    struct function reporter = crash_function(crash, frame);
    struct step step = crash_step(crash, frame);
    uint64_t arguments[TRACKED_ARGUMENT_COUNT];
    evaluate_arguments(&step, reporter.start, arguments);
    const char *first = crash_read_string(crash, arguments[0]);
    const char *second = crash_read_string(crash, arguments[1]);
    cause->kind = CAUSE_FATAL_ERROR;
    if (strcmp(reporter.name, "Py_FatalError") == 0) {
        cause->message = first;
    } else if (strcmp(reporter.name, "_Py_FatalErrorFunc") == 0 && second) {
        cause->message = first ? arena_printf(crash->arena, "%s: %s", first, second) : second;
    }
    return true;
}
