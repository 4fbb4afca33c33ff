#include "arch/analysis/instruction.h"

/* A sweep that starts inside an x86 instruction falls into step within this many bytes. */
enum { SWEEP_SETTLING = 32 };

static const uint8_t *chunk_at(struct code *code, uint64_t address)
{
    struct code_chunk *chunk = &code->chunks[address / CODE_CHUNK_SIZE % CODE_CHUNK_COUNT];
    if (chunk->address != address) {
        bool read = mappings_is_code(code->step->mappings, address) &&
                    memory_read(code->step->memory, address, chunk->bytes, CODE_CHUNK_SIZE);
        chunk->address = read ? address : 0;
    }
    return chunk->address ? chunk->bytes : NULL;
}

size_t code_read(struct code *code, uint64_t address, uint8_t *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % CODE_CHUNK_SIZE;
        const uint8_t *chunk = chunk_at(code, address + done - offset);
        if (!chunk) {
            break;
        }
        size_t part = min_u64(size - done, CODE_CHUNK_SIZE - offset);
        memcpy(buffer + done, chunk + offset, part);
        done += part;
    }
    return done;
}

bool code_read_fixed(struct code *code, struct instruction *instruction, uint32_t *word)
{
    uint8_t raw[sizeof(*word)];
    if (instruction->address % sizeof(raw) != 0 ||
        code_read(code, instruction->address, raw, sizeof(raw)) != sizeof(raw)) {
        return false;
    }
    instruction->size = sizeof(raw);
    *word = (uint32_t)decode_unsigned(raw, sizeof(raw), code->step->arch->encoding.big_endian);
    return true;
}

bool code_decode(struct code *code, uint64_t address, struct instruction *instruction)
{
    memset(instruction, 0, offsetof(struct instruction, effects));
    instruction->address = address;
    if (code->budget == 0) {
        return false;
    }
    code->budget--;
    return code->set->decode(code, instruction);
}

uint64_t code_destination(const struct code *code, const struct instruction *instruction)
{
    uint64_t target = instruction->target;
    if (instruction->target_pointer) {
        memory_read_word(code->step->memory, instruction->target_pointer, &target);
    }
    return mappings_is_code(code->step->mappings, target) ? target : 0;
}

uint64_t code_callee_before(struct code *code, uint64_t address)
{
    for (unsigned size = code->set->shortest_call; size <= code->set->longest_call; size++) {
        struct instruction call;
        if (code_decode(code, address - size, &call) && instruction_is_call(&call) &&
            call.size == size) {
            return code_destination(code, &call);
        }
    }
    return 0;
}

struct sweep sweep_before(struct code *code, uint64_t end, uint64_t distance)
{
    const struct mapping *mapping = mappings_find(code->step->mappings, end - 1);
    uint64_t start = mapping ? end - min_u64(distance, end - mapping->start) : end;
    return (struct sweep){code, start, end};
}

bool sweep_next(struct sweep *sweep, struct instruction *instruction)
{
    if (sweep->next >= sweep->end) {
        return false;
    }
    if (!code_decode(sweep->code, sweep->next, instruction) ||
        instruction->size > sweep->end - sweep->next) {
        instruction->flow = FLOW_TRAP;
        instruction->conditional = false;
        instruction->effect_count = 0;
        instruction->size = sweep->code->set->alignment;
    }
    sweep->next += instruction->size;
    return true;
}

size_t code_blocks_before(struct code *code, uint64_t distance, bool after_calls,
                          uint64_t starts[BLOCK_LIMIT])
{
    uint64_t latest[BLOCK_LIMIT];
    size_t count = 0;
    bool at_start = false;
    struct instruction instruction;
    struct sweep sweep = sweep_before(code, code_pc(code), distance);
    bool exact = sweep.next == code->step->function_start || code->set->alignment > 1;
    uint64_t in_step = sweep.next + (exact ? 0 : SWEEP_SETTLING);
    while (sweep_next(&sweep, &instruction)) {
        if (instruction.flow == FLOW_PADDING) {
            continue;
        }
        if (at_start && instruction.address >= in_step) {
            latest[count++ % BLOCK_LIMIT] = instruction.address;
        }
        at_start =
            instruction_ends_block(&instruction) || (after_calls && instruction.flow == FLOW_CALL);
    }
    if (at_start && code->step->interrupted) {
        latest[count++ % BLOCK_LIMIT] = sweep.end;
    }
    size_t kept = min_u64(count, BLOCK_LIMIT);
    for (size_t index = 0; index < kept; index++) {
        starts[index] = latest[(count - 1 - index) % BLOCK_LIMIT];
    }
    return kept;
}
