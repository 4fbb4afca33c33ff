/* Under sampling, the registers from one stop serve for as long as the thread stays in its wait. */
#include "capture/linux/process/thread.h"

/* Of the `size` bytes from sp up; zero if the copy lacks them. */
static uint64_t hash_stack(const struct live_thread *thread, uint64_t sp, uint64_t size)
{
    uint64_t offset = sp - thread->copy_address;
    if (offset > thread->copy_size || size > thread->copy_size - offset) {
        return 0;
    }
    return bytes_hash((struct bytes){thread->copy + offset, size});
}

void live_thread_remember(struct live_thread *thread)
{
    const struct thread *record = &thread->record;
    thread->last_stop = (struct last_stop){0};
    if (!record->syscall || record->stack.count == 0) {
        return;
    }
    /* Above the outermost frame lies thread-local storage, which the kernel writes to. */
    uint64_t sp = record->stack.frames[0].sp;
    uint64_t outermost = record->stack.frames[record->stack.count - 1].sp;
    uint64_t size = min_u64(outermost - sp, thread->copy_address + thread->copy_size - sp);
    uint64_t hash = hash_stack(thread, sp, size);
    if (hash != 0) {
        thread->last_stop = (struct last_stop){record->registers, record->syscall, size, hash};
    }
}

bool live_thread_is_where_it_was(const struct live_thread *thread, const struct arch *arch)
{
    /* Some kernels move pc back onto the call's instruction before the stop. */
    enum { LONGEST_CALL_INSTRUCTION = 4 };
    const struct registers *registers = &thread->last_stop.registers;
    return thread->last_stop.stack_size > 0 && thread->call.blocked &&
           thread->call.sp == registers_get(registers, arch->sp) &&
           thread->call.pc - registers_get(registers, arch->pc) <= LONGEST_CALL_INSTRUCTION;
}

void live_thread_recall(struct live_thread *thread, const struct arch *arch)
{
    const struct last_stop *memory = &thread->last_stop;
    thread->remembered =
        live_thread_is_where_it_was(thread, arch) &&
        hash_stack(thread, thread->call.sp, memory->stack_size) == memory->stack_hash;
    if (!thread->remembered) {
        return;
    }
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        bool preserved = (arch->callee_saved & REGISTER_BIT(slot)) || slot == arch->link;
        if (preserved && registers_has(&memory->registers, slot) &&
            !registers_has(&thread->record.registers, slot)) {
            registers_set(&thread->record.registers, slot, memory->registers.values[slot]);
        }
    }
    thread->record.syscall = memory->syscall;
}
