#include "arch/analysis/analysis.h"

#include "arch/analysis/calls.h"
#include "arch/analysis/memo.h"
#include "arch/analysis/roots.h"

enum {
    STEP_BUDGET = 96 * KIB, /* instructions */
    JIT_BUDGET = 512,
    NEAR_ENTRY = 512, /* how far before pc to look for an entry, at first and at most */
    FAR_ENTRY = 8 * KIB,
    CALL_SITE_WORDS = 256,
    RETURN_SEARCH_LIMIT = 512,
};

/* How strictly a candidate is checked, beyond its return address following a call. */
enum strictness {
    REQUIRE_NOTHING,
    REQUIRE_POSSIBLE_PATH, /* reject it if that call's target cannot reach pc */
    REQUIRE_ALIGNMENT,     /* if that is unknown, also require the ABI's stack alignment */
    REQUIRE_PATH,          /* require that the call's target reaches pc */
};

/* A signal handler or a fiber returns to code that never called it. */
static bool is_planted(const struct step *step, const struct registers *caller)
{
    if (step->arch->is_fiber_root &&
        step->arch->is_fiber_root(step->memory, caller->values[step->arch->pc])) {
        return true;
    }
    struct registers interrupted = {0};
    struct step trial = {.arch = step->arch,
                         .memory = step->memory,
                         .mappings = step->mappings,
                         .callee = caller,
                         .caller = &interrupted};
    return step->arch->step_signal(&trial) == STEP_CALLER;
}

/* After a call returns, the link register still points into the function that made the call. */
static bool link_is_stale(struct code *code, uint64_t link)
{
    CLEANUP(explorer_deinit) struct explorer explorer;
    explorer_init(&explorer, code, path_from_entry(link));
    while (explorer_next(&explorer) && explorer.path.calls.count == 0) {
        if (explorer.path.address == code_pc(code)) {
            return true;
        }
    }
    return false;
}

/* Falling off the end of a function leads to returns too, but at the wrong sp. */
static bool may_return(struct code *code, uint64_t function)
{
    const struct arch *arch = code->step->arch;
    CLEANUP(explorer_deinit) struct explorer explorer;
    explorer_init(&explorer, code, path_from_entry(function));
    explorer.follows_tail_calls = true;
    explorer.budget = RETURN_SEARCH_LIMIT;
    while (explorer_next(&explorer)) {
        struct value sp = explorer.path.state.registers[arch->sp];
        enum flow flow = explorer.instruction.flow;
        if ((flow == FLOW_RETURN || flow == FLOW_COMPUTED_JUMP) &&
            (sp.origin != arch->sp || sp.number == 0)) {
            return true;
        }
    }
    return explorer.incomplete;
}

/* The calls that may not return are those nearest pc: after it going forward, before it from the
 * entry. */
static bool all_may_return(struct code *code, const struct candidate *candidate, uint64_t entry)
{
    if (!entry) {
        uint64_t pending = code->step->interrupted ? 0 : code_callee_before(code, code_pc(code));
        return !pending || may_return(code, pending);
    }
    for (size_t index = 0; index < CROSSED_LIMIT; index++) {
        uint64_t callee = candidate->calls.callees[index];
        if (callee && !may_return(code, callee)) {
            return false;
        }
    }
    return true;
}

static bool is_aligned(const struct arch *arch, const struct candidate *candidate)
{
    return registers_get(&candidate->caller, arch->sp) % CALL_ALIGNMENT == 0;
}

/* `entry` is the function start that the candidate assumes, or zero. */
static bool is_acceptable(struct code *code, const struct candidate *candidate,
                          enum strictness strictness, uint64_t entry)
{
    const struct step *step = code->step;
    const struct arch *arch = step->arch;
    uint64_t pc = registers_get(&candidate->caller, arch->pc);
    if (!mappings_is_code(step->mappings, pc - 1) && !mappings_is_code(step->mappings, pc)) {
        return false;
    }
    enum verdict follows_call = arch->follows_call(step->memory, pc);
    if (follows_call != VERDICT_YES && is_planted(step, &candidate->caller)) {
        return true;
    }
    if (follows_call == VERDICT_NO || strictness == REQUIRE_NOTHING) {
        return follows_call != VERDICT_NO;
    }
    uint64_t callee = code_callee_before(code, pc);
    if (callee && callee == entry) {
        return true;
    }
    struct candidate other;
    enum reach reach =
        callee ? candidate_from_entry(code, (struct entry){callee, false}, &other) : REACH_UNKNOWN;
    if (reach == REACH_FOUND && other.caller.values[arch->pc] == pc &&
        other.caller.values[arch->sp] == candidate->caller.values[arch->sp]) {
        return true;
    }
    if (strictness == REQUIRE_PATH || reach == REACH_NEVER ||
        (reach == REACH_FOUND && other.calls.count == 0) ||
        (candidate->from_live_link && link_is_stale(code, pc))) {
        return false;
    }
    return (strictness == REQUIRE_POSSIBLE_PATH || is_aligned(arch, candidate)) &&
           ((entry && entry == step->function_start) || all_may_return(code, candidate, entry));
}

/* How many bytes an unknown callee pops is only a guess. */
static bool sp_is_a_guess(const struct code *code, const struct crossed *calls)
{
    return code->set->callee_may_pop && calls->count > 0;
}

static enum strictness strictness_at_exit(const struct explorer *explorer)
{
    const struct path *path = &explorer->path;
    uint64_t sp = path->state.registers[explorer->code->step->arch->sp].number;
    /* A function restores the callee-saved registers that it has used. */
    if (path->calls.unlikely ||
        (path->calls.count > 0 && path->in_use && !explorer->code->step->function_end)) {
        return REQUIRE_PATH;
    }
    /* A path that falls past a noreturn call into the next function ends at that call's sp. */
    if (explorer->instruction.flow == FLOW_COMPUTED_JUMP ||
        sp_is_a_guess(explorer->code, &path->calls) ||
        (path->calls.count > 0 && sp == path->highest_call_sp)) {
        return REQUIRE_ALIGNMENT;
    }
    return path->calls.count > 0 ? REQUIRE_POSSIBLE_PATH : REQUIRE_NOTHING;
}

enum exits { EXITS_BEFORE_ANY_CALL, EXITS_PLAIN, EXITS_COMPUTED };

static bool run_to_exit(struct code *code, enum exits exits, struct candidate *candidate)
{
    const struct step *step = code->step;
    if (!step->interrupted &&
        (exits == EXITS_BEFORE_ANY_CALL || code_pc(code) == step->function_end)) {
        return false;
    }
    CLEANUP(explorer_deinit) struct explorer explorer;
    explorer_init(&explorer, code, path_from_pc(code));
    while (explorer_next(&explorer) &&
           (exits != EXITS_BEFORE_ANY_CALL || !explorer.path.calls.count)) {
        enum flow flow = explorer.instruction.flow;
        if (exits == EXITS_COMPUTED ? flow != FLOW_COMPUTED_JUMP
                                    : flow != FLOW_RETURN && flow != FLOW_TAIL_CALL) {
            continue;
        }
        struct path path = explorer.path;
        state_apply(&path.state, &explorer.instruction, code, &explorer.arena);
        if (candidate_at_exit(code, &path, candidate) &&
            is_acceptable(code, candidate, strictness_at_exit(&explorer), 0)) {
            return true;
        }
    }
    return false;
}

static bool has_frame_record(const struct arch *arch, const struct candidate *candidate)
{
    struct value fp = candidate->sources[arch->fp];
    fp.number += arch->encoding.word_size;
    return fp.origin == ORIGIN_MEMORY && value_equal(fp, candidate->sources[arch->pc]);
}

/* A symbol with no prologue may be a function's cold part, which is entered with a frame. */
static bool run_from_entry(struct code *code, uint64_t entry, struct candidate *candidate)
{
    bool guessed = entry != code->step->function_start;
    if (!entry ||
        candidate_from_entry(code, (struct entry){entry, guessed}, candidate) != REACH_FOUND) {
        return false;
    }
    bool sure = !guessed && has_frame_record(code->step->arch, candidate) &&
                !sp_is_a_guess(code, &candidate->calls);
    return is_acceptable(code, candidate, sure ? REQUIRE_NOTHING : REQUIRE_ALIGNMENT, entry);
}

/* With no symbols, any block that is not reached by falling through may be the entry: nearest
 * first. */
static bool run_from_nearby_entry(struct code *code, uint64_t distance, struct candidate *candidate)
{
    uint64_t entries[BLOCK_LIMIT];
    size_t count = code_blocks_before(code, distance, true, entries);
    for (size_t index = 0; index < count; index++) {
        if (run_from_entry(code, entries[index], candidate)) {
            return true;
        }
    }
    return false;
}

/* Whether the call before `address` leads to pc, by a path on which it is the return address. */
static bool run_from_call_site(struct code *code, uint64_t address, struct candidate *candidate)
{
    const struct step *step = code->step;
    address = step_strip(step, address);
    uint64_t callee = code_callee_before(code, address);
    return callee &&
           candidate_from_entry(code, (struct entry){callee, false}, candidate) == REACH_FOUND &&
           candidate->caller.values[step->arch->pc] == address;
}

/*
 * For the cold part of a function, which lies far from its entry. The stack only proposes entries:
 * the frame still comes from the instructions. Cold parts lie end to end, so the entry that gets
 * here past the fewest calls is the right one.
 */
static bool run_from_saved_call_site(struct code *code, struct candidate *best)
{
    const struct step *step = code->step;
    uint64_t address = registers_get(step->callee, step->arch->sp);
    uint64_t word;
    bool found = false;
    for (unsigned count = 0; count < CALL_SITE_WORDS && !(found && best->calls.since_jump == 0) &&
                             memory_read_word(step->memory, address, &word);
         count++, address += step->arch->encoding.word_size) {
        struct candidate candidate;
        if (run_from_call_site(code, word, &candidate) &&
            (!found || candidate.calls.since_jump < best->calls.since_jump)) {
            *best = candidate;
            found = true;
        }
    }
    return found;
}

/* For functions that never return, in code that has no symbols. */
static bool search(struct code *code, struct candidate *candidate)
{
    const struct step *step = code->step;
    if (step->interrupted && registers_has(step->callee, step->arch->link) &&
        run_from_call_site(code, step->callee->values[step->arch->link], candidate)) {
        return true;
    }
    if (!step->function_start && (run_from_nearby_entry(code, NEAR_ENTRY, candidate) ||
                                  run_from_nearby_entry(code, FAR_ENTRY, candidate))) {
        return true;
    }
    return run_to_exit(code, EXITS_COMPUTED, candidate) ||
           run_from_saved_call_site(code, candidate);
}

static enum step_result analyze(struct code *code, struct candidate *candidate)
{
    if (roots_may_be_new_thread(code) && roots_include_frame(code)) {
        return STEP_ROOT;
    }
    if (run_to_exit(code, EXITS_BEFORE_ANY_CALL, candidate) ||
        run_from_entry(code, code->step->function_start, candidate) ||
        run_to_exit(code, EXITS_PLAIN, candidate)) {
        return STEP_CALLER;
    }
    if (roots_include_frame(code)) {
        return STEP_ROOT;
    }
    return search(code, candidate) ? STEP_CALLER : STEP_DECLINED;
}

enum step_result analysis_step(struct step *step)
{
    const struct instruction_set *set = step->arch->instruction_set(step->notices);
    if (!set || !registers_has(step->callee, step->arch->pc) ||
        !registers_has(step->callee, step->arch->sp)) {
        return STEP_DECLINED;
    }
    enum step_result result;
    if (memo_recall(step, &result)) {
        return result;
    }
    /* Generated code may change, so its result is not cached, and it gets a shorter search. */
    struct code code = {.set = set, .step = step, .budget = step->memo ? STEP_BUDGET : JIT_BUDGET};
    struct candidate candidate;
    result = analyze(&code, &candidate);
    if (result == STEP_CALLER) {
        *step->caller = candidate.caller;
    }
    memo_keep(step, result, &candidate);
    return result;
}

uint64_t analysis_callee_before(const struct step *step, uint64_t address)
{
    struct code code = {
        .set = step->arch->instruction_set(step->notices), .step = step, .budget = JIT_BUDGET};
    return code.set ? code_callee_before(&code, address) : 0;
}

bool analysis_never_returns(const struct step *step, uint64_t start, uint64_t end)
{
    enum { SIZE_LIMIT = 4 * KIB };
    struct code code = {
        .set = step->arch->instruction_set(step->notices), .step = step, .budget = SIZE_LIMIT};
    if (!code.set || start == 0 || end <= start || end - start > SIZE_LIMIT) {
        return false;
    }
    struct instruction instruction;
    for (uint64_t address = start; address < end; address = instruction_end(&instruction)) {
        if (!code_decode(&code, address, &instruction) || instruction.flow == FLOW_RETURN ||
            instruction.flow == FLOW_TAIL_CALL || instruction.flow == FLOW_COMPUTED_JUMP ||
            (instruction.flow == FLOW_JUMP && !instruction.conditional &&
             instruction.target - start >= end - start)) {
            return false;
        }
    }
    return true;
}

bool analysis_chain_may_skip_caller(const struct step *step)
{
    uint64_t link = step_strip(step, registers_get(step->callee, step->arch->link));
    bool has_called = link > step->function_start && link <= step->function_end;
    return step->interrupted && !has_called &&
           link != step_strip(step, step->caller->values[step->arch->pc]);
}
