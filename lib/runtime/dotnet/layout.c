#include "runtime/dotnet/layout.h"

#include "runtime/peek.h"

#include <ctype.h>

enum { OLDEST_VERSION = 8, NEWEST_VERSION = 10 };

/* DotNetRuntimeContractDescriptor (docs/design/datacontracts/contract-descriptor.md) */
enum { CONTRACT_TEXT_SIZE = 12, CONTRACT_TEXT = 16, CONTRACT_POINTERS = 32 };
enum { CONTRACT_LIMIT = 1 * MIB, SEARCH_LIMIT = 64 * MIB, VERSION_LIMIT = 32 };

#define AT(member) offsetof(struct dotnet_layout, member)
#define VERSION_MARK "@(#)Version "

/* Read in 8.0.15, 9.0.4 and 10.0.12. */
static const struct layout_field fields[] = {
    /* threads.h */
    LAYOUT_BUILT_IN(AT(first_thread), "ThreadStore.FirstThreadLink", {8, 160}, {10, 88}),
    LAYOUT_BUILT_IN(AT(thread.link), "Thread.LinkNext", {8, 120}, {9, 112}),
    LAYOUT_BUILT_IN(AT(thread.os_id), "Thread.OSId", {8, 312}, {9, 296}),
    LAYOUT_BUILT_IN(AT(thread.object), "Thread.GCHandle", {8, 320}, {9, 304}),
    LAYOUT_BUILT_IN(AT(thread.last_thrown), "Thread.LastThrownObject", {8, 352}, {9, 336}),
    LAYOUT_BUILT_IN(AT(thread.blocking_item), "Thread.DebugBlockingInfo", {8, 1080}, {9, 1032},
                    {10, 672}),
    LAYOUT_BUILT_IN(AT(thread.return_address), "Thread.HijackedReturnAddress", {8, 168}, {9, 152}),
    /* ceeload.h, peimage.h and readytoruninfo.h */
    LAYOUT_BUILT_IN(AT(module.assembly), "Module.PEAssembly", {8, 272}, {9, 280}, {10, 216}),
    LAYOUT_BUILT_IN(AT(module.ready_to_run), "Module.ReadyToRunInfo", {8, 1152}, {9, 1168},
                    {10, 704}),
    LAYOUT_BUILT_IN(AT(module.allocator), "Module.LoaderAllocator", {8, 248}, {10, 176}),
    LAYOUT_BUILT_IN(AT(bundle_place), "PEImage.BundleFileLocation", {8, 40}, {10, 48}),
    LAYOUT_BUILT_IN(AT(loaded_layout), "PEImage.LoadedImageLayout", {8, 120}, {10, 128}),
    LAYOUT_BUILT_IN(AT(entry_point_map), "ReadyToRunInfo.EntryPointToMethodDescMap", {8, 432},
                    {10, 360}),
    /* loaderallocator.hpp, method.hpp and ../inc/patchpointinfo.h */
    LAYOUT_BUILT_IN(AT(call_counting), "LoaderAllocator.CallCountingManager", {8, 2344}, {9, 2664},
                    {10, 1992}),
    LAYOUT_BUILT_IN(AT(method_size), "MethodDesc.!", {8, 8}, {9, 16}),
    LAYOUT_BUILT_IN(AT(dynamic_method_name), "DynamicMethodDesc.MethodName", {8, 24}, {9, 32}),
    LAYOUT_BUILT_IN(AT(patchpoints_size), "PatchpointInfo.!", {8, 32}, {10, 40}),
    LAYOUT_BUILT_IN(AT(patchpoints_count), "PatchpointInfo.LocalCount", {8, 8}, {10, 16}),
};

/* Where the descriptor lacks one, or a dump lacks the descriptor, g_dacTable has its address. */
static const struct global {
    size_t member;
    const char *name;
    uint8_t index[NEWEST_VERSION - OLDEST_VERSION + 1]; /* ../inc/dacvars.h, by version */
} globals[] = {
    {AT(range_map), "globals.ExecutionManagerCodeRangeMapAddress", {0, 0, 0}},
    {AT(thread_store), "globals.ThreadStore", {16, 16, 15}},
    {AT(sync_table), "globals.SyncTableEntries", {79, 82, 78}},
};

static bool take_version(struct bytes data, struct buffer *value)
{
    const uint8_t *mark =
        data.data ? memmem(data.data, data.size, VERSION_MARK, strlen(VERSION_MARK)) : NULL;
    if (!mark) {
        return false;
    }
    for (const uint8_t *next = mark + strlen(VERSION_MARK);
         next < data.data + data.size && isgraph(*next) && value->count < VERSION_LIMIT; next++) {
        buffer_append(value, next, 1);
    }
    return true;
}

/* Reuses a small buffer, since faulting in a large one takes longer than the search. */
static bool search_version(struct memory *memory, struct extent data, struct buffer *value)
{
    uint8_t part[4 * MEMORY_PAGE_SIZE];
    for (uint64_t done = 0; done < data.size; done += sizeof(part) - MEMORY_PAGE_SIZE) {
        size_t size = memory_read_prefix(memory, data.address + done, part,
                                         min_u64(data.size - done, sizeof(part)));
        const uint8_t *mark = memmem(part, size, VERSION_MARK, strlen(VERSION_MARK));
        if (mark && mark < part + sizeof(part) - MEMORY_PAGE_SIZE) {
            return take_version((struct bytes){mark, (size_t)(part + size - mark)}, value);
        }
    }
    return false;
}

/* The text is in the library's initialized data. A small dump may have it only in the file. */
static void find_version(struct target *target, const struct module *module, UNUSED void *context,
                         struct buffer *value)
{
    const struct mappings *mappings = &target->snapshot->mappings;
    for (size_t i = 0; i < mappings->count; i++) {
        const struct mapping *mapping = &mappings->items[i];
        struct extent data = {mapping->start, min_u64(mapping->end - mapping->start, SEARCH_LIMIT)};
        if (mapping->start >= module->start && mapping->start < module->end && mapping->path &&
            (mapping->flags & MAPPING_WRITE) && search_version(target->source, data, value)) {
            return;
        }
    }
    struct object *object = target_open_module(target, module);
    if (object) {
        take_version(object->contents, value);
    }
}

/*
 * The number after "Outer":{ ... "Inner": in the descriptor's JSON, which has no white space. It is
 * alone, or first in an array. `name` is "Outer.Inner".
 */
static uint64_t contract_number(const char *text, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer key = {0};
    int outer = (int)strcspn(name, ".");
    buffer_printf(&key, "\"%.*s\":{", outer, name);
    const char *object = strstr(text, buffer_string(&key));
    key.count = 0;
    buffer_printf(&key, "\"%s\":", name + outer + 1);
    const char *member =
        object ? memmem(object + 1, strcspn(object + 1, "}"), key.items, key.count) : NULL;
    if (!member) {
        return LAYOUT_ABSENT;
    }
    member += key.count + strspn(member + key.count, "[");
    return isdigit((unsigned char)*member) ? strtoull(member, NULL, 10) : LAYOUT_ABSENT;
}

static void find_contract(struct target *target, UNUSED const struct module *module, void *context,
                          struct buffer *value)
{
    uint64_t descriptor = *(const uint64_t *)context;
    struct memory *memory = target->unrecorded;
    size_t size =
        min_u64(peek_unsigned(memory, descriptor + CONTRACT_TEXT_SIZE, 4), CONTRACT_LIMIT);
    AUTO_FREE char *text = allocate_zeroed(size + 1, 1);
    memory_read_prefix(memory, peek_word(memory, descriptor + CONTRACT_TEXT), text, size);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uint64_t offset = contract_number(text, fields[i].names);
        if (layout_has(offset)) {
            layout_names_append(value, fields[i].names, offset);
        }
    }
    uint64_t pointers = peek_word(memory, descriptor + CONTRACT_POINTERS);
    for (size_t i = 0; i < COUNT_OF(globals); i++) {
        uint64_t index = contract_number(text, globals[i].name);
        uint64_t address =
            layout_has(index) ? peek_word(memory, pointers + index * POINTER_SIZE) : 0;
        if (address != 0) {
            layout_names_append(value, globals[i].name, address);
        }
    }
}

static bool read_version(struct dotnet_layout *layout, struct target *target,
                         const struct module *module, struct error *error)
{
    struct bytes fact = target_fact(target, module, "dotnet.version", find_version, NULL);
    if (fact.size == 0 || fact.size > VERSION_LIMIT) {
        return error_set(error, "it does not give its version");
    }
    char text[VERSION_LIMIT + 1] = {0};
    memcpy(text, fact.data, fact.size);
    layout->version = (unsigned)strtoul(text, NULL, 10);
    if (layout->version < OLDEST_VERSION || layout->version > NEWEST_VERSION) {
        return error_set(error, "its version is %s, and btkit knows %d to %d", text, OLDEST_VERSION,
                         NEWEST_VERSION);
    }
    return true;
}

bool dotnet_layout_read(struct dotnet_layout *layout, struct target *target,
                        const struct module *module, struct error *error)
{
    if (strcmp(target->arch->name, "x86_64") != 0) {
        return error_set(error, "its frames on %s are unknown", target->arch->name);
    }
    if (!read_version(layout, target, module, error)) {
        return false;
    }
    uint64_t table = target_exported_symbol(target, module, "g_dacTable");
    uint64_t descriptor = target_exported_symbol(target, module, "DotNetRuntimeContractDescriptor");
    CLEANUP(layout_names_deinit) struct layout_names names = {0};
    layout_names_init(&names,
                      target_fact(target, module, "dotnet.contract", find_contract, &descriptor));
    struct layout_source source = layout_names_source(&names, layout->version);
    for (size_t i = 0; i < COUNT_OF(globals); i++) {
        const struct global *global = &globals[i];
        uint64_t *member = (uint64_t *)(void *)((char *)layout + global->member);
        uint64_t index = global->index[layout->version - OLDEST_VERSION];
        *member = layout_find(source, global->name);
        if (!layout_has(*member)) {
            *member = peek_word(target->memory, table + index * POINTER_SIZE);
        }
    }
    if (layout->range_map < module->start || layout->range_map >= module->end) {
        return error_set(error, "its map of code cannot be found");
    }
    return layout_fill(layout, fields, COUNT_OF(fields), source, error);
}
