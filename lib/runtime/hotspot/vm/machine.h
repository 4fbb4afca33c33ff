/* What HotSpot's generated code looks like on each architecture. Its tables say none of this. */
#pragma once

#include "arch/arch.h"

/* The slots of an interpreted frame, in words from its frame pointer. */
struct interpreter_slots {
    int8_t sender_sp, last_sp, method, locals, bytecode_pointer;
    int8_t monitors; /* the lowest fixed slot; points at the newest monitor, or at itself */
};

/* How much of a compiled frame is on the stack. The letters are those of `patterns`. */
enum frame_shape {
    SHAPE_UNKNOWN = 0,
    SHAPE_EMPTY = 'E',     /* as the call left it */
    SHAPE_PUSHED = 'P',    /* only the frame pointer and the return address */
    SHAPE_ALLOCATED = 'A', /* all the space, but the frame pointer is still in its register */
    SHAPE_FULL = 'F',
};

enum { MACHINE_LIST_LIMIT = 12, THAW_CODE_SIZE = 3 };

struct hotspot_machine {
    const char *arch_name;
    struct interpreter_slots slots_of_8, slots;
    uint8_t exception_pc_register; /* where an exception was thrown, while a stub delivers it */
    uint8_t bytecode_register;
    uint8_t fp_location; /* the VM's number for the frame pointer, which counts half words */

    /* In the entry frame: the JavaCallWrapper, and the native caller's registers. */
    int8_t call_wrapper;
    struct {
        uint8_t slot;
        int8_t word; /* zero ends the list */
    } entry_saves[MACHINE_LIST_LIMIT];

    /*
     * Where the interpreter and the adapters hold the return address and the caller's sp while
     * there is no frame. REGISTER_NONE ends each list.
     */
    uint8_t return_registers[MACHINE_LIST_LIMIT], sender_sp_registers[MACHINE_LIST_LIMIT];

    /*
     * Instruction sequences that build or remove a frame, as hexadecimal bytes in which ? is any
     * digit. A frame_shape letter says what a pc at that place means. NULL ends each list.
     */
    const char *const *patterns;
    const char *const *allocations; /* the instruction of a prologue that takes the space */
    const char *const *call_stubs;  /* as `patterns`, for what follows a method's own code */

    /* In the stubs of unwind/thaw.c, or zeros. The offset of a field follows the first. */
    uint8_t load_entry[THAW_CODE_SIZE], take_room[THAW_CODE_SIZE];

    /* Where the call that ends at `address` goes, or zero if its instructions do not say. */
    uint64_t (*call_target)(struct memory *memory, uint64_t address);
};

/* NULL where HotSpot's frames are not known. */
const struct hotspot_machine *hotspot_machine_of(const struct arch *arch);

/* What the first of `patterns` that fits the code around `pc` says of it. */
enum frame_shape hotspot_shape_at(struct memory *memory, const char *const *patterns, uint64_t pc);

/* Whether one of `patterns` fits between `start` and `pc`, and not far before `pc`. */
bool hotspot_code_precedes(struct memory *memory, const char *const *patterns, uint64_t start,
                           uint64_t pc);
