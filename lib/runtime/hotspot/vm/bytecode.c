#include "runtime/hotspot/vm/bytecode.h"

#include "base/text.h"

/* The Java Virtual Machine Specification, chapter 7. */
enum {
    IRETURN = 0xac,
    RETURN = 0xb1,
    INVOKEVIRTUAL = 0xb6,
    INVOKEINTERFACE = 0xb9,
    INVOKEDYNAMIC = 0xba,
    ATHROW = 0xbf,
    MONITORENTER = 0xc2,
    MONITOREXIT = 0xc3,
    BREAKPOINT = 0xca,
};

/* interpreter/bytecodes.hpp, JDK 8 to 25: fast_invokevfinal and invokehandle are among these. */
enum { FIRST_PRIVATE_CALL = 225, LAST_PRIVATE_CALL = 234 };

/* The VM has rewritten the operand into an index into the pool's cache, in its own byte order. */
static uint64_t called_reference(const struct hotspot *vm, struct probe *probe,
                                 const struct java_method *method, uint64_t operand)
{
    enum { ARRAY_ITEMS = 8 }; /* of an Array of pointer-aligned entries (oops/array.hpp) */
    const struct hotspot_layout *layout = &vm->layout;
    probe->failed |= !layout_has(layout->cache.pool_index) || !layout_has(layout->cache.entry_size);
    uint64_t cache = probe_word(probe, method->pool + layout->pool.cache);
    uint64_t entries = layout_has(layout->cache.entries)
                           ? probe_word(probe, cache + layout->cache.entries) + ARRAY_ITEMS
                           : cache + layout->cache.header_size;
    uint64_t entry = entries + probe_unsigned(probe, operand, 2) * layout->cache.entry_size;
    return probe_unsigned(probe, entry + layout->cache.pool_index, 2);
}

static bool may_be_same(struct hotspot *vm, const char *symbol, const struct java_method *method,
                        uint64_t field)
{
    const char *own = symbol ? hotspot_symbol_at(vm, method, method->body + field) : NULL;
    return !own || strcmp(own, symbol) == 0;
}

bool hotspot_may_call(struct hotspot *vm, const struct java_scope *caller,
                      const struct java_method *callee)
{
    const struct java_method *method = caller->method;
    uint64_t at = method->code + (uint64_t)caller->index;
    struct probe probe = {vm->memory,
                          .failed = method->is_native || caller->index == OFFSET_UNKNOWN};
    uint64_t opcode = probe_unsigned(&probe, at, 1);
    if (opcode < INVOKEVIRTUAL || opcode > INVOKEINTERFACE) {
        return probe.failed || opcode == INVOKEDYNAMIC || opcode == BREAKPOINT ||
               (opcode >= FIRST_PRIVATE_CALL && opcode <= LAST_PRIVATE_CALL);
    }
    /* oops/constantPool.hpp: a method reference and a name and type each hold two 16-bit indices.
     */
    uint64_t slots = method->pool + vm->layout.pool.header_size;
    uint32_t reference =
        probe_u32(&probe, slots + called_reference(vm, &probe, method, at + 1) * WORD);
    uint32_t name_and_type = probe_u32(&probe, slots + (uint64_t)(reference >> 16) * WORD);
    const char *name =
        probe.failed ? NULL : hotspot_pool_symbol(vm, method->pool, name_and_type & UINT16_MAX);
    /* MethodHandle.linkToStatic and its like jump to any method. */
    if (!name || text_starts_with(name, "linkTo")) {
        return true;
    }
    return may_be_same(vm, name, callee, vm->layout.body.name) &&
           may_be_same(vm, hotspot_pool_symbol(vm, method->pool, name_and_type >> 16), callee,
                       vm->layout.body.signature);
}

bool hotspot_may_be_locking(struct hotspot *vm, const struct java_scope *scope, size_t count)
{
    const struct java_method *method = scope->method;
    if (method->is_native || scope->index == OFFSET_UNKNOWN) {
        return false;
    }
    uint64_t at = method->code + (uint64_t)scope->index;
    uint64_t opcode = peek_unsigned(vm->memory, at, 1);
    bool at_an_end =
        scope->index == 0 || opcode == ATHROW || (opcode >= IRETURN && opcode <= RETURN);
    /* The interpreter steps past monitorenter before it takes the lock. */
    return opcode == MONITORENTER || opcode == MONITOREXIT ||
           (scope->index > 0 && peek_unsigned(vm->memory, at - 1, 1) == MONITORENTER) ||
           (method->is_synchronized && count == 1 && at_an_end);
}
