#include "runtime/cpython/build.h"

#include "base/text.h"
#include "runtime/cpython/objects.h"
#include "runtime/native.h"
#include "target/elf_image.h"

#define LOOP_FUNCTION "_PyEval_EvalFrameDefault"
/* From 3.10 on, _PyRuntime has a section to itself. */
#define RUNTIME_SECTION ".PyRuntime"

enum { SEGMENT_LIMIT = 16 };
/* CPython's static types and method tables alone take more than this. */
enum { LEAST_DATA_SIZE = 128 * KIB, IMPORTS_SIZE_LIMIT = 64 * KIB };

static bool has_large_data(struct target *target, const struct module *module)
{
    struct object_segment segments[SEGMENT_LIMIT];
    size_t count = elf_image_segments(target->unrecorded, module, segments, SEGMENT_LIMIT);
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += segments[i].flags & MAPPING_WRITE ? segments[i].file_size : 0;
    }
    return size >= LEAST_DATA_SIZE;
}

/* Every version calls wcstok, and few other programs do. */
static bool imports_wcstok(struct object *object)
{
    struct object_section names;
    return object->format->section(object, ".dynstr", &names) &&
           names.contents.size <= IMPORTS_SIZE_LIMIT &&
           memmem(names.contents.data, names.contents.size, "wcstok", sizeof("wcstok"));
}

/*
 * Whether the executable holds an interpreter and exports none of it. Every process is asked, so
 * the tests go from the cheapest to the search of the symbol table.
 */
static bool hides_interpreter(struct target *target, const struct module *module)
{
    if (!(module->flags & MODULE_MAIN) || (module->flags & MODULE_MACHO)) {
        return false;
    }
    if (target_is_capturing(target)) {
        struct object *object =
            has_large_data(target, module) ? target_open_module(target, module) : NULL;
        if (object && object->format->has_section(object, RUNTIME_SECTION)) {
            native_table_symbol(target, module, LOOP_FUNCTION); /* so that a replay finds it */
            return true;
        }
        if (!object || !imports_wcstok(object)) {
            return false;
        }
    }
    return native_table_symbol(target, module, LOOP_FUNCTION) != 0;
}

static bool is_running(struct target *target, const struct module *module)
{
    struct cpython_build build;
    struct error error;
    /* One that cannot be read gets a message, so nothing is lost in silence. */
    return !cpython_build_read(&build, target, module, &error) ||
           peek_word(target->unrecorded, build.runtime + build.layout.runtime.interpreters) != 0;
}

/* Whether an extension module is loaded that neither the executable nor a libpython accounts for.
 */
static bool must_ask_every_module(struct target *target)
{
    if (!target_is_capturing(target)) {
        return true; /* only those that the capture asked have an answer */
    }
    bool has_extensions = false;
    for (size_t i = 0; i < target->snapshot->modules.count; i++) {
        has_extensions |= strstr(target->snapshot->modules.items[i].path, ".cpython-3") != NULL;
    }
    const struct module *module = NULL;
    while (has_extensions &&
           (module = native_next_runtime(target, module, "libpython", LOOP_FUNCTION))) {
        if (is_running(target, module)) {
            return false;
        }
    }
    return has_extensions;
}

const struct module *cpython_next_module(struct target *target, const struct module *previous)
{
    const char *prefix = must_ask_every_module(target) ? "" : "libpython";
    const struct module *next = native_next_runtime(target, previous, prefix, LOOP_FUNCTION);
    const struct module *executable = native_executable(target->snapshot);
    bool comes_first =
        executable && (!previous || previous < executable) && (!next || executable < next);
    return comes_first && hides_interpreter(target, executable) ? executable : next;
}

static uint64_t find_symbol(struct target *target, const struct module *module, const char *name)
{
    return target_exported_symbol(target, module, LOOP_FUNCTION)
               ? target_exported_symbol(target, module, name)
               : native_table_symbol(target, module, name);
}

/* An executable that refers to a library's variable may hold the copy that is in use. */
static uint64_t find_copy(struct target *target, const struct module *module, const char *name)
{
    const struct module *executable = native_executable(target->snapshot);
    return executable && executable != module &&
                   !target_exported_symbol(target, executable, LOOP_FUNCTION)
               ? target_exported_symbol(target, executable, name)
               : 0;
}

/* As PY_VERSION_HEX has it, without the patch level. Zero for a release before 3.8. */
static uint64_t find_version(struct target *target, const struct module *module, uint64_t runtime)
{
    /* Py_Version came with 3.11, and a linker may drop it. Each release added one of these. */
    static const struct {
        char symbol[sizeof("PyConfig_InitPythonConfig")];
        unsigned version;
    } additions[] = {
        {"_PyTypeAlias_Type", 0x30c}, {"PyExc_BaseExceptionGroup", 0x30b},  {"PyIter_Send", 0x30a},
        {"PyCMethod_New", 0x309},     {"PyConfig_InitPythonConfig", 0x308},
    };
    uint64_t address = find_symbol(target, module, "Py_Version");
    if (address) {
        return peek_word(target->memory, address) >> 16;
    }
    if (memory_equals(target->memory, runtime, CPYTHON_COOKIE, strlen(CPYTHON_COOKIE))) {
        return peek_word(target->memory, runtime + strlen(CPYTHON_COOKIE)) >> 16;
    }
    for (size_t i = 0; i < COUNT_OF(additions); i++) {
        if (find_symbol(target, module, additions[i].symbol)) {
            return additions[i].version;
        }
    }
    return peek_word(target->memory, find_copy(target, module, "Py_Version")) >> 16;
}

/* PyCode_Type lists the offsets of the members that Python code may read. */
static const char *find_misplaced_member(struct cpython_heap heap, uint64_t code_type)
{
    const struct cpython_layout *layout = heap.layout;
    bool old = cpython_has_frame_objects(layout);
    const struct {
        const char *name;
        uint64_t offset;
    } expected[] = {
        {"co_filename", layout->code.file},
        {old ? "co_name" : "co_qualname", layout->code.name},
        {layout->minor < 10 ? "co_lnotab" : "co_linetable", layout->code.lines},
        {"co_firstlineno", layout->code.first_line},
        {"co_argcount", layout->code.argument_count},
        {"co_kwonlyargcount", layout->code.keyword_count},
        {"co_flags", layout->code.flags},
        {"co_stacksize", layout->code.stack_size},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        uint64_t offset = cpython_member_offset(heap, code_type, expected[i].name);
        if (layout_has(offset) && offset != expected[i].offset) {
            return expected[i].name;
        }
    }
    return NULL;
}

/* The name of something that the interpreter's own types place elsewhere; or nothing. */
static void find_mismatch(struct target *target, UNUSED const struct module *module, void *context,
                          struct buffer *value)
{
    const struct cpython_build *build = context;
    const struct cpython_layout *layout = &build->layout;
    struct cpython_heap heap = {target->unrecorded, layout};
    bool old = cpython_has_frame_objects(layout);
    uint64_t type = old ? build->frame_type : build->code_types[0];
    uint64_t expected = old ? layout->frame.variables + CPYTHON_WORD : layout->code.bytecode;
    uint64_t size;
    const char *name = find_misplaced_member(heap, build->code_types[0]);
    if (!name && memory_read_word(heap.memory, type + layout->type.basic_size, &size) &&
        size != expected) {
        name = old ? "f_localsplus" : "co_code_adaptive";
    }
    if (name) {
        buffer_append(value, name, strlen(name) + 1);
    }
}

/* With two libraries loaded, the executable's copy is that of the one whose types it points to. */
static bool owns_runtime(struct cpython_heap heap, const struct module *module, uint64_t runtime)
{
    uint64_t interpreter = cpython_word(heap, runtime + heap.layout->runtime.interpreters);
    uint64_t modules = cpython_word(heap, interpreter + heap.layout->interpreter.modules);
    uint64_t name = cpython_word(heap, cpython_type_of(heap, modules) + heap.layout->type.name);
    return name == 0 || (name >= module->start && name < module->end);
}

static bool read_layout(struct cpython_build *build, struct target *target, struct error *error)
{
    const struct module *module = build->module;
    uint64_t own = find_symbol(target, module, "_PyRuntime");
    uint64_t copy = find_copy(target, module, "_PyRuntime");
    uint64_t version = find_version(target, module, own);
    unsigned minor = (uint8_t)version;
    if (version >> 8 != 3 || minor < CPYTHON_OLDEST_MINOR || minor > CPYTHON_NEWEST_MINOR) {
        return error_set(error, "only CPython 3.%d to 3.%d are supported", CPYTHON_OLDEST_MINOR,
                         CPYTHON_NEWEST_MINOR);
    }
    uint8_t published[CPYTHON_PUBLISHED_SIZE];
    size_t size = minor >= CPYTHON_FIRST_PUBLISHED_MINOR ? sizeof(published) : 0;
    if (!(own || copy) || !memory_read(target->memory, own ? own : copy, published, size) ||
        !cpython_layout_init(&build->layout, minor, (struct bytes){published, size})) {
        return error_set(error, "its runtime state cannot be read");
    }
    struct cpython_heap heap = {target->memory, &build->layout};
    build->runtime = copy && owns_runtime(heap, module, copy) ? copy : own;
    return true;
}

bool cpython_build_read(struct cpython_build *build, struct target *target,
                        const struct module *module, struct error *error)
{
    *build = (struct cpython_build){.module = module};
    if (target->arch->encoding.word_size != CPYTHON_WORD || target->arch->encoding.big_endian) {
        return error_set(error, "only 64-bit little-endian builds are supported");
    }
    uint64_t loop = find_symbol(target, module, LOOP_FUNCTION);
    if (!loop) {
        return error_set(error, "it exports no symbols and has no symbol table");
    }
    if (!read_layout(build, target, error)) {
        return false;
    }
    build->code_types[0] = find_symbol(target, module, "PyCode_Type");
    build->code_types[1] = find_copy(target, module, "PyCode_Type");
    if (!build->code_types[0] && !build->code_types[1]) {
        return error_set(error, "it has no PyCode_Type");
    }
    if (cpython_has_frame_objects(&build->layout)) {
        uint64_t copy = find_copy(target, module, "PyFrame_Type");
        build->frame_type = copy ? copy : find_symbol(target, module, "PyFrame_Type");
        build->loop = interpreter_loop_at(target, module, loop);
    }
    struct cursor mismatch = cursor_over(
        target_fact(target, module, "cpython.mismatch", find_mismatch, build), LITTLE_ENDIAN_64);
    if (cursor_more(&mismatch)) {
        return error_set(error, "its %s is not where CPython 3.%u has it", cursor_string(&mismatch),
                         build->layout.minor);
    }
    return true;
}
