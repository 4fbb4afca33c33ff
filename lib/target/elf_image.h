/* An ELF file as it lies loaded in a target's memory, read with no file at hand. */
#pragma once

#include "object/object.h"

/* Where in its file the image at `address` has its program headers; zero if it is no ELF image. */
uint64_t elf_image_program_header_offset(struct memory *memory, uint64_t address);

/*
 * Fills in everything but `path`, `file_offset`, `flags` and `moved_headers` from the headers at
 * `address`, where the file's first byte is mapped. False if there is no ELF header of the memory's
 * encoding there.
 */
bool elf_image_describe(struct memory *memory, uint64_t address, struct arena *arena,
                        struct module *module);

/* Its loaded segments, at their addresses in the target. Returns how many fitted. */
size_t elf_image_segments(struct memory *memory, const struct module *module,
                          struct object_segment *segments, size_t capacity);

/* The value of an entry of the dynamic section, or zero. */
uint64_t elf_image_dynamic_value(struct memory *memory, const struct module *module, uint64_t tag);

/* From the dynamic symbol table. Addresses are the target's. */
uint64_t elf_image_symbol(struct memory *memory, const struct module *module, const char *name);
bool elf_image_function_at(struct memory *memory, const struct module *module, uint64_t address,
                           struct arena *arena, struct object_symbol *symbol);
