#include "arch/x86/instructions.h"

#include "arch/analysis/analysis.h"
#include "arch/x86/zydis.h"

enum { ACCUMULATOR = 0, PLT_PUSH_SIZE = 6 };

/* One instruction, being translated from Zydis into a struct instruction. */
struct translation {
    struct code *code;
    const struct arch *arch;
    int64_t word_size;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    struct instruction *instruction;
};

static unsigned any_register(const struct translation *from, const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? zydis_slot(from->arch, operand->reg.value)
                                                        : REGISTER_NONE;
}

static unsigned word_register(const struct translation *from, const ZydisDecodedOperand *operand)
{
    return operand->size == from->word_size * 8 ? any_register(from, operand) : REGISTER_NONE;
}

/* The base of an operand that is a register plus a displacement, and no more. */
static unsigned plain_base(const struct translation *from, const ZydisDecodedOperand *operand)
{
    bool plain =
        operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE &&
        operand->mem.segment != ZYDIS_REGISTER_FS && operand->mem.segment != ZYDIS_REGISTER_GS &&
        from->decoded.address_width == from->word_size * 8;
    return plain ? zydis_slot(from->arch, operand->mem.base) : REGISTER_NONE;
}

static void move_sp(struct translation *from, int64_t bytes)
{
    instruction_add(from->instruction, OPERATION_ADD, from->arch->sp, from->arch->sp, bytes);
}

static bool translate_push(struct translation *from, unsigned slot)
{
    int64_t size = from->decoded.operand_width / 8;
    instruction_add(from->instruction, OPERATION_STORE, slot, from->arch->sp, -size);
    move_sp(from, -size);
    return true;
}

static bool translate_pop(struct translation *from, unsigned slot)
{
    if (slot != REGISTER_NONE) {
        instruction_add(from->instruction, OPERATION_LOAD, slot, from->arch->sp, 0);
    }
    if (slot != from->arch->sp) {
        move_sp(from, from->decoded.operand_width / 8);
    }
    return true;
}

static bool translate_move_immediate(struct translation *from)
{
    const ZydisDecodedOperand *destination = &from->operands[0];
    uint64_t value = from->operands[1].imm.value.u;
    unsigned slot = any_register(from, destination);
    if (slot != REGISTER_NONE && destination->size >= 32) {
        value = destination->size == 32 ? (uint32_t)value : value;
        instruction_add(from->instruction, OPERATION_ADD, slot, REGISTER_NONE, (int64_t)value);
        return true;
    }
    /* How hand-written code sets a system call's number. */
    if (slot == ACCUMULATOR && destination->reg.value == ZYDIS_REGISTER_AL) {
        instruction_add(from->instruction, OPERATION_AND, slot, slot, ~INT64_C(0xff));
        instruction_add(from->instruction, OPERATION_OR, slot, slot, (uint8_t)value);
        return true;
    }
    return false;
}

static bool translate_move(struct translation *from)
{
    const ZydisDecodedOperand *destination = &from->operands[0];
    const ZydisDecodedOperand *source = &from->operands[1];
    unsigned written = word_register(from, destination);
    unsigned read = word_register(from, source);
    enum operation from_memory =
        from->decoded.mnemonic == ZYDIS_MNEMONIC_MOV ? OPERATION_LOAD : OPERATION_ADD;
    if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        return translate_move_immediate(from);
    }
    if (written != REGISTER_NONE && read != REGISTER_NONE) {
        instruction_add(from->instruction, OPERATION_ADD, written, read, 0);
    } else if (written != REGISTER_NONE && plain_base(from, source) != REGISTER_NONE) {
        instruction_add(from->instruction, from_memory, written, plain_base(from, source),
                        source->mem.disp.value);
    } else if (written != REGISTER_NONE && from->code->resolves_addresses &&
               source->type == ZYDIS_OPERAND_TYPE_MEMORY &&
               source->mem.base == ZYDIS_REGISTER_RIP) {
        instruction_add(
            from->instruction, from_memory, written, REGISTER_NONE,
            (int64_t)(instruction_end(from->instruction) + (uint64_t)source->mem.disp.value));
    } else if (read != REGISTER_NONE && plain_base(from, destination) != REGISTER_NONE) {
        instruction_add(from->instruction, OPERATION_STORE, read, plain_base(from, destination),
                        destination->mem.disp.value);
    } else {
        return false;
    }
    return true;
}

static bool translate_arithmetic(struct translation *from, enum operation operation)
{
    unsigned slot = word_register(from, &from->operands[0]);
    unsigned other = word_register(from, &from->operands[1]);
    if (slot == REGISTER_NONE) {
        return false;
    }
    if (from->decoded.mnemonic == ZYDIS_MNEMONIC_INC) {
        instruction_add(from->instruction, operation, slot, slot, 1);
    } else if (from->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        instruction_add(from->instruction, operation, slot, slot, from->operands[1].imm.value.s);
    } else if (other != REGISTER_NONE) {
        instruction_add_registers(from->instruction, operation, slot, slot, other);
    }
    return from->instruction->effect_count > 0;
}

static bool translate_xor(struct translation *from)
{
    unsigned slot = any_register(from, &from->operands[0]);
    if (slot == REGISTER_NONE || slot != any_register(from, &from->operands[1]) ||
        from->operands[0].size < 32) {
        return false;
    }
    instruction_add(from->instruction, OPERATION_ADD, slot, REGISTER_NONE, 0);
    return true;
}

/* A loop that probes a large frame ends in `cmp REGISTER, sp; jne`, and is left with them equal. */
static void translate_probing_loop(struct translation *from)
{
    enum {
        COMPARE = 0x39,
        WITH_SP = 0xc4,
        REGISTER_BITS = 0x38,
        REX_WIDE = 0x48,
        REX_REGISTER = 4
    };
    uint8_t code[3];
    if (code_read(from->code, from->instruction->address - sizeof(code), code, sizeof(code)) !=
            sizeof(code) ||
        code[1] != COMPARE || (code[2] & ~REGISTER_BITS) != WITH_SP ||
        (from->word_size == 8 && (code[0] & ~REX_REGISTER) != REX_WIDE)) {
        return;
    }
    unsigned number =
        bit_field(code[2], 3, 3) + (from->word_size == 8 && (code[0] & REX_REGISTER) ? 8 : 0);
    instruction_add(from->instruction, OPERATION_ADD, from->arch->sp,
                    zydis_slot(from->arch, ZYDIS_REGISTER_RAX + number), 0);
}

static void find_target(struct translation *from)
{
    const ZydisDecodedOperand *operand = &from->operands[0];
    struct instruction *instruction = from->instruction;
    uint64_t end = instruction_end(instruction);
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        uint64_t target = end + operand->imm.value.u;
        instruction->target = from->word_size == 8 ? target : (uint32_t)target;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
               operand->mem.base == ZYDIS_REGISTER_RIP) {
        instruction->target_pointer = end + (uint64_t)operand->mem.disp.value;
    }
}

/* Position-independent i386 code makes calls only to learn its own address, too. */
static bool translate_call(struct translation *from)
{
    struct instruction *instruction = from->instruction;
    uint8_t callee[4];
    find_target(from);
    if (from->word_size == 4 && instruction->target == instruction_end(instruction)) {
        return translate_push(from, REGISTER_NONE);
    }
    /* mov (%esp), REGISTER; ret */
    if (from->word_size == 4 &&
        code_read(from->code, instruction->target, callee, sizeof(callee)) == sizeof(callee) &&
        (decode_unsigned(callee, sizeof(callee), true) & 0xffc7ffff) == 0x8b0424c3) {
        instruction->clobbered = REGISTER_BIT(callee[1] >> 3);
        instruction->flow = FLOW_STUB_CALL;
        return true;
    }
    /* glibc's way into the kernel, which needs no alignment. */
    if (from->word_size == 4 && from->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
        from->operands[0].mem.segment == ZYDIS_REGISTER_GS) {
        instruction->clobbered = REGISTER_BIT(ACCUMULATOR);
        instruction->flow = FLOW_STUB_CALL;
        return true;
    }
    instruction->flow = FLOW_CALL;
    return true;
}

/* The PLT's first entry pushes a word, as each lazy entry has, and then jumps to the resolver. */
static bool is_resolver_jump(struct translation *from)
{
    uint8_t push[PLT_PUSH_SIZE];
    uint64_t address = from->instruction->address - sizeof(push);
    return address % 16 == 0 &&
           code_read(from->code, address, push, sizeof(push)) == sizeof(push) && push[0] == 0xff &&
           (push[1] == 0x35 || push[1] == 0xb3);
}

static bool translate_jump(struct translation *from)
{
    const ZydisDecodedOperand *operand = &from->operands[0];
    struct instruction *instruction = from->instruction;
    find_target(from);
    bool through_table_entry =
        operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE &&
        (instruction->target_pointer || operand->mem.base == ZYDIS_REGISTER_NONE ||
         (operand->mem.base == ZYDIS_REGISTER_EBX && from->decoded.raw.disp.size == 32));
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        instruction->flow = FLOW_JUMP;
    } else if (through_table_entry) {
        instruction->flow = FLOW_TAIL_CALL;
        if (is_resolver_jump(from)) {
            move_sp(from, 2 * from->word_size);
        }
    } else {
        instruction->flow = FLOW_COMPUTED_JUMP;
    }
    return true;
}

static bool set_flow(struct translation *from, enum flow flow)
{
    from->instruction->flow = flow;
    from->instruction->clobbered = flow == FLOW_SYSCALL ? REGISTER_BIT(ACCUMULATOR) : 0;
    return true;
}

/* Assemblers pad with instructions that move a register to itself. */
static bool is_idle(const struct instruction *instruction)
{
    const struct effect *effect = instruction->effects;
    return instruction->effect_count == 1 && effect->operation == OPERATION_ADD &&
           effect->subject == effect->left && effect->right == REGISTER_NONE && !effect->immediate;
}

/* False if the instruction is not modelled: the registers that it writes become unknown. */
static bool translate(struct translation *from)
{
    const ZydisDecodedOperand *first = &from->operands[0];
    switch (from->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
        return translate_push(from, word_register(from, first));
    case ZYDIS_MNEMONIC_PUSHFD:
    case ZYDIS_MNEMONIC_PUSHFQ:
        return translate_push(from, REGISTER_NONE);
    case ZYDIS_MNEMONIC_POP:
        return translate_pop(from, word_register(from, first));
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ:
        return translate_pop(from, REGISTER_NONE);
    case ZYDIS_MNEMONIC_LEAVE:
        instruction_add(from->instruction, OPERATION_ADD, from->arch->sp, from->arch->fp, 0);
        return translate_pop(from, from->arch->fp);
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_LEA:
        return translate_move(from);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_INC:
        return translate_arithmetic(from, OPERATION_ADD);
    case ZYDIS_MNEMONIC_SUB:
        return translate_arithmetic(from, OPERATION_SUBTRACT);
    case ZYDIS_MNEMONIC_AND:
        return translate_arithmetic(from, OPERATION_AND);
    case ZYDIS_MNEMONIC_XOR:
        return translate_xor(from);
    case ZYDIS_MNEMONIC_CALL:
        return translate_call(from);
    case ZYDIS_MNEMONIC_JMP:
        return translate_jump(from);
    case ZYDIS_MNEMONIC_RET:
        from->instruction->popped =
            first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? (uint16_t)first->imm.value.u : 0;
        return set_flow(from, FLOW_RETURN);
    case ZYDIS_MNEMONIC_ENDBR32:
    case ZYDIS_MNEMONIC_ENDBR64:
        from->instruction->is_landing = true;
        return true;
    case ZYDIS_MNEMONIC_NOP:
        return set_flow(from, FLOW_PADDING);
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_INT:
        return set_flow(from, FLOW_SYSCALL);
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return set_flow(from, FLOW_TRAP);
    default:
        return false;
    }
}

static void translate_other(struct translation *from)
{
    struct instruction *instruction = from->instruction;
    for (unsigned index = 0; index < from->decoded.operand_count; index++) {
        const ZydisDecodedOperand *operand = &from->operands[index];
        unsigned slot = any_register(from, operand);
        if (slot != REGISTER_NONE && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
            instruction->clobbered |= REGISTER_BIT(slot);
        }
    }
    if (from->decoded.meta.category == ZYDIS_CATEGORY_COND_BR) {
        find_target(from);
        instruction->flow = instruction->target ? FLOW_JUMP : FLOW_NEXT;
        instruction->conditional = true;
    }
    if (from->decoded.mnemonic == ZYDIS_MNEMONIC_JNZ &&
        instruction->target < instruction->address) {
        translate_probing_loop(from);
    }
}

static void note_use(struct translation *from, ZydisRegister name)
{
    unsigned slot = zydis_slot(from->arch, name);
    from->instruction->used |= slot == REGISTER_NONE ? 0 : REGISTER_BIT(slot);
}

/* Saving a register, or clearing it with xor, does not count as using it. */
static void find_uses(struct translation *from)
{
    const struct instruction *instruction = from->instruction;
    bool only_addresses =
        instruction->effect_count > 0 && (instruction->effects[0].operation == OPERATION_STORE ||
                                          from->decoded.mnemonic == ZYDIS_MNEMONIC_XOR);
    for (unsigned index = 0; index < from->decoded.operand_count_visible; index++) {
        const ZydisDecodedOperand *operand = &from->operands[index];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            note_use(from, operand->mem.base);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !only_addresses &&
                   operand->actions == ZYDIS_OPERAND_ACTION_READ) {
            note_use(from, operand->reg.value);
        }
    }
}

static bool decode(struct code *code, struct instruction *instruction)
{
    struct translation from;
    from.code = code;
    from.arch = code->step->arch;
    from.word_size = from.arch->encoding.word_size;
    from.instruction = instruction;
    from.operands[0] = from.operands[1] = (ZydisDecodedOperand){0};

    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size = code_read(code, instruction->address, bytes, sizeof(bytes));
    if (!zydis_decode(from.arch, (struct bytes){bytes, size}, &from.decoded, from.operands)) {
        return false;
    }
    instruction->size = from.decoded.length;
    if (!translate(&from)) {
        translate_other(&from);
    } else if (is_idle(instruction)) {
        instruction->flow = FLOW_PADDING;
    }
    if (instruction->flow != FLOW_PADDING) {
        find_uses(&from);
    }
    return true;
}

static bool has_decoder(struct notices *notices)
{
    if (!zydis_load() && notices) {
        notices_add(notices,
                    "%s: stacks may end early in code that has no unwind tables; install Zydis",
                    zydis.error.message);
    }
    return zydis.loaded;
}

#define X86_INSTRUCTION_SET                                                                        \
    .decode = decode, .alignment = 1, .shortest_call = 5, .longest_call = 6,                       \
    .syscall_number = ACCUMULATOR, .syscall_result = ACCUMULATOR

const struct instruction_set *x86_instruction_set_32(struct notices *notices)
{
    static const struct instruction_set set = {X86_INSTRUCTION_SET, .exit_syscall = 1,
                                               .callee_may_pop = true};
    return has_decoder(notices) ? &set : NULL;
}

const struct instruction_set *x86_instruction_set_64(struct notices *notices)
{
    static const struct instruction_set set = {X86_INSTRUCTION_SET, .exit_syscall = 60};
    return has_decoder(notices) ? &set : NULL;
}
