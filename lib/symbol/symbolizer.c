#include "symbol/symbolizer.h"

#include "runtime/go/file.h"
#include "symbol/dwarf/session.h"
#include "symbol/tables/cache.h"
#include "symbol/tables/module_dwarf.h"

enum {
    TABLES_VERSION = 6, /* raise this when a table's layout or contents change */
    /* A run checks the hash of each table that it uses, so the symbols are kept in small ones. */
    SYMBOLS_PER_PAGE = 128,
};

enum slot {
    SLOT_SYMBOL_DIRECTORY, /* which page has each address */
    SLOT_DIRECTORY,
    SLOT_REMAINDER,    /* read only after a miss */
    SLOT_FIRST_SHARED, /* units and pages of symbols alternate from here on */
};

struct listed_unit {
    uint64_t offset;
    size_t slot;
    struct unit_table table;
    bool is_final;  /* reading it again would add nothing */
    size_t request; /* its number in the batch being gathered, from 1 */
};

struct unit_listing {
    struct directory directory;
    struct listed_unit **units; /* NULL until the directory is read, and each until it is used */
    size_t first_number;
};

struct symbolizer {
    const struct symbolizer_options *options;
    struct module_dwarf dwarf;
    struct go_file *go; /* NULL for any other language */
    struct cache cache;
    struct arena arena;

    struct directory symbols;
    bool has_symbols, has_dwarf;
    struct unit_listing listed, remainder;
    bool told_of_split_file;
    bool has_queued_remainder, has_queued_units;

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
        uint32_t page = (uint32_t)(first / SYMBOLS_PER_PAGE);
        VECTOR_PUSH(&pages.boundaries,
                    (struct boundary){functions.boundaries.items[first].start, page});
        symbol_table_write(&table, &functions, first, SYMBOLS_PER_PAGE);
        keep_symbols(symbolizer, slot_of_page(page), &table);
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
    if (page >= symbolizer->symbols.boundaries.count) {
        return (struct bytes){0};
    }
    struct bytes table = cache_get(&symbolizer->cache, slot_of_page(page));
    if (!table.data) {
        build_symbols(symbolizer);
        table = cache_get(&symbolizer->cache, slot_of_page(page));
    }
    return table;
}

static void queue_remainder(struct symbolizer *symbolizer, struct job_queue *queue)
{
    if (symbolizer->has_dwarf && !symbolizer->has_queued_remainder &&
        !cache_get(&symbolizer->cache, SLOT_REMAINDER).data) {
        symbolizer->has_queued_remainder = true;
        module_dwarf_queue_remainder(&symbolizer->dwarf, queue);
    }
}

static struct bytes build_remainder(struct symbolizer *symbolizer)
{
    struct job_queue queue = {0};
    queue_remainder(symbolizer, &queue);
    workers_run(&queue);
    return symbolizer->dwarf.remainder;
}

static void read_listing(struct symbolizer *symbolizer, struct unit_listing *listing,
                         enum slot slot)
{
    struct bytes table = cache_get(&symbolizer->cache, slot);
    if (!table.data) {
        table = slot == SLOT_DIRECTORY ? module_dwarf_directory(&symbolizer->dwarf)
                                       : build_remainder(symbolizer);
        cache_put(&symbolizer->cache, slot, table, !symbolizer->dwarf.damaged);
    }
    listing->directory = directory_read(table);
    listing->units =
        ARENA_NEW(&symbolizer->arena, struct listed_unit *, listing->directory.units.count);
}

static struct unit_listing *listed_units(struct symbolizer *symbolizer)
{
    if (!symbolizer->listed.units && symbolizer->has_dwarf) {
        read_listing(symbolizer, &symbolizer->listed, SLOT_DIRECTORY);
    }
    return &symbolizer->listed;
}

static struct unit_listing *remaining_units(struct symbolizer *symbolizer)
{
    if (!symbolizer->remainder.units && symbolizer->has_dwarf) {
        symbolizer->remainder.first_number = listed_units(symbolizer)->directory.units.count;
        read_listing(symbolizer, &symbolizer->remainder, SLOT_REMAINDER);
    }
    return &symbolizer->remainder;
}

static void set_table(struct symbolizer *symbolizer, struct listed_unit *unit,
                      struct unit_table table)
{
    unit->table = table;
    unit->is_final = table.only.count == 0;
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

/* With the table that the cache has for it, if any. NULL if there is no such unit. */
static struct listed_unit *get_unit(struct symbolizer *symbolizer, struct unit_listing *listing,
                                    size_t index)
{
    if (index >= listing->directory.units.count) {
        return NULL;
    }
    if (!listing->units[index]) {
        struct listed_unit *unit = listing->units[index] =
            ARENA_NEW(&symbolizer->arena, struct listed_unit, 1);
        unit->offset = listing->directory.units.items[index];
        unit->slot = slot_of_unit(listing->first_number + index);
        struct bytes bytes = cache_get(&symbolizer->cache, unit->slot);
        struct unit_table table = unit_table_read(bytes);
        const char *split_path = unit_table_string(&table, table.summary.split_path);
        if (bytes.data &&
            (!split_path || object_stamp_of_path(split_path) == table.summary.split_stamp)) {
            set_table(symbolizer, unit, table);
        }
    }
    return listing->units[index];
}

static struct listed_unit *unit_at(struct symbolizer *symbolizer, uint64_t address)
{
    struct unit_listing *listing = listed_units(symbolizer);
    uint32_t index = boundaries_find(&listing->directory.boundaries, address);
    if (index == SPAN_NONE) {
        listing = remaining_units(symbolizer);
        index = boundaries_find(&listing->directory.boundaries, address);
    }
    return get_unit(symbolizer, listing, index);
}

static struct unit_request *request_unit(struct symbolizer *symbolizer, struct listed_unit *unit)
{
    struct unit_batch *batch = &symbolizer->batch;
    if (unit->request == 0) {
        VECTOR_PUSH(&batch->requests,
                    (struct unit_request){.offset = unit->offset, .destination = unit});
        unit->request = batch->requests.count;
    }
    return &batch->requests.items[unit->request - 1];
}

static void receive_unit(void *context, void *destination, struct bytes bytes)
{
    struct symbolizer *symbolizer = context;
    struct listed_unit *unit = destination;
    set_table(symbolizer, unit, unit_table_read(bytes));
    cache_put(&symbolizer->cache, unit->slot, bytes,
              !symbolizer->dwarf.damaged && !(unit->table.summary.flags & UNIT_LACKS_SPLIT_FILE));
    if (symbolizer->report) {
        symbolizer->report(symbolizer->dwarf.module.path, ++symbolizer->received,
                           symbolizer->batch.requests.count);
    }
}

static void queue_units(struct symbolizer *symbolizer, struct job_queue *queue)
{
    struct unit_batch *batch = &symbolizer->batch;
    if (batch->requests.count == 0 || symbolizer->has_queued_units) {
        return;
    }
    for (size_t i = 0; i < batch->requests.count; i++) {
        struct listed_unit *unit = batch->requests.items[i].destination;
        /* If its job fails, it stays so. */
        *unit = (struct listed_unit){.offset = unit->offset, .slot = unit->slot, .is_final = true};
    }
    if (symbolizer->options->verbose) {
        notices_add(symbolizer->options->notices, "parsed %zu of the units in %s",
                    batch->requests.count, symbolizer->dwarf.files.debug->path);
    }
    symbolizer->has_queued_units = true;
    module_dwarf_queue_units(&symbolizer->dwarf, batch, queue);
}

static void finish_batch(struct symbolizer *symbolizer)
{
    struct unit_batch *batch = &symbolizer->batch;
    for (size_t i = 0; i < batch->requests.count; i++) {
        VECTOR_DEINIT(&batch->requests.items[i].addresses);
    }
    VECTOR_DEINIT(&batch->requests);
    symbolizer->has_queued_units = false;
    prepare_symbols(symbolizer);
}

static bool needs_remainder(struct symbol_request request)
{
    const struct boundaries *listed = &listed_units(request.symbolizer)->directory.boundaries;
    for (size_t i = 0; i < request.count && !request.symbolizer->remainder.units; i++) {
        if (boundaries_find(listed, request.addresses[i]) == SPAN_NONE) {
            return true;
        }
    }
    return false;
}

static void request_units(struct symbol_request wanted)
{
    for (size_t i = 0; i < wanted.count; i++) {
        uint64_t address = wanted.addresses[i];
        struct listed_unit *unit = unit_at(wanted.symbolizer, address);
        if (!unit || unit->is_final ||
            addresses_any_within(&unit->table.only, address, address + 1)) {
            continue;
        }
        struct unit_request *request = request_unit(wanted.symbolizer, unit);
        /* Only the first reading of a unit may be partial, so none is read more than twice. */
        if (unit->table.only.count == 0) {
            VECTOR_PUSH(&request->addresses, address);
        }
    }
}

void symbolizers_prepare(const struct symbol_request *requests, size_t count)
{
    struct job_queue queue = {0};
    for (size_t i = 0; i < count; i++) {
        if (needs_remainder(requests[i])) {
            queue_remainder(requests[i].symbolizer, &queue);
        }
    }
    workers_run(&queue);
    /* Two modules may share a symbolizer, so all requests are made before any is queued. */
    for (size_t i = 0; i < count; i++) {
        request_units(requests[i]);
    }
    for (size_t i = 0; i < count; i++) {
        queue_units(requests[i].symbolizer, &queue);
    }
    workers_run(&queue);
    for (size_t i = 0; i < count; i++) {
        finish_batch(requests[i].symbolizer);
    }
}

void symbolizer_prepare_all(struct symbolizer *symbolizer, progress_reporter *report)
{
    struct unit_listing *listings[] = {listed_units(symbolizer), remaining_units(symbolizer)};
    for (size_t i = 0; i < COUNT_OF(listings); i++) {
        const struct boundaries *boundaries = &listings[i]->directory.boundaries;
        for (size_t j = 0; j < boundaries->count; j++) {
            struct listed_unit *unit =
                get_unit(symbolizer, listings[i], boundaries->items[j].value);
            if (unit && !unit->is_final) {
                request_unit(symbolizer, unit);
            }
        }
    }
    symbolizer->report = report;
    symbolizers_prepare(&(struct symbol_request){.symbolizer = symbolizer}, 1);
    for (uint32_t page = 0; page < symbolizer->symbols.boundaries.count; page++) {
        symbol_page(symbolizer, page);
    }
}

struct symbolizer *symbolizer_new(const struct symbolizer_options *options,
                                  const struct snapshot *snapshot, const struct module *module,
                                  struct symbol_files files)
{
    struct symbolizer *symbolizer = allocate_zeroed(1, sizeof(*symbolizer));
    symbolizer->options = options;
    symbolizer->go = files.loaded ? go_file_open(files.loaded) : NULL;
    symbolizer->has_dwarf = files.debug && object_has_dwarf(files.debug);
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

bool symbolizer_save(struct symbolizer *symbolizer, bool *has_grown, struct error *error)
{
    *has_grown |=
        symbolizer->cache.path && (symbolizer->cache.changed || symbolizer->cache.new_file);
    return cache_save(&symbolizer->cache, error);
}

void symbolizer_start_saving(struct symbolizer *symbolizer)
{
    cache_start_saving(&symbolizer->cache);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    module_dwarf_deinit(&symbolizer->dwarf);
    go_file_close(symbolizer->go);
    cache_close(&symbolizer->cache);
    arena_deinit(&symbolizer->arena);
    free(symbolizer);
}

static const struct unit_table *prepared_unit_at(struct symbolizer *symbolizer, uint64_t address)
{
    const struct listed_unit *unit = unit_at(symbolizer, address);
    return unit ? &unit->table : NULL;
}

struct symbol symbolizer_lookup_go(struct symbolizer *symbolizer, uint64_t address)
{
    return symbolizer->go ? go_file_lookup(symbolizer->go, address) : (struct symbol){0};
}

static void answer_from_symbol(struct answer *answer, struct symbol symbol)
{
    answer->locations.count = 0;
    answer->function_start = symbol.function_start;
    answer->described = NULL;
    for (size_t i = 0; i < symbol.count; i++) {
        const struct source_frame *frame = &symbol.frames[i];
        VECTOR_PUSH(&answer->locations,
                    (struct source_location){frame->function, frame->file, frame->line, 0, 0});
    }
}

void symbolizer_lookup(struct symbolizer *symbolizer, uint64_t address, struct answer *answer)
{
    uint32_t page = boundaries_find(&symbolizer->symbols.boundaries, address);
    answer_from_tables(answer, symbol_page(symbolizer, page), prepared_unit_at(symbolizer, address),
                       address);
    struct symbol go =
        symbolizer->has_dwarf ? (struct symbol){0} : symbolizer_lookup_go(symbolizer, address);
    if (go.count > 0) {
        answer_from_symbol(answer, go);
    }
}

bool symbolizer_find_symbol(struct symbolizer *symbolizer, uint64_t address,
                            struct object_symbol *symbol)
{
    prepare_symbols(symbolizer);
    uint32_t page = boundaries_find(&symbolizer->symbols.boundaries, address);
    return symbol_table_find(symbol_page(symbolizer, page), address, symbol);
}

bool symbolizer_find_unit(struct symbolizer *symbolizer, uint64_t address, uint64_t *offset)
{
    const struct listed_unit *unit = unit_at(symbolizer, address);
    *offset = unit ? unit->offset : 0;
    return unit != NULL;
}

struct dwarf_source symbolizer_load_dwarf(struct symbolizer *symbolizer)
{
    return symbolizer->has_dwarf ? module_dwarf_load(&symbolizer->dwarf, SECTION_COUNT)
                                 : (struct dwarf_source){0};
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
