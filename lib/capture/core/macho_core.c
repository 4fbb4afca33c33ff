/* A Mach-O core, as the kernel, gcore or lldb writes it on macOS. */
#include "capture/core/listed_module.h"

#include "object/macho_format.h"
#include "target/macho_image.h"
#include "target/macho_process.h"

enum { IMAGE_ENTRY_SIZE = 48, IMAGE_SEGMENT_SIZE = 32, LOAD_BINARY_SIZE = 36 };

#define NO_ADDRESS UINT64_MAX

static bool recognize(struct bytes head)
{
    struct cursor cursor = cursor_over(head, LITTLE_ENDIAN_64);
    uint32_t magic = cursor_u32(&cursor);
    return magic == MACHO_MAGIC_64 || magic == MACHO_MAGIC_32;
}

static void read_segments(struct core *core, struct cursor commands)
{
    struct macho_segment segment;
    while (macho_next_segment(&commands, &segment)) {
        core_add_range(core, segment.address, min_u64(segment.file_size, segment.size),
                       segment.file_offset);
        struct mapping mapping = {
            .start = segment.address,
            .end = segment.address + segment.size,
            .flags = segment.flags | (segment.file_size > 0 ? MAPPING_READ : 0),
        };
        VECTOR_PUSH(&core->snapshot->mappings, mapping);
    }
    core_index(core);
}

static struct module listed_image(struct core *core, struct bytes uuid, uint64_t address)
{
    bool known = !bytes_are_zero(uuid);
    return (struct module){
        .start = address,
        .flags = MODULE_MACHO,
        .build_id = known ? arena_bytes(&core->snapshot->arena, uuid) : (struct bytes){0},
    };
}

/* Finds __TEXT among the image's segments; the next one up is where it must end. */
static void place_image(struct core *core, uint64_t offset, uint64_t count, struct module *image)
{
    enum { SEGMENT_LIMIT = 256 };
    struct cursor table =
        core_file_cursor(&core->file, offset, min_u64(count, SEGMENT_LIMIT) * IMAGE_SEGMENT_SIZE);
    while (cursor_more(&table)) {
        struct cursor entry = cursor_slice(&table, IMAGE_SEGMENT_SIZE);
        const char *name = (const char *)cursor_bytes(&entry, MACHO_NAME_SIZE).data;
        uint64_t address = cursor_u64(&entry);
        if (strncmp(name, "__TEXT", MACHO_NAME_SIZE) == 0) {
            image->start = address;
        } else if (address > image->start && address != NO_ADDRESS) {
            image->end = image->end ? min_u64(image->end, address) : address;
        }
    }
}

static void read_image_list(struct core *core, uint64_t offset)
{
    struct cursor header = core_file_cursor(&core->file, offset, 3 * sizeof(uint64_t));
    cursor_u32(&header); /* version */
    uint64_t count = min_u64(cursor_u32(&header), CORE_MODULE_LIMIT);
    uint64_t entries = cursor_u64(&header);
    uint64_t entry_size = cursor_u32(&header);
    for (uint64_t i = 0; i < count && entry_size >= IMAGE_ENTRY_SIZE; i++) {
        struct cursor entry =
            core_file_cursor(&core->file, entries + i * entry_size, IMAGE_ENTRY_SIZE);
        if (entry.failed) {
            break;
        }
        uint64_t path = cursor_u64(&entry);
        struct bytes uuid = cursor_bytes(&entry, MACHO_UUID_SIZE);
        struct module image = listed_image(core, uuid, cursor_u64(&entry));
        uint64_t segments = cursor_u64(&entry);
        place_image(core, segments, cursor_u32(&entry), &image);
        image.path = core_string_at(core, path);
        /* dyld lists the program first, and an image with no file has nothing else to say so. */
        image.flags |= i == 0 ? MODULE_MAIN : 0;
        listed_module_add(core, &image);
    }
}

static void read_single_image(struct core *core, uint64_t offset)
{
    struct cursor note = core_file_cursor(&core->file, offset, LOAD_BINARY_SIZE);
    cursor_u32(&note); /* version */
    struct bytes uuid = cursor_bytes(&note, MACHO_UUID_SIZE);
    struct module image = listed_image(core, uuid, cursor_u64(&note));
    image.path = core_string_at(core, offset + LOAD_BINARY_SIZE);
    image.flags |= core->snapshot->modules.count == 0 ? MODULE_MAIN : 0;
    listed_module_add(core, &image);
}

static void read_address_width(struct core *core, uint64_t offset)
{
    struct cursor note = core_file_cursor(&core->file, offset, 2 * sizeof(uint32_t));
    cursor_u32(&note); /* version: in each, the width of low addresses comes first */
    uint32_t bits = cursor_u32(&note);
    if (bits > 0 && bits < 64 && macho_signature_mask(core->snapshot->arch) != 0) {
        core->snapshot->pointer_signature_mask = UINT64_MAX << bits;
    }
}

static void read_note(struct core *core, struct cursor body, bool *has_list)
{
    const char *owner = (const char *)cursor_bytes(&body, MACHO_NAME_SIZE).data;
    uint64_t offset = cursor_u64(&body);
    core_expect(core, offset, cursor_u64(&body));
    if (!owner || body.failed) {
        return;
    }
    if (strncmp(owner, "all image infos", MACHO_NAME_SIZE) == 0 && !*has_list) {
        *has_list = true;
        read_image_list(core, offset);
    } else if (strncmp(owner, "load binary", MACHO_NAME_SIZE) == 0) {
        read_single_image(core, offset);
    } else if (strncmp(owner, "addrable bits", MACHO_NAME_SIZE) == 0) {
        read_address_width(core, offset);
    }
}

static bool read_threads_and_notes(struct core *core, struct cursor commands, struct error *error)
{
    uint32_t type;
    struct cursor body;
    bool has_list = false;
    while (macho_next_command(&commands, &type, &body)) {
        if (type == MACHO_NOTE) {
            read_note(core, body, &has_list);
        } else if (type == MACHO_THREAD) {
            struct thread *thread = core_add_thread(core, 0, error);
            if (!thread) {
                return false;
            }
            if (!macho_read_thread_command(body, core->snapshot->arch, &thread->registers)) {
                thread->note = "its registers in the core are damaged";
            }
            struct snapshot *snapshot = core->snapshot;
            if (!snapshot->has_fault_address) {
                thread->crashed = snapshot->has_fault_address =
                    macho_read_fault_address(body, snapshot->arch, &snapshot->fault_address);
            }
        }
    }
    return !commands.failed || core_damaged(core, "its load commands are damaged", error);
}

/* A dyld that handed over to its twin in the shared cache leaves its own list empty. */
static uint64_t find_image_list(struct core *core)
{
    for (size_t i = 0; i < core->snapshot->modules.count; i++) {
        const struct module *module = &core->snapshot->modules.items[i];
        uint64_t list = module->flags & MODULE_LOADER
                            ? macho_image_section(&core->stored, module, "__all_image_info")
                            : 0;
        struct probe probe = {.memory = &core->stored};
        if (list != 0 && probe_word(&probe, list + sizeof(uint64_t)) != 0) {
            return list;
        }
    }
    return 0;
}

/* The program and dyld each begin a segment, and dyld leads to the rest. */
static void find_images_in_memory(struct core *core)
{
    for (size_t i = 0; i < core->ranges.count; i++) {
        /* A file that was merely mapped is not executable. */
        if (mappings_is_code(&core->snapshot->mappings, core->ranges.items[i].start)) {
            macho_process_add_image(core->snapshot, &core->stored, core->ranges.items[i].start,
                                    NULL);
        }
    }
    uint64_t list = find_image_list(core);
    if (list != 0) {
        macho_process_add_listed_images(core->snapshot, &core->stored, list);
    }
}

static bool some_thread_is_in(const struct snapshot *snapshot, const struct module *module)
{
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        uint64_t pc = registers_get(&snapshot->threads.items[i].registers, snapshot->arch->pc);
        if (pc >= module->start && pc < module->end) {
            return true;
        }
    }
    return false;
}

/* A core that shows no image at all leaves only -e, at the address that it was linked for. */
static void assume_program(struct core *core, const char *path)
{
    struct snapshot *snapshot = core->snapshot;
    struct module module = {.path = path, .flags = MODULE_MACHO | MODULE_MAIN};
    const struct object *object = finder_open_module(core->run->finder, snapshot, &module);
    struct loaded_file file = object ? loaded_file_of(object, 0) : (struct loaded_file){0};
    if (object && object->segments.count > 0 &&
        macho_image_describe(&file.memory, loaded_file_base(object), &snapshot->arena, &module) &&
        some_thread_is_in(snapshot, &module)) {
        module.path = path;
        VECTOR_PUSH(&snapshot->modules, module);
        notices_add(&core->run->notices,
                    "%s lists no images: %s is taken on trust, at the address it was linked for",
                    core->file.name, path);
    } else {
        notices_add(&core->run->notices,
                    "cannot place %s: no thread runs in it, and %s lists no images", path,
                    core->file.name);
        core->run->notices.finding = true;
    }
}

static void find_modules(struct core *core)
{
    const char *given = core->run->options->files.executable;
    const char *path;
    core->capture.private_start =
        macho_process_find_arguments(core->snapshot, &core->stored, &path);
    find_images_in_memory(core);
    if (core->snapshot->modules.count == 0 && given) {
        assume_program(core, given);
    } else if (core->snapshot->modules.count == 0 && core->snapshot->threads.count > 0) {
        notices_add(&core->run->notices,
                    "%s lists no images: keep the core, and give its program with -e",
                    core->file.name);
        core->run->notices.finding = true;
    }
    macho_process_finish(core->snapshot, path ? path : given);
    listed_module_map_code(core);
}

static bool read_core(struct core *core, struct error *error)
{
    core_expect(core, 0, MACHO_HEADER_SIZE);
    struct cursor cursor = core_file_cursor(&core->file, 0, MACHO_HEADER_SIZE);
    struct macho_header header;
    bool wide = macho_read_header(&cursor, &header);
    const struct arch *arch = macho_arch(header.cpu);
    if (cursor.failed || (arch && !wide)) {
        return core_damaged(core, "its Mach-O header is damaged", error);
    }
    if (header.type != MACHO_CORE) {
        return error_set(error,
                         "cannot read %s: it is a Mach-O file, but not a core; a program goes "
                         "after -e",
                         core->file.name);
    }
    if (!arch) {
        return core_refuse_architecture(core, macho_cpu_name(header.cpu), error);
    }
    core_begin(core, arch, "macos", "core");
    core_expect(core, MACHO_HEADER_SIZE, header.commands_size);
    struct cursor commands = core_file_cursor(&core->file, MACHO_HEADER_SIZE, header.commands_size);
    commands.bytes = arena_bytes(&core->snapshot->arena, commands.bytes);
    read_segments(core, commands);
    if (!read_threads_and_notes(core, commands, error)) {
        return false;
    }
    find_modules(core);
    return true;
}

const struct core_format macho_core_format = {recognize, read_core};
