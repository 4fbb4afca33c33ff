/* A thread's frames as DWARF expressions see them: their registers, and their call sites. */
#pragma once

#include "symbol/variables/functions.h"

enum { FLOAT_REGISTER_SIZE = 16, SAVED_FLOAT_LIMIT = 8 };

/* An argument of the call that entered a frame, once it has been worked out. */
struct entry_value {
    bool is_known;
    enum availability availability;
    uint64_t number;
};

struct variable_frame {
    struct frame frame;
    size_t physical; /* its index in the stack; of a tail call, that of the frame outside it */
    bool is_tail_call;
    uint64_t address;                /* see frame_lookup_address */
    struct dwarf_function *function; /* or NULL */

    struct registers registers;
    /* The low halves of the floating-point registers that calls preserve. */
    uint64_t saved_floats[SAVED_FLOAT_LIMIT];
    uint8_t known_floats;
    /* As the innermost frame of this run of calls has them; NULL and empty if that is unknown. */
    const struct registers *innermost;
    struct bytes innermost_floats;
    bool has_cfa;
    bool lacks_frame_pointer; /* in a prologue or an epilogue, the register is the caller's */
    uint64_t cfa;

    /* The call that entered the function, if that is certain, and the frame that made it. */
    const struct call_site *call;
    const struct variable_frame *caller;
    struct entry_value *entry_values; /* for each of the call's arguments */
};

struct variable_frames {
    struct variable_frame *items;
    size_t count, capacity;
};

/* Replaces `frames` by the reader's thread's, innermost first, up to NATIVE_FRAME_LIMIT. */
void frames_recover(struct variable_reader *reader, struct variable_frames *frames);

/* A DWARF register's bytes as they would lie in memory. Sets `size` to at most 16. */
enum availability frame_read_register(const struct variable_reader *reader,
                                      const struct variable_frame *frame, uint64_t number,
                                      uint8_t *bytes, size_t *size);
