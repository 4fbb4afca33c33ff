/* The code cache: which blob a pc is in, and which bytecode a compiled pc stands for. */
#pragma once

#include "runtime/hotspot/vm/method.h"

enum blob_kind {
    BLOB_STUB,
    BLOB_COMPILED,
    BLOB_NATIVE_WRAPPER,
    BLOB_ADAPTER,      /* shuffles arguments and jumps on, with no frame */
    BLOB_DISPATCH,     /* vtable and inline cache stubs, which never touch the stack */
    BLOB_DEOPTIMIZER,  /* replaces a compiled frame by interpreted ones */
    BLOB_CONTINUATION, /* moves a virtual thread's frames from the heap to the stack */
    BLOB_UPCALL,       /* native code calls Java through the foreign function API */
};

struct blob {
    uint64_t start, end, code_start;
    enum blob_kind kind;
    const char *name;
    uint64_t frame_size;     /* in bytes, with the return address; zero if it has no fixed frame */
    uint64_t frame_complete; /* the address from which the frame is built; zero if never sure */

    /* For compiled methods and native wrappers. */
    struct java_method *method;
    unsigned level;
    /* For compiled methods. */
    uint64_t stubs_start, deopt_handlers[2], original_pc_offset;
    uint64_t positions, position_count, scopes, metadata;
    uint64_t objects; /* the references that the code holds as constants */
};

/* One method of an inline chain. */
struct java_scope {
    struct java_method *method;
    int32_t index; /* of the bytecode, or OFFSET_UNKNOWN */
    /* Where its locals and its monitors are described, from the blob's `scopes`; or zero. */
    uint32_t locals, monitors;
};

struct scopes {
    const struct java_scope *items; /* innermost first; the last is the blob's own method */
    size_t count;
    bool exact;
};

bool hotspot_in_code_cache(const struct hotspot *vm, uint64_t address);

static inline bool hotspot_in_interpreter(const struct hotspot *vm, uint64_t address)
{
    return extent_holds(vm->globals.interpreter, address);
}

/* NULL unless `pc` is in the code of a live blob. */
const struct blob *hotspot_blob(struct hotspot *vm, uint64_t pc);

/* Whether the compiler recorded a position at exactly this pc, as it does after every Java call. */
bool hotspot_has_position(struct hotspot *vm, const struct blob *blob, uint64_t pc);

/* The inline chain at `pc` or else at the next recorded position, or else the method alone. */
const struct scopes *hotspot_scopes(struct hotspot *vm, const struct blob *blob, uint64_t pc);
