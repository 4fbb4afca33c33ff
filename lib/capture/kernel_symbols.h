/* The names of the kernel's functions, from a file in the form of /proc/kallsyms. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "snapshot/frames.h"

#define RUNNING_KERNEL_SYMBOLS "/proc/kallsyms"
#define KERNEL_SYMBOLS_ARE_HIDDEN RUNNING_KERNEL_SYMBOLS " hides its addresses; run as root"

/* Zero is a valid empty table. */
struct kernel_symbols {
    struct buffer text;
    VECTOR(struct kernel_symbol) list; /* sorted by address */
};

/* False if the file cannot be read, or hides its addresses. */
bool kernel_symbols_load(struct kernel_symbols *symbols, const char *path);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* Zero if there is no such function. */
uint64_t kernel_symbols_address_of(const struct kernel_symbols *symbols, const char *name);
/* Its strings last as long as the table. */
struct kernel_frame kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t pc,
                                        bool is_return_address);

typedef struct kernel_frame kernel_frame_namer(void *context, uint64_t pc, bool is_return_address);

/* From 64-bit addresses, innermost first. A run of frames with no name becomes one. */
struct kernel_stack kernel_stack_of(struct cursor addresses, kernel_frame_namer *name,
                                    void *context, struct arena *arena);
