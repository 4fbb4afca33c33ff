#include "object/macho_format.h"

enum { COMMAND_HEADER_SIZE = 8, SECTION_SIZE = 80 };
enum { PROTECTION_READ = 1, PROTECTION_WRITE = 2, PROTECTION_EXECUTE = 4 };
enum { TYPE_DEBUGGING = 0xe0, TYPE_KIND = 0x0e, TYPE_IN_SECTION = 0x0e, TYPE_EXTERNAL = 1 };
enum { CPU_I386 = 7, CPU_ARM = 12, CPU_POWERPC = 18, CPU_ARM64_32 = 0x0200000c };
enum { USER_ADDRESS_BITS = 47 };

#define SECTION_HAS_INSTRUCTIONS UINT32_C(0x80000400)

/* A thread state comes by its own flavour, or wrapped in one that covers both word sizes. */
static const struct processor {
    uint32_t cpu;
    const char *name;
    uint32_t state_flavour, wrapper_flavour;
    bool signs_pointers;
    uint8_t first_slots[8]; /* from the ninth word on, words and slots count alike */
} processors[] = {
    {MACHO_CPU_X86_64, "x86_64", 4, 7, false, {0, 3, 2, 1, 5, 4, 6, 7}},
    {MACHO_CPU_ARM64, "aarch64", 6, 1, true, {0, 1, 2, 3, 4, 5, 6, 7}},
};

const char *macho_cpu_name(uint32_t cpu)
{
    for (size_t i = 0; i < COUNT_OF(processors); i++) {
        if (processors[i].cpu == cpu) {
            return processors[i].name;
        }
    }
    return cpu == CPU_I386       ? "i386 (macOS)"
           : cpu == CPU_ARM      ? "arm (Darwin)"
           : cpu == CPU_ARM64_32 ? "arm64_32"
           : cpu == CPU_POWERPC  ? "ppc (Mac OS X)"
                                 : "an unknown Mach-O processor";
}

const struct arch *macho_arch(uint32_t cpu)
{
    return arch_by_name(macho_cpu_name(cpu));
}

static const struct processor *processor_of(const struct arch *arch)
{
    for (size_t i = 0; arch && i < COUNT_OF(processors); i++) {
        if (strcmp(processors[i].name, arch->name) == 0) {
            return &processors[i];
        }
    }
    return NULL;
}

unsigned macho_mapping_flags(uint32_t protection)
{
    return (protection & PROTECTION_READ ? MAPPING_READ : 0) |
           (protection & PROTECTION_WRITE ? MAPPING_WRITE : 0) |
           (protection & PROTECTION_EXECUTE ? MAPPING_EXECUTE : 0);
}

bool macho_read_header(struct cursor *cursor, struct macho_header *header)
{
    uint32_t magic = cursor_u32(cursor);
    header->cpu = cursor_u32(cursor);
    cursor_u32(cursor); /* cpusubtype */
    header->type = cursor_u32(cursor);
    cursor_u32(cursor); /* ncmds */
    header->commands_size = cursor_u32(cursor);
    cursor_u64(cursor); /* flags */
    return !cursor->failed && magic == MACHO_MAGIC_64 &&
           header->commands_size <= MACHO_COMMANDS_LIMIT;
}

bool macho_next_command(struct cursor *commands, uint32_t *type, struct cursor *body)
{
    if (!cursor_more(commands)) {
        return false;
    }
    *type = cursor_u32(commands);
    *body = cursor_slice(commands, (uint64_t)cursor_u32(commands) - COMMAND_HEADER_SIZE);
    return !commands->failed;
}

static void read_name(struct cursor *cursor, char name[MACHO_NAME_SIZE + 1])
{
    struct bytes bytes = cursor_bytes(cursor, MACHO_NAME_SIZE);
    memset(name, 0, MACHO_NAME_SIZE + 1);
    if (bytes.data) {
        memcpy(name, bytes.data, MACHO_NAME_SIZE);
    }
}

bool macho_next_segment(struct cursor *commands, struct macho_segment *segment)
{
    uint32_t type;
    struct cursor body;
    while (macho_next_command(commands, &type, &body)) {
        if (type != MACHO_SEGMENT) {
            continue;
        }
        read_name(&body, segment->name);
        segment->address = cursor_u64(&body);
        segment->size = cursor_u64(&body);
        segment->file_offset = cursor_u64(&body);
        segment->file_size = cursor_u64(&body);
        cursor_u32(&body); /* maxprot */
        segment->flags = macho_mapping_flags(cursor_u32(&body));
        uint64_t section_count = cursor_u32(&body);
        cursor_u32(&body); /* flags */
        segment->sections = cursor_slice(&body, section_count * SECTION_SIZE);
        if (!body.failed) {
            return true;
        }
    }
    return false;
}

bool macho_next_section(struct cursor *sections, struct macho_section *section)
{
    struct cursor entry = cursor_slice(sections, SECTION_SIZE);
    read_name(&entry, section->name);
    cursor_skip(&entry, MACHO_NAME_SIZE); /* the segment's name */
    section->address = cursor_u64(&entry);
    section->size = cursor_u64(&entry);
    section->file_offset = cursor_u32(&entry);
    cursor_skip(&entry, 3 * sizeof(uint32_t)); /* alignment and relocations */
    section->is_code = cursor_u32(&entry) & SECTION_HAS_INSTRUCTIONS;
    return !entry.failed;
}

static bool find_section(struct cursor commands, const char *name, uint64_t address,
                         struct macho_section *section)
{
    struct macho_segment segment;
    while (macho_next_segment(&commands, &segment)) {
        while (macho_next_section(&segment.sections, section)) {
            if (name ? strncmp(section->name, name, MACHO_NAME_SIZE) == 0
                     : section->is_code && address - section->address < section->size) {
                return true;
            }
        }
    }
    return false;
}

bool macho_find_section(struct cursor commands, const char *name, struct macho_section *section)
{
    return find_section(commands, name, 0, section);
}

bool macho_find_code(struct cursor commands, uint64_t address, struct macho_section *section)
{
    return find_section(commands, NULL, address, section);
}

static struct bytes read_install_name(struct cursor body)
{
    cursor_seek(&body, (uint64_t)cursor_u32(&body) - COMMAND_HEADER_SIZE);
    return cursor_bytes(&body, cursor_left(&body));
}

struct macho_layout macho_read_layout(struct cursor commands, uint32_t cpu)
{
    struct macho_layout layout = {0};
    struct macho_segment segment;
    for (struct cursor rest = commands; macho_next_segment(&rest, &segment);) {
        if (strcmp(segment.name, "__TEXT") == 0) {
            layout.text = segment;
        } else if (strcmp(segment.name, "__LINKEDIT") == 0) {
            layout.link_edit = segment;
        }
    }
    uint32_t type;
    struct cursor body;
    while (macho_next_command(&commands, &type, &body)) {
        struct registers registers = {0};
        if (type == MACHO_UUID) {
            layout.uuid = cursor_bytes(&body, MACHO_UUID_SIZE);
        } else if (type == MACHO_LIBRARY_NAME || type == MACHO_LINKER_NAME) {
            layout.install_name = read_install_name(body);
        } else if (type == MACHO_SYMBOL_TABLE) {
            layout.symbols_offset = cursor_u32(&body);
            layout.symbol_count = cursor_u32(&body);
            layout.strings_offset = cursor_u32(&body);
            layout.strings_size = cursor_u32(&body);
        } else if (type == MACHO_FUNCTION_STARTS) {
            layout.starts_offset = cursor_u32(&body);
            layout.starts_size = cursor_u32(&body);
        } else if (type == MACHO_UNIX_THREAD &&
                   macho_read_thread_command(body, macho_arch(cpu), &registers)) {
            layout.start_pc = registers_get(&registers, macho_arch(cpu)->pc);
        }
    }
    return layout;
}

bool macho_next_symbol(struct cursor *table, struct macho_symbol *symbol)
{
    while (cursor_more(table)) {
        symbol->name_offset = cursor_u32(table);
        uint8_t type = cursor_u8(table);
        cursor_skip(table, 3); /* n_sect, n_desc */
        symbol->address = cursor_u64(table);
        symbol->external = type & TYPE_EXTERNAL;
        if (!table->failed && (type & (TYPE_DEBUGGING | TYPE_KIND)) == TYPE_IN_SECTION) {
            return true;
        }
    }
    return false;
}

bool macho_next_function_start(struct cursor *starts, uint64_t *address)
{
    uint64_t distance = cursor_uleb128(starts);
    *address += distance;
    return distance != 0 && !starts->failed;
}

const char *macho_source_name(const char *name)
{
    return name[0] == '_' ? name + 1 : name;
}

uint64_t macho_signature_mask(const struct arch *arch)
{
    const struct processor *processor = processor_of(arch);
    return processor && processor->signs_pointers ? UINT64_MAX << USER_ADDRESS_BITS : 0;
}

bool macho_read_thread_state(struct cursor state, const struct arch *arch,
                             struct registers *registers)
{
    const struct processor *processor = processor_of(arch);
    if (!processor || cursor_left(&state) < (arch->pc + 1U) * sizeof(uint64_t)) {
        return false;
    }
    for (unsigned word = 0; word <= arch->pc; word++) {
        unsigned slot =
            word < COUNT_OF(processor->first_slots) ? processor->first_slots[word] : word;
        /* The kernel signs these four for arm64e programs. */
        bool is_signed =
            slot == arch->pc || slot == arch->sp || slot == arch->fp || slot == arch->link;
        registers_set(registers, slot,
                      cursor_u64(&state) & ~(is_signed ? macho_signature_mask(arch) : 0));
    }
    return true;
}

/* ARM_EXCEPTION_STATE64, in osfmk/mach/arm/_structs.h of xnu. x86's may be of an old page fault. */
bool macho_read_fault_address(struct cursor body, const struct arch *arch, uint64_t *address)
{
    enum { EXCEPTION_STATE = 7, CLASS_SHIFT = 26, INSTRUCTION_ABORT = 0x20, DATA_ABORT = 0x24 };
    const struct processor *processor = processor_of(arch);
    while (processor && processor->cpu == MACHO_CPU_ARM64 && cursor_more(&body)) {
        uint32_t flavour = cursor_u32(&body);
        struct cursor state = cursor_slice(&body, cursor_u32(&body) * sizeof(uint32_t));
        uint64_t fault_address = cursor_u64(&state);
        uint32_t class = cursor_u32(&state) >> CLASS_SHIFT;
        if (flavour == EXCEPTION_STATE && (class == INSTRUCTION_ABORT || class == DATA_ABORT)) {
            *address = fault_address;
            return true;
        }
    }
    return false;
}

bool macho_read_thread_command(struct cursor body, const struct arch *arch,
                               struct registers *registers)
{
    const struct processor *processor = processor_of(arch);
    while (processor && cursor_more(&body)) {
        uint32_t flavour = cursor_u32(&body);
        struct cursor state = cursor_slice(&body, cursor_u32(&body) * sizeof(uint32_t));
        if (flavour == processor->wrapper_flavour) {
            flavour = cursor_u32(&state);
            cursor_u32(&state); /* count */
        }
        if (flavour == processor->state_flavour) {
            return macho_read_thread_state(state, arch, registers);
        }
    }
    return false;
}
