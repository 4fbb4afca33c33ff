#include "runtime/native.h"

#include "base/text.h"
#include "object/symbols.h"

/* In glibc and in musl. */
enum { CONDITION_SIZE = 48 };

const struct module *native_next_runtime(struct target *target, const struct module *previous,
                                         const char *prefix, const char *symbol)
{
    size_t first = previous ? (size_t)(previous - target->snapshot->modules.items) + 1 : 0;
    for (size_t i = first; i < target->snapshot->modules.count; i++) {
        const struct module *module = &target->snapshot->modules.items[i];
        bool likely =
            (module->flags & MODULE_MAIN) || text_starts_with(text_base_name(module->path), prefix);
        if (likely && target_exported_symbol(target, module, symbol)) {
            return module;
        }
    }
    return NULL;
}

const struct module *native_find_runtime(struct target *target, const char *prefix,
                                         const char *symbol)
{
    return native_next_runtime(target, NULL, prefix, symbol);
}

const struct module *native_executable(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        if (snapshot->modules.items[i].flags & MODULE_MAIN) {
            return &snapshot->modules.items[i];
        }
    }
    return NULL;
}

static bool object_defines(struct object *object, const char *name, struct object_symbol *symbol)
{
    return object && symbols_find_name(object, name, symbol);
}

static void find_table_symbol(struct target *target, const struct module *module, void *name,
                              struct buffer *value)
{
    struct object *object = target_open_module(target, module);
    struct object_symbol symbol;
    if (object_defines(object, name, &symbol) ||
        (object && !object->format->has_section(object, ".symtab") &&
         object_defines(target_open_debug(target, module), name, &symbol))) {
        fact_append_u64(value, symbol.address + module->bias);
    }
}

uint64_t native_table_symbol(struct target *target, const struct module *module, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer key = {0};
    buffer_printf(&key, "symbol:%s", name);
    struct cursor value = cursor_over(
        target_fact(target, module, buffer_string(&key), find_table_symbol, without_const(name)),
        LITTLE_ENDIAN_64);
    return cursor_u64(&value);
}

void native_frames_only(struct target *target, const char *language, const struct module *module,
                        const char *reason)
{
    notices_add(target->notices, "cannot read %s frames in %s: %s; showing native frames only",
                language, module->path, reason);
}

size_t native_frame_holding(const struct stack *stack, size_t start, uint64_t address)
{
    for (size_t i = start; i + 1 < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        /* Across a signal frame, sp may leap from one stack to another. */
        if (!(frame->flags & FRAME_SIGNAL) && frame[0].sp <= address && address < frame[1].sp) {
            return frame[1].flags & FRAME_AFTER_GAP ? i + 1 : i;
        }
    }
    return stack->count;
}

bool native_is_in_futex(const struct thread *thread)
{
    /* A stop turns a wait with a time limit into restart_syscall, with the same arguments. */
    return thread->syscall && (text_starts_with(thread->syscall, "futex") ||
                               strcmp(thread->syscall, "restart_syscall") == 0);
}

bool native_waits_on_condition(const struct thread *thread, uint64_t condition)
{
    return condition != 0 && native_is_in_futex(thread) &&
           thread->syscall_arguments[0] - condition < CONDITION_SIZE;
}
