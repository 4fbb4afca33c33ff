/*
 * Finds what the reader starts from, with no symbol table. From 3.3 on, neither the VM nor
 * rb_vm_exec is exported, so they are taken from the code of small functions that are.
 */
#include "base/text.h"
#include "runtime/native.h"
#include "runtime/ruby/objects.h"
#include "target/elf_image.h"

enum {
    SEGMENT_LIMIT = 16,
    DATA_SIZE_LIMIT = 64 * MIB,
    CHUNK_SIZE = 16 * KIB,
    CODE_SIZE_LIMIT = 4 * KIB
};
/* vm_exec_core takes 20 KiB or more. */
enum { LEAST_CORE_SIZE = 12 * KIB };
enum { LAST_PATCH = 99 };
enum { OPCODE_CALL = 0xe8, OPCODE_JUMP = 0xe9, OPCODE_LEA = 0x8d, OPCODE_MOV = 0x8b };
enum { MODRM_MASK = 0xc7, MODRM_RELATIVE = 0x05, DISTANCE_SIZE = 4 };
/* symbol.h: rb_symbols_t has a count of symbols, a table, and then the array of names. */
enum { SYMBOLS_NAMES = 16, LEAST_SYMBOLS = 1000, MOST_SYMBOLS = 1 << 28, OBJECT_CLASS = 8 };

static struct ruby_heap unrecorded_heap(const struct ruby *ruby)
{
    struct ruby_heap heap = ruby->heap;
    heap.memory = ruby->target->unrecorded;
    return heap;
}

struct ruby_code {
    uint64_t address;
    size_t size;
    uint8_t bytes[CODE_SIZE_LIMIT];
};

static void read_code(struct ruby *ruby, uint64_t address, uint64_t size, struct ruby_code *code)
{
    code->address = address;
    code->size = memory_read_prefix(ruby->target->unrecorded, address, code->bytes,
                                    min_u64(size, CODE_SIZE_LIMIT));
}

static uint64_t relative_target(const struct ruby_code *code, size_t at)
{
    int64_t distance = sign_extend(decode_unsigned(code->bytes + at, DISTANCE_SIZE, false), 32);
    return code->address + at + DISTANCE_SIZE + (uint64_t)distance;
}

/* What the instruction at `at` refers to, if it is `opcode` with a rip-relative operand. */
static uint64_t relative_operand(const struct ruby_code *code, size_t at, uint8_t opcode)
{
    return at + 2 + DISTANCE_SIZE <= code->size && code->bytes[at] == opcode &&
                   (code->bytes[at + 1] & MODRM_MASK) == MODRM_RELATIVE
               ? relative_target(code, at + 2)
               : 0;
}

static bool is_vm(struct ruby_heap heap, uint64_t vm)
{
    uint64_t thread = vm ? peek_word(heap.memory, vm + heap.layout->vm.main_thread) : 0;
    return thread && peek_word(heap.memory, thread + heap.layout->thread.vm) == vm;
}

/* ruby_vm_at_exit loads ruby_current_vm_ptr first, or its address. */
static uint64_t find_vm(struct ruby *ruby)
{
    struct ruby_heap heap = unrecorded_heap(ruby);
    struct ruby_code code;
    read_code(ruby, target_exported_symbol(ruby->target, ruby->module, "ruby_vm_at_exit"),
              CODE_SIZE_LIMIT, &code);
    for (size_t at = 0; at < code.size; at++) {
        uint64_t value = relative_operand(&code, at, OPCODE_MOV);
        value = value ? value : relative_operand(&code, at, OPCODE_LEA);
        for (int loads = 0; loads < 2 && value; loads++) {
            value = peek_word(heap.memory, value);
            if (is_vm(heap, value)) {
                return value;
            }
        }
    }
    return 0;
}

static bool holds_symbol_names(struct ruby_heap heap, uint64_t address, uint64_t names)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    heap.symbols = address;
    return names > UINT16_MAX && ruby_is(heap, names, RUBY_ARRAY) &&
           peek_word(heap.memory, names + OBJECT_CLASS) == 0 &&
           text_equal(ruby_id_name(heap, '+', &arena), "+");
}

/* Reads the segment uncached, since the cache would keep every page of it. */
static uint64_t search_symbols(const struct ruby *ruby, struct object_segment segment)
{
    uint8_t data[CHUNK_SIZE + SYMBOLS_NAMES];
    uint64_t end = segment.address + min_u64(segment.size, DATA_SIZE_LIMIT);
    for (uint64_t start = align_down(segment.address, RUBY_WORD); start < end;
         start += CHUNK_SIZE) {
        size_t size = min_u64(end - start, sizeof(data));
        size = memory_read(ruby->target->source, start, data, size) ? size : 0;
        for (size_t at = SYMBOLS_NAMES; at + RUBY_WORD <= size; at += RUBY_WORD) {
            uint64_t count = decode_unsigned(data + at - SYMBOLS_NAMES, RUBY_WORD, false);
            if (count >= LEAST_SYMBOLS && count <= MOST_SYMBOLS &&
                holds_symbol_names(unrecorded_heap(ruby), start + at,
                                   decode_unsigned(data + at, RUBY_WORD, false))) {
                return start + at;
            }
        }
    }
    return 0;
}

/* The names of C methods are in ruby_global_symbols, which no release exports. */
static uint64_t find_symbols(struct ruby *ruby)
{
    struct ruby_heap heap = unrecorded_heap(ruby);
    struct object_segment segments[SEGMENT_LIMIT];
    uint64_t found = 0;
    for (size_t i = elf_image_segments(heap.memory, ruby->module, segments, SEGMENT_LIMIT);
         i > 0 && !found; i--) {
        found = segments[i - 1].flags & MAPPING_WRITE ? search_symbols(ruby, segments[i - 1]) : 0;
    }
    return found;
}

typedef bool function_test(struct ruby *ruby, struct extent function);

/* The first function that `caller` calls or jumps to, and that passes the test; or zero. */
static uint64_t find_callee(struct ruby *ruby, struct extent caller, function_test *passes)
{
    const struct module *module = ruby->module;
    struct ruby_code code;
    read_code(ruby, caller.address, caller.size, &code);
    for (size_t at = 0; at + 1 + DISTANCE_SIZE <= code.size; at++) {
        uint64_t callee = relative_target(&code, at + 1);
        if ((code.bytes[at] == OPCODE_CALL || code.bytes[at] == OPCODE_JUMP) &&
            callee > module->start && callee < module->end && !extent_holds(caller, callee)) {
            struct extent function = interpreter_function_at(ruby->target, module, callee);
            if (function.address == callee && passes(ruby, function)) {
                return callee;
            }
        }
    }
    return 0;
}

static bool is_huge(UNUSED struct ruby *ruby, struct extent function)
{
    return function.size >= LEAST_CORE_SIZE;
}

static bool calls_huge_function(struct ruby *ruby, struct extent function)
{
    return find_callee(ruby, function, is_huge) != 0;
}

/* rb_iseq_eval pushes a frame and calls rb_vm_exec, which calls vm_exec_core: every instruction. */
static uint64_t find_loop(struct ruby *ruby)
{
    struct target *target = ruby->target;
    const struct module *module = ruby->module;
    uint64_t loop = target_exported_symbol(target, module, "rb_vm_exec");
    if (!loop) {
        uint64_t caller = target_exported_symbol(target, module, "rb_iseq_eval");
        loop =
            find_callee(ruby, interpreter_function_at(target, module, caller), calls_huge_function);
    }
    return loop ? loop : native_table_symbol(target, module, "rb_vm_exec");
}

/* The first thing that the running VM does not have where the layout says, or NULL. */
static const char *find_mismatch(struct ruby *ruby)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct ruby_heap heap = unrecorded_heap(ruby);
    const struct ruby_layout *layout = heap.layout;
    uint64_t thread = peek_word(heap.memory, heap.vm + layout->vm.main_thread);
    uint64_t ractor = peek_word(heap.memory, thread + layout->thread.ractor);
    uint64_t context = peek_word(heap.memory, thread + layout->thread.context);
    uint64_t name = peek_word(heap.memory, thread + layout->thread.name);
    uint64_t class =
        peek_word(heap.memory, interpreter_variable(ruby->target, ruby->module, "rb_cThread"));
    uint64_t singleton = peek_word(heap.memory, class + OBJECT_CLASS);
    return !heap.vm                                                                ? "VM"
           : peek_word(heap.memory, context + layout->context.thread) != thread    ? "context"
           : peek_word(heap.memory, ractor + layout->ractor.main_thread) != thread ? "thread list"
           : name != layout->nil && !ruby_is(heap, name, RUBY_STRING)              ? "thread name"
           : !heap.symbols                                                         ? "symbol table"
           : !text_equal(ruby_owner_prefix(heap, singleton, &arena), "Thread.")    ? "class name"
                                                                                   : NULL;
}

/* The VM, the symbols' names, the loop, and a mismatch if there is one. Empty before the start. */
static void find_roots(struct target *target, const struct module *module, void *context,
                       struct buffer *value)
{
    struct ruby *ruby = context;
    /* The last class that the VM's own start-up defines. */
    if (!peek_word(target->unrecorded, interpreter_variable(target, module, "rb_cThread"))) {
        return;
    }
    ruby->heap.vm = find_vm(ruby);
    ruby->heap.symbols = find_symbols(ruby);
    uint64_t loop = find_loop(ruby);
    const char *mismatch = loop ? find_mismatch(ruby) : "rb_vm_exec";
    fact_append_u64(value, ruby->heap.vm);
    fact_append_u64(value, ruby->heap.symbols);
    fact_append_u64(value, loop);
    if (mismatch) {
        buffer_append(value, mismatch, strlen(mismatch) + 1);
    }
}

/* The third number of the version. An older stream lacks it, and gets the latest layout. */
static unsigned read_patch(struct memory *memory, uint64_t address)
{
    char digits[sizeof("99")] = {0};
    return memory_read(memory, address, digits, sizeof(digits) - 1)
               ? (unsigned)min_u64(strtoul(digits, NULL, 10), LAST_PATCH)
               : LAST_PATCH;
}

bool ruby_build_read(struct ruby *ruby, struct error *error)
{
    struct target *target = ruby->target;
    if (!interpreter_requires_x86_64(target, error)) {
        return false;
    }
    char version[sizeof("3.1")] = {0};
    uint64_t address = target_exported_symbol(target, ruby->module, "ruby_version");
    memory_read(target->memory, address, version, sizeof(version));
    unsigned major = (uint8_t)(version[0] - '0');
    unsigned minor = version[3] == '.' ? (uint8_t)(version[2] - '0') : UINT8_MAX;
    if (minor > 9 || !ruby_layout_init(&ruby->layout, major * 100 + minor,
                                       read_patch(target->memory, address + sizeof(version)))) {
        return error_set(error, "only Ruby 3.1 to 4.0 are supported");
    }
    ruby->heap = (struct ruby_heap){.memory = target->memory, .layout = &ruby->layout};
    struct cursor roots = cursor_over(
        target_fact(target, ruby->module, "ruby.roots", find_roots, ruby), LITTLE_ENDIAN_64);
    ruby->heap.vm = cursor_u64(&roots);
    ruby->heap.symbols = cursor_u64(&roots);
    uint64_t loop = cursor_u64(&roots);
    if (cursor_more(&roots)) {
        return error_set(error, "its %s is not where Ruby %u.%u has it", cursor_string(&roots),
                         major, minor);
    }
    if (loop) {
        ruby->loop = interpreter_loop_at(target, ruby->module, loop);
    }
    return loop != 0;
}
