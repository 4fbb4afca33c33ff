/* The entries of .eh_frame and .debug_frame: a CIE, and the FDEs that share it. */
#pragma once

#include "unwind/cfi.h"

/* An FDE with its CIE, each whole from its length field on. */
struct cfi_entry {
    struct bytes cie, fde;
    uint64_t fde_address;
    uint64_t bias;    /* added to the addresses in it */
    bool debug_frame; /* otherwise .eh_frame */
};

/* A table of entries. .debug_frame is not loaded, so it is given an address of zero. */
struct cfi_table {
    struct memory *memory;
    uint64_t bias;
    bool debug_frame;
};

enum cfi_entry_status {
    CFI_ENTRY_FDE,
    CFI_ENTRY_CIE,
    CFI_ENTRY_END,
    CFI_ENTRY_BAD,
    CFI_ENTRY_NOT_CAPTURED
};

/* Copies the entry at `address` into `arena`. For a CIE, only `fde.size` is of use: its size. */
enum cfi_entry_status cfi_entry_read(const struct cfi_table *table, uint64_t address,
                                     struct arena *arena, struct cfi_entry *entry);

bool cfi_entry_parse(const struct cfi_entry *entry, struct encoding encoding,
                     struct cfi_program *program);

/* Reads a pointer in one of the DW_EH_PE encodings. The cursor's first byte lies at `address`. */
uint64_t cfi_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address);
