#include "object/elf_file.h"

#include "base/text.h"
#include "object/elf_format.h"
#include "object/inflate.h"
#include "sonames.h"

enum { COMPRESSED_WITH_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which older headers lack */

struct libelf libelf;

static bool load_libelf(struct error *error)
{
    static bool loaded;
    const struct library_function functions[] = {
        LIBRARY_FUNCTION(libelf, elf_version),    LIBRARY_FUNCTION(libelf, elf_memory),
        LIBRARY_FUNCTION(libelf, elf_end),        LIBRARY_FUNCTION(libelf, elf_getphdrnum),
        LIBRARY_FUNCTION(libelf, elf_getshdrnum), LIBRARY_FUNCTION(libelf, elf_getshdrstrndx),
        LIBRARY_FUNCTION(libelf, elf_getscn),     LIBRARY_FUNCTION(libelf, elf_getdata),
        LIBRARY_FUNCTION(libelf, elf_kind),       LIBRARY_FUNCTION(libelf, gelf_getphdr),
        LIBRARY_FUNCTION(libelf, gelf_getshdr),   LIBRARY_FUNCTION(libelf, gelf_getsym),
        LIBRARY_FUNCTION(libelf, gelf_getrel),    LIBRARY_FUNCTION(libelf, gelf_getrela),
    };
    if (!loaded && library_load(SONAME_ELF, functions, COUNT_OF(functions), error)) {
        libelf.elf_version(EV_CURRENT);
        loaded = true;
    }
    return loaded;
}

bool elf_file_recognize(struct bytes contents)
{
    return contents.size >= EI_NIDENT && elf_has_magic(contents);
}

const char *elf_file_string(const struct elf_file *file, size_t index, uint64_t offset)
{
    struct bytes table =
        index < file->section_count ? file->sections[index].stored : (struct bytes){0};
    bool terminated = offset < table.size && table.data[table.size - 1] == '\0';
    return terminated ? (const char *)table.data + offset : "";
}

Elf_Data *elf_file_entries(struct elf_file *file, size_t index)
{
    bool present = index < file->section_count && file->sections[index].stored.data;
    return present ? libelf.elf_getdata(libelf.elf_getscn(file->elf, index), NULL) : NULL;
}

/* An older convention, which renames .debug_info to .zdebug_info. */
static bool is_renamed(const struct elf_section *section)
{
    return text_starts_with(section->name, ".zdebug");
}

static bool is_compressed(const struct elf_section *section)
{
    return (section->header.sh_flags & SHF_COMPRESSED) || is_renamed(section);
}

struct elf_section *elf_file_find_section(struct elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->section_count; i++) {
        struct elf_section *section = &file->sections[i];
        bool same = file->object.is_compressed && is_renamed(section)
                        ? strcmp(section->name + 2, name + 1) == 0
                        : strcmp(section->name, name) == 0;
        if (same && section->stored.size > 0) {
            return section;
        }
    }
    return NULL;
}

static struct bytes inflate_section(const struct elf_file *file, const struct elf_section *section)
{
    struct cursor cursor = cursor_over(section->stored, file->object.encoding);
    uint32_t method = ELFCOMPRESS_ZLIB;
    uint64_t size = 0;
    if (section->header.sh_flags & SHF_COMPRESSED) {
        method = cursor_u32(&cursor);
        cursor_seek(&cursor, cursor.encoding.word_size);
        size = cursor_word(&cursor);
        cursor_word(&cursor); /* the alignment */
    } else {
        cursor.encoding.big_endian = true;
        cursor_skip(&cursor, strlen("ZLIB"));
        size = cursor_u64(&cursor);
    }
    struct bytes input = cursor_bytes(&cursor, cursor_left(&cursor));
    return inflate_exactly(method == COMPRESSED_WITH_ZSTD ? COMPRESSION_ZSTD : COMPRESSION_ZLIB,
                           input, size);
}

static bool read_section(struct object *object, const char *name, struct object_section *result)
{
    struct elf_file *file = CONTAINER_OF(object, struct elf_file, object);
    struct elf_section *section = elf_file_find_section(file, name);
    if (!section) {
        return false;
    }
    bool compressed = is_compressed(section);
    if (compressed && !section->inflated.data) {
        section->inflated = inflate_section(file, section);
    }
    *result = (struct object_section){section->header.sh_addr,
                                      compressed ? section->inflated : section->stored};
    return result->contents.data != NULL;
}

static bool has_section(struct object *object, const char *name)
{
    return elf_file_find_section(CONTAINER_OF(object, struct elf_file, object), name) != NULL;
}

static void close_file(struct object *object)
{
    struct elf_file *file = CONTAINER_OF(object, struct elf_file, object);
    object_close(file->mini_debug_info);
    for (size_t i = 0; i < file->section_count; i++) {
        inflated_free(file->sections[i].inflated);
    }
    libelf.elf_end(file->elf);
    free(file);
}

static const struct object_format elf_format = {
    .section = read_section,
    .has_section = has_section,
    .each_symbol = elf_symbols_each,
    .close = close_file,
};

static void find_build_id(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t alignment)
{
    struct cursor notes =
        cursor_at(cursor_over(file->object.contents, file->object.encoding), offset);
    if (!file->object.build_id.data) {
        file->object.build_id = elf_find_build_id(cursor_slice(&notes, size), alignment);
    }
}

static void read_section_headers(struct elf_file *file)
{
    size_t count = 0;
    size_t names = 0;
    if (libelf.elf_getshdrnum(file->elf, &count) != 0 ||
        libelf.elf_getshdrstrndx(file->elf, &names) != 0 ||
        count > file->object.contents.size / sizeof(Elf32_Shdr)) {
        return;
    }
    file->sections = ARENA_NEW(&file->object.arena, struct elf_section, count);
    file->section_count = count;
    for (size_t i = 0; i < count; i++) {
        struct elf_section *section = &file->sections[i];
        if (libelf.gelf_getshdr(libelf.elf_getscn(file->elf, i), &section->header) &&
            section->header.sh_type != SHT_NOBITS) {
            struct cursor cursor = cursor_over(file->object.contents, file->object.encoding);
            cursor_seek(&cursor, section->header.sh_offset);
            section->stored = cursor_bytes(&cursor, section->header.sh_size);
        }
    }
    for (size_t i = 0; i < count; i++) {
        file->sections[i].name = elf_file_string(file, names, file->sections[i].header.sh_name);
        file->object.is_compressed |= is_compressed(&file->sections[i]);
        const GElf_Shdr *header = &file->sections[i].header;
        if (header->sh_type == SHT_NOTE) {
            find_build_id(file, header->sh_offset, header->sh_size, header->sh_addralign);
        }
    }
}

static void read_program_headers(struct elf_file *file)
{
    size_t count = 0;
    GElf_Phdr header;
    libelf.elf_getphdrnum(file->elf, &count);
    for (size_t i = 0; i < count && libelf.gelf_getphdr(file->elf, (int)i, &header); i++) {
        if (header.p_type == PT_LOAD) {
            VECTOR_PUSH(&file->object.segments,
                        (struct object_segment){header.p_vaddr, header.p_memsz, header.p_offset,
                                                header.p_filesz,
                                                elf_mapping_flags(header.p_flags)});
        } else if (header.p_type == PT_NOTE) {
            find_build_id(file, header.p_offset, header.p_filesz, header.p_align);
        }
    }
}

struct object *elf_file_open(struct bytes contents, const char *name, struct error *error)
{
    if (!load_libelf(error)) {
        return NULL;
    }
    Elf *elf = libelf.elf_memory(without_const(contents.data), contents.size);
    struct elf_header header;
    if (!elf_parse_header(contents, &header) || libelf.elf_kind(elf) != ELF_K_ELF) {
        libelf.elf_end(elf);
        error_set(error, "cannot read %s: its ELF header is damaged", name);
        return NULL;
    }
    struct elf_file *file = allocate_zeroed(1, sizeof(*file));
    file->elf = elf;
    file->machine = header.machine;
    file->object = (struct object){
        .format = &elf_format,
        .contents = contents,
        .encoding = header.encoding,
        .entry = header.entry,
    };
    file->stubs = stubs_of_machine(file->machine, file->object.encoding);
    read_section_headers(file);
    read_program_headers(file);
    return &file->object;
}
