#include "runtime/mono/layout.h"

#include "base/text.h"
#include "runtime/native.h"
#include "runtime/peek.h"
#include "target/elf_image.h"

#include <ctype.h>

#define ROOT_GETTER "mono_get_root_domain"

#define ROW(member, name, ...)                                                                     \
    LAYOUT_BUILT_IN(offsetof(struct mono_layout, member), name, __VA_ARGS__)

/* Versions are the minor numbers of 6.8 and 6.12. */
static const struct layout_field fields[] = {
    /* mini/aot-runtime.h and aot-runtime.c */
    ROW(aot_format, "MONO_AOT_FILE_VERSION", {8, 171}, {12, 172}),
    ROW(aot_info, "MonoAotModule.info", {8, 504}, {12, 512}),
    /* metadata/object-internals.h */
    ROW(thread_state, "MonoInternalThread.state", {8, 64}, {12, 56}),
    ROW(thread_info, "MonoInternalThread.thread_info", {8, 112}, {12, 104}),
    ROW(thread_managed_id, "MonoInternalThread.managed_id", {8, 192}, {12, 184}),
    ROW(thread_lock_id, "MonoInternalThread.small_id", {8, 196}, {12, 188}),
    /* mini/interp/interp-internals.h */
    ROW(interpreter_ip, "InterpFrame.ip", {8, 40}, {12, 64}),
    ROW(interpreter_has_array, "FrameStack", {8, false}, {12, true}),
};

/* Exported functions that only load one field, and so give its offset away. */
static const struct getter {
    const char *name;
    int32_t offset;
} getters[] = {
    {"mono_jit_info_get_code_start", JIT_INFO_CODE},
    {"mono_jit_info_get_code_size", JIT_INFO_CODE_SIZE},
    {"mono_method_get_name", METHOD_NAME},
    {"mono_method_get_class", METHOD_CLASS},
    {"mono_method_get_token", METHOD_TOKEN},
    {"mono_signature_get_param_count", SIGNATURE_COUNT},
    {"mono_class_get_image", CLASS_IMAGE},
    {"mono_class_get_nesting_type", CLASS_ENCLOSING},
    {"mono_class_get_rank", CLASS_RANK},
    {"mono_class_get_type", CLASS_TYPE},
    {"mono_image_get_filename", IMAGE_PATH},
    {"mono_image_get_guid", IMAGE_ID},
    {"mono_domain_get_id", DOMAIN_ID},
    {"mono_domain_get_friendly_name", DOMAIN_NAME},
    {"mono_string_length", STRING_LENGTH},
};

enum { CODE_WINDOW = 192, VERSION_LIMIT = 24, SEGMENT_LIMIT = 16, DATA_LIMIT = 16 * MIB };

/* The parts of x86-64 instructions that the checks look for. */
enum {
    OPCODE_LOAD = 0x8b,
    OPCODE_LOAD_ADDRESS = 0x8d,
    OPCODE_LOAD_8_BITS = 0xb6,
    OPCODE_LOAD_16_BITS = 0xb7,
    OPCODE_RETURN = 0xc3,
    OPERAND_MASK = 0xc7,
    OPERAND_RIP = 0x05,
    OPERAND_NEAR = 0x40,
    OPERAND_FAR = 0x80,
    OPERAND_MODE_MASK = 0xc0,
};

/* The first bytes of an exported function. */
struct function_code {
    uint64_t address;
    uint8_t bytes[CODE_WINDOW];
    size_t size, next;
};

static struct function_code read_function(struct target *target, const struct module *module,
                                          const char *name)
{
    struct function_code code = {.address = elf_image_symbol(target->unrecorded, module, name)};
    if (code.address != 0) {
        code.size = memory_read_prefix(target->unrecorded, code.address, code.bytes, CODE_WINDOW);
    }
    return code;
}

/* The address that the next instruction with this opcode names relative to rip, or zero. */
static uint64_t next_static(struct function_code *code, uint8_t opcode)
{
    const size_t length = 2 + sizeof(int32_t);
    while (code->next + length <= code->size) {
        const uint8_t *at = code->bytes + code->next++;
        if (at[0] == opcode && (at[1] & OPERAND_MASK) == OPERAND_RIP) {
            int64_t distance = sign_extend(decode_unsigned(at + 2, sizeof(int32_t), false), 32);
            return code->address + (code->next - 1) + length + (uint64_t)distance;
        }
    }
    return 0;
}

/* Whether the function's first return directly follows a load from this offset. */
static bool returns_field(const struct function_code *code, int32_t offset)
{
    static const uint8_t loads[] = {OPCODE_LOAD, OPCODE_LOAD_ADDRESS, OPCODE_LOAD_8_BITS,
                                    OPCODE_LOAD_16_BITS};
    const uint8_t *end = memchr(code->bytes, OPCODE_RETURN, code->size);
    size_t width = offset <= INT8_MAX ? sizeof(int8_t) : sizeof(int32_t);
    if (!end || (size_t)(end - code->bytes) < width + 2) {
        return false;
    }
    const uint8_t *load = end - width - 2;
    return memchr(loads, load[0], sizeof(loads)) &&
           (load[1] & OPERAND_MODE_MASK) == (width == 1 ? OPERAND_NEAR : OPERAND_FAR) &&
           decode_unsigned(load + 2, width, false) == (uint64_t)offset;
}

/* False for a version that is not known. */
static bool fill_layout(struct mono_layout *layout, const char *version)
{
    struct layout_source source = {.version = text_starts_with(version, "6.8.") ? 8 : 12};
    struct error error;
    return (source.version == 8 || text_starts_with(version, "6.12.")) &&
           layout_fill(layout, fields, COUNT_OF(fields), source, &error);
}

/* The version is one of the strings that the function formats. */
static const char *find_version(struct target *target, const struct module *module,
                                struct arena *arena)
{
    struct function_code code = read_function(target, module, "mono_get_runtime_build_info");
    for (uint64_t address; (address = next_static(&code, OPCODE_LOAD_ADDRESS)) != 0;) {
        const char *text = memory_read_string(target->unrecorded, arena, address, VERSION_LIMIT);
        if (text && isdigit((unsigned char)text[0]) && strchr(text, '.') &&
            text[strspn(text, "0123456789.")] == '\0') {
            return text;
        }
    }
    return "";
}

/* The name of a function that disagrees with the layout, or "". */
static const char *find_mismatch(struct target *target, const struct module *module,
                                 const struct mono_layout *layout)
{
    const struct getter of_release = {"mono_thread_get_managed_id",
                                      (int32_t)layout->thread_managed_id};
    for (size_t i = 0; i <= COUNT_OF(getters); i++) {
        const struct getter *getter = i < COUNT_OF(getters) ? &getters[i] : &of_release;
        struct function_code code = read_function(target, module, getter->name);
        if (!returns_field(&code, getter->offset)) {
            return getter->name;
        }
    }
    return "";
}

/* The three addresses of struct mono_build, then two terminated strings: version and mismatch. */
static void find_build(struct target *target, const struct module *module, UNUSED void *context,
                       struct buffer *value)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *version = find_version(target, module, &arena);
    struct mono_layout layout;
    const char *mismatch =
        fill_layout(&layout, version) ? find_mismatch(target, module, &layout) : "";

    struct function_code root = read_function(target, module, ROOT_GETTER);
    struct function_code by_id = read_function(target, module, "mono_domain_get_by_id");
    uint64_t root_domain = next_static(&root, OPCODE_LOAD);
    uint64_t domain_count = next_static(&by_id, OPCODE_LOAD_16_BITS);
    uint64_t domain_list = next_static(&by_id, OPCODE_LOAD);
    if (!*mismatch && (root_domain == 0 || domain_list == 0)) {
        mismatch = root_domain == 0 ? ROOT_GETTER : "mono_domain_get_by_id";
    }
    fact_append_u64(value, root_domain);
    fact_append_u64(value, domain_list);
    fact_append_u64(value, domain_count);
    buffer_append(value, version, strlen(version) + 1);
    buffer_append(value, mismatch, strlen(mismatch) + 1);
}

static bool read_build(struct target *target, const struct module *module, struct mono_build *build,
                       struct error *error)
{
    if (strcmp(target->arch->name, "x86_64") != 0 || (module->flags & MODULE_MACHO)) {
        return error_set(error, "only Linux on x86_64 is supported");
    }
    struct cursor fact =
        cursor_over(target_fact(target, module, "mono.build", find_build, NULL), LITTLE_ENDIAN_64);
    build->module = module;
    build->root_domain = cursor_u64(&fact);
    build->domain_list = cursor_u64(&fact);
    build->domain_count = cursor_u64(&fact);
    const char *version = cursor_string(&fact);
    const char *mismatch = cursor_string(&fact);
    if (!fill_layout(&build->layout, version)) {
        return error_set(error, "its version is %s, and btkit knows 6.8 and 6.12",
                         *version ? version : "unknown");
    }
    return !*mismatch ||
           error_set(error, "%s does not match the layout known for %s", mismatch, version);
}

bool mono_build_detect(struct target *target, struct mono_build *build)
{
    const struct module *module = native_find_runtime(target, "libmono", ROOT_GETTER);
    struct error error;
    if (module && !read_build(target, module, build, &error)) {
        native_frames_only(target, "Mono", module, error.message);
        return false;
    }
    return module != NULL;
}

typedef bool pointer_test(struct memory *memory, uint64_t pointer);

/* Every method's rules begin alike: the CFA is rsp plus something, with rip just below it. */
static bool is_unwind_entry(struct probe *probe, uint64_t entry)
{
    const uint64_t rules = 0x019000070c;
    const uint64_t known_bits = 0xffff00ffff;
    return probe_u32(probe, entry) < KIB &&
           (probe_unsigned(probe, entry + sizeof(uint32_t), 5) & known_bits) == rules;
}

static bool is_unwind_cache(struct memory *memory, uint64_t pointer)
{
    struct probe probe = {.memory = memory};
    return is_unwind_entry(&probe, probe_word(&probe, pointer)) &&
           is_unwind_entry(&probe, probe_word(&probe, pointer + WORD));
}

static bool is_thread_table(struct memory *memory, uint64_t pointer)
{
    static const char label[] = "Thread Table";
    uint64_t address = peek_word(memory, pointer + THREAD_TABLE_LABEL);
    return address && memory_equals(memory, address, label, sizeof(label));
}

/* Most words of a data segment are zero, small, or lead to the module's own code and strings. */
static bool is_heap_pointer(const struct snapshot *snapshot, uint64_t word)
{
    const struct mapping *mapping =
        word != 0 && word % WORD == 0 ? mappings_find(&snapshot->mappings, word) : NULL;
    return mapping && (mapping->flags & MAPPING_WRITE) && !snapshot_find_module(snapshot, word);
}

static uint64_t scan_statics(struct target *target, const struct module *module, pointer_test *test)
{
    struct object_segment segments[SEGMENT_LIMIT];
    size_t count = elf_image_segments(target->unrecorded, module, segments, SEGMENT_LIMIT);
    for (size_t i = 0; i < count; i++) {
        uint64_t size =
            segments[i].flags & MAPPING_WRITE ? min_u64(segments[i].size, DATA_LIMIT) : 0;
        for (uint64_t offset = 0; offset < size; offset += WORD) {
            uint64_t address = align_up(segments[i].address, WORD) + offset;
            uint64_t word = peek_word(target->unrecorded, address);
            if (is_heap_pointer(target->snapshot, word) && test(target->unrecorded, word)) {
                return address;
            }
        }
    }
    return 0;
}

static void keep_address(UNUSED struct target *target, UNUSED const struct module *module,
                         void *address, struct buffer *value)
{
    fact_append_u64(value, *(const uint64_t *)address);
}

/* Only a success is kept, because a runtime that is starting up will fill the variable later. */
static uint64_t find_static(struct target *target, const struct module *module, const char *key,
                            pointer_test *test)
{
    uint64_t address = 0;
    if (target_is_capturing(target) && (address = scan_statics(target, module, test)) == 0) {
        return 0;
    }
    return fact_read_u64(target_fact(target, module, key, keep_address, &address));
}

uint64_t mono_build_unwind_cache(struct target *target, const struct mono_build *build)
{
    return find_static(target, build->module, "mono.unwind-cache", is_unwind_cache);
}

uint64_t mono_build_thread_table(struct target *target, const struct mono_build *build)
{
    return find_static(target, build->module, "mono.threads", is_thread_table);
}
