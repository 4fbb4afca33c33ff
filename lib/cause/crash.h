/* What the finders of a crash's cause share. None of their reads goes into the stream. */
#pragma once

#include "arch/faults.h"
#include "target/target.h"

/* Signal handlers and the ways to abort are all within this many frames of the innermost. */
enum { CRASH_FRAME_LIMIT = 96 };

/* Values of si_code: Linux 6.1, include/uapi/asm-generic/siginfo.h. */
enum {
    SIGNAL_CODE_USER = 0, /* this and all below it: a process sent the signal */
    SIGNAL_CODE_KERNEL = 0x80,
    SIGNAL_CODE_MISALIGNED = 1,
    SIGNAL_CODE_NO_SUCH_PAGE = 2,
    SIGNAL_CODE_INTEGER_DIVISION = 1,
    SIGNAL_CODE_FLOAT_DIVISION = 3,
};

struct crash {
    struct target target;
    const struct thread *thread;
    /* The thread's innermost frames, from the one that took the signal. Each has its registers. */
    struct stack stack;
    struct signal_origin origin; /* of `cause->signal` */
    struct cause *cause;
    struct arena *arena; /* for the cause's strings */
};

bool crash_signal_is(const struct crash *crash, const char *name);
/* NULL if nothing is mapped there. */
const struct mapping *crash_mapping_at(const struct crash *crash, uint64_t address);
/* Whether `address` is mapped with any of the MAPPING_ `flags`. */
bool crash_allows(const struct crash *crash, uint64_t address, unsigned flags);
/* Whether the permissions of the mapping allow this read or write. */
bool crash_allows_access(const struct crash *crash, struct memory_access access);
/* That frame's registers and the target's memory, as the functions of lib/arch take them. */
struct step crash_step(const struct crash *crash, size_t frame);

/* From the module's own symbols, mangled. The name is "" if there is none. */
struct function crash_function(struct crash *crash, size_t frame);
/* The innermost frame in one of the functions, which end with NULL; or the count of frames. */
size_t crash_find_frame(struct crash *crash, const char *const *functions);
bool crash_has_frame(struct crash *crash, const char *const *functions);

/*
 * Up to `size` bytes of text, which also ends at a zero byte, and is cut just past
 * CAUSE_MESSAGE_LIMIT. NULL if it cannot be read.
 */
char *crash_read_text(struct crash *crash, uint64_t address, uint64_t size);
static inline char *crash_read_string(struct crash *crash, uint64_t address)
{
    return crash_read_text(crash, address, UINT64_MAX);
}

/* Each of these returns whether it has set the cause's kind. */
bool crash_explain_fault(struct crash *crash);
bool crash_explain_libc_abort(struct crash *crash);
bool crash_explain_rust_panic(struct crash *crash);
bool crash_explain_python_error(struct crash *crash);
bool crash_explain_exception(struct crash *crash);

/*
 * If a handler of a fatal signal was running, makes that signal the cause's, and drops the
 * handler's frames.
 */
void crash_find_original_signal(struct crash *crash);
/* Whether the instruction that took the signal could be decoded. */
bool crash_decode(const struct crash *crash, size_t frame,
                  struct faulting_instruction *instruction);
