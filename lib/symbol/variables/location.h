/* Evaluates DWARF locations in a frame. */
#pragma once

#include "symbol/variables/frames.h"
#include "symbol/variables/scopes.h"

/* An object in the target's memory, or one that was put together from registers and constants. */
struct native_value {
    struct native_type *type;
    enum availability availability; /* of the whole */
    bool is_in_memory;
    uint64_t address;
    /* If it is not in memory: its bytes, and an enum availability for each. */
    const uint8_t *bytes, *states;
    uint64_t size;
};

/* The bytes last until the next thread. */
struct native_value location_of_variable(struct variable_reader *reader,
                                         const struct variable_frame *frame,
                                         const struct scope_variable *variable);
/* The bound of a variable-length array. */
bool location_bound(struct variable_reader *reader, const struct variable_frame *frame,
                    struct dwarf_unit *unit, struct attribute_value bound, uint64_t *value);
/* Where an indirect call of the frame's went. */
bool location_call_target(struct variable_reader *reader, const struct variable_frame *frame,
                          const struct call_site *call, uint64_t *address);

/* The part at an offset, as a value of that type. */
struct native_value value_part(struct native_value whole, uint64_t offset,
                               struct native_type *type);
enum availability value_read(struct variable_reader *reader, struct native_value value,
                             void *buffer, size_t size);
/* An integer of 1 to 8 bytes; zero on failure. */
enum availability value_read_unsigned(struct variable_reader *reader, struct native_value value,
                                      size_t size, uint64_t *number);

static inline struct native_value value_in_memory(uint64_t address, struct native_type *type)
{
    return (struct native_value){.type = type, .is_in_memory = true, .address = address};
}
