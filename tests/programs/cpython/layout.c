/*
 * Prints each difference between btkit's layout and the headers that this is compiled against.
 * From 3.13 on, the start of the interpreter's _PyRuntime is on standard input.
 */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <structmember.h>
#if PY_MINOR_VERSION <= 10
#include <frameobject.h>
#include <longintrepr.h>
#else
#include <internal/pycore_code.h>
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_moduleobject.h>
#include <internal/pycore_object.h>
#endif
#if PY_MINOR_VERSION == 8
#include <internal/pycore_pystate.h>
#else
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 13
#include <internal/pycore_genobject.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif

#include "base/cursor.h"
#include "runtime/cpython/layout.h"

static struct cpython_layout layout;
static int checked, differences;

static void compare(const char *name, uint64_t ours, uint64_t theirs)
{
    checked++;
    if (ours != theirs) {
        printf("%s is %" PRIu64 ", not %" PRIu64 "\n", name, ours, theirs);
        differences++;
    }
}

#define SAME(ours, theirs) compare(#ours, ours, (uint64_t)(theirs))
#define MEMBER(ours, type, member) SAME(layout.ours, offsetof(type, member))

static void check_states(void)
{
    MEMBER(runtime.interpreters, _PyRuntimeState, interpreters.head);
    MEMBER(interpreter.next, PyInterpreterState, next);
#if PY_MINOR_VERSION <= 10
    MEMBER(runtime.main_thread, _PyRuntimeState, main_thread);
    MEMBER(interpreter.threads, PyInterpreterState, tstate_head);
    MEMBER(thread.frame, PyThreadState, frame);
#else
    MEMBER(interpreter.threads, PyInterpreterState, threads.head);
    MEMBER(thread.native_id, PyThreadState, native_thread_id);
#endif
#if PY_MINOR_VERSION <= 11
    MEMBER(runtime.gil, _PyRuntimeState, ceval.gil);
    MEMBER(interpreter.modules, PyInterpreterState, modules);
#else
    MEMBER(interpreter.gil_pointer, PyInterpreterState, ceval.gil);
    MEMBER(interpreter.modules, PyInterpreterState, imports.modules);
#endif
    MEMBER(gil.holder, struct _gil_runtime_state, last_holder);
    MEMBER(gil.locked, struct _gil_runtime_state, locked);
    MEMBER(gil.condition, struct _gil_runtime_state, cond);
    MEMBER(thread.previous, PyThreadState, prev);
    MEMBER(thread.next, PyThreadState, next);
    MEMBER(thread.interpreter, PyThreadState, interp);
    MEMBER(thread.ident, PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 13
    MEMBER(thread.frame, PyThreadState, current_frame);
#elif PY_MINOR_VERSION >= 11
    MEMBER(thread.cframe, PyThreadState, cframe);
    MEMBER(cframe.frame, _PyCFrame, current_frame);
    MEMBER(cframe.previous, _PyCFrame, previous);
#endif
}

#if PY_MINOR_VERSION <= 10
static void check_frames(void)
{
    MEMBER(frame.previous, PyFrameObject, f_back);
    MEMBER(frame.code, PyFrameObject, f_code);
    MEMBER(frame.instruction, PyFrameObject, f_lasti);
    MEMBER(frame.generator, PyFrameObject, f_gen);
    MEMBER(frame.variables, PyFrameObject, f_localsplus);
    MEMBER(code.name, PyCodeObject, co_name);
    MEMBER(code.variable_names, PyCodeObject, co_varnames);
    MEMBER(code.cell_names, PyCodeObject, co_cellvars);
    MEMBER(code.free_names, PyCodeObject, co_freevars);
#if PY_MINOR_VERSION <= 9
    MEMBER(frame.stack_pointer, PyFrameObject, f_stacktop);
    MEMBER(code.lines, PyCodeObject, co_lnotab);
#else
    MEMBER(frame.stack_count, PyFrameObject, f_stackdepth);
    MEMBER(code.lines, PyCodeObject, co_linetable);
#endif
}
#else
static void check_frames(void)
{
    MEMBER(frame.previous, _PyInterpreterFrame, previous);
    MEMBER(frame.owner, _PyInterpreterFrame, owner);
    MEMBER(frame.variables, _PyInterpreterFrame, localsplus);
    SAME(CPYTHON_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
    SAME(CPYTHON_FIRST_SHIM_OWNER, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#if PY_MINOR_VERSION == 11
    MEMBER(frame.is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION <= 12
    MEMBER(frame.code, _PyInterpreterFrame, f_code);
    MEMBER(frame.instruction, _PyInterpreterFrame, prev_instr);
    SAME(layout.generator.awaiting, (uint8_t)FRAME_SUSPENDED);
#else
    MEMBER(frame.code, _PyInterpreterFrame, f_executable);
    MEMBER(frame.instruction, _PyInterpreterFrame, instr_ptr);
    SAME(layout.generator.awaiting, (uint8_t)FRAME_SUSPENDED_YIELD_FROM);
#endif
#if PY_MINOR_VERSION <= 13
    MEMBER(frame.stack_count, _PyInterpreterFrame, stacktop);
#else
    MEMBER(frame.stack_pointer, _PyInterpreterFrame, stackpointer);
    SAME(CPYTHON_REFERENCE_TAG_BITS, Py_INT_TAG);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    MEMBER(frame.bytecode_copy, _PyInterpreterFrame, tlbc_index);
    MEMBER(code.bytecode_copies, PyCodeObject, co_tlbc);
    SAME(CPYTHON_BYTECODE_COPIES_ENTRIES, offsetof(_PyCodeArray, entries));
#else
    SAME(layout.code.bytecode_copies, LAYOUT_ABSENT);
#endif
    MEMBER(code.name, PyCodeObject, co_qualname);
    MEMBER(code.lines, PyCodeObject, co_linetable);
    MEMBER(code.first_traceable, PyCodeObject, _co_firsttraceable);
    MEMBER(code.bytecode, PyCodeObject, co_code_adaptive);
    MEMBER(code.variable_names, PyCodeObject, co_localsplusnames);
    MEMBER(code.variable_kinds, PyCodeObject, co_localspluskinds);
    SAME(CPYTHON_VARIABLE_IN_CELL, CO_FAST_CELL | CO_FAST_FREE);
    MEMBER(function.name, PyFunctionObject, func_qualname);
    MEMBER(function.code, PyFunctionObject, func_code);
    MEMBER(function.closure, PyFunctionObject, func_closure);
    MEMBER(generator.state, PyCoroObject, cr_frame_state);
    MEMBER(generator.frame, PyCoroObject, cr_iframe);
    SAME(layout.generator.created, (uint8_t)FRAME_CREATED);
    SAME(layout.generator.running, (uint8_t)FRAME_EXECUTING);
}
#endif

static void check_code(void)
{
    MEMBER(code.file, PyCodeObject, co_filename);
    MEMBER(code.first_line, PyCodeObject, co_firstlineno);
    MEMBER(code.argument_count, PyCodeObject, co_argcount);
    MEMBER(code.keyword_count, PyCodeObject, co_kwonlyargcount);
    MEMBER(code.flags, PyCodeObject, co_flags);
    MEMBER(code.stack_size, PyCodeObject, co_stacksize);
    SAME(CPYTHON_CODE_VARARGS, CO_VARARGS);
    SAME(CPYTHON_CODE_VARKEYWORDS, CO_VARKEYWORDS);
    SAME(CPYTHON_CODE_UNIT, sizeof(_Py_CODEUNIT));
}

static void check_values(void)
{
    MEMBER(sequence.count, PyVarObject, ob_size);
    MEMBER(sequence.tuple_items, PyTupleObject, ob_item);
    MEMBER(sequence.list_items, PyListObject, ob_item);
    MEMBER(set.used, PySetObject, used);
    MEMBER(set.mask, PySetObject, mask);
    MEMBER(set.table, PySetObject, table);
    MEMBER(number.real, PyFloatObject, ob_fval);
#if PY_MINOR_VERSION <= 11
    MEMBER(number.size, PyVarObject, ob_size);
    MEMBER(number.digits, PyLongObject, ob_digit);
#else
    MEMBER(number.size, PyLongObject, long_value.lv_tag);
    MEMBER(number.digits, PyLongObject, long_value.ob_digit);
#endif
    SAME(CPYTHON_DIGIT_BITS, PyLong_SHIFT);
    MEMBER(inner.cell, PyCellObject, ob_ref);
    MEMBER(inner.weak_reference, PyWeakReference, wr_object);
    MEMBER(inner.builtin_self, PyCFunctionObject, m_self);
    MEMBER(inner.method_self, PyMethodObject, im_self);
}

/* Up to 3.10 a dict's keys are declared in no header. The tests of thread names cover those. */
static void check_dicts(void)
{
    MEMBER(dict.keys, PyDictObject, ma_keys);
    MEMBER(dict.values, PyDictObject, ma_values);
    MEMBER(dict.used, PyDictObject, ma_used);
#if PY_MINOR_VERSION >= 11
    MEMBER(inner.module_dict, PyModuleObject, md_dict);
    MEMBER(type.shared_keys, PyHeapTypeObject, ht_cached_keys);
    SAME(CPYTHON_TYPE_MANAGED_DICT, Py_TPFLAGS_MANAGED_DICT);
    MEMBER(dict.first_value, PyDictValues, values);
    MEMBER(keys.log2_size, PyDictKeysObject, dk_log2_size);
    MEMBER(keys.log2_index_bytes, PyDictKeysObject, dk_log2_index_bytes);
    MEMBER(keys.kind, PyDictKeysObject, dk_kind);
    MEMBER(keys.entry_count, PyDictKeysObject, dk_nentries);
    MEMBER(keys.indices, PyDictKeysObject, dk_indices);
    SAME(CPYTHON_KEYS_GENERAL, DICT_KEYS_GENERAL);

    PyObject instance[8] = {0};
    PyObject *object = &instance[4];
#if PY_MINOR_VERSION == 12
    char *dict = (char *)_PyObject_DictOrValuesPointer(object);
#else
    char *dict = (char *)_PyObject_ManagedDictPointer(object);
#endif
    SAME(layout.object.dict_before, (char *)object - dict);
#if PY_MINOR_VERSION == 11
    SAME(layout.object.values_before, (char *)object - (char *)_PyObject_ValuesPointer(object));
#elif PY_MINOR_VERSION >= 13
    SAME(CPYTHON_VALUES_VALID, offsetof(PyDictValues, valid));
    SAME(CPYTHON_TYPE_INLINE_VALUES, Py_TPFLAGS_INLINE_VALUES);
#endif
#endif
}

static void check_objects(void)
{
    SAME(layout.object.size, sizeof(PyObject));
    MEMBER(object.type, PyObject, ob_type);
    MEMBER(type.basic_size, PyTypeObject, tp_basicsize);
    MEMBER(type.flags, PyTypeObject, tp_flags);
    MEMBER(type.name, PyTypeObject, tp_name);
    MEMBER(type.members, PyTypeObject, tp_members);
    MEMBER(type.base, PyTypeObject, tp_base);
    MEMBER(type.dict_offset, PyTypeObject, tp_dictoffset);
    SAME(CPYTHON_MEMBER_SIZE, sizeof(PyMemberDef));
    SAME(CPYTHON_MEMBER_OFFSET, offsetof(PyMemberDef, offset));
    SAME(CPYTHON_TYPE_ON_HEAP, Py_TPFLAGS_HEAPTYPE);
    SAME(CPYTHON_TYPE_INT, Py_TPFLAGS_LONG_SUBCLASS);
    SAME(CPYTHON_TYPE_LIST, Py_TPFLAGS_LIST_SUBCLASS);
    SAME(CPYTHON_TYPE_TUPLE, Py_TPFLAGS_TUPLE_SUBCLASS);
    SAME(CPYTHON_TYPE_STRING, Py_TPFLAGS_UNICODE_SUBCLASS);
    SAME(CPYTHON_TYPE_DICT, Py_TPFLAGS_DICT_SUBCLASS);
    MEMBER(bytes.size, PyVarObject, ob_size);
    MEMBER(bytes.data, PyBytesObject, ob_sval);
    MEMBER(string.length, PyASCIIObject, length);
    MEMBER(string.state, PyASCIIObject, state);
    SAME(layout.string.ascii_data, sizeof(PyASCIIObject));
    SAME(layout.string.wide_data, sizeof(PyCompactUnicodeObject));

    PyASCIIObject string;
    memset(&string, 0, sizeof(string));
    string.state.kind = 1;
    string.state.compact = 1;
    string.state.ascii = 1;
    SAME(0x19U << layout.string.kind_shift, decode_unsigned(&string.state, 2, false));
}

int main(void)
{
    struct bytes published = {0};
#if PY_MINOR_VERSION >= 13
    static uint8_t runtime[CPYTHON_PUBLISHED_SIZE];
    published = (struct bytes){runtime, fread(runtime, 1, sizeof(runtime), stdin)};
    SAME(true, sizeof(_Py_DebugOffsets) <= CPYTHON_PUBLISHED_SIZE);
#endif
    SAME(true, cpython_layout_init(&layout, PY_MINOR_VERSION, published));
    check_states();
    check_frames();
    check_code();
    check_values();
    check_dicts();
    check_objects();
    printf("%d checked, %d different\n", checked, differences);
    return differences > 0;
}
