/* A thread's general registers, numbered by the slots of its `struct arch`. Any may be unknown. */
#pragma once

#include "base/common.h"

enum { REGISTER_LIMIT = 36, REGISTER_NONE = 0xff };

#define REGISTER_BIT(slot) (UINT64_C(1) << (slot))

struct registers {
    uint64_t known; /* a bit for each slot */
    uint64_t values[REGISTER_LIMIT];
};

static inline bool registers_has(const struct registers *registers, unsigned slot)
{
    return slot < REGISTER_LIMIT && (registers->known & REGISTER_BIT(slot));
}

/* Zero when unknown. */
static inline uint64_t registers_get(const struct registers *registers, unsigned slot)
{
    return registers_has(registers, slot) ? registers->values[slot] : 0;
}

static inline void registers_set(struct registers *registers, unsigned slot, uint64_t value)
{
    registers->values[slot] = value;
    registers->known |= REGISTER_BIT(slot);
}

static inline void registers_forget(struct registers *registers, unsigned slot)
{
    registers->known &= ~REGISTER_BIT(slot);
}
