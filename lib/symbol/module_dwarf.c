#include "symbol/module_dwarf.h"

#include "symbol/unit_builder.h"
#include "symbol/workers.h"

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
                      const char *suffix)
{
    if (object && !file->object && !dwarf_file_load(file, object, suffix)) {
        dwarf->damaged = true;
        module_dwarf_report_damage(dwarf, object);
    }
}

static struct dwarf_source load(struct module_dwarf *dwarf)
{
    const struct symbol_files *files = &dwarf->files;
    load_file(dwarf, &dwarf->debug, files->debug, "");
    load_file(dwarf, &dwarf->package, files->package, ".dwo");
    load_file(dwarf, &dwarf->supplement, files->supplement, "");
    dwarf->debug.supplement = files->supplement ? &dwarf->supplement : NULL;
    return (struct dwarf_source){.file = &dwarf->debug,
                                 .package = files->package ? &dwarf->package : NULL,
                                 .finder = dwarf->finder,
                                 .snapshot = &dwarf->process,
                                 .module = &dwarf->module};
}

/* Returns whether every job finished. */
static bool run_jobs(struct module_dwarf *dwarf, struct jobs jobs)
{
    struct error error;
    jobs.results = &dwarf->tables;
    if (jobs.count > 0 && !(libdwarf_load(&error) && workers_run(&jobs, &error))) {
        notices_add(dwarf->notices, "cannot read the DWARF in %s: %s", dwarf->files.debug->path,
                    error.message);
        dwarf->notices->finding = true;
    } else if (jobs.finished < jobs.count) {
        module_dwarf_report_damage(dwarf, dwarf->files.debug);
    }
    return jobs.finished == jobs.count;
}

/* Where several units claim an address, the first has the copy that the linker kept. */
static struct bytes write_directory(struct module_dwarf *dwarf, struct spans *spans)
{
    struct directory directory = {.count = dwarf->debug.units.count};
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
    VECTOR_DEINIT(spans);
    return arena_bytes(&dwarf->tables, buffer_bytes(&table));
}

struct bytes module_dwarf_directory(struct module_dwarf *dwarf)
{
    struct spans spans = {0};
    dwarf_file_address_ranges(load(dwarf).file, &spans);
    return write_directory(dwarf, &spans);
}

struct scan {
    struct dwarf_source source;
    VECTOR(uint32_t) units;
    struct spans spans;
};

static void scan_units(void *context, size_t job, struct buffer *result)
{
    const struct scan *scan = context;
    size_t end = min_u64(scan->units.count, (job + 1) * UNITS_PER_SCAN_JOB);
    for (size_t i = job * UNITS_PER_SCAN_JOB; i < end; i++) {
        unit_builder_write_spans(&scan->source, scan->units.items[i], result);
    }
}

static void collect_spans(void *context, size_t job UNUSED, struct bytes result)
{
    struct scan *scan = context;
    const struct span *spans = (const void *)result.data;
    for (size_t i = 0; i < result.size / sizeof(*spans); i++) {
        VECTOR_PUSH(&scan->spans, spans[i]);
    }
}

struct bytes module_dwarf_remainder(struct module_dwarf *dwarf)
{
    struct scan scan = {.source = load(dwarf)};
    AUTO_FREE bool *listed = allocate_zeroed(dwarf->debug.units.count, sizeof(bool));
    dwarf_file_address_ranges(&dwarf->debug, &scan.spans);
    while (scan.spans.count > 0) {
        listed[scan.spans.items[--scan.spans.count].value] = true;
    }
    for (uint32_t i = 0; i < dwarf->debug.units.count; i++) {
        if (!listed[i]) {
            VECTOR_PUSH(&scan.units, i);
        }
    }
    struct jobs jobs = {.count = (scan.units.count + UNITS_PER_SCAN_JOB - 1) / UNITS_PER_SCAN_JOB,
                        .run = scan_units,
                        .collect = collect_spans,
                        .context = &scan};
    dwarf->damaged |= !run_jobs(dwarf, jobs);
    VECTOR_DEINIT(&scan.units);
    return write_directory(dwarf, &scan.spans);
}

struct reading {
    struct dwarf_source source;
    const struct unit_batch *batch;
};

/* What had to be inflated is read whole: coming back for the rest would inflate it all again. */
static void read_unit(void *context, size_t job, struct buffer *result)
{
    const struct reading *reading = context;
    struct unit_request request = reading->batch->requests.items[job];
    if (reading->source.file->inflated || request.size < PARTLY_READ_UNIT_SIZE ||
        request.size / PARTLY_READ_SIZE_PER_ADDRESS < request.addresses.count) {
        request.addresses.count = 0;
    }
    VECTOR_SORT(&request.addresses, compare_leading_u64);
    unit_builder_write_table(&reading->source, request.number, request.addresses, result);
}

static void collect_unit(void *context, size_t job, struct bytes result)
{
    const struct unit_batch *batch = ((const struct reading *)context)->batch;
    batch->receive(batch->context, batch->requests.items[job].number, result);
}

static void work_meanwhile(void *context)
{
    const struct unit_batch *batch = ((const struct reading *)context)->batch;
    batch->meanwhile(batch->context);
}

static int largest_first(const void *left, const void *right)
{
    return compare_leading_u64(right, left);
}

void module_dwarf_read_units(struct module_dwarf *dwarf, struct unit_batch *batch)
{
    struct reading reading = {load(dwarf), batch};
    for (size_t i = 0; i < batch->requests.count; i++) {
        struct unit_request *request = &batch->requests.items[i];
        request->size = dwarf_file_unit(&dwarf->debug, request->number).size;
    }
    /* So that no worker is left with a large unit when the others have finished. */
    VECTOR_SORT(&batch->requests, largest_first);
    run_jobs(dwarf, (struct jobs){.count = batch->requests.count,
                                  .run = read_unit,
                                  .collect = collect_unit,
                                  .meanwhile = work_meanwhile,
                                  .context = &reading});
}
