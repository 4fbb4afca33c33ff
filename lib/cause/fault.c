/* Names a processor fault from its address, the mappings, and the instruction that took it. */
#include "cause/crash.h"

enum {
    NULL_REGION_SIZE = 64 * KIB, /* the default of vm.mmap_min_addr */
    CANONICAL_BITS = 48,
    /* How far under sp a push, a red zone or a stack probe reaches. */
    REACH_BELOW_SP = 16 * KIB,
    /* How far under its stack an overflowing sp is believed to be, if no caller is on that stack.
     */
    OVERFLOW_REACH = MIB,
};

static bool is_non_canonical(const struct crash *crash, uint64_t address)
{
    const struct arch *arch = crash->target.arch;
    return arch->faults && arch->encoding.word_size == 8 &&
           (uint64_t)sign_extend(address, CANONICAL_BITS) != address &&
           !crash_mapping_at(crash, address);
}

/* The address is between sp and the stack above it, where a guard or nothing is mapped. */
static bool is_stack_overflow(const struct crash *crash, uint64_t address)
{
    const struct mappings *mappings = &crash->target.snapshot->mappings;
    if (crash->stack.count == 0 || crash_allows(crash, address, MAPPING_READ) ||
        address + REACH_BELOW_SP < crash->stack.frames[0].sp) {
        return false;
    }
    size_t above =
        count_at_or_below(mappings->items, mappings->count, sizeof(struct mapping), address);
    while (above < mappings->count && !(mappings->items[above].flags & MAPPING_READ)) {
        above++;
    }
    if (above == mappings->count || !(mappings->items[above].flags & MAPPING_WRITE)) {
        return false;
    }
    const struct mapping *stack = &mappings->items[above];
    uint64_t sp = crash->stack.frames[0].sp;
    bool holds_caller =
        crash->stack.count > 1 && crash_mapping_at(crash, crash->stack.frames[1].sp) == stack;
    /* With sp on another stack, the address is merely somewhere above it. */
    return crash_mapping_at(crash, sp) == stack ||
           (!crash_allows(crash, sp, MAPPING_READ) &&
            (holds_caller || stack->start - sp <= OVERFLOW_REACH));
}

static void set_access(struct cause *cause, uint64_t address, const char *access)
{
    cause->address = address;
    cause->has_address = true;
    cause->access = access;
}

/* x86 reports no address for a protection fault, and some dumps have none for any fault. */
static void find_access(struct crash *crash, const struct faulting_instruction *instruction)
{
    struct cause *cause = crash->cause;
    if (cause->has_address) {
        const struct memory_access *access = faulting_access_at(instruction, cause->address);
        cause->access = !access ? NULL : access->writes ? "write" : "read";
        return;
    }
    for (size_t i = 0; i < instruction->access_count && !cause->access; i++) {
        struct memory_access access = instruction->accesses[i];
        const char *word = access.writes ? "write" : "read";
        if (!crash_allows_access(crash, access)) {
            set_access(cause, access.address, word);
        } else if (instruction->needs_alignment && access.size > 0 &&
                   access.address % access.size != 0) {
            set_access(cause, access.address, word);
            cause->kind = CAUSE_MISALIGNED;
        }
    }
    if (!cause->has_address && is_non_canonical(crash, instruction->target)) {
        set_access(cause, instruction->target, "execute");
    }
}

static const char *kind_of_address(struct crash *crash)
{
    struct cause *cause = crash->cause;
    const struct mapping *mapping = crash_mapping_at(crash, cause->address);
    bool executes = cause->access && strcmp(cause->access, "execute") == 0;
    bool is_bus_error = crash_signal_is(crash, "SIGBUS");
    if (!mapping && cause->address < NULL_REGION_SIZE) {
        return CAUSE_NULL_POINTER;
    }
    if (is_non_canonical(crash, cause->address)) {
        return CAUSE_NON_CANONICAL;
    }
    if (!executes && is_stack_overflow(crash, cause->address)) {
        return CAUSE_STACK_OVERFLOW;
    }
    if (is_bus_error && crash->origin.known && crash->origin.code == SIGNAL_CODE_MISALIGNED) {
        return CAUSE_MISALIGNED;
    }
    if (!mapping || !(mapping->flags & MAPPING_READ)) {
        return CAUSE_BAD_ADDRESS;
    }
    if (mapping->path && mapping->path[0] == '/') {
        cause->path = arena_string(crash->arena, mapping->path);
    }
    if (is_bus_error) {
        bool lacks_page = !crash->origin.known || crash->origin.code == SIGNAL_CODE_NO_SUCH_PAGE;
        return cause->path && lacks_page ? CAUSE_PAST_END_OF_FILE : CAUSE_BAD_ADDRESS;
    }
    if (executes) {
        return mapping->flags & MAPPING_EXECUTE ? CAUSE_BAD_ADDRESS : CAUSE_NOT_EXECUTABLE;
    }
    if ((mapping->flags & MAPPING_WRITE) || (cause->access && strcmp(cause->access, "read") == 0)) {
        return CAUSE_BAD_ADDRESS;
    }
    cause->access = "write";
    return CAUSE_READ_ONLY;
}

static const char *kind_of_memory_fault(struct crash *crash,
                                        const struct faulting_instruction *instruction)
{
    struct cause *cause = crash->cause;
    if (!cause->access) {
        find_access(crash, instruction);
    }
    if (cause->kind) {
        return cause->kind;
    }
    if (cause->has_address) {
        return kind_of_address(crash);
    }
    return instruction->is_privileged ? CAUSE_ILLEGAL_INSTRUCTION : NULL;
}

/* x86 has one code for a zero divisor and for a quotient that does not fit, as of INT_MIN / -1. */
static const char *kind_of_arithmetic_fault(const struct crash *crash,
                                            const struct faulting_instruction *instruction)
{
    if (instruction->divides) {
        return instruction->divides_by_zero ? CAUSE_DIVISION_BY_ZERO : CAUSE_ARITHMETIC;
    }
    if (!crash->origin.known) {
        return NULL;
    }
    return crash->origin.code == SIGNAL_CODE_INTEGER_DIVISION ||
                   crash->origin.code == SIGNAL_CODE_FLOAT_DIVISION
               ? CAUSE_DIVISION_BY_ZERO
               : CAUSE_ARITHMETIC;
}

bool crash_explain_fault(struct crash *crash)
{
    struct cause *cause = crash->cause;
    bool is_of_memory = crash_signal_is(crash, "SIGSEGV") || crash_signal_is(crash, "SIGBUS");
    bool is_certain = crash->origin.known || cause->has_address;
    struct faulting_instruction instruction = {0};
    if (crash_signal_is(crash, "SIGTRAP")) {
        /* On x86, pc is already past the instruction. */
        cause->kind = is_certain ? CAUSE_TRAP : NULL;
        return is_certain;
    }
    if (is_of_memory && crash->stack.count > 0 &&
        (cause->has_address ? cause->address == cause->pc
                            : (crash->stack.frames[0].flags & FRAME_BAD_PC) != 0) &&
        !crash_allows(crash, cause->pc, MAPPING_EXECUTE)) {
        set_access(cause, cause->pc, "execute");
    } else if (is_of_memory || crash_signal_is(crash, "SIGFPE") ||
               crash_signal_is(crash, "SIGILL")) {
        crash_decode(crash, 0, &instruction);
    }
    if (is_of_memory) {
        cause->kind = kind_of_memory_fault(crash, &instruction);
    } else if (crash_signal_is(crash, "SIGFPE")) {
        cause->kind = kind_of_arithmetic_fault(crash, &instruction);
    } else if (crash_signal_is(crash, "SIGILL") && (is_certain || instruction.is_trap)) {
        cause->kind = instruction.is_trap ? CAUSE_TRAP : CAUSE_ILLEGAL_INSTRUCTION;
    }
    if (instruction.text[0] && (cause->kind || is_certain)) {
        cause->instruction = arena_string(crash->arena, instruction.text);
    }
    return cause->kind != NULL;
}
