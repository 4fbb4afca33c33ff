/*
 * Finds the call-frame entry for an address. A module's .eh_frame_hdr is searched in the target's
 * memory. Tables with no such index are indexed at capture, and the entry is kept as a fact.
 */
#pragma once

#include "target/target.h"
#include "unwind/cfi.h"

struct cfi_lookup {
    struct target *target;
    struct map indexes; /* by module */
    VECTOR(struct module_index *) index_list;
    struct arena scratch;
};

enum cfi_lookup_status {
    CFI_FOUND,
    CFI_ABSENT,
    CFI_DAMAGED,
    CFI_NOT_CAPTURED, /* the module has tables, but the snapshot lacks them */
};

void cfi_lookup_deinit(struct cfi_lookup *lookup);
/* At capture: indexes the module's own tables now, if it has no index. */
void cfi_lookup_prepare(struct cfi_lookup *lookup, const struct module *module);

/* The program's instructions are valid until the next look-up. */
enum cfi_lookup_status cfi_lookup_find(struct cfi_lookup *lookup, const struct module *module,
                                       uint64_t address, struct cfi_program *program);
/* The same, given where the FDE lies in memory. */
enum cfi_lookup_status cfi_lookup_read(struct cfi_lookup *lookup, uint64_t fde_address,
                                       uint64_t address, struct cfi_program *program);
