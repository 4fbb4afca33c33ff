#include "symbol/symbolizer.h"

#include "object/fingerprint.h"
#include "symbol/cache.h"
#include "symbol/unit_builder.h"
#include "symbol/workers.h"

/* Raise this when a table's layout or contents change. */
enum { TABLES_VERSION = 3, UNITS_PER_SCAN_JOB = 64 };

enum slot {
    SLOT_SYMBOLS,
    SLOT_DIRECTORY, /* from .debug_aranges */
    SLOT_REMAINDER, /* the ranges of the units which that leaves out, read only after a miss */
    SLOT_FIRST_UNIT,
};

struct symbolizer {
    const struct symbolizer_options *options;
    struct snapshot process; /* only what identifies it */
    struct module module;
    struct symbol_files files;
    struct cache cache;
    struct arena arena;

    struct bytes symbols;
    struct directory directory, remainder;
    bool has_remainder;
    struct unit_table **units; /* NULL until prepared */

    struct dwarf_file debug, supplement, package; /* loaded only to build a table */
    struct dwarf_source source;
    bool told_of_split_file;
    bool damaged; /* so nothing that is built may be kept */
};

struct symbol_files symbol_files_find(struct finder *finder, const struct snapshot *snapshot,
                                      const struct module *module)
{
    struct symbol_files files = {.loaded = finder_open_module(finder, snapshot, module),
                                 .debug = finder_open_debug(finder, snapshot, module)};
    if (files.debug) {
        files.supplement = finder_open_supplement(finder, snapshot, module, files.debug);
        /* Split units keep their addresses here. */
        if (files.debug->format->has_section(files.debug, dwarf_section_names[SECTION_ADDRESSES])) {
            files.package = finder_open_package(finder, snapshot, module);
        }
    }
    return files;
}

static uint64_t key_of(const struct symbol_files *files)
{
    struct object *objects[] = {files->loaded, files->debug, files->supplement, files->package};
    CLEANUP(buffer_deinit) struct buffer key = {0};
    buffer_printf(&key, BTKIT_VERSION " " DWARF_LIBRARY_VERSION " %d", TABLES_VERSION);
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        buffer_append_char(&key, ' ');
        if (objects[i]) {
            struct bytes id = objects[i]->build_id.size > 0
                                  ? objects[i]->build_id
                                  : fingerprint_of_object(objects[i], false);
            buffer_append(&key, &objects[i]->stamp, sizeof(objects[i]->stamp));
            buffer_append(&key, id.data, id.size);
        }
    }
    return bytes_hash(buffer_bytes(&key));
}

static bool has_dwarf(const struct symbolizer *symbolizer)
{
    struct object *debug = symbolizer->files.debug;
    return debug && debug->format->has_section(debug, dwarf_section_names[SECTION_INFO]);
}

static void report_damage(struct symbolizer *symbolizer, const struct object *object)
{
    notices_add(symbolizer->options->notices,
                "some names or lines are missing: cannot read all of the DWARF in %s",
                object->path);
}

static struct dwarf_file *load_file(struct symbolizer *symbolizer, struct dwarf_file *file,
                                    struct object *object, const char *suffix)
{
    if (object && !dwarf_file_load(file, object, suffix)) {
        symbolizer->damaged = true;
        report_damage(symbolizer, object);
    }
    return object ? file : NULL;
}

static void load_dwarf(struct symbolizer *symbolizer)
{
    const struct symbol_files *files = &symbolizer->files;
    if (symbolizer->source.file) {
        return;
    }
    symbolizer->source = (struct dwarf_source){
        .file = load_file(symbolizer, &symbolizer->debug, files->debug, ""),
        .package = load_file(symbolizer, &symbolizer->package, files->package, ".dwo"),
        .finder = symbolizer->options->finder,
        .snapshot = &symbolizer->process,
        .module = &symbolizer->module,
    };
    symbolizer->debug.supplement =
        load_file(symbolizer, &symbolizer->supplement, files->supplement, "");
}

static struct bytes keep_table(struct symbolizer *symbolizer, enum slot slot, struct buffer *table)
{
    struct bytes kept = arena_bytes(&symbolizer->arena, buffer_bytes(table));
    cache_put(&symbolizer->cache, slot, kept, !symbolizer->damaged);
    buffer_deinit(table);
    return kept;
}

static void write_symbols(const struct symbol_files *files, struct buffer *table)
{
    CLEANUP(function_table_deinit) struct function_table functions = {0};
    if (files->loaded) {
        function_table_add(&functions, files->loaded);
    }
    if (files->debug && files->debug != files->loaded) {
        function_table_add(&functions, files->debug);
    }
    function_table_finish(&functions);
    symbol_table_write(table, &functions);
}

/* Where several units claim an address, the first has the copy that the linker kept. */
static struct bytes keep_directory(struct symbolizer *symbolizer, enum slot slot,
                                   struct spans *spans)
{
    struct directory directory = {
        .units = {symbolizer->debug.units.items, symbolizer->debug.units.count, 0}};
    for (size_t i = 0; i < spans->count; i++) {
        spans->items[i].value = INT32_MAX - spans->items[i].value;
    }
    spans_flatten(spans, &directory.boundaries);
    for (size_t i = 0; i < directory.boundaries.count; i++) {
        uint32_t *value = &directory.boundaries.items[i].value;
        *value = *value == SPAN_NONE ? SPAN_NONE : INT32_MAX - *value;
    }
    struct buffer table = {0};
    directory_write(&table, &directory);
    VECTOR_DEINIT(&directory.boundaries);
    VECTOR_DEINIT(spans);
    return keep_table(symbolizer, slot, &table);
}

static void prepare_directory(struct symbolizer *symbolizer)
{
    if (symbolizer->units || !has_dwarf(symbolizer)) {
        return;
    }
    struct bytes table = cache_get(&symbolizer->cache, SLOT_DIRECTORY);
    if (!table.data) {
        struct spans spans = {0};
        load_dwarf(symbolizer);
        dwarf_file_address_ranges(&symbolizer->debug, &spans);
        table = keep_directory(symbolizer, SLOT_DIRECTORY, &spans);
    }
    symbolizer->directory = directory_read(table);
    symbolizer->units =
        ARENA_NEW(&symbolizer->arena, struct unit_table *, symbolizer->directory.units.count + 1);
}

/* Units that workers are to read: for their ranges, or whole. */
struct batch {
    struct symbolizer *symbolizer;
    VECTOR(uint32_t) units;
    struct spans spans;
    size_t done, total;
    progress_reporter *report;
};

static void run_batch(struct batch *batch, struct jobs jobs)
{
    struct symbolizer *symbolizer = batch->symbolizer;
    struct error error;
    jobs.context = batch;
    jobs.results = &symbolizer->arena;
    batch->total = jobs.count;
    if (!libdwarf_load(&error) ||
        !(workers_run(&jobs) ||
          error_set_errno(&error, "cannot start a process to read the DWARF in %s",
                          symbolizer->files.debug->path))) {
        notices_add(symbolizer->options->notices, "%s", error.message);
        symbolizer->options->notices->finding = true;
    } else if (batch->done < batch->total) {
        report_damage(symbolizer, symbolizer->files.debug);
    }
}

static void scan_units(void *context, size_t job, struct buffer *result)
{
    const struct batch *batch = context;
    const struct symbolizer *symbolizer = batch->symbolizer;
    size_t end = min_u64(batch->units.count, (job + 1) * UNITS_PER_SCAN_JOB);
    for (size_t i = job * UNITS_PER_SCAN_JOB; i < end; i++) {
        uint32_t unit = batch->units.items[i];
        unit_builder_write_spans(&symbolizer->source, symbolizer->directory.units.items[unit], unit,
                                 result);
    }
}

static void collect_spans(void *context, size_t job UNUSED, struct bytes result)
{
    struct batch *batch = context;
    const struct span *spans = (const void *)result.data;
    for (size_t i = 0; i < result.size / sizeof(*spans); i++) {
        VECTOR_PUSH(&batch->spans, spans[i]);
    }
    batch->done++;
}

static struct bytes build_remainder(struct symbolizer *symbolizer)
{
    const struct directory *directory = &symbolizer->directory;
    AUTO_FREE bool *listed = allocate_zeroed(directory->units.count + 1, sizeof(bool));
    struct batch batch = {.symbolizer = symbolizer};
    load_dwarf(symbolizer);
    dwarf_file_address_ranges(&symbolizer->debug, &batch.spans);
    while (batch.spans.count > 0) {
        listed[min_u64(batch.spans.items[--batch.spans.count].value, directory->units.count)] =
            true;
    }
    for (uint32_t i = 0; i < directory->units.count; i++) {
        if (!listed[i]) {
            VECTOR_PUSH(&batch.units, i);
        }
    }
    size_t count = (batch.units.count + UNITS_PER_SCAN_JOB - 1) / UNITS_PER_SCAN_JOB;
    run_batch(&batch, (struct jobs){.count = count, .run = scan_units, .collect = collect_spans});
    symbolizer->damaged |= batch.done < batch.total;
    VECTOR_DEINIT(&batch.units);
    return keep_directory(symbolizer, SLOT_REMAINDER, &batch.spans);
}

static void prepare_remainder(struct symbolizer *symbolizer)
{
    if (!symbolizer->has_remainder && symbolizer->units) {
        struct bytes table = cache_get(&symbolizer->cache, SLOT_REMAINDER);
        symbolizer->remainder = directory_read(table.data ? table : build_remainder(symbolizer));
        symbolizer->has_remainder = true;
    }
}

/* SPAN_NONE if no unit describes the address. */
static uint32_t unit_at(struct symbolizer *symbolizer, uint64_t address)
{
    uint32_t unit = boundaries_find(&symbolizer->directory.boundaries, address);
    if (unit == SPAN_NONE) {
        prepare_remainder(symbolizer);
        unit = boundaries_find(&symbolizer->remainder.boundaries, address);
    }
    return unit < symbolizer->directory.units.count ? unit : SPAN_NONE;
}

static void report_unit(struct symbolizer *symbolizer, const struct unit_table *unit)
{
    const char *split_path = unit_table_string(unit, unit->summary.split_path);
    if (unit->summary.flags & UNIT_DAMAGED) {
        report_damage(symbolizer, symbolizer->files.debug);
    }
    if ((unit->summary.flags & UNIT_LACKS_SPLIT_FILE) && split_path &&
        !symbolizer->told_of_split_file) {
        symbolizer->told_of_split_file = true;
        notices_add(symbolizer->options->notices,
                    "inlined calls are missing: cannot find %s (DWO ID %016" PRIx64
                    "); name its folder with --debug-dir",
                    split_path, unit->summary.split_id);
    }
}

/* Takes the unit from the cache, or adds it to the batch. */
static void want_unit(struct batch *batch, uint32_t number)
{
    struct symbolizer *symbolizer = batch->symbolizer;
    if (number >= symbolizer->directory.units.count || symbolizer->units[number]) {
        return;
    }
    struct unit_table *unit = ARENA_NEW(&symbolizer->arena, struct unit_table, 1);
    struct bytes table = cache_get(&symbolizer->cache, SLOT_FIRST_UNIT + (size_t)number);
    struct unit_table cached = unit_table_read(table);
    const char *split_path = unit_table_string(&cached, cached.summary.split_path);
    symbolizer->units[number] = unit;
    if (table.data &&
        (!split_path || object_stamp_of_path(split_path) == cached.summary.split_stamp)) {
        *unit = cached;
        report_unit(symbolizer, unit);
    } else {
        VECTOR_PUSH(&batch->units, number);
    }
}

/* The symbol table is built beside the units, by the job whose unit is SPAN_NONE. */
static void build_table(void *context, size_t job, struct buffer *result)
{
    const struct batch *batch = context;
    const struct symbolizer *symbolizer = batch->symbolizer;
    uint32_t unit = batch->units.items[job];
    if (unit == SPAN_NONE) {
        write_symbols(&symbolizer->files, result);
    } else {
        unit_builder_write_table(&symbolizer->source, symbolizer->directory.units.items[unit],
                                 result);
    }
}

static void collect_table(void *context, size_t job, struct bytes result)
{
    struct batch *batch = context;
    struct symbolizer *symbolizer = batch->symbolizer;
    uint32_t number = batch->units.items[job];
    if (number == SPAN_NONE) {
        cache_put(&symbolizer->cache, SLOT_SYMBOLS, result, true);
    } else {
        struct unit_table *unit = symbolizer->units[number];
        *unit = unit_table_read(result);
        cache_put(&symbolizer->cache, SLOT_FIRST_UNIT + (size_t)number, result,
                  !symbolizer->damaged && !(unit->summary.flags & UNIT_LACKS_SPLIT_FILE));
        report_unit(symbolizer, unit);
    }
    batch->done++;
    if (batch->report) {
        batch->report(symbolizer->module.path, batch->done, batch->total);
    }
}

/* So that no worker is left with a large unit when the others have finished. */
static void put_largest_first(struct batch *batch)
{
    const struct dwarf_file *file = &batch->symbolizer->debug;
    struct boundaries order = {0};
    for (size_t i = 0; i < batch->units.count; i++) {
        uint32_t unit = batch->units.items[i];
        struct cursor section =
            dwarf_file_cursor(file, SECTION_INFO, batch->symbolizer->directory.units.items[unit]);
        uint8_t offset_size = 0;
        uint64_t size = dwarf_read_contribution(&section, &offset_size).bytes.size;
        VECTOR_PUSH(&order, (struct boundary){UINT64_MAX - size, unit});
    }
    VECTOR_SORT(&order, compare_leading_u64);
    for (size_t i = 0; i < order.count; i++) {
        batch->units.items[i] = order.items[i].value;
    }
    VECTOR_DEINIT(&order);
}

static void build_tables(struct batch *batch)
{
    struct symbolizer *symbolizer = batch->symbolizer;
    if (batch->units.count > 0) {
        if (symbolizer->options->verbose) {
            notices_add(symbolizer->options->notices, "parsed %zu of the %zu units in %s",
                        batch->units.count, symbolizer->directory.units.count,
                        symbolizer->files.debug->path);
        }
        load_dwarf(symbolizer);
        put_largest_first(batch);
        if (!cache_get(&symbolizer->cache, SLOT_SYMBOLS).data) {
            VECTOR_RESERVE(&batch->units, 1);
            uint32_t *units = batch->units.items;
            memmove(units + 1, units, batch->units.count++ * sizeof(*units));
            units[0] = SPAN_NONE;
        }
        run_batch(batch, (struct jobs){.count = batch->units.count,
                                       .run = build_table,
                                       .collect = collect_table});
    }
    VECTOR_DEINIT(&batch->units);
    symbolizer->symbols = cache_get(&symbolizer->cache, SLOT_SYMBOLS);
    if (!symbolizer->symbols.data) {
        struct buffer table = {0};
        write_symbols(&symbolizer->files, &table);
        symbolizer->symbols = keep_table(symbolizer, SLOT_SYMBOLS, &table);
    }
}

void symbolizer_prepare(struct symbolizer *symbolizer, const uint64_t *addresses, size_t count)
{
    struct batch batch = {.symbolizer = symbolizer};
    prepare_directory(symbolizer);
    for (size_t i = 0; i < count; i++) {
        want_unit(&batch, unit_at(symbolizer, addresses[i]));
    }
    build_tables(&batch);
}

void symbolizer_prepare_all(struct symbolizer *symbolizer, progress_reporter *report)
{
    struct batch batch = {.symbolizer = symbolizer, .report = report};
    prepare_directory(symbolizer);
    prepare_remainder(symbolizer);
    const struct boundaries *lists[] = {&symbolizer->directory.boundaries,
                                        &symbolizer->remainder.boundaries};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t j = 0; j < lists[i]->count; j++) {
            want_unit(&batch, lists[i]->items[j].value);
        }
    }
    build_tables(&batch);
}

struct symbolizer *symbolizer_new(const struct symbolizer_options *options,
                                  const struct snapshot *snapshot, const struct module *module)
{
    struct symbolizer *symbolizer = allocate_zeroed(1, sizeof(*symbolizer));
    symbolizer->options = options;
    symbolizer->process = (struct snapshot){
        .arch = snapshot->arch, .pid = snapshot->pid, .start_time = snapshot->start_time};
    symbolizer->module = (struct module){.path = arena_string(&symbolizer->arena, module->path)};
    symbolizer->files = symbol_files_find(options->finder, snapshot, module);
    const struct symbol_files *files = &symbolizer->files;
    bool on_disk = files->debug || (files->loaded && files->loaded->stamp != 0);
    cache_open(&symbolizer->cache, on_disk ? options->cache_directory : NULL, key_of(files));
    return symbolizer;
}

bool symbolizer_save(struct symbolizer *symbolizer, struct error *error)
{
    return cache_save(&symbolizer->cache, error);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    dwarf_file_deinit(&symbolizer->debug);
    dwarf_file_deinit(&symbolizer->supplement);
    dwarf_file_deinit(&symbolizer->package);
    cache_close(&symbolizer->cache);
    arena_deinit(&symbolizer->arena);
    free(symbolizer);
}

static const struct unit_table *prepared_unit_at(struct symbolizer *symbolizer, uint64_t address)
{
    uint32_t number = unit_at(symbolizer, address);
    return number == SPAN_NONE ? NULL : symbolizer->units[number];
}

void symbolizer_lookup(struct symbolizer *symbolizer, uint64_t address, struct answer *answer)
{
    answer_from_tables(answer, symbolizer->symbols, prepared_unit_at(symbolizer, address), address);
}

const char *symbolizer_split_file(struct symbolizer *symbolizer, uint64_t address, uint64_t *id)
{
    const struct unit_table *unit = prepared_unit_at(symbolizer, address);
    if (!unit || (unit->summary.flags & UNIT_LACKS_SPLIT_FILE)) {
        return NULL;
    }
    *id = unit->summary.split_id;
    return unit_table_string(unit, unit->summary.split_path);
}
