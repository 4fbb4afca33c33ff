/*
 * A crash's signature is the same each time that one bug strikes: the kind of its cause, and the
 * innermost functions of the application, as in "null-pointer in parse < load < main".
 */
#pragma once

#include "render/calls.h"

/* `calls` are those of the thread that crashed. */
void signature_append(struct buffer *out, const struct snapshot *snapshot,
                      const struct sites *sites, const struct calls *calls);
