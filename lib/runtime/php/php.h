/*
 * PHP. executor_globals points to the innermost frame, and each frame to its caller, for functions
 * in PHP and in C alike. A frame with the flag ZEND_CALL_TOP is the first of one call of
 * execute_ex. The opcache's JIT keeps these frames, and its code runs in the native frame of
 * execute_ex.
 */
#pragma once

#include "runtime/interpreter_runs.h"
#include "runtime/peek.h"
#include "runtime/php/layout.h"

#define KIND_PHP "php"
#define PHP_JIT_FRAME UINT64_C(0x706a6974) /* a frame's `detail` */

struct php {
    struct target *target;
    const struct module *module;
    uint64_t globals, registry;
    struct interpreter_loop loop;
    /* The version is in a table that PHP fills in as it starts. */
    enum { PHP_STARTING, PHP_KNOWN, PHP_REFUSED } status;
    struct php_layout layout;
    /* How the body of execute_ex is unwound, once JIT code has been met. */
    const struct cfi_rule *loop_rule;
    struct arena arena;
};

/* frames.c. False if frames are missing. */
bool php_frames_describe(const struct php *php, const struct thread *thread, struct runs *runs);

/* jit.c */
enum step_result php_jit_step(void *state, struct step *step, struct frame *frame);
bool php_jit_is_code(void *state, uint64_t address);
