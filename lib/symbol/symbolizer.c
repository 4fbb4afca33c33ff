#include "symbol/symbolizer.h"

#include "symbol/cache.h"
#include "symbol/dwarf_session.h"
#include "symbol/module_dwarf.h"

enum {
    TABLES_VERSION = 4, /* raise this when a table's layout or contents change */
    /* A run checks the hash of each table that it uses, so the symbols are kept in small ones. */
    SYMBOLS_PER_PAGE = 128,
};

enum slot {
    SLOT_SYMBOL_DIRECTORY, /* which page has each address */
    SLOT_DIRECTORY,
    SLOT_REMAINDER,    /* read only after a miss */
    SLOT_FIRST_SHARED, /* units and pages of symbols alternate from here on */
};

struct unit {
    struct unit_table table;
    bool has_table;
    bool is_final;  /* reading it again would add nothing */
    size_t request; /* its number in the batch being gathered, from 1 */
};

struct symbolizer {
    const struct symbolizer_options *options;
    struct module_dwarf dwarf;
    struct cache cache;
    struct arena arena;

    struct directory symbols, directory, remainder;
    bool has_symbols, has_remainder;
    struct unit **units; /* NULL until prepared */
    bool told_of_split_file;

    struct unit_batch batch;
    size_t received;
    progress_reporter *report;
};

static size_t slot_of_unit(size_t unit)
{
    return SLOT_FIRST_SHARED + 2 * unit;
}

static size_t slot_of_page(size_t page)
{
    return slot_of_unit(page) + 1;
}

static void keep_symbols(struct symbolizer *symbolizer, size_t slot, struct buffer *table)
{
    cache_put(&symbolizer->cache, slot, arena_bytes(&symbolizer->arena, buffer_bytes(table)), true);
    table->count = 0;
}

static void build_symbols(struct symbolizer *symbolizer)
{
    CLEANUP(function_table_deinit) struct function_table functions = {0};
    CLEANUP(buffer_deinit) struct buffer table = {0};
    symbol_files_each_symbol(&symbolizer->dwarf.files, function_table_add, &functions);
    function_table_finish(&functions);
    struct directory pages = {0};
    for (size_t first = 0; first < functions.boundaries.count; first += SYMBOLS_PER_PAGE) {
        VECTOR_PUSH(&pages.boundaries, (struct boundary){functions.boundaries.items[first].start,
                                                         (uint32_t)pages.count});
        symbol_table_write(&table, &functions, first, SYMBOLS_PER_PAGE);
        keep_symbols(symbolizer, slot_of_page(pages.count++), &table);
    }
    directory_write(&table, &pages);
    keep_symbols(symbolizer, SLOT_SYMBOL_DIRECTORY, &table);
    VECTOR_DEINIT(&pages.boundaries);
}

static void prepare_symbols(void *context)
{
    struct symbolizer *symbolizer = context;
    if (!symbolizer->has_symbols) {
        if (!cache_get(&symbolizer->cache, SLOT_SYMBOL_DIRECTORY).data) {
            build_symbols(symbolizer);
        }
        symbolizer->symbols = directory_read(cache_get(&symbolizer->cache, SLOT_SYMBOL_DIRECTORY));
        symbolizer->has_symbols = true;
    }
}

static struct bytes symbol_page(struct symbolizer *symbolizer, uint32_t page)
{
    if (page >= symbolizer->symbols.count) {
        return (struct bytes){0};
    }
    struct bytes table = cache_get(&symbolizer->cache, slot_of_page(page));
    if (!table.data) {
        build_symbols(symbolizer);
        table = cache_get(&symbolizer->cache, slot_of_page(page));
    }
    return table;
}

static struct directory get_directory(struct symbolizer *symbolizer, enum slot slot,
                                      struct bytes (*build)(struct module_dwarf *dwarf))
{
    struct bytes table = cache_get(&symbolizer->cache, slot);
    if (!table.data) {
        table = build(&symbolizer->dwarf);
        cache_put(&symbolizer->cache, slot, table, !symbolizer->dwarf.damaged);
    }
    return directory_read(table);
}

static void prepare_directory(struct symbolizer *symbolizer)
{
    struct object *debug = symbolizer->dwarf.files.debug;
    if (!symbolizer->units && debug && object_has_dwarf(debug)) {
        symbolizer->directory = get_directory(symbolizer, SLOT_DIRECTORY, module_dwarf_directory);
        symbolizer->units =
            ARENA_NEW(&symbolizer->arena, struct unit *, symbolizer->directory.count);
    }
}

static void prepare_remainder(struct symbolizer *symbolizer)
{
    if (!symbolizer->has_remainder && symbolizer->units) {
        symbolizer->remainder = get_directory(symbolizer, SLOT_REMAINDER, module_dwarf_remainder);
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
    return unit < symbolizer->directory.count ? unit : SPAN_NONE;
}

static void set_table(struct symbolizer *symbolizer, struct unit *unit, struct unit_table table)
{
    *unit = (struct unit){.table = table, .has_table = true, .is_final = table.only.count == 0};
    const char *split_path = unit_table_string(&table, table.summary.split_path);
    if (table.summary.flags & UNIT_DAMAGED) {
        module_dwarf_report_damage(&symbolizer->dwarf, symbolizer->dwarf.files.debug);
    }
    if ((table.summary.flags & UNIT_LACKS_SPLIT_FILE) && split_path &&
        !symbolizer->told_of_split_file) {
        symbolizer->told_of_split_file = true;
        notices_add(symbolizer->options->notices,
                    "inlined calls are missing: cannot find %s (DWO ID %016" PRIx64
                    "); name its folder with --debug-dir",
                    split_path, table.summary.split_id);
    }
}

/* With the table that the cache has for it, if any. */
static struct unit *get_unit(struct symbolizer *symbolizer, uint32_t number)
{
    if (!symbolizer->units[number]) {
        symbolizer->units[number] = ARENA_NEW(&symbolizer->arena, struct unit, 1);
        struct bytes bytes = cache_get(&symbolizer->cache, slot_of_unit(number));
        struct unit_table table = unit_table_read(bytes);
        const char *split_path = unit_table_string(&table, table.summary.split_path);
        if (bytes.data &&
            (!split_path || object_stamp_of_path(split_path) == table.summary.split_stamp)) {
            set_table(symbolizer, symbolizer->units[number], table);
        }
    }
    return symbolizer->units[number];
}

/* A unit may be read in part only the first time, so none is read more than twice. */
static void want_unit(struct symbolizer *symbolizer, uint32_t number, const uint64_t *address)
{
    struct unit *unit = number < symbolizer->directory.count ? get_unit(symbolizer, number) : NULL;
    if (!unit || unit->is_final ||
        (address && addresses_any_within(&unit->table.only, *address, *address + 1))) {
        return;
    }
    if (unit->request == 0) {
        VECTOR_PUSH(&symbolizer->batch.requests, (struct unit_request){.number = number});
        unit->request = symbolizer->batch.requests.count;
    }
    if (address && !unit->has_table) {
        VECTOR_PUSH(&symbolizer->batch.requests.items[unit->request - 1].addresses, *address);
    }
}

static void receive_unit(void *context, uint32_t number, struct bytes bytes)
{
    struct symbolizer *symbolizer = context;
    struct unit_table table = unit_table_read(bytes);
    set_table(symbolizer, symbolizer->units[number], table);
    cache_put(&symbolizer->cache, slot_of_unit(number), bytes,
              !symbolizer->dwarf.damaged && !(table.summary.flags & UNIT_LACKS_SPLIT_FILE));
    if (symbolizer->report) {
        symbolizer->report(symbolizer->dwarf.module.path, ++symbolizer->received,
                           symbolizer->batch.requests.count);
    }
}

static void read_wanted_units(struct symbolizer *symbolizer)
{
    struct unit_batch *batch = &symbolizer->batch;
    if (batch->requests.count > 0) {
        if (symbolizer->options->verbose) {
            notices_add(symbolizer->options->notices, "parsed %zu of the %zu units in %s",
                        batch->requests.count, symbolizer->directory.count,
                        symbolizer->dwarf.files.debug->path);
        }
        module_dwarf_read_units(&symbolizer->dwarf, batch);
    }
    for (size_t i = 0; i < batch->requests.count; i++) {
        struct unit *unit = symbolizer->units[batch->requests.items[i].number];
        if (unit->request != 0) { /* its job failed, and would again */
            *unit = (struct unit){.is_final = true};
        }
        VECTOR_DEINIT(&batch->requests.items[i].addresses);
    }
    VECTOR_DEINIT(&batch->requests);
    prepare_symbols(symbolizer);
}

void symbolizer_prepare(struct symbolizer *symbolizer, const uint64_t *addresses, size_t count)
{
    prepare_directory(symbolizer);
    for (size_t i = 0; i < count; i++) {
        want_unit(symbolizer, unit_at(symbolizer, addresses[i]), &addresses[i]);
    }
    read_wanted_units(symbolizer);
}

void symbolizer_prepare_all(struct symbolizer *symbolizer, progress_reporter *report)
{
    symbolizer->report = report;
    prepare_directory(symbolizer);
    prepare_remainder(symbolizer);
    const struct boundaries *lists[] = {&symbolizer->directory.boundaries,
                                        &symbolizer->remainder.boundaries};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (size_t j = 0; j < lists[i]->count; j++) {
            want_unit(symbolizer, lists[i]->items[j].value, NULL);
        }
    }
    read_wanted_units(symbolizer);
    for (uint32_t page = 0; page < symbolizer->symbols.count; page++) {
        symbol_page(symbolizer, page);
    }
}

struct symbolizer *symbolizer_new(const struct symbolizer_options *options,
                                  const struct snapshot *snapshot, const struct module *module,
                                  struct symbol_files files)
{
    struct symbolizer *symbolizer = allocate_zeroed(1, sizeof(*symbolizer));
    symbolizer->options = options;
    symbolizer->dwarf = (struct module_dwarf){
        .files = files,
        .finder = options->finder,
        .notices = options->notices,
        .process = {.arch = snapshot->arch,
                    .pid = snapshot->pid,
                    .start_time = snapshot->start_time},
        .module = {.path = arena_string(&symbolizer->arena, module->path)},
    };
    symbolizer->batch = (struct unit_batch){
        .receive = receive_unit, .meanwhile = prepare_symbols, .context = symbolizer};
    CLEANUP(buffer_deinit) struct buffer key = {0};
    buffer_append_string(&key, BTKIT_VERSION " " DWARF_LIBRARY_VERSION " ");
    buffer_append_decimal(&key, TABLES_VERSION);
    symbol_files_identify(&files, &key);
    bool on_disk = files.debug || (files.loaded && files.loaded->stamp != 0);
    cache_open(&symbolizer->cache, on_disk ? options->cache_directory : NULL,
               bytes_hash(buffer_bytes(&key)));
    return symbolizer;
}

bool symbolizer_save(struct symbolizer *symbolizer, struct error *error)
{
    return cache_save(&symbolizer->cache, error);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    module_dwarf_deinit(&symbolizer->dwarf);
    cache_close(&symbolizer->cache);
    arena_deinit(&symbolizer->arena);
    free(symbolizer);
}

static const struct unit_table *prepared_unit_at(struct symbolizer *symbolizer, uint64_t address)
{
    uint32_t number = unit_at(symbolizer, address);
    return number == SPAN_NONE ? NULL : &symbolizer->units[number]->table;
}

void symbolizer_lookup(struct symbolizer *symbolizer, uint64_t address, struct answer *answer)
{
    uint32_t page = boundaries_find(&symbolizer->symbols.boundaries, address);
    answer_from_tables(answer, symbol_page(symbolizer, page), prepared_unit_at(symbolizer, address),
                       address);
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
