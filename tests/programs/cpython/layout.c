/* Prints each difference between btkit's layout and the headers that this is compiled against. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_moduleobject.h>
#include <internal/pycore_object.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif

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
    MEMBER(interpreter.threads, PyInterpreterState, threads.head);
#if PY_MINOR_VERSION == 11
    MEMBER(runtime.gil, _PyRuntimeState, ceval.gil);
    MEMBER(interpreter.modules, PyInterpreterState, modules);
#else
    MEMBER(interpreter.gil_pointer, PyInterpreterState, ceval.gil);
    MEMBER(interpreter.modules, PyInterpreterState, imports.modules);
#endif
    MEMBER(gil.holder, struct _gil_runtime_state, last_holder);
    MEMBER(gil.locked, struct _gil_runtime_state, locked);
    MEMBER(gil.locked + CPYTHON_GIL_CONDITION_AFTER_LOCKED, struct _gil_runtime_state, cond);
    MEMBER(thread.previous, PyThreadState, prev);
    MEMBER(thread.next, PyThreadState, next);
    MEMBER(thread.interpreter, PyThreadState, interp);
    MEMBER(thread.ident, PyThreadState, thread_id);
    MEMBER(thread.native_id, PyThreadState, native_thread_id);
#if PY_MINOR_VERSION <= 12
    MEMBER(thread.cframe, PyThreadState, cframe);
    MEMBER(cframe.frame, _PyCFrame, current_frame);
    MEMBER(cframe.frame + CPYTHON_CFRAME_PREVIOUS_AFTER_CURRENT, _PyCFrame, previous);
#else
    MEMBER(thread.frame, PyThreadState, current_frame);
#endif
}

static void check_frames(void)
{
    MEMBER(frame.previous, _PyInterpreterFrame, previous);
    MEMBER(frame.owner, _PyInterpreterFrame, owner);
    SAME(CPYTHON_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
    SAME(CPYTHON_FIRST_SHIM_OWNER, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#if PY_MINOR_VERSION == 11
    MEMBER(frame.is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_MINOR_VERSION <= 12
    MEMBER(frame.code, _PyInterpreterFrame, f_code);
    MEMBER(frame.instruction, _PyInterpreterFrame, prev_instr);
#else
    MEMBER(frame.code, _PyInterpreterFrame, f_executable);
    MEMBER(frame.instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    MEMBER(frame.bytecode_copy, _PyInterpreterFrame, tlbc_index);
    MEMBER(code.bytecode_copies, PyCodeObject, co_tlbc);
    SAME(CPYTHON_BYTECODE_COPIES_ENTRIES, offsetof(_PyCodeArray, entries));
#endif
    MEMBER(code.file, PyCodeObject, co_filename);
    MEMBER(code.name, PyCodeObject, co_qualname);
    MEMBER(code.lines, PyCodeObject, co_linetable);
    MEMBER(code.first_line, PyCodeObject, co_firstlineno);
    MEMBER(code.first_traceable, PyCodeObject, _co_firsttraceable);
    MEMBER(code.bytecode, PyCodeObject, co_code_adaptive);
    SAME(CPYTHON_CODE_UNIT, sizeof(_Py_CODEUNIT));
}

static void check_dicts(void)
{
    MEMBER(dict.keys, PyDictObject, ma_keys);
    MEMBER(dict.values, PyDictObject, ma_values);
    MEMBER(dict.first_value, PyDictValues, values);
    SAME(CPYTHON_KEYS_LOG2_SIZE, offsetof(PyDictKeysObject, dk_log2_size));
    SAME(CPYTHON_KEYS_LOG2_INDEX_BYTES, offsetof(PyDictKeysObject, dk_log2_index_bytes));
    SAME(CPYTHON_KEYS_KIND, offsetof(PyDictKeysObject, dk_kind));
    SAME(CPYTHON_KEYS_ENTRY_COUNT, offsetof(PyDictKeysObject, dk_nentries));
    SAME(CPYTHON_KEYS_INDICES, offsetof(PyDictKeysObject, dk_indices));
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
}

static void check_objects(void)
{
    MEMBER(object.size, PyModuleObject, md_dict);
    MEMBER(object.type, PyObject, ob_type);
    MEMBER(type.basic_size, PyTypeObject, tp_basicsize);
    MEMBER(type.flags, PyTypeObject, tp_flags);
    MEMBER(type.shared_keys, PyHeapTypeObject, ht_cached_keys);
    SAME(CPYTHON_TYPE_MANAGED_DICT, Py_TPFLAGS_MANAGED_DICT);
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
    published = (struct bytes){(const uint8_t *)&_PyRuntime, CPYTHON_PUBLISHED_SIZE};
    SAME(true, sizeof(_Py_DebugOffsets) <= CPYTHON_PUBLISHED_SIZE);
#endif
    SAME(true, cpython_layout_init(&layout, PY_MINOR_VERSION, published));
    check_states();
    check_frames();
    check_dicts();
    check_objects();
    printf("%d checked, %d different\n", checked, differences);
    return differences > 0;
}
