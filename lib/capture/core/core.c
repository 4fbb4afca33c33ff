/* btsnap -c: what is the same for every format of dump. */
#include "capture/core/core.h"

#include "capture/perf/recording.h"
#include "capture/sources.h"
#include "object/macho_format.h"

#include <fcntl.h>
#include <unistd.h>

static const struct core_format *const formats[] = {&elf_core_format, &macho_core_format,
                                                    &minidump_format};

void core_begin(struct core *core, const struct arch *arch, const char *os, const char *source)
{
    core_memory_init(core, arch->encoding);
    capture_init(&core->capture, core->run, arch, &core->memory);
    capture_begin(&core->capture, false);
    core->snapshot = &core->capture.snapshot;
    core->snapshot->os = os;
    core->snapshot->source = source;
    core->snapshot->simultaneous = true;
    /* Only a minidump records when it was written. */
    core->snapshot->time = core->file.modified;
    core->snapshot->input = core->file.is_named_file ? core->file.name : NULL;
    if (strcmp(os, "macos") == 0) {
        core->snapshot->pointer_signature_mask = macho_signature_mask(arch);
    }
}

static uint64_t missing_size(const struct core *core)
{
    return core->expected_size > core->file.size ? core->expected_size - core->file.size : 0;
}

bool core_damaged(const struct core *core, const char *what, struct error *error)
{
    if (missing_size(core) > 0) {
        return error_set(error,
                         "cannot read %s: it is truncated, and %s: at least %" PRIu64 " of %" PRIu64
                         " bytes are missing",
                         core->file.name, what, missing_size(core), core->expected_size);
    }
    return error_set(error, "cannot read %s: %s", core->file.name, what);
}

bool core_refuse_architecture(const struct core *core, const char *name, struct error *error)
{
    return error_set(error, "cannot read %s: its architecture, %s, is not supported",
                     core->file.name, name);
}

struct thread *core_add_thread(struct core *core, int64_t tid, struct error *error)
{
    if (core->snapshot->threads.count == CORE_THREAD_LIMIT) {
        error_set(error, "cannot read %s: it has more than %d threads", core->file.name,
                  CORE_THREAD_LIMIT);
        return NULL;
    }
    tid = tid != 0 ? tid : (int64_t)core->snapshot->threads.count + 1;
    VECTOR_PUSH(&core->snapshot->threads, (struct thread){.tid = tid});
    return VECTOR_LAST(&core->snapshot->threads);
}

const char *core_string_at(struct core *core, uint64_t offset)
{
    uint64_t size = min_u64(core->file.size - offset, CORE_PATH_LIMIT);
    struct cursor text = core_file_cursor(&core->file, offset, size);
    return arena_string(&core->snapshot->arena, cursor_string(&text));
}

static bool select_threads(struct core *core, struct error *error)
{
    return capture_select_threads(&core->capture) ||
           error_set(error, "cannot select threads: %s has none that -t names", core->file.name);
}

static struct module *find_main_module(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->modules.count; i++) {
        if (snapshot->modules.items[i].flags & MODULE_MAIN) {
            return &snapshot->modules.items[i];
        }
    }
    return NULL;
}

static struct module *find_module_by_id(const struct snapshot *snapshot, const char *path)
{
    struct error ignored;
    struct object *object = object_open(path, snapshot->arch, &ignored);
    struct module *found = NULL;
    for (size_t i = 0; object && object->build_id.size > 0 && i < snapshot->modules.count; i++) {
        if (bytes_equal(snapshot->modules.items[i].build_id, object->build_id)) {
            found = &snapshot->modules.items[i];
        }
    }
    object_close(object);
    return found;
}

/* The later filters have no -e, so the stream names the executable where it is now. */
static void adopt_executable(struct core *core, const char *given)
{
    AUTO_FREE char *path = realpath(given, NULL);
    struct module *module = find_main_module(core->snapshot);
    struct backing *backing = module ? core_find_backing(core, module->start) : NULL;
    if (!path || !backing || !core_open_backing(core, backing)) {
        return;
    }
    AUTO_FREE char *found = realpath(backing->object->path, NULL);
    /* If the program was run by naming the dynamic linker, that is the main module. */
    if (!found || strcmp(found, path) != 0) {
        module = find_module_by_id(core->snapshot, path);
        backing = module ? core_find_backing(core, module->start) : NULL;
    }
    if (!backing) {
        notices_add(&core->run->notices, "not using %s: it is not the program that the process ran",
                    given);
        return;
    }
    module->path = backing->module.path = arena_string(&core->snapshot->arena, path);
    module->flags = backing->module.flags = module->flags & ~(unsigned)MODULE_DELETED;
    backing->searched = backing->object != NULL;
}

static void report_missing_file(struct core *core, const struct module *module)
{
    notices_add(&core->run->notices,
                "cannot find %s (%s): stacks through it may be cut short; keep the core, and give "
                "the file with -e, --sysroot or --debug-dir",
                module->path, finder_describe_id(&core->snapshot->arena, module));
    core->run->notices.finding = true;
}

/* A file is needed if a stack runs through it and the dump does not hold its code. */
static void check_file_at(struct core *core, uint64_t address)
{
    struct backing *backing = core_find_backing(core, address);
    const struct mapping *mapping = mappings_find(&core->snapshot->mappings, address);
    if (backing ? core_open_backing(core, backing) != NULL
                : !mapping || !mapping->path || !(mapping->flags & MAPPING_EXECUTE)) {
        return;
    }
    uint64_t page = align_down(address, MEMORY_PAGE_SIZE);
    if (!core_find_range(core, page) || !core_find_range(core, page + MEMORY_PAGE_SIZE - 1)) {
        report_missing_file(core,
                            backing ? &backing->module : &(struct module){.path = mapping->path});
    }
}

/* A runtime that loads code in a format of its own finds those files itself. */
static bool is_in_runtimes_file(const struct core *core, const struct frame *frame)
{
    if (strcmp(frame->kind, KIND_NATIVE) == 0) {
        return false;
    }
    const struct module *module = snapshot_find_module(core->snapshot, frame_lookup_address(frame));
    return !module || (module->flags & MODULE_NO_HEADERS);
}

static bool lacks_stack(const struct core *core, const struct thread *thread)
{
    return thread->stack.count > 0 && strcmp(thread->stack.end, END_NOT_CAPTURED) == 0 &&
           !core_find_range(core, thread->stack.frames[0].sp);
}

static void report_losses(struct core *core)
{
    if (missing_size(core) > 0) {
        notices_add(&core->run->notices,
                    "%s is truncated: %" PRIu64 " of %" PRIu64
                    " bytes are missing, so stacks may be cut short",
                    core->file.name, missing_size(core), core->expected_size);
        core->run->notices.finding = true;
    }
    struct map checked CLEANUP(map_deinit) = {0};
    for (size_t i = 0; i < core->snapshot->threads.count; i++) {
        const struct stack *stack = &core->snapshot->threads.items[i].stack;
        if (missing_size(core) == 0 && lacks_stack(core, &core->snapshot->threads.items[i])) {
            notices_add(&core->run->notices,
                        "%s was written without some threads' stacks: on Linux, bit 0 of "
                        "/proc/PID/coredump_filter must be set",
                        core->file.name);
        }
        for (size_t j = 0; j < stack->count; j++) {
            uint64_t address = frame_lookup_address(&stack->frames[j]);
            void **seen = map_slot(&checked, address / MEMORY_PAGE_SIZE);
            if (!*seen && !is_in_runtimes_file(core, &stack->frames[j])) {
                *seen = core;
                check_file_at(core, address);
            }
        }
    }
}

static bool capture_core(struct core *core, const struct core_format *format, struct error *error)
{
#ifdef POSIX_FADV_RANDOM
    /* Reading ahead would fill the page cache with heap and holes that nothing asks for. */
    posix_fadvise(core->file.descriptor, 0, 0, POSIX_FADV_RANDOM);
#endif
    if (!format->read(core, error)) {
        return false;
    }
    if (core->snapshot->threads.count == 0) {
        return core_damaged(core, "it holds no threads", error);
    }
    for (size_t i = 0; i < core->snapshot->modules.count; i++) {
        core_add_backing(core, &core->snapshot->modules.items[i], NULL);
    }
    if (core->run->options->files.executable) {
        adopt_executable(core, core->run->options->files.executable);
    }
    /* Pages that could not be read before the modules were known may be readable now. */
    recorder_refresh(&core->capture.recorder);
    if (!select_threads(core, error) || !capture_still_target(&core->capture, error)) {
        return false;
    }
    report_losses(core);
    return true;
}

static void core_deinit(struct core *core)
{
    if (core->snapshot) {
        capture_deinit(&core->capture);
    }
    VECTOR_DEINIT(&core->ranges);
    VECTOR_DEINIT(&core->backings);
    core_file_close(&core->file);
}

static const struct core_format *find_format(const struct input *input)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i]->recognize((struct bytes){input->head, input->head_size})) {
            return formats[i];
        }
    }
    return NULL;
}

bool snapshot_recognize_dump(const struct input *input)
{
    return find_format(input) || perf_recognize(input);
}

bool snapshot_dump(struct run *run, struct input *input, struct error *error)
{
    const char *executable = run->options->files.executable;
    if (executable && access(executable, R_OK) != 0) {
        return error_set_errno(error, "cannot open %s", executable);
    }
    if (perf_recognize(input)) {
        return snapshot_recording(run, input, error);
    }
    const struct core_format *format = find_format(input);
    uint64_t written = run->snapshots_written;
    bool ok;
    if (format) {
        struct core core CLEANUP(core_deinit) = {.run = run};
        ok = core_file_open(&core.file, input, &run->notices, error) &&
             capture_core(&core, format, error);
    } else {
        ok = error_set(error, "cannot read %s: %s", input->name,
                       input->head_size == 0
                           ? "it is empty"
                           : "it is not a core file (ELF, Mach-O or minidump) or a perf recording");
    }
    /* Once there is a snapshot, only writing it can fail. */
    input->damaged = !ok && run->snapshots_written == written;
    return ok;
}
