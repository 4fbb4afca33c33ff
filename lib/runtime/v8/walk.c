/*
 * Steps over V8's frames. A frame that has made a call is always whole. One that was interrupted
 * may be half built, or its code may have none; then the frame pointer is still its caller's.
 */
#include "runtime/v8/code.h"
#include "runtime/v8/heap.h"
#include "runtime/v8/positions.h"
#include "runtime/v8/wasm.h"

enum {
    FRAME_TYPE_LIMIT = 64,
    PROLOGUE_LIMIT = 96,     /* checks for deoptimization and for a better tier come first */
    EPILOGUE_LIMIT = 40,     /* from leaving the frame to the last `ret` */
    PUSHED_WORD_LIMIT = 32,  /* by code with no frame, on top of its return address */
    CALL_CLEANUP_LIMIT = 32, /* what the deoptimizer runs after a call of C++, and a little more */
    ARGUMENTS_SIZE_LIMIT = MIB,
};

/* The frame that the frame pointer leads to, as far as it is built. */
struct linked_frame {
    uint64_t fp, sp;
    uint64_t type;   /* zero for a JavaScript frame */
    uint64_t shared; /* of its function */
    bool is_builtin;
};

struct v8_walk {
    struct v8 *v8;
    struct step *step;
    uint64_t pc;
    struct linked_frame linked;
    bool has_code;
    struct v8_code code;
};

static bool has_slot(const struct linked_frame *frame, int offset)
{
    return frame->fp >= frame->sp && frame->fp - frame->sp >= (uint64_t)-offset;
}

static struct linked_frame read_linked_frame(struct v8 *v8, uint64_t fp, uint64_t sp)
{
    struct linked_frame frame = {.fp = fp, .sp = sp};
    if (!has_slot(&frame, V8_FRAME_TYPE) || fp % V8_WORD != 0) {
        return frame;
    }
    uint64_t marker = peek_word(v8->memory, v8_slot(fp, V8_FRAME_TYPE));
    if (marker % 2 == 0) {
        frame.type = marker / 2 < FRAME_TYPE_LIMIT ? marker / 2 : 0;
    } else if (has_slot(&frame, V8_FRAME_FUNCTION)) {
        frame.shared = v8_shared_at(v8, v8_slot(fp, V8_FRAME_FUNCTION));
        frame.is_builtin = frame.shared && !v8_script_of(v8, frame.shared);
    }
    return frame;
}

static uint64_t bytecode_in_frame(const struct v8 *v8, const struct linked_frame *frame)
{
    return has_slot(frame, V8_FRAME_BYTECODE_OFFSET)
               ? v8_member(v8, v8_slot(frame->fp, V8_FRAME_BYTECODE), 0, v8->layout.type.bytecode)
               : 0;
}

static bool has_own_bytecode(const struct v8 *v8, const struct linked_frame *frame)
{
    uint64_t bytecode = bytecode_in_frame(v8, frame);
    return bytecode && bytecode == v8_bytecode_of(v8, frame->shared);
}

static bool is_interpreted(const struct v8 *v8, const struct linked_frame *frame, bool is_sure)
{
    int32_t offset;
    /* Another kind of frame can have an old one's words there. A debugger runs a copy. */
    return (is_sure ? bytecode_in_frame(v8, frame) != 0 : has_own_bytecode(v8, frame)) &&
           v8_smi_at(v8, v8_slot(frame->fp, V8_FRAME_BYTECODE_OFFSET), &offset);
}

static bool is_outside_modules(const struct v8 *v8, uint64_t address)
{
    const struct snapshot *snapshot = v8->target->snapshot;
    return !snapshot_find_module(snapshot, address) &&
           mappings_is_code(&snapshot->mappings, address);
}

/* Whether the linked frame's own code could be returned to at `address`. */
static bool returns_to_linked_frame(struct v8_walk *walk, uint64_t address)
{
    struct v8 *v8 = walk->v8;
    const struct linked_frame *linked = &walk->linked;
    if ((!is_outside_modules(v8, address - 1) && !v8_is_builtin(v8, address - 1)) ||
        walk->step->arch->follows_call(v8->memory, address) != VERDICT_YES) {
        return false;
    }
    struct v8_code code;
    if (!v8_find_code(v8, address - 1, &code) || code.tier == V8_OTHER_CODE) {
        return linked->type || linked->is_builtin || is_interpreted(v8, linked, false);
    }
    /* Baseline code calls a builtin to build its frame. */
    return v8_code_is_of(v8, &code, linked->shared) &&
           (code.tier != V8_BASELINE ||
            address - code.start > v8_baseline_prologue_size(v8, &code));
}

static enum step_result return_to(struct step *step, uint64_t pc, uint64_t sp, uint64_t fp)
{
    /* V8 keeps no register for its caller, and its entry from C++ saves them in its own way. */
    step->caller->known = 0;
    registers_set(step->caller, step->arch->pc, pc);
    registers_set(step->caller, step->arch->sp, sp);
    registers_set(step->caller, step->arch->fp, fp);
    return STEP_CALLER;
}

static enum step_result return_through(struct v8_walk *walk, uint64_t slot)
{
    uint64_t pc;
    return step_read_word(walk->step, slot, &pc)
               ? return_to(walk->step, pc, slot + V8_WORD, walk->linked.fp)
               : STEP_FAILED;
}

/* To where the call left the return address. */
static enum step_result return_without_frame(struct v8_walk *walk, int words_pushed)
{
    struct step *step = walk->step;
    if (step->arch->link == REGISTER_NONE) {
        return return_through(walk, walk->linked.sp + (uint64_t)words_pushed * V8_WORD);
    }
    return registers_has(step->callee, step->arch->link)
               ? return_to(step, registers_get(step->callee, step->arch->link), walk->linked.sp,
                           walk->linked.fp)
               : step_fail(step, END_MISSING_REGISTER);
}

static bool is_entry(const struct v8_walk *walk)
{
    return walk->linked.type == walk->v8->layout.frame_type.entry ||
           walk->linked.type == walk->v8->layout.frame_type.construct_entry;
}

static enum step_result leave_linked_frame(struct v8_walk *walk)
{
    uint64_t fp = walk->linked.fp;
    uint64_t caller_fp;
    uint64_t pc;
    if (fp < walk->linked.sp || fp % V8_WORD != 0) {
        return step_fail(walk->step, END_BAD_MANAGED_FRAME);
    }
    uint64_t sp =
        fp + V8_FRAME_CALLER_SP + (is_entry(walk) ? walk->v8->machine->saved_above_entry : 0);
    return step_read_word(walk->step, fp, &caller_fp) &&
                   step_read_word(walk->step, fp + V8_FRAME_RETURN_ADDRESS, &pc)
               ? return_to(walk->step, pc, sp, caller_fp)
               : STEP_FAILED;
}

/* Code with a frame has its own last call in the link register, which is not its caller. */
static bool link_returns_to_linked_frame(struct v8_walk *walk)
{
    struct step *step = walk->step;
    const struct linked_frame *linked = &walk->linked;
    uint64_t link = step_strip(step, registers_get(step->callee, step->arch->link));
    if (linked->type == walk->v8->layout.frame_type.wasm) {
        uint64_t caller = v8_wasm_code_at(walk->v8, linked->fp, link - 1);
        /* Until a function makes a call, the register is what its frame has saved. */
        uint64_t saved = peek_word(walk->v8->memory, linked->fp + V8_FRAME_RETURN_ADDRESS);
        return caller && link != step_strip(step, saved) &&
               caller != v8_wasm_code_at(walk->v8, linked->fp, walk->pc);
    }
    return link != walk->pc && linked->shared && !linked->is_builtin &&
           returns_to_linked_frame(walk, link);
}

/* For code with no frame. It may have pushed words, or taken its return address into a register. */
static enum step_result search_return_address(struct v8_walk *walk, unsigned word_limit)
{
    const struct linked_frame *linked = &walk->linked;
    const struct arch *arch = walk->step->arch;
    int lowest_slot = linked->shared ? V8_FRAME_FUNCTION : V8_FRAME_TYPE;
    if (!linked->shared && !linked->type) {
        return STEP_DECLINED;
    }
    if (walk->step->interrupted && arch->link != REGISTER_NONE) {
        return link_returns_to_linked_frame(walk) ? return_without_frame(walk, 0) : STEP_DECLINED;
    }
    for (uint64_t slot = linked->sp; word_limit-- > 0 && slot < v8_slot(linked->fp, lowest_slot);
         slot += V8_WORD) {
        if (returns_to_linked_frame(walk, peek_word(walk->v8->memory, slot))) {
            return return_through(walk, slot);
        }
    }
    for (unsigned slot = 0; walk->step->interrupted && linked->shared && !linked->is_builtin &&
                            slot < arch->register_count;
         slot++) {
        uint64_t value = registers_get(walk->step->callee, slot);
        if (slot != arch->pc && returns_to_linked_frame(walk, value)) {
            return return_to(walk->step, value, linked->sp, linked->fp);
        }
    }
    return STEP_DECLINED;
}

static bool code_has(const struct v8_walk *walk, uint64_t start, uint64_t end, struct bytes pattern,
                     uint64_t *found)
{
    uint8_t code[PROLOGUE_LIMIT];
    size_t size = min_u64(end - start, sizeof(code));
    const uint8_t *match = pattern.size > 0 && memory_read(walk->v8->memory, start, code, size)
                               ? memmem(code, size, pattern.data, pattern.size)
                               : NULL;
    *found = match ? start + (uint64_t)(match - code) : 0;
    return match != NULL;
}

enum frame_state { FRAME_NOT_ENTERED, FRAME_LINKED, FRAME_MAYBE_LINKED };

static enum frame_state state_of_compiled_frame(struct v8_walk *walk, bool may_own)
{
    const struct v8_machine *machine = walk->v8->machine;
    const struct v8_code *code = &walk->code;
    uint64_t offset = walk->pc - code->start;
    if (code->tier == V8_BASELINE && !machine->baseline_enters_frame) {
        /* The prologue has a builtin enter the frame, and then fills it. */
        return offset >= v8_baseline_prologue_size(walk->v8, code) ? FRAME_LINKED
               : may_own                                           ? FRAME_MAYBE_LINKED
                                                                   : FRAME_NOT_ENTERED;
    }
    uint64_t found;
    if (offset < PROLOGUE_LIMIT &&
        code_has(walk, code->start, code->start + code->size, machine->enter_frame, &found) &&
        walk->pc <= found) {
        return FRAME_NOT_ENTERED;
    }
    /* Other code may follow the last `ret` closely. */
    return code_has(walk, walk->pc - min_u64(offset, EPILOGUE_LIMIT), walk->pc,
                    machine->leave_frame, &found)
               ? FRAME_MAYBE_LINKED
               : FRAME_LINKED;
}

static void set_kind(struct frame *frame, enum v8_frame_kind kind, uint64_t code)
{
    frame->kind = kind == V8_STUB || kind == V8_REGEXP ? KIND_STUB : KIND_JS;
    frame->detail = V8_FRAME_MARK | code | kind;
}

/* Code that has no frame at this instruction. STEP_DECLINED if it has one after all. */
static enum step_result step_frameless(struct v8_walk *walk, const struct frame *frame)
{
    const struct v8_machine *machine = walk->v8->machine;
    int words_pushed = machine->words_pushed_without_frame(walk->v8->memory, frame);
    /* The entry from C++ may have saved more than that. */
    if (words_pushed != V8_MAY_HAVE_FRAME &&
        (machine->saved_above_entry == 0 || walk->linked.shared || walk->linked.type)) {
        return return_without_frame(walk, words_pushed);
    }
    if (!walk->has_code) {
        bool is_wasm = walk->linked.type == walk->v8->layout.frame_type.wasm;
        /* A stub's frame may hold stale words, and a miss loses only a stub: try just one. */
        return search_return_address(walk, walk->linked.shared && !is_wasm ? PUSHED_WORD_LIMIT : 1);
    }
    bool may_own = walk->code.tier == V8_OTHER_CODE
                       ? !walk->linked.shared || !walk->code.is_regexp
                       : v8_code_is_of(walk->v8, &walk->code, walk->linked.shared);
    enum frame_state state = state_of_compiled_frame(walk, may_own);
    if (state == FRAME_NOT_ENTERED) {
        enum step_result result = search_return_address(walk, 2);
        return result != STEP_DECLINED ? result : return_without_frame(walk, 0);
    }
    if (state == FRAME_MAYBE_LINKED && may_own) {
        return returns_to_linked_frame(walk, peek_word(walk->v8->memory, walk->linked.sp))
                   ? return_through(walk, walk->linked.sp)
                   : STEP_DECLINED;
    }
    return may_own ? STEP_DECLINED : search_return_address(walk, PUSHED_WORD_LIMIT);
}

/*
 * The deoptimizer's builtin has no frame. It calls C++ once to make a Deoptimizer, copies the
 * optimized frame there and pops it, and calls C++ again, which runs where the frame was.
 */
static enum step_result step_deoptimizer(struct v8_walk *walk, struct frame *frame)
{
    const struct v8 *v8 = walk->v8;
    uint64_t fp = walk->linked.fp;
    uint64_t end = walk->pc + CALL_CLEANUP_LIMIT;
    uint64_t found;
    if (walk->linked.shared &&
        code_has(walk, walk->pc, end, v8->machine->after_new_deoptimizer, &found)) {
        set_kind(frame, V8_UNPLACED, 0);
        return leave_linked_frame(walk);
    }
    if (!code_has(walk, walk->pc, end, v8->machine->after_output_frames, &found)) {
        return STEP_DECLINED;
    }
    struct probe probe = {v8->memory, false};
    uint64_t sp = walk->linked.sp;
    uint64_t deoptimizer =
        probe_word(&probe, v8->machine->aligns_stack_for_calls ? probe_word(&probe, sp) : sp);
    uint64_t top = probe_word(&probe, deoptimizer + v8->layout.deoptimizer.caller_top);
    uint64_t caller_fp = probe_word(&probe, deoptimizer + v8->layout.deoptimizer.caller_fp);
    uint64_t pc = probe_word(&probe, deoptimizer + v8->layout.deoptimizer.caller_pc);
    /* These are set at the start of the second call. */
    if (probe.failed || deoptimizer % V8_WORD != 0 || top - fp > ARGUMENTS_SIZE_LIMIT || pc == 0) {
        return step_fail(walk->step, END_BAD_MANAGED_FRAME);
    }
    set_kind(frame, V8_UNPLACED, deoptimizer + v8->layout.deoptimizer.function);
    return return_to(walk->step, pc, top, caller_fp);
}

static enum v8_frame_kind kind_of_linked_frame(struct v8_walk *walk)
{
    const struct v8_layout *layout = &walk->v8->layout;
    const struct linked_frame *linked = &walk->linked;
    bool is_function = walk->has_code && walk->code.tier != V8_OTHER_CODE;
    if (walk->has_code && walk->code.is_regexp) {
        return V8_REGEXP;
    }
    if (!linked->shared && is_function && !walk->step->interrupted) {
        return V8_UNPLACED;
    }
    if (!linked->shared) {
        return linked->type == layout->frame_type.builtin_exit ? V8_BUILTIN_EXIT
               : linked->type == layout->frame_type.wasm       ? V8_WASM
                                                               : V8_STUB;
    }
    if (is_function) {
        return v8_code_is_of(walk->v8, &walk->code, linked->shared) ? V8_COMPILED : V8_UNPLACED;
    }
    if (linked->is_builtin) {
        return V8_BUILTIN_FUNCTION;
    }
    /* The way into an exported WebAssembly function, which has a frame of its own. */
    if (!v8_bytecode_of(walk->v8, linked->shared)) {
        return V8_STUB;
    }
    bool is_sure = !walk->step->interrupted && v8_is_builtin(walk->v8, walk->pc - 1);
    return is_interpreted(walk->v8, linked, is_sure) ? V8_INTERPRETED : V8_UNPLACED;
}

/* Linkers' stubs and hand-written code lack unwind tables too, and C++ may leave any word as a
 * type. */
static bool only_looks_like_builtin(const struct v8_walk *walk)
{
    struct v8 *v8 = walk->v8;
    if (!walk->step->interrupted || walk->linked.shared) {
        return false;
    }
    if (v8->machine->is_linker_stub && v8->machine->is_linker_stub(v8->memory, walk->pc)) {
        return true;
    }
    uint64_t caller =
        step_strip(walk->step, peek_word(v8->memory, walk->linked.fp + V8_FRAME_RETURN_ADDRESS));
    return !is_entry(walk) && snapshot_find_module(v8->target->snapshot, caller - 1) &&
           !v8_is_builtin(v8, caller - 1);
}

enum step_result v8_step(void *state, struct step *step, struct frame *frame)
{
    struct v8 *v8 = state;
    uint64_t address = frame_lookup_address(frame);
    bool is_builtin = v8_is_builtin(v8, address);
    if (!is_builtin && snapshot_find_module(v8->target->snapshot, address)) {
        return STEP_DECLINED;
    }
    /* So that btsym can name it. */
    frame->pc += v8_original_address(v8, address) - address;
    if (!registers_has(step->callee, step->arch->fp)) {
        return is_builtin ? step_fail(step, END_MISSING_REGISTER) : STEP_DECLINED;
    }
    struct v8_walk walk = {v8,    step, frame->pc, read_linked_frame(v8, frame->fp, frame->sp),
                           false, {0}};
    if (is_builtin && only_looks_like_builtin(&walk)) {
        return STEP_DECLINED;
    }
    bool is_v8_frame = walk.linked.shared || walk.linked.type;
    walk.has_code = !is_builtin && (step->interrupted || !walk.linked.is_builtin) &&
                    (step->interrupted || walk.linked.type != v8->layout.frame_type.wasm) &&
                    v8_find_code(v8, address, &walk.code);
    /* Between linking a frame and pushing its type or its function. */
    bool is_new =
        step->interrupted && !has_slot(&walk.linked, V8_FRAME_FUNCTION) && frame->fp >= frame->sp;
    if (!walk.has_code && !is_builtin &&
        !(is_outside_modules(v8, address) && (is_v8_frame || is_new))) {
        return STEP_DECLINED;
    }
    enum step_result result = STEP_DECLINED;
    /* Only a callee in C++ has kept any other register. */
    bool has_called_native = !step->interrupted && (step->callee->known & step->arch->callee_saved &
                                                    ~REGISTER_BIT(step->arch->fp));
    if (is_builtin && has_called_native &&
        (result = step_deoptimizer(&walk, frame)) != STEP_DECLINED) {
        return result;
    }
    result = step->interrupted ? step_frameless(&walk, frame) : STEP_DECLINED;
    if (result != STEP_DECLINED) {
        set_kind(frame, V8_STUB, 0);
        return result;
    }
    /* Hand-written code in the module may lack unwind tables too. */
    if (!walk.has_code && !is_v8_frame && !is_new) {
        return STEP_DECLINED;
    }
    enum v8_frame_kind kind = kind_of_linked_frame(&walk);
    /* A builtin with no frame may still call one that keeps every register. */
    if (kind == V8_UNPLACED && !walk.has_code && !step->interrupted &&
        (result = search_return_address(&walk, PUSHED_WORD_LIMIT)) != STEP_DECLINED) {
        set_kind(frame, V8_STUB, 0);
        return result;
    }
    set_kind(frame, kind, kind == V8_COMPILED ? walk.code.address : 0);
    frame->cfa_register = step->arch->fp;
    frame->cfa_offset = V8_FRAME_CALLER_SP;
    /* Only its pc would show inlined calls. Baseline code has none, and leaves by a builtin. */
    step->skipped_frames = kind == V8_UNPLACED && !step->interrupted &&
                           !(is_builtin && has_own_bytecode(v8, &walk.linked));
    return leave_linked_frame(&walk);
}
