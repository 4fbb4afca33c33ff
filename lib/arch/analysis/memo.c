#include "arch/analysis/memo.h"

enum {
    MEMO_LIMIT = 32, /* callers of one function */
    /* One failure may be a damaged stack. Code that always fails is not analyzed again. */
    FAILURE_LIMIT = 4,
    LINK_AREA = 32, /* PowerPC saves a return address in the caller's frame */
};

struct memo {
    const struct memo *next;
    unsigned count; /* this one and those after it */
    enum step_result result;
    uint64_t return_address, frame_size;
    uint64_t given, unchanged, saved; /* slots: of the callee, and two kinds of the caller's */
    uint64_t fp_distance; /* from sp, if it lies in the frame; this varies with alloca */
    uint64_t offsets[];   /* from sp, for each saved slot in order */
};

static uint64_t given_slots(const struct step *step)
{
    return step->callee->known & step->arch->callee_saved;
}

static uint64_t fp_distance(const struct step *step, uint64_t frame_size)
{
    uint64_t distance =
        registers_get(step->callee, step->arch->fp) - step->callee->values[step->arch->sp];
    return min_u64(distance, frame_size + 1);
}

static bool restore(struct step *step, const struct memo *memo)
{
    uint64_t sp = step->callee->values[step->arch->sp];
    const uint64_t *offset = memo->offsets;
    struct registers caller = *step->callee;
    caller.known = memo->unchanged | memo->saved;
    for (uint64_t slots = memo->saved; slots; slots &= slots - 1) {
        if (!memory_read_word(step->memory, sp + *offset++,
                              &caller.values[__builtin_ctzll(slots)])) {
            return false;
        }
    }
    registers_set(&caller, step->arch->sp, sp + memo->frame_size);
    if (step_strip(step, caller.values[step->arch->pc]) != memo->return_address) {
        return false;
    }
    caller.values[step->arch->pc] = memo->return_address;
    *step->caller = caller;
    return true;
}

bool memo_recall(struct step *step, enum step_result *result)
{
    unsigned failures = 0;
    bool only_failures = true;
    for (const struct memo *memo = step->memo ? *step->memo : NULL; memo; memo = memo->next) {
        *result = memo->result;
        if (memo->given != given_slots(step)) {
            continue;
        }
        if (memo->result == STEP_ROOT ||
            (memo->result == STEP_CALLER &&
             memo->fp_distance == fp_distance(step, memo->frame_size) && restore(step, memo))) {
            return true;
        }
        failures += memo->result == STEP_DECLINED;
        only_failures &= memo->result == STEP_DECLINED;
    }
    *result = STEP_DECLINED;
    return only_failures && failures >= FAILURE_LIMIT;
}

/* False if a register came from neither the stack nor the same register of the callee. */
static bool describe(struct memo *memo, const struct step *step, const struct candidate *candidate)
{
    const struct arch *arch = step->arch;
    const struct registers *caller = &candidate->caller;
    uint64_t sp = step->callee->values[arch->sp];
    memo->return_address = caller->values[arch->pc];
    memo->frame_size = caller->values[arch->sp] - sp;
    memo->fp_distance = fp_distance(step, memo->frame_size);
    size_t count = 0;
    for (uint64_t slots = caller->known & ~REGISTER_BIT(arch->sp); slots; slots &= slots - 1) {
        unsigned slot = (unsigned)__builtin_ctzll(slots);
        uint64_t offset = candidate->sources[slot].number - sp;
        if (candidate->sources[slot].origin == ORIGIN_MEMORY &&
            offset < memo->frame_size + LINK_AREA) {
            memo->saved |= REGISTER_BIT(slot);
            memo->offsets[count++] = offset;
        } else if ((memo->given & REGISTER_BIT(slot)) &&
                   caller->values[slot] == step->callee->values[slot]) {
            memo->unchanged |= REGISTER_BIT(slot);
        } else {
            return false;
        }
    }
    return true;
}

void memo_keep(const struct step *step, enum step_result result, const struct candidate *candidate)
{
    const struct memo *others = step->memo ? *step->memo : NULL;
    if (!step->memo || step->interrupted || (others && others->count == MEMO_LIMIT)) {
        return;
    }
    union {
        struct memo memo;
        uint8_t room[sizeof(struct memo) + REGISTER_LIMIT * sizeof(uint64_t)];
    } draft = {.memo = {.next = others,
                        .count = others ? others->count + 1 : 1,
                        .result = result,
                        .given = given_slots(step)}};
    if (result != STEP_CALLER || describe(&draft.memo, step, candidate)) {
        size_t offsets = (size_t)__builtin_popcountll(draft.memo.saved) * sizeof(uint64_t);
        *step->memo = arena_copy(step->memo_arena, &draft, sizeof(struct memo) + offsets);
    }
}
