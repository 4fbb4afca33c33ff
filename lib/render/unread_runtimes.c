#include "render/unread_runtimes.h"

#include "base/text.h"

static const struct {
    const char *file_name, *language;
} runtimes[] = {
    {"luajit", "LuaJIT"},
    {"libluajit", "LuaJIT"},
    {"lua", "Lua"},
    {"liblua", "Lua"},
    {"libpypy", "PyPy"},
    {"beam.smp", "Erlang"},
    {"libjulia-internal", "Julia"},
    {"libR", "R"},
    {"libtcl", "Tcl"},
    {"libj9vm", "OpenJ9"},
    {"libmozjs", "SpiderMonkey"},
    {"libjavascriptcoregtk", "JavaScriptCore"},
    {"libguile", "Guile"},
    {"libwasmtime", "WebAssembly"},
    {"deno", "JavaScript"},
    {"bun", "JavaScript"},
    {"sbcl", "Lisp"},
};

const char *unread_runtime_of(const char *path)
{
    const char *name = text_base_name(path);
    for (size_t index = 0; index < COUNT_OF(runtimes); index++) {
        /* Only a version or a suffix may follow. The terminator is in the list too. */
        if (text_starts_with(name, runtimes[index].file_name) &&
            strchr("0123456789.-", name[strlen(runtimes[index].file_name)])) {
            return runtimes[index].language;
        }
    }
    return NULL;
}
