#include "runtime/cpython/frames.h"
#include "runtime/cpython/variables.h"

/* Without a GIL, 3.14 gives each thread a copy of the bytecode. */
static uint64_t find_bytecode(struct cpython_heap heap, uint64_t frame, uint64_t code)
{
    const struct cpython_layout *layout = heap.layout;
    if (!layout_has(layout->code.bytecode_copies)) {
        return code + layout->code.bytecode;
    }
    uint64_t copies = cpython_word(heap, code + layout->code.bytecode_copies);
    uint64_t index =
        peek_unsigned(heap.memory, frame + layout->frame.bytecode_copy, sizeof(int32_t));
    return cpython_word(heap, copies + CPYTHON_BYTECODE_COPIES_ENTRIES + index * CPYTHON_WORD);
}

struct cpython_position cpython_position_of(struct cpython_heap heap, struct cpython_code *code,
                                            uint64_t frame)
{
    struct cpython_position position = {frame, code, 0};
    uint64_t instruction = frame + heap.layout->frame.instruction;
    if (code && cpython_has_frame_objects(heap.layout)) {
        /* f_lasti counts bytes up to 3.9, and instructions in 3.10. */
        position.offset =
            sign_extend(peek_unsigned(heap.memory, instruction, sizeof(int32_t)), 32) *
            (heap.layout->minor == 10 ? CPYTHON_CODE_UNIT : 1);
    } else if (code) {
        position.offset =
            (int64_t)(cpython_word(heap, instruction) - find_bytecode(heap, frame, code->address));
    }
    return position;
}

void cpython_position_describe(struct cpython_heap heap, struct cpython_position position,
                               const struct description *description, struct managed_frame *managed)
{
    struct cpython_code *code = position.code;
    managed->site.function = code->name;
    managed->site.file = code->file;
    if (position.offset < 0 && position.offset >= -CPYTHON_CODE_UNIT) {
        managed->site.line = code->first_line;
    } else if (position.offset >= 0 && position.offset <= INT32_MAX &&
               cpython_code_line(code, heap.layout->minor, (uint64_t)position.offset,
                                 &managed->site.line)) {
        managed->site.bytecode_offset = (int32_t)position.offset;
    }
    if (description->options.variables) {
        cpython_variables_describe(heap, position.frame, code->address, managed,
                                   description->arena);
    }
}
