#include "runtime/ruby/layout.h"

#define ROW(member, name, ...)                                                                     \
    LAYOUT_BUILT_IN(offsetof(struct ruby_layout, member), name, __VA_ARGS__)
#define NONE LAYOUT_ABSENT

/* From the headers of 3.1.2 and 3.2.2, and from the running 3.3.6, 3.4.8 and 4.0.6. */
static const struct layout_field fields[] = {
    /* include/ruby/internal/special_consts.h, id.h, include/ruby/internal/fl_type.h */
    ROW(nil, "RUBY_Qnil", {301, 8}, {302, 4}),
    ROW(last_operator, "tLAST_OP_ID", {301, 169}, {304, 170}, {400, 171}),
    ROW(singleton_flag, "RUBY_FL_SINGLETON", {301, 0x1000}, {304, 0x2000}),
    /* vm_core.h */
    ROW(vm.ractors, "rb_vm_t.ractor.set", {301, 8}),
    ROW(vm.main_ractor, "rb_vm_t.ractor.main_ractor", {301, 32}),
    ROW(vm.main_thread, "rb_vm_t.ractor.main_thread", {301, 40}),
    ROW(vm.shapes, "rb_vm_t.shape_list", {302, 376}, {303, NONE}),
    ROW(thread.ractor, "rb_thread_t.ractor", {301, 24}),
    ROW(thread.vm, "rb_thread_t.vm", {301, 32}),
    ROW(thread.native, "rb_thread_t.nt", {302, 40}),
    ROW(thread.context, "rb_thread_t.ec", {301, 40}, {302, 48}),
    ROW(thread.mutex, "rb_thread_t.locking_mutex", {301, 264}, {302, 216}, {303, 344}, {400, 360}),
    ROW(thread.name, "rb_thread_t.name", {301, 352}, {302, 304}, {303, 432}, {304, 448},
        {400, 456}),
    ROW(context.stack, "rb_execution_context_t.vm_stack", {301, 0}),
    ROW(context.stack_size, "rb_execution_context_t.vm_stack_size", {301, 8}),
    ROW(context.frame, "rb_execution_context_t.cfp", {301, 16}),
    ROW(context.tag, "rb_execution_context_t.tag", {301, 24}),
    ROW(context.fiber, "rb_execution_context_t.fiber_ptr", {301, 40}),
    ROW(context.thread, "rb_execution_context_t.thread_ptr", {301, 48}),
    ROW(frame.size, "sizeof(rb_control_frame_t)", {301, 64}, {303, 56}),
    ROW(frame.pc, "rb_control_frame_t.pc", {301, 0}),
    ROW(frame.iseq, "rb_control_frame_t.iseq", {301, 16}),
    ROW(frame.environment, "rb_control_frame_t.ep", {301, 32}),
    ROW(iseq.body, "rb_iseq_t.body", {301, 16}),
    ROW(iseq.type, "rb_iseq_constant_body.type", {301, 0}),
    ROW(iseq.size, "rb_iseq_constant_body.iseq_size", {301, 4}),
    ROW(iseq.code, "rb_iseq_constant_body.iseq_encoded", {301, 8}),
    ROW(iseq.path, "rb_iseq_constant_body.location.pathobj", {301, 64}),
    ROW(iseq.label, "rb_iseq_constant_body.location.label", {301, 80}),
    ROW(iseq.lines, "rb_iseq_constant_body.insns_info.body", {301, 120}, {302, 112}),
    ROW(iseq.line_count, "rb_iseq_constant_body.insns_info.size", {301, 136}, {302, 128}),
    ROW(iseq.line_ranks, "rb_iseq_constant_body.insns_info.succ_index_table", {301, 144},
        {302, 136}),
    ROW(iseq.parent, "rb_iseq_constant_body.parent_iseq", {301, 168}, {302, 160}, {400, 168}),
    /* ractor_core.h, thread_pthread.h */
    ROW(ractor.threads, "rb_ractor_t.threads.set", {301, 304}, {303, 256}, {400, 184}),
    ROW(ractor.running, "rb_ractor_t.threads.sched.running", {301, 336}, {303, 328}, {400, 256}),
    ROW(ractor.waiting, "rb_ractor_t.threads.sched.readyq", {301, 384}, {303, 344}, {400, 280}),
    ROW(ractor.main_thread, "rb_ractor_t.threads.main", {301, 528}, {303, 392}, {400, 328}),
    ROW(native.pthread, "rb_native_thread.thread_id", {301, 80}, {302, 8}, {303, 16}),
    ROW(native.tid, "rb_native_thread.tid", {301, 88}, {302, 16}, {303, 24}),
    /* method.h */
    ROW(method.owner, "rb_method_entry_t.owner", {301, 32}),
    ROW(method.definition, "rb_method_entry_t.def", {301, 16}),
    ROW(method.name, "rb_method_definition_t.original_id", {301, 32}),
    /* internal/class.h. From 3.2 on the extension follows the class, and is counted from that. */
    ROW(class.extension, "RClass.ptr", {301, 24}, {302, NONE}),
    ROW(class.variable_table, "rb_classext_t.iv_tbl", {301, 8}, {302, NONE}),
    ROW(class.variables, "rb_classext_t.iv_ptr", {302, 32}, {303, NONE}),
    ROW(class.path, "rb_classext_t.classpath", {303, 152}),
    ROW(class.attached, "rb_classext_t.as.singleton_class.attached_object", {303, 128}, {400, 136}),
    /* shape.h, include/ruby/st.h */
    ROW(shape.size, "sizeof(rb_shape_t)", {302, 32}, {303, NONE}),
    ROW(shape.name, "rb_shape_t.edge_name", {302, 8}, {303, NONE}),
    ROW(shape.next_index, "rb_shape_t.next_iv_index", {302, 16}, {303, NONE}),
    ROW(shape.parent, "rb_shape_t.parent_id", {302, 28}, {303, NONE}),
    ROW(table.bound, "st_table.entries_bound", {301, 40}),
    ROW(table.entries, "st_table.entries", {301, 48}),
    /* include/ruby/internal/core/rtypeddata.h, thread_sync.c */
    ROW(typed_data.type, "RTypedData.type", {301, 16}, {400, 24}),
    ROW(typed_data.data, "RTypedData.data", {301, 32}),
    ROW(mutex.thread, "rb_mutex_t.th", {400, 8}),
};

bool ruby_layout_init(struct ruby_layout *layout, unsigned version)
{
    struct error error;
    layout->version = version;
    return ((version >= 301 && version <= 304) || version == 400) &&
           layout_fill(layout, fields, COUNT_OF(fields), (struct layout_source){.version = version},
                       &error);
}
