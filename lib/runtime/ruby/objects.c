#include "runtime/ruby/objects.h"

#include "base/text.h"

/* include/ruby/internal/core/rstring.h and rarray.h, 3.1 to 4.0 */
enum { TYPE_MASK = 0x1f, STRING_NOT_EMBEDDED = 0x2000, ARRAY_EMBEDDED = 0x2000 };
enum { STRING_LENGTH = 16, STRING_BYTES = 24, ARRAY_ITEMS = 16, ARRAY_POINTER = 32 };
enum { OLD_LENGTH_SHIFT = 14, OLD_LENGTH_MASK = 0x1f, OLD_STRING_BYTES = 16 };
/* symbol.c: the names lie in arrays of 512 pairs of a string and a symbol. */
enum { ID_SCOPE_SHIFT = 4, IDS_PER_ARRAY = 512 };
/* st.c: an entry is a hash, a key and a value. A deleted one has a hash of all ones. */
enum { ENTRY_KEY = 8, ENTRY_VALUE = 16, ENTRY_SIZE = 24 };
enum { SHAPE_SHIFT = 32, CLASS_VARIABLE_LIMIT = 1024 };

uint64_t ruby_flags(struct ruby_heap heap, uint64_t object)
{
    bool is_pointer = object % RUBY_WORD == 0 && object > heap.layout->nil;
    return is_pointer ? peek_word(heap.memory, object) : 0;
}

bool ruby_is(struct ruby_heap heap, uint64_t object, enum ruby_type type)
{
    return (ruby_flags(heap, object) & TYPE_MASK) == type;
}

uint64_t ruby_array_item(struct ruby_heap heap, uint64_t array, uint64_t index)
{
    uint64_t flags = ruby_flags(heap, array);
    if ((flags & TYPE_MASK) != RUBY_ARRAY) {
        return 0;
    }
    uint64_t items = flags & ARRAY_EMBEDDED ? array + ARRAY_ITEMS
                                            : peek_word(heap.memory, array + ARRAY_POINTER);
    return peek_word(heap.memory, items + index * RUBY_WORD);
}

const char *ruby_string(struct ruby_heap heap, uint64_t string, struct arena *arena)
{
    uint64_t flags = ruby_flags(heap, string);
    if ((flags & TYPE_MASK) != RUBY_STRING) {
        return NULL;
    }
    struct probe probe = {.memory = heap.memory};
    struct interpreter_string text = {.width = 1};
    if (heap.layout->version == 301 && !(flags & STRING_NOT_EMBEDDED)) {
        text.address = string + OLD_STRING_BYTES;
        text.count = flags >> OLD_LENGTH_SHIFT & OLD_LENGTH_MASK;
    } else {
        text.address = flags & STRING_NOT_EMBEDDED ? probe_word(&probe, string + STRING_BYTES)
                                                   : string + STRING_BYTES;
        text.count = probe_word(&probe, string + STRING_LENGTH);
    }
    return probe.failed ? NULL : interpreter_name(heap.memory, text, arena);
}

const char *ruby_id_name(struct ruby_heap heap, uint64_t id, struct arena *arena)
{
    uint64_t serial = id > heap.layout->last_operator ? id >> ID_SCOPE_SHIFT : id;
    uint64_t names =
        ruby_array_item(heap, peek_word(heap.memory, heap.symbols), serial / IDS_PER_ARRAY);
    return ruby_string(heap, ruby_array_item(heap, names, serial % IDS_PER_ARRAY * 2), arena);
}

static bool id_is(struct ruby_heap heap, uint64_t id, const char *name, struct arena *arena)
{
    return text_equal(ruby_id_name(heap, id, arena), name);
}

/* 3.1 has a class's instance variables in a hash table. */
static uint64_t variable_in_table(struct ruby_heap heap, uint64_t class, const char *name,
                                  struct arena *arena)
{
    const struct ruby_layout *layout = heap.layout;
    uint64_t extension = peek_word(heap.memory, class + layout->class.extension);
    uint64_t table = peek_word(heap.memory, extension + layout->class.variable_table);
    uint64_t count = table ? peek_word(heap.memory, table + layout->table.bound) : 0;
    uint64_t entry = table ? peek_word(heap.memory, table + layout->table.entries) : 0;
    for (uint64_t i = 0; i < min_u64(count, CLASS_VARIABLE_LIMIT); i++, entry += ENTRY_SIZE) {
        if (peek_word(heap.memory, entry) != UINT64_MAX &&
            id_is(heap, peek_word(heap.memory, entry + ENTRY_KEY), name, arena)) {
            return peek_word(heap.memory, entry + ENTRY_VALUE);
        }
    }
    return 0;
}

/* 3.2 has them in an array, and their names along the path from its shape to the root shape. */
static uint64_t variable_by_shape(struct ruby_heap heap, uint64_t class, const char *name,
                                  struct arena *arena)
{
    const struct ruby_layout *layout = heap.layout;
    uint64_t shapes = peek_word(heap.memory, heap.vm + layout->vm.shapes);
    uint64_t id = ruby_flags(heap, class) >> SHAPE_SHIFT;
    for (unsigned i = 0; i < CLASS_VARIABLE_LIMIT && id != 0 && id != UINT32_MAX; i++) {
        uint64_t shape = shapes + id * layout->shape.size;
        if (id_is(heap, peek_word(heap.memory, shape + layout->shape.name), name, arena)) {
            uint64_t index = peek_unsigned(heap.memory, shape + layout->shape.next_index, 4) - 1;
            uint64_t values = peek_word(heap.memory, class + layout->class.variables);
            return peek_word(heap.memory, values + index * RUBY_WORD);
        }
        id = peek_unsigned(heap.memory, shape + layout->shape.parent, 4);
    }
    return 0;
}

/* What is a member from 3.3 on was a hidden instance variable before. */
static uint64_t class_member(struct ruby_heap heap, uint64_t class, uint64_t offset,
                             const char *name, struct arena *arena)
{
    return layout_has(offset)                   ? peek_word(heap.memory, class + offset)
           : layout_has(heap.layout->vm.shapes) ? variable_by_shape(heap, class, name, arena)
                                                : variable_in_table(heap, class, name, arena);
}

const char *ruby_owner_prefix(struct ruby_heap heap, uint64_t owner, struct arena *arena)
{
    const struct ruby_layout *layout = heap.layout;
    bool is_singleton =
        ruby_is(heap, owner, RUBY_CLASS) && (ruby_flags(heap, owner) & layout->singleton_flag);
    if (is_singleton) {
        owner = class_member(heap, owner, layout->class.attached, "__attached__", arena);
    }
    if (!ruby_is(heap, owner, RUBY_CLASS) && !ruby_is(heap, owner, RUBY_MODULE)) {
        return "";
    }
    const char *path = ruby_string(
        heap, class_member(heap, owner, layout->class.path, "__classpath__", arena), arena);
    /* A class inside an anonymous one has a path such as "#<Class:0x7f...>::Inner". */
    return path && path[0] != '#' ? arena_printf(arena, "%s%c", path, is_singleton ? '.' : '#')
                                  : "";
}
