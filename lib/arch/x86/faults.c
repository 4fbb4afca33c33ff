#include "arch/x86/faults.h"

#include "arch/x86/zydis.h"

/* Offsets from the trampoline's sp: Linux 6.1, arch/x86/include/asm/sigframe.h. */
static const struct signal_frame_layout {
    uint16_t siginfo, trap_number, fault_address;
} layout_64 = {304, 40 + 20 * 8, 40 + 22 * 8}, layout_32_rt = {12, 160 + 12 * 4, 160 + 21 * 4},
  layout_32 = {0, 4 + 12 * 4, 4 + 21 * 4};

enum { TRAP_STACK_SEGMENT = 12, TRAP_GENERAL_PROTECTION = 13, TRAP_PAGE_FAULT = 14 };

struct signal_frame x86_read_signal_frame(struct memory *memory, uint64_t sp)
{
    struct probe probe = {memory, false};
    const struct signal_frame_layout *layout = &layout_64;
    if (memory->encoding.word_size == 4) {
        /* With SA_SIGINFO, the handler's second argument points at the siginfo. */
        bool has_siginfo = probe_word(&probe, sp + 4) == sp + layout_32_rt.siginfo;
        layout = has_siginfo ? &layout_32_rt : &layout_32;
    }
    uint64_t trap = probe_word(&probe, sp + layout->trap_number);
    struct signal_frame frame = {.siginfo = layout->siginfo ? sp + layout->siginfo : 0,
                                 .fault_address = probe_word(&probe, sp + layout->fault_address)};
    if (trap == TRAP_PAGE_FAULT && !probe.failed) {
        frame.last_fault = LAST_FAULT_PAGE;
    } else if (trap == TRAP_GENERAL_PROTECTION || trap == TRAP_STACK_SEGMENT) {
        frame.last_fault = LAST_FAULT_PROTECTION;
    }
    return frame;
}

struct decoding {
    const struct arch *arch;
    struct memory *memory;
    const struct registers *registers;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static uint64_t low_bits(uint64_t value, unsigned count)
{
    return count < 64 ? value & ((UINT64_C(1) << count) - 1) : value;
}

static bool register_value(const struct decoding *from, ZydisRegister name, uint64_t *value)
{
    if (name == ZYDIS_REGISTER_NONE || name == ZYDIS_REGISTER_RIP) {
        uint64_t next = registers_get(from->registers, from->arch->pc) + from->decoded.length;
        *value = name == ZYDIS_REGISTER_RIP ? next : 0;
        return true;
    }
    unsigned slot = zydis_slot(from->arch, name);
    bool is_second_byte = name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
    *value = registers_get(from->registers, slot) >> (is_second_byte ? 8 : 0);
    return registers_has(from->registers, slot);
}

static bool operand_address(const struct decoding *from, const ZydisDecodedOperand *operand,
                            uint64_t *address)
{
    uint64_t base;
    uint64_t index;
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
        operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS ||
        !register_value(from, operand->mem.base, &base) ||
        !register_value(from, operand->mem.index, &index)) {
        return false;
    }
    /* Zydis shows a push as a store at sp, before sp has moved. */
    bool pushes = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                  zydis_slot(from->arch, operand->mem.base) == from->arch->sp &&
                  (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
    uint64_t offset = pushes ? -(uint64_t)(operand->size / 8) : (uint64_t)operand->mem.disp.value;
    *address = low_bits(base + index * operand->mem.scale + offset, from->decoded.address_width);
    return true;
}

static bool operand_value(const struct decoding *from, const ZydisDecodedOperand *operand,
                          uint64_t *value)
{
    uint64_t address;
    *value = 0;
    bool is_known = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                        ? register_value(from, operand->reg.value, value)
                        : operand_address(from, operand, &address) &&
                              memory_read_unsigned(from->memory, address, operand->size / 8, value);
    *value = low_bits(*value, operand->size);
    return is_known;
}

static void disassemble(const struct decoding *from, char text[INSTRUCTION_TEXT_SIZE])
{
    static const ZydisFormatterProperty turned_off[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
        ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE};
    ZydisFormatter formatter;
    zydis.ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < COUNT_OF(turned_off); i++) {
        zydis.ZydisFormatterSetProperty(&formatter, turned_off[i], 0);
    }
    if (ZYAN_FAILED(zydis.ZydisFormatterFormatInstruction(
            &formatter, &from->decoded, from->operands, from->decoded.operand_count_visible, text,
            INSTRUCTION_TEXT_SIZE, registers_get(from->registers, from->arch->pc), NULL))) {
        text[0] = '\0';
    }
}

static void list_accesses(const struct decoding *from, struct faulting_instruction *instruction)
{
    for (size_t i = 0;
         i < from->decoded.operand_count && instruction->access_count < INSTRUCTION_ACCESS_LIMIT;
         i++) {
        const ZydisDecodedOperand *operand = &from->operands[i];
        struct memory_access access = {.size = operand->size / 8,
                                       .writes =
                                           operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE};
        if (operand_address(from, operand, &access.address)) {
            instruction->accesses[instruction->access_count++] = access;
        }
    }
}

bool x86_decode_fault(const struct arch *arch, struct memory *memory,
                      const struct registers *registers, struct faulting_instruction *instruction)
{
    struct decoding from = {.arch = arch, .memory = memory, .registers = registers};
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size =
        memory_read_prefix(memory, registers_get(registers, arch->pc), code, sizeof(code));
    if (!zydis_load() ||
        !zydis_decode(arch, (struct bytes){code, size}, &from.decoded, from.operands)) {
        return false;
    }
    ZydisMnemonic mnemonic = from.decoded.mnemonic;
    ZydisExceptionClass exceptions = from.decoded.meta.exception_class;
    uint64_t divisor;
    *instruction = (struct faulting_instruction){
        .needs_alignment =
            exceptions == ZYDIS_EXCEPTION_CLASS_SSE1 || exceptions == ZYDIS_EXCEPTION_CLASS_SSE2 ||
            exceptions == ZYDIS_EXCEPTION_CLASS_SSE4 || exceptions == ZYDIS_EXCEPTION_CLASS_AVX1 ||
            exceptions == ZYDIS_EXCEPTION_CLASS_E1 || mnemonic == ZYDIS_MNEMONIC_CMPXCHG16B,
        .divides = mnemonic == ZYDIS_MNEMONIC_DIV || mnemonic == ZYDIS_MNEMONIC_IDIV,
        .is_trap = mnemonic == ZYDIS_MNEMONIC_UD1 || mnemonic == ZYDIS_MNEMONIC_UD2,
        .is_privileged = from.decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED,
    };
    instruction->divides_by_zero =
        instruction->divides && operand_value(&from, &from.operands[0], &divisor) && divisor == 0;
    if (mnemonic == ZYDIS_MNEMONIC_RET) {
        memory_read_word(memory, registers_get(registers, arch->sp), &instruction->target);
    } else if (mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_JMP) {
        operand_value(&from, &from.operands[0], &instruction->target);
    }
    disassemble(&from, instruction->text);
    list_accesses(&from, instruction);
    return true;
}
