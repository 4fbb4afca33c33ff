#include "symbol/tables/module_dwarf.h"

#include "symbol/tables/unit_builder.h"

enum {
    UNITS_PER_SCAN_JOB = 64,
    /* Below these sizes, reading the whole unit costs little more than reading a part. */
    PARTLY_READ_UNIT_SIZE = 16 * KIB,
    PARTLY_READ_SIZE_PER_ADDRESS = 2 * KIB,
};

void module_dwarf_deinit(struct module_dwarf *dwarf)
{
    dwarf_file_deinit(&dwarf->debug);
    dwarf_file_deinit(&dwarf->supplement);
    dwarf_file_deinit(&dwarf->package);
    arena_deinit(&dwarf->tables);
}

void module_dwarf_report_damage(struct module_dwarf *dwarf, const struct object *object)
{
    notices_add(dwarf->notices,
                "some names or lines are missing: cannot read all of the DWARF in %s",
                object->path);
}

static void load_file(struct module_dwarf *dwarf, struct dwarf_file *file, struct object *object,
                      const char *suffix, enum dwarf_section end)
{
    if (object && !dwarf_file_load(file, object, suffix, end)) {
        dwarf->damaged = true;
        module_dwarf_report_damage(dwarf, object);
    }
}

struct dwarf_source module_dwarf_load(struct module_dwarf *dwarf, enum dwarf_section end)
{
    const struct symbol_files *files = &dwarf->files;
    load_file(dwarf, &dwarf->debug, files->debug, "", end);
    load_file(dwarf, &dwarf->package, files->package, ".dwo", end);
    load_file(dwarf, &dwarf->supplement, files->supplement, "", end);
    dwarf->debug.supplement = files->supplement ? &dwarf->supplement : NULL;
    return (struct dwarf_source){.file = &dwarf->debug,
                                 .package = files->package ? &dwarf->package : NULL,
                                 .finder = dwarf->finder,
                                 .snapshot = &dwarf->process,
                                 .module = &dwarf->module};
}

static void report_unfinished(struct module_dwarf *dwarf, const struct jobs *jobs,
                              const struct error *failure)
{
    if (failure) {
        notices_add(dwarf->notices, "cannot read the DWARF in %s: %s", dwarf->files.debug->path,
                    failure->message);
        dwarf->notices->finding = true;
    } else if (jobs->finished < jobs->count) {
        module_dwarf_report_damage(dwarf, dwarf->files.debug);
    }
}

/* Where several units claim an address, the first has the copy that the linker kept. */
static struct bytes write_directory(struct module_dwarf *dwarf, struct unit_offsets *units,
                                    struct spans *spans)
{
    struct directory directory = {.units = *units};
    for (size_t i = 0; i < spans->count; i++) {
        spans->items[i].value = INT32_MAX - spans->items[i].value;
    }
    spans_flatten(spans, &directory.boundaries);
    for (size_t i = 0; i < directory.boundaries.count; i++) {
        uint32_t *value = &directory.boundaries.items[i].value;
        *value = *value == SPAN_NONE ? SPAN_NONE : INT32_MAX - *value;
    }
    CLEANUP(buffer_deinit) struct buffer table = {0};
    directory_write(&table, &directory);
    VECTOR_DEINIT(&directory.boundaries);
    VECTOR_DEINIT(units);
    VECTOR_DEINIT(spans);
    return arena_bytes(&dwarf->tables, buffer_bytes(&table));
}

struct bytes module_dwarf_directory(struct module_dwarf *dwarf)
{
    struct unit_offsets units = {0};
    struct spans spans = {0};
    dwarf_file_address_ranges(module_dwarf_load(dwarf, NAMING_SECTION_COUNT).file, &units, &spans);
    return write_directory(dwarf, &units, &spans);
}

struct unit_scan {
    struct module_dwarf *dwarf;
    struct dwarf_source source;
    struct unit_offsets units;
    struct spans spans;
};

static void scan_units(void *context, size_t job, struct buffer *result)
{
    const struct unit_scan *scan = context;
    size_t end = min_u64(scan->units.count, (job + 1) * UNITS_PER_SCAN_JOB);
    for (size_t i = job * UNITS_PER_SCAN_JOB; i < end; i++) {
        unit_builder_write_spans(&scan->source, scan->units.items[i], (uint32_t)i, result);
    }
}

static void collect_spans(void *context, size_t job UNUSED, struct bytes result)
{
    struct unit_scan *scan = context;
    const struct span *spans = (const void *)result.data;
    for (size_t i = 0; i < result.size / sizeof(*spans); i++) {
        VECTOR_PUSH(&scan->spans, spans[i]);
    }
}

static void add_unlisted_units(struct dwarf_file *file, struct unit_offsets *unlisted)
{
    CLEANUP(map_deinit) struct map has_code = {0};
    struct unit_offsets listed = {0};
    struct spans spans = {0};
    dwarf_file_address_ranges(file, &listed, &spans);
    for (size_t i = 0; i < spans.count; i++) {
        *map_slot(&has_code, listed.items[spans.items[i].value]) = file;
    }
    const struct unit_offsets *all = dwarf_file_units(file);
    for (size_t i = 0; i < all->count; i++) {
        if (!map_get(&has_code, all->items[i])) {
            VECTOR_PUSH(unlisted, all->items[i]);
        }
    }
    VECTOR_DEINIT(&listed);
    VECTOR_DEINIT(&spans);
}

static void finish_scan(void *context, const struct jobs *jobs, const struct error *failure)
{
    struct unit_scan *scan = context;
    report_unfinished(scan->dwarf, jobs, failure);
    scan->dwarf->damaged |= jobs->finished < jobs->count;
    scan->dwarf->remainder = write_directory(scan->dwarf, &scan->units, &scan->spans);
}

void module_dwarf_queue_remainder(struct module_dwarf *dwarf, struct job_queue *queue)
{
    struct unit_scan *scan = ARENA_NEW(&dwarf->tables, struct unit_scan, 1);
    scan->dwarf = dwarf;
    scan->source = module_dwarf_load(dwarf, NAMING_SECTION_COUNT);
    add_unlisted_units(&dwarf->debug, &scan->units);
    if (dwarf->debug.has_stray_bytes) {
        dwarf->damaged = true;
        module_dwarf_report_damage(dwarf, dwarf->files.debug);
    }
    struct jobs jobs = {.count = (scan->units.count + UNITS_PER_SCAN_JOB - 1) / UNITS_PER_SCAN_JOB,
                        .run = scan_units,
                        .collect = collect_spans,
                        .finish = finish_scan,
                        .context = scan,
                        .results = &dwarf->tables};
    VECTOR_PUSH(queue, jobs);
}

struct unit_reading {
    struct module_dwarf *dwarf;
    struct dwarf_source source;
    const struct unit_batch *batch;
};

/* What had to be inflated is read whole: coming back for the rest would inflate it all again. */
static bool is_read_whole(const struct dwarf_file *file, const struct unit_request *request)
{
    return file->object->is_compressed || request->size < PARTLY_READ_UNIT_SIZE ||
           request->addresses.count == 0 ||
           request->addresses.count > request->size / PARTLY_READ_SIZE_PER_ADDRESS;
}

static void read_unit(void *context, size_t job, struct buffer *result)
{
    const struct unit_reading *reading = context;
    const struct unit_request *request = &reading->batch->requests.items[job];
    unit_builder_write_table(&reading->source, request->offset, request->addresses, result);
}

static void collect_unit(void *context, size_t job, struct bytes result)
{
    const struct unit_batch *batch = ((const struct unit_reading *)context)->batch;
    batch->receive(batch->context, batch->requests.items[job].destination, result);
}

static void work_meanwhile(void *context)
{
    const struct unit_batch *batch = ((const struct unit_reading *)context)->batch;
    batch->meanwhile(batch->context);
}

static void finish_units(void *context, const struct jobs *jobs, const struct error *failure)
{
    report_unfinished(((struct unit_reading *)context)->dwarf, jobs, failure);
}

static int largest_first(const void *left, const void *right)
{
    return compare_u64(((const struct unit_request *)right)->size,
                       ((const struct unit_request *)left)->size);
}

void module_dwarf_queue_units(struct module_dwarf *dwarf, struct unit_batch *batch,
                              struct job_queue *queue)
{
    struct unit_reading *reading = ARENA_NEW(&dwarf->tables, struct unit_reading, 1);
    *reading = (struct unit_reading){dwarf, module_dwarf_load(dwarf, NAMING_SECTION_COUNT), batch};
    for (size_t i = 0; i < batch->requests.count; i++) {
        struct unit_request *request = &batch->requests.items[i];
        struct cursor section = dwarf_file_cursor(&dwarf->debug, SECTION_INFO, request->offset);
        uint8_t offset_size = 0;
        request->size = dwarf_read_contribution(&section, &offset_size).bytes.size;
        if (is_read_whole(&dwarf->debug, request)) {
            request->addresses.count = 0;
        }
        VECTOR_SORT_BY_KEY(&request->addresses);
    }
    /* So that no worker is left with a large unit when the others have finished. */
    VECTOR_SORT(&batch->requests, largest_first);
    struct jobs jobs = {.count = batch->requests.count,
                        .run = read_unit,
                        .collect = collect_unit,
                        .meanwhile = work_meanwhile,
                        .finish = finish_units,
                        .context = reading,
                        .results = &dwarf->tables};
    VECTOR_PUSH(queue, jobs);
}
