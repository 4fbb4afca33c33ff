/* What is known of the registers, and of the words written, at one point of a path through code. */
#pragma once

#include "arch/analysis/instruction.h"

/* An origin below these is a slot: the value is what that held on entry, plus `number`. */
enum origin {
    ORIGIN_ALIGNED = REGISTER_LIMIT, /* sp as it was just after being rounded down, plus `number` */
    ORIGIN_CONSTANT,
    ORIGIN_MEMORY, /* the word at `number`: read only if it matters, so the heap stays private */
    ORIGIN_UNKNOWN,
};

struct value {
    uint64_t number;
    uint8_t origin;
};

/* Paths share the stores that they have in common. */
struct store {
    struct value address, value;
    const struct store *earlier;
};

struct state {
    struct value registers[REGISTER_LIMIT];
    const struct store *stores;
    unsigned store_count;
};

#define VALUE_UNKNOWN ((struct value){0, ORIGIN_UNKNOWN})

static inline bool value_equal(struct value left, struct value right)
{
    return left.origin == right.origin && left.number == right.number;
}

static inline uint64_t wrap_to_word(const struct arch *arch, uint64_t number)
{
    return arch->encoding.word_size == sizeof(uint32_t) ? (uint32_t)number : number;
}

/* False if the value is not a number, or lies in memory that cannot be read. */
bool value_resolve(const struct code *code, struct value value, uint64_t *number);

void state_init_known(struct state *state, const struct registers *registers);
void state_init_entry(struct state *state);

struct value state_load(const struct state *state, struct value address);
/* A call counts as having returned. */
void state_apply(struct state *state, const struct instruction *instruction,
                 const struct code *code, struct arena *arena);
