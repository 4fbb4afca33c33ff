/*
 * PLT stubs have no symbols. Each jumps through a slot of the global offset table, and that slot's
 * relocation names the function. Linkers order and size stubs differently, so the code is read.
 */
#include "object/elf_file.h"

#include "base/text.h"

/* What the table of relocations says of one slot. */
struct slot {
    uint64_t address;
    const char *name;
    uint64_t resolver; /* of an indirect function, which has no name here */
};

struct plt_scan {
    struct elf_file *file;
    VECTOR(struct slot) slots;
    uint64_t table_address; /* what i386 stubs find in ebx */
};

static bool read_relocation(Elf_Data *entries, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (entries->d_type == ELF_T_RELA) {
        return libelf.gelf_getrela(entries, index, relocation) != NULL;
    }
    if (!libelf.gelf_getrel(entries, index, &plain)) {
        return false;
    }
    *relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

static void add_slots(struct plt_scan *scan, size_t index)
{
    struct elf_file *file = scan->file;
    size_t table = file->sections[index].header.sh_link;
    bool only_stubs = text_ends_with(file->sections[index].name, ".plt");
    Elf_Data *entries = elf_file_entries(file, index);
    Elf_Data *symbols = elf_file_entries(file, table);
    GElf_Rela relocation;
    for (int i = 0; entries && read_relocation(entries, i, &relocation); i++) {
        struct slot slot = {relocation.r_offset, NULL, (uint64_t)relocation.r_addend};
        int number = (int)GELF_R_SYM(relocation.r_info);
        GElf_Sym symbol;
        if (number > 0 && symbols && libelf.gelf_getsym(symbols, number, &symbol)) {
            slot.name = elf_file_string(file, file->sections[table].header.sh_link, symbol.st_name);
        }
        if (slot.name || only_stubs) {
            VECTOR_PUSH(&scan->slots, slot);
        }
    }
}

static const char *stub_name(struct plt_scan *scan, uint64_t slot_address)
{
    size_t below =
        count_at_or_below(scan->slots.items, scan->slots.count, sizeof(struct slot), slot_address);
    if (below == 0 || scan->slots.items[below - 1].address != slot_address) {
        return NULL;
    }
    const struct slot *slot = &scan->slots.items[below - 1];
    struct arena *arena = &scan->file->object.arena;
    return slot->name ? arena_printf(arena, "%s@plt", slot->name)
                      : arena_printf(arena, "*ABS*+0x%" PRIx64 "@plt", slot->resolver);
}

static bool each_stub(struct plt_scan *scan, const struct elf_section *section,
                      symbol_visitor *visit, void *context)
{
    const struct stub_format *format = scan->file->stubs;
    size_t step = format->alignment;
    struct bytes code = section->stored;
    for (size_t offset = 0; offset + step <= code.size; offset += step) {
        struct bytes stub = {code.data + offset, code.size - offset};
        uint64_t address = section->header.sh_addr + offset;
        uint64_t slot =
            format->plt_slot(cursor_over(stub, LITTLE_ENDIAN_64), address, scan->table_address);
        struct object_symbol symbol = {address, stub.size, slot ? stub_name(scan, slot) : NULL,
                                       NULL, SYMBOL_CODE | SYMBOL_UNSIZED};
        if (symbol.name && !visit(context, &symbol)) {
            return false;
        }
        /* Step past the landing pad, so that the stub is not found again behind it. */
        offset += symbol.name ? format->shortest - step : 0;
    }
    return true;
}

bool elf_plt_each(struct elf_file *file, symbol_visitor *visit, void *context)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    struct plt_scan scan = {.file = file};
    if (!file->stubs) {
        return true;
    }
    for (size_t i = 0; i < file->section_count; i++) {
        const GElf_Shdr *header = &file->sections[i].header;
        if ((header->sh_type == SHT_RELA || header->sh_type == SHT_REL) &&
            (header->sh_flags & SHF_ALLOC)) {
            add_slots(&scan, i);
        }
    }
    VECTOR_SORT_BY_KEY(&scan.slots);
    const struct elf_section *table = elf_file_find_section(file, ".got.plt");
    table = table ? table : elf_file_find_section(file, ".got");
    scan.table_address = table ? table->header.sh_addr : 0;
    bool more = true;
    for (size_t i = 0; i < COUNT_OF(names) && more; i++) {
        const struct elf_section *section = elf_file_find_section(file, names[i]);
        more = !section || each_stub(&scan, section, visit, context);
    }
    VECTOR_DEINIT(&scan.slots);
    return more;
}
