/*
 * Library code never prints. A failure is returned in a `struct error`; anything else the user
 * should hear goes into `struct notices`. Both read "what failed: why", then the remedy.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"

struct error {
    char message[1024];
};

/* Both return false, so that a function can `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends ": " and the text of errno. */
bool error_set_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Messages waiting to be printed; each distinct text is kept once. Zero is a valid empty value. */
struct notices {
    struct interner texts;
    size_t printed;
    bool finding; /* the run should exit 3 */
};

void notices_add(struct notices *notices, const char *format, ...) PRINTF_LIKE(2, 3);
/* Withdraws all but the first `count`, which must include those that were printed. */
void notices_truncate(struct notices *notices, size_t count);
void notices_deinit(struct notices *notices);
