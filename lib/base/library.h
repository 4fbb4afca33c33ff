/* Shared libraries that are loaded only when a run needs them, to keep start-up short. */
#pragma once

#include "base/error.h"

struct library_function {
    const char *name;
    void *pointer; /* the address of the function pointer to fill */
};

/* For a struct whose members are named after the functions: `LIBRARY_MEMBER(elf_memory);` */
#define LIBRARY_MEMBER(function) __typeof__ (&(function))(function)
#define LIBRARY_FUNCTION(table, function) ((struct library_function){#function, &(table).function})

bool library_load(const char *soname, const struct library_function *functions, size_t count,
                  struct error *error);
