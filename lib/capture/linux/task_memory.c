/* Under sampling, the registers from one stop serve for as long as the thread stays in its wait. */
#include "capture/linux/task.h"

/* Of the `size` bytes from sp up; zero if the copy lacks them. */
static uint64_t hash_stack(const struct live_thread *task, uint64_t sp, uint64_t size)
{
    uint64_t offset = sp - task->copy_address;
    if (offset > task->copy_size || size > task->copy_size - offset) {
        return 0;
    }
    return bytes_hash((struct bytes){task->copy + offset, size});
}

void task_remember(struct live_thread *task)
{
    const struct thread *thread = &task->thread;
    task->memory = (struct task_memory){0};
    if (!thread->syscall || thread->stack.count == 0) {
        return;
    }
    /* Above the outermost frame lies thread-local storage, which the kernel writes to. */
    uint64_t sp = thread->stack.frames[0].sp;
    uint64_t outermost = thread->stack.frames[thread->stack.count - 1].sp;
    uint64_t size = min_u64(outermost - sp, task->copy_address + task->copy_size - sp);
    uint64_t hash = hash_stack(task, sp, size);
    if (hash != 0) {
        task->memory = (struct task_memory){thread->registers, thread->syscall, size, hash};
    }
}

bool task_is_where_it_was(const struct live_thread *task, const struct arch *arch)
{
    /* Some kernels move pc back onto the call's instruction before the stop. */
    enum { LONGEST_CALL_INSTRUCTION = 4 };
    const struct registers *registers = &task->memory.registers;
    return task->memory.stack_size > 0 && task->call.blocked &&
           task->call.sp == registers_get(registers, arch->sp) &&
           task->call.pc - registers_get(registers, arch->pc) <= LONGEST_CALL_INSTRUCTION;
}

void task_recall(struct live_thread *task, const struct arch *arch)
{
    const struct task_memory *memory = &task->memory;
    task->remembered = task_is_where_it_was(task, arch) &&
                       hash_stack(task, task->call.sp, memory->stack_size) == memory->stack_hash;
    if (!task->remembered) {
        return;
    }
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        bool preserved = (arch->callee_saved & REGISTER_BIT(slot)) || slot == arch->link;
        if (preserved && registers_has(&memory->registers, slot) &&
            !registers_has(&task->thread.registers, slot)) {
            registers_set(&task->thread.registers, slot, memory->registers.values[slot]);
        }
    }
    task->thread.syscall = memory->syscall;
}
