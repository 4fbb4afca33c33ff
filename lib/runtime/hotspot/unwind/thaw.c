/*
 * generate_cont_thaw in cpu/x86/stubGenerator_x86_64.cpp, JDK 21 and 25. One stub mounts a virtual
 * thread. After it come those that a frame returns into when its caller is still on the heap, which
 * start by loading sp from the JavaThread. Each asks the VM how much room the frames need, takes
 * that room, and has the VM copy them. No return address leads out of these stubs, but the
 * carrier's frames begin right above the ContinuationEntry that the JavaThread points to.
 */
#include "runtime/hotspot/unwind/partial.h"

enum { STUBS_SIZE = KIB, OFFSET_SIZE = 4 };

/* Where `wanted` last starts at or before `end`, or -1. */
static ptrdiff_t last_place(const uint8_t *code, size_t end, const uint8_t wanted[THAW_CODE_SIZE])
{
    ptrdiff_t place = (ptrdiff_t)end;
    while (place >= 0 && memcmp(code + place, wanted, THAW_CODE_SIZE) != 0) {
        place--;
    }
    return place;
}

bool hotspot_step_thaw(const struct caller_search *search)
{
    const struct hotspot *vm = search->stack->vm;
    const struct hotspot_machine *machine = vm->machine;
    struct java_frame *frame = search->frame;
    uint8_t code[STUBS_SIZE + THAW_CODE_SIZE + OFFSET_SIZE];
    uint64_t at = frame->pc - frame->blob->code_start;
    if (!machine->load_entry[0] || at >= STUBS_SIZE || !search->stack->thread ||
        !memory_read(vm->memory, frame->blob->code_start, code, sizeof(code))) {
        return false;
    }
    ptrdiff_t any_load = last_place(code, STUBS_SIZE, machine->load_entry);
    if (any_load < 0) {
        return false;
    }
    ptrdiff_t own_load = last_place(code, at, machine->load_entry);
    uint64_t field = decode_unsigned(code + any_load + THAW_CODE_SIZE, OFFSET_SIZE, false);
    uint64_t entry = hotspot_word(vm, search->stack->thread + field);
    frame->type = own_load < 0                                          ? JAVA_FRAME_MOUNTING
                  : last_place(code, at, machine->take_room) < own_load ? JAVA_FRAME_BARRIER
                                                                        : JAVA_FRAME_THAWING;
    return entry >= frame->sp && hotspot_try_upwards(search, entry + LINK_SIZE);
}
