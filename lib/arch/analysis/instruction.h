/*
 * What the analysis needs to know of an instruction, on any machine: where control goes, and what
 * happens to the general registers and to the words that they are saved in.
 */
#pragma once

#include "arch/arch.h"

enum flow {
    FLOW_NEXT,
    FLOW_PADDING,   /* does nothing; may fill the space between functions */
    FLOW_STUB_CALL, /* to code that always returns, and changes only `clobbered` */
    FLOW_SYSCALL,
    FLOW_CALL, /* `target` is zero when it is not known */
    FLOW_JUMP,
    FLOW_COMPUTED_JUMP, /* a switch or a tail call: there is no telling which */
    FLOW_TAIL_CALL,     /* through a pointer, as in a PLT */
    FLOW_RETURN,
    FLOW_TRAP,
};

enum operation {
    OPERATION_ADD,      /* subject = left + right */
    OPERATION_SUBTRACT, /* and so on */
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_LOAD,  /* subject = the word at left + right */
    OPERATION_STORE, /* the word at left + right = subject; REGISTER_NONE stores an unknown one */
};

struct effect {
    uint8_t operation; /* enum operation */
    uint8_t subject;
    uint8_t left;  /* REGISTER_NONE is zero */
    uint8_t right; /* REGISTER_NONE is `immediate` */
    int64_t immediate;
};

enum { EFFECT_LIMIT = 34 }; /* PowerPC saves all its registers in one instruction */

struct instruction {
    uint64_t address;
    uint8_t size;
    enum flow flow;
    bool conditional; /* control may also go on to the next instruction */
    bool is_landing;  /* marks where an indirect call or an exception may arrive */
    uint64_t target;
    uint64_t target_pointer; /* where a call or a tail call reads its target, if that is fixed */
    uint16_t popped;         /* the bytes of arguments that a return removes */
    uint64_t clobbered;      /* a bit for each slot that is unknown after the effects */
    uint64_t used;           /* for each that it computes with; a machine may leave these out */
    uint8_t effect_count;
    struct effect effects[EFFECT_LIMIT];
};

static inline void instruction_add(struct instruction *instruction, enum operation operation,
                                   unsigned subject, unsigned left, int64_t immediate)
{
    instruction->effects[instruction->effect_count++] = (struct effect){
        (uint8_t)operation, (uint8_t)subject, (uint8_t)left, REGISTER_NONE, immediate};
}

static inline void instruction_add_registers(struct instruction *instruction,
                                             enum operation operation, unsigned subject,
                                             unsigned left, unsigned right)
{
    instruction->effects[instruction->effect_count++] =
        (struct effect){(uint8_t)operation, (uint8_t)subject, (uint8_t)left, (uint8_t)right, 0};
}

static inline uint32_t bit_field(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static inline int64_t signed_bit_field(uint32_t word, unsigned lowest, unsigned count)
{
    return sign_extend(word >> lowest, count);
}

static inline uint64_t instruction_end(const struct instruction *instruction)
{
    return instruction->address + instruction->size;
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_STUB_CALL;
}

/* Whether the bytes after it can only be reached by a jump or a call. */
static inline bool instruction_ends_block(const struct instruction *instruction)
{
    return instruction->flow >= FLOW_JUMP && !instruction->conditional;
}

struct code;

struct instruction_set {
    /* Fills in an instruction that is blank but for its address. */
    bool (*decode)(struct code *code, struct instruction *instruction);
    uint8_t alignment;                      /* of instructions */
    uint8_t shortest_call, longest_call;    /* among those that name their target */
    uint8_t syscall_number, syscall_result; /* slots */
    uint16_t exit_syscall;
    bool callee_may_pop; /* some functions remove their own arguments */
    bool has_back_chain; /* the word at sp is the caller's sp */
};

enum { CODE_CHUNK_SIZE = 64, CODE_CHUNK_COUNT = 8, CODE_CALLEE_COUNT = 31 };

/* The executable memory of one step, read in aligned chunks so that a stream keeps whole ones. */
struct code {
    const struct instruction_set *set;
    const struct step *step;
    unsigned budget;         /* how many more instructions may be decoded */
    bool resolves_addresses; /* those relative to pc become constants; unwinding has no use for them
                              */
    struct code_chunk {
        uint64_t address; /* zero when empty */
        uint8_t bytes[CODE_CHUNK_SIZE];
    } chunks[CODE_CHUNK_COUNT];
    struct code_callee {
        uint64_t address; /* zero when empty */
        int popped;
    } callees[CODE_CALLEE_COUNT];
};

static inline uint64_t code_pc(const struct code *code)
{
    return registers_get(code->step->callee, code->step->arch->pc);
}

/* Reads as much of the range as it can from the start, and returns how much that was. */
size_t code_read(struct code *code, uint64_t address, uint8_t *buffer, size_t size);
/* For machines whose instructions are all of four bytes. Sets the instruction's size. */
bool code_read_fixed(struct code *code, struct instruction *instruction, uint32_t *word);
bool code_decode(struct code *code, uint64_t address, struct instruction *instruction);
/* Where a call or a tail call leads, or zero. */
uint64_t code_destination(const struct code *code, const struct instruction *instruction);
/* The function called by the instruction that ends at `address`, or zero. */
uint64_t code_callee_before(struct code *code, uint64_t address);

/* Decodes in address order from some way before an address up to it. */
struct sweep {
    struct code *code;
    uint64_t next, end;
};

struct sweep sweep_before(struct code *code, uint64_t end, uint64_t distance);
/* Bytes that do not decode come out as traps. */
bool sweep_next(struct sweep *sweep, struct instruction *instruction);

enum { BLOCK_LIMIT = 64 };

/*
 * Lists the places up to the step's pc that nothing falls into, nearest first, and returns how
 * many. With `after_calls`, a call counts as never returning.
 */
size_t code_blocks_before(struct code *code, uint64_t distance, bool after_calls,
                          uint64_t starts[BLOCK_LIMIT]);
