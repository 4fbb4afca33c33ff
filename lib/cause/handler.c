/*
 * A crash handler reports the fault and then aborts, or raises the signal again, so the signal that
 * kills the process says little. The first one is in the signal frame beneath the handler.
 */
#include "cause/crash.h"

/* The signals that dump core, by their numbers on Linux. */
static const struct core_signal {
    const char *name;
    uint32_t number;
    bool is_fault;
} core_signals[] = {
    {"SIGQUIT", 3, false},  {"SIGILL", 4, true},   {"SIGTRAP", 5, true},  {"SIGABRT", 6, false},
    {"SIGBUS", 7, true},    {"SIGFPE", 8, true},   {"SIGSEGV", 11, true}, {"SIGXCPU", 24, false},
    {"SIGXFSZ", 25, false}, {"SIGSYS", 31, false},
};

enum { LOWEST_SENT_CODE = -6, HIGHEST_FAULT_CODE = 15, PID_LIMIT = 4 * 1024 * 1024 };

struct handled_signal {
    const char *name;
    struct signal_origin origin;
    uint64_t address;
    bool has_address;
};

/* Without SA_SIGINFO these bytes are whatever the stack held, so they must fit the rest. */
static bool read_siginfo(const struct crash *crash, struct signal_frame frame, uint64_t pc,
                         struct handled_signal *handled)
{
    struct probe probe = {crash->target.memory, false};
    uint64_t details = frame.siginfo + align_up(12, crash->target.arch->encoding.word_size);
    uint32_t number = probe_u32(&probe, frame.siginfo);
    uint32_t error = probe_u32(&probe, frame.siginfo + 4);
    int32_t code = probe_i32(&probe, frame.siginfo + 8);
    uint64_t address = probe_word(&probe, details);
    uint32_t sender = probe_u32(&probe, details);
    const struct core_signal *signal = core_signals;
    while (signal < core_signals + COUNT_OF(core_signals) && signal->number != number) {
        signal++;
    }
    if (probe.failed || error != 0 || signal == core_signals + COUNT_OF(core_signals)) {
        return false;
    }
    *handled = (struct handled_signal){.name = signal->name, .origin = {true, code, sender}};
    if (code <= SIGNAL_CODE_USER) {
        return code >= LOWEST_SENT_CODE && sender > 0 && sender <= PID_LIMIT;
    }
    if (code == SIGNAL_CODE_KERNEL || !signal->is_fault) {
        return code == SIGNAL_CODE_KERNEL && address == 0;
    }
    handled->address = address;
    handled->has_address = true;
    bool is_of_memory = strcmp(signal->name, "SIGSEGV") == 0 || strcmp(signal->name, "SIGBUS") == 0;
    return code <= HIGHEST_FAULT_CODE &&
           (is_of_memory ? frame.last_fault != LAST_FAULT_PAGE || address == frame.fault_address
                         : address == pc);
}

/* A page fault that the mapping's permissions do not explain is a SIGBUS. */
static bool is_allowed_in_file(const struct crash *crash,
                               const struct faulting_instruction *instruction, uint64_t address)
{
    const struct mapping *mapping = crash_mapping_at(crash, address);
    const struct memory_access *access = faulting_access_at(instruction, address);
    return mapping && mapping->path && access && crash_allows_access(crash, *access);
}

/* The frame's record of the last fault may be of an earlier one, so the instruction must agree. */
static bool infer_signal(struct crash *crash, struct signal_frame frame, size_t interrupted,
                         struct handled_signal *handled)
{
    struct faulting_instruction instruction = {0};
    bool is_decoded = crash_decode(crash, interrupted, &instruction);
    bool is_bus_error = crash_signal_is(crash, "SIGBUS") ||
                        (frame.last_fault == LAST_FAULT_PAGE &&
                         is_allowed_in_file(crash, &instruction, frame.fault_address));
    const char *memory_signal = is_bus_error ? "SIGBUS" : "SIGSEGV";
    uint64_t pc = crash->stack.frames[interrupted].pc;
    *handled = (struct handled_signal){0};
    if (frame.last_fault == LAST_FAULT_PAGE &&
        (frame.fault_address == pc || faulting_access_at(&instruction, frame.fault_address) ||
         (!is_decoded && crash_signal_is(crash, memory_signal)))) {
        *handled = (struct handled_signal){
            .name = memory_signal, .address = frame.fault_address, .has_address = true};
    } else if (frame.last_fault == LAST_FAULT_PROTECTION &&
               (instruction.access_count > 0 || instruction.target)) {
        *handled =
            (struct handled_signal){.name = memory_signal, .origin = {true, SIGNAL_CODE_KERNEL, 0}};
    } else if (instruction.divides_by_zero || instruction.is_trap) {
        handled->name = instruction.is_trap ? "SIGILL" : "SIGFPE";
    } else if (crash->origin.known && crash->origin.code <= SIGNAL_CODE_USER &&
               !crash_signal_is(crash, "SIGABRT")) {
        /* The handler raised its own signal again. Where that came from is lost. */
        handled->name = crash->cause->signal;
    }
    return handled->name != NULL;
}

/* Mono and Go leave their handlers at once, for a function that seems called from the fault. */
static bool infer_redirected_fault(struct crash *crash, size_t interrupted,
                                   struct handled_signal *handled)
{
    struct faulting_instruction instruction = {0};
    crash_decode(crash, interrupted, &instruction);
    *handled = (struct handled_signal){.name = instruction.divides_by_zero ? "SIGFPE" : NULL};
    for (size_t i = 0; i < instruction.access_count; i++) {
        if (!crash_allows_access(crash, instruction.accesses[i])) {
            handled->name = "SIGSEGV";
        }
    }
    return handled->name != NULL;
}

static bool find_handled_signal(struct crash *crash, size_t interrupted,
                                struct handled_signal *handled)
{
    const struct frame *trampoline = &crash->stack.frames[interrupted - 1];
    if (!(trampoline->flags & FRAME_SIGNAL)) {
        return (trampoline[1].flags & FRAME_INTERRUPTED) &&
               infer_redirected_fault(crash, interrupted, handled);
    }
    struct signal_frame frame =
        crash->target.arch->faults->read_signal_frame(crash->target.memory, trampoline->sp);
    return read_siginfo(crash, frame, trampoline[1].pc, handled) ||
           infer_signal(crash, frame, interrupted, handled);
}

void crash_find_original_signal(struct crash *crash)
{
    if (!crash->target.arch->faults || strcmp(crash->target.snapshot->os, "linux") != 0) {
        return;
    }
    /* Outermost first: a handler may itself crash. */
    for (size_t interrupted = crash->stack.count; interrupted-- > 1;) {
        struct handled_signal handled;
        if (find_handled_signal(crash, interrupted, &handled)) {
            crash->cause->signal = handled.name;
            crash->cause->address = handled.address;
            crash->cause->has_address = handled.has_address;
            crash->origin = handled.origin;
            crash->stack.frames += interrupted;
            crash->stack.count -= interrupted;
            return;
        }
    }
}
