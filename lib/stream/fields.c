#include "stream/fields.h"

#include "snapshot/snapshot.h"

#define FIELD(key, type, member)                                                                   \
    {                                                                                              \
        key, sizeof(key) - 1, FIELD_##type, offsetof(OWNER, member)                                \
    }

#define OWNER struct snapshot
const struct field header_fields[] = {
    FIELD("arch", STRING, arch_name),
    FIELD("os", STRING, os),
    FIELD("source", STRING, source),
    FIELD("pid", I64, pid),
    FIELD("parent_pid", I64, parent_pid),
    FIELD("command", STRING, command),
    FIELD("start_time", U64, start_time),
    FIELD("time", U64, time),
    FIELD("sequence", U64, sequence),
    FIELD("capture", U64, capture),
    FIELD("delta", BOOL, delta),
    FIELD("period", U64, period),
    FIELD("event", STRING, event),
    FIELD("weight", U64, weight),
    FIELD("pause", U64, pause),
    FIELD("simultaneous", BOOL, simultaneous),
    FIELD("reason", STRING, reason),
    FIELD("signal", STRING, signal),
    FIELD("has_fault_address", BOOL, has_fault_address),
    FIELD("fault_address", U64, fault_address),
    FIELD("pointer_signature_mask", U64, pointer_signature_mask),
    FIELD("running_only", BOOL, running_only),
    FIELD("has_values", BOOL, has_values),
    {0},
};
#undef OWNER

#define OWNER struct cause
const struct field cause_fields[] = {
    FIELD("kind", STRING, kind),
    FIELD("signal", STRING, signal),
    FIELD("has_address", BOOL, has_address),
    FIELD("address", U64, address),
    FIELD("access", STRING, access),
    FIELD("instruction", STRING, instruction),
    FIELD("path", STRING, path),
    FIELD("pc", U64, pc),
    FIELD("sp", U64, sp),
    FIELD("sender_pid", I64, sender_pid),
    FIELD("sender", STRING, sender),
    FIELD("type", STRING, type),
    FIELD("message", STRING, message),
    FIELD("location", STRING, location),
    {0},
};
#undef OWNER

#define OWNER struct runtime_summary
const struct field runtime_fields[] = {
    FIELD("name", STRING, name),
    FIELD("module", U64, module_start),
    FIELD("has_frames", BOOL, has_frames),
    {0},
};
#undef OWNER

#define OWNER struct module
const struct field module_fields[] = {
    FIELD("path", STRING, path),
    FIELD("start", U64, start),
    FIELD("end", U64, end),
    FIELD("bias", U64, bias),
    FIELD("flags", U32, flags),
    FIELD("build_id", BYTES, build_id),
    FIELD("fingerprint", BYTES, fingerprint),
    FIELD("entry", U64, entry),
    FIELD("dynamic", U64, dynamic),
    FIELD("file_offset", U64, file_offset),
    FIELD("program_headers", U64, moved_headers),
    FIELD("eh_frame_hdr", U64, eh_frame_header.address),
    FIELD("eh_frame_hdr_size", U64, eh_frame_header.size),
    FIELD("eh_frame", U64, eh_frame.address),
    FIELD("eh_frame_size", U64, eh_frame.size),
    FIELD("unwind_info", U64, compact_unwind.address),
    FIELD("unwind_info_size", U64, compact_unwind.size),
    {0},
};
#undef OWNER

#define OWNER struct thread
const struct field thread_fields[] = {
    FIELD("tid", I64, tid),
    FIELD("inner_tid", I64, inner_tid),
    FIELD("name", STRING, name),
    FIELD("state", STRING, state),
    FIELD("syscall", STRING, syscall),
    FIELD("note", STRING, note),
    FIELD("wchan", STRING, wchan),
    FIELD("cpu_ns", U64, cpu_time),
    FIELD("still", BOOL, still),
    FIELD("stack_top", U64, stack_top),
    FIELD("crashed", BOOL, crashed),
    {0},
};
#undef OWNER

#define OWNER struct wait_info
const struct field wait_fields[] = {
    FIELD("kind", STRING, kind),
    FIELD("title", STRING, title),
    FIELD("type", STRING, type),
    FIELD("name", STRING, name),
    FIELD("address", U64, address),
    FIELD("owner", I64, owner),
    FIELD("owner_task", U64, owner_task),
    FIELD("owner_pid", I64, owner_pid),
    FIELD("owner_name", STRING, owner_name),
    FIELD("timed", BOOL, timed),
    FIELD("unproved", BOOL, unproved),
    {0},
};
#undef OWNER

#define OWNER struct wait_descriptor
const struct field wait_descriptor_fields[] = {
    FIELD("fd", OFFSET, fd),
    FIELD("operation", STRING, operation),
    FIELD("path", STRING, path),
    FIELD("local", STRING, local),
    FIELD("peer", STRING, peer),
    FIELD("inbound", BOOL, inbound),
    FIELD("has_queues", BOOL, has_queues),
    FIELD("receive_queue", U64, receive_queue),
    FIELD("send_queue", U64, send_queue),
    FIELD("count", U64, count),
    FIELD("summary", STRING, summary),
    {0},
};
#undef OWNER

#define OWNER struct wait_process
const struct field wait_process_fields[] = {
    FIELD("pid", I64, pid),
    FIELD("command", STRING, command),
    {0},
};
#undef OWNER

#define OWNER struct task
const struct field task_fields[] = {
    FIELD("kind", STRING, kind),
    FIELD("state", STRING, state),
    FIELD("wait_reason", STRING, wait_reason),
    FIELD("stack", U32, stack),
    FIELD("origin", U32, origin),
    FIELD("flags", U32, flags),
    {0},
};
#undef OWNER

#define OWNER struct fact
const struct field fact_fields[] = {
    FIELD("module", U64, module_start),
    FIELD("key", STRING, key),
    FIELD("value", BYTES, value),
    {0},
};
#undef OWNER

#define OWNER struct companion
const struct field companion_fields[] = {
    FIELD("path", STRING, path),
    FIELD("id", STRING, id),
    FIELD("hash", U64, content_hash),
    {0},
};
#undef OWNER

#define OWNER struct frame_style
const struct field style_fields[] = {
    FIELD("via", STRING, via),
    FIELD("kind", STRING, kind),
    FIELD("flags", U32, flags),
    FIELD("cfa", U32, cfa_register),
    {0},
};
#undef OWNER

#define OWNER struct managed_site
const struct field site_fields[] = {
    FIELD("kind", STRING, kind),
    FIELD("function", STRING, function),
    FIELD("signature", STRING, signature),
    FIELD("file", STRING, file),
    FIELD("line", U32, line),
    FIELD("module", STRING, module),
    FIELD("tier", STRING, tier),
    FIELD("wrapper", STRING, wrapper),
    FIELD("bytecode_offset", OFFSET, bytecode_offset),
    FIELD("native_offset", OFFSET, native_offset),
    FIELD("column", U32, column),
    FIELD("generic_arguments", STRING, generic_arguments),
    {0},
};
#undef OWNER

#define OWNER struct managed_thread
const struct field managed_thread_fields[] = {
    FIELD("name", STRING, name),
    FIELD("state", STRING, state),
    FIELD("holds", STRING, holds),
    FIELD("holds_title", STRING, holds_title),
    FIELD("end", STRING, end),
    FIELD("wait_kind", STRING, wait.kind),
    FIELD("wait_title", STRING, wait.title),
    FIELD("wait_type", STRING, wait.type),
    FIELD("wait_address", U64, wait.address),
    FIELD("wait_owner", I64, wait.owner),
    FIELD("wait_owner_name", STRING, wait.owner_name),
    FIELD("wait_owner_task", U64, wait.owner_task),
    FIELD("wait_owner_pid", I64, wait.owner_pid),
    FIELD("wait_name", STRING, wait.name),
    FIELD("wait_timed", BOOL, wait.timed),
    FIELD("wait_unproved", BOOL, wait.unproved),
    {0},
};
#undef OWNER

#define OWNER struct managed_value
const struct field value_fields[] = {
    FIELD("role", U32, role),
    FIELD("name", STRING, name),
    FIELD("type", STRING, type),
    FIELD("value", STRING, value),
    {0},
};
#undef OWNER

#define OWNER struct source_frame
const struct field source_fields[] = {
    FIELD("function", STRING, function),
    FIELD("file", STRING, file),
    FIELD("line", U32, line),
    FIELD("column", U32, column),
    {0},
};
#undef OWNER
