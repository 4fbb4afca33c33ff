#include "capture/signal_frames.h"

static void erase(const struct range_list *blocks, uint64_t start, uint64_t end)
{
    for (const struct range *block = blocks->items; block < blocks->items + blocks->count;
         block++) {
        uint64_t from = max_u64(start, block->address);
        uint64_t to = min_u64(end, block->address + block->size);
        if (block->kind == RANGE_BYTES && from < to) {
            memset(without_const(block->data + (from - block->address)), 0, to - from);
        }
    }
}

void signal_frames_erase_vectors(struct capture *capture, const struct thread *thread)
{
    const struct arch *arch = capture->snapshot.arch;
    const struct stack *stack = &thread->stack;
    for (size_t i = 0; i < stack->count && !capture->snapshot.has_values; i++) {
        const struct frame *frame = &stack->frames[i];
        if (!(frame->flags & FRAME_SIGNAL)) {
            continue;
        }
        struct registers registers = {0};
        registers_set(&registers, arch->pc, frame->pc);
        registers_set(&registers, arch->sp, frame->sp);
        registers_set(&registers, arch->fp, frame->fp);
        struct step step = {.arch = arch,
                            .memory = capture->target.unrecorded,
                            .callee = &registers,
                            .interrupted = frame->flags & FRAME_INTERRUPTED};
        struct extent saved = arch->saved_vector_registers(&step);
        /* The extent comes from the target: it must not reach into the frames around it. */
        bool has_frame_above = i + 1 < stack->count && frame[1].sp > frame->sp;
        uint64_t limit = has_frame_above ? frame[1].sp : thread->stack_top;
        if (saved.address > frame->sp && saved.address < limit) {
            erase(&capture->recorder.block_list, saved.address,
                  saved.address + min_u64(saved.size, limit - saved.address));
        }
    }
}
