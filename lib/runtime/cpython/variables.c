#include "runtime/cpython/variables.h"

#include "runtime/cpython/values.h"

enum { VARIABLE_LIMIT = 256 };

/* Up to 3.10 the names of locals, cells and free variables are three tuples; since, the first. */
struct variable_names {
    struct cpython_array parts[3];
    uint64_t kinds; /* since 3.11: a byte for each */
};

static struct variable_names names_of(struct cpython_heap heap, uint64_t code)
{
    const struct cpython_layout *layout = heap.layout;
    const uint64_t members[] = {layout->code.variable_names, layout->code.cell_names,
                                layout->code.free_names};
    struct variable_names names = {0};
    for (size_t i = 0; i < COUNT_OF(members) && layout_has(members[i]); i++) {
        names.parts[i] = cpython_sequence(heap, cpython_word(heap, code + members[i]));
    }
    if (layout_has(layout->code.variable_kinds)) {
        names.kinds = cpython_word(heap, code + layout->code.variable_kinds) + layout->bytes.data;
    }
    return names;
}

static uint64_t count_names(const struct variable_names *names)
{
    return names->parts[0].count + names->parts[1].count + names->parts[2].count;
}

uint64_t cpython_variable_count(struct cpython_heap heap, uint64_t code)
{
    struct variable_names names = names_of(heap, code);
    return count_names(&names);
}

static uint64_t name_at(struct cpython_heap heap, const struct variable_names *names,
                        uint64_t index)
{
    size_t part = 0;
    while (part + 1 < COUNT_OF(names->parts) && index >= names->parts[part].count) {
        index -= names->parts[part++].count;
    }
    return cpython_item(heap, names->parts[part], index);
}

static uint64_t count_arguments(struct cpython_heap heap, uint64_t code)
{
    const struct cpython_layout *layout = heap.layout;
    struct probe probe = {heap.memory, false};
    uint32_t flags = probe_u32(&probe, code + layout->code.flags);
    return (uint64_t)probe_u32(&probe, code + layout->code.argument_count) +
           probe_u32(&probe, code + layout->code.keyword_count) +
           ((flags & CPYTHON_CODE_VARARGS) != 0) + ((flags & CPYTHON_CODE_VARKEYWORDS) != 0);
}

/* Zero for a variable that is not bound. One that an inner function uses is kept in a cell. */
static uint64_t object_in(struct cpython_heap heap, const struct variable_names *names,
                          uint64_t frame, uint64_t index)
{
    uint64_t object = cpython_slot_object(
        cpython_word(heap, frame + heap.layout->frame.variables + index * CPYTHON_WORD));
    bool in_cell = names->kinds ? peek_unsigned(heap.memory, names->kinds + index, 1) &
                                      CPYTHON_VARIABLE_IN_CELL
                                : index >= names->parts[0].count;
    /* A frame makes its cells with its first instructions. */
    return in_cell ? cpython_unwrap_cell(heap, object) : object;
}

/* Up to 3.10 an argument that is kept in a cell has two slots of one name, and the first is empty.
 */
static uint64_t slot_of_argument(struct cpython_heap heap, const struct variable_names *names,
                                 uint64_t index)
{
    uint64_t name = name_at(heap, names, index);
    for (uint64_t i = 0; i < min_u64(names->parts[1].count, VARIABLE_LIMIT); i++) {
        if (cpython_item(heap, names->parts[1], i) == name) {
            return names->parts[0].count + i;
        }
    }
    return index;
}

void cpython_variables_describe(struct cpython_heap heap, uint64_t frame, uint64_t code,
                                struct managed_frame *managed, struct arena *arena)
{
    struct variable_names names = names_of(heap, code);
    uint64_t count = min_u64(count_names(&names), VARIABLE_LIMIT);
    uint64_t arguments = count_arguments(heap, code);
    struct managed_value *values = ARENA_NEW(arena, struct managed_value, count);
    bool shown[VARIABLE_LIMIT] = {0};
    managed->values = values;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t slot = i < arguments ? slot_of_argument(heap, &names, i) : i;
        uint64_t object = shown[i] ? 0 : object_in(heap, &names, frame, slot);
        shown[slot < count ? slot : i] = true;
        const char *name = object ? cpython_string(heap, name_at(heap, &names, i), arena) : NULL;
        if (name) {
            values[managed->value_count++] = (struct managed_value){
                .role = i < arguments ? VALUE_ARGUMENT : VALUE_LOCAL,
                .name = name,
                .type = cpython_type_name(heap, cpython_type_of(heap, object), arena),
                .value = cpython_value_text(heap, object, arena)};
        }
    }
}
