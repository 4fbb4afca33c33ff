/*
 * V8 exports most offsets as 32-bit `v8dbg_` constants, which tools/gen-postmortem-metadata.py
 * makes. The rest are built in, for V8 10.2, 11.3, 12.4, 13.6 and 14.6. Every object that is
 * reached through one has its type checked, so a wrong offset loses a name and invents none.
 */
#include "runtime/v8/layout.h"

#include "runtime/peek.h"

#include <stdio.h>

#define AT(member) offsetof(struct v8_layout, member)
#define N18 V8_OF_NODE_18
#define N20 V8_OF_NODE_20
#define N22 V8_OF_NODE_22
#define N24 V8_OF_NODE_24
#define N26 V8_OF_NODE_26

/* A name with "::" in it is never exported. */
static const struct layout_field fields[] = {
    /* src/objects/instance-type.h */
    LAYOUT_REQUIRED(AT(tagged_size), "TaggedSize"),
    LAYOUT_REQUIRED(AT(type.first_non_string), "FirstNonstringType"),
    LAYOUT_REQUIRED(AT(type.first_function),
                    "FirstJSFunctionType|type_JSFunction__JS_FUNCTION_TYPE"),
    LAYOUT_BUILT_IN(AT(type.last_function), "LastJSFunctionType", {N18, 2080}, {N20, 2081}),
    LAYOUT_REQUIRED(AT(type.shared), "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
    LAYOUT_OPTIONAL(AT(type.shared_wrapper),
                    "type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE"),
    LAYOUT_REQUIRED(AT(type.map), "type_Map__MAP_TYPE"),
    LAYOUT_REQUIRED(AT(type.script), "type_Script__SCRIPT_TYPE"),
    LAYOUT_REQUIRED(AT(type.scope_info), "type_ScopeInfo__SCOPE_INFO_TYPE"),
    LAYOUT_REQUIRED(AT(type.debug_info), "type_DebugInfo__DEBUG_INFO_TYPE"),
    LAYOUT_REQUIRED(AT(type.interpreter_data), "type_InterpreterData__INTERPRETER_DATA_TYPE"),
    LAYOUT_REQUIRED(AT(type.bytecode), "type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
    LAYOUT_REQUIRED(AT(type.byte_array), "type_ByteArray__BYTE_ARRAY_TYPE"),
    LAYOUT_OPTIONAL(AT(type.trusted_byte_array), "type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE"),
    LAYOUT_REQUIRED(AT(type.code), "type_Code__CODE_TYPE"),
    LAYOUT_REQUIRED(AT(type.instruction_stream),
                    "type_InstructionStream__INSTRUCTION_STREAM_TYPE|type_Code__CODE_TYPE"),
    LAYOUT_OPTIONAL(AT(type.wasm_module_object), "type_WasmModuleObject__WASM_MODULE_OBJECT_TYPE"),

    /* src/objects/map.h, fixed-array.h and string.h */
    LAYOUT_REQUIRED(AT(map.instance_type), "class_Map__instance_type__uint16_t"),
    LAYOUT_REQUIRED(AT(map.size_in_words), "class_Map__instance_size_in_words__char"),
    LAYOUT_REQUIRED(AT(array.length), "class_FixedArrayBase__length__SMI"),
    LAYOUT_REQUIRED(AT(array.items), "class_FixedArray__data__uintptr_t"),
    LAYOUT_REQUIRED(AT(string.length), "class_String__length__int32_t"),
    LAYOUT_REQUIRED(AT(string.characters), "class_SeqOneByteString__chars__char"),
    LAYOUT_REQUIRED(AT(string.first), "class_ConsString__first__String"),
    LAYOUT_REQUIRED(AT(string.second), "class_ConsString__second__String"),
    LAYOUT_REQUIRED(AT(string.parent), "class_SlicedString__parent__String"),
    LAYOUT_REQUIRED(AT(string.offset), "class_SlicedString__offset__SMI"),
    LAYOUT_REQUIRED(AT(string.actual), "class_ThinString__actual__String"),
    LAYOUT_BUILT_IN(AT(string.external_data), "ExternalString::resource_data", {N18, 24}),

    /* src/objects/js-function.tq, shared-function-info.tq and scope-info.tq */
    LAYOUT_REQUIRED(AT(function.shared), "class_JSFunction__shared__SharedFunctionInfo"),
    LAYOUT_BUILT_IN(AT(shared.data), "SharedFunctionInfo::function_data", {N18, 8}),
    LAYOUT_REQUIRED(AT(shared.name),
                    "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_|"
                    "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_|"
                    "class_SharedFunctionInfo__name_or_scope_info__Object"),
    LAYOUT_REQUIRED(AT(shared.script),
                    "class_SharedFunctionInfo__script__Tagged_HeapObject_|"
                    "class_SharedFunctionInfo__script_or_debug_info__HeapObject"),
    LAYOUT_BUILT_IN(AT(shared.in_wrapper), "SharedFunctionInfoWrapper::shared_info", {N24, 8}),
    LAYOUT_BUILT_IN(AT(scope.flags), "ScopeInfo::flags", {N18, 12}, {N24, 8}),
    LAYOUT_REQUIRED(AT(scope.local_count_index), "scopeinfo_idx_ncontextlocals"),
    LAYOUT_REQUIRED(AT(scope.first_local_index), "scopeinfo_idx_first_vars"),

    /* src/objects/script.tq and debug-objects.tq */
    LAYOUT_REQUIRED(AT(script.source), "class_Script__source__Object"),
    LAYOUT_REQUIRED(AT(script.name), "class_Script__name__Object"),
    LAYOUT_BUILT_IN(AT(script.line_offset), "Script::line_offset", {N18, 24}),
    LAYOUT_BUILT_IN(AT(script.column_offset), "Script::column_offset", {N18, 32}),
    LAYOUT_BUILT_IN(AT(script.id), "Script::id", {N18, 64}),
    LAYOUT_BUILT_IN(AT(debug.script), "DebugInfo::script", {N18, 24}, {N22, LAYOUT_ABSENT}),
    LAYOUT_BUILT_IN(AT(debug.interpreter_bytecode), "InterpreterData::bytecode_array", {N18, 8}),

    /* src/objects/code.h, bytecode-array.h and instruction-stream.h. */
    LAYOUT_BUILT_IN(AT(bytecode.positions), "BytecodeArray::source_position_table", {N18, 32},
                    {N22, 24}),
    LAYOUT_REQUIRED(AT(bytecode.data), "class_BytecodeArray__data__uintptr_t"),
    LAYOUT_BUILT_IN(AT(code.stream_header), "class_Code__instruction_start__uintptr_t",
                    {N20, LAYOUT_ABSENT}),
    LAYOUT_BUILT_IN(AT(code.stream_code), "InstructionStream::code", {N20, 8}),
    LAYOUT_BUILT_IN(AT(code.flags), "class_Code__flags__uint32_t", {N20, 48}),
    LAYOUT_BUILT_IN(AT(code.size), "class_Code__instruction_size__int", {N20, 56}),
    LAYOUT_BUILT_IN(AT(code.start), "class_Code__instruction_start__Address", {N20, 40}),
    LAYOUT_BUILT_IN(AT(code.deoptimization), "Code::deoptimization_data_or_interpreter_data",
                    {N18, 16}, {N22, 8}),
    LAYOUT_BUILT_IN(AT(code.positions), "Code::position_table", {N18, 24}, {N22, 16}),
    LAYOUT_REQUIRED(AT(code.kind_mask), "CodeKindFieldMask"),
    LAYOUT_REQUIRED(AT(code.baseline_kind), "CodeKindBaseline"),
    /* src/codegen/safepoint-table.h */
    LAYOUT_BUILT_IN(AT(code.safepoint_count), "SafepointTable::kLengthOffset", {N18, 0}, {N24, 4}),
    LAYOUT_BUILT_IN(AT(code.safepoint_header), "SafepointTable::kHeaderSize", {N18, 8}, {N24, 12}),

    /* src/objects/deoptimization-data.h */
    LAYOUT_BUILT_IN(AT(deoptimization.inlined_count), "DeoptimizationDataInlinedFunctionCountIndex",
                    {N18, 1}),
    LAYOUT_BUILT_IN(AT(deoptimization.literals), "DeoptimizationDataLiteralArrayIndex", {N18, 2}),
    LAYOUT_BUILT_IN(AT(deoptimization.shared),
                    "DeoptimizationDataWrappedSharedFunctionInfoIndex|"
                    "DeoptimizationDataSharedFunctionInfoIndex",
                    {N18, 6}),
    LAYOUT_BUILT_IN(AT(deoptimization.inlinings), "DeoptimizationDataInliningPositionsIndex",
                    {N18, 7}),
    LAYOUT_BUILT_IN(AT(deoptimization.first_entry), "DeoptimizationData::kFirstDeoptEntryIndex",
                    {N18, 11}, {N24, 12}),

    /* src/deoptimizer/deoptimizer.h */
    LAYOUT_BUILT_IN(AT(deoptimizer.function), "Deoptimizer::function_", {N18, 8}),
    LAYOUT_BUILT_IN(AT(deoptimizer.caller_top), "Deoptimizer::caller_frame_top_", {N18, 80},
                    {N20, 96}, {N24, 104}),
    LAYOUT_BUILT_IN(AT(deoptimizer.caller_fp), "Deoptimizer::caller_fp_", {N18, 88}, {N20, 104},
                    {N24, 112}),
    LAYOUT_BUILT_IN(AT(deoptimizer.caller_pc), "Deoptimizer::caller_pc_", {N18, 96}, {N20, 112},
                    {N24, 120}),

    /* src/execution/frames.h */
    LAYOUT_OPTIONAL(AT(frame_type.wasm), "frametype_WasmFrame"),
    LAYOUT_REQUIRED(AT(frame_type.builtin_exit), "frametype_BuiltinExitFrame"),
    LAYOUT_OPTIONAL(AT(frame_type.entry), "frametype_EntryFrame"),
    LAYOUT_OPTIONAL(AT(frame_type.construct_entry), "frametype_ConstructEntryFrame"),

    /* src/wasm/wasm-objects.h and src/objects/managed.h */
    LAYOUT_BUILT_IN(AT(wasm.instance_object), "WasmTrustedInstanceData::instance_object",
                    {N22, 160}, {N24, 152}, {N26, 104}),
    LAYOUT_BUILT_IN(AT(wasm.module_object), "WasmInstanceObject::module_object", {N18, 208},
                    {N22, 32}),
    LAYOUT_BUILT_IN(AT(wasm.managed), "WasmModuleObject::managed_native_module", {N18, 24}),
    LAYOUT_BUILT_IN(AT(wasm.script), "WasmModuleObject::script", {N18, 40}, {N20, 32}),
    LAYOUT_BUILT_IN(AT(wasm.foreign_address), "Foreign::foreign_address", {N18, 8}),
    LAYOUT_BUILT_IN(AT(wasm.shared_pointer), "ManagedPtrDestructor::shared_ptr_ptr_", {N18, 24}),
    /* src/wasm/wasm-code-manager.h, built with libstdc++ */
    LAYOUT_BUILT_IN(AT(wasm.bytes), "NativeModule::wire_bytes_", {N18, 312}, {N20, 200}, {N24, 240},
                    {N26, 232}),
    LAYOUT_BUILT_IN(AT(wasm.code_tree), "NativeModule::owned_code_.root", {N18, 432}, {N20, 320},
                    {N22, 408}, {N24, 328}, {N26, 320}),
    LAYOUT_BUILT_IN(AT(wasm.new_code), "NativeModule::new_owned_code_", {N18, 464}, {N20, 352},
                    {N22, 440}, {N24, 360}, {N26, 352}),
    LAYOUT_BUILT_IN(AT(wasm_code.start), "WasmCode::instructions_", {N18, 8}),
    LAYOUT_BUILT_IN(AT(wasm_code.tables), "WasmCode::meta_data_", {N18, 24}, {N20, 16}, {N24, 24}),
    LAYOUT_BUILT_IN(AT(wasm_code.size), "WasmCode::instructions_size_", {N18, 32}, {N20, 24},
                    {N24, 32}),
    LAYOUT_BUILT_IN(AT(wasm_code.relocations_size), "WasmCode::reloc_info_size_", {N18, 36},
                    {N20, 28}, {N24, 36}),
    LAYOUT_BUILT_IN(AT(wasm_code.positions_size), "WasmCode::source_positions_size_", {N18, 40},
                    {N20, 32}, {N24, 40}),
    LAYOUT_BUILT_IN(AT(wasm_code.inlinings_size), "WasmCode::inlining_positions_size_", {N22, 36},
                    {N24, 44}),
    LAYOUT_BUILT_IN(AT(wasm_code.traps_size), "WasmCode::protected_instructions_size_", {N18, 44},
                    {N20, 40}, {N24, 52}),
    LAYOUT_BUILT_IN(AT(wasm_code.index), "WasmCode::index_", {N18, 48}, {N20, 44}, {N24, 56}),
};

struct exports {
    struct target *target;
    const struct module *module;
};

static uint64_t read_exported(const struct exports *exports, const char *symbol)
{
    uint64_t address = target_exported_symbol(exports->target, exports->module, symbol);
    uint64_t value;
    return address &&
                   memory_read_unsigned(exports->target->memory, address, sizeof(int32_t), &value)
               ? value
               : LAYOUT_ABSENT;
}

static uint64_t find_constant(const void *exports, struct bytes name)
{
    char symbol[128];
    snprintf(symbol, sizeof(symbol), "v8dbg_%.*s", (int)name.size, (const char *)name.data);
    return strchr(symbol, ':') ? LAYOUT_ABSENT : read_exported(exports, symbol);
}

bool v8_layout_read(struct v8_layout *layout, struct target *target, const struct module *module,
                    struct error *error)
{
    struct exports exports = {target, module};
    uint64_t major = read_exported(&exports, "_ZN2v88internal7Version6major_E");
    uint64_t minor = read_exported(&exports, "_ZN2v88internal7Version6minor_E");
    if (!layout_has(major) || !layout_has(minor)) {
        return error_set(error, "it does not export the version of its V8");
    }
    uint64_t version = major * 100 + minor;
    if (version != N18 && version != N20 && version != N22 && version != N24 && version != N26) {
        return error_set(error,
                         "V8 %" PRIu64 ".%" PRIu64 " is not that of Node.js 18, 20, 22, 24 or 26",
                         major, minor);
    }
    layout->version = (unsigned)version;
    struct layout_source source = {layout->version, find_constant, &exports};
    return layout_fill(layout, fields, COUNT_OF(fields), source, error) &&
           (layout->tagged_size == sizeof(uint64_t) || error_set(error, "it compresses pointers"));
}
