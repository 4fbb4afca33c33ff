#include "arch/arch.h"

#define ENTRY(name) extern const struct arch arch_##name;
#include "architectures.inc"
#undef ENTRY

static const struct arch *const families[] = {
#define ENTRY(name) &arch_##name,
#include "architectures.inc"
#undef ENTRY
};

/* Every variant of every family, then NULL. */
static const struct arch *arch_by_number(size_t number)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct arch *arch = families[i]; arch; arch = arch->variant) {
            if (number-- == 0) {
                return arch;
            }
        }
    }
    return NULL;
}

const struct arch *arch_by_name(const char *name)
{
    const struct arch *arch;
    for (size_t i = 0; (arch = arch_by_number(i)); i++) {
        if (strcmp(arch->name, name) == 0) {
            break;
        }
    }
    return arch;
}

const struct arch *arch_by_elf(uint16_t machine, struct encoding encoding)
{
    const struct arch *arch;
    for (size_t i = 0; (arch = arch_by_number(i)); i++) {
        if (arch->elf_machine == machine && arch->encoding.word_size == encoding.word_size &&
            arch->encoding.big_endian == encoding.big_endian) {
            break;
        }
    }
    return arch;
}

const char *arch_syscall_name(const struct arch *arch, uint64_t number)
{
    for (const struct syscall_name *call = arch->syscalls; call && call->name; call++) {
        if (call->number == number) {
            return call->name;
        }
    }
    return NULL;
}

uint64_t arch_linux_word(const struct arch *arch, struct bytes block, unsigned index)
{
    struct cursor cursor =
        cursor_at(cursor_over(block, arch->encoding), (uint64_t)index * arch->encoding.word_size);
    return cursor_word(&cursor);
}

enum step_result arch_step_at_entry(struct step *step)
{
    const struct arch *arch = step->arch;
    uint64_t sp = registers_get(step->callee, arch->sp);
    registers_set(step->caller, arch->sp, sp + arch_return_address_size(arch));
    if (arch->link == REGISTER_NONE) {
        return step_restore(step, arch->pc, sp) ? STEP_CALLER : STEP_FAILED;
    }
    if (!registers_has(step->callee, arch->link)) {
        return step_fail(step, END_MISSING_REGISTER);
    }
    registers_set(step->caller, arch->pc, registers_get(step->callee, arch->link));
    return STEP_CALLER;
}
