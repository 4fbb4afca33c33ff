#include "target/symbol_hints.h"

#include "object/fingerprint.h"
#include "target/elf_image.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PERF_MAP_TOPIC "perf-map"

enum {
    SEGMENT_LIMIT = 64,
    LINE_LIMIT = 16 * KIB,
    PERF_MAP_SIZE_LIMIT = 1024 * MIB,
    CLOCK_SLACK_SECONDS = 2,
};

void symbol_hints_fingerprint(struct memory *memory, struct arena *arena, struct module *module)
{
    if (module->build_id.size > 0 || (module->flags & MODULE_MACHO)) {
        return;
    }
    struct object_segment segments[SEGMENT_LIMIT];
    size_t count = elf_image_segments(memory, module, segments, COUNT_OF(segments));
    bool code_is_relocated = elf_image_dynamic_value(memory, module, DT_FLAGS) & DF_TEXTREL;
    module->fingerprint = fingerprint_of_image(memory, segments, count, code_is_relocated, arena);
}

bool perf_map_parse_line(char *line, struct function *function)
{
    char *size = NULL;
    char *name = NULL;
    function->start = strtoull(line, &size, 16);
    function->end = function->start + strtoull(size, &name, 16);
    size_t gap = strspn(name, " \t");
    name[strcspn(name, "\r\n")] = '\0';
    function->name = name + gap;
    return size > line && name > size && gap > 0 && function->name[0] &&
           function->start < function->end;
}

/* Nobody deletes these files, so one may be left from an earlier process with the same pid. */
static bool written_since_start(const struct stat *status, const struct snapshot *snapshot)
{
#ifdef CLOCK_BOOTTIME
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    time_t age = uptime.tv_sec - (time_t)(snapshot->start_time / (uint64_t)sysconf(_SC_CLK_TCK));
    return status->st_mtime + CLOCK_SLACK_SECONDS >= time(NULL) - age;
#else
    (void)status, (void)snapshot;
    return false;
#endif
}

FILE *perf_map_open(const char *path, uid_t owner, struct stat *status)
{
    /* Anyone may write to /tmp: only the target's own user, or root, may name its code. */
    if (lstat(path, status) != 0 || !S_ISREG(status->st_mode) ||
        (status->st_uid != owner && status->st_uid != 0) || status->st_size > PERF_MAP_SIZE_LIMIT) {
        return NULL;
    }
    int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return descriptor >= 0 ? fdopen(descriptor, "r") : NULL;
}

static FILE *open_live_map(void *context)
{
    const struct snapshot *snapshot = context;
    CLEANUP(buffer_deinit) struct buffer path = {0};
    const struct thread *leader = snapshot_find_thread(snapshot, snapshot->pid);
    struct stat process;
    struct stat file;
    buffer_printf(&path, "/proc/%" PRId64, snapshot->pid);
    if (snapshot->start_time == 0 || stat(buffer_string(&path), &process) != 0) {
        return NULL;
    }
    buffer_printf(&path, "/root/tmp/perf-%" PRId64 ".map",
                  leader ? thread_own_id(leader) : snapshot->pid);
    FILE *map = perf_map_open(buffer_string(&path), process.st_uid, &file);
    if (map && !written_since_start(&file, snapshot)) {
        fclose(map);
        return NULL;
    }
    return map;
}

struct query {
    uint64_t address;
    struct function function;
};

struct queries {
    struct query *items;
    size_t count, capacity;
    struct arena names;
};

/* A later line replaces an earlier one: the JIT has reused the memory. */
static void answer_queries(FILE *map, struct queries *queries)
{
    char line[LINE_LIMIT];
    struct function function;
    while (fgets(line, sizeof(line), map)) {
        if (!perf_map_parse_line(line, &function)) {
            continue;
        }
        size_t below = count_at_or_below(queries->items, queries->count, sizeof(struct query),
                                         function.end - 1);
        if (below > 0 && queries->items[below - 1].address >= function.start) {
            function.name = arena_string(&queries->names, function.name);
        }
        for (; below > 0 && queries->items[below - 1].address >= function.start; below--) {
            queries->items[below - 1].function = function;
        }
    }
}

static void write_answer(struct target *target UNUSED, const struct module *module UNUSED,
                         void *context, struct buffer *value)
{
    const struct function *function = context;
    if (function->name) {
        fact_append_function(value, *function);
    }
}

static bool is_unclaimed_code(const struct snapshot *snapshot, const struct frame *frame)
{
    return strcmp(frame->kind, KIND_NATIVE) == 0 && !(frame->flags & FRAME_BAD_PC) &&
           !snapshot_find_module(snapshot, frame_lookup_address(frame));
}

void symbol_hints_record_generated(struct target *target, const struct thread *threads,
                                   size_t count, perf_map_opener *open_map, void *context)
{
    struct queries queries = {0};
    for (const struct thread *thread = threads; thread < threads + count; thread++) {
        for (size_t j = 0; !thread->carried && j < thread->stack.count; j++) {
            if (is_unclaimed_code(target->snapshot, &thread->stack.frames[j])) {
                VECTOR_PUSH(&queries, (struct query){.address = frame_lookup_address(
                                                         &thread->stack.frames[j])});
            }
        }
    }
    VECTOR_SORT_BY_KEY(&queries);
    FILE *map = queries.count > 0 ? open_map(context) : NULL;
    if (map) {
        answer_queries(map, &queries);
        fclose(map);
    }
    for (size_t i = 0; i < queries.count; i++) {
        if (i == 0 || queries.items[i].address != queries.items[i - 1].address) {
            target_fact_at(target, NULL, PERF_MAP_TOPIC, queries.items[i].address, write_answer,
                           &queries.items[i].function);
        }
    }
    arena_deinit(&queries.names);
    VECTOR_DEINIT(&queries);
}

static bool file_is_gone(struct target *target, const struct module *module)
{
    if (module->flags & (MODULE_IN_MEMORY | MODULE_DELETED)) {
        return !(module->flags & MODULE_IN_MEMORY);
    }
    /* A live process's maps have just shown that its file exists. */
    bool vouched = target->snapshot->start_time != 0 && !(module->flags & MODULE_MACHO);
    return !vouched && !target_open_module(target, module);
}

void symbol_hints_record(struct target *target, const struct stack *stack)
{
    const struct snapshot *snapshot = target->snapshot;
    const struct module *module = NULL;
    bool gone = false;
    for (size_t i = 0; i < stack->count; i++) {
        uint64_t address = frame_lookup_address(&stack->frames[i]);
        if (!module || address < module->start || address >= module->end) {
            module = snapshot_find_module(snapshot, address);
            gone = module && file_is_gone(target, module);
        }
        struct function function;
        if (gone) {
            target_function_at(target, module, address, &function);
        } else if (!module && is_unclaimed_code(snapshot, &stack->frames[i]) &&
                   !target_has_fact_at(target, PERF_MAP_TOPIC, address)) {
            symbol_hints_record_generated(target, snapshot->threads.items, snapshot->threads.count,
                                          open_live_map, target->snapshot);
        }
    }
}

bool symbol_hints_find(struct target *target, const struct module *module, uint64_t address,
                       struct function *function)
{
    if (module) {
        return target_function_at(target, module, address, function);
    }
    return fact_read_function(target_fact_at(target, NULL, PERF_MAP_TOPIC, address, NULL, NULL),
                              function);
}
