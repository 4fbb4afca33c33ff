#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Creates the folders that lead to `path`, as far as they are missing. */
bool folders_create_for(const char *path, mode_t mode, struct error *error);
