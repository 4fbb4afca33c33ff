/*
 * The strings and containers of libstdc++, libc++, Rust and Go. Members are found by name, at any
 * depth, so that a release which moves them still works, and one which renames them gets the plain
 * struct. The names are those of GCC 12, LLVM 14 to 19, Rust 1.63 and Go 1.19.
 */
#include "symbol/variables/printer.h"

#include "base/text.h"

enum { SEARCH_LIMIT = 128, SEARCH_DEPTH_LIMIT = 8 };

struct member_search {
    struct variable_reader *reader;
    const char *names; /* alternatives, each between spaces; NULL for any pointer */
    unsigned steps;
};

static bool is_wanted(const struct member_search *search, const char *name,
                      const struct native_type *type)
{
    if (!search->names) {
        return type->kind == TYPE_POINTER;
    }
    for (const char *at = search->names; name && *name && (at = strstr(at + 1, name));) {
        if (at[-1] == ' ' && at[strlen(name)] == ' ') {
            return true;
        }
    }
    return false;
}

static bool search_members(struct member_search *search, struct native_value *value, int depth)
{
    struct variable_reader *reader = search->reader;
    if (value->type->kind != TYPE_STRUCT || depth == SEARCH_DEPTH_LIMIT) {
        return false;
    }
    const struct type_members members = *type_members(reader, value->type);
    /* A struct's own members come before those of its parts. */
    for (size_t i = 0; i < 2 * members.count && search->steps++ < SEARCH_LIMIT; i++) {
        const struct type_member *member =
            &members.items[i < members.count ? i : i - members.count];
        struct native_value part = value_part(*value, member->bit_offset / BYTE_BITS,
                                              type_strip(reader, type_at(reader, member->type)));
        if (i < members.count ? is_wanted(search, member->name, part.type)
                              : search_members(search, &part, depth + 1)) {
            *value = part;
            return true;
        }
    }
    return false;
}

/* Reads the words of one object, with a sticky failure. */
struct library_object {
    struct value_printer *printer;
    struct native_value value;
    bool is_unknown; /* it lacks a member */
    enum availability availability;
};

static struct native_value member_of(struct library_object *object, struct native_value within,
                                     const char *names)
{
    struct member_search search = {object->printer->reader, names, 0};
    object->is_unknown |= !search_members(&search, &within, 0);
    return within;
}

static uint64_t word_at(struct library_object *object, struct native_value value, size_t index)
{
    struct variable_reader *reader = object->printer->reader;
    size_t size = reader->memory.encoding.word_size;
    uint64_t word = 0;
    enum availability result =
        value_read_unsigned(reader, value_part(value, index * size, value.type), size, &word);
    object->availability = object->availability == AVAILABLE ? result : object->availability;
    return word;
}

static uint64_t word_of(struct library_object *object, const char *names)
{
    return word_at(object, member_of(object, object->value, names), 0);
}

/* Where a pointer member leads. */
static struct native_value pointee_of(struct library_object *object, const char *names)
{
    struct native_value pointer = member_of(object, object->value, names);
    object->is_unknown |= pointer.type->kind != TYPE_POINTER;
    return value_in_memory(word_at(object, pointer, 0),
                           type_target(object->printer->reader, pointer.type));
}

/* Whether there is a value to append. An object that is not yet constructed holds anything. */
static bool is_sound(struct library_object *object, uint64_t size)
{
    const uint64_t largest_plausible = UINT64_C(1) << 40;
    if (object->is_unknown || !printer_check(object->printer, object->availability)) {
        return false;
    }
    buffer_append_string(object->printer->text, size > largest_plausible ? "<invalid>" : "");
    return size <= largest_plausible;
}

static void append_size(struct library_object *object, uint64_t size)
{
    if (is_sound(object, size)) {
        buffer_printf(object->printer->text, "size %" PRIu64, size);
    }
}

static void append_text(struct library_object *object, struct native_value first, uint64_t length)
{
    if (is_sound(object, length) &&
        printer_append_string(object->printer, first, length, false) != AVAILABLE) {
        append_size(object, length);
    }
}

static void append_sequence(struct library_object *object, struct native_value first,
                            uint64_t count)
{
    uint8_t byte;
    if (!is_sound(object, count)) {
        return;
    }
    append_size(object, count);
    if (count > 0 && value_read(object->printer->reader, first, &byte, 1) == AVAILABLE) {
        buffer_append_char(object->printer->text, ' ');
        printer_append_elements(object->printer, first, count);
    }
}

/*
 * clang describes std::string only in the library's own units, so these two go by the ABI. That of
 * libstdc++ is a pointer and a length (bits/basic_string.h).
 */
static void append_gnu_string(struct library_object *object)
{
    uint64_t address = word_at(object, object->value, 0);
    append_text(object, value_in_memory(address, object->value.type),
                word_at(object, object->value, 1));
}

/*
 * libc++'s <string>: if the lowest bit is set, a capacity, a length and a pointer; otherwise twice
 * the length in one byte, and the text. Apple's arm64 and big-endian targets differ.
 */
static void append_llvm_string(struct library_object *object)
{
    const struct snapshot *snapshot = object->printer->reader->target.snapshot;
    struct native_value value = object->value;
    uint64_t first = word_at(object, value, 0);
    object->is_unknown =
        snapshot->arch->encoding.big_endian ||
        (text_equal(snapshot->os, "macos") && snapshot->arch->link != REGISTER_NONE);
    if (first & 1) {
        uint64_t address = word_at(object, value, 2);
        append_text(object, value_in_memory(address, value.type), word_at(object, value, 1));
    } else {
        append_text(object, value_part(value, 1, value.type), (first & UINT8_MAX) / 2);
    }
}

static void append_string(struct library_object *object)
{
    struct native_value first = pointee_of(object, NULL);
    append_text(object, first, word_of(object, " len length _M_len __size __size_ "));
}

static uint64_t element_size(struct library_object *object, struct native_value element)
{
    uint64_t size = 0;
    object->is_unknown |= !type_size(object->printer->reader, element.type, &size) || size == 0;
    return object->is_unknown ? 1 : size;
}

static void append_vector(struct library_object *object)
{
    struct native_value first = pointee_of(object, " _M_start __begin_ ");
    uint64_t size = word_of(object, " _M_finish __end_ ") - first.address;
    uint64_t each = element_size(object, first);
    append_sequence(object, first,
                    size % each == 0 && (int64_t)size >= 0 ? size / each : UINT64_MAX);
}

static void append_slice(struct library_object *object)
{
    struct native_value first = pointee_of(object, NULL);
    struct entry_ref element = object->value.type->first_template_argument;
    /* Newer releases of Rust keep a Vec's buffer as bytes. */
    first.type = element.unit ? type_at(object->printer->reader, element) : first.type;
    append_sequence(object, first, word_of(object, " len length "));
}

/* libc++ keeps the size as the first of a pair, whose name has changed over time. */
static void append_counted(struct library_object *object)
{
    append_size(object, word_of(object, " _M_node_count _M_element_count _M_size __size_ "
                                        "__size_alloc_ __pair3_ __p2_ items length "));
}

/* bits/stl_deque.h: each end is a position in a node, that node's bounds, and its place in a map.
 */
static void append_gnu_deque(struct library_object *object)
{
    enum { POSITION, NODE_START, NODE_END, NODE };
    struct native_value start = member_of(object, object->value, " _M_start ");
    struct native_value finish = member_of(object, object->value, " _M_finish ");
    uint64_t each = element_size(object, pointee_of(object, " _M_cur "));
    uint64_t node_size = word_at(object, start, NODE_END) - word_at(object, start, NODE_START);
    uint64_t nodes = (word_at(object, finish, NODE) - word_at(object, start, NODE)) /
                     object->printer->reader->memory.encoding.word_size;
    uint64_t size = nodes * node_size +
                    (word_at(object, finish, POSITION) - word_at(object, finish, NODE_START)) -
                    (word_at(object, start, POSITION) - word_at(object, start, NODE_START));
    append_size(object, size / each);
}

static void append_smart_pointer(struct library_object *object)
{
    struct native_value pointer = member_of(object, object->value, NULL);
    if (!object->is_unknown) {
        printer_append_following(object->printer, pointer);
    }
}

static const struct {
    const char *name;  /* the start of the type's own name */
    const char *scope; /* the start of its qualified name */
    void (*append)(struct library_object *object);
} library_types[] = {
    {"basic_string<char,", "std::__cxx11::", append_gnu_string},
    {"basic_string<char,", "std::__1::", append_llvm_string},
    {"basic_string_view<char,", "std::", append_string},
    {"vector<", "std::", append_vector},
    {"deque<", "std::deque", append_gnu_deque},
    {"deque<", "std::", append_counted},
    {"list<", "std::", append_counted},
    {"map<", "std::", append_counted},
    {"set<", "std::", append_counted},
    {"multimap<", "std::", append_counted},
    {"multiset<", "std::", append_counted},
    {"unordered_", "std::", append_counted},
    {"shared_ptr<", "std::", append_smart_pointer},
    {"unique_ptr<", "std::", append_smart_pointer},
    {"&str", "&", append_string},
    {"&mut str", "&", append_string},
    {"&[", "&", append_slice},
    {"&mut [", "&", append_slice},
    {"String", "alloc::string::", append_string},
    {"Vec<", "alloc::vec::", append_slice},
    {"HashMap<", "std::collections::", append_counted},
    {"HashSet<", "std::collections::", append_counted},
    {"BTreeMap<", "alloc::collections::", append_counted},
    {"BTreeSet<", "alloc::collections::", append_counted},
};

bool printer_append_library_type(struct value_printer *printer, struct native_value value)
{
    struct library_object object = {.printer = printer, .value = value};
    const char *name = value.type->name;
    if (name && type_language(value.type) == DW_LANG_Go &&
        (text_equal(name, "string") || text_starts_with(name, "[]"))) {
        (name[0] == '[' ? append_slice : append_string)(&object);
        return !object.is_unknown;
    }
    for (size_t i = 0; name && i < COUNT_OF(library_types); i++) {
        if (name[0] == library_types[i].name[0] && text_starts_with(name, library_types[i].name) &&
            text_starts_with(type_name(printer->reader, value.type), library_types[i].scope)) {
            library_types[i].append(&object);
            return !object.is_unknown;
        }
    }
    return false;
}
