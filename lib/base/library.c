#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *soname, const struct library_function *functions, size_t count,
                  struct error *error)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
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
