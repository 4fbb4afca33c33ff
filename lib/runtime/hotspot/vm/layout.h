/*
 * Where things are in one build of HotSpot, from the tables that libjvm exports for debuggers.
 * Each member is a field's offset, a static's address, a size or a constant, or else LAYOUT_ABSENT.
 */
#pragma once

#include "runtime/layout.h"
#include "target/target.h"

/* Only 64-bit VMs are read. */
enum { WORD = 8 };

struct zgc_layout {
    uint64_t globals, offset_mask, good_mask, weak_bad_mask, load_good_mask;
    uint64_t heap, heap_size, table, page_allocator, page_table, granule_map;
    uint64_t forwarding_size, range, alignment_shift, length, page_forwarding;
};

struct hotspot_layout {
    unsigned release; /* 8, 11, 17... */

    struct {
        uint64_t first, next;         /* a linked list, up to JDK 12 */
        uint64_t list, length, items; /* an array, since */
    } threads;
    struct {
        uint64_t os_thread, os_id, stack_base, stack_size, state, anchor, object;
        uint64_t virtual_object, pending_monitor, waiting_monitor, owner_id, lock_stack;
        uint64_t deoptimizing, in_java, blocked, size;
    } thread;
    struct {
        uint64_t sp, pc, fp, in_wrapper, in_upcall, upcall_data;
    } anchor;
    struct {
        uint64_t object, owner, stack_locker, lock_stack_top, lock_stack_base, hash_shift;
    } monitor;
    struct {
        uint64_t virtual_thread, monitor;
    } waiter;

    struct {
        uint64_t heap, heaps, array_length, array_items;
        uint64_t memory, segment_map, segment_shift, low, high;
        uint64_t block_size, block_used, call_stub_return;
    } code;
    struct {
        uint64_t queue, buffer, limit, end, codelet_size, codelet_name, codelet_opcode;
    } interpreter;
    struct {
        uint64_t header_size, name, size, frame_size, frame_complete, code_begin, code_offset;
        uint64_t data_offset, mutable_data, relocation_size;
    } blob;
    struct {
        uint64_t header_size, method, level, original_pc, stub_offset, immutable_data;
        uint64_t deopt_begin, deopt_handle_begin, deopt_offset, deopt_handle_offset;
        uint64_t positions_offset, dependencies_offset, scopes_begin, scopes_offset;
        uint64_t metadata_offset, oops_offset;
    } nmethod;
    struct {
        uint64_t size, pc, scope;
    } position;
    struct {
        uint64_t narrow_reference;
    } location;

    struct {
        uint64_t size, body, access_flags;
    } method;
    struct {
        uint64_t header_size, size, pool, flags, code_size, name, signature, max_locals;
    } body;
    struct {
        uint64_t header_size, holder, length, source_file, cache;
    } pool;
    struct {
        uint64_t header_size, entries, entry_size, pool_index;
    } cache;
    struct {
        uint64_t name, super, pool, source_file, instance_size, fields, field_count, field_stream;
        uint64_t mirror, state, initializer, being_initialized, initialized;
        uint64_t loader, first_of_loader, next, of_thread;
    } class;
    struct {
        uint64_t length, text, predefined;
    } symbol;

    struct {
        uint64_t collector, oop_base, oop_shift, class_base, class_shift, mark_class_shift, handle;
        uint64_t reserved, collections, in_pause;
    } heap;
    struct {
        uint64_t regions, region_shift, state, evacuating, pinned_evacuating;
    } shenandoah;
    struct {
        uint64_t compressed_oops, compressed_classes, compact_headers, zgc, generational, jvmci;
        uint64_t shenandoah, monitor_table;
    } flag;
    /* JDK 21 to 23 have two: the one with a single generation has names that start with X. */
    struct zgc_layout zgc, old_zgc;
};

/* False, with the reason, for a VM whose tables lack something that every known one has. */
bool hotspot_layout_read(struct hotspot_layout *layout, struct target *target,
                         const struct module *module, struct error *error);
