/* Which of the JIT compiler's tiers made a body of code (codeversion.h and callcounting.h, 8 to
 * 10). */
#include "runtime/dotnet/dotnet.h"

enum { METHOD_IS_TIERED = 0x8000, METHOD_HAS_ENTRY_SLOT = 0x08, METHOD_HAS_OVERRIDES = 0x10 };
enum { INSTANCE_SIZE = 24, OVERRIDES_SIZE = 16, METHOD_CODE_DATA = 8 };
/* MethodDescVersioningState, NativeCodeVersionNode and CallCountingInfo */
enum { STATE_METHOD = 0, STATE_FIRST_NODE = 16 };
enum { NODE_CODE = 0, NODE_METHOD = 8, NODE_NEXT = 24, NODE_TIER = 36, NODE_LIMIT = 256 };
enum { COUNTING_METHOD = 8, COUNTING_STAGE = 26, STAGE_IS_DISABLED = 4 };
/* SHash (../inc/shash.h) */
enum { HASH_SIZE = 8, HASH_MAXIMUM = 20, HASH_PROBE_LIMIT = 256 };
/* .NET 8 has the states in a table of the domain: ceeload.h, assembly.hpp and appdomain.hpp. */
enum { MODULE_8_ASSEMBLY = 296, ASSEMBLY_8_DOMAIN = 0, DOMAIN_8_STATES = 2520 };

/* The entry that has `method` at `offset`, or zero. Fails if this is no such table. */
static uint64_t find_entry(struct probe *probe, uint64_t table, uint64_t method, uint64_t offset)
{
    uint64_t slots = probe_word(probe, table);
    uint64_t size = probe_u32(probe, table + HASH_SIZE);
    probe->failed |= size == 1 || probe_u32(probe, table + HASH_MAXIMUM) != size * 3 / 4;
    uint64_t hash = (uint32_t)method;
    for (uint64_t tries = 0; size > 0 && !probe->failed; tries++) {
        uint64_t index = (hash + tries * (hash % (size - 1) + 1)) % size;
        uint64_t entry = probe_word(probe, slots + index * POINTER_SIZE);
        bool was_deleted = entry == UINT64_MAX;
        if (entry == 0 || (!was_deleted && probe_word(probe, entry + offset) == method)) {
            return entry;
        }
        probe->failed |= tries == HASH_PROBE_LIMIT;
    }
    return 0;
}

/* The compiler may optimize a method's first body at once. Its calls are then never counted. */
static const char *first_tier(const struct dotnet *dotnet, struct probe *probe, uint64_t method,
                              uint64_t module)
{
    const struct dotnet_layout *layout = &dotnet->layout;
    uint64_t allocator = probe_word(probe, module + layout->module.allocator);
    uint64_t table = probe_word(probe, allocator + layout->call_counting);
    uint64_t entry = find_entry(probe, table, method, COUNTING_METHOD);
    return entry != 0 && probe_unsigned(probe, entry + COUNTING_STAGE, 1) == STAGE_IS_DISABLED
               ? NULL
               : "tier-0";
}

static uint64_t find_versions(const struct dotnet *dotnet, struct probe *probe, uint64_t method,
                              uint64_t module)
{
    if (dotnet->layout.version > 8) {
        return probe_word(probe, probe_word(probe, method + METHOD_CODE_DATA));
    }
    uint64_t assembly = probe_word(probe, module + MODULE_8_ASSEMBLY);
    uint64_t domain = probe_word(probe, assembly + ASSEMBLY_8_DOMAIN);
    return find_entry(probe, domain + DOMAIN_8_STATES, method, STATE_METHOD);
}

static const char *later_tier(struct probe *probe, uint64_t versions,
                              const struct dotnet_position *position)
{
    static const char *const tiers[] = {
        "tier-0", "tier-1", "tier-1-osr", NULL, "tier-0-instrumented", "tier-1-instrumented"};
    uint64_t node = probe_word(probe, versions + STATE_FIRST_NODE);
    for (size_t count = 0; node != 0 && count < NODE_LIMIT; count++) {
        if (probe_word(probe, node + NODE_CODE) == position->method_start &&
            probe_word(probe, node + NODE_METHOD) == position->method) {
            uint32_t tier = probe_u32(probe, node + NODE_TIER);
            return tier < COUNT_OF(tiers) ? tiers[tier] : NULL;
        }
        node = probe_word(probe, node + NODE_NEXT);
    }
    return NULL;
}

const char *dotnet_jit_tier(const struct dotnet *dotnet, const struct dotnet_position *position,
                            uint64_t type)
{
    struct probe probe = {.memory = dotnet->target->memory};
    uint64_t method = position->method;
    if (!(probe_unsigned(&probe, method, 2) & METHOD_IS_TIERED)) {
        return TIER_JIT;
    }
    /* The address of its first body follows the MethodDesc and its optional parts. */
    uint64_t flags = probe_unsigned(&probe, method + METHOD_FLAGS, 2);
    uint64_t first = method + dotnet->layout.method_size +
                     ((flags & METHOD_KIND_MASK) == METHOD_IS_INSTANCE ? INSTANCE_SIZE : 0) +
                     (flags & METHOD_HAS_ENTRY_SLOT ? POINTER_SIZE : 0) +
                     (flags & METHOD_HAS_OVERRIDES ? OVERRIDES_SIZE : 0);
    uint64_t module = probe_word(&probe, type + TYPE_MODULE);
    const char *tier =
        probe_word(&probe, first) == position->method_start
            ? first_tier(dotnet, &probe, method, module)
            : later_tier(&probe, find_versions(dotnet, &probe, method, module), position);
    return tier && !probe.failed ? tier : TIER_JIT;
}
