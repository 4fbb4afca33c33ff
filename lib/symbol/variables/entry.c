#include "symbol/variables/entry.h"

enum { ORIGIN_LIMIT = 8 };

bool entry_read(struct dwarf_entry *entry, struct entry_ref ref)
{
    struct debug_entry place =
        ref.unit ? dwarf_unit_entry_at(ref.unit, ref.offset) : (struct debug_entry){0};
    entry->ref = ref;
    entry->tag = place.abbreviation ? place.abbreviation->tag : 0;
    attributes_read(ref.unit, place, entry->at, ATTRIBUTE_COUNT);
    return entry->tag != 0;
}

struct entry_ref entry_follow(struct dwarf_unit *unit, struct attribute_value reference)
{
    struct entry_ref ref = {0};
    ref.unit = unit ? dwarf_unit_follow(unit, reference, &ref.offset) : NULL;
    return ref;
}

bool attribute_is_constant(struct attribute_value value)
{
    switch (value.form) {
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_implicit_const:
    case DW_FORM_flag:
        return true;
    default:
        return false;
    }
}

struct inherited_attribute entry_inherit(const struct dwarf_entry *entry, enum attribute attribute)
{
    struct dwarf_entry origin;
    for (int i = 0; i < ORIGIN_LIMIT && !entry->at[attribute].form; i++) {
        if (!entry->at[AT_ORIGIN].form || !entry_read(&origin, entry_referent(entry, AT_ORIGIN))) {
            return (struct inherited_attribute){0};
        }
        entry = &origin;
    }
    return (struct inherited_attribute){entry->ref.unit, entry->at[attribute]};
}

const char *entry_string(const struct dwarf_entry *entry, enum attribute attribute)
{
    struct inherited_attribute found = entry_inherit(entry, attribute);
    return dwarf_unit_string(found.unit, found.value);
}

struct child_list child_list_of(struct entry_ref parent)
{
    struct child_list list = {.child = parent};
    if (parent.unit) {
        list.rest = cursor_at(parent.unit->entries, parent.offset);
        struct debug_entry place = entry_index_find(&parent.unit->index, &list.rest, ROLE_ANY);
        list.child.unit =
            place.abbreviation && place.abbreviation->has_children ? parent.unit : NULL;
    }
    return list;
}

bool child_list_next(struct child_list *list)
{
    struct dwarf_unit *unit = list->child.unit;
    if (!unit) {
        return false;
    }
    entry_index_skip_children(&unit->index, &list->rest, list->place);
    list->place = entry_index_find(&unit->index, &list->rest, ROLE_ANY);
    list->child = (struct entry_ref){list->place.abbreviation ? unit : NULL, list->place.offset};
    list->tag = list->place.abbreviation ? list->place.abbreviation->tag : 0;
    return list->child.unit != NULL;
}
