/*
 * glibc keeps the text of a failed assertion, or of a failed check of its own, for debuggers.
 * `__abort_msg` points at a fresh mapping: its size in 32 bits, then the text (glibc 2.36,
 * include/stdlib.h).
 */
#include "cause/crash.h"

#include "base/text.h"

enum { DATA_SEARCH_LIMIT = 16 * MIB, MESSAGE_MAPPING_LIMIT = MIB };

static char *message_at(struct crash *crash, uint64_t address)
{
    uint64_t size;
    const struct mapping *mapping = crash_mapping_at(crash, address);
    if (address % MEMORY_PAGE_SIZE != 0 || !mapping || mapping->path ||
        !memory_read_unsigned(crash->target.memory, address, sizeof(uint32_t), &size) ||
        size == 0 || size % MEMORY_PAGE_SIZE != 0 || size > MESSAGE_MAPPING_LIMIT) {
        return NULL;
    }
    char *text = crash_read_string(crash, address + sizeof(uint32_t));
    return text && (text_ends_with(text, "\n") || strlen(text) > CAUSE_MESSAGE_LIMIT) ? text : NULL;
}

/* A static program has no dynamic symbols, and perhaps no others. Its data holds the pointer. */
static char *search_data(struct crash *crash, const struct module *module)
{
    uint64_t budget = DATA_SEARCH_LIMIT;
    /* The C library is linked last, so its variables come last. */
    for (uint64_t page = align_down(module->end - 1, MEMORY_PAGE_SIZE);
         page > module->start && budget > 0; page -= MEMORY_PAGE_SIZE, budget -= MEMORY_PAGE_SIZE) {
        if (!crash_allows(crash, page, MAPPING_WRITE)) {
            continue;
        }
        uint8_t bytes[MEMORY_PAGE_SIZE];
        struct cursor words = memory_cursor(crash->target.memory, page, bytes, sizeof(bytes));
        while (cursor_more(&words)) {
            uint64_t word = cursor_word(&words);
            char *text = word != 0 && word % MEMORY_PAGE_SIZE == 0 ? message_at(crash, word) : NULL;
            if (text) {
                return text;
            }
        }
    }
    return NULL;
}

static char *find_message(struct crash *crash)
{
    /* The C library is what raised the signal, on i386 by way of the vDSO. */
    const struct snapshot *snapshot = crash->target.snapshot;
    const struct module *module = snapshot_find_module(snapshot, crash->stack.frames[0].pc);
    if (module && (module->flags & MODULE_IN_MEMORY) && crash->stack.count > 1) {
        module = snapshot_find_module(snapshot, crash->stack.frames[1].pc);
    }
    if (!module) {
        return NULL;
    }
    uint64_t variable = target_exported_symbol(&crash->target, module, "__abort_msg");
    uint64_t address;
    if (variable) {
        return memory_read_word(crash->target.memory, variable, &address)
                   ? message_at(crash, address)
                   : NULL;
    }
    return module->flags & MODULE_MAIN ? search_data(crash, module) : NULL;
}

static const char *kind_of_message(const char *message)
{
    /* From glibc 2.36, malloc/malloc.c and debug/. */
    static const struct {
        const char *start, *kind;
    } kinds[] = {
        {"*** stack smashing detected", CAUSE_STACK_SMASHING},
        {"*** buffer overflow detected", CAUSE_BUFFER_OVERFLOW},
        {"malloc(", CAUSE_HEAP_CORRUPTION},
        {"malloc_", CAUSE_HEAP_CORRUPTION},
        {"free(", CAUSE_HEAP_CORRUPTION},
        {"realloc(", CAUSE_HEAP_CORRUPTION},
        {"double free", CAUSE_HEAP_CORRUPTION},
        {"corrupted ", CAUSE_HEAP_CORRUPTION},
        {"munmap_chunk(", CAUSE_HEAP_CORRUPTION},
        {"mremap_chunk(", CAUSE_HEAP_CORRUPTION},
        {"invalid fastbin", CAUSE_HEAP_CORRUPTION},
        {"invalid chunk", CAUSE_HEAP_CORRUPTION},
        {"tcache_", CAUSE_HEAP_CORRUPTION},
        {"Fatal glibc error: malloc", CAUSE_HEAP_CORRUPTION},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (text_starts_with(message, kinds[i].start)) {
            return kinds[i].kind;
        }
    }
    return strstr(message, "Assertion `") ? CAUSE_ASSERTION : NULL;
}

bool crash_explain_libc_abort(struct crash *crash)
{
    /* glibc translates the message; musl, macOS and the C++ libraries only print theirs. */
    static const char *const assertions[] = {"__assert_fail",
                                             "__assert_perror_fail",
                                             "__assert_rtn",
                                             "_ZSt21__glibcxx_assert_failPKciS0_S0_",
                                             "_ZNSt3__122__libcpp_verbose_abortEPKcz",
                                             NULL};
    struct cause *cause = crash->cause;
    cause->message = find_message(crash);
    cause->kind = cause->message ? kind_of_message(cause->message) : NULL;
    if (!cause->kind && crash_has_frame(crash, assertions)) {
        cause->kind = CAUSE_ASSERTION;
    } else if (!cause->kind && cause->message) {
        cause->kind = CAUSE_FATAL_ERROR;
    }
    return cause->kind != NULL;
}
