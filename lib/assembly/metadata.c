#include "assembly/metadata.h"

#include <stdio.h>

/* What a column holds: below TABLE_COUNT, a row of that table, stored plus one here. */
#define ROW(table) ((table) + 1)

enum column_kind {
    U16 = TABLE_COUNT + 1,
    U32,
    STRING,
    GUID,
    BLOB,
    FIRST_CODED,
    TYPE_DEF_OR_REF = FIRST_CODED,
    HAS_CONSTANT,
    HAS_ATTRIBUTE,
    HAS_MARSHAL,
    HAS_SECURITY,
    MEMBER_PARENT,
    HAS_SEMANTICS,
    METHOD_DEF_OR_REF,
    MEMBER_FORWARDED,
    IMPLEMENTATION,
    ATTRIBUTE_TYPE,
    RESOLUTION_SCOPE,
    TYPE_OR_METHOD_DEF,
    KIND_COUNT,
};

enum { UNUSED_TAG = TABLE_COUNT - 1, CODED_TABLE_LIMIT = 22 };

/* A coded index has a tag in its low bits, which picks the table. */
static const struct coded_index {
    uint8_t tag_bits, count;
    uint8_t tables[CODED_TABLE_LIMIT];
} coded_indexes[KIND_COUNT] = {
    [TYPE_DEF_OR_REF] = {2, 3, {0x02, 0x01, 0x1b}},
    [HAS_CONSTANT] = {2, 3, {0x04, 0x08, 0x17}},
    [HAS_ATTRIBUTE] = {5, 22, {0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0a, 0x00, 0x0e, 0x17, 0x14,
                               0x11, 0x1a, 0x1b, 0x20, 0x23, 0x26, 0x27, 0x28, 0x2a, 0x2c, 0x2b}},
    [HAS_MARSHAL] = {1, 2, {0x04, 0x08}},
    [HAS_SECURITY] = {2, 3, {0x02, 0x06, 0x20}},
    [MEMBER_PARENT] = {3, 5, {0x02, 0x01, 0x1a, 0x06, 0x1b}},
    [HAS_SEMANTICS] = {1, 2, {0x14, 0x17}},
    [METHOD_DEF_OR_REF] = {1, 2, {0x06, 0x0a}},
    [MEMBER_FORWARDED] = {1, 2, {0x04, 0x06}},
    [IMPLEMENTATION] = {2, 3, {0x26, 0x23, 0x27}},
    [ATTRIBUTE_TYPE] = {3, 4, {UNUSED_TAG, UNUSED_TAG, 0x06, 0x0a}},
    [RESOLUTION_SCOPE] = {2, 4, {0x00, 0x1a, 0x23, 0x01}},
    [TYPE_OR_METHOD_DEF] = {1, 2, {0x02, 0x06}},
};

/* Tables lie one after another, so the row size of each is needed to find the last that is read. */
static const uint8_t schema[TABLE_COUNT][COLUMN_LIMIT] = {
    [TABLE_MODULE] = {U16, STRING, GUID, GUID, GUID},
    [TABLE_TYPE_REF] = {RESOLUTION_SCOPE, STRING, STRING},
    [TABLE_TYPE_DEF] = {U32, STRING, STRING, TYPE_DEF_OR_REF, ROW(0x04), ROW(TABLE_METHOD_DEF)},
    [0x03] = {ROW(0x04)},             /* FieldPtr */
    [0x04] = {U16, STRING, BLOB},     /* Field */
    [0x05] = {ROW(TABLE_METHOD_DEF)}, /* MethodPtr */
    [TABLE_METHOD_DEF] = {U32, U16, U16, STRING, BLOB, ROW(TABLE_PARAM)},
    [0x07] = {ROW(TABLE_PARAM)}, /* ParamPtr */
    [TABLE_PARAM] = {U16, U16, STRING},
    [0x09] = {ROW(TABLE_TYPE_DEF), TYPE_DEF_OR_REF}, /* InterfaceImpl */
    [TABLE_MEMBER_REF] = {MEMBER_PARENT, STRING, BLOB},
    [0x0b] = {U16, HAS_CONSTANT, BLOB}, /* Constant */
    [TABLE_ATTRIBUTE] = {HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB},
    [0x0d] = {HAS_MARSHAL, BLOB},             /* FieldMarshal */
    [0x0e] = {U16, HAS_SECURITY, BLOB},       /* DeclSecurity */
    [0x0f] = {U16, U32, ROW(TABLE_TYPE_DEF)}, /* ClassLayout */
    [0x10] = {U32, ROW(0x04)},                /* FieldLayout */
    [TABLE_STANDALONE_SIG] = {BLOB},
    [0x12] = {ROW(TABLE_TYPE_DEF), ROW(0x14)},                            /* EventMap */
    [0x13] = {ROW(0x14)},                                                 /* EventPtr */
    [0x14] = {U16, STRING, TYPE_DEF_OR_REF},                              /* Event */
    [0x15] = {ROW(TABLE_TYPE_DEF), ROW(0x17)},                            /* PropertyMap */
    [0x16] = {ROW(0x17)},                                                 /* PropertyPtr */
    [0x17] = {U16, STRING, BLOB},                                         /* Property */
    [0x18] = {U16, ROW(TABLE_METHOD_DEF), HAS_SEMANTICS},                 /* MethodSemantics */
    [0x19] = {ROW(TABLE_TYPE_DEF), METHOD_DEF_OR_REF, METHOD_DEF_OR_REF}, /* MethodImpl */
    [0x1a] = {STRING},                                                    /* ModuleRef */
    [TABLE_TYPE_SPEC] = {BLOB},
    [0x1c] = {U16, MEMBER_FORWARDED, STRING, ROW(0x1a)},            /* ImplMap */
    [0x1d] = {U32, ROW(0x04)},                                      /* FieldRVA */
    [0x1e] = {U32, U32},                                            /* EncLog */
    [0x1f] = {U32},                                                 /* EncMap */
    [0x20] = {U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING},  /* Assembly */
    [0x21] = {U32},                                                 /* AssemblyProcessor */
    [0x22] = {U32, U32, U32},                                       /* AssemblyOS */
    [0x23] = {U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB}, /* AssemblyRef */
    [0x24] = {U32, ROW(0x23)},                                      /* AssemblyRefProcessor */
    [0x25] = {U32, U32, U32, ROW(0x23)},                            /* AssemblyRefOS */
    [0x26] = {U32, STRING, BLOB},                                   /* File */
    [0x27] = {U32, U32, STRING, STRING, IMPLEMENTATION},            /* ExportedType */
    [0x28] = {U32, U32, STRING, IMPLEMENTATION},                    /* ManifestResource */
    [TABLE_NESTED_CLASS] = {ROW(TABLE_TYPE_DEF), ROW(TABLE_TYPE_DEF)},
    [TABLE_GENERIC_PARAM] = {U16, U16, TYPE_OR_METHOD_DEF, STRING},
    [TABLE_METHOD_SPEC] = {METHOD_DEF_OR_REF, BLOB},
    [0x2c] = {ROW(TABLE_GENERIC_PARAM), TYPE_DEF_OR_REF}, /* GenericParamConstraint */
    [TABLE_DOCUMENT] = {BLOB, GUID, BLOB, GUID},
    [TABLE_METHOD_DEBUG] = {ROW(TABLE_DOCUMENT), BLOB},
    [TABLE_LOCAL_SCOPE] = {ROW(TABLE_METHOD_DEF), ROW(0x35), ROW(TABLE_LOCAL_VARIABLE), ROW(0x34),
                           U32, U32},
    [TABLE_LOCAL_VARIABLE] = {U16, U16, STRING},
};

enum {
    DOS_MAGIC = 0x5a4d,
    DOS_PE_OFFSET = 0x3c,
    PE_MAGIC = 0x4550,
    PE_64_BIT = 0x20b,
    PE_DIRECTORIES_32 = 96,
    PE_DIRECTORIES_64 = 112,
    PE_DIRECTORY_SIZE = 8,
    PE_DEBUG_DIRECTORY = 6,
    PE_CLI_DIRECTORY = 14,
    PE_SECTION_SIZE = 40,
    PE_SECTION_LIMIT = 96,
    PE_SECTION_ADDRESS = 12,
    CLI_METADATA_DIRECTORY = 1,
    ROOT_MAGIC = 0x424a5342,
    STREAM_LIMIT = 16,
    STREAM_NAME_LIMIT = 32,
    PDB_REFERENCED_TABLES = 24,
};

enum { WIDE_STRINGS = 1 << 0, WIDE_GUIDS = 1 << 1, WIDE_BLOBS = 1 << 2, EXTRA_HEADER = 1 << 6 };

static struct scanner from_offset(struct scanner whole, uint64_t offset)
{
    scanner_skip(&whole, offset);
    return whole;
}

static uint8_t column_width(uint8_t kind, const uint32_t *row_counts, uint8_t heap_flags)
{
    bool wide = kind == U32 || (kind == STRING && (heap_flags & WIDE_STRINGS)) ||
                (kind == GUID && (heap_flags & WIDE_GUIDS)) ||
                (kind == BLOB && (heap_flags & WIDE_BLOBS)) ||
                (kind <= TABLE_COUNT && row_counts[kind - 1] > UINT16_MAX);
    const struct coded_index *coded = &coded_indexes[kind];
    for (size_t i = 0; i < coded->count; i++) {
        wide = wide || row_counts[coded->tables[i]] > (uint32_t)UINT16_MAX >> coded->tag_bits;
    }
    return wide ? 4 : 2;
}

static void read_row_counts(struct scanner *scanner, uint64_t present, uint32_t *row_counts)
{
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        if (present >> table & 1) {
            row_counts[table] = (uint32_t)scanner_unsigned(scanner, 4);
        }
    }
}

static bool lay_out_tables(struct metadata *metadata, struct scanner stream)
{
    /* A PDB refers to rows of its assembly, whose numbers set the width of its columns. */
    uint32_t row_counts[TABLE_COUNT] = {0};
    struct scanner referenced = from_offset(metadata->pdb, PDB_REFERENCED_TABLES);
    read_row_counts(&referenced, scanner_unsigned(&referenced, 8), row_counts);

    scanner_skip(&stream, 6); /* a reserved word, and the version */
    uint8_t heap_flags = (uint8_t)scanner_unsigned(&stream, 2);
    uint64_t present = scanner_unsigned(&stream, 8);
    scanner_skip(&stream, 8); /* which tables are sorted */
    read_row_counts(&stream, present, row_counts);
    scanner_skip(&stream, heap_flags & EXTRA_HEADER ? 4 : 0);

    for (size_t number = 0; number <= TABLE_LOCAL_VARIABLE; number++) {
        struct metadata_table *table = &metadata->tables[number];
        for (size_t i = 0; i < COLUMN_LIMIT && schema[number][i] != 0; i++) {
            table->row_size += column_width(schema[number][i], row_counts, heap_flags);
            table->offsets[i + 1] = table->row_size;
        }
        table->address = stream.address;
        table->row_count = present >> number & 1 ? token_row(row_counts[number]) : 0;
        scanner_skip(&stream, (uint64_t)table->row_count * table->row_size);
    }
    return !scanner_failed(&stream);
}

static void read_stream_name(struct scanner *header, char name[STREAM_NAME_LIMIT])
{
    for (size_t i = 0; i < STREAM_NAME_LIMIT; i++) {
        name[i] = (char)scanner_u8(header);
        if (name[i] == '\0') {
            scanner_skip(header, align_up(i + 1, 4) - (i + 1));
            return;
        }
    }
    name[0] = '\0';
    scanner_fail(header);
}

static bool read_root(struct metadata *metadata, struct scanner root)
{
    struct scanner header = root;
    struct scanner tables = {0};
    bool known = scanner_unsigned(&header, 4) == ROOT_MAGIC;
    scanner_skip(&header, 8);                                /* the version, and a reserved word */
    scanner_skip(&header, scanner_unsigned(&header, 4) + 2); /* the runtime's version; flags */
    uint64_t count = min_u64(scanner_unsigned(&header, 2), STREAM_LIMIT);
    while (known && count-- > 0) {
        struct scanner rest = from_offset(root, scanner_unsigned(&header, 4));
        struct scanner stream = scanner_slice(&rest, scanner_unsigned(&header, 4));
        char name[STREAM_NAME_LIMIT];
        read_stream_name(&header, name);
        if (strcmp(name, "#~") == 0 || strcmp(name, "#-") == 0) {
            tables = stream;
        } else if (strcmp(name, "#Strings") == 0) {
            metadata->strings = stream;
        } else if (strcmp(name, "#Blob") == 0) {
            metadata->blobs = stream;
        } else if (strcmp(name, "#GUID") == 0) {
            metadata->guids = stream;
        } else if (strcmp(name, "#Pdb") == 0) {
            metadata->pdb = stream;
        }
    }
    if (known && !scanner_failed(&header) && lay_out_tables(metadata, tables)) {
        return true;
    }
    *metadata = (struct metadata){0};
    return false;
}

bool metadata_open_root(struct metadata *metadata, struct scanner root)
{
    *metadata = (struct metadata){.memory = root.probe.memory};
    return read_root(metadata, root);
}

struct scanner metadata_at(const struct metadata *metadata, uint32_t address)
{
    struct scanner sections = metadata->sections;
    while (scanner_left(&sections) > 0) {
        struct scanner section =
            from_offset(scanner_slice(&sections, PE_SECTION_SIZE), PE_SECTION_ADDRESS);
        uint64_t offset = address - scanner_unsigned(&section, 4);
        uint64_t size = scanner_unsigned(&section, 4);
        if (offset < size) {
            uint64_t start = metadata->mapped ? address - offset : scanner_unsigned(&section, 4);
            struct scanner rest = from_offset(metadata->file, start);
            return from_offset(scanner_slice(&rest, min_u64(size, scanner_left(&rest))), offset);
        }
    }
    return (struct scanner){.probe.failed = true};
}

static struct scanner directory_at(const struct metadata *metadata, struct scanner directories,
                                   unsigned index)
{
    struct scanner entry = from_offset(directories, index * PE_DIRECTORY_SIZE);
    struct scanner rest = metadata_at(metadata, (uint32_t)scanner_unsigned(&entry, 4));
    return scanner_slice(&rest, scanner_unsigned(&entry, 4));
}

static bool open_image(struct metadata *metadata, struct scanner file, bool mapped)
{
    *metadata = (struct metadata){.memory = file.probe.memory, .file = file, .mapped = mapped};
    struct scanner dos = file;
    struct scanner pointer = from_offset(file, DOS_PE_OFFSET);
    struct scanner header = from_offset(file, scanner_unsigned(&pointer, 4));
    if (scanner_unsigned(&dos, 2) != DOS_MAGIC || scanner_unsigned(&header, 4) != PE_MAGIC) {
        return false;
    }
    scanner_skip(&header, 2); /* the machine */
    uint64_t section_count = min_u64(scanner_unsigned(&header, 2), PE_SECTION_LIMIT);
    scanner_skip(&header, 12); /* the time, and the symbol table */
    uint64_t optional_size = scanner_unsigned(&header, 2);
    scanner_skip(&header, 2); /* flags */
    struct scanner optional = scanner_slice(&header, optional_size);
    metadata->sections = scanner_slice(&header, section_count * PE_SECTION_SIZE);

    struct scanner magic = optional;
    bool wide = scanner_unsigned(&magic, 2) == PE_64_BIT;
    struct scanner directories =
        from_offset(optional, wide ? PE_DIRECTORIES_64 : PE_DIRECTORIES_32);
    metadata->debug_directory = directory_at(metadata, directories, PE_DEBUG_DIRECTORY);
    struct scanner cli = directory_at(metadata, directories, PE_CLI_DIRECTORY);
    metadata->cli_header = cli;
    return read_root(metadata, directory_at(metadata, cli, CLI_METADATA_DIRECTORY));
}

bool metadata_open_assembly(struct metadata *metadata, struct scanner file)
{
    return open_image(metadata, file, false);
}

bool metadata_open_mapped(struct metadata *metadata, struct scanner image)
{
    return open_image(metadata, image, true);
}

static const struct metadata_table *table_of(const struct metadata *metadata, enum column column)
{
    return &metadata->tables[column >> 4];
}

static size_t position_of(enum column column)
{
    return column & 0xf;
}

static uint8_t kind_of(enum column column)
{
    return schema[column >> 4][position_of(column)];
}

uint32_t metadata_cell(const struct metadata *metadata, enum column column, uint32_t row)
{
    const struct metadata_table *table = table_of(metadata, column);
    uint8_t cells[COLUMN_LIMIT * sizeof(uint32_t)];
    if (row == 0 || row > table->row_count ||
        !memory_read(metadata->memory, table->address + (uint64_t)(row - 1) * table->row_size,
                     cells, table->row_size)) {
        return 0;
    }
    const uint8_t *offset = &table->offsets[position_of(column)];
    return (uint32_t)decode_unsigned(cells + offset[0], (size_t)(offset[1] - offset[0]), false);
}

static uint32_t decode_index(uint8_t kind, uint32_t value)
{
    const struct coded_index *coded = &coded_indexes[kind];
    uint32_t tag = value & ((1U << coded->tag_bits) - 1);
    return tag < coded->count ? token_of(coded->tables[tag], value >> coded->tag_bits) : 0;
}

uint32_t metadata_token(const struct metadata *metadata, enum column column, uint32_t row)
{
    return decode_index(kind_of(column), metadata_cell(metadata, column, row));
}

uint32_t metadata_type_token(uint32_t coded)
{
    return decode_index(TYPE_DEF_OR_REF, coded);
}

const char *metadata_string(const struct metadata *metadata, enum column column, uint32_t row,
                            struct arena *arena)
{
    struct scanner text = from_offset(metadata->strings, metadata_cell(metadata, column, row));
    if (row == 0 || row > table_of(metadata, column)->row_count || scanner_left(&text) == 0) {
        return NULL;
    }
    return memory_read_string(metadata->memory, arena, text.address,
                              min_u64(scanner_left(&text), NAME_LIMIT));
}

struct scanner metadata_blob_at(const struct metadata *metadata, uint32_t offset)
{
    struct scanner rest = from_offset(metadata->blobs, offset);
    return scanner_slice(&rest, scanner_packed(&rest));
}

struct scanner metadata_blob(const struct metadata *metadata, enum column column, uint32_t row)
{
    return metadata_blob_at(metadata, metadata_cell(metadata, column, row));
}

struct scanner metadata_module_id(const struct metadata *metadata)
{
    uint32_t index = metadata_cell(metadata, MODULE_ID, 1) - 1;
    return from_offset(metadata->guids, (uint64_t)index * GUID_SIZE);
}

uint32_t metadata_search(const struct metadata *metadata, enum column column, uint32_t value)
{
    uint32_t low = 1;
    uint32_t high = table_of(metadata, column)->row_count + 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (metadata_cell(metadata, column, middle) < value) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct row_range metadata_list(const struct metadata *metadata, enum column column, uint32_t row)
{
    uint32_t limit = metadata->tables[kind_of(column) - 1].row_count + 1;
    uint32_t first = metadata_cell(metadata, column, row);
    uint32_t end = row < table_of(metadata, column)->row_count
                       ? metadata_cell(metadata, column, row + 1)
                       : limit;
    return (struct row_range){first, first == 0 ? 0 : (uint32_t)min_u64(end, limit)};
}

const char *guid_text(struct scanner guid, char text[2 * GUID_SIZE + 1])
{
    uint64_t first = scanner_unsigned(&guid, 4);
    uint64_t second = scanner_unsigned(&guid, 2);
    uint64_t third = scanner_unsigned(&guid, 2);
    uint64_t rest = __builtin_bswap64(scanner_unsigned(&guid, 8));
    snprintf(text, 2 * GUID_SIZE + 1, "%016" PRIx64 "%016" PRIx64,
             first << 32 | second << 16 | third, rest);
    return scanner_failed(&guid) ? NULL : text;
}

bool guid_matches(struct scanner guid, const char *id)
{
    char text[2 * GUID_SIZE + 1];
    return guid_text(guid, text) && strcmp(text, id) == 0;
}
