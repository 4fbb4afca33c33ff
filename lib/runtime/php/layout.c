#include "runtime/php/layout.h"

#define ROW(member, name, ...)                                                                     \
    LAYOUT_BUILT_IN(offsetof(struct php_layout, member), name, __VA_ARGS__)

enum { PHP_81 = 20210902, PHP_82 = 20220829, PHP_84 = 20240924, PHP_85 = 20250925 };

static const struct layout_field fields[] = {
    /* Zend/zend_globals.h, 8.1, 8.2, 8.4 and 8.5 */
    ROW(globals.functions, "zend_executor_globals.function_table", {PHP_81, 432}, {PHP_85, 456}),
    ROW(globals.frame, "zend_executor_globals.current_execute_data", {PHP_81, 488}, {PHP_85, 512}),
    /* Zend/zend_compile.h */
    ROW(frame.opcode, "zend_execute_data.opline", {PHP_81, 0}),
    ROW(frame.function, "zend_execute_data.func", {PHP_81, 24}),
    ROW(frame.object, "zend_execute_data.This.value", {PHP_81, 32}),
    ROW(frame.flags, "zend_execute_data.This.u1.type_info", {PHP_81, 40}),
    ROW(frame.caller, "zend_execute_data.prev_execute_data", {PHP_81, 48}),
    ROW(function.type, "zend_op_array.type", {PHP_81, 0}),
    ROW(function.name, "zend_op_array.function_name", {PHP_81, 8}),
    ROW(function.class, "zend_op_array.scope", {PHP_81, 16}),
    ROW(function.module, "zend_internal_function.module", {PHP_81, 64}, {PHP_82, 80}, {PHP_84, 96}),
    ROW(function.opcode_count, "zend_op_array.last", {PHP_81, 68}, {PHP_82, 80}, {PHP_84, 96}),
    ROW(function.opcodes, "zend_op_array.opcodes", {PHP_81, 72}, {PHP_82, 88}, {PHP_84, 104}),
    ROW(function.file, "zend_op_array.filename", {PHP_81, 144}, {PHP_82, 152}, {PHP_84, 168}),
    ROW(opcode.size, "sizeof(zend_op)", {PHP_81, 32}),
    ROW(opcode.line, "zend_op.lineno", {PHP_81, 24}),
    /* Zend/zend_types.h, zend.h, zend_generators.h */
    ROW(string.type, "zend_string.gc.u.type_info", {PHP_81, 4}),
    ROW(string.length, "zend_string.len", {PHP_81, 16}),
    ROW(string.bytes, "zend_string.val", {PHP_81, 24}),
    ROW(class_name, "zend_class_entry.name", {PHP_81, 8}),
    ROW(generator.frame, "zend_generator.execute_data", {PHP_81, 56}),
    ROW(generator.delegate, "zend_generator.node.parent", {PHP_81, 152}),
};

bool php_layout_init(struct php_layout *layout, unsigned api)
{
    struct error error;
    return (api == PHP_81 || api == PHP_82 || api == PHP_84 || api == PHP_85) &&
           layout_fill(layout, fields, COUNT_OF(fields), (struct layout_source){.version = api},
                       &error);
}
