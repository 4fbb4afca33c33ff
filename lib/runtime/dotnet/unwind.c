/* Steps through managed code by its unwind data, which is that of Windows x64. */
#include "runtime/dotnet/dotnet.h"

/* ../inc/win64unwind.h. The last is an addition for Unix. */
enum unwind_code {
    CODE_PUSH = 0,
    CODE_ALLOCATE_LARGE = 1,
    CODE_ALLOCATE_SMALL = 2,
    CODE_SET_FRAME = 3,
    CODE_SAVE = 4,
    CODE_SAVE_FAR = 5,
    CODE_SAVE_VECTOR = 8,
    CODE_SAVE_VECTOR_FAR = 9,
    CODE_SET_FRAME_LARGE = 11,
};

enum { UNWIND_VERSION_MASK = 7, UNWIND_IS_CHAINED = 4 << 3, FRAME_OFFSET_UNIT = 16 };
/* As instructions number them. */
enum { NUMBER_RSP = 4, NUMBER_COUNT = 16 };
enum { STUB_PUSH_LIMIT = 2 };

/* A register's value in the callee, plus an offset. */
struct stack_place {
    uint8_t base;
    int64_t offset;
};

struct dotnet_rule {
    bool is_valid;
    struct stack_place return_address;
    uint16_t saved; /* a bit for each register that has a place */
    struct stack_place places[NUMBER_COUNT];
};

static uint8_t slot_of(const struct arch *arch, unsigned number)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return arch->slot_of_dwarf(number < COUNT_OF(dwarf_numbers) ? dwarf_numbers[number] : number);
}

static void undo_push(struct dotnet_rule *rule, unsigned number)
{
    rule->saved |= (uint16_t)(1U << number);
    rule->places[number] = rule->return_address;
    rule->return_address.offset += POINTER_SIZE;
}

static int64_t read_operand(struct scanner *codes, unsigned code, unsigned info)
{
    if (code == CODE_SAVE_FAR || code == CODE_SAVE_VECTOR_FAR || code == CODE_SET_FRAME_LARGE ||
        (code == CODE_ALLOCATE_LARGE && info != 0)) {
        return (int64_t)scanner_unsigned(codes, 4);
    }
    bool has_one = code == CODE_ALLOCATE_LARGE || code == CODE_SAVE || code == CODE_SAVE_VECTOR;
    return has_one ? (int64_t)scanner_unsigned(codes, 2) * POINTER_SIZE : 0;
}

/* Undoes the prolog's instructions that have run. The codes list them from last to first. */
static struct dotnet_rule read_rule(const struct dotnet_position *position)
{
    struct dotnet_rule rule = {.return_address.base = NUMBER_RSP};
    struct stack_place bottom = rule.return_address;
    struct scanner data = scanner_over(position->memory, position->function.unwind_data, KIB);
    uint8_t kind = scanner_u8(&data);
    scanner_skip(&data, 1); /* the size of the prolog */
    uint64_t count = scanner_u8(&data);
    uint8_t frame = scanner_u8(&data);
    struct scanner codes = scanner_slice(&data, 2 * count);
    while (scanner_left(&codes) > 0) {
        bool has_run = scanner_u8(&codes) <= position->address - position->function.start;
        uint8_t byte = scanner_u8(&codes);
        unsigned code = byte & 0xf;
        unsigned info = byte >> 4;
        int64_t operand = read_operand(&codes, code, info);
        if (!has_run || code == CODE_SAVE_VECTOR || code == CODE_SAVE_VECTOR_FAR) {
            continue;
        }
        if (code == CODE_PUSH) {
            undo_push(&rule, info);
        } else if (code == CODE_ALLOCATE_LARGE || code == CODE_ALLOCATE_SMALL) {
            rule.return_address.offset +=
                code == CODE_ALLOCATE_LARGE ? operand : (int64_t)(info + 1) * POINTER_SIZE;
        } else if (code == CODE_SET_FRAME || code == CODE_SET_FRAME_LARGE) {
            int64_t units = code == CODE_SET_FRAME ? frame >> 4 : operand;
            bottom = (struct stack_place){frame & 0xf, -units * FRAME_OFFSET_UNIT};
            rule.return_address = bottom;
        } else if (code == CODE_SAVE || code == CODE_SAVE_FAR) {
            rule.saved |= (uint16_t)(1U << info);
            rule.places[info] = (struct stack_place){bottom.base, bottom.offset + operand};
        } else {
            return rule;
        }
    }
    rule.is_valid =
        !scanner_failed(&codes) && (kind & UNWIND_VERSION_MASK) == 1 && !(kind & UNWIND_IS_CHAINED);
    return rule;
}

enum {
    OPCODE_REX = 0x40,
    OPCODE_POP = 0x58,
    OPCODE_RETURN = 0xc3,
    OPCODE_JUMP = 0xe9,
    OPCODE_INDIRECT = 0xff,
    REX_WIDE = 8,
    INDIRECT_MASK = 0x38,
    INDIRECT_JUMP = 0x20,
    INDIRECT_JUMP_RELATIVE = 0x25,
};

/* A return, or a tail call. A jump through a switch's table lacks the prefix of one. */
static bool leaves_method(const struct dotnet_position *position, struct scanner *code,
                          uint8_t prefix, uint8_t opcode)
{
    if (opcode == OPCODE_JUMP) {
        int32_t distance = (int32_t)scanner_unsigned(code, 4);
        uint64_t target = code->address + (uint64_t)(int64_t)distance;
        return target < position->function.start || target >= position->function.end;
    }
    if (opcode == OPCODE_INDIRECT) {
        uint8_t operand = scanner_u8(code);
        return operand == INDIRECT_JUMP_RELATIVE ||
               ((prefix & REX_WIDE) && (operand & INDIRECT_MASK) == INDIRECT_JUMP);
    }
    return opcode == OPCODE_RETURN;
}

/* The data does not describe epilogs. Once sp has moved, only pops and the way out are left. */
static struct dotnet_rule read_epilog(const struct dotnet_position *position, int64_t frame_size)
{
    struct dotnet_rule rule = {.return_address = {NUMBER_RSP, frame_size}};
    struct scanner code = scanner_over(position->memory, position->address,
                                       position->function.end - position->address);
    for (unsigned count = 0; count <= NUMBER_COUNT; count++) {
        uint8_t opcode = scanner_u8(&code);
        uint8_t prefix = (opcode & 0xf0) == OPCODE_REX ? opcode : 0;
        opcode = prefix ? scanner_u8(&code) : opcode;
        if ((opcode & 0xf8) != OPCODE_POP) {
            rule.is_valid = (count > 0 || leaves_method(position, &code, prefix, opcode)) &&
                            !scanner_failed(&code);
            break;
        }
        undo_push(&rule, (opcode & 7U) | (prefix & 1U) << 3);
    }
    return rule;
}

static bool restore(struct step *step, unsigned slot, struct stack_place place, uint64_t *address)
{
    uint8_t base = slot_of(step->arch, place.base);
    if (!registers_has(step->callee, base)) {
        step->end = END_MISSING_REGISTER;
        return false;
    }
    *address = registers_get(step->callee, base) + (uint64_t)place.offset;
    return step_restore(step, slot, *address);
}

static enum step_result apply_rule(const struct dotnet_rule *rule, struct step *step)
{
    uint64_t address;
    if (!rule->is_valid) {
        return step_fail(step, END_BAD_UNWIND_INFO);
    }
    for (unsigned left = rule->saved; left != 0; left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctz(left);
        if (!restore(step, slot_of(step->arch, number), rule->places[number], &address)) {
            return STEP_FAILED;
        }
    }
    if (!restore(step, step->arch->pc, rule->return_address, &address)) {
        return STEP_FAILED;
    }
    registers_set(step->caller, step->arch->sp, address + POINTER_SIZE);
    return STEP_CALLER;
}

static bool is_return_address(struct dotnet *dotnet, struct step *step, uint64_t address)
{
    const struct dotnet_position *caller = dotnet_position_at(dotnet, address - 1);
    bool is_code = caller ? !caller->is_stub
                          : snapshot_find_module(dotnet->target->snapshot, address) &&
                                mappings_is_code(step->mappings, address);
    return is_code &&
           step->arch->follows_call(caller ? caller->memory : step->memory, address) != VERDICT_NO;
}

/*
 * A stub has no unwind data. It makes no frame, but may push a word or two for the next one.
 * Returns how far above `sp` its return address lies, or -1.
 */
static int64_t find_stub_return(struct dotnet *dotnet, struct step *step, uint64_t sp)
{
    for (int64_t offset = 0; offset <= STUB_PUSH_LIMIT * POINTER_SIZE; offset += POINTER_SIZE) {
        if (is_return_address(dotnet, step, peek_word(step->memory, sp + (uint64_t)offset))) {
            return offset;
        }
    }
    return -1;
}

static enum step_result step_stub(struct dotnet *dotnet, struct step *step, uint64_t sp)
{
    int64_t offset = find_stub_return(dotnet, step, sp);
    struct dotnet_rule rule = {.is_valid = true, .return_address = {NUMBER_RSP, offset}};
    return offset >= 0 ? apply_rule(&rule, step) : step_fail(step, END_NO_UNWIND_INFO);
}

/* Some stubs, such as those that look up a generic's arguments, are not in the map of code. */
static bool is_unlisted_stub(struct dotnet *dotnet, struct step *step, const struct frame *frame)
{
    if (!step->interrupted || !mappings_is_code(step->mappings, frame->pc)) {
        return false;
    }
    int64_t offset = find_stub_return(dotnet, step, frame->sp);
    return offset >= 0 &&
           dotnet_position_at(dotnet, peek_word(step->memory, frame->sp + (uint64_t)offset) - 1);
}

/* To turn a fault into an exception, the runtime makes it look like a call from where it was. */
static bool has_faulted(struct dotnet *dotnet, struct step *step, uint64_t pc)
{
    const struct dotnet_position *position = dotnet_position_at(dotnet, pc);
    return position && !position->is_stub &&
           (pc == position->function.start ||
            step->arch->follows_call(position->memory, pc) == VERDICT_NO);
}

/*
 * The handler of a stack overflow runs on another stack, so the frame's sp is not where the tables
 * say. The registers at the fault are in a CONTEXT (../pal/inc/pal.h) in the handler's frames.
 */
static void recover_registers(struct dotnet *dotnet, struct step *step, struct frame *frame)
{
    enum { CONTEXT_FLAGS = 48, CONTEXT_REGISTERS = 120, CONTEXT_PC = 248, CONTEXT_ALIGNMENT = 16 };
    enum { FLAGS_AMD64_INTEGER = 0x100003, SEARCH_LIMIT = 8 * KIB };
    for (uint64_t depth = CONTEXT_PC; depth < SEARCH_LIMIT; depth += CONTEXT_ALIGNMENT) {
        uint64_t context = align_down(frame->sp - depth, CONTEXT_ALIGNMENT);
        struct probe probe = {.memory = step->memory};
        if (probe_word(&probe, context + CONTEXT_PC) != frame->pc ||
            (~probe_u32(&probe, context + CONTEXT_FLAGS) & FLAGS_AMD64_INTEGER)) {
            continue;
        }
        dotnet->at_fault = *step->callee;
        for (unsigned number = 0; number < NUMBER_COUNT; number++) {
            uint8_t slot = slot_of(step->arch, number);
            uint64_t value =
                probe_word(&probe, context + CONTEXT_REGISTERS + (uint64_t)number * POINTER_SIZE);
            registers_set(&dotnet->at_fault, slot, value);
            if (step->arch->callee_saved & REGISTER_BIT(slot)) {
                registers_set(step->caller, slot, value);
            }
        }
        step->callee = &dotnet->at_fault;
        frame->sp = registers_get(step->callee, step->arch->sp);
        frame->fp = registers_get(step->callee, step->arch->fp);
        return;
    }
}

/* To stop a thread for a collection, the runtime may replace a return address with its own. */
static enum step_result check_caller(struct dotnet *dotnet, struct step *step)
{
    const struct arch *arch = step->arch;
    uint64_t pc = registers_get(step->caller, arch->pc);
    if (pc < dotnet->module->start || pc >= dotnet->module->end) {
        return STEP_CALLER;
    }
    enum verdict follows_call = arch->follows_call(step->memory, pc);
    if (follows_call == VERDICT_YES) {
        return STEP_CALLER;
    }
    uint64_t original =
        dotnet_true_return_address(dotnet, registers_get(step->caller, arch->sp) - POINTER_SIZE);
    /* A core may lack the code. The runtime never replaces an address of its own. */
    if (original == 0 && follows_call == VERDICT_UNKNOWN) {
        return STEP_CALLER;
    }
    dotnet->met_hijack = true;
    if (original == 0) {
        return step_fail(step, END_BAD_MANAGED_FRAME);
    }
    registers_set(step->caller, arch->pc, original);
    return STEP_CALLER;
}

/*
 * A replaced return address leads to OnHijackTripThread (amd64/unixasmhelpers.S, 8 to 10), where
 * the thread waits for the collection. Its call-frame information is a word off, so follow its
 * code.
 */
static enum step_result step_hijack_target(struct step *step, const struct frame *frame)
{
    /* movdqa xmm0, [rsp]; movdqa xmm1, [rsp + 16]; lea rsp, [rsp + the next byte] */
    static const uint8_t after_call[] = {0x66, 0x0f, 0x6f, 0x04, 0x24, 0x66, 0x0f, 0x6f,
                                         0x4c, 0x24, 0x10, 0x48, 0x8d, 0x64, 0x24};
    if (step->interrupted ||
        !memory_equals(step->memory, frame->pc, after_call, sizeof(after_call))) {
        return STEP_DECLINED;
    }
    uint64_t pops = frame->pc + sizeof(after_call) + 1;
    struct dotnet_position position = {
        .address = pops,
        .memory = step->memory,
        .function = {.start = frame->pc, .end = pops + 2 * NUMBER_COUNT}};
    struct dotnet_rule rule =
        read_epilog(&position, (int64_t)peek_unsigned(step->memory, pops - 1, 1));
    return rule.is_valid ? apply_rule(&rule, step) : STEP_DECLINED;
}

enum step_result dotnet_step(void *state, struct step *step, struct frame *frame)
{
    struct dotnet *dotnet = state;
    const struct module *module = snapshot_find_module(dotnet->target->snapshot, frame->pc);
    bool called_runtime = dotnet->callee_is_runtime;
    dotnet->callee_is_runtime = module == dotnet->module;
    if (dotnet_is_native(module)) {
        return module == dotnet->module ? step_hijack_target(step, frame) : STEP_DECLINED;
    }
    if (called_runtime && !step->interrupted && has_faulted(dotnet, step, frame->pc)) {
        frame->flags |= FRAME_INTERRUPTED;
        recover_registers(dotnet, step, frame);
    }
    struct dotnet_position *position = dotnet_position_at(dotnet, frame_lookup_address(frame));
    if (!position && (module || !is_unlisted_stub(dotnet, step, frame))) {
        return STEP_DECLINED;
    }
    frame->detail = dotnet->module->start;
    if (!position || position->is_stub) {
        frame->kind = KIND_STUB;
        return step_stub(dotnet, step, frame->sp);
    }
    frame->kind = KIND_DOTNET;
    if (!position->rule) {
        struct dotnet_rule rule = read_rule(position);
        position->rule = arena_copy(position->arena, &rule, sizeof(rule));
    }
    struct dotnet_rule epilog;
    const struct dotnet_rule *rule = position->rule;
    if (step->interrupted) {
        epilog = read_epilog(position, 0);
        rule = epilog.is_valid ? &epilog : rule;
    }
    return apply_rule(rule, step) == STEP_CALLER ? check_caller(dotnet, step) : STEP_FAILED;
}
