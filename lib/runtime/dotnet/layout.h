/*
 * Where CoreCLR keeps things on x86-64. From .NET 9 on, its contract descriptor lists some of them;
 * the rest are built in. File names are relative to src/coreclr/vm in dotnet/runtime.
 */
#pragma once

#include "runtime/layout.h"
#include "target/target.h"

enum { POINTER_SIZE = 8 };

/* What differs between releases. */
struct dotnet_layout {
    uint64_t first_thread;
    struct {
        uint64_t link, os_id, object, last_thrown, blocking_item, return_address;
    } thread;
    struct {
        uint64_t assembly, ready_to_run, allocator;
    } module;
    uint64_t loaded_layout, bundle_place, entry_point_map;
    uint64_t method_size, dynamic_method_name, call_counting;
    uint64_t patchpoints_size, patchpoints_count;

    unsigned version;
    /* Addresses of the runtime's variables. */
    uint64_t range_map, thread_store, sync_table;
};

bool dotnet_layout_read(struct dotnet_layout *layout, struct target *target,
                        const struct module *module, struct error *error);
