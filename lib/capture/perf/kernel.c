#include "capture/perf/kernel.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/perf/files.h"
#include "object/elf_format.h"

#include <fcntl.h>

#define KERNEL_PATH "[kernel.kallsyms]"

struct kernel_part {
    struct extent extent;
    struct kernel_frame frame; /* a module has no function */
};

void recorded_kernel_deinit(struct recorded_kernel *kernel)
{
    arena_deinit(&kernel->arena);
    VECTOR_DEINIT(&kernel->parts);
    map_deinit(&kernel->named);
    kernel_symbols_deinit(&kernel->copied.symbols);
    kernel_symbols_deinit(&kernel->running.symbols);
}

static size_t parts_at_or_below(const struct recorded_kernel *kernel, uint64_t address)
{
    return count_at_or_below(kernel->parts.items, kernel->parts.count, sizeof(struct kernel_part),
                             address);
}

static void add_part(struct recorded_kernel *kernel, struct kernel_part part)
{
    /* It takes the place of any that were unloaded from there. */
    VECTOR_RESERVE(&kernel->parts, 1);
    struct kernel_part *parts = kernel->parts.items;
    size_t end = parts_at_or_below(kernel, part.extent.address);
    size_t first = end - (end > 0 && extent_holds(parts[end - 1].extent, part.extent.address));
    while (end < kernel->parts.count && extent_holds(part.extent, parts[end].extent.address)) {
        end++;
    }
    memmove(&parts[first + 1], &parts[end], (kernel->parts.count - end) * sizeof(part));
    parts[first] = part;
    kernel->parts.count += first + 1 - end;
    map_clear(&kernel->named);
}

/* From /lib/modules/.../snd-pcm.ko.xz or [snd_pcm] to the name that the kernel knows it by. */
static const char *module_name(struct arena *arena, const char *path)
{
    const char *start = text_base_name(path) + (path[0] == '[');
    char *name = arena_text(arena, start, strcspn(start, ".]"));
    for (char *dash = name; (dash = strchr(dash, '-'));) {
        *dash = '_';
    }
    return name;
}

void recorded_kernel_map(struct recorded_kernel *kernel, struct extent extent, uint64_t offset,
                         const char *path, struct bytes build_id)
{
    if (text_starts_with(path, KERNEL_PATH)) {
        kernel->text = extent;
        kernel->anchor = arena_string(&kernel->arena, path + strlen(KERNEL_PATH));
        kernel->anchor_address = offset;
        kernel->build_id = arena_bytes(&kernel->arena, build_id);
    } else if (path[0] == '/' || (path[0] == '[' && !strchr(path, '/'))) {
        add_part(kernel,
                 (struct kernel_part){extent, {.module = module_name(&kernel->arena, path)}});
    }
}

void recorded_kernel_add_function(struct recorded_kernel *kernel, struct extent extent,
                                  const char *name)
{
    add_part(kernel,
             (struct kernel_part){extent, {.function = arena_string(&kernel->arena, name)}});
}

static bool is_running(const struct recorded_kernel *kernel, struct bytes build_id)
{
    CLEANUP(buffer_deinit) struct buffer notes = {0};
    if (build_id.size == 0 || !file_read_at(AT_FDCWD, "/sys/kernel/notes", &notes)) {
        return perf_release_is_running(kernel->header);
    }
    return bytes_equal(build_id, elf_find_build_id(cursor_over(buffer_bytes(&notes), HOST_ENCODING),
                                                   sizeof(uint32_t)));
}

static struct bytes build_id_of(const struct recorded_kernel *kernel)
{
    return kernel->build_id.size > 0 ? kernel->build_id
                                     : perf_header_build_id(kernel->header, KERNEL_PATH);
}

/* Leaves it empty unless it has the recording's anchor. */
static void load_table(const struct recorded_kernel *kernel, struct kernel_table *table,
                       const char *path)
{
    bool is_loaded = path && kernel->anchor_address && kernel_symbols_load(&table->symbols, path);
    uint64_t address = is_loaded ? kernel_symbols_address_of(&table->symbols, kernel->anchor) : 0;
    table->symbols.list.count = address ? table->symbols.list.count : 0;
    table->shift = address - kernel->anchor_address;
    table->was_sought = true;
}

static const struct kernel_table *running_table(struct recorded_kernel *kernel)
{
    if (!kernel->running.was_sought) {
        load_table(kernel, &kernel->running,
                   is_running(kernel, build_id_of(kernel)) ? RUNNING_KERNEL_SYMBOLS : NULL);
    }
    return &kernel->running;
}

static const char *why_unnamed(const struct recorded_kernel *kernel)
{
    return !kernel->anchor_address
               ? "the recording does not say where the kernel was; record as root"
           : is_running(kernel, build_id_of(kernel))
               ? KERNEL_SYMBOLS_ARE_HIDDEN
               : "the recorded kernel is not running, and ~/.debug lacks its symbols";
}

/* perf's copy comes first, since the kernel takes far longer to list its symbols. */
static const struct kernel_table *own_table(struct recorded_kernel *kernel)
{
    if (!kernel->copied.was_sought) {
        load_table(kernel, &kernel->copied,
                   perf_cache_path(&kernel->arena, build_id_of(kernel), "kallsyms"));
        if (kernel->copied.symbols.list.count == 0 &&
            running_table(kernel)->symbols.list.count == 0) {
            notices_add(kernel->notices, "no names for kernel frames: %s", why_unnamed(kernel));
        }
    }
    return kernel->copied.symbols.list.count > 0 ? &kernel->copied : &kernel->running;
}

static struct kernel_frame look_up(struct recorded_kernel *kernel, uint64_t pc,
                                   bool is_return_address)
{
    uint64_t address = pc - is_return_address;
    size_t below = parts_at_or_below(kernel, address);
    if (below > 0 && extent_holds(kernel->parts.items[below - 1].extent, address)) {
        struct kernel_frame part = kernel->parts.items[below - 1].frame;
        if (!part.module) {
            return part;
        }
        /* Modules move at each boot, and not together with the kernel. */
        const struct kernel_table *table = running_table(kernel);
        struct kernel_frame found = kernel_symbols_find(&table->symbols, pc, is_return_address);
        return table->shift == 0 && text_equal(found.module, part.module) ? found : part;
    }
    const struct kernel_table *table = own_table(kernel);
    struct kernel_frame found =
        kernel_symbols_find(&table->symbols, pc + table->shift, is_return_address);
    return extent_holds(kernel->text, address) && !found.module ? found : (struct kernel_frame){0};
}

static struct kernel_frame name_frame(void *context, uint64_t pc, bool is_return_address)
{
    struct recorded_kernel *kernel = context;
    /* The shift loses only the top bit, which is the same in every kernel address. */
    void **slot = map_slot(&kernel->named, pc << 1 | is_return_address);
    if (!*slot) {
        struct kernel_frame frame = look_up(kernel, pc, is_return_address);
        *slot = arena_copy(&kernel->arena, &frame, sizeof(frame));
    }
    return *(const struct kernel_frame *)*slot;
}

struct kernel_stack recorded_kernel_stack(struct recorded_kernel *kernel,
                                          const struct perf_sample *sample, unsigned mode,
                                          struct arena *arena)
{
    if (cursor_more(&sample->chain.kernel) || mode == PERF_MODE_USER) {
        struct kernel_stack stack =
            kernel_stack_of(sample->chain.kernel, name_frame, kernel, arena);
        stack.is_cut = sample->chain.is_full && !cursor_more(&sample->chain.user);
        return stack;
    }
    /* Any other mode is a guest's or a hypervisor's, whose symbols are not here. */
    struct kernel_frame frame =
        mode == PERF_MODE_KERNEL ? name_frame(kernel, sample->pc, false) : (struct kernel_frame){0};
    return (struct kernel_stack){arena_copy(arena, &frame, sizeof(frame)), 1, true};
}
