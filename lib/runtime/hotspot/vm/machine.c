/*
 * From cpu/x86 and cpu/aarch64 in JDK 8 to 25: frame_ARCH.hpp (slots), vmreg_ARCH.inline.hpp
 * (register numbers), stubGenerator_ARCH.cpp (the call stub), macroAssembler_ARCH.cpp and ARCH.ad
 * (prologues and epilogues), and sharedRuntime_ARCH.cpp (adapters and native wrappers).
 */
#include "runtime/hotspot/vm/machine.h"

enum { RAX = 0, RDX = 1, RCX = 2, RBX = 3, RDI = 5, R11 = 11, R12, R13, R14, R15 };

static const char *const x86_64_patterns[] = {
    /* Stack bang; push rbp; perhaps mov rbp, rsp; sub rsp. */
    "E 898424???????? E 55",
    "E 55",
    "55 P 488bec P 488?ec",
    "55 P 488bec",
    "55 P 488?ec",
    /* sub rsp; mov [rsp + n], rbp. */
    "4881ec???????? A 48896c24",
    "4881ec???????? A 4889ac24",
    /* pop rbp; the return poll of JDK 8, of 11 or of later releases; ret. */
    "P 5d",
    "E c3",
    "E 8505???????? c3",
    "E 49ba???????????????? E 418502 c3",
    "E 4d8b97???????? E 418502 c3",
    "E 493ba7???????? E 0f87???????? c3",
    "E 493b67?? E 0f87???????? c3",
    /* The poll's slow path stores its address in the thread, and jumps away. */
    "E 49ba???????????????? E 4d8997???????? E e9",
    "E 4c8d15???????? E 4d8997???????? E e9",
    /* An exception leaves the method. */
    "4883c4?? 5d E e9",
    "4881c4???????? 5d E e9",
    /* A native wrapper looks for a pending exception after its leave. */
    "c9 E 49817f0800000000 E 0f85",
    "c9 E 49837f0800 E 0f85",
    NULL,
};

static const char *const x86_64_allocations[] = {"4883ec??", "4881ec????????", NULL};
/* mov rbx, method; jmp adapter. */
static const char *const x86_64_call_stubs[] = {"E 48bb???????????????? E e9", NULL};

static uint64_t x86_64_call_target(struct memory *memory, uint64_t address)
{
    static const uint8_t load_r10[] = {0x49, 0xba};
    static const uint8_t call_r10[] = {0x41, 0xff, 0xd2};
    enum { CALL = 0xe8, CALL_SIZE = 5, FAR_SIZE = sizeof(load_r10) + 8 + sizeof(call_r10) };
    uint8_t code[FAR_SIZE];
    if (!memory_read(memory, address - FAR_SIZE, code, FAR_SIZE)) {
        return 0;
    }
    if (memcmp(code, load_r10, sizeof(load_r10)) == 0 &&
        memcmp(code + FAR_SIZE - sizeof(call_r10), call_r10, sizeof(call_r10)) == 0) {
        return decode_unsigned(code + sizeof(load_r10), 8, false);
    }
    const uint8_t *call = code + FAR_SIZE - CALL_SIZE;
    return *call == CALL ? address + (uint64_t)sign_extend(decode_unsigned(call + 1, 4, false), 32)
                         : 0;
}

static const char *const aarch64_patterns[] = {
    /* stp x29, x30, [sp, -16]!; perhaps mov x29, sp; sub sp. */
    "E fd7bbfa9 P fd030091 P ff?3??d1",
    "E fd7bbfa9 P",
    /* sub sp; stp x29, x30, [sp, n]. */
    "E ff?3??d1 A fd?b??a9",
    /* ldp x29, x30, [sp, n]; add sp. Or ldp x29, x30, [sp], 16. */
    "fd?b??a9 A ff?3??91 E",
    "P fd7bc1a8 E",
    /* The return poll, before and since JDK 16; ret. */
    "E c0035fd6",
    "E 1f0140b9 c0035fd6",
    "E ff6328eb E ?8????54 c0035fd6",
    NULL,
};

static const char *const aarch64_allocations[] = {"ff?3??d1", "ff632?cb", NULL};
/* isb; three moves into x12 (the method) and three into x8; br x8. */
static const char *const aarch64_call_stubs[] = {
    "E df3f03d5 E ?c????d2 E ?c????f2 E ?c????f2 E",
    "E ?8????d2 E ?8????f2 E ?8????f2 E 00011fd6",
    NULL,
};

static uint64_t aarch64_call_target(struct memory *memory, uint64_t address)
{
    enum { SIZE = 4, OFFSET_BITS = 26, BL = 0x25 };
    uint64_t call;
    if (!memory_read_unsigned(memory, address - SIZE, SIZE, &call) || call >> OFFSET_BITS != BL) {
        return 0;
    }
    return address - SIZE + (uint64_t)sign_extend(call, OFFSET_BITS) * SIZE;
}

static const struct hotspot_machine machines[] = {
    {
        .arch_name = "x86_64",
        .slots_of_8 = {-1, -2, -3, .locals = -6, .bytecode_pointer = -7, .monitors = -8},
        .slots = {-1, -2, -3, .locals = -7, .bytecode_pointer = -8, .monitors = -9},
        .bytecode_register = R13,
        .fp_location = 2 * 5,
        .call_wrapper = -6,
        .entry_saves = {{RBX, -7}, {R12, -8}, {R13, -9}, {R14, -10}, {R15, -11}},
        .exception_pc_register = RDX,
        .return_registers = {RAX, R13, RDI, RDX, RCX, REGISTER_NONE},
        .sender_sp_registers = {R13, RBX, R11, REGISTER_NONE},
        .patterns = x86_64_patterns,
        .allocations = x86_64_allocations,
        .call_stubs = x86_64_call_stubs,
        .load_entry = {0x49, 0x8b, 0xa7}, /* mov rsp, [r15 + n] */
        .take_room = {0x48, 0x2b, 0xe3},  /* sub rsp, rbx */
        .call_target = x86_64_call_target,
    },
    {
        .arch_name = "aarch64",
        .slots_of_8 = {-1, -2, -3, .locals = -6, .bytecode_pointer = -7, .monitors = -8},
        .slots = {-1, -2, -3, .locals = -8, .bytecode_pointer = -9, .monitors = -10},
        .bytecode_register = 22,
        .fp_location = 2 * 29,
        .call_wrapper = -8,
        .entry_saves = {{19, -9},
                        {20, -10},
                        {21, -11},
                        {22, -12},
                        {23, -13},
                        {24, -14},
                        {25, -15},
                        {26, -16},
                        {27, -17},
                        {28, -18}},
        .exception_pc_register = 30,
        .return_registers = {30, REGISTER_NONE},
        .sender_sp_registers = {13, 19, 20, 9, REGISTER_NONE},
        .patterns = aarch64_patterns,
        .allocations = aarch64_allocations,
        .call_stubs = aarch64_call_stubs,
        .call_target = aarch64_call_target,
    },
};

const struct hotspot_machine *hotspot_machine_of(const struct arch *arch)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        if (strcmp(machines[i].arch_name, arch->name) == 0) {
            return &machines[i];
        }
    }
    return NULL;
}

/* No pattern reaches further than this to either side of a pc. */
enum { REACH = 48 };

static bool is_shape_letter(char character)
{
    return character >= 'A' && character <= 'Z';
}

static bool fits(const char *pattern, const uint8_t *code, size_t size)
{
    size_t digits = 0;
    for (; *pattern; pattern++) {
        if (*pattern == ' ' || is_shape_letter(*pattern)) {
            continue;
        }
        if (digits / 2 >= size) {
            return false;
        }
        unsigned digit = digits % 2 ? code[digits / 2] & 0xfU : code[digits / 2] >> 4U;
        if (*pattern != '?' && *pattern != HEX_DIGITS[digit]) {
            return false;
        }
        digits++;
    }
    return true;
}

enum frame_shape hotspot_shape_at(struct memory *memory, const char *const *patterns, uint64_t pc)
{
    uint8_t code[2 * REACH];
    size_t size = memory_read_prefix(memory, pc - REACH, code, sizeof(code));
    for (; size > REACH && *patterns; patterns++) {
        size_t digits = 0;
        for (const char *at = *patterns; *at; at++) {
            size_t start = REACH - digits / 2;
            if (!is_shape_letter(*at)) {
                digits += *at != ' ';
            } else if (fits(*patterns, code + start, size - start)) {
                return (enum frame_shape)(*at);
            }
        }
    }
    return SHAPE_UNKNOWN;
}

bool hotspot_code_precedes(struct memory *memory, const char *const *patterns, uint64_t start,
                           uint64_t pc)
{
    uint8_t code[REACH];
    size_t size = min_u64(pc - start, REACH);
    if (!memory_read(memory, pc - size, code, size)) {
        return false;
    }
    for (; *patterns; patterns++) {
        for (size_t offset = 0; offset < size; offset++) {
            if (fits(*patterns, code + offset, size - offset)) {
                return true;
            }
        }
    }
    return false;
}
