#include "symbol/variables/outline.h"

#include "symbol/dwarf/lists.h"

enum { ROLES_WALKED = ROLE_CONTAINER | ROLE_TYPE | ROLE_ABSTRACT_FUNCTION | ROLE_FUNCTION };

void outline_deinit(struct unit_outline *outline)
{
    VECTOR_DEINIT(&outline->parents);
    VECTOR_DEINIT(&outline->functions);
    VECTOR_DEINIT(&outline->function_offsets);
    line_table_close(&outline->lines);
    if (outline->split) {
        split_unit_close(outline->split);
    }
}

static struct unit_outline *outline_of(struct variable_reader *reader, struct dwarf_unit *unit)
{
    void **slot = map_slot(&reader->outlines, (uintptr_t)unit);
    if (!*slot) {
        struct unit_outline *outline = *slot = ARENA_NEW(&reader->arena, struct unit_outline, 1);
        outline->unit = unit;
        VECTOR_PUSH(&reader->outline_list, outline);
    }
    return *slot;
}

static void walk_unit(struct unit_outline *outline)
{
    struct dwarf_unit *unit = outline->unit;
    struct cursor entries = unit->entries;
    VECTOR(uint32_t) open = {0}; /* for each list of children: what qualifies their names */
    outline->is_walked = true;
    if (entry_index_find(&unit->index, &entries, ROLE_ANY).abbreviation->has_children) {
        VECTOR_PUSH(&open, SPAN_NONE);
    }
    while (open.count > 0 && cursor_more(&entries)) {
        struct debug_entry entry = entry_index_find(&unit->index, &entries, ROLES_WALKED);
        const struct abbreviation *kind = entry.abbreviation;
        if (kind && kind->role == ROLE_FUNCTION) {
            VECTOR_PUSH(&outline->function_offsets, entry.offset);
        }
        if (kind && !kind->has_children) {
            continue;
        }
        if (kind) {
            bool qualifies = kind->role == ROLE_TYPE || kind->tag == DW_TAG_namespace;
            VECTOR_PUSH(&open, qualifies ? (uint32_t)entry.offset : SPAN_NONE);
        } else if (--open.count == 0) {
            break;
        }
        VECTOR_PUSH(&outline->parents, (struct boundary){entries.offset, *VECTOR_LAST(&open)});
    }
    VECTOR_DEINIT(&open);
}

static struct entry_ref ref_in(struct dwarf_unit *unit, uint32_t offset)
{
    return (struct entry_ref){offset == SPAN_NONE ? NULL : unit, offset};
}

struct entry_ref outline_parent(struct variable_reader *reader, struct entry_ref ref)
{
    struct unit_outline *outline = outline_of(reader, ref.unit);
    if (!outline->is_walked) {
        walk_unit(outline);
    }
    return ref_in(ref.unit, boundaries_find(&outline->parents, ref.offset));
}

static void place_functions(struct unit_outline *outline)
{
    struct spans spans = {0};
    if (!outline->is_walked) {
        walk_unit(outline);
    }
    for (size_t i = 0; i < outline->function_offsets.count; i++) {
        uint64_t offset = outline->function_offsets.items[i];
        struct attribute_value attributes[AT_RANGES + 1];
        attributes_read(outline->unit, dwarf_unit_entry_at(outline->unit, offset), attributes,
                        COUNT_OF(attributes));
        dwarf_add_ranges(outline->unit, attributes, (uint32_t)offset, &spans);
    }
    spans_flatten(&spans, &outline->functions);
    VECTOR_DEINIT(&spans);
    outline->has_functions = true;
}

/* The unit that has the entries: the split one, if this is a skeleton. */
static struct dwarf_unit *full_unit(struct variable_reader *reader, struct variable_module *module,
                                    struct dwarf_unit *unit)
{
    if (!unit || !dwarf_unit_string(unit, unit->attributes[AT_SPLIT_NAME])) {
        return unit;
    }
    struct unit_outline *skeleton = outline_of(reader, unit);
    if (!skeleton->split) {
        skeleton->split = ARENA_NEW(&reader->arena, struct split_unit, 1);
        skeleton->has_split = split_unit_open(skeleton->split, &module->dwarf, unit);
    }
    return skeleton->has_split ? &skeleton->split->unit : NULL;
}

struct entry_ref outline_function(struct variable_reader *reader, struct variable_module *module,
                                  uint64_t address)
{
    uint64_t offset = 0;
    struct dwarf_unit *unit =
        module->dwarf.file && symbolizer_find_unit(module->symbolizer, address, &offset)
            ? full_unit(reader, module, dwarf_unit_shared(module->dwarf.file, offset, NULL))
            : NULL;
    if (!unit) {
        return (struct entry_ref){0};
    }
    struct unit_outline *outline = outline_of(reader, unit);
    if (!outline->has_functions) {
        place_functions(outline);
    }
    return ref_in(unit, boundaries_find(&outline->functions, address));
}

struct line_table *outline_lines(struct variable_reader *reader, struct dwarf_unit *unit)
{
    struct unit_outline *outline = outline_of(reader, unit->skeleton);
    if (!outline->has_lines) {
        outline->has_lines = true;
        line_table_open(&outline->lines, unit->skeleton);
    }
    return &outline->lines;
}
