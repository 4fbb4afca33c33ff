#include "runtime/cpython/layout.h"

#include "runtime/cpython/published.h"

#define AT(member) offsetof(struct cpython_layout, member)
#define ROW(member, name, ...) LAYOUT_BUILT_IN(AT(member), name, __VA_ARGS__)
#define GONE LAYOUT_ABSENT

/*
 * Versions are minor numbers: 8 is 3.8. The values are those of 3.8.20, 3.9.23, 3.10.22, 3.11.17,
 * 3.12.15, 3.13.16, 3.14.8 and 3.15.1. A name in lower case is one that 3.13 and later publish.
 */
static const struct layout_field fields[] = {
    /* Include/internal/pycore_runtime.h and pycore_interp.h; in 3.8, pycore_pystate.h */
    ROW(runtime.interpreters, "runtime_state.interpreters_head", {8, 32}, {11, 40}),
    ROW(runtime.main_thread, "_PyRuntimeState.main_thread", {8, 72}, {11, GONE}),
    ROW(runtime.gil, "_PyRuntimeState.ceval.gil", {8, 1152}, {9, 352}, {11, 360}, {12, GONE}),
    ROW(interpreter.next, "interpreter_state.next", {8, 0}),
    ROW(interpreter.threads, "interpreter_state.threads_head", {8, 8}, {11, 16}, {12, 72}),
    ROW(interpreter.modules, "interpreter_state.imports_modules", {8, 56}, {9, 856}, {11, 888},
        {12, 944}),
    ROW(interpreter.gil_pointer, "interpreter_state.ceval_gil", {12, 384}),

    /* Include/internal/pycore_gil.h */
    ROW(gil.holder, "_gil_runtime_state.last_holder", {8, 8}),
    ROW(gil.locked, "_gil_runtime_state.locked", {8, 16}),

    /* Include/cpython/pystate.h */
    ROW(thread.previous, "thread_state.prev", {8, 0}),
    ROW(thread.next, "thread_state.next", {8, 8}),
    ROW(thread.interpreter, "thread_state.interp", {8, 16}),
    ROW(thread.frame, "thread_state.current_frame", {8, 24}, {11, GONE}),
    ROW(thread.cframe, "PyThreadState.cframe", {11, 56}, {13, GONE}),
    ROW(thread.ident, "thread_state.thread_id", {8, 176}, {11, 152}, {12, 136}),
    ROW(thread.native_id, "thread_state.native_thread_id", {11, 160}, {12, 144}),
    ROW(cframe.frame, "_PyCFrame.current_frame", {11, 8}, {12, 0}, {13, GONE}),
    ROW(cframe.previous, "_PyCFrame.previous", {11, 16}, {12, 8}, {13, GONE}),

    /* Include/cpython/frameobject.h up to 3.10; Include/internal/pycore_frame.h since */
    ROW(frame.previous, "interpreter_frame.previous", {8, 24}, {11, 48}, {12, 8}),
    ROW(frame.code, "interpreter_frame.executable", {8, 32}, {12, 0}),
    ROW(frame.instruction, "interpreter_frame.instr_ptr", {8, 104}, {10, 96}, {11, 56}),
    ROW(frame.owner, "interpreter_frame.owner", {11, 69}, {12, 70}),
    ROW(frame.is_entry, "_PyInterpreterFrame.is_entry", {11, 68}, {12, GONE}),
    ROW(frame.generator, "PyFrameObject.f_gen", {8, 96}, {10, 88}, {11, GONE}),
    ROW(frame.variables, "interpreter_frame.localsplus", {8, 360}, {10, 352}, {11, 72}),
    ROW(frame.stack_pointer, "interpreter_frame.stackpointer", {8, 72}, {10, GONE}),
    ROW(frame.stack_count, "_PyInterpreterFrame.stacktop", {10, 80}, {11, 64}, {14, GONE}),
    LAYOUT_OPTIONAL(AT(frame.bytecode_copy), "interpreter_frame.tlbc_index"),

    /* Include/cpython/code.h. Up to 3.10 there is only the unqualified name. */
    ROW(code.file, "code_object.filename", {8, 104}, {11, 112}),
    ROW(code.name, "code_object.qualname", {8, 112}, {11, 128}),
    ROW(code.lines, "code_object.linetable", {8, 120}, {11, 136}),
    ROW(code.first_line, "code_object.firstlineno", {8, 40}, {11, 72}, {12, 68}),
    ROW(code.bytecode, "code_object.co_code_adaptive", {11, 184}, {12, 192}),
    LAYOUT_OPTIONAL(AT(code.bytecode_copies), "code_object.co_tlbc"),
    ROW(code.argument_count, "code_object.argcount", {8, 16}, {11, 56}, {12, 52}),
    ROW(code.variable_names, "code_object.localsplusnames", {8, 72}, {11, 96}),
    ROW(code.variable_kinds, "code_object.localspluskinds", {11, 104}),
    ROW(code.free_names, "PyCodeObject.co_freevars", {8, 80}, {11, GONE}),
    ROW(code.cell_names, "PyCodeObject.co_cellvars", {8, 88}, {11, GONE}),

    /* Include/object.h, Include/cpython/object.h and Include/internal/pycore_object.h */
    ROW(object.size, "pyobject.size", {8, 16}),
    ROW(object.type, "pyobject.ob_type", {8, 8}),
    ROW(object.dict_before, "MANAGED_DICT_OFFSET", {11, 24}),
    ROW(object.values_before, "_PyObject_ValuesPointer", {11, 32}, {12, GONE}),
    ROW(type.size, "type_object.size", {8, 416}, {9, 408}, {12, 416}),
    ROW(type.name, "type_object.tp_name", {8, 24}),
    ROW(type.flags, "type_object.tp_flags", {8, 168}),

    /* Include/cpython/dictobject.h and Include/internal/pycore_dict.h (Objects/dict-common.h) */
    ROW(dict.keys, "dict_object.ma_keys", {8, 32}),
    ROW(dict.values, "dict_object.ma_values", {8, 40}),
    ROW(dict.first_value, "PyDictValues.values", {8, 0}, {13, 8}),
    ROW(keys.size, "PyDictKeysObject.dk_size", {8, 8}, {11, GONE}),
    ROW(keys.log2_size, "PyDictKeysObject.dk_log2_size", {11, 8}),
    ROW(keys.log2_index_bytes, "PyDictKeysObject.dk_log2_index_bytes", {11, 9}),
    ROW(keys.kind, "PyDictKeysObject.dk_kind", {11, 10}),
    ROW(keys.entry_count, "PyDictKeysObject.dk_nentries", {8, 32}, {11, 24}),
    ROW(keys.indices, "PyDictKeysObject.dk_indices", {8, 40}, {11, 32}),

    /* Include/cpython/: bytesobject.h, unicodeobject.h, tupleobject.h, listobject.h... */
    ROW(bytes.size, "bytes_object.ob_size", {8, 16}),
    ROW(bytes.data, "bytes_object.ob_sval", {8, 32}),
    ROW(string.length, "unicode_object.length", {8, 16}),
    ROW(string.state, "unicode_object.state", {8, 32}),
    ROW(string.ascii_data, "unicode_object.asciiobject_size", {8, 48}, {12, 40}),
    ROW(string.kind_shift, "PyASCIIObject.state.kind", {8, 2}),
    ROW(sequence.count, "tuple_object.ob_size", {8, 16}),
    ROW(sequence.tuple_items, "tuple_object.ob_item", {8, 24}),
    ROW(sequence.list_items, "list_object.ob_item", {8, 24}),
    ROW(number.size, "long_object.lv_tag", {8, 16}),
    ROW(number.digits, "long_object.ob_digit", {8, 24}),
    ROW(number.real, "float_object.ob_fval", {8, 16}),

    /* Include/internal/pycore_frame.h. Up to 3.12, a plain yield has the state of an await. */
    ROW(generator.created, "FRAME_CREATED", {11, 0xfe}, {13, 0xfd}, {15, 0}),
    ROW(generator.awaiting, "FRAME_SUSPENDED_YIELD_FROM", {11, 0xff}, {15, 2}),
    ROW(generator.running, "FRAME_EXECUTING", {11, 0}, {15, 4}),

    /* Python/parking_lot.c */
    ROW(rlock.parked_address, "wait_entry.addr", {14, 8}),
};

/*
 * What is not published lies at a fixed distance from something that is: a free-threaded build has
 * a larger object header, and so other offsets.
 */
#define AFTER(base, member, name, ...)                                                             \
    {                                                                                              \
        AT(base), ROW(member, name, __VA_ARGS__)                                                   \
    }
#define BEFORE(distance) (UINT64_C(0) - (distance))

static const struct {
    size_t base;
    struct layout_field field;
} relative_fields[] = {
    /* Include/internal/pycore_gil.h */
    AFTER(gil.locked, gil.condition, "_gil_runtime_state.cond", {8, 16}),

    /* Include/cpython/code.h */
    AFTER(code.bytecode, code.first_traceable, "PyCodeObject._co_firsttraceable", {11, BEFORE(16)}),
    AFTER(code.argument_count, code.keyword_count, "PyCodeObject.co_kwonlyargcount", {8, 8}),
    AFTER(code.argument_count, code.flags, "PyCodeObject.co_flags", {8, 20}, {11, BEFORE(8)},
          {12, BEFORE(4)}),
    AFTER(code.argument_count, code.stack_size, "PyCodeObject.co_stacksize", {8, 16}, {11, 12}),

    /* Include/cpython/object.h */
    AFTER(type.name, type.basic_size, "PyTypeObject.tp_basicsize", {8, 8}),
    AFTER(type.flags, type.members, "PyTypeObject.tp_members", {8, 72}),
    AFTER(type.flags, type.base, "PyTypeObject.tp_base", {8, 88}),
    AFTER(type.flags, type.dict_offset, "PyTypeObject.tp_dictoffset", {8, 120}),
    AFTER(type.size, type.shared_keys, "PyHeapTypeObject.ht_cached_keys", {11, 464}),

    /* Include/cpython/: unicodeobject.h, dictobject.h, setobject.h, cellobject.h... */
    AFTER(string.ascii_data, string.wide_data, "sizeof PyCompactUnicodeObject", {8, 24}, {12, 16}),
    AFTER(object.size, dict.used, "PyDictObject.ma_used", {8, 0}),
    AFTER(object.size, set.used, "PySetObject.used", {8, 8}),
    AFTER(object.size, set.mask, "PySetObject.mask", {8, 16}),
    AFTER(object.size, set.table, "PySetObject.table", {8, 24}),
    AFTER(object.size, inner.module_dict, "PyModuleObject.md_dict", {8, 0}),
    AFTER(object.size, inner.cell, "PyCellObject.ob_ref", {8, 0}),
    AFTER(object.size, inner.weak_reference, "PyWeakReference.wr_object", {8, 0}),
    AFTER(object.size, inner.builtin_self, "PyCFunctionObject.m_self", {8, 8}),
    AFTER(object.size, inner.method_self, "PyMethodObject.im_self", {8, 8}),

    /* Include/cpython/funcobject.h */
    AFTER(object.size, function.name, "PyFunctionObject.func_qualname", {11, 24}),
    AFTER(object.size, function.code, "PyFunctionObject.func_code", {11, 32}),
    AFTER(object.size, function.closure, "PyFunctionObject.func_closure", {11, 56}),

    /* Include/cpython/genobject.h and Objects/genobject.c */
    AFTER(object.size, generator.state, "PyGenObject.gi_frame_state", {11, 59}, {12, 51}),
    AFTER(object.size, generator.frame, "PyGenObject.gi_iframe", {11, 64}, {12, 56}),
    AFTER(object.size, inner.generator, "PyAsyncGenASend.ags_gen", {11, 0}),

    /* Modules/_threadmodule.c */
    AFTER(object.size, rlock.lock, "rlockobject.rlock_lock", {8, 0}),
    AFTER(object.size, rlock.owner, "rlockobject.rlock_owner", {8, 8}),

    /* Modules/_asynciomodule.c */
    AFTER(object.size, task.first_callback, "FutureObj.fut_callback0", {11, 8}),
    AFTER(object.size, task.state, "FutureObj.fut_state", {11, 72}, {13, 80}, {14, 88}),
    AFTER(object.size, task.awaited, "TaskObj.task_fut_waiter", {11, 112}, {13, 96}, {14, 104}),
    AFTER(task.awaited, task.coroutine, "TaskObj.task_coro", {11, 8}),
    AFTER(task.awaited, task.name, "TaskObj.task_name", {11, 16}),
    AFTER(task.awaited, task.node, "TaskObj.task_node", {14, 32}),
};

static void fill_relative(struct cpython_layout *layout, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(relative_fields); i++) {
        const struct layout_field *field = &relative_fields[i].field;
        layout_fill(layout, field, 1, (struct layout_source){.version = layout->minor}, error);
        uint64_t *member = (void *)((char *)layout + field->member);
        *member += layout_has(*member)
                       ? *(uint64_t *)(void *)((char *)layout + relative_fields[i].base)
                       : 0;
    }
}

/* The GIL's members are published as offsets in the interpreter that owns it. */
static void take_published_gil(struct cpython_layout *layout, struct layout_source source)
{
    uint64_t gil = layout_find(source, "interpreter_state.gil_runtime_state");
    if (layout_has(gil)) {
        layout->gil.locked =
            layout_find(source, "interpreter_state.gil_runtime_state_locked") - gil;
        layout->gil.holder =
            layout_find(source, "interpreter_state.gil_runtime_state_holder") - gil;
    }
}

static void adjust_for_free_threading(struct cpython_layout *layout)
{
    layout->object.dict_before = CPYTHON_WORD; /* objects have no collector's header */
    if (layout_has(layout->code.bytecode_copies)) {
        layout->code.first_traceable -= CPYTHON_WORD;
        layout->string.kind_shift = 8; /* `interned` takes a whole byte */
    }
}

bool cpython_layout_init(struct cpython_layout *layout, unsigned minor, struct bytes runtime)
{
    struct cpython_published published;
    if (!cpython_published_init(&published, minor, runtime)) {
        return false;
    }
    struct layout_source source = cpython_published_source(&published);
    struct error error; /* no row is required */
    layout->minor = minor;
    layout_fill(layout, fields, COUNT_OF(fields), source, &error);
    take_published_gil(layout, source);
    fill_relative(layout, &error);
    if (published.free_threaded) {
        adjust_for_free_threading(layout);
    }
    return true;
}
