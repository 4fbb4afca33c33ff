#include "capture/kernel_symbols.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>

/* The file gives no sizes, and what follows a module's last function may belong to nothing. */
enum { FUNCTION_SIZE_LIMIT = 128 * KIB };

struct kernel_symbol {
    uint64_t address;
    struct kernel_frame frame; /* with no function, it only ends the symbol before it */
};

/* ADDRESS TYPE NAME, then perhaps a tab and [MODULE]. */
static void add_line(struct kernel_symbols *symbols, char *line)
{
    struct kernel_symbol symbol = {.address = strtoull(line, &line, 16)};
    if (symbol.address == 0 || line[0] != ' ' || !line[1] || line[2] != ' ') {
        return;
    }
    char *name = line + strlen(" T ");
    char *module = strchr(name, '\t');
    if (module && module[1] == '[') {
        module[0] = module[strcspn(module, "]")] = '\0';
        symbol.frame.module = module + strlen("\t[");
    }
    bool is_code = strchr("TtWw", line[1]) && strcmp(name, "_etext") != 0;
    symbol.frame =
        is_code ? (struct kernel_frame){name, symbol.frame.module} : (struct kernel_frame){0};
    VECTOR_PUSH(&symbols->list, symbol);
}

bool kernel_symbols_load(struct kernel_symbols *symbols, const char *path)
{
    symbols->list.count = 0;
    if (!file_read_at(AT_FDCWD, path, &symbols->text)) {
        return false;
    }
    buffer_string(&symbols->text);
    for (char *rest = symbols->text.items; rest;) {
        char *line = rest;
        rest = strchr(line, '\n');
        if (rest) {
            *rest++ = '\0';
        }
        add_line(symbols, line);
    }
    VECTOR_SORT_BY_KEY(&symbols->list);
    return symbols->list.count > 0;
}

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
    buffer_deinit(&symbols->text);
    VECTOR_DEINIT(&symbols->list);
}

uint64_t kernel_symbols_address_of(const struct kernel_symbols *symbols, const char *name)
{
    for (size_t i = 0; i < symbols->list.count; i++) {
        if (text_equal(symbols->list.items[i].frame.function, name)) {
            return symbols->list.items[i].address;
        }
    }
    return 0;
}

static struct kernel_frame frame_at(const struct kernel_symbols *symbols, uint64_t address)
{
    const struct kernel_symbol *list = symbols->list.items;
    size_t below = count_at_or_below(list, symbols->list.count, sizeof(*list), address);
    if (below == 0 || address - list[below - 1].address > FUNCTION_SIZE_LIMIT) {
        return (struct kernel_frame){0};
    }
    /* Of several names the kernel's own traces use the first, which may be a link-time alias. */
    struct kernel_frame frame = list[below - 1].frame;
    for (; below > 1 && list[below - 2].address == list[below - 1].address; below--) {
        const char *name = list[below - 2].frame.function;
        frame = name && !text_starts_with(name, "__pi_") ? list[below - 2].frame : frame;
    }
    return frame;
}

struct kernel_frame kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t pc,
                                        bool is_return_address)
{
    struct kernel_frame frame = frame_at(symbols, pc - is_return_address);
    /* No call is in the padding before a function: a retpoline has put its entry on the stack. */
    bool is_padding = frame.function && (text_starts_with(frame.function, "__pfx_") ||
                                         text_starts_with(frame.function, "__cfi_"));
    return is_padding ? frame_at(symbols, pc) : frame;
}

/* The kernel's entries for interrupts and faults, on x86 and on AArch64. */
static bool is_interrupt(struct kernel_frame frame)
{
    return frame.function &&
           (text_starts_with(frame.function, "asm_") || text_starts_with(frame.function, "el1h_"));
}

struct kernel_stack kernel_stack_of(struct cursor addresses, kernel_frame_namer *name,
                                    void *context, struct arena *arena)
{
    struct kernel_frame *frames =
        ARENA_NEW(arena, struct kernel_frame, cursor_left(&addresses) / sizeof(uint64_t));
    size_t count = 0;
    while (cursor_left(&addresses) >= sizeof(uint64_t)) {
        const struct kernel_frame *inner = count > 0 ? &frames[count - 1] : NULL;
        struct kernel_frame frame =
            name(context, cursor_u64(&addresses), inner && !is_interrupt(*inner));
        if (frame.function || !inner || inner->function || inner->module != frame.module) {
            frames[count++] = frame;
        }
    }
    return (struct kernel_stack){.frames = frames, .count = count};
}
