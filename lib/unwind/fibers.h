/*
 * Where a fiber's stack ends. Nothing called its first function, so no table marks that as a root:
 * above it lies a return address that its library made up, or the remains of another stack.
 */
#pragma once

#include "unwind/code_sites.h"

/*
 * Whether the frame at `site`, whose return address follows no call, is a fiber's first: libraries
 * such as Ruby's give it a null return address, or its own address, as it never returns.
 */
bool fibers_is_first_frame(const struct step *step, const struct code_site *site,
                           uint64_t return_address);

/* Whether `address` starts a function that never returns, as one planted under a fiber does. */
bool fibers_is_exit_function(struct code_sites *sites, const struct step *step, uint64_t address);

/*
 * Greenlets share the thread's stack and copy their parts of it in and out, so what lies above a
 * greenlet's first frame belongs to others, and may look like callers.
 */
enum function_role fibers_greenlet_role(struct target *target, const struct code_site *site);
