/* An object's value as text: as repr() gives it for built-in types, and never by running code. */
#pragma once

#include "runtime/cpython/objects.h"

/* At most a few hundred characters, with "..." where some are left out. NULL if unreadable. */
const char *cpython_value_text(struct cpython_heap heap, uint64_t object, struct arena *arena);
