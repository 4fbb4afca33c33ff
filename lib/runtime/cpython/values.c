#include "runtime/cpython/values.h"

#include "runtime/cpython/dicts.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { DEPTH_LIMIT = 2, ITEM_LIMIT = 8, SLOT_LIMIT = 4096, INNER_STRING_LIMIT = 60 };
enum { DIGIT_LIMIT = 16, DECIMAL_GROUP = 1000 * 1000 * 1000, REAL_TEXT_LIMIT = 32 };

struct value_writer {
    struct cpython_heap heap;
    struct arena *arena;
    struct buffer text;
    unsigned depth; /* of containers around the value at hand */
    bool failed;
};

static void write_value(struct value_writer *writer, uint64_t object);

static void write_none(struct value_writer *writer, UNUSED uint64_t object)
{
    buffer_append_string(&writer->text, "None");
}

static void write_bool(struct value_writer *writer, uint64_t object)
{
    struct probe probe = {writer->heap.memory, false};
    probe_word(&probe, object + writer->heap.layout->number.size);
    writer->failed |= probe.failed;
    buffer_append_string(&writer->text,
                         cpython_digits_of(writer->heap, object).count ? "True" : "False");
}

static void write_int(struct value_writer *writer, uint64_t object)
{
    struct cpython_digits digits = cpython_digits_of(writer->heap, object);
    if (digits.count > DIGIT_LIMIT) {
        buffer_printf(&writer->text, "<int of about %" PRIu64 " bits>",
                      digits.count * CPYTHON_DIGIT_BITS);
        return;
    }
    struct probe probe = {writer->heap.memory, false};
    probe_word(&probe, object + writer->heap.layout->number.size);
    uint32_t groups[2 * DIGIT_LIMIT] = {0}; /* of nine decimal digits, lowest first */
    size_t count = 1;
    for (uint64_t i = digits.count; i-- > 0;) {
        uint64_t carry = probe_u32(&probe, digits.address + i * sizeof(uint32_t));
        for (size_t group = 0; group < count || carry; group++) {
            carry += (uint64_t)groups[group] << CPYTHON_DIGIT_BITS;
            groups[group] = (uint32_t)(carry % DECIMAL_GROUP);
            carry /= DECIMAL_GROUP;
            count = max_u64(count, group + 1);
        }
    }
    writer->failed |= probe.failed;
    buffer_printf(&writer->text, "%s%" PRIu32, digits.is_negative ? "-" : "", groups[--count]);
    while (count-- > 0) {
        buffer_printf(&writer->text, "%09" PRIu32, groups[count]);
    }
}

/* The fewest digits that give the same number back, with an exponent only where repr() has one. */
static void write_float(struct value_writer *writer, uint64_t object)
{
    enum { LEAST_PLAIN_EXPONENT = -4, GREATEST_PLAIN_EXPONENT = 15 };
    struct probe probe = {writer->heap.memory, false};
    uint64_t bits = probe_word(&probe, object + writer->heap.layout->number.real);
    writer->failed |= probe.failed;
    double value;
    memcpy(&value, &bits, sizeof(value));
    if (!isfinite(value)) {
        buffer_printf(&writer->text, "%f", isnan(value) ? (double)NAN : value);
        return;
    }
    char text[REAL_TEXT_LIMIT];
    int decimals = -1;
    do {
        snprintf(text, sizeof(text), "%.*e", ++decimals, value);
    } while (decimals < DBL_DECIMAL_DIG && strtod(text, NULL) != value);
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < LEAST_PLAIN_EXPONENT || exponent > GREATEST_PLAIN_EXPONENT) {
        buffer_append_string(&writer->text, text);
    } else {
        buffer_printf(&writer->text, "%.*f", decimals > exponent ? decimals - exponent : 1, value);
    }
}

static void write_quoted(struct value_writer *writer, struct interpreter_string string)
{
    size_t limit = writer->depth > 0 ? INNER_STRING_LIMIT : INTERPRETER_VALUE_LIMIT;
    writer->failed |= !interpreter_quote(writer->heap.memory, string, limit, &writer->text);
}

static void write_str(struct value_writer *writer, uint64_t object)
{
    struct interpreter_string string;
    if (cpython_characters(writer->heap, object, &string)) {
        write_quoted(writer, string);
    } else {
        writer->failed = true;
    }
}

static void write_bytes(struct value_writer *writer, uint64_t object)
{
    const struct cpython_layout *layout = writer->heap.layout;
    struct probe probe = {writer->heap.memory, false};
    uint64_t size = probe_word(&probe, object + layout->bytes.size);
    writer->failed |= probe.failed;
    buffer_append_char(&writer->text, 'b');
    write_quoted(writer, (struct interpreter_string){object + layout->bytes.data, size, 1, false});
}

/* A container that is being written. */
struct item_list {
    uint64_t total, written;
};

static struct item_list open_items(struct value_writer *writer, char bracket,
                                   uint64_t count_address)
{
    struct probe probe = {writer->heap.memory, false};
    struct item_list items = {.total = probe_word(&probe, count_address)};
    writer->failed |= probe.failed;
    writer->depth++;
    buffer_append_char(&writer->text, bracket);
    return items;
}

static bool has_room(const struct value_writer *writer, struct item_list items)
{
    return !writer->failed && items.written < min_u64(items.total, ITEM_LIMIT) &&
           writer->depth <= DEPTH_LIMIT && writer->text.count < INTERPRETER_VALUE_LIMIT;
}

static void write_item(struct value_writer *writer, struct item_list *items, uint64_t object)
{
    buffer_append_string(&writer->text, items->written++ > 0 ? ", " : "");
    write_value(writer, object);
}

static void close_items(struct value_writer *writer, struct item_list items, const char *bracket)
{
    if (items.written < items.total) {
        buffer_printf(&writer->text, "%s... %" PRIu64 " in all", items.written > 0 ? ", " : "",
                      items.total);
    }
    buffer_append_string(&writer->text, bracket);
    writer->depth--;
}

static void write_sequence(struct value_writer *writer, uint64_t object)
{
    struct cpython_heap heap = writer->heap;
    bool is_list = cpython_type_flags_of(heap, object) & CPYTHON_TYPE_LIST;
    struct cpython_array array = cpython_sequence(heap, object);
    struct item_list items =
        open_items(writer, is_list ? '[' : '(', object + heap.layout->sequence.count);
    while (has_room(writer, items)) {
        write_item(writer, &items, cpython_item(heap, array, items.written));
    }
    const char *end_of_tuple = items.total == 1 && items.written == 1 ? ",)" : ")";
    close_items(writer, items, is_list ? "]" : end_of_tuple);
}

static void write_dict(struct value_writer *writer, uint64_t object)
{
    struct cpython_heap heap = writer->heap;
    struct cpython_table table;
    struct item_list items = open_items(writer, '{', object + heap.layout->dict.used);
    cpython_table_of(heap, object, &table);
    for (uint64_t i = 0; has_room(writer, items) && i < min_u64(table.count, SLOT_LIMIT); i++) {
        uint64_t value = cpython_table_value(heap, &table, i);
        if (value) {
            write_item(writer, &items, cpython_table_key(heap, &table, i));
            buffer_append_string(&writer->text, ": ");
            write_value(writer, value);
        }
    }
    close_items(writer, items, "}");
}

static void write_members(struct value_writer *writer, uint64_t object, bool frozen)
{
    struct cpython_heap heap = writer->heap;
    uint64_t used;
    if (memory_read_word(heap.memory, object + heap.layout->set.used, &used) && used == 0) {
        buffer_append_string(&writer->text, frozen ? "frozenset()" : "set()");
        return;
    }
    buffer_append_string(&writer->text, frozen ? "frozenset(" : "");
    struct cpython_array slots = cpython_set_slots(heap, object);
    struct item_list items = open_items(writer, '{', object + heap.layout->set.used);
    for (uint64_t i = 0; has_room(writer, items) && i < min_u64(slots.count, SLOT_LIMIT); i++) {
        uint64_t member;
        writer->failed |= !cpython_set_member(heap, slots, i, &member);
        if (member) {
            write_item(writer, &items, member);
        }
    }
    close_items(writer, items, frozen ? "})" : "}");
}

static void write_set(struct value_writer *writer, uint64_t object)
{
    write_members(writer, object, false);
}

static void write_frozenset(struct value_writer *writer, uint64_t object)
{
    write_members(writer, object, true);
}

static void write_value(struct value_writer *writer, uint64_t object)
{
    static const struct {
        const char *name;
        void (*write)(struct value_writer *writer, uint64_t object);
    } types[] = {
        {"NoneType", write_none},
        {"bool", write_bool},
        {"int", write_int},
        {"float", write_float},
        {"str", write_str},
        {"bytes", write_bytes},
        {"tuple", write_sequence},
        {"list", write_sequence},
        {"dict", write_dict},
        {"set", write_set},
        {"frozenset", write_frozenset},
    };
    struct cpython_heap heap = writer->heap;
    const char *name = cpython_type_name(heap, cpython_type_of(heap, object), writer->arena);
    if (!name) {
        writer->failed = true;
        return;
    }
    /* A class may take a built-in's name, and a subclass may mean something else by its value. */
    bool built_in = !(cpython_type_flags_of(heap, object) & CPYTHON_TYPE_ON_HEAP);
    for (size_t i = 0; built_in && i < COUNT_OF(types); i++) {
        if (strcmp(name, types[i].name) == 0) {
            types[i].write(writer, object);
            return;
        }
    }
    buffer_printf(&writer->text, "<%s at 0x%" PRIx64 ">", name, object);
}

const char *cpython_value_text(struct cpython_heap heap, uint64_t object, struct arena *arena)
{
    struct value_writer writer = {heap, arena, .failed = false};
    write_value(&writer, object);
    const char *text = writer.failed ? NULL : arena_string(arena, buffer_string(&writer.text));
    buffer_deinit(&writer.text);
    return text;
}
