/* An ELF file's symbols: .symtab, .dynsym, MiniDebugInfo and the PLT. */
#include "object/elf_file.h"

#include "object/inflate.h"

/* The assembler's own marks: .L labels, and the $x and $d that tell code from data. */
static bool is_assembler_mark(const char *name)
{
    return name[0] == '$' || (name[0] == '.' && name[1] == 'L');
}

/* Fills in all but the names. False for an entry that is no defined function or variable. */
static bool describe(const struct elf_file *file, const GElf_Sym *entry,
                     struct object_symbol *symbol)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    unsigned binding = GELF_ST_BIND(entry->st_info);
    bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx >= file->section_count ||
        !(function || type == STT_OBJECT || type == STT_NOTYPE || type == STT_TLS)) {
        return false;
    }
    const GElf_Shdr *section = &file->sections[entry->st_shndx].header;
    bool label = type == STT_NOTYPE && (section->sh_flags & SHF_EXECINSTR);
    symbol->address = entry->st_value;
    symbol->size = entry->st_size;
    symbol->flags = (function || label ? SYMBOL_CODE : 0U) | (label ? SYMBOL_LABEL : 0U) |
                    (binding != STB_LOCAL ? SYMBOL_EXPORTED : 0U);
    if (function && file->machine == EM_ARM) {
        symbol->address &= ~UINT64_C(1); /* the low bit marks Thumb code */
    }
    uint64_t offset = symbol->address - section->sh_addr;
    if (symbol->size == 0 && (symbol->flags & SYMBOL_CODE)) {
        symbol->size = offset < section->sh_size ? section->sh_size - offset : 0;
        symbol->flags |= SYMBOL_UNSIZED;
    }
    return true;
}

static bool each_in_table(struct elf_file *file, size_t index, symbol_visitor *visit, void *context)
{
    Elf_Data *entries = elf_file_entries(file, index);
    const char *source = NULL;
    GElf_Sym entry;
    for (int i = 1; entries && libelf.gelf_getsym(entries, i, &entry); i++) {
        const char *name =
            elf_file_string(file, file->sections[index].header.sh_link, entry.st_name);
        struct object_symbol symbol = {.name = name};
        if (GELF_ST_TYPE(entry.st_info) == STT_FILE) {
            source = name[0] ? name : NULL;
        }
        if (!name[0] || is_assembler_mark(name) || !describe(file, &entry, &symbol)) {
            continue;
        }
        const char *version = strchr(name + 1, '@');
        if (version) {
            symbol.name = arena_text(&file->object.arena, name, (size_t)(version - name));
        }
        symbol.file = symbol.flags & SYMBOL_EXPORTED ? NULL : source;
        struct object_symbol body;
        if (!visit(context, &symbol) ||
            (elf_vdso_body(file, &symbol, &body) && !visit(context, &body))) {
            return false;
        }
    }
    return true;
}

/* A whole ELF file, compressed with xz, that holds the symbols which .dynsym lacks. */
static struct object *open_mini_debug_info(struct elf_file *file)
{
    struct elf_section *section = elf_file_find_section(file, ".gnu_debugdata");
    if (section && !section->inflated.data && !file->is_mini_debug_info) {
        struct error error;
        section->inflated = inflate_xz(section->stored);
        if (elf_file_recognize(section->inflated)) {
            file->mini_debug_info = elf_file_open(section->inflated, file->object.path, &error);
        }
        if (file->mini_debug_info) {
            CONTAINER_OF(file->mini_debug_info, struct elf_file, object)->is_mini_debug_info = true;
        }
    }
    return file->mini_debug_info;
}

void elf_symbols_each(struct object *object, symbol_visitor *visit, void *context)
{
    struct elf_file *file = CONTAINER_OF(object, struct elf_file, object);
    for (size_t i = 0; i < file->section_count; i++) {
        uint32_t type = file->sections[i].header.sh_type;
        if ((type == SHT_SYMTAB || type == SHT_DYNSYM) && !each_in_table(file, i, visit, context)) {
            return;
        }
    }
    if (elf_plt_each(file, visit, context) && open_mini_debug_info(file)) {
        elf_symbols_each(file->mini_debug_info, visit, context);
    }
}
