#include "runtime/interpreter.h"

#include "runtime/native.h"
#include "unwind/cfi_lookup.h"

enum { LOOP_SIZE_LIMIT = MIB };

static struct extent function_around(struct cfi_lookup *lookup, const struct module *module,
                                     uint64_t address)
{
    struct cfi_program program;
    return cfi_lookup_find(lookup, module, address, &program) == CFI_FOUND
               ? (struct extent){program.start, program.end - program.start}
               : (struct extent){0};
}

struct extent interpreter_function_at(struct target *target, const struct module *module,
                                      uint64_t address)
{
    struct target unrecorded = *target;
    unrecorded.memory = target->unrecorded;
    CLEANUP(cfi_lookup_deinit) struct cfi_lookup lookup = {.target = &unrecorded};
    return function_around(&lookup, module, address);
}

/*
 * Conditional jumps leave a function only for its cold part. Other bytes can look like such a jump,
 * so the part counts only if most of them lead there.
 */
static struct extent find_cold_part(struct cfi_lookup *lookup, const struct module *module,
                                    struct extent body)
{
    const struct arch *arch = lookup->target->arch;
    const struct far_branch jump = arch->far_branch;
    size_t jump_size = sizeof(jump.opcode) + jump.distance_size;
    if (jump.distance_size == 0) {
        return (struct extent){0};
    }
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct bytes code = memory_copy(lookup->target->memory, &arena, body.address,
                                    min_u64(body.size, LOOP_SIZE_LIMIT));
    VECTOR(uint64_t) targets = {0};
    for (size_t i = 0; i + jump_size <= code.size; i++) {
        if ((code.data[i] & jump.mask[0]) != jump.opcode[0] ||
            (code.data[i + 1] & jump.mask[1]) != jump.opcode[1]) {
            continue;
        }
        int64_t distance =
            sign_extend(decode_unsigned(code.data + i + sizeof(jump.opcode), jump.distance_size,
                                        arch->encoding.big_endian),
                        8 * jump.distance_size);
        uint64_t address = body.address + i + jump_size + (uint64_t)distance;
        if (!extent_holds(body, address) && address >= module->start && address < module->end) {
            VECTOR_PUSH(&targets, address);
        }
    }
    VECTOR_SORT_BY_KEY(&targets);
    struct extent cold = {0};
    if (targets.count > 0) {
        cold = function_around(lookup, module, targets.items[targets.count / 2]);
    }
    size_t inside = 0;
    for (size_t i = 0; i < targets.count; i++) {
        inside += extent_holds(cold, targets.items[i]);
    }
    bool agreed = inside > 2 && 2 * inside > targets.count;
    VECTOR_DEINIT(&targets);
    return agreed ? cold : (struct extent){0};
}

/* The address and size of the body, then of the cold part. */
static void find_loop(struct target *target, const struct module *module, void *address,
                      struct buffer *value)
{
    struct target unrecorded = *target;
    unrecorded.memory = target->unrecorded;
    CLEANUP(cfi_lookup_deinit) struct cfi_lookup lookup = {.target = &unrecorded};
    struct extent body = function_around(&lookup, module, *(const uint64_t *)address);
    struct extent cold = find_cold_part(&lookup, module, body);
    fact_append_u64(value, body.address);
    fact_append_u64(value, body.size);
    fact_append_u64(value, cold.address);
    fact_append_u64(value, cold.size);
}

struct interpreter_loop interpreter_loop_at(struct target *target, const struct module *module,
                                            uint64_t address)
{
    struct cursor fact = cursor_over(
        target_fact_at(target, module, "interpreter-loop", address, find_loop, &address),
        LITTLE_ENDIAN_64);
    struct interpreter_loop loop;
    loop.body.address = cursor_u64(&fact);
    loop.body.size = cursor_u64(&fact);
    loop.cold.address = cursor_u64(&fact);
    loop.cold.size = cursor_u64(&fact);
    return loop;
}

bool interpreter_loop_runs_in(const struct interpreter_loop *loop, const struct frame *frame)
{
    uint64_t address = frame_lookup_address(frame);
    return extent_holds(loop->body, address) || extent_holds(loop->cold, address);
}

struct placement placement_begin(const struct stack *stack, struct description *description)
{
    return (struct placement){stack, description, .placed = description->frames.count};
}

struct managed_frame *placement_add(struct placement *placement, const char *kind)
{
    struct managed_frame *frame = description_add(placement->description, 0, kind);
    frame->flags = MANAGED_HOSTED;
    return frame;
}

static void end_run(struct placement *placement, size_t host)
{
    placement->host = host;
    for (; placement->placed < placement->description->frames.count; placement->placed++) {
        placement->description->frames.items[placement->placed].physical = host;
    }
}

void placement_at_address(struct placement *placement, uint64_t address)
{
    end_run(placement, native_frame_holding(placement->stack, placement->host, address));
}

void placement_at_next_call(struct placement *placement, const struct interpreter_loop *loop)
{
    const struct stack *stack = placement->stack;
    size_t host = placement->next_call;
    while (host < stack->count && !interpreter_loop_runs_in(loop, &stack->frames[host])) {
        host++;
    }
    placement->next_call = min_u64(host + 1, stack->count);
    placement->lacked_a_call |= host == stack->count;
    end_run(placement, host);
}

size_t placement_calls_left(const struct placement *placement, const struct interpreter_loop *loop)
{
    size_t count = 0;
    for (size_t i = placement->next_call; i < placement->stack->count; i++) {
        count += interpreter_loop_runs_in(loop, &placement->stack->frames[i]);
    }
    return count;
}

bool placement_end(struct placement *placement)
{
    bool ended = placement->description->frames.count == placement->placed;
    placement->description->frames.count = placement->placed;
    return ended && !placement->lacked_a_call;
}
