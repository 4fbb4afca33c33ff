/* Interpreters and JITs whose frames no runtime here can read. */
#pragma once

/* The language that the module at `path` runs, or NULL. */
const char *unread_runtime_of(const char *path);
