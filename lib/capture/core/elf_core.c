/* An ELF core's header and segments, in either word size and byte order. */
#include "capture/core/elf_core.h"

#include "object/elf_format.h"

enum { MACHINE_LOONGARCH = 258 }; /* EM_LOONGARCH, which older headers lack */

struct extents {
    struct extent *items;
    size_t count, capacity;
};

static const struct {
    uint16_t machine;
    const char *name;
} machine_names[] = {
    {EM_386, "i386"},    {EM_X86_64, "x86_64"},   {EM_AARCH64, "aarch64"},
    {EM_ARM, "arm"},     {EM_PPC, "ppc"},         {EM_PPC64, "ppc64"},
    {EM_S390, "s390"},   {EM_RISCV, "riscv"},     {EM_MIPS, "mips"},
    {EM_SPARC, "sparc"}, {EM_SPARCV9, "sparc64"}, {MACHINE_LOONGARCH, "loongarch"},
    {EM_68K, "m68k"},    {EM_PARISC, "hppa"},     {EM_ALPHA, "alpha"},
    {EM_IA_64, "ia64"},  {EM_SH, "sh"},           {EM_CSKY, "csky"},
};

/* Those that say so in the header. Others leave it zero, and are known by their notes. */
static const struct {
    uint8_t system;
    const char *name;
} system_names[] = {
    {ELFOSABI_NETBSD, "NetBSD"},   {ELFOSABI_FREEBSD, "FreeBSD"}, {ELFOSABI_OPENBSD, "OpenBSD"},
    {ELFOSABI_SOLARIS, "Solaris"}, {ELFOSABI_HPUX, "HP-UX"},
};

bool elf_core_refuse_system(const struct core *core, const char *name, struct error *error)
{
    return error_set(error, "cannot read %s: it is from %s, not Linux or macOS", core->file.name,
                     name);
}

static bool read_header(struct core *core, struct elf_header *header)
{
    struct cursor head =
        core_file_cursor(&core->file, 0, min_u64(core->file.size, ELF_HEADER_SIZE_LIMIT));
    bool ok = elf_parse_header(head.bytes, header);
    core_expect(core, 0, header->encoding.word_size == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr));
    core->file.encoding = header->encoding;
    return ok;
}

static bool read_segment(struct core *core, const struct elf_header *header, uint64_t index,
                         struct elf_segment *segment)
{
    struct cursor cursor = core_file_cursor(
        &core->file, header->segments_offset + index * header->segment_size, header->segment_size);
    *segment = elf_parse_segment(&cursor);
    return !cursor.failed;
}

/* A count that overflows e_phnum is in the first section header, at the very end of the core. */
static uint64_t extended_segment_count(struct core *core, const struct elf_header *header)
{
    size_t field = header->encoding.word_size == 8 ? offsetof(Elf64_Shdr, sh_info)
                                                   : offsetof(Elf32_Shdr, sh_info);
    struct cursor cursor =
        core_file_cursor(&core->file, header->sections_offset + field, sizeof(uint32_t));
    if (header->sections_offset == 0) {
        return PN_XNUM;
    }
    if (!cursor.failed) {
        return cursor_u32(&cursor);
    }
    /* It was cut off. The first segment's contents come straight after the table. */
    struct elf_segment first;
    return read_segment(core, header, 0, &first) &&
                   first.place.file_offset > header->segments_offset
               ? (first.place.file_offset - header->segments_offset) / header->segment_size
               : PN_XNUM;
}

static void add_load(struct core *core, const struct object_segment *segment)
{
    core_add_range(core, segment->address, min_u64(segment->file_size, segment->size),
                   segment->file_offset);
    VECTOR_PUSH(&core->snapshot->mappings, (struct mapping){.start = segment->address,
                                                            .end = segment->address + segment->size,
                                                            .flags = segment->flags});
}

static bool read_segments(struct core *core, const struct elf_header *header, struct extents *notes,
                          struct error *error)
{
    if (header->segment_size != elf_segment_size(header->encoding)) {
        return core_damaged(core, "its ELF header is damaged", error);
    }
    uint64_t count = header->segment_count == PN_XNUM ? extended_segment_count(core, header)
                                                      : header->segment_count;
    if (count > CORE_SEGMENT_LIMIT) {
        return error_set(error, "cannot read %s: it has more than %d segments", core->file.name,
                         CORE_SEGMENT_LIMIT);
    }
    core_expect(core, header->segments_offset, count * header->segment_size);
    for (uint64_t i = 0; i < count; i++) {
        struct elf_segment segment;
        if (!read_segment(core, header, i, &segment)) {
            return core_damaged(core, "its list of segments is not whole", error);
        }
        if (segment.type == PT_LOAD) {
            add_load(core, &segment.place);
        } else if (segment.type == PT_NOTE) {
            core_expect(core, segment.place.file_offset, segment.place.file_size);
            VECTOR_PUSH(notes, (struct extent){segment.place.file_offset, segment.place.file_size});
        }
    }
    core_index(core);
    return true;
}

static bool refuse_machine(const struct core *core, uint16_t machine, struct error *error)
{
    struct buffer name CLEANUP(buffer_deinit) = {0};
    for (size_t i = 0; i < COUNT_OF(machine_names); i++) {
        if (machine_names[i].machine == machine) {
            buffer_append_string(&name, machine_names[i].name);
        }
    }
    if (name.count == 0) {
        buffer_printf(&name, "ELF machine %u", machine);
    }
    buffer_printf(&name, " (%d-bit, %s-endian)", core->file.encoding.word_size * 8,
                  core->file.encoding.big_endian ? "big" : "little");
    return core_refuse_architecture(core, buffer_string(&name), error);
}

static bool read_core(struct core *core, struct error *error)
{
    struct elf_header header;
    if (!read_header(core, &header)) {
        return core_damaged(core, "its ELF header is damaged", error);
    }
    if (header.type != ET_CORE) {
        return error_set(error,
                         "cannot read %s: it is an ELF file, but not a core; a program goes "
                         "after -e",
                         core->file.name);
    }
    for (size_t i = 0; i < COUNT_OF(system_names); i++) {
        if (system_names[i].system == header.system) {
            return elf_core_refuse_system(core, system_names[i].name, error);
        }
    }
    const struct arch *arch = arch_by_elf(header.machine, core->file.encoding);
    if (!arch) {
        return refuse_machine(core, header.machine, error);
    }
    core_begin(core, arch, "linux", "core");
    core->lists_all_mappings = true;

    struct extents segments = {0};
    struct elf_notes notes = {0};
    bool ok = read_segments(core, &header, &segments, error);
    /* Segments that overlap must not multiply the work. */
    uint64_t budget = core->file.size;
    for (size_t i = 0; ok && i < segments.count; i++) {
        segments.items[i].size = min_u64(segments.items[i].size, budget);
        budget -= segments.items[i].size;
        ok = elf_notes_read(core, segments.items[i], &notes, error);
    }
    if (ok) {
        elf_modules_find(core, &notes);
    }
    VECTOR_DEINIT(&segments);
    VECTOR_DEINIT(&notes.files);
    return ok;
}

const struct core_format elf_core_format = {elf_has_magic, read_core};
