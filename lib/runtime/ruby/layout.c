#include "runtime/ruby/layout.h"

#define ROW(member, name, ...)                                                                     \
    LAYOUT_BUILT_IN(offsetof(struct ruby_layout, member), name, __VA_ARGS__)
#define NONE LAYOUT_ABSENT

/*
 * From the headers of 3.1.2 and 3.2.2, and from the running 3.3.6, 3.4.8, 4.0.5 and 4.0.6.
 * Versions here have two digits for each later part: 40006 is 4.0.6.
 */
static const struct layout_field fields[] = {
    /* include/ruby/internal/special_consts.h, id.h, include/ruby/internal/fl_type.h */
    ROW(nil, "RUBY_Qnil", {30100, 8}, {30200, 4}),
    ROW(last_operator, "tLAST_OP_ID", {30100, 169}, {30400, 170}, {40000, 171}),
    ROW(singleton_flag, "RUBY_FL_SINGLETON", {30100, 0x1000}, {30400, 0x2000}),
    /* vm_core.h */
    ROW(vm.ractors, "rb_vm_t.ractor.set", {30100, 8}),
    ROW(vm.main_ractor, "rb_vm_t.ractor.main_ractor", {30100, 32}),
    ROW(vm.main_thread, "rb_vm_t.ractor.main_thread", {30100, 40}),
    ROW(vm.shapes, "rb_vm_t.shape_list", {30200, 376}, {30300, NONE}),
    ROW(thread.ractor, "rb_thread_t.ractor", {30100, 24}),
    ROW(thread.vm, "rb_thread_t.vm", {30100, 32}),
    ROW(thread.native, "rb_thread_t.nt", {30200, 40}),
    ROW(thread.context, "rb_thread_t.ec", {30100, 40}, {30200, 48}),
    ROW(thread.mutex, "rb_thread_t.locking_mutex", {30100, 264}, {30200, 216}, {30300, 344},
        {40000, 352}, {40006, 360}),
    ROW(thread.name, "rb_thread_t.name", {30100, 352}, {30200, 304}, {30300, 432}, {30400, 448},
        {40006, 456}),
    ROW(context.stack, "rb_execution_context_t.vm_stack", {30100, 0}),
    ROW(context.stack_size, "rb_execution_context_t.vm_stack_size", {30100, 8}),
    ROW(context.frame, "rb_execution_context_t.cfp", {30100, 16}),
    ROW(context.tag, "rb_execution_context_t.tag", {30100, 24}),
    ROW(context.fiber, "rb_execution_context_t.fiber_ptr", {30100, 40}),
    ROW(context.thread, "rb_execution_context_t.thread_ptr", {30100, 48}),
    ROW(frame.size, "sizeof(rb_control_frame_t)", {30100, 64}, {30300, 56}),
    ROW(frame.pc, "rb_control_frame_t.pc", {30100, 0}),
    ROW(frame.iseq, "rb_control_frame_t.iseq", {30100, 16}),
    ROW(frame.environment, "rb_control_frame_t.ep", {30100, 32}),
    ROW(iseq.body, "rb_iseq_t.body", {30100, 16}),
    ROW(iseq.type, "rb_iseq_constant_body.type", {30100, 0}),
    ROW(iseq.size, "rb_iseq_constant_body.iseq_size", {30100, 4}),
    ROW(iseq.code, "rb_iseq_constant_body.iseq_encoded", {30100, 8}),
    ROW(iseq.path, "rb_iseq_constant_body.location.pathobj", {30100, 64}),
    ROW(iseq.label, "rb_iseq_constant_body.location.label", {30100, 80}),
    ROW(iseq.lines, "rb_iseq_constant_body.insns_info.body", {30100, 120}, {30200, 112}),
    ROW(iseq.line_count, "rb_iseq_constant_body.insns_info.size", {30100, 136}, {30200, 128}),
    ROW(iseq.line_ranks, "rb_iseq_constant_body.insns_info.succ_index_table", {30100, 144},
        {30200, 136}),
    ROW(iseq.parent, "rb_iseq_constant_body.parent_iseq", {30100, 168}, {30200, 160}, {40000, 168}),
    /* ractor_core.h, thread_pthread.h */
    ROW(ractor.threads, "rb_ractor_t.threads.set", {30100, 304}, {30300, 256}, {40000, 184}),
    ROW(ractor.running, "rb_ractor_t.threads.sched.running", {30100, 336}, {30300, 328},
        {40000, 256}),
    ROW(ractor.waiting, "rb_ractor_t.threads.sched.readyq", {30100, 384}, {30300, 344},
        {40000, 272}, {40006, 280}),
    ROW(ractor.main_thread, "rb_ractor_t.threads.main", {30100, 528}, {30300, 392}, {40000, 320},
        {40006, 328}),
    ROW(native.pthread, "rb_native_thread.thread_id", {30100, 80}, {30200, 8}, {30300, 16}),
    ROW(native.tid, "rb_native_thread.tid", {30100, 88}, {30200, 16}, {30300, 24}),
    /* method.h */
    ROW(method.owner, "rb_method_entry_t.owner", {30100, 32}),
    ROW(method.definition, "rb_method_entry_t.def", {30100, 16}),
    ROW(method.name, "rb_method_definition_t.original_id", {30100, 32}),
    /* internal/class.h. From 3.2 on the extension follows the class, and is counted from that. */
    ROW(class.extension, "RClass.ptr", {30100, 24}, {30200, NONE}),
    ROW(class.variable_table, "rb_classext_t.iv_tbl", {30100, 8}, {30200, NONE}),
    ROW(class.variables, "rb_classext_t.iv_ptr", {30200, 32}, {30300, NONE}),
    ROW(class.path, "rb_classext_t.classpath", {30300, 152}),
    ROW(class.attached, "rb_classext_t.as.singleton_class.attached_object", {30300, 128},
        {40000, 136}),
    /* shape.h, include/ruby/st.h */
    ROW(shape.size, "sizeof(rb_shape_t)", {30200, 32}, {30300, NONE}),
    ROW(shape.name, "rb_shape_t.edge_name", {30200, 8}, {30300, NONE}),
    ROW(shape.next_index, "rb_shape_t.next_iv_index", {30200, 16}, {30300, NONE}),
    ROW(shape.parent, "rb_shape_t.parent_id", {30200, 28}, {30300, NONE}),
    ROW(table.bound, "st_table.entries_bound", {30100, 40}),
    ROW(table.entries, "st_table.entries", {30100, 48}),
    /* include/ruby/internal/core/rtypeddata.h, thread_sync.c */
    ROW(typed_data.type, "RTypedData.type", {30100, 16}, {40000, 24}),
    ROW(typed_data.data, "RTypedData.data", {30100, 32}),
    ROW(mutex.thread, "rb_mutex_t.th", {40000, 8}),
};

bool ruby_layout_init(struct ruby_layout *layout, unsigned version, unsigned patch)
{
    struct error error;
    layout->version = version;
    return ((version >= 301 && version <= 304) || version == 400) &&
           layout_fill(layout, fields, COUNT_OF(fields),
                       (struct layout_source){.version = version * 100 + patch}, &error);
}
