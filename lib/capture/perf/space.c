#include "capture/perf/space.h"

#include "base/text.h"
#include "capture/core/loaded_file.h"
#include "capture/maps.h"
#include "capture/modules.h"
#include "target/elf_image.h"
#include "target/symbol_hints.h"

/* Beyond every stack that a thread is likely to have. */
enum { STACK_REACH = 256 * MIB };

static void drop_unwinder(struct address_space *space)
{
    unwinder_free(space->unwinder);
    space->unwinder = NULL;
}

void address_space_deinit(struct address_space *space)
{
    drop_unwinder(space);
    map_deinit(&space->objects);
    snapshot_deinit(&space->layout);
}

void address_space_inherit(struct address_space *space, const struct address_space *parent)
{
    space->program = parent->program;
    for (size_t i = 0; i < parent->layout.mappings.count; i++) {
        VECTOR_PUSH(&space->layout.mappings, parent->layout.mappings.items[i]);
    }
}

void address_space_forget(struct address_space *space)
{
    size_t mapping_count = space->layout.mappings.count;
    drop_unwinder(space);
    map_clear(&space->objects);
    snapshot_clear(&space->layout);
    space->layout.mappings.count = mapping_count;
    space->is_written = false;
}

static const struct module *module_within(const struct snapshot *layout, uint64_t start,
                                          uint64_t end)
{
    const struct module *modules = layout->modules.items;
    size_t below = count_at_or_below(modules, layout->modules.count, sizeof(*modules), end - 1);
    return below > 0 && modules[below - 1].end > start ? &modules[below - 1] : NULL;
}

/* Without the file, its addresses are taken to be its offsets. */
static uint64_t bias_of(const struct mapping *mapping)
{
    const struct object *object = mapped_file_of(mapping)->object;
    uint64_t bias = mapping->start - mapping->file_offset;
    if (object) {
        object_bias_of_code(object, mapping->file_offset, mapping->start, &bias);
    }
    return bias;
}

/* mprotect reports a part of a module again. */
static bool is_part_of(const struct mapping *mapping, const struct module *module)
{
    return mapping->path && mapped_file_of(mapping)->found_path == module->path &&
           mapping->start >= module->start && mapping->end <= module->end &&
           bias_of(mapping) == module->bias;
}

bool address_space_is_upset_by(const struct address_space *space, const struct mapping *mapping)
{
    if (!(mapping->flags & MAPPING_EXECUTE)) {
        return false;
    }
    const struct module *module = module_within(&space->layout, mapping->start, mapping->end);
    if (module || !mapping->path) {
        return module && !is_part_of(mapping, module);
    }
    const struct mappings *mappings = &space->layout.mappings;
    size_t first = maps_first_ending_after(mappings, mapping->start);
    return !space->program ||
           (first < mappings->count && mappings->items[first].start < mapping->end);
}

void address_space_map(struct address_space *space, const struct mapping *mapping)
{
    struct mappings *mappings = &space->layout.mappings;
    size_t first = maps_first_ending_after(mappings, mapping->start);
    size_t end = first;
    while (end < mappings->count && mappings->items[end].start < mapping->end) {
        end++;
    }
    /* Those from `first` to `end` give way to what is left of them, around the new one. */
    struct mapping parts[3];
    size_t count = 0;
    if (first < end && mappings->items[first].start < mapping->start) {
        parts[count] = mappings->items[first];
        parts[count++].end = mapping->start;
    }
    if (mapping->flags & MAPPING_EXECUTE) {
        parts[count++] = *mapping;
        space->program = space->program ? space->program : mapped_file_of(mapping);
    }
    if (first < end && mappings->items[end - 1].end > mapping->end) {
        parts[count] = mappings->items[end - 1];
        parts[count].file_offset += mapping->end - parts[count].start;
        parts[count++].start = mapping->end;
    }
    VECTOR_RESERVE(mappings, count);
    memmove(&mappings->items[first + count], &mappings->items[end],
            (mappings->count - end) * sizeof(*parts));
    memcpy(&mappings->items[first], parts, count * sizeof(*parts));
    mappings->count += first + count - end;
}

struct object *address_space_object(const struct address_space *space, const struct module *module)
{
    return map_get(&space->objects, module->start);
}

static size_t read_some(struct address_space *space, uint64_t address, uint8_t *buffer, size_t size)
{
    struct stack_copy *stack = space->stack;
    uint64_t red_zone = space->layout.arch->red_zone;
    if (stack && address - stack->sp < stack->bytes.size) {
        size = min_u64(size, stack->bytes.size - (address - stack->sp));
        memcpy(buffer, stack->bytes.data + (address - stack->sp), size);
        return size;
    }
    if (stack && stack->sp - address - 1 < red_zone) {
        size = min_u64(size, stack->sp - address);
        memcpy(buffer, stack->below + red_zone - (stack->sp - address), size);
        return size;
    }
    const struct module *module = snapshot_find_module(&space->layout, address);
    const struct object *object = module ? address_space_object(space, module) : NULL;
    if (object) {
        /* A file says what a variable started as, not what it was. */
        struct loaded_file file = loaded_file_of(object, module->bias);
        return loaded_file_read_some(&file, MAPPING_WRITE, address, buffer, size);
    }
    if (stack && address - stack->sp < STACK_REACH &&
        !mappings_find(&space->layout.mappings, address)) {
        stack->was_overrun = true;
    }
    return 0;
}

static enum memory_status read_memory(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    struct address_space *space = CONTAINER_OF(memory, struct address_space, memory);
    for (size_t done = 0, got; done < size; done += got) {
        got = read_some(space, address + done, (uint8_t *)buffer + done, size - done);
        if (got == 0) {
            return MEMORY_NOT_CAPTURED;
        }
    }
    return MEMORY_OK;
}

static struct object *open_module(UNUSED struct finder *finder, const struct snapshot *layout,
                                  const struct module *module)
{
    return address_space_object(CONTAINER_OF(without_const(layout), struct address_space, layout),
                                module);
}

static struct object *open_debug(struct finder *finder, const struct snapshot *layout,
                                 const struct module *module)
{
    /* The finder could read a module with no file only by way of the snapshot's memory. */
    return module->flags & (MODULE_IN_MEMORY | MODULE_NO_HEADERS)
               ? NULL
               : finder_open_debug(finder, layout, module);
}

static void choose_architecture(struct address_space *space, const struct arch *machine)
{
    struct snapshot *layout = &space->layout;
    layout->source = SOURCE_PERF;
    layout->arch = machine;
    if (space->program) {
        mapped_files_search(space->files, space->program, layout);
        layout->arch = space->program->arch ? space->program->arch : machine;
    }
    space->memory = (struct memory){.read = read_memory, .encoding = layout->arch->encoding};
    space->target = (struct target){.snapshot = layout,
                                    .arch = layout->arch,
                                    .memory = &space->memory,
                                    .unrecorded = &space->memory,
                                    .source = &space->memory,
                                    .notices = &space->files->run->notices,
                                    .finder = space->files->run->finder,
                                    .open_module = open_module,
                                    .open_debug = open_debug};
}

struct unwinder *address_space_unwinder(struct address_space *space, const struct arch *machine)
{
    if (!space->layout.arch) {
        choose_architecture(space, machine);
    }
    if (!space->unwinder) {
        space->unwinder = unwinder_new(&space->target);
        runtime_add_known_functions(space->unwinder);
    }
    return space->unwinder;
}

/* An unmapping is not recorded, and other code may lie between a file's segments. */
static bool has_room_for(const struct address_space *space, const struct module *module)
{
    const struct mappings *mappings = &space->layout.mappings;
    for (size_t i = maps_first_ending_after(mappings, module->start);
         i < mappings->count && mappings->items[i].start < module->end; i++) {
        if (!is_part_of(&mappings->items[i], module)) {
            return false;
        }
    }
    return !module_within(&space->layout, module->start, module->end);
}

/* The whole image if that fits; otherwise just the mapping, as for V8's copy of a part of itself.
 */
static void describe(struct address_space *space, struct mapped_file *file, struct module *module)
{
    struct loaded_file image = loaded_file_of(file->object, module->bias);
    struct module whole = {.path = module->path,
                           .flags = module->flags,
                           .moved_headers = loaded_file_moved_headers(&image)};
    module->build_id = file->object->build_id;
    if (!elf_image_describe(&image.memory, loaded_file_base(file->object) + module->bias,
                            &space->layout.arena, &whole)) {
        return;
    }
    if (file->fingerprint.size == 0) {
        symbol_hints_fingerprint(&image.memory, &space->files->arena, &whole);
        file->fingerprint = whole.fingerprint;
    }
    module->fingerprint = whole.fingerprint = file->fingerprint;
    module->entry = whole.entry;
    /* The vDSO's section headers lie past its loaded segment. */
    whole.end = module->flags & MODULE_IN_MEMORY ? module->end : whole.end;
    if (whole.start <= module->start && whole.end >= module->end && whole.bias == module->bias &&
        has_room_for(space, &whole)) {
        *module = whole;
    }
}

static void report_missing(struct address_space *space, const struct mapped_file *file,
                           const struct module *module)
{
    struct notices *notices = space->target.notices;
    if (file->problem) {
        notices_add(notices, "not using %s: %s", file->path, file->problem);
    } else if (module->flags & MODULE_IN_MEMORY) {
        notices_add(notices, "cannot find the recorded vDSO: stacks through it may be cut short");
        return;
    } else {
        notices_add(
            notices,
            "cannot find %s (%s): stacks through it may be cut short; keep the recording, and give "
            "the file with -e, --sysroot or --debug-dir",
            file->path, finder_describe_id(&space->layout.arena, module));
    }
    notices->finding = true;
}

bool address_space_add_module(struct address_space *space, uint64_t address)
{
    struct snapshot *layout = &space->layout;
    const struct mapping *mapping = mappings_find(&layout->mappings, address);
    if (!mapping || !mapping->path || module_within(layout, mapping->start, mapping->end)) {
        return false;
    }
    struct mapped_file *file = mapped_file_of(mapping);
    mapped_files_search(space->files, file, layout);
    struct module module = {.start = mapping->start,
                            .end = mapping->end,
                            .path = file->found_path,
                            .build_id = file->identity.build_id};
    module.flags = (file == space->program ? MODULE_MAIN : 0U) |
                   (text_starts_with(text_base_name(file->path), "ld-") ? MODULE_LOADER : 0U);
    module.flags |= strcmp(file->path, VDSO_PATH) == 0 ? MODULE_IN_MEMORY : 0U;
    if (file->arch == layout->arch) {
        module.bias = bias_of(mapping);
        describe(space, file, &module);
        *map_slot(&space->objects, module.start) = file->object;
    } else {
        /* A recording's ID for the vDSO is that of the kernel's own word size. */
        module.build_id = file->object ? (struct bytes){0} : module.build_id;
        module_set_headerless(&module);
        module.bias = mapping->start - mapping->file_offset;
        report_missing(space, file, &module);
    }
    drop_unwinder(space);
    space->is_written = false;
    VECTOR_PUSH(&layout->modules, module);
    VECTOR_SORT_BY_KEY(&layout->modules);
    return true;
}
