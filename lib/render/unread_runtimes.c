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
    for (size_t index = 0; index < COUNT_OF(runtimes); index++) {
        if (text_names_file(path, runtimes[index].file_name)) {
            return runtimes[index].language;
        }
    }
    return NULL;
}
