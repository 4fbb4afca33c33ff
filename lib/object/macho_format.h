/*
 * The structures of 64-bit little-endian Mach-O, which files, images in memory and cores share.
 * Everything here parses bytes that the caller has fetched.
 */
#pragma once

#include "arch/arch.h"

enum {
    MACHO_HEADER_SIZE = 32,
    MACHO_COMMANDS_LIMIT = 64 * MIB,
    MACHO_UUID_SIZE = 16,
    MACHO_NAME_SIZE = 16,
    MACHO_SYMBOL_SIZE = 16,
};

#define MACHO_MAGIC_32 UINT32_C(0xfeedface)
#define MACHO_MAGIC_64 UINT32_C(0xfeedfacf)

enum macho_cpu { MACHO_CPU_X86_64 = 0x01000007, MACHO_CPU_ARM64 = 0x0100000c };

enum macho_type {
    MACHO_EXECUTABLE = 2,
    MACHO_CORE = 4,
    MACHO_DYNAMIC_LINKER = 7,
    MACHO_DEBUG_FILE = 10,
};

enum macho_command {
    MACHO_SYMBOL_TABLE = 0x2,
    MACHO_THREAD = 0x4,
    MACHO_UNIX_THREAD = 0x5,
    MACHO_LIBRARY_NAME = 0xd,
    MACHO_LINKER_NAME = 0xf,
    MACHO_SEGMENT = 0x19,
    MACHO_UUID = 0x1b,
    MACHO_FUNCTION_STARTS = 0x26,
    MACHO_NOTE = 0x31,
};

struct macho_header {
    uint32_t cpu, type, commands_size;
};

struct macho_segment {
    char name[MACHO_NAME_SIZE + 1];
    uint64_t address, size, file_offset, file_size;
    unsigned flags;         /* of enum mapping_flag */
    struct cursor sections; /* for macho_next_section */
};

struct macho_section {
    char name[MACHO_NAME_SIZE + 1];
    uint64_t address, size;
    uint32_t file_offset;
    bool is_code;
};

/* What the load commands say of an image. Offsets are in its file; absent parts are zero. */
struct macho_layout {
    struct macho_segment text, link_edit;
    struct bytes uuid;
    struct bytes install_name; /* unterminated */
    uint64_t start_pc;         /* only where the kernel starts the image directly */
    uint32_t symbols_offset, symbol_count, strings_offset, strings_size;
    uint32_t starts_offset, starts_size;
};

struct macho_symbol {
    uint64_t address;
    uint32_t name_offset;
    bool external;
};

/* NULL for a processor that btkit lacks. */
const struct arch *macho_arch(uint32_t cpu);
/* A name for messages. */
const char *macho_cpu_name(uint32_t cpu);
/* From VM_PROT_ bits to those of enum mapping_flag. */
unsigned macho_mapping_flags(uint32_t protection);

/* False unless it is a 64-bit header; `cpu` is set even then. */
bool macho_read_header(struct cursor *cursor, struct macho_header *header);
/* `body` is what follows the command's type and size. */
bool macho_next_command(struct cursor *commands, uint32_t *type, struct cursor *body);
/* Steps over the commands of other types. */
bool macho_next_segment(struct cursor *commands, struct macho_segment *segment);
bool macho_next_section(struct cursor *sections, struct macho_section *section);
/* The first section of that name, in any segment. */
bool macho_find_section(struct cursor commands, const char *name, struct macho_section *section);
/* The section of instructions that holds `address`. */
bool macho_find_code(struct cursor commands, uint64_t address, struct macho_section *section);
struct macho_layout macho_read_layout(struct cursor commands, uint32_t cpu);

/* Steps over all but symbols defined in a section. */
bool macho_next_symbol(struct cursor *table, struct macho_symbol *symbol);
/* Advances `address`, which begins as that of __TEXT, to the next function's. */
bool macho_next_function_start(struct cursor *starts, uint64_t *address);
/* The name as the source spells it: the compiler adds an underscore. */
const char *macho_source_name(const char *name);

/* From an x86_thread_state64_t or arm_thread_state64_t. False if it is short. */
bool macho_read_thread_state(struct cursor state, const struct arch *arch,
                             struct registers *registers);
/* From the body of a thread command, which holds states of several flavours. */
bool macho_read_thread_command(struct cursor body, const struct arch *arch,
                               struct registers *registers);
/* The bits of a return address that may hold a signature on macOS; zero where there are none. */
uint64_t macho_signature_mask(const struct arch *arch);
/* From the same command: false unless the thread was stopped by a bad access. */
bool macho_read_fault_address(struct cursor body, const struct arch *arch, uint64_t *address);
