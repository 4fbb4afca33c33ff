/* The dynamic symbols of a loaded ELF image. */
#include "target/elf_image.h"

#include <elf.h>

enum {
    DYNAMIC_ENTRY_LIMIT = 4096,
    SYMBOL_LIMIT = 4 * 1024 * 1024,
    NAME_LIMIT = 16 * KIB,
    HASH_WORD = 4
};

struct symbol_tables {
    struct probe probe;
    uint64_t symbols, strings;
    /* One of the two hash tables. A GNU table's chains start at symbol `first_hashed`. */
    bool gnu;
    uint64_t buckets, chains;
    uint32_t bucket_count, first_hashed, chain_count;
};

struct dynamic_symbol {
    uint64_t name, value, size;
    uint8_t type;
    bool defined;
};

uint64_t elf_image_dynamic_value(struct memory *memory, const struct module *module, uint64_t tag)
{
    struct probe probe = {memory, module->dynamic == 0};
    uint64_t word = memory->encoding.word_size;
    for (uint64_t i = 0; i < DYNAMIC_ENTRY_LIMIT; i++) {
        uint64_t found = probe_word(&probe, module->dynamic + 2 * word * i);
        if (found == tag || found == DT_NULL) {
            return found == tag ? probe_word(&probe, module->dynamic + 2 * word * i + word) : 0;
        }
    }
    return 0;
}

/* glibc relocates these entries in place; musl, and the kernel for the vDSO, do not. */
static uint64_t dynamic_address(struct memory *memory, const struct module *module, uint64_t tag)
{
    uint64_t value = elf_image_dynamic_value(memory, module, tag);
    return value == 0 || (value >= module->start && value < module->end) ? value
                                                                         : value + module->bias;
}

static bool open_tables(struct memory *memory, const struct module *module,
                        struct symbol_tables *tables)
{
    uint64_t gnu_hash = dynamic_address(memory, module, DT_GNU_HASH);
    uint64_t hash = gnu_hash ? gnu_hash : dynamic_address(memory, module, DT_HASH);
    *tables = (struct symbol_tables){
        .probe = {memory, hash == 0},
        .symbols = dynamic_address(memory, module, DT_SYMTAB),
        .strings = dynamic_address(memory, module, DT_STRTAB),
        .gnu = gnu_hash != 0,
    };
    tables->bucket_count = probe_u32(&tables->probe, hash);
    if (tables->gnu) {
        tables->first_hashed = probe_u32(&tables->probe, hash + HASH_WORD);
        uint64_t filter_words = probe_u32(&tables->probe, hash + 2 * HASH_WORD);
        tables->buckets = hash + 4 * HASH_WORD + filter_words * memory->encoding.word_size;
    } else {
        tables->chain_count = probe_u32(&tables->probe, hash + HASH_WORD);
        tables->buckets = hash + 2 * HASH_WORD;
    }
    tables->chains = tables->buckets + (uint64_t)tables->bucket_count * HASH_WORD;
    return !tables->probe.failed && tables->bucket_count > 0 &&
           tables->bucket_count <= SYMBOL_LIMIT;
}

static uint32_t bucket_at(struct symbol_tables *tables, uint64_t index)
{
    return probe_u32(&tables->probe, tables->buckets + index * HASH_WORD);
}

static uint32_t chain_word(struct symbol_tables *tables, uint32_t index)
{
    return probe_u32(&tables->probe,
                     tables->chains + (uint64_t)(index - tables->first_hashed) * HASH_WORD);
}

/* The next symbol in the same bucket, or zero. */
static uint32_t next_in_chain(struct symbol_tables *tables, uint32_t index)
{
    uint32_t link = chain_word(tables, index);
    if (!tables->gnu) {
        return link;
    }
    return (link & 1) || tables->probe.failed ? 0 : index + 1;
}

static struct dynamic_symbol read_symbol(struct symbol_tables *tables, uint64_t index)
{
    struct memory *memory = tables->probe.memory;
    bool wide = memory->encoding.word_size == sizeof(uint64_t);
    size_t size = wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    uint8_t raw[sizeof(Elf64_Sym)];
    struct cursor cursor = memory_cursor(memory, tables->symbols + index * size, raw, size);
    struct dynamic_symbol symbol = {.name = tables->strings + cursor_u32(&cursor)};
    cursor_seek(&cursor, wide ? offsetof(Elf64_Sym, st_value) : offsetof(Elf32_Sym, st_value));
    symbol.value = cursor_word(&cursor);
    symbol.size = cursor_word(&cursor);
    cursor_seek(&cursor, wide ? offsetof(Elf64_Sym, st_info) : offsetof(Elf32_Sym, st_info));
    symbol.type = ELF64_ST_TYPE(cursor_u8(&cursor));
    cursor_u8(&cursor); /* visibility */
    symbol.defined = cursor_u16(&cursor) != SHN_UNDEF;
    tables->probe.failed |= cursor.failed;
    return symbol;
}

static uint32_t hash_name(const char *name, bool gnu)
{
    uint32_t hash = gnu ? 5381 : 0;
    for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
        hash = (gnu ? hash * 33 : hash << 4) + *at;
        hash = gnu ? hash : (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    return hash;
}

uint64_t elf_image_symbol(struct memory *memory, const struct module *module, const char *name)
{
    struct symbol_tables tables;
    if (!open_tables(memory, module, &tables)) {
        return 0;
    }
    size_t size = strlen(name) + 1;
    AUTO_FREE char *candidate = allocate_zeroed(size, 1);
    uint32_t hash = hash_name(name, tables.gnu);
    uint32_t index = bucket_at(&tables, hash % tables.bucket_count);
    for (unsigned steps = 0; index != 0 && steps < DYNAMIC_ENTRY_LIMIT;
         steps++, index = next_in_chain(&tables, index)) {
        /* A GNU chain holds each hash but for its lowest bit, which spares reading other symbols.
         */
        if (tables.gnu && (chain_word(&tables, index) ^ hash) > 1) {
            continue;
        }
        struct dynamic_symbol symbol = read_symbol(&tables, index);
        if (symbol.defined && memory_read(memory, symbol.name, candidate, size) &&
            memcmp(candidate, name, size) == 0) {
            return symbol.value + module->bias;
        }
    }
    return 0;
}

/* A GNU table has no symbol count: the last symbol ends the chain that starts last. */
static uint32_t count_symbols(struct symbol_tables *tables)
{
    if (!tables->gnu) {
        return (uint32_t)min_u64(tables->chain_count, SYMBOL_LIMIT);
    }
    uint32_t last = 0;
    for (uint32_t i = 0; i < tables->bucket_count; i++) {
        last = (uint32_t)max_u64(last, bucket_at(tables, i));
    }
    while (last > 0 && last < SYMBOL_LIMIT && next_in_chain(tables, last)) {
        last++;
    }
    return (uint32_t)min_u64((uint64_t)last + 1, SYMBOL_LIMIT);
}

bool elf_image_function_at(struct memory *memory, const struct module *module, uint64_t address,
                           struct arena *arena, struct object_symbol *symbol)
{
    struct symbol_tables tables;
    uint32_t count = open_tables(memory, module, &tables) ? count_symbols(&tables) : 0;
    *symbol = (struct object_symbol){0};
    for (uint32_t i = tables.first_hashed; i < count && !tables.probe.failed; i++) {
        struct dynamic_symbol found = read_symbol(&tables, i);
        if (!found.defined || found.type != STT_FUNC ||
            address - (found.value + module->bias) >= found.size) {
            continue;
        }
        /* Of aliases, the one with fewest underscores in front is the one that people call. */
        const char *name = memory_read_string(memory, arena, found.name, NAME_LIMIT);
        if (name && (!symbol->name || strspn(name, "_") < strspn(symbol->name, "_"))) {
            *symbol = (struct object_symbol){
                .address = found.value + module->bias, .size = found.size, .name = name};
        }
    }
    return symbol->name != NULL;
}
