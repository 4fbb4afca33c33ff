/* A unit's lines, as rows sorted by address. */
#include "symbol/tables/unit_builder.h"

static uint32_t path_of(struct unit_builder *builder, uint64_t file)
{
    if (file >= (uint64_t)builder->lines.file_end) {
        return STRING_NONE;
    }
    if (builder->files[file] == STRING_NONE) {
        line_table_file(&builder->lines, file, &builder->path);
        builder->files[file] = table_text_add(&builder->table.text, buffer_string(&builder->path));
    }
    return builder->files[file];
}

struct position unit_builder_position(struct unit_builder *builder, struct line_row row)
{
    return (struct position){path_of(builder, row.file), (uint32_t)row.line,
                             row.column <= UINT16_MAX ? (uint16_t)row.column : 0,
                             row.discriminator <= UINT16_MAX ? (uint16_t)row.discriminator : 0};
}

/* Of several rows at one address, the last one counts. */
static void add_row(struct unit_builder *builder, uint64_t address, struct position position)
{
    if (builder->rows.count > 0 && VECTOR_LAST(&builder->rows)->address == address) {
        builder->rows.count--;
    }
    if (builder->rows.count == 0 ||
        memcmp(&VECTOR_LAST(&builder->rows)->position, &position, sizeof(position)) != 0) {
        VECTOR_PUSH(&builder->rows, (struct placed_row){address, position});
    }
}

/* Rows that go back to a lower address are left out. Returns the highest address so far. */
static uint64_t add_sequence(struct unit_builder *builder, const struct line_sequence *sequence,
                             uint64_t highest)
{
    const struct addresses *only = &builder->table.only;
    uint64_t next = sequence->low;
    for (size_t i = sequence->first; i < sequence->last; i++) {
        uint64_t address = next;
        next = line_table_address(&builder->lines, i + 1);
        if (address == next || address < highest) {
            continue;
        }
        highest = address + 1;
        /* A row that is followed by a lower one may hold beyond it. */
        if (only->count == 0 || next < address || addresses_any_within(only, address, next)) {
            add_row(builder, address,
                    unit_builder_position(builder, line_table_row(&builder->lines, sequence, i)));
        }
    }
    if (sequence->high >= highest) {
        add_row(builder, sequence->high, (struct position){0});
    }
    return max_u64(highest, sequence->high);
}

void unit_builder_add_lines(struct unit_builder *builder, struct dwarf_unit *unit)
{
    line_table_open(&builder->lines, unit);
    builder->files = allocate_zeroed((size_t)builder->lines.file_end, sizeof(*builder->files));
    uint64_t highest = 0;
    for (size_t i = 0; i < builder->lines.sequences.count; i++) {
        highest = add_sequence(builder, &builder->lines.sequences.items[i], highest);
    }
}
