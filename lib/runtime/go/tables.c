#include "runtime/go/tables.h"

#include "runtime/layout.h"
#include "runtime/peek.h"

/* src/debug/buildinfo/buildinfo.go, 1.18 to 1.26. */
static const char build_magic[] = "\xff Go buildinf:";
enum {
    BUILD_ALIGNMENT = 16,
    BUILD_WORD_SIZE = 14,
    BUILD_FLAGS = 15,
    BUILD_HAS_TEXT = 2,
    BUILD_HEADER_SIZE = 32
};

/* src/runtime/symtab.go, 1.18 to 1.26. */
#define MAGIC_OF_18 0xfffffff0
#define MAGIC_OF_20 0xfffffff1
enum { HEADER_QUANTUM = 6, HEADER_WORD_SIZE = 7, HEADER_SIZE_LIMIT = 256 };
enum { BUCKET_SPAN = 4096, SUBBUCKETS = 16, BUCKET_SIZE = 4 + SUBBUCKETS, INDEX_ROW_SIZE = 8 };
/* src/internal/abi/symtab.go: PCDATA_InlTreeIndex and FUNCDATA_InlTree. */
enum { INLINE_INDEX_TABLE = 2, INLINE_TREE_DATA = 3 };

enum { NAME_LIMIT = 64 * KIB, PC_TABLE_ROW_LIMIT = MIB, TEXT_SECTION_LIMIT = 256 };

/* In words, from the start of `moduledata`. These have not moved since 1.18. */
enum {
    AT_NAMES = 1,
    AT_UNITS = 4,
    AT_FILES = 7,
    AT_PC_VALUES = 10,
    AT_FUNCTIONS = 13,
    AT_INDEX = 16,
    AT_BUCKETS = 19,
    AT_FIRST_PC = 20,
    AT_END_PC = 21,
    AT_TEXT = 22,
    AT_DATA = 26,
    AT_BSS = 28,
    MODULE_WORDS = 48,
};

struct module_layout {
    uint64_t types, types_end, function_data, text_sections, type_links;
};

#define AT(member) offsetof(struct module_layout, member)
static const struct layout_field module_fields[] = {
    /* src/runtime/symtab.go, 1.18 to 1.26, in words. 1.27 is as other readers describe it. */
    LAYOUT_BUILT_IN(AT(types), "moduledata.types", {18, 35}, {20, 37}),
    LAYOUT_BUILT_IN(AT(types_end), "moduledata.etypes", {18, 36}, {20, 38}, {27, LAYOUT_ABSENT}),
    LAYOUT_BUILT_IN(AT(function_data), "moduledata.gofunc", {18, 38}, {20, 40}, {27, 43}),
    LAYOUT_BUILT_IN(AT(text_sections), "moduledata.textsectmap", {18, 39}, {20, 41}, {26, 42},
                    {27, LAYOUT_ABSENT}),
    LAYOUT_BUILT_IN(AT(type_links), "moduledata.typelinks", {18, 42}, {20, 44}, {26, 45},
                    {27, LAYOUT_ABSENT}),
};
#undef AT

struct extent go_data_segment(const struct object_segment *segments, size_t count)
{
    const struct object_segment *found = NULL;
    for (const struct object_segment *segment = segments; segment < segments + count; segment++) {
        /* It need not be the last: patchelf adds segments. */
        if ((segment->flags & MAPPING_WRITE) && segment->file_size > 0 &&
            (!found || segment->size - segment->file_size >= found->size - found->file_size)) {
            found = segment;
        }
    }
    return found ? (struct extent){found->address, found->file_size} : (struct extent){0};
}

/* "go1.21.3", "go1.22rc1 X:loopvar" or "devel go1.23-abcdef". */
static unsigned release_at(struct memory *memory, uint64_t header)
{
    char text[64] = {0};
    if (!(peek_unsigned(memory, header + BUILD_FLAGS, 1) & BUILD_HAS_TEXT)) {
        return GO_UNKNOWN_RELEASE;
    }
    size_t length = peek_unsigned(memory, header + BUILD_HEADER_SIZE, 1);
    memory_read(memory, header + BUILD_HEADER_SIZE + 1, text, min_u64(length, sizeof(text) - 1));
    const char *version = strstr(text, "go1.");
    unsigned long release = version ? strtoul(version + strlen("go1."), NULL, 10) : 0;
    return release >= GO_OLDEST_RELEASE && release <= UINT16_MAX ? (unsigned)release
                                                                 : GO_UNKNOWN_RELEASE;
}

/* Both searches run backwards: what comes first may be megabytes of relocated constants. */
unsigned go_find_release(struct memory *memory, struct extent data)
{
    uint8_t page[MEMORY_PAGE_SIZE];
    uint64_t first = align_up(data.address, BUILD_ALIGNMENT);
    for (uint64_t end = align_down(data.address + data.size, BUILD_ALIGNMENT); end > first;) {
        uint64_t start = max_u64(first, align_down(end - 1, MEMORY_PAGE_SIZE));
        if (!memory_read(memory, start, page, end - start)) {
            return 0;
        }
        while (end > start) {
            end -= BUILD_ALIGNMENT;
            const uint8_t *header = page + (end - start);
            /* A program that reads Go's build information has the bare magic among its variables.
             */
            if (memcmp(header, build_magic, sizeof(build_magic) - 1) == 0 &&
                header[BUILD_WORD_SIZE] == memory->encoding.word_size) {
                return release_at(memory, end);
            }
        }
    }
    return 0;
}

static struct extent slice_at(const uint64_t *words, uint64_t index)
{
    return layout_has(index) ? (struct extent){words[index], words[index + 1]} : (struct extent){0};
}

static bool read_module(struct go_tables *tables, struct memory *memory, uint64_t address,
                        unsigned release)
{
    size_t word = memory->encoding.word_size;
    struct probe probe = {.memory = memory};
    uint64_t header = probe_word(&probe, address);
    if (probe_u32(&probe, header) != (release < 20 ? MAGIC_OF_18 : MAGIC_OF_20) ||
        probe_unsigned(&probe, header + HEADER_WORD_SIZE, 1) != word) {
        return false;
    }
    uint64_t words[MODULE_WORDS];
    for (size_t i = 0; i < MODULE_WORDS; i++) {
        words[i] = probe_word(&probe, address + i * word);
    }
    struct module_layout at;
    struct error unused;
    layout_fill(&at, module_fields, COUNT_OF(module_fields),
                (struct layout_source){.version = release}, &unused);
    *tables = (struct go_tables){
        .release = release,
        .quantum = (unsigned)probe_unsigned(&probe, header + HEADER_QUANTUM, 1),
        .names = slice_at(words, AT_NAMES),
        .units = slice_at(words, AT_UNITS),
        .files = slice_at(words, AT_FILES),
        .pc_values = slice_at(words, AT_PC_VALUES),
        .functions = slice_at(words, AT_FUNCTIONS),
        .index = slice_at(words, AT_INDEX),
        .text_sections = slice_at(words, at.text_sections),
        .type_links = slice_at(words, at.type_links),
        .buckets = words[AT_BUCKETS],
        .first_pc = words[AT_FIRST_PC],
        .end_pc = words[AT_END_PC],
        .text = words[AT_TEXT],
        .data = words[AT_DATA],
        .data_end = words[AT_DATA + 1],
        .bss = words[AT_BSS],
        .bss_end = words[AT_BSS + 1],
        .types = words[at.types],
        .types_end = layout_has(at.types_end) ? words[at.types_end] : header,
        .function_data = words[at.function_data],
    };
    return !probe.failed && tables->quantum > 0 && tables->first_pc < tables->end_pc &&
           tables->index.size == peek_word(memory, header + 8) + 1;
}

bool go_tables_find(struct go_tables *tables, struct memory *memory, struct extent data,
                    unsigned release)
{
    size_t word = memory->encoding.word_size;
    uint64_t next = 0;
    uint64_t end = align_down(data.address + data.size, word);
    for (uint64_t at = end; at > data.address && at - data.address >= word;) {
        at -= word;
        uint64_t value;
        if (!memory_read_word(memory, at, &value)) {
            break;
        }
        /* It opens with pointers to the header and to the names, which follow the header. */
        if (next > value && next - value <= HEADER_SIZE_LIMIT && next - value >= 8 + 8 * word &&
            read_module(tables, memory, at, release)) {
            return true;
        }
        next = value;
    }
    *tables = (struct go_tables){0};
    return false;
}

/* A large program has several text sections, and the tables count as if there were no gaps. */
static uint64_t text_offset(const struct go_tables *tables, struct memory *memory, uint64_t pc)
{
    size_t word = memory->encoding.word_size;
    uint64_t count = min_u64(tables->text_sections.size, TEXT_SECTION_LIMIT);
    for (uint64_t i = 0; i < count && count > 1; i++) {
        uint64_t section = tables->text_sections.address + i * 3 * word;
        uint64_t offset = peek_word(memory, section);
        uint64_t inside = pc - peek_word(memory, section + 2 * word);
        if (inside < peek_word(memory, section + word) - offset) {
            return offset + inside;
        }
    }
    return count > 1 ? UINT64_MAX : pc - tables->text;
}

static size_t record_size(const struct go_tables *tables)
{
    return tables->release < 20 ? 40 : 44;
}

/* `_func` in src/runtime/runtime2.go. */
static bool read_function(const struct go_tables *tables, struct memory *memory, uint64_t offset,
                          uint64_t entry_offset, struct go_function *function)
{
    uint8_t raw[44];
    function->record = tables->functions.address + offset;
    struct cursor record = memory_cursor(memory, function->record, raw, record_size(tables));
    bool agrees = cursor_u32(&record) == entry_offset;
    function->name = cursor_u32(&record);
    cursor_skip(&record, 8); /* args and deferreturn */
    function->frame_sizes = cursor_u32(&record);
    function->files = cursor_u32(&record);
    function->lines = cursor_u32(&record);
    function->pc_table_count = cursor_u32(&record);
    function->unit = cursor_u32(&record);
    cursor_seek(&record, record_size(tables) - 3);
    function->flags = cursor_u8(&record);
    cursor_skip(&record, 1);
    function->data_count = cursor_u8(&record);
    return agrees && !record.failed && offset < tables->functions.size;
}

bool go_function_at(const struct go_tables *tables, struct memory *memory, uint64_t pc,
                    struct go_function *function)
{
    uint64_t offset = go_tables_cover(tables, pc) ? text_offset(tables, memory, pc) : UINT64_MAX;
    if (offset > UINT32_MAX) {
        return false;
    }
    /* The buckets give the first function that reaches into each 256 bytes of code. */
    struct probe probe = {.memory = memory};
    uint64_t place = offset + tables->text - tables->first_pc;
    uint64_t bucket = tables->buckets + place / BUCKET_SPAN * BUCKET_SIZE;
    uint64_t number = probe_u32(&probe, bucket);
    number +=
        probe_unsigned(&probe, bucket + 4 + place % BUCKET_SPAN * SUBBUCKETS / BUCKET_SPAN, 1);
    uint64_t last = min_u64(number + BUCKET_SPAN / SUBBUCKETS + 2, tables->index.size);
    for (; number + 1 < last && !probe.failed; number++) {
        uint64_t row = tables->index.address + number * INDEX_ROW_SIZE;
        if (probe_u32(&probe, row + INDEX_ROW_SIZE) > offset) {
            uint32_t entry = probe_u32(&probe, row);
            function->entry = pc - (offset - entry);
            return entry <= offset &&
                   read_function(tables, memory, probe_u32(&probe, row + 4), entry, function);
        }
    }
    return false;
}

static const char *text_in(struct memory *memory, struct extent table, uint32_t offset,
                           struct arena *arena)
{
    const char *text = offset < table.size
                           ? memory_read_string(memory, arena, table.address + offset, NAME_LIMIT)
                           : NULL;
    return text && *text ? text : NULL;
}

const char *go_function_name(const struct go_tables *tables, struct memory *memory,
                             const struct go_function *function, struct arena *arena)
{
    return text_in(memory, tables->names, function->name, arena);
}

static uint32_t next_varint(struct probe *probe, uint64_t *address)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint32_t byte = (uint32_t)probe_unsigned(probe, (*address)++, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) {
            break;
        }
    }
    return value;
}

/* A table's rows are a change of the value, from -1, and how much code has the new value. */
static int32_t value_at(const struct go_tables *tables, struct memory *memory,
                        const struct go_function *function, uint32_t table, uint64_t pc)
{
    struct probe probe = {.memory = memory,
                          .failed = table == 0 || table >= tables->pc_values.size};
    uint64_t address = tables->pc_values.address + table;
    uint64_t end = function->entry;
    uint32_t value = UINT32_MAX;
    for (size_t row = 0; row < PC_TABLE_ROW_LIMIT; row++) {
        uint32_t change = next_varint(&probe, &address);
        value += zigzag_decode(change);
        end += (uint64_t)next_varint(&probe, &address) * tables->quantum;
        if (probe.failed || (change == 0 && row > 0)) {
            break;
        }
        if (pc < end) {
            return (int32_t)value;
        }
    }
    return -1;
}

int32_t go_frame_size(const struct go_tables *tables, struct memory *memory,
                      const struct go_function *function, uint64_t pc)
{
    return value_at(tables, memory, function, function->frame_sizes, pc);
}

static struct source_frame position_at(const struct go_tables *tables, struct memory *memory,
                                       const struct go_function *function, uint64_t pc,
                                       struct arena *arena)
{
    int32_t file = value_at(tables, memory, function, function->files, pc);
    int32_t line = value_at(tables, memory, function, function->lines, pc);
    uint64_t slot = (uint64_t)function->unit + (uint32_t)file;
    uint64_t name;
    if (file < 0 || line < 0 || slot >= tables->units.size ||
        !memory_read_unsigned(memory, tables->units.address + slot * 4, 4, &name)) {
        return (struct source_frame){0};
    }
    return (struct source_frame){.file = text_in(memory, tables->files, (uint32_t)name, arena),
                                 .line = (uint32_t)line};
}

size_t go_source_chain(const struct go_tables *tables, struct memory *memory,
                       const struct go_function *function, uint64_t pc, struct arena *arena,
                       struct source_frame chain[GO_INLINE_LIMIT])
{
    /* `inlinedCall` in src/runtime/symtab.go and symtabinl.go. The call's pc follows the name. */
    uint64_t node_size = tables->release < 20 ? 20 : 16;
    uint64_t node_name = tables->release < 20 ? 12 : 4;
    struct probe probe = {.memory = memory,
                          .failed = function->pc_table_count <= INLINE_INDEX_TABLE ||
                                    function->data_count <= INLINE_TREE_DATA};
    uint64_t offsets = function->record + record_size(tables);
    uint32_t indexes = probe_u32(&probe, offsets + 4 * (uint64_t)INLINE_INDEX_TABLE);
    uint32_t tree =
        probe_u32(&probe, offsets + 4 * ((uint64_t)function->pc_table_count + INLINE_TREE_DATA));
    for (size_t count = 0;; count++) {
        chain[count] = position_at(tables, memory, function, pc, arena);
        int32_t index = tree == UINT32_MAX ? -1 : value_at(tables, memory, function, indexes, pc);
        if (index < 0) {
            chain[count].function = go_function_name(tables, memory, function, arena);
            return count + 1;
        }
        uint64_t node = tables->function_data + tree + (uint64_t)index * node_size + node_name;
        chain[count].function = text_in(memory, tables->names, probe_u32(&probe, node), arena);
        pc = function->entry + probe_u32(&probe, node + 4);
        if (probe.failed || !chain[count].function || count + 1 == GO_INLINE_LIMIT) {
            /* The line may be an inlined function's, so it is left out. */
            chain[0] = (struct source_frame){.function =
                                                 go_function_name(tables, memory, function, arena)};
            return 1;
        }
    }
}
