#include "unwind/macos.h"

#include "base/text.h"
#include "object/macho_format.h"

enum { WORD_SIZE = 8, FRAME_RECORD_SIZE = 16, STACK_ALIGNMENT = 16 };
enum { X86_RCX = 2, ARM_CALL_NUMBER = 16, CALL_NUMBER_LIMIT = 1024 };

/* What the kernel pushes for a signal. A machine context opens with the exception's state. */
enum {
    SIGINFO_SIZE = 104,
    UCONTEXT_MACHINE_SIZE = 40,
    UCONTEXT_MACHINE = 48,
    UCONTEXT_SIZE = 56,
    MACHINE_THREAD_STATE = 16,
    MACHINE_SIZE_LIMIT = 4 * KIB,
};

static const struct {
    const char *library, *function;
} roots[] = {
    {"dyld", "start"},
    {"dyld", "_dyld_start"},
    {"libdyld.dylib", "start"},
    {"libsystem_pthread.dylib", "thread_start"},
    {"libsystem_pthread.dylib", "start_wqthread"},
};

/* NULL if the module has no symbols. */
static const char *function_name(struct target *target, const struct module *module,
                                 const struct frame *frame)
{
    struct function function;
    return target_function_at(target, module, frame_lookup_address(frame), &function)
               ? function.name
               : NULL;
}

/* On arm64 the siginfo comes first, then the ucontext, then the machine context it points at. */
static uint64_t machine_context_last(struct memory *memory, uint64_t frame)
{
    struct probe probe = {.memory = memory};
    uint64_t context = frame + SIGINFO_SIZE;
    uint64_t machine = probe_word(&probe, context + UCONTEXT_MACHINE);
    return machine == context + UCONTEXT_SIZE ? machine : 0;
}

/* On x86-64 the machine context comes first, and its size depends on the processor. */
static uint64_t machine_context_first(struct memory *memory, uint64_t frame)
{
    struct probe probe = {.memory = memory};
    for (uint64_t context = frame + SIGINFO_SIZE;
         context - frame < MACHINE_SIZE_LIMIT && !probe.failed; context++) {
        uint64_t machine = probe_word(&probe, context + UCONTEXT_MACHINE);
        if (machine - frame < STACK_ALIGNMENT &&
            machine + probe_word(&probe, context + UCONTEXT_MACHINE_SIZE) + SIGINFO_SIZE ==
                context) {
            return machine;
        }
    }
    return 0;
}

static bool cross_signal_frame(struct step *step, uint64_t frame)
{
    bool has_link = step->arch->link != REGISTER_NONE;
    uint64_t machine = has_link ? machine_context_last(step->memory, frame)
                                : machine_context_first(step->memory, frame);
    uint8_t state[REGISTER_LIMIT * WORD_SIZE];
    step->signal_frame =
        machine != 0 &&
        macho_read_thread_state(memory_cursor(step->memory, machine + MACHINE_THREAD_STATE, state,
                                              (size_t)step->arch->register_count * WORD_SIZE),
                                step->arch, step->caller);
    return step->signal_frame;
}

/*
 * _sigtramp's frame record lies right under the kernel's signal frame. That frame points into
 * itself, so it is recognized even where the library has no symbols.
 */
static enum step_result step_trampoline(const char *name, struct step *step)
{
    const struct arch *arch = step->arch;
    if (name ? strcmp(name, "_sigtramp") != 0 : step->interrupted) {
        return STEP_DECLINED;
    }
    uint64_t entry_frame = registers_get(step->callee, arch->sp) + arch_return_address_size(arch);
    if ((step->interrupted && cross_signal_frame(step, entry_frame)) ||
        cross_signal_frame(step, registers_get(step->callee, arch->fp) + FRAME_RECORD_SIZE)) {
        step->via = "signal";
        return STEP_CALLER;
    }
    /* Its own table would lead on through the frame record, and lose the interrupted function. */
    return name && arch->link != REGISTER_NONE ? step_fail(step, END_BAD_UNWIND_INFO)
                                               : STEP_DECLINED;
}

/*
 * Most threads of a minidump wait in a system call's stub, which has no frame. With no code to look
 * at, the registers tell: `syscall` copies pc to rcx, and on arm64 x16 holds the call's number.
 */
static enum step_result step_system_call(struct step *step)
{
    const struct registers *registers = step->callee;
    int32_t number = (int32_t)registers_get(registers, ARM_CALL_NUMBER);
    bool in_call =
        step->arch->link == REGISTER_NONE
            ? registers_get(registers, X86_RCX) == registers_get(registers, step->arch->pc)
            : number != 0 && number > -CALL_NUMBER_LIMIT && number < CALL_NUMBER_LIMIT;
    if (!in_call) {
        return STEP_DECLINED;
    }
    step->via = "call";
    return arch_step_at_entry(step);
}

/* For a library with no symbols: a root has no frame record, or one that leads nowhere. */
static bool ends_frame_chain(const struct step *step)
{
    if (step->interrupted || !registers_has(step->callee, step->arch->fp)) {
        return false;
    }
    uint64_t record = registers_get(step->callee, step->arch->fp);
    struct probe probe = {.memory = step->memory};
    return record == 0 ||
           (probe_word(&probe, record) == 0 &&
            !mappings_is_code(step->mappings,
                              step_strip(step, probe_word(&probe, record + WORD_SIZE))) &&
            !probe.failed);
}

enum step_result macos_system_step(struct target *target, const struct module *module,
                                   struct step *step, const struct frame *frame)
{
    const char *library = text_base_name(module->path);
    if (strcmp(library, "libsystem_platform.dylib") == 0) {
        return step_trampoline(function_name(target, module, frame), step);
    }
    if (strcmp(library, "libsystem_kernel.dylib") == 0 && step->interrupted &&
        (module->flags & MODULE_NO_HEADERS)) {
        return step_system_call(step);
    }
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        if (strcmp(library, roots[i].library) != 0) {
            continue;
        }
        const char *name = function_name(target, module, frame);
        if (name ? strcmp(name, roots[i].function) == 0 : ends_frame_chain(step)) {
            return STEP_ROOT;
        }
    }
    return STEP_DECLINED;
}
