#include "symbol/tables/unit_builder.h"

static void add_split_scopes(struct unit_builder *builder, const struct dwarf_source *source,
                             struct dwarf_unit *skeleton)
{
    struct unit_summary *summary = &builder->table.summary;
    CLEANUP(split_unit_close) struct split_unit split;
    bool found = split_unit_open(&split, source, skeleton);
    if (split.wanted_path.count > 0) {
        const char *path = found ? split.object->path : buffer_string(&split.wanted_path);
        summary->split_id = skeleton->id;
        summary->split_path = table_text_add(&builder->table.text, path);
        summary->split_stamp = found ? split.object->stamp : 0;
    }
    if (found) {
        unit_builder_add_scopes(builder, &split.unit);
        summary->flags |= split.unit.session.damaged ? UNIT_DAMAGED : 0U;
    } else {
        summary->flags |= UNIT_LACKS_SPLIT_FILE;
    }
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
    const struct placed_row *rows = builder->rows.items;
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
    line_table_close(&builder->lines);
    free(builder->files);
    buffer_deinit(&builder->path);
    VECTOR_DEINIT(&builder->rows);
    VECTOR_DEINIT(&builder->spans);
}

void unit_builder_write_table(const struct dwarf_source *source, uint64_t offset,
                              struct addresses only, struct buffer *table)
{
    CLEANUP(dwarf_unit_close) struct dwarf_unit unit;
    CLEANUP(unit_builder_deinit) struct unit_builder builder = {.table.only = only};
    if (dwarf_unit_open(&unit, source->file, offset, NULL)) {
        unit_builder_add_lines(&builder, &unit);
        if (dwarf_unit_string(&unit, unit.attributes[AT_SPLIT_NAME])) {
            add_split_scopes(&builder, source, &unit);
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
        dwarf_add_ranges(&unit, unit.attributes, value, &builder.spans);
        buffer_append(spans, builder.spans.items, builder.spans.count * sizeof(struct span));
    }
}
