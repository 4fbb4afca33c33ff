#include "capture/linux/process/module_check.h"

#include "base/text.h"
#include "capture/maps.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* The headers and, as linkers lay files out, the build ID. */
enum { IDENTITY_SIZE = KIB };
enum { SAMPLES_PER_RETRY = 100 };

/* Zero if it cannot be read. */
static uint64_t hash_identity(struct memory *memory, uint64_t address)
{
    uint8_t bytes[IDENTITY_SIZE];
    return memory_read(memory, address, bytes, sizeof(bytes))
               ? bytes_hash((struct bytes){bytes, sizeof(bytes)})
               : 0;
}

static bool may_be_unloaded(const struct module *module)
{
    return !(module->flags & (MODULE_MAIN | MODULE_LOADER | MODULE_IN_MEMORY)) &&
           !text_starts_with(text_base_name(module->path), "libc.so");
}

void module_check_prepare(struct process *process)
{
    struct capture *capture = &process->capture;
    process->libraries.count = 0;
    for (size_t index = 0; index < capture->snapshot.modules.count; index++) {
        const struct module *module = &capture->snapshot.modules.items[index];
        const struct mapping *first = mappings_find(&capture->snapshot.mappings, module->start);
        if (!may_be_unloaded(module) || !first || (first->flags & MAPPING_WRITE)) {
            continue;
        }
        /* The page is still in the recorder: these are the bytes that the module was read from. */
        struct checked_library library = {
            .start = module->start,
            .end = module->end,
            .first_mapping = {first->start, first->end - first->start},
            .hash = hash_identity(&capture->recorder.unrecorded, module->start),
            .path = module->path,
            .has_build_id = module->build_id.size > 0,
        };
        VECTOR_PUSH(&process->libraries, library);
    }
}

/* The path and the headers were read at different times, and may be of different files. */
static bool has_same_path(const struct process *process, const struct checked_library *library)
{
    char link[2 * PROC_PATH_SIZE];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->reader,
             library->first_mapping.address,
             library->first_mapping.address + library->first_mapping.size);
    if (readlink(link, path, sizeof(path) - 1) >= 0) {
        size_t length = strlen(library->path);
        return strncmp(path, library->path, length) == 0 &&
               (!path[length] || strcmp(path + length, MAPS_DELETED_SUFFIX) == 0);
    }
    /* Not every kernel has the folder. */
    int cause = errno;
    *strrchr(link, '/') = '\0';
    return cause != ENOENT || access(link, F_OK) != 0;
}

static struct checked_library *library_at(const struct process *process, uint64_t address)
{
    size_t below = count_at_or_below(process->libraries.items, process->libraries.count,
                                     sizeof(struct checked_library), address);
    struct checked_library *library = below > 0 ? &process->libraries.items[below - 1] : NULL;
    return library && address < library->end ? library : NULL;
}

/* `since` is when the evidence must be from, at the earliest. */
static void check_address(struct process *process, uint64_t address, uint64_t since)
{
    struct checked_library *library = library_at(process, address);
    if (!library || library->check_time >= since) {
        return;
    }
    bool knows_path = library->check_time > 0 && library->has_build_id;
    library->check_time = monotonic_nanoseconds();
    if (hash_identity(&process->memory, library->start) != library->hash ||
        !(knows_path || has_same_path(process, library))) {
        process->has_replaced_module = process->modules_changed = true;
    }
}

static void check_copy(struct process *process, const struct live_thread *thread)
{
    const struct arch *arch = process->arch;
    const struct registers *registers = &thread->record.registers;
    uint64_t low = process->libraries.items[0].start;
    uint64_t span = VECTOR_LAST(&process->libraries)->end - low;
    check_address(process, registers_get(registers, arch->pc), thread->seen_time);
    check_address(process, registers_get(registers, arch->link), thread->seen_time);
    size_t size = arch->encoding.word_size;
    for (size_t offset = 0; offset + size <= thread->copy_size; offset += size) {
        /* Constant sizes let the compiler turn each branch into one load. */
        const uint8_t *bytes = thread->copy + offset;
        uint64_t word = size == 8 ? decode_unsigned(bytes, 8, arch->encoding.big_endian)
                                  : decode_unsigned(bytes, 4, arch->encoding.big_endian);
        if (word - low < span) {
            check_address(process, word, thread->seen_time);
        }
    }
}

void module_check_copies(struct process *process, struct live_thread *const *threads, size_t count)
{
    for (size_t index = 0; index < count && process->libraries.count > 0; index++) {
        check_copy(process, threads[index]);
    }
}

bool module_check_went_astray(const struct process *process, const struct stack *stack)
{
    return stack->count > 0 && stack->end && strcmp(stack->end, END_BAD_RETURN_ADDRESS) == 0 &&
           library_at(process, stack->frames[stack->count - 1].pc);
}

/* A library whose tables are simply wrong must not turn every sample into a full snapshot. */
static bool may_retry(struct process *process)
{
    if (!process->capture.snapshot.delta) {
        return true;
    }
    bool is_due = process->astray_retries <= process->capture.snapshot_count / SAMPLES_PER_RETRY;
    process->astray_retries += is_due;
    return is_due;
}

void module_check_walks(struct process *process)
{
    uint64_t now = monotonic_nanoseconds();
    FOR_EACH_THREAD (thread, process) {
        const struct stack *stack = &thread->record.stack;
        for (size_t index = 0; index < stack->count && process->libraries.count > 0; index++) {
            check_address(process, stack->frames[index].pc, now);
        }
        if (thread->stat.state == 'R' && !process->crash &&
            module_check_went_astray(process, stack) && may_retry(process)) {
            process->has_replaced_module = process->modules_changed = true;
        }
    }
}
