/* A stopped thread's general registers, as the kernel lays them out. */
#pragma once

#include "arch/arch.h"

#include <sys/types.h>

enum { REGISTER_BLOCK_WORDS = 64 };

struct register_block {
    uint64_t storage[REGISTER_BLOCK_WORDS];
    struct bytes bytes; /* the part of `storage` that the kernel filled */
};

bool register_block_read(struct register_block *block, pid_t tid, const struct arch *arch);
bool register_block_write(struct register_block *block, pid_t tid);
void register_block_set_word(struct register_block *block, const struct arch *arch, unsigned index,
                             uint64_t value);

/* Reads another set of registers, named by its core note. Returns its size; zero on failure. */
size_t register_set_read(pid_t tid, unsigned note, void *data, size_t size);
bool register_set_write(pid_t tid, unsigned note, const void *data, size_t size);
