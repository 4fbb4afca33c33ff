#include "runtime/hotspot/vm/layout.h"

#include "runtime/hotspot/vm/tables.h"

#include <stdio.h>

/* What the tables leave out (frame slots, encodings) is known for these releases only. */
enum { OLDEST_RELEASE = 8, NEWEST_RELEASE = 25 };

enum { NAMES_LIMIT = 128 };
enum need { OPTIONAL, REQUIRED };

#define AT(member) offsetof(struct hotspot_layout, member)

/* Fields move between classes from release to release, so most have several names. */
static const struct {
    size_t member;
    enum need need;
    const char *names;
} members[] = {
    {AT(major_version), REQUIRED, "Abstract_VM_Version::_vm_major_version"},

    {AT(threads.first), OPTIONAL, "Threads::_thread_list"},
    {AT(threads.next), OPTIONAL, "JavaThread::_next"},
    {AT(threads.list), OPTIONAL, "ThreadsSMRSupport::_java_thread_list"},
    {AT(threads.length), OPTIONAL, "ThreadsList::_length"},
    {AT(threads.items), OPTIONAL, "ThreadsList::_threads"},
    {AT(thread.os_thread), REQUIRED, "JavaThread::_osthread|Thread::_osthread"},
    {AT(thread.os_id), REQUIRED, "OSThread::_thread_id"},
    {AT(thread.stack_base), REQUIRED, "JavaThread::_stack_base|Thread::_stack_base"},
    {AT(thread.stack_size), REQUIRED, "JavaThread::_stack_size|Thread::_stack_size"},
    {AT(thread.state), REQUIRED, "JavaThread::_thread_state"},
    {AT(thread.anchor), REQUIRED, "JavaThread::_anchor"},
    {AT(thread.object), REQUIRED, "JavaThread::_threadObj"},
    {AT(thread.virtual_object), OPTIONAL, "JavaThread::_vthread"},
    {AT(thread.pending_monitor), REQUIRED,
     "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor"},
    {AT(thread.waiting_monitor), REQUIRED,
     "JavaThread::_current_waiting_monitor|Thread::_current_waiting_monitor"},
    {AT(thread.owner_id), OPTIONAL, "JavaThread::_monitor_owner_id"},
    {AT(thread.lock_stack), OPTIONAL, "JavaThread::_lock_stack"},
    {AT(thread.deoptimizing), REQUIRED, "JavaThread::_vframe_array_head"},
    {AT(thread.in_java), REQUIRED, "const _thread_in_Java"},
    {AT(anchor.sp), REQUIRED, "JavaFrameAnchor::_last_Java_sp"},
    {AT(anchor.pc), REQUIRED, "JavaFrameAnchor::_last_Java_pc"},
    {AT(anchor.fp), REQUIRED, "JavaFrameAnchor::_last_Java_fp"},
    {AT(anchor.in_wrapper), REQUIRED, "JavaCallWrapper::_anchor"},
    {AT(anchor.in_upcall), OPTIONAL, "UpcallStub::FrameData::jfa"},
    {AT(anchor.upcall_data), OPTIONAL, "UpcallStub::_frame_data_offset"},
    {AT(monitor.object), REQUIRED, "ObjectMonitor::_object"},
    {AT(monitor.owner), REQUIRED, "ObjectMonitor::_owner"},
    {AT(monitor.stack_locker), OPTIONAL, "ObjectMonitor::_stack_locker"},
    {AT(monitor.lock_stack_top), OPTIONAL, "LockStack::_top"},
    {AT(monitor.lock_stack_base), OPTIONAL, "LockStack::_base[0]"},

    {AT(code.heap), OPTIONAL, "CodeCache::_heap"},
    {AT(code.heaps), OPTIONAL, "CodeCache::_heaps"},
    {AT(code.array_length), REQUIRED, "GrowableArrayBase::_len|GenericGrowableArray::_len"},
    {AT(code.array_items), REQUIRED, "GrowableArray<int>::_data"},
    {AT(code.memory), REQUIRED, "CodeHeap::_memory"},
    {AT(code.segment_map), REQUIRED, "CodeHeap::_segmap"},
    {AT(code.segment_shift), REQUIRED, "CodeHeap::_log2_segment_size"},
    {AT(code.low), REQUIRED, "VirtualSpace::_low"},
    {AT(code.high), REQUIRED, "VirtualSpace::_high_boundary"},
    {AT(code.block_size), REQUIRED, "sizeof HeapBlock"},
    {AT(code.block_used), REQUIRED, "HeapBlock::Header::_used"},
    {AT(code.call_stub_return), REQUIRED, "StubRoutines::_call_stub_return_address"},
    {AT(interpreter.queue), REQUIRED, "AbstractInterpreter::_code"},
    {AT(interpreter.buffer), REQUIRED, "StubQueue::_stub_buffer"},
    {AT(interpreter.limit), REQUIRED, "StubQueue::_buffer_limit"},
    {AT(interpreter.end), REQUIRED, "StubQueue::_queue_end"},
    {AT(interpreter.codelet_size), REQUIRED, "InterpreterCodelet::_size"},
    {AT(interpreter.codelet_name), REQUIRED, "InterpreterCodelet::_description"},
    {AT(interpreter.codelet_opcode), REQUIRED, "InterpreterCodelet::_bytecode"},
    {AT(blob.header_size), REQUIRED, "sizeof CodeBlob"},
    {AT(blob.name), REQUIRED, "CodeBlob::_name"},
    {AT(blob.size), REQUIRED, "CodeBlob::_size"},
    {AT(blob.frame_size), REQUIRED, "CodeBlob::_frame_size"},
    {AT(blob.frame_complete), REQUIRED, "CodeBlob::_frame_complete_offset"},
    {AT(blob.code_begin), OPTIONAL, "CodeBlob::_code_begin"},
    {AT(blob.code_offset), OPTIONAL, "CodeBlob::_code_offset"},
    {AT(blob.data_offset), REQUIRED, "CodeBlob::_data_offset"},
    {AT(blob.mutable_data), OPTIONAL, "CodeBlob::_mutable_data"},
    {AT(blob.relocation_size), OPTIONAL, "CodeBlob::_relocation_size"},
    {AT(nmethod.header_size), REQUIRED, "sizeof nmethod"},
    {AT(nmethod.method), REQUIRED, "nmethod::_method|CompiledMethod::_method"},
    {AT(nmethod.level), REQUIRED, "nmethod::_comp_level"},
    {AT(nmethod.original_pc), REQUIRED, "nmethod::_orig_pc_offset"},
    {AT(nmethod.stub_offset), REQUIRED, "nmethod::_stub_offset"},
    {AT(nmethod.immutable_data), OPTIONAL, "nmethod::_immutable_data"},
    {AT(nmethod.deopt_begin), OPTIONAL, "CompiledMethod::_deopt_handler_begin"},
    {AT(nmethod.deopt_handle_begin), OPTIONAL, "CompiledMethod::_deopt_mh_handler_begin"},
    {AT(nmethod.deopt_offset), OPTIONAL,
     "nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset"},
    {AT(nmethod.deopt_handle_offset), OPTIONAL,
     "nmethod::_deopt_mh_handler_offset|nmethod::_deoptimize_mh_offset"},
    {AT(nmethod.positions_offset), REQUIRED, "nmethod::_scopes_pcs_offset"},
    {AT(nmethod.dependencies_offset), OPTIONAL, "nmethod::_dependencies_offset"},
    {AT(nmethod.scopes_begin), OPTIONAL, "CompiledMethod::_scopes_data_begin"},
    {AT(nmethod.scopes_offset), OPTIONAL, "nmethod::_scopes_data_offset"},
    {AT(nmethod.metadata_offset), OPTIONAL, "nmethod::_metadata_offset"},
    {AT(position.size), REQUIRED, "sizeof PcDesc"},
    {AT(position.pc), REQUIRED, "PcDesc::_pc_offset"},
    {AT(position.scope), REQUIRED, "PcDesc::_scope_decode_offset"},

    {AT(method.size), REQUIRED, "sizeof Method"},
    {AT(method.body), REQUIRED, "Method::_constMethod"},
    {AT(method.access_flags), REQUIRED, "Method::_access_flags"},
    {AT(body.header_size), REQUIRED, "sizeof ConstMethod"},
    {AT(body.pool), REQUIRED, "ConstMethod::_constants"},
    {AT(body.flags), REQUIRED, "ConstMethod::_flags|ConstMethod::_flags._flags"},
    {AT(body.code_size), REQUIRED, "ConstMethod::_code_size"},
    {AT(body.name), REQUIRED, "ConstMethod::_name_index"},
    {AT(body.signature), REQUIRED, "ConstMethod::_signature_index"},
    {AT(body.max_locals), REQUIRED, "ConstMethod::_max_locals"},
    {AT(pool.header_size), REQUIRED, "sizeof ConstantPool"},
    {AT(pool.holder), REQUIRED, "ConstantPool::_pool_holder"},
    {AT(pool.length), REQUIRED, "ConstantPool::_length"},
    {AT(pool.source_file), OPTIONAL, "ConstantPool::_source_file_name_index"},
    {AT(class.name), REQUIRED, "Klass::_name"},
    {AT(class.super), REQUIRED, "Klass::_super"},
    {AT(class.instance_size), REQUIRED, "Klass::_layout_helper"},
    {AT(class.pool), REQUIRED, "InstanceKlass::_constants"},
    {AT(class.source_file), OPTIONAL, "InstanceKlass::_source_file_name_index"},
    {AT(class.fields), OPTIONAL, "InstanceKlass::_fields"},
    {AT(class.field_count), OPTIONAL, "InstanceKlass::_java_fields_count"},
    {AT(class.field_stream), OPTIONAL, "InstanceKlass::_fieldinfo_stream"},
    {AT(symbol.length), REQUIRED, "Symbol::_length"},
    {AT(symbol.text), REQUIRED, "Symbol::_body"},

    {AT(heap.oop_base), REQUIRED,
     "CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base"},
    {AT(heap.oop_shift), REQUIRED,
     "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift"},
    {AT(heap.class_base), REQUIRED,
     "CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|"
     "Universe::_narrow_klass._base"},
    {AT(heap.class_shift), REQUIRED,
     "CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|"
     "Universe::_narrow_klass._shift"},
    {AT(heap.mark_class_shift), OPTIONAL, "const markWord::klass_shift"},
    {AT(heap.handle), OPTIONAL, "OopHandle::_obj"},
    {AT(flag.compressed_oops), REQUIRED, "flag UseCompressedOops"},
    {AT(flag.compressed_classes), REQUIRED, "flag UseCompressedClassPointers"},
    {AT(flag.compact_headers), OPTIONAL, "flag UseCompactObjectHeaders"},
    {AT(flag.zgc), OPTIONAL, "flag UseZGC"},
    {AT(flag.generational), OPTIONAL, "flag ZGenerational"},
    {AT(flag.jvmci), OPTIONAL, "flag UseJVMCICompiler"},
    {AT(heap.collector), REQUIRED, "Universe::_collectedHeap"},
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

#define IN_ZGC(member) offsetof(struct zgc_layout, member)

/* Each % stands for the collector's letter. */
static const struct {
    size_t member;
    const char *names;
} zgc_members[] = {
    {IN_ZGC(globals), "%GlobalsForVMStructs::_instance_p"},
    {IN_ZGC(offset_mask), "%GlobalsForVMStructs::_%AddressOffsetMask"},
    {IN_ZGC(good_mask), "%GlobalsForVMStructs::_%AddressGoodMask"},
    {IN_ZGC(weak_bad_mask), "%GlobalsForVMStructs::_%AddressWeakBadMask"},
    {IN_ZGC(load_good_mask), "%GlobalsForVMStructs::_%PointerLoadGoodMask"},
    {IN_ZGC(heap), "%CollectedHeap::_heap"},
    {IN_ZGC(heap_size), "sizeof %Heap"},
    {IN_ZGC(table), "%Heap::_forwarding_table"},
    {IN_ZGC(page_allocator), "%Heap::_page_allocator"},
    {IN_ZGC(page_table), "%Heap::_page_table|%Heap::_pagetable"},
    {IN_ZGC(granule_map), "%GranuleMapForForwarding::_map|%AddressRangeMapForPageTable::_map"},
    {IN_ZGC(forwarding_size), "sizeof %Forwarding"},
    {IN_ZGC(range), "%Forwarding::_virtual|%Page::_virtual"},
    {IN_ZGC(alignment_shift), "%Forwarding::_object_alignment_shift"},
    {IN_ZGC(length), "%Forwarding::_entries"},
    {IN_ZGC(page_forwarding), "%Page::_forwarding"},
};

static void read_zgc(struct zgc_layout *layout, const struct hotspot_tables *tables, char letter)
{
    for (size_t i = 0; i < COUNT_OF(zgc_members); i++) {
        char names[NAMES_LIMIT];
        snprintf(names, sizeof(names), "%s", zgc_members[i].names);
        for (char *mark = strchr(names, '%'); mark; mark = strchr(mark, '%')) {
            *mark = letter;
        }
        uint64_t value = hotspot_tables_find(tables, names);
        memcpy((char *)layout + zgc_members[i].member, &value, sizeof(value));
    }
}

static bool lacks(struct error *error, const char *names)
{
    return error_set(error, "its tables lack %.*s", (int)strcspn(names, "|"), names);
}

bool hotspot_layout_read(struct hotspot_layout *layout, struct target *target,
                         const struct module *module, struct error *error)
{
    CLEANUP(hotspot_tables_deinit) struct hotspot_tables tables;
    hotspot_tables_init(&tables, target, module);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        uint64_t value = hotspot_tables_find(&tables, members[i].names);
        if (value == ABSENT && members[i].need == REQUIRED) {
            return lacks(error, members[i].names);
        }
        memcpy((char *)layout + members[i].member, &value, sizeof(value));
    }
    for (size_t i = 0; i < COUNT_OF(alternatives); i++) {
        if (hotspot_tables_find(&tables, alternatives[i]) == ABSENT) {
            return lacks(error, alternatives[i]);
        }
    }
    read_zgc(&layout->zgc, &tables, 'Z');
    read_zgc(&layout->old_zgc, &tables, 'X');
    /* JDK 8 calls its VM version 25, and is the last with a single code heap. */
    struct probe probe = {.memory = target->memory};
    layout->release =
        layout->code.heap != ABSENT ? OLDEST_RELEASE : probe_u32(&probe, layout->major_version);
    if (layout->release < OLDEST_RELEASE || layout->release > NEWEST_RELEASE) {
        return error_set(error, "it is JDK %u, and btkit knows JDK %d to %d", layout->release,
                         OLDEST_RELEASE, NEWEST_RELEASE);
    }
    return true;
}
