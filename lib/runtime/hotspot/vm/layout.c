#include "runtime/hotspot/vm/layout.h"

#include "runtime/hotspot/vm/tables.h"
#include "runtime/peek.h"

/* What the tables leave out (frame slots, encodings) is known for these releases only. */
enum { OLDEST_RELEASE = 8, NEWEST_RELEASE = 25 };

#define AT(member) offsetof(struct hotspot_layout, member)
#define MAJOR_VERSION "Abstract_VM_Version::_vm_major_version"
#define SINGLE_CODE_HEAP "CodeCache::_heap"

/* gc/z/vmStructs_z.hpp. `Z` is the letter that the collector's names start with. */
#define ZGC_FIELDS(prefix, Z)                                                                      \
    LAYOUT_OPTIONAL(AT(prefix##zgc.globals), Z "GlobalsForVMStructs::_instance_p"),                \
        LAYOUT_OPTIONAL(AT(prefix##zgc.offset_mask),                                               \
                        Z "GlobalsForVMStructs::_" Z "AddressOffsetMask"),                         \
        LAYOUT_OPTIONAL(AT(prefix##zgc.good_mask),                                                 \
                        Z "GlobalsForVMStructs::_" Z "AddressGoodMask"),                           \
        LAYOUT_OPTIONAL(AT(prefix##zgc.weak_bad_mask),                                             \
                        Z "GlobalsForVMStructs::_" Z "AddressWeakBadMask"),                        \
        LAYOUT_OPTIONAL(AT(prefix##zgc.load_good_mask),                                            \
                        Z "GlobalsForVMStructs::_" Z "PointerLoadGoodMask"),                       \
        LAYOUT_OPTIONAL(AT(prefix##zgc.heap), Z "CollectedHeap::_heap"),                           \
        LAYOUT_OPTIONAL(AT(prefix##zgc.heap_size), "sizeof " Z "Heap"),                            \
        LAYOUT_OPTIONAL(AT(prefix##zgc.table), Z "Heap::_forwarding_table"),                       \
        LAYOUT_OPTIONAL(AT(prefix##zgc.page_allocator), Z "Heap::_page_allocator"),                \
        LAYOUT_OPTIONAL(AT(prefix##zgc.page_table), Z "Heap::_page_table|" Z "Heap::_pagetable"),  \
        LAYOUT_OPTIONAL(AT(prefix##zgc.granule_map),                                               \
                        Z "GranuleMapForForwarding::_map|" Z "AddressRangeMapForPageTable::_map"), \
        LAYOUT_OPTIONAL(AT(prefix##zgc.forwarding_size), "sizeof " Z "Forwarding"),                \
        LAYOUT_OPTIONAL(AT(prefix##zgc.range), Z "Forwarding::_virtual|" Z "Page::_virtual"),      \
        LAYOUT_OPTIONAL(AT(prefix##zgc.alignment_shift), Z "Forwarding::_object_alignment_shift"), \
        LAYOUT_OPTIONAL(AT(prefix##zgc.length), Z "Forwarding::_entries"),                         \
        LAYOUT_OPTIONAL(AT(prefix##zgc.page_forwarding), Z "Page::_forwarding")

/*
 * The files are those of JDK 25. The names were checked against the tables of
 * JDK 8, 11, 17, 21 and 25. Fields move between classes, so many have several.
 */
static const struct layout_field fields[] = {
    /* runtime/threads.hpp, threadSMR.hpp, javaThread.hpp and osThread.hpp */
    LAYOUT_OPTIONAL(AT(threads.first), "Threads::_thread_list"),
    LAYOUT_OPTIONAL(AT(threads.next), "JavaThread::_next"),
    LAYOUT_OPTIONAL(AT(threads.list), "ThreadsSMRSupport::_java_thread_list"),
    LAYOUT_OPTIONAL(AT(threads.length), "ThreadsList::_length"),
    LAYOUT_OPTIONAL(AT(threads.items), "ThreadsList::_threads"),
    LAYOUT_REQUIRED(AT(thread.os_thread), "JavaThread::_osthread|Thread::_osthread"),
    LAYOUT_REQUIRED(AT(thread.os_id), "OSThread::_thread_id"),
    LAYOUT_REQUIRED(AT(thread.stack_base), "JavaThread::_stack_base|Thread::_stack_base"),
    LAYOUT_REQUIRED(AT(thread.stack_size), "JavaThread::_stack_size|Thread::_stack_size"),
    LAYOUT_REQUIRED(AT(thread.state), "JavaThread::_thread_state"),
    LAYOUT_REQUIRED(AT(thread.anchor), "JavaThread::_anchor"),
    LAYOUT_REQUIRED(AT(thread.object), "JavaThread::_threadObj"),
    LAYOUT_OPTIONAL(AT(thread.virtual_object), "JavaThread::_vthread"),
    LAYOUT_REQUIRED(AT(thread.pending_monitor),
                    "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor"),
    LAYOUT_REQUIRED(AT(thread.waiting_monitor),
                    "JavaThread::_current_waiting_monitor|Thread::_current_waiting_monitor"),
    LAYOUT_OPTIONAL(AT(thread.owner_id), "JavaThread::_monitor_owner_id"),
    LAYOUT_OPTIONAL(AT(thread.lock_stack), "JavaThread::_lock_stack"),
    LAYOUT_REQUIRED(AT(thread.deoptimizing), "JavaThread::_vframe_array_head"),
    LAYOUT_REQUIRED(AT(thread.in_java), "const _thread_in_Java"),
    LAYOUT_OPTIONAL(AT(thread.size), "sizeof JavaThread"),
    LAYOUT_OPTIONAL(AT(thread.blocked), "const _thread_blocked"),

    /* runtime/javaFrameAnchor.hpp and javaCalls.hpp; UpcallStub is in code/codeBlob.hpp */
    LAYOUT_REQUIRED(AT(anchor.sp), "JavaFrameAnchor::_last_Java_sp"),
    LAYOUT_REQUIRED(AT(anchor.pc), "JavaFrameAnchor::_last_Java_pc"),
    LAYOUT_REQUIRED(AT(anchor.fp), "JavaFrameAnchor::_last_Java_fp"),
    LAYOUT_REQUIRED(AT(anchor.in_wrapper), "JavaCallWrapper::_anchor"),
    LAYOUT_OPTIONAL(AT(anchor.in_upcall), "UpcallStub::FrameData::jfa"),
    LAYOUT_OPTIONAL(AT(anchor.upcall_data), "UpcallStub::_frame_data_offset"),

    /* runtime/objectMonitor.hpp and lockStack.hpp; oops/markWord.hpp */
    LAYOUT_REQUIRED(AT(monitor.object), "ObjectMonitor::_object"),
    LAYOUT_REQUIRED(AT(monitor.owner), "ObjectMonitor::_owner"),
    LAYOUT_OPTIONAL(AT(monitor.stack_locker), "ObjectMonitor::_stack_locker"),
    LAYOUT_OPTIONAL(AT(monitor.lock_stack_top), "LockStack::_top"),
    LAYOUT_OPTIONAL(AT(monitor.lock_stack_base), "LockStack::_base[0]"),
    LAYOUT_OPTIONAL(AT(monitor.hash_shift), "const markWord::hash_shift"),
    /* Not listed: class ObjectWaiter in runtime/objectMonitor.hpp, JDK 25. */
    LAYOUT_BUILT_IN(AT(waiter.virtual_thread), "ObjectWaiter::_vthread", {24, 24}),
    LAYOUT_BUILT_IN(AT(waiter.monitor), "ObjectWaiter::_monitor", {24, 32}),

    /* code/codeCache.hpp and memory/heap.hpp */
    LAYOUT_OPTIONAL(AT(code.heap), "CodeCache::_heap"),
    LAYOUT_OPTIONAL(AT(code.heaps), "CodeCache::_heaps"),
    LAYOUT_REQUIRED(AT(code.array_length), "GrowableArrayBase::_len|GenericGrowableArray::_len"),
    LAYOUT_REQUIRED(AT(code.array_items), "GrowableArray<int>::_data"),
    LAYOUT_REQUIRED(AT(code.memory), "CodeHeap::_memory"),
    LAYOUT_REQUIRED(AT(code.segment_map), "CodeHeap::_segmap"),
    LAYOUT_REQUIRED(AT(code.segment_shift), "CodeHeap::_log2_segment_size"),
    LAYOUT_REQUIRED(AT(code.low), "VirtualSpace::_low"),
    LAYOUT_REQUIRED(AT(code.high), "VirtualSpace::_high_boundary"),
    LAYOUT_REQUIRED(AT(code.block_size), "sizeof HeapBlock"),
    LAYOUT_REQUIRED(AT(code.block_used), "HeapBlock::Header::_used"),
    LAYOUT_REQUIRED(AT(code.call_stub_return), "StubRoutines::_call_stub_return_address"),

    /* code/stubs.hpp and interpreter/interpreter.hpp */
    LAYOUT_REQUIRED(AT(interpreter.queue), "AbstractInterpreter::_code"),
    LAYOUT_REQUIRED(AT(interpreter.buffer), "StubQueue::_stub_buffer"),
    LAYOUT_REQUIRED(AT(interpreter.limit), "StubQueue::_buffer_limit"),
    LAYOUT_REQUIRED(AT(interpreter.end), "StubQueue::_queue_end"),
    LAYOUT_REQUIRED(AT(interpreter.codelet_size), "InterpreterCodelet::_size"),
    LAYOUT_REQUIRED(AT(interpreter.codelet_name), "InterpreterCodelet::_description"),
    LAYOUT_REQUIRED(AT(interpreter.codelet_opcode), "InterpreterCodelet::_bytecode"),

    /* code/codeBlob.hpp */
    LAYOUT_REQUIRED(AT(blob.header_size), "sizeof CodeBlob"),
    LAYOUT_REQUIRED(AT(blob.name), "CodeBlob::_name"),
    LAYOUT_REQUIRED(AT(blob.size), "CodeBlob::_size"),
    LAYOUT_REQUIRED(AT(blob.frame_size), "CodeBlob::_frame_size"),
    LAYOUT_REQUIRED(AT(blob.frame_complete), "CodeBlob::_frame_complete_offset"),
    LAYOUT_OPTIONAL(AT(blob.code_begin), "CodeBlob::_code_begin"),
    LAYOUT_OPTIONAL(AT(blob.code_offset), "CodeBlob::_code_offset"),
    LAYOUT_REQUIRED(AT(blob.data_offset), "CodeBlob::_data_offset"),
    LAYOUT_OPTIONAL(AT(blob.mutable_data), "CodeBlob::_mutable_data"),
    LAYOUT_OPTIONAL(AT(blob.relocation_size), "CodeBlob::_relocation_size"),

    /* code/nmethod.hpp, pcDesc.hpp and location.hpp */
    LAYOUT_REQUIRED(AT(nmethod.header_size), "sizeof nmethod"),
    LAYOUT_REQUIRED(AT(nmethod.method), "nmethod::_method|CompiledMethod::_method"),
    LAYOUT_REQUIRED(AT(nmethod.level), "nmethod::_comp_level"),
    LAYOUT_REQUIRED(AT(nmethod.original_pc), "nmethod::_orig_pc_offset"),
    LAYOUT_REQUIRED(AT(nmethod.stub_offset), "nmethod::_stub_offset"),
    LAYOUT_OPTIONAL(AT(nmethod.immutable_data), "nmethod::_immutable_data"),
    LAYOUT_OPTIONAL(AT(nmethod.deopt_begin), "CompiledMethod::_deopt_handler_begin"),
    LAYOUT_OPTIONAL(AT(nmethod.deopt_handle_begin), "CompiledMethod::_deopt_mh_handler_begin"),
    LAYOUT_OPTIONAL(AT(nmethod.deopt_offset),
                    "nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset"),
    LAYOUT_OPTIONAL(AT(nmethod.deopt_handle_offset),
                    "nmethod::_deopt_mh_handler_offset|nmethod::_deoptimize_mh_offset"),
    LAYOUT_REQUIRED(AT(nmethod.positions_offset), "nmethod::_scopes_pcs_offset"),
    LAYOUT_OPTIONAL(AT(nmethod.dependencies_offset), "nmethod::_dependencies_offset"),
    LAYOUT_OPTIONAL(AT(nmethod.scopes_begin), "CompiledMethod::_scopes_data_begin"),
    LAYOUT_OPTIONAL(AT(nmethod.scopes_offset), "nmethod::_scopes_data_offset"),
    LAYOUT_OPTIONAL(AT(nmethod.metadata_offset), "nmethod::_metadata_offset"),
    LAYOUT_OPTIONAL(AT(nmethod.oops_offset), "nmethod::_oops_offset"),
    LAYOUT_REQUIRED(AT(position.size), "sizeof PcDesc"),
    LAYOUT_REQUIRED(AT(position.pc), "PcDesc::_pc_offset"),
    LAYOUT_REQUIRED(AT(position.scope), "PcDesc::_scope_decode_offset"),
    LAYOUT_OPTIONAL(AT(location.narrow_reference), "const Location::narrowoop"),

    /* oops/method.hpp, constMethod.hpp and constantPool.hpp */
    LAYOUT_REQUIRED(AT(method.size), "sizeof Method"),
    LAYOUT_REQUIRED(AT(method.body), "Method::_constMethod"),
    LAYOUT_REQUIRED(AT(method.access_flags), "Method::_access_flags"),
    LAYOUT_REQUIRED(AT(body.header_size), "sizeof ConstMethod"),
    LAYOUT_REQUIRED(AT(body.pool), "ConstMethod::_constants"),
    LAYOUT_REQUIRED(AT(body.flags), "ConstMethod::_flags|ConstMethod::_flags._flags"),
    LAYOUT_REQUIRED(AT(body.code_size), "ConstMethod::_code_size"),
    LAYOUT_REQUIRED(AT(body.name), "ConstMethod::_name_index"),
    LAYOUT_REQUIRED(AT(body.signature), "ConstMethod::_signature_index"),
    LAYOUT_REQUIRED(AT(body.max_locals), "ConstMethod::_max_locals"),
    LAYOUT_OPTIONAL(AT(body.size), "ConstMethod::_constMethod_size"),
    LAYOUT_REQUIRED(AT(pool.header_size), "sizeof ConstantPool"),
    LAYOUT_REQUIRED(AT(pool.holder), "ConstantPool::_pool_holder"),
    LAYOUT_REQUIRED(AT(pool.length), "ConstantPool::_length"),
    LAYOUT_OPTIONAL(AT(pool.source_file), "ConstantPool::_source_file_name_index"),

    /* oops/cpCache.hpp, and from JDK 22 resolvedMethodEntry.hpp */
    LAYOUT_OPTIONAL(AT(pool.cache), "ConstantPool::_cache"),
    LAYOUT_OPTIONAL(AT(cache.header_size), "sizeof ConstantPoolCache"),
    LAYOUT_OPTIONAL(AT(cache.entries), "ConstantPoolCache::_resolved_method_entries"),
    LAYOUT_OPTIONAL(AT(cache.entry_size),
                    "sizeof ResolvedMethodEntry|sizeof ConstantPoolCacheEntry"),
    LAYOUT_OPTIONAL(AT(cache.pool_index),
                    "ResolvedMethodEntry::_cpool_index|ConstantPoolCacheEntry::_indices"),

    /* oops/klass.hpp, instanceKlass.hpp and symbol.hpp; classfile/classLoaderData.hpp */
    LAYOUT_REQUIRED(AT(class.name), "Klass::_name"),
    LAYOUT_REQUIRED(AT(class.super), "Klass::_super"),
    LAYOUT_REQUIRED(AT(class.instance_size), "Klass::_layout_helper"),
    LAYOUT_REQUIRED(AT(class.pool), "InstanceKlass::_constants"),
    LAYOUT_OPTIONAL(AT(class.source_file), "InstanceKlass::_source_file_name_index"),
    LAYOUT_OPTIONAL(AT(class.fields), "InstanceKlass::_fields"),
    LAYOUT_OPTIONAL(AT(class.field_count), "InstanceKlass::_java_fields_count"),
    LAYOUT_OPTIONAL(AT(class.field_stream), "InstanceKlass::_fieldinfo_stream"),
    LAYOUT_OPTIONAL(AT(class.mirror), "Klass::_java_mirror"),
    LAYOUT_OPTIONAL(AT(class.loader), "Klass::_class_loader_data"),
    LAYOUT_OPTIONAL(AT(class.next), "Klass::_next_link"),
    LAYOUT_OPTIONAL(AT(class.state), "InstanceKlass::_init_state"),
    LAYOUT_OPTIONAL(AT(class.initializer), "InstanceKlass::_init_thread"),
    LAYOUT_OPTIONAL(AT(class.being_initialized), "const InstanceKlass::being_initialized"),
    LAYOUT_OPTIONAL(AT(class.initialized), "const InstanceKlass::fully_initialized"),
    LAYOUT_OPTIONAL(AT(class.first_of_loader), "ClassLoaderData::_klasses"),
    LAYOUT_OPTIONAL(AT(class.of_thread),
                    "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]"),
    LAYOUT_REQUIRED(AT(symbol.length), "Symbol::_length"),
    LAYOUT_REQUIRED(AT(symbol.text), "Symbol::_body"),
    LAYOUT_OPTIONAL(AT(symbol.predefined), "Symbol::_vm_symbols[0]"),

    /* gc/shared/collectedHeap.hpp; oops/compressedOops.hpp and compressedKlass.hpp */
    LAYOUT_REQUIRED(
        AT(heap.oop_base),
        "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base"),
    LAYOUT_REQUIRED(
        AT(heap.oop_shift),
        "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift"),
    LAYOUT_REQUIRED(AT(heap.class_base),
                    "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|"
                    "Universe::_narrow_klass._base"),
    LAYOUT_REQUIRED(AT(heap.class_shift),
                    "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|"
                    "Universe::_narrow_klass._shift"),
    LAYOUT_OPTIONAL(AT(heap.mark_class_shift), "const markWord::klass_shift"),
    LAYOUT_OPTIONAL(AT(heap.handle), "OopHandle::_obj"),
    LAYOUT_REQUIRED(AT(heap.collector), "Universe::_collectedHeap"),
    LAYOUT_OPTIONAL(AT(heap.reserved), "CollectedHeap::_reserved"),
    LAYOUT_OPTIONAL(AT(heap.collections), "CollectedHeap::_total_collections"),
    LAYOUT_OPTIONAL(AT(heap.in_pause),
                    "CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active"),

    /* gc/shenandoah/shenandoahHeap.hpp and shenandoahHeapRegion.hpp */
    LAYOUT_OPTIONAL(AT(shenandoah.regions), "ShenandoahHeap::_regions"),
    LAYOUT_OPTIONAL(AT(shenandoah.region_shift), "ShenandoahHeapRegion::RegionSizeBytesShift"),
    LAYOUT_OPTIONAL(AT(shenandoah.state), "ShenandoahHeapRegion::_state"),
    LAYOUT_OPTIONAL(AT(shenandoah.evacuating), "const ShenandoahHeapRegion::_cset"),
    LAYOUT_OPTIONAL(AT(shenandoah.pinned_evacuating), "const ShenandoahHeapRegion::_pinned_cset"),

    /* runtime/globals.hpp and gc/shared/gc_globals.hpp */
    LAYOUT_REQUIRED(AT(flag.compressed_oops), "flag UseCompressedOops"),
    LAYOUT_REQUIRED(AT(flag.compressed_classes), "flag UseCompressedClassPointers"),
    LAYOUT_OPTIONAL(AT(flag.compact_headers), "flag UseCompactObjectHeaders"),
    LAYOUT_OPTIONAL(AT(flag.zgc), "flag UseZGC"),
    LAYOUT_OPTIONAL(AT(flag.generational), "flag ZGenerational"),
    LAYOUT_OPTIONAL(AT(flag.jvmci), "flag UseJVMCICompiler"),
    LAYOUT_OPTIONAL(AT(flag.shenandoah), "flag UseShenandoahGC"),
    LAYOUT_OPTIONAL(AT(flag.monitor_table), "flag UseObjectMonitorTable"),

    ZGC_FIELDS(, "Z"),
    ZGC_FIELDS(old_, "X"),
};

/* What the VM may keep in either of two ways, but must keep in one. */
static const char *const alternatives[] = {
    "Threads::_thread_list|ThreadsSMRSupport::_java_thread_list",
    "CodeCache::_heaps|CodeCache::_heap",
    "CodeBlob::_code_offset|CodeBlob::_code_begin",
    ("nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset|"
     "CompiledMethod::_deopt_handler_begin"),
    "nmethod::_immutable_data|nmethod::_dependencies_offset",
    "nmethod::_scopes_data_offset|CompiledMethod::_scopes_data_begin",
    "CodeBlob::_mutable_data|nmethod::_metadata_offset",
    "ConstantPool::_source_file_name_index|InstanceKlass::_source_file_name_index",
    "InstanceKlass::_fieldinfo_stream|InstanceKlass::_fields",
};

/* The tables list ten times as much as is needed. */
static void list_wanted(struct interner *wanted)
{
    hotspot_tables_want(wanted, MAJOR_VERSION);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        hotspot_tables_want(wanted, fields[i].names);
    }
}

/* JDK 8 calls its VM version 25, and is the last with a single code heap. */
static unsigned release_of(struct target *target, struct layout_source tables)
{
    return layout_has(layout_find(tables, SINGLE_CODE_HEAP))
               ? OLDEST_RELEASE
               : (unsigned)peek_unsigned(target->memory, layout_find(tables, MAJOR_VERSION), 4);
}

bool hotspot_layout_read(struct hotspot_layout *layout, struct target *target,
                         const struct module *module, struct error *error)
{
    CLEANUP(layout_names_deinit) struct layout_names names;
    layout_names_init(&names, hotspot_tables_read(target, module, list_wanted));
    layout->release = release_of(target, layout_names_source(&names, 0));
    struct layout_source tables = layout_names_source(&names, layout->release);
    if (!layout_fill(layout, fields, COUNT_OF(fields), tables, error)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(alternatives); i++) {
        struct layout_field either = LAYOUT_REQUIRED(0, alternatives[i]);
        if (!layout_fill(&(uint64_t){0}, &either, 1, tables, error)) {
            return false;
        }
    }
    if (layout->release < OLDEST_RELEASE || layout->release > NEWEST_RELEASE) {
        return error_set(error, "it is JDK %u, and btkit knows JDK %d to %d", layout->release,
                         OLDEST_RELEASE, NEWEST_RELEASE);
    }
    return true;
}
