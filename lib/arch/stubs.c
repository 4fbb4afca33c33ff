#include "arch/stubs.h"

#include "arch/arch.h"

#include <elf.h>

enum { X86_JUMP_THROUGH = 0x25ff, X86_JUMP_THROUGH_EBX = 0xa3ff };

static void skip_x86_landing_pad(struct cursor *code)
{
    static const uint32_t end_branch_32 = 0xfb1e0ff3;
    static const uint32_t end_branch_64 = 0xfa1e0ff3;
    struct cursor ahead = *code;
    uint32_t first = cursor_u32(&ahead);
    *code = first == end_branch_32 || first == end_branch_64 ? ahead : *code;
}

/* Leaves the cursor at the jump's displacement. */
static uint16_t read_x86_jump_opcode(struct cursor *code)
{
    enum { BOUND = 0xf2, MOVE_ECX = 0xb9, MOVE_R11 = 0xbb41 };
    skip_x86_landing_pad(code);
    /* mold loads the stub's number first. */
    struct cursor ahead = *code;
    uint16_t opcode = cursor_u16(&ahead);
    uint8_t prefix = (uint8_t)opcode;
    cursor_skip(code, opcode == MOVE_R11 ? 6 : prefix == MOVE_ECX ? 5 : prefix == BOUND);
    return cursor_u16(code);
}

static uint64_t plt_slot_x86_64(struct cursor code, uint64_t address, UNUSED uint64_t table)
{
    uint16_t opcode = read_x86_jump_opcode(&code);
    uint64_t displacement = (uint64_t)cursor_signed(&code, 4);
    return opcode == X86_JUMP_THROUGH ? address + code.offset + displacement : 0;
}

static uint64_t plt_slot_i386(struct cursor code, UNUSED uint64_t address, uint64_t table)
{
    uint16_t opcode = read_x86_jump_opcode(&code);
    uint32_t displacement = cursor_u32(&code);
    return opcode == X86_JUMP_THROUGH       ? displacement
           : opcode == X86_JUMP_THROUGH_EBX ? (uint32_t)(table + displacement)
                                            : 0;
}

static uint64_t jump_target_x86(struct cursor function, uint64_t address)
{
    enum { JUMP = 0xe9 };
    skip_x86_landing_pad(&function);
    bool jumps = cursor_u8(&function) == JUMP;
    uint64_t distance = (uint64_t)cursor_signed(&function, 4);
    return jumps && !function.failed && cursor_left(&function) == 0
               ? address + function.offset + distance
               : 0;
}

static uint64_t plt_slot_aarch64(struct cursor code, uint64_t address, UNUSED uint64_t table)
{
    static const uint32_t landing_pad = 0xd503245f; /* bti c */
    uint32_t page = cursor_u32(&code);
    if (page == landing_pad) {
        address += code.offset;
        page = cursor_u32(&code);
    }
    uint32_t load = cursor_u32(&code);
    /* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) {
        return 0;
    }
    uint64_t pages = (uint64_t)sign_extend((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
    return align_down(address, 4 * KIB) + (pages << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
}

static uint64_t plt_slot_riscv(struct cursor code, uint64_t address, UNUSED uint64_t table)
{
    uint32_t upper = cursor_u32(&code);
    uint32_t load = cursor_u32(&code);
    /* auipc t3, HIGH; ld t3, LOW(t3) */
    if ((upper & 0xfff) != 0xe17 || (load & 0xf8fff) != 0xe0e03) {
        return 0;
    }
    return address + (uint64_t)(sign_extend(upper & ~0xfffU, 32) + sign_extend(load >> 20, 12));
}

const struct stub_format stubs_x86_64 = {8, 8, plt_slot_x86_64, jump_target_x86};
const struct stub_format stubs_i386 = {8, 8, plt_slot_i386, jump_target_x86};
const struct stub_format stubs_aarch64 = {4, 8, plt_slot_aarch64, NULL};
static const struct stub_format stubs_riscv = {4, 8, plt_slot_riscv, NULL};

const struct stub_format *stubs_of_machine(uint16_t elf_machine, struct encoding encoding)
{
    /* x32 and big-endian AArch64 have the stubs of their usual variants. */
    const struct arch *arch = arch_by_elf(elf_machine, encoding);
    arch = arch ? arch : arch_by_elf(elf_machine, LITTLE_ENDIAN_64);
    return arch ? arch->stubs : elf_machine == EM_RISCV ? &stubs_riscv : NULL;
}
