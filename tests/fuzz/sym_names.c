/* A line of a perf map, and the demangling of the name on it. */
#include "fuzz.h"
#include "symbol/demangle.h"
#include "target/symbol_hints.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(buffer_deinit) struct buffer name = {0};
    struct function function;
    if (perf_map_parse_line(arena_text(&arena, data, size), &function)) {
        for (enum mangling mangling = 0; mangling <= MANGLING_FORTRAN; mangling++) {
            demangle_append(&name, function.name, mangling);
        }
    }
    return 0;
}
