#include "shadow.h"

#include "unit/check.h"

enum { LONGEST_INSTRUCTION = 15, FIXED_INSTRUCTION = 4, SIGNAL_FRAME_LEAST_SIZE = 512 };

static void push(struct shadow *shadow, uint64_t address, uint64_t sp)
{
    CHECK(shadow->depth < SHADOW_DEPTH);
    shadow->frames[shadow->depth++] = (struct shadow_frame){address, sp};
}

/* What the caller's frame would be if a function had just been entered. */
static struct shadow_frame caller_at_entry(const struct shadow *shadow)
{
    const struct arch *arch = shadow->debuggee->arch;
    struct shadow_frame caller = {registers_get(&shadow->now, arch->link),
                                  shadow->now.values[arch->sp]};
    if (arch->link == REGISTER_NONE) {
        memory_read_word(&shadow->debuggee->memory, caller.sp, &caller.address);
        caller.sp += arch->encoding.word_size;
    } else if (arch->strip_return_address) {
        caller.address = arch->strip_return_address(caller.address, 0);
    }
    return caller;
}

void shadow_start(struct shadow *shadow, struct debuggee *debuggee)
{
    *shadow = (struct shadow){.debuggee = debuggee, .now = debuggee->registers(debuggee)};
    struct shadow_frame caller = caller_at_entry(shadow);
    push(shadow, caller.address, caller.sp);
}

static void follow_instruction(struct shadow *shadow, const struct registers *before)
{
    const struct arch *arch = shadow->debuggee->arch;
    uint64_t pc = shadow->now.values[arch->pc];
    struct shadow_frame caller = caller_at_entry(shadow);
    uint64_t distance = caller.address - before->values[arch->pc];
    bool called = arch->link == REGISTER_NONE
                      ? distance - 1 < LONGEST_INSTRUCTION && caller.sp == before->values[arch->sp]
                      : distance == FIXED_INSTRUCTION;
    const struct shadow_frame *top = &shadow->frames[shadow->depth - 1];
    if (called && pc != caller.address) {
        push(shadow, caller.address, caller.sp);
    } else if (pc == top->address && shadow->now.values[arch->sp] >= top->sp) {
        shadow->depth--;
    }
}

/* qemu runs one more instruction before it stops, after a signal and after a system call. */
void shadow_follow(struct shadow *shadow, bool signalled)
{
    const struct arch *arch = shadow->debuggee->arch;
    struct registers before = shadow->now;
    shadow->now = shadow->debuggee->registers(shadow->debuggee);
    if (signalled) {
        struct shadow_frame trampoline = caller_at_entry(shadow);
        shadow->interrupted = before;
        push(shadow, before.values[arch->pc], before.values[arch->sp]);
        shadow->signal_depth = shadow->depth;
        push(shadow, trampoline.address, trampoline.sp);
        return;
    }
    if (shadow->depth == shadow->signal_depth &&
        shadow->now.values[arch->sp] > before.values[arch->sp] + SIGNAL_FRAME_LEAST_SIZE) {
        shadow->depth--;
        shadow->signal_depth = 0;
        before = shadow->interrupted;
        if (before.values[arch->pc] == shadow->now.values[arch->pc]) {
            return;
        }
    }
    follow_instruction(shadow, &before);
}

void shadow_print(const struct shadow *shadow, FILE *file)
{
    fprintf(file, "%#" PRIx64, shadow->now.values[shadow->debuggee->arch->pc]);
    for (size_t depth = shadow->depth; depth-- > 0;) {
        fprintf(file, " %#" PRIx64, shadow->frames[depth].address);
    }
    fputc('\n', file);
}
