#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

static bool find_functions(void *library, const char *soname,
                           const struct library_function *functions, size_t count,
                           struct error *error)
{
    if (!library) {
        return error_set(error, "cannot load %s", dlerror());
    }
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function) {
            return error_set(error, "cannot use %s: it lacks %s", soname, functions[i].name);
        }
        memcpy(functions[i].pointer, &function, sizeof(function));
    }
    return true;
}

bool library_load(const char *soname, const struct library_function *functions, size_t count,
                  struct error *error)
{
    return find_functions(dlopen(soname, RTLD_LAZY | RTLD_LOCAL), soname, functions, count, error);
}

bool library_load_over(const char *allocator, const char *soname,
                       const struct library_function *functions, size_t count, struct error *error)
{
    /* The first library in a new namespace has the first say on each symbol there. */
    void *first = dlmopen(LM_ID_NEWLM, allocator, RTLD_LAZY);
    Lmid_t space = 0;
    bool opened = first && dlinfo(first, RTLD_DI_LMID, &space) == 0;
    return find_functions(opened ? dlmopen(space, soname, RTLD_LAZY) : NULL, soname, functions,
                          count, error);
}
