/*
 * Precompiled code. The runtime decodes a method's record only when it has to look at that frame
 * itself, so this reads the records as the compiler wrote them.
 */
#include "runtime/mono/mono.h"

enum {
    RECORD_HAS_GENERIC_INFO = 1 << 0,
    RECORD_HAS_CLAUSES = 1 << 2,
    RECORD_HAS_SEQUENCE_POINTS = 1 << 3,
    RECORD_IS_LLVM = 1 << 4,
    RECORD_HAS_HOLES = 1 << 5,
    RECORD_HAS_EPILOG = 1 << 7,
};

enum { CLAUSE_CATCH, CLAUSE_FILTER, CLAUSE_FINALLY };
enum { VALUES_PER_HOLE = 3, OFFSETS_PER_CLAUSE = 3, THIS_LOCATION_VALUES = 3 };
enum { METHOD_LIMIT = 4 * MIB, RECORD_LIMIT = MIB, GROUP_LIMIT = 1024, METHODS_PER_READ = 512 };

static struct scanner scanner_at_field(struct mono *mono, const struct aot_module *module,
                                       uint64_t field, uint64_t offset)
{
    uint64_t base;
    bool known = memory_read_word(mono->target->memory, module->address + field, &base);
    return scanner_over(mono->target->memory, base + offset, known ? RECORD_LIMIT : 0);
}

struct scanner mono_aot_blob(struct mono *mono, const struct aot_module *module, uint32_t offset)
{
    return scanner_at_field(mono, module, AOT_BLOB, offset);
}

static void load_methods(struct memory *memory, struct aot_module *module, uint64_t count)
{
    uint64_t array = peek_word(memory, module->address + AOT_METHODS);
    VECTOR_RESERVE(&module->methods, count);
    for (uint64_t index = 0; index < count;) {
        uint64_t words[METHODS_PER_READ];
        struct cursor batch = memory_cursor(memory, array + index * WORD, words,
                                            min_u64(count - index, METHODS_PER_READ) * WORD);
        if (batch.failed) {
            module->methods.count = 0;
            return;
        }
        for (; cursor_more(&batch); index++) {
            uint64_t address = cursor_u64(&batch);
            if (address >= module->start && address < module->end) {
                VECTOR_PUSH(&module->methods, (struct aot_method){address, index});
            }
        }
    }
    VECTOR_SORT_BY_KEY(&module->methods);
}

void mono_aot_add(struct mono *mono, uint64_t image, uint64_t start, uint64_t size)
{
    struct probe probe = {.memory = mono->target->memory};
    uint64_t address = probe_word(&probe, image + IMAGE_AOT_MODULE);
    uint64_t info = address + mono->build.layout.aot_info;
    /* A module is listed a moment before its image points to it. */
    if (address == 0 ||
        probe_u32(&probe, info + AOT_INFO_VERSION) != mono->build.layout.aot_format) {
        return;
    }
    struct aot_module *module = ARENA_NEW(&mono->arena, struct aot_module, 1);
    *module = (struct aot_module){
        .start = start, .end = start + size, .address = address, .image = image};
    uint32_t count = probe_u32(&probe, info + AOT_INFO_METHOD_COUNT);
    if (target_is_capturing(mono->target) && count <= METHOD_LIMIT) {
        load_methods(mono->target->unrecorded, module, count);
    }
    VECTOR_PUSH(&mono->aot_modules, module);
}

const struct aot_module *mono_aot_module_at(const struct mono *mono, uint64_t address)
{
    for (size_t i = 0; i < mono->aot_modules.count; i++) {
        const struct aot_module *module = mono->aot_modules.items[i];
        if (address >= module->start && address < module->end) {
            return module;
        }
    }
    return NULL;
}

struct method_query {
    const struct aot_module *module;
    uint64_t address;
};

/* The method's index, its address, and that of the next. */
static void find_method(UNUSED struct target *target, UNUSED const struct module *owner,
                        void *context, struct buffer *value)
{
    const struct method_query *query = context;
    const struct aot_method *methods = query->module->methods.items;
    size_t count = query->module->methods.count;
    size_t below = count_at_or_below(methods, count, sizeof(*methods), query->address);
    if (below > 0) {
        fact_append_u64(value, methods[below - 1].index);
        fact_append_u64(value, methods[below - 1].address);
        fact_append_u64(value, below < count ? methods[below].address : query->module->end);
    }
}

/* The table is in groups: the first offset of each is whole, and the others are differences. */
static struct scanner find_record(struct mono *mono, const struct aot_module *module,
                                  uint32_t index)
{
    struct scanner header = scanner_at_field(mono, module, AOT_RECORD_OFFSETS, sizeof(uint32_t));
    uint64_t group_size = scanner_unsigned(&header, 4);
    uint64_t group_count = scanner_unsigned(&header, 4);
    uint64_t width = scanner_unsigned(&header, 4);
    if (group_size == 0 || group_size > GROUP_LIMIT || index / group_size >= group_count) {
        return (struct scanner){.probe.failed = true};
    }
    uint64_t group =
        probe_unsigned(&header.probe, header.address + index / group_size * width, width);
    struct scanner values = scanner_over(
        header.probe.memory, header.address + group_count * width + group, RECORD_LIMIT);
    uint32_t offset = 0;
    for (uint64_t i = 0; i <= index % group_size; i++) {
        offset += scanner_packed(&values);
    }
    struct scanner record = mono_aot_blob(mono, module, offset);
    record.probe.failed = scanner_failed(&header) || scanner_failed(&values);
    return record;
}

static void skip_clauses(struct scanner *record)
{
    for (uint32_t left = scanner_packed(record); left > 0 && !scanner_failed(record); left--) {
        uint32_t kind = scanner_packed(record);
        scanner_skip_packed(record, kind != CLAUSE_CATCH); /* where the exception is kept */
        uint32_t class_size = scanner_packed(record);
        scanner_skip(record, kind == CLAUSE_FILTER || kind == CLAUSE_FINALLY ? 0 : class_size);
        scanner_skip_packed(record, OFFSETS_PER_CLAUSE);
    }
}

/* Where the generic context is kept, then the method that the shared code stands for. */
static struct scanner read_generic_info(struct scanner *record)
{
    uint32_t location_count = scanner_packed(record);
    scanner_skip_packed(record, location_count == 0 ? THIS_LOCATION_VALUES : 0);
    for (uint32_t i = 0; i < location_count && !scanner_failed(record); i++) {
        bool in_register = scanner_packed(record) != 0;
        scanner_skip_packed(record, 2U + !in_register + (i > 0));
    }
    struct scanner reference = scanner_slice(record, scanner_packed(record));
    scanner_packed(record);
    return reference;
}

static bool read_record(struct mono *mono, struct scanner record, struct mono_code *code)
{
    uint32_t flags = scanner_packed(&record);
    if (flags & RECORD_IS_LLVM) {
        return false;
    }
    struct scanner rules =
        scanner_at_field(mono, code->aot, AOT_UNWIND_BYTES, scanner_packed(&record));
    code->unwind_rules = scanner_slice(&rules, scanner_packed(&rules));
    uint64_t hole_count = flags & RECORD_HAS_HOLES ? scanner_packed(&record) : 0;
    if (flags & RECORD_HAS_EPILOG) {
        code->size = scanner_packed(&record);
    }
    if (flags & RECORD_HAS_CLAUSES) {
        skip_clauses(&record);
    }
    scanner_skip_packed(&record, hole_count * VALUES_PER_HOLE);
    if (flags & RECORD_HAS_EPILOG) {
        scanner_packed(&record); /* the size of the frame */
        code->epilog_size = scanner_packed(&record);
    }
    if (flags & RECORD_HAS_GENERIC_INFO) {
        code->aot_reference = read_generic_info(&record);
    }
    if (flags & RECORD_HAS_SEQUENCE_POINTS) {
        code->points_have_extras = scanner_uleb128(&record) != 0;
        code->sequence_points = scanner_slice(&record, scanner_uleb128(&record));
    }
    code->aot_debug_table = scanner_slice(&record, scanner_packed(&record));
    return !scanner_failed(&record);
}

bool mono_aot_find_code(struct mono *mono, const struct aot_module *module, uint64_t address,
                        struct mono_code *code)
{
    struct method_query query = {module, address};
    struct cursor fact =
        cursor_over(target_fact_at(mono->target, NULL, "mono.aot", address, find_method, &query),
                    LITTLE_ENDIAN_64);
    *code = (struct mono_code){.kind = CODE_AOT, .domain = mono->root_domain, .aot = module};
    code->aot_index = (uint32_t)cursor_u64(&fact);
    code->start = cursor_u64(&fact);
    code->size = cursor_u64(&fact) - code->start;
    return !fact.failed && read_record(mono, find_record(mono, module, code->aot_index), code) &&
           address - code->start < code->size;
}
