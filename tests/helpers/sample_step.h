/* A made-up x86-64 frame to apply rules and expressions to, for unit tests and fuzz targets. */
#pragma once

#include "arch/arch.h"

enum { SAMPLE_STACK = 0x1000, SAMPLE_WORDS = 32, SAMPLE_VALUE = 0x500 };

/* Register n holds SAMPLE_STACK + 8n, and the word there holds SAMPLE_VALUE + n. */
struct sample_step {
    uint8_t stack[SAMPLE_WORDS][sizeof(uint64_t)];
    struct memory memory;
    struct registers callee, caller;
    struct step step;
};

static inline struct step *sample_step_init(struct sample_step *sample)
{
    const struct arch *arch = arch_by_name("x86_64");
    memset(sample, 0, sizeof(*sample));
    for (unsigned i = 0; i < SAMPLE_WORDS; i++) {
        sample->stack[i][0] = (uint8_t)i;
        sample->stack[i][1] = SAMPLE_VALUE >> 8;
    }
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        registers_set(&sample->callee, slot, SAMPLE_STACK + slot * sizeof(uint64_t));
    }
    sample->memory = memory_of_bytes(
        SAMPLE_STACK, (struct bytes){(uint8_t *)sample->stack, sizeof(sample->stack)},
        arch->encoding);
    sample->step = (struct step){.arch = arch,
                                 .memory = &sample->memory,
                                 .callee = &sample->callee,
                                 .caller = &sample->caller};
    return &sample->step;
}
