/*
 * C++ exceptions, as the Itanium C++ ABI lays them out: a __cxa_exception, which ends with an
 * _Unwind_Exception, and then the thrown object. An exception that nothing catches counts as caught
 * by std::terminate, so it heads the thread's list of caught exceptions. That list's head is
 * thread-local and has no symbol; it is found by following what the thread pointer leads to until
 * an exception's class, eight fixed bytes, turns up.
 */
#include "cause/crash.h"

#include "arch/analysis/evaluate.h"
#include "base/text.h"
#include "symbol/demangle.h"

/* "GNUCC++" and "CLNGC++", then a byte that is 1 for what std::rethrow_exception throws. */
#define CLASS_GNU UINT64_C(0x474e5543432b2b00)
#define CLASS_LLVM UINT64_C(0x434c4e47432b2b00)

enum {
    UNWIND_HEADER_SIZE = 32,
    /* Around the thread pointer: static thread-local variables, and pthread_setspecific's values.
     */
    STATIC_TLS_REACH = 64 * KIB,
    CONTROL_BLOCK_REACH = 2 * KIB,
    TLS_MODULE_LIMIT = 1024,
    TLS_BLOCK_REACH = 256,
    BASE_CLASS_LIMIT = 64,
    BASE_IS_VIRTUAL = 1,
    BASE_OFFSET_SHIFT = 8,
};

/* GCC 12, libsupc++/unwind-cxx.h; LLVM 14, libcxxabi/src/cxa_exception.h. */
static const struct exception_layout {
    uint64_t class;
    uint8_t word_size;
    uint8_t unwind_header; /* its offset in the __cxa_exception */
    /* How far before the _Unwind_Exception these lie. */
    uint8_t type, primary_exception;
} exception_layouts[] = {
    {CLASS_GNU, 8, 80, 80, 80},
    {CLASS_LLVM, 8, 96, 80, 88},
    {CLASS_GNU, 4, 48, 48, 48},
    {CLASS_LLVM, 4, 48, 48, 4},
};

/* An object, and the type_info of its class. */
struct typed_object {
    uint64_t address, type;
};

static bool read_exception(struct crash *crash, uint64_t header, struct typed_object *thrown)
{
    for (size_t i = 0; i < COUNT_OF(exception_layouts); i++) {
        const struct exception_layout *layout = &exception_layouts[i];
        struct probe probe = {crash->target.memory, false};
        uint64_t unwind = header + layout->unwind_header;
        if (layout->word_size != crash->target.arch->encoding.word_size) {
            continue;
        }
        uint64_t class = probe_unsigned(&probe, unwind, sizeof(class));
        if ((class & ~UINT64_C(1)) == layout->class) {
            thrown->address = class & 1 ? probe_word(&probe, unwind - layout->primary_exception)
                                        : unwind + UNWIND_HEADER_SIZE;
            thrown->type = probe_word(&probe, thrown->address - UNWIND_HEADER_SIZE - layout->type);
            return !probe.failed;
        }
    }
    return false;
}

static bool is_data(const struct crash *crash, uint64_t address)
{
    const struct mapping *mapping = crash_mapping_at(crash, address);
    return mapping && (mapping->flags & (MAPPING_WRITE | MAPPING_DEVICE)) == MAPPING_WRITE;
}

/* The word at `address`, if it points at data; otherwise zero. */
static uint64_t follow(struct crash *crash, uint64_t address)
{
    uint64_t word;
    return address && memory_read_word(crash->target.memory, address, &word) && is_data(crash, word)
               ? word
               : 0;
}

static bool search_words(struct crash *crash, uint64_t start, uint64_t end, bool indirect,
                         struct typed_object *thrown)
{
    for (uint64_t at = start; at < end; at += crash->target.arch->encoding.word_size) {
        uint64_t header = follow(crash, indirect ? follow(crash, at) : at);
        if (header && read_exception(crash, header, thrown)) {
            return true;
        }
    }
    return false;
}

/* A library from dlopen has its thread-local variables on the heap, listed in glibc's DTV. */
static bool search_dynamic_tls(struct crash *crash, struct typed_object *thrown)
{
    const struct arch *arch = crash->target.arch;
    uint64_t word = arch->encoding.word_size;
    /* On x86 the control block opens with a pointer to itself. */
    uint64_t pointer = crash->thread->thread_pointer;
    uint64_t vector = follow(crash, pointer + (follow(crash, pointer) == pointer ? word : 0));
    uint64_t count;
    memory_read_word(crash->target.memory, vector - 2 * word, &count);
    for (uint64_t module = 1; vector && module <= min_u64(count, TLS_MODULE_LIMIT); module++) {
        uint64_t block = follow(crash, vector + module * 2 * word);
        if (block && search_words(crash, block, block + TLS_BLOCK_REACH, false, thrown)) {
            return true;
        }
    }
    return false;
}

/*
 * Some dumps have no thread pointer. A function that throws keeps the header, or the
 * _Unwind_Exception, in a register that it has saved for its caller.
 */
static bool search_thrower(struct crash *crash, struct typed_object *thrown)
{
    size_t frame = crash_find_frame(
        crash,
        (const char *const[]){"__cxa_throw", "__cxa_rethrow",
                              "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE", NULL});
    for (unsigned slot = 0; frame + 1 < crash->stack.count && slot < REGISTER_LIMIT; slot++) {
        uint64_t value = registers_get(crash->stack.frames[frame].registers, slot);
        if (value == registers_get(crash->stack.frames[frame + 1].registers, slot)) {
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(exception_layouts); i++) {
            uint64_t header = value - exception_layouts[i].unwind_header;
            if (read_exception(crash, value, thrown) || read_exception(crash, header, thrown)) {
                return true;
            }
        }
    }
    return false;
}

static bool find_exception(struct crash *crash, struct typed_object *thrown)
{
    uint64_t pointer = crash->thread->thread_pointer;
    const struct mapping *mapping = crash_mapping_at(crash, pointer);
    if (!mapping) {
        return search_thrower(crash, thrown);
    }
    /* Variables lie below the thread pointer where it points at itself, and otherwise above. */
    bool grows_down = follow(crash, pointer) == pointer;
    uint64_t below =
        min_u64(pointer - mapping->start, grows_down ? STATIC_TLS_REACH : CONTROL_BLOCK_REACH);
    uint64_t above =
        min_u64(mapping->end - pointer, grows_down ? CONTROL_BLOCK_REACH : STATIC_TLS_REACH);
    /* A thread's stack is next to them, and has pointers to exceptions that are long gone. */
    uint64_t start = pointer - below;
    const struct stack *stack = &crash->thread->stack;
    for (size_t i = 0; i < stack->count; i++) {
        start = stack->frames[i].sp < pointer ? max_u64(start, stack->frames[i].sp) : start;
    }
    return grows_down ? search_words(crash, start, pointer, false, thrown) ||
                            search_words(crash, pointer, pointer + above, true, thrown) ||
                            search_dynamic_tls(crash, thrown)
                      : search_words(crash, pointer, pointer + above, false, thrown) ||
                            search_words(crash, start, pointer, true, thrown) ||
                            search_dynamic_tls(crash, thrown);
}

/* The mangled name in a type_info, or "". GCC marks a type that is local to a file with a star. */
static const char *type_name(struct crash *crash, uint64_t type)
{
    uint64_t address;
    memory_read_word(crash->target.memory, type + crash->target.arch->encoding.word_size, &address);
    const char *name = crash_read_string(crash, address);
    return name ? name + (name[0] == '*') : "";
}

/* Appends the direct bases of the object. The class of its type_info says how they are listed. */
static void list_bases(struct crash *crash, struct typed_object object, struct typed_object *bases,
                       size_t *count)
{
    struct probe probe = {crash->target.memory, false};
    uint64_t word = crash->target.arch->encoding.word_size;
    const char *form = type_name(crash, probe_word(&probe, probe_word(&probe, object.type) - word));
    uint64_t fields = object.type + 2 * word;
    if (strcmp(form, "N10__cxxabiv120__si_class_type_infoE") == 0 && *count < BASE_CLASS_LIMIT) {
        bases[(*count)++] = (struct typed_object){object.address, probe_word(&probe, fields)};
    } else if (strcmp(form, "N10__cxxabiv121__vmi_class_type_infoE") == 0) {
        uint32_t base_count = probe_u32(&probe, fields + sizeof(uint32_t));
        for (uint64_t i = 0; i < base_count && *count < BASE_CLASS_LIMIT; i++) {
            uint64_t entry = fields + 2 * sizeof(uint32_t) + i * 2 * word;
            uint64_t flags = probe_word(&probe, entry + word);
            uint64_t offset = (uint64_t)sign_extend(flags >> BASE_OFFSET_SHIFT,
                                                    (unsigned)word * 8 - BASE_OFFSET_SHIFT);
            if (flags & BASE_IS_VIRTUAL) {
                offset = probe_word(&probe, probe_word(&probe, object.address) + offset);
            }
            bases[(*count)++] =
                (struct typed_object){object.address + offset, probe_word(&probe, entry)};
        }
    }
}

/* The address of the std::exception within the object, or zero. */
static uint64_t find_standard_base(struct crash *crash, struct typed_object thrown)
{
    struct typed_object classes[BASE_CLASS_LIMIT] = {thrown};
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(type_name(crash, classes[i].type), "St9exception") == 0) {
            return classes[i].address;
        }
        list_bases(crash, classes[i], classes, &count);
    }
    return 0;
}

/* If what() branches, as on whether a string is short, exactly one way must lead to text. */
static const char *read_what(struct crash *crash, uint64_t exception)
{
    enum { WHAT_SLOT = 2 }; /* after the two destructors */
    struct probe probe = {crash->target.memory, false};
    uint64_t vtable = probe_word(&probe, exception);
    uint64_t what =
        probe_word(&probe, vtable + (uint64_t)WHAT_SLOT * crash->target.arch->encoding.word_size);
    struct step step = crash_step(crash, 0);
    struct evaluation_results results;
    if (probe.failed || !evaluate_getter(&step, what, exception, &results)) {
        return NULL;
    }
    const char *message = NULL;
    for (size_t i = 0; i < results.count; i++) {
        const char *text = crash_read_string(crash, results.values[i]);
        if (text && (results.count == 1 || (unsigned char)text[0] >= ' ')) {
            if (message) {
                return NULL;
            }
            message = text;
        }
    }
    return message;
}

static void describe_exception(struct crash *crash, struct typed_object thrown, const char *name)
{
    static const char demangled_prefix[] = "typeinfo name for ";
    CLEANUP(buffer_deinit) struct buffer type = {0};
    demangle_append(&type, arena_printf(crash->arena, "_ZTS%s", name), MANGLING_EVIDENT);
    bool is_demangled = text_starts_with(buffer_string(&type), demangled_prefix);
    crash->cause->type =
        arena_string(crash->arena, is_demangled ? type.items + strlen(demangled_prefix) : name);

    uint64_t exception = find_standard_base(crash, thrown);
    uint64_t text;
    if (exception) {
        crash->cause->message = read_what(crash, exception);
    } else if ((strcmp(name, "PKc") == 0 || strcmp(name, "Pc") == 0 ||
                text_starts_with(name, "NSt7__cxx1112basic_stringIc")) &&
               memory_read_word(crash->target.memory, thrown.address, &text)) {
        crash->cause->message = crash_read_string(crash, text);
    }
}

bool crash_explain_exception(struct crash *crash)
{
    /* A noexcept function ends the process from the personality routine. */
    static const char *const terminators[] = {"_ZSt9terminatev", "__gxx_personality_v0",
                                              "__cxa_throw", "__cxa_rethrow", NULL};
    struct typed_object thrown;
    const char *name = find_exception(crash, &thrown) ? type_name(crash, thrown.type) : "";
    bool terminated = crash_has_frame(crash, terminators);
    struct cause *cause = crash->cause;
    if (*name) {
        describe_exception(crash, thrown, name);
        cause->kind = terminated ? CAUSE_EXCEPTION : CAUSE_ABORT;
    } else if (crash_has_frame(crash, (const char *const[]){"__cxa_pure_virtual", NULL})) {
        cause->kind = CAUSE_FATAL_ERROR;
        cause->message = "pure virtual method called";
    } else if (crash_has_frame(crash, terminators + 1)) {
        cause->kind = CAUSE_EXCEPTION;
    } else if (terminated) {
        cause->kind = CAUSE_FATAL_ERROR;
        cause->message = "std::terminate called";
    }
    return cause->kind != NULL;
}
