#include "symbol/demangle.h"

#include "base/text.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demanglers' stack grows with the name, and back references can double the result at will. */
enum { NAME_LIMIT = 8 * KIB, RESULT_LIMIT = 256 * KIB };

struct sink {
    struct buffer *buffer;
    size_t start;
    sigjmp_buf too_long;
};

static void append_piece(const char *piece, size_t size, void *context)
{
    struct sink *sink = context;
    if (sink->buffer->count - sink->start > RESULT_LIMIT) {
        siglongjmp(sink->too_long, 1);
    }
    buffer_append(sink->buffer, piece, size);
}

static bool try_demanglers(struct sink *sink, const char *name)
{
    const int options = DMGL_PARAMS | DMGL_ANSI;
    if (name[1] == 'D') {
        AUTO_FREE char *result = dlang_demangle(name, options);
        buffer_append_string(sink->buffer, result ? result : "");
        return result != NULL;
    }
    if (sigsetjmp(sink->too_long, 0) != 0) {
        return false;
    }
    /* Rust's older names are valid C++ names too, so it goes first. */
    if (rust_demangle_callback(name, options, append_piece, sink)) {
        return true;
    }
    sink->buffer->count = sink->start;
    /* Its own limit refuses every name over 1,024 bytes, and templates do reach that. */
    return cplus_demangle_v3_callback(name, options | DMGL_NO_RECURSE_LIMIT, append_piece, sink);
}

static bool demangle_ada(struct buffer *buffer, const char *name)
{
    AUTO_FREE char *result = strlen(name) < NAME_LIMIT ? ada_demangle(name, 0) : NULL;
    bool understood = result && result[0] != '<';
    buffer_append_string(buffer, understood ? result : "");
    return understood;
}

/* gfortran writes __MODULE_MOD_PROCEDURE in a module, and PROCEDURE_ outside, in lower case. */
static bool demangle_fortran(struct buffer *buffer, const char *name, enum mangling mangling)
{
    static const char marker[] = "_MOD_";
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_$.";
    size_t length = strspn(name, letters);
    if (length > strlen("__") + 1 && text_starts_with(name, "__") &&
        text_starts_with(name + length - 1, marker)) {
        buffer_append(buffer, name + strlen("__"), length - 1 - strlen("__"));
        buffer_printf(buffer, "::%s", name + length - 1 + strlen(marker));
        return true;
    }
    bool is_external =
        mangling == MANGLING_FORTRAN && length > 1 && !name[length] && name[length - 1] == '_';
    buffer_append(buffer, name, is_external ? length - 1 : 0);
    return is_external;
}

void demangle_append(struct buffer *buffer, const char *name, enum mangling mangling)
{
    bool is_ada = mangling == MANGLING_ADA || text_starts_with(name, "_ada_");
    if (is_ada ? demangle_ada(buffer, name) : demangle_fortran(buffer, name, mangling)) {
        return;
    }
    size_t length = name[0] == '_' ? strcspn(name, "@") : 0;
    if (length > 0 && length < NAME_LIMIT) {
        char bare[NAME_LIMIT];
        memcpy(bare, name, length);
        bare[length] = '\0';
        struct sink sink = {.buffer = buffer, .start = buffer->count};
        if (try_demanglers(&sink, bare)) {
            name += length;
        } else {
            buffer->count = sink.start;
        }
    }
    buffer_append_string(buffer, name);
}

size_t demangle_length_without_suffix(const char *name, const char *source_name)
{
    static const char *const suffixes[] = {".cold",      ".part.", ".isra.",     ".constprop.",
                                           ".lto_priv.", ".llvm.", ".localalias"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *suffix = strstr(name, suffixes[i]);
        if (suffix && !strstr(source_name, suffixes[i])) {
            length = min_u64(length, (size_t)(suffix - name));
        }
    }
    return length;
}
