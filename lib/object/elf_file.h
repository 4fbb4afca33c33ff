/* ELF files behind the object interface. Only lib/object includes this. */
#pragma once

#include "arch/stubs.h"
#include "base/library.h"
#include "object/object.h"

#include <gelf.h>

/* Loaded by the first elf_file_open, so that a run which opens no file does not pay for it. */
extern struct libelf {
    LIBRARY_MEMBER(elf_version);
    LIBRARY_MEMBER(elf_memory);
    LIBRARY_MEMBER(elf_end);
    LIBRARY_MEMBER(elf_getphdrnum);
    LIBRARY_MEMBER(elf_getshdrnum);
    LIBRARY_MEMBER(elf_getshdrstrndx);
    LIBRARY_MEMBER(elf_getscn);
    LIBRARY_MEMBER(elf_getdata);
    LIBRARY_MEMBER(elf_kind);
    LIBRARY_MEMBER(gelf_getphdr);
    LIBRARY_MEMBER(gelf_getshdr);
    LIBRARY_MEMBER(gelf_getsym);
    LIBRARY_MEMBER(gelf_getrel);
    LIBRARY_MEMBER(gelf_getrela);
} libelf;

struct elf_section {
    GElf_Shdr header;
    const char *name;
    struct bytes stored; /* none if the file lacks them */
    struct bytes inflated;
};

struct elf_file {
    struct object object;
    Elf *elf;
    uint16_t machine;
    const struct stub_format *stubs; /* NULL if unknown */
    struct elf_section *sections;
    size_t section_count;
    struct object *mini_debug_info;
    bool is_mini_debug_info;
};

bool elf_file_recognize(struct bytes contents);
struct object *elf_file_open(struct bytes contents, const char *name, struct error *error);

/* NULL unless the section is there, with contents. */
struct elf_section *elf_file_find_section(struct elf_file *file, const char *name);
/* The section's entries in the host's byte order, or NULL. */
Elf_Data *elf_file_entries(struct elf_file *file, size_t index);
/* From the string table in section `index`; "" if there is no such string. */
const char *elf_file_string(const struct elf_file *file, size_t index, uint64_t offset);

void elf_symbols_each(struct object *object, symbol_visitor *visit, void *context);
/* The stubs that call into other modules, as NAME@plt. False if the visitor ended it. */
bool elf_plt_each(struct elf_file *file, symbol_visitor *visit, void *context);
/* The function that `entry` only jumps to, if it is such an entry point of a vDSO. */
bool elf_vdso_body(struct elf_file *file, const struct object_symbol *entry,
                   struct object_symbol *body);
