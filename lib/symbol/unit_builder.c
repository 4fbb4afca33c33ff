#include "symbol/unit_builder.h"

/* The half of a split unit that holds its entries. */
struct split_unit {
    const struct dwarf_unit *skeleton;
    struct dwarf_file file;
    struct dwarf_unit unit;
};

static bool open_matching_unit(struct split_unit *split)
{
    const struct unit_offsets *units = dwarf_file_units(&split->file);
    for (size_t i = 0; i < units->count; i++) {
        if (dwarf_unit_open(&split->unit, &split->file, units->items[i], split->skeleton) &&
            split->unit.split_id == split->skeleton->split_id) {
            return true;
        }
        dwarf_unit_close(&split->unit);
    }
    dwarf_file_deinit(&split->file);
    return false;
}

static bool holds_split_unit(struct object *object, void *context)
{
    struct split_unit *split = context;
    dwarf_file_load(&split->file, object, ".dwo");
    return open_matching_unit(split);
}

static void add_split_scopes(struct unit_builder *builder, const struct dwarf_source *source,
                             const struct dwarf_unit *skeleton, const char *name)
{
    struct unit_summary *summary = &builder->table.summary;
    struct split_unit split = {.skeleton = skeleton};
    struct object *object = NULL;
    if (!source->package ||
        !dwarf_file_from_package(&split.file, source->package, skeleton->split_id) ||
        !open_matching_unit(&split)) {
        const char *directory = dwarf_unit_string(skeleton, skeleton->attributes[AT_DIRECTORY]);
        CLEANUP(buffer_deinit) struct buffer path = {0};
        if (directory && name[0] != '/') {
            buffer_printf(&path, "%s/", directory);
        }
        buffer_append_string(&path, name);
        object =
            finder_open_split(source->finder, source->snapshot, source->module,
                              buffer_string(&path), skeleton->split_id, holds_split_unit, &split);
        summary->split_id = skeleton->split_id;
        summary->split_path =
            table_text_add(&builder->table.text, object ? object->path : buffer_string(&path));
        if (!object) {
            summary->flags |= UNIT_LACKS_SPLIT_FILE;
            return;
        }
        summary->split_stamp = object->stamp;
    }
    unit_builder_add_scopes(builder, &split.unit);
    summary->flags |= split.unit.session.damaged ? UNIT_DAMAGED : 0U;
    dwarf_unit_close(&split.unit);
    dwarf_file_deinit(&split.file);
    object_close(object);
}

/* Makes addresses relative to the lowest. Code that lies 4 GiB above it gets no answer. */
static void finish_table(struct unit_builder *builder)
{
    struct unit_table *table = &builder->table;
    struct boundaries starts = {0};
    spans_flatten(&builder->spans, &starts);
    uint64_t base = min_u64(starts.count > 0 ? starts.items[0].start : UINT64_MAX,
                            builder->rows.count > 0 ? builder->rows.items[0].address : UINT64_MAX);
    table->summary.base = base;
    for (size_t i = 0; i < starts.count && starts.items[i].start - base <= UINT32_MAX; i++) {
        VECTOR_PUSH(&table->starts, (struct scope_start){(uint32_t)(starts.items[i].start - base),
                                                         starts.items[i].value});
    }
    const struct line_row *rows = builder->rows.items;
    VECTOR_RESERVE(&table->rows, builder->rows.count);
    for (size_t i = 0; i < builder->rows.count && rows[i].address - base <= UINT32_MAX; i++) {
        VECTOR_PUSH(&table->rows,
                    (struct row){(uint32_t)(rows[i].address - base), rows[i].position});
    }
    VECTOR_DEINIT(&starts);
}

static void unit_builder_deinit(struct unit_builder *builder)
{
    VECTOR_DEINIT(&builder->table.rows);
    VECTOR_DEINIT(&builder->table.starts);
    VECTOR_DEINIT(&builder->table.scopes);
    buffer_deinit(&builder->table.text);
    VECTOR_DEINIT(&builder->files);
    buffer_deinit(&builder->paths);
    VECTOR_DEINIT(&builder->rows);
    VECTOR_DEINIT(&builder->spans);
}

void unit_builder_write_table(const struct dwarf_source *source, uint64_t offset,
                              struct addresses only, struct buffer *table)
{
    CLEANUP(unit_builder_deinit) struct unit_builder builder = {.table.only = only};
    CLEANUP(dwarf_unit_close) struct dwarf_unit unit;
    if (dwarf_unit_open(&unit, source->file, offset, NULL)) {
        unit_builder_add_lines(&builder, &unit);
        const char *split_name = dwarf_unit_string(&unit, unit.attributes[AT_SPLIT_NAME]);
        if (split_name) {
            add_split_scopes(&builder, source, &unit, split_name);
        }
        /* A skeleton may keep the inlined calls itself, for just this case. */
        if (builder.table.scopes.count == 0) {
            unit_builder_add_scopes(&builder, &unit);
        }
    }
    builder.table.summary.flags |= unit.session.damaged ? UNIT_DAMAGED : 0U;
    finish_table(&builder);
    unit_table_write(table, &builder.table);
}

void unit_builder_write_spans(const struct dwarf_source *source, uint64_t offset, uint32_t value,
                              struct buffer *spans)
{
    CLEANUP(unit_builder_deinit) struct unit_builder builder = {0};
    CLEANUP(dwarf_unit_close) struct dwarf_unit unit;
    if (dwarf_unit_open_root(&unit, source->file, offset)) {
        dwarf_unit_add_ranges(&unit, unit.attributes, value, &builder.spans);
        buffer_append(spans, builder.spans.items, builder.spans.count * sizeof(struct span));
    }
}
