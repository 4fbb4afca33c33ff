/* From a MethodDesc to a name, and from an IL offset to a line. */
#include "assembly/trace_names.h"
#include "base/text.h"
#include "runtime/dotnet/dotnet.h"

/* MethodDesc and MethodDescChunk (method.hpp, 8 to 10). Each has half of the method's row. */
enum { METHOD_LOW_ROW = 0, METHOD_CHUNK_INDEX = 2 };
enum { CHUNK_TYPE = 0, CHUNK_HIGH_ROW = 18, CHUNK_SIZE = 24, ROW_BITS = 12, ROW_MASK = 0xfff };

/* A refresh may free a position while frames still point to its strings. */
static const char *keep(struct dotnet *dotnet, const char *text)
{
    struct interner *names = &dotnet->names;
    return text ? interner_string(names, interner_add(names, bytes_of_string(text))) : NULL;
}

/* A method that was emitted at run time has a name, but no metadata. */
static void describe_dynamic(struct dotnet *dotnet, struct dotnet_position *position,
                             struct arena *scratch)
{
    const char *name =
        peek_string(dotnet->target->memory, scratch,
                    position->method + dotnet->layout.dynamic_method_name, NAME_LIMIT);
    position->site.function = keep(dotnet, name);
    position->site.wrapper =
        name && text_starts_with(name, "IL_STUB_") ? "il-stub" : "dynamic-method";
}

static void find_line(struct dotnet *dotnet, struct dotnet_image *image, uint32_t row,
                      struct managed_site *site, struct arena *scratch)
{
    const struct symbol_file *symbols = dotnet_image_symbols(dotnet, image);
    if (symbols->format) {
        struct il_location at = {row, (uint32_t)site->bytecode_offset};
        struct source_line found = symbols->format->find_line(symbols->contents, at, scratch);
        site->file = keep(dotnet, found.file);
        site->line = found.line;
    }
}

void dotnet_describe_position(struct dotnet *dotnet, struct dotnet_position *position)
{
    CLEANUP(arena_deinit) struct arena scratch = {0};
    struct managed_site *site = &position->site;
    *site = UNKNOWN_SITE(KIND_DOTNET);
    site->tier = position->image ? "ready-to-run" : TIER_JIT;
    site->module = position->image ? position->image->path : NULL;

    uint64_t method = position->method;
    struct probe probe = {.memory = dotnet->target->memory, .failed = method == 0};
    uint64_t kind = probe_unsigned(&probe, method + METHOD_FLAGS, 2) & METHOD_KIND_MASK;
    if (probe.failed) {
        return;
    }
    site->native_offset = (int32_t)(position->address - position->method_start);
    if (kind == METHOD_IS_DYNAMIC) {
        describe_dynamic(dotnet, position, &scratch);
        return;
    }
    uint64_t chunk =
        method - CHUNK_SIZE - probe_unsigned(&probe, method + METHOD_CHUNK_INDEX, 1) * POINTER_SIZE;
    uint64_t high = probe_unsigned(&probe, chunk + CHUNK_HIGH_ROW, 2) & ROW_MASK;
    uint64_t low = probe_unsigned(&probe, method + METHOD_LOW_ROW, 2) & ROW_MASK;
    uint32_t row = (uint32_t)(high << ROW_BITS | low);
    uint64_t type = probe_word(&probe, chunk + CHUNK_TYPE);
    struct dotnet_image *image = dotnet_image_of_type(dotnet, type);
    if (probe.failed) {
        return;
    }
    struct trace_name name = trace_method_name(&image->metadata, row, &scratch);
    site->module = image->path;
    site->tier = position->image ? site->tier : dotnet_jit_tier(dotnet, position, type);
    site->function = keep(dotnet, name.function);
    site->signature = keep(dotnet, name.signature);
    site->generic_arguments =
        keep(dotnet, dotnet_generic_arguments(dotnet, method, row, type, &scratch));
    site->bytecode_offset = dotnet_find_il_offset(dotnet, position);
    if (site->bytecode_offset != OFFSET_UNKNOWN && !target_is_capturing(dotnet->target)) {
        find_line(dotnet, image, row, site, &scratch);
    }
}
