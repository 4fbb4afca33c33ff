#include "runtime/go/types.h"

#include "runtime/layout.h"
#include "runtime/peek.h"

/* src/internal/abi/type.go (src/runtime/type.go before 1.21), 1.18 to 1.26. */
enum { FLAG_EXTRA_STAR = 2, KIND_MASK = 31 };

enum { FIELD_LIMIT = 256, TYPE_NAME_LIMIT = 1024, TYPES_SIZE_LIMIT = 256 * MIB };

struct type_offsets {
    uint64_t flags, kind, name, element, fields;
};

static struct type_offsets type_offsets(const struct memory *memory)
{
    uint64_t word = memory->encoding.word_size;
    return (struct type_offsets){.flags = 2 * word + 4,
                                 .kind = 2 * word + 7,
                                 .name = 4 * word + 8,
                                 .element = 4 * word + 16,
                                 .fields = 5 * word + 16};
}

unsigned go_type_kind(struct memory *memory, uint64_t type)
{
    return peek_unsigned(memory, type + type_offsets(memory).kind, 1) & KIND_MASK;
}

/* A byte of flags, the length as a varint, and the text. A long one is cut. */
static const char *read_name(struct memory *memory, uint64_t address, struct arena *arena)
{
    uint8_t raw[4];
    struct cursor head = memory_cursor(memory, address + 1, raw, sizeof(raw));
    size_t length = min_u64(cursor_uleb128(&head), TYPE_NAME_LIMIT);
    char *text = arena_zeroed(arena, length + 1, 1);
    return !head.failed && memory_read(memory, address + 1 + head.offset, text, length) ? text
                                                                                        : NULL;
}

const char *go_type_name(const struct go_tables *tables, struct memory *memory, uint64_t type,
                         struct arena *arena)
{
    struct type_offsets at = type_offsets(memory);
    struct probe probe = {.memory = memory,
                          .failed = type < tables->types || type >= tables->types_end};
    bool has_star = probe_unsigned(&probe, type + at.flags, 1) & FLAG_EXTRA_STAR;
    uint32_t offset = probe_u32(&probe, type + at.name);
    const char *name = probe.failed ? NULL : read_name(memory, tables->types + offset, arena);
    return name && *name ? name + has_star : NULL;
}

const char *go_read_string(struct memory *memory, uint64_t address, size_t limit,
                           struct arena *arena)
{
    struct probe probe = {.memory = memory};
    uint64_t text = probe_word(&probe, address);
    size_t length = min_u64(probe_word(&probe, address + memory->encoding.word_size), limit);
    char *copy = arena_zeroed(arena, length + 1, 1);
    return !probe.failed && memory_read(memory, text, copy, length) ? copy : NULL;
}

struct type_search {
    const struct go_tables *tables;
    struct memory *memory;
    struct arena arena;
    struct buffer *names;
};

/* The links are sorted by name, and list every pointer type. */
static uint64_t find_linked(struct type_search *search, const char *wanted)
{
    const struct go_tables *tables = search->tables;
    for (uint64_t low = 0, high = tables->type_links.size; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t type = tables->types +
                        peek_unsigned(search->memory, tables->type_links.address + 4 * middle, 4);
        const char *name = go_type_name(tables, search->memory, type, &search->arena);
        int order = name ? strcmp(name, wanted) : 1;
        if (order == 0) {
            return type;
        }
        low = order < 0 ? middle + 1 : low;
        high = order < 0 ? high : middle;
    }
    return 0;
}

/* For a release that has no links: tries each address as that of a pointer type. */
static uint64_t find_unlinked(struct type_search *search, const char *wanted)
{
    const struct go_tables *tables = search->tables;
    struct memory *memory = search->memory;
    uint64_t word = memory->encoding.word_size;
    uint64_t end = min_u64(tables->types_end, tables->types + TYPES_SIZE_LIMIT);
    uint64_t size;
    for (uint64_t type = tables->types; type < end && memory_read_word(memory, type, &size);
         type += word) {
        if (size == word && peek_word(memory, type + word) == word &&
            go_type_kind(memory, type) == GO_POINTER) {
            arena_reset(&search->arena);
            const char *name = go_type_name(tables, memory, type, &search->arena);
            if (name && strcmp(name, wanted) == 0) {
                return type;
            }
        }
    }
    return 0;
}

struct type_field {
    const char *name;
    uint64_t type, offset;
};

/* False past the last field. */
static bool read_field(struct type_search *search, uint64_t type, uint64_t number,
                       struct type_field *field)
{
    struct probe probe = {.memory = search->memory};
    uint64_t word = probe.memory->encoding.word_size;
    uint64_t slice = type + type_offsets(probe.memory).fields;
    if (go_type_kind(probe.memory, type) != GO_STRUCT ||
        number >= min_u64(probe_word(&probe, slice + word), FIELD_LIMIT)) {
        return false;
    }
    uint64_t at = probe_word(&probe, slice) + number * 3 * word;
    field->name = read_name(probe.memory, probe_word(&probe, at), &search->arena);
    field->type = probe_word(&probe, at + word);
    /* 1.18 keeps a flag in the lowest bit. */
    field->offset = probe_word(&probe, at + 2 * word) >> (search->tables->release == 18);
    return field->name && !probe.failed;
}

/* Follows a path such as "sched.sp". The type of what it finds is zero if there is none. */
static struct type_field find_field(struct type_search *search, uint64_t type, const char *path)
{
    struct type_field found = {.type = type};
    for (; *path && found.type; path += *path == '.') {
        struct bytes wanted = {(const uint8_t *)path, strcspn(path, ".")};
        struct type_field field;
        uint64_t owner = found.type;
        found.type = 0;
        for (uint64_t i = 0; !found.type && read_field(search, owner, i, &field); i++) {
            if (bytes_equal(bytes_of_string(field.name), wanted)) {
                found = (struct type_field){field.name, field.type, found.offset + field.offset};
            }
        }
        path += wanted.size;
    }
    return found;
}

#define AT(member) offsetof(struct go_layout, member)
static const struct layout_field fields[] = {
    /* src/runtime/runtime2.go and chan.go, 1.18 to 1.26: the program lists them all. */
    LAYOUT_REQUIRED(AT(g.size), "sizeof g"),
    LAYOUT_REQUIRED(AT(g.stack_low), "g.stack.lo"),
    LAYOUT_REQUIRED(AT(g.stack_high), "g.stack.hi"),
    LAYOUT_REQUIRED(AT(g.panic), "g._panic"),
    LAYOUT_REQUIRED(AT(g.m), "g.m"),
    LAYOUT_REQUIRED(AT(g.sp), "g.sched.sp"),
    LAYOUT_REQUIRED(AT(g.pc), "g.sched.pc"),
    LAYOUT_REQUIRED(AT(g.link), "g.sched.lr"),
    LAYOUT_REQUIRED(AT(g.self), "g.sched.g"),
    LAYOUT_REQUIRED(AT(g.syscall_sp), "g.syscallsp"),
    LAYOUT_REQUIRED(AT(g.syscall_pc), "g.syscallpc"),
    LAYOUT_REQUIRED(AT(g.status), "g.atomicstatus"),
    LAYOUT_REQUIRED(AT(g.id), "g.goid"),
    LAYOUT_REQUIRED(AT(g.wait_reason), "g.waitreason"),
    LAYOUT_OPTIONAL(AT(g.signal), "g.sig"),
    LAYOUT_OPTIONAL(AT(g.fault_address), "g.sigcode1"),
    LAYOUT_OPTIONAL(AT(g.parent), "g.parentGoid"),
    LAYOUT_REQUIRED(AT(g.go_pc), "g.gopc"),
    LAYOUT_REQUIRED(AT(g.start_pc), "g.startpc"),
    LAYOUT_OPTIONAL(AT(g.waiting), "g.waiting"),
    LAYOUT_OPTIONAL(AT(g.labels), "g.labels"),
    LAYOUT_REQUIRED(AT(m.g0), "m.g0"),
    LAYOUT_REQUIRED(AT(m.thread_id), "m.procid"),
    LAYOUT_REQUIRED(AT(m.current), "m.curg"),
    LAYOUT_REQUIRED(AT(m.locked), "m.lockedg"),
    LAYOUT_REQUIRED(AT(m.cgo_calls), "m.ncgo"),
    LAYOUT_OPTIONAL(AT(m.is_extra), "m.isextra"),
    LAYOUT_REQUIRED(AT(m.next), "m.alllink"),
    LAYOUT_REQUIRED(AT(m.vdso_sp), "m.vdsoSP"),
    LAYOUT_REQUIRED(AT(m.vdso_pc), "m.vdsoPC"),
    LAYOUT_OPTIONAL(AT(sudog.channel), "sudog.c.maybeTraceablePtr.vu|sudog.c"),
    LAYOUT_OPTIONAL(AT(sudog.next), "sudog.waitlink"),
    LAYOUT_OPTIONAL(AT(channel.element_type), "hchan.elemtype"),
    LAYOUT_OPTIONAL(AT(panic.value), "_panic.arg"),
    LAYOUT_OPTIONAL(AT(panic.earlier), "_panic.link"),
    LAYOUT_OPTIONAL(AT(panic.recovered), "_panic.recovered"),
    LAYOUT_OPTIONAL(AT(panic.repeated), "_panic.repanicked"),
    LAYOUT_OPTIONAL(AT(panic.is_exit), "_panic.goexit"),
};
#undef AT

static uint64_t pointed_type(struct type_search *search, uint64_t pointer)
{
    struct memory *memory = search->memory;
    return pointer && go_type_kind(memory, pointer) == GO_POINTER
               ? peek_word(memory, pointer + type_offsets(memory).element)
               : 0;
}

static uint64_t find_struct(struct type_search *search, const char *pointer_name)
{
    return pointed_type(search, search->tables->type_links.size > 0
                                    ? find_linked(search, pointer_name)
                                    : find_unlinked(search, pointer_name));
}

/* Lists what `fields` names in this struct. */
static void list_struct(struct type_search *search, const char *name, uint64_t type)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(fields) && type; i++) {
        for (const char *next = fields[i].names; *next; next += *next == '|') {
            const char *path = arena_text(&search->arena, next, strcspn(next, "|"));
            next += strlen(path);
            struct type_field field = strncmp(path, name, length) == 0 && path[length] == '.'
                                          ? find_field(search, type, path + length + 1)
                                          : (struct type_field){0};
            if (field.type) {
                layout_names_append(search->names, path, field.offset);
            }
        }
    }
}

void go_list_fields(const struct go_tables *tables, struct memory *memory, struct buffer *names)
{
    struct type_search search = {.tables = tables, .memory = memory, .names = names};
    uint64_t g = find_struct(&search, "*runtime.g");
    if (g) {
        layout_names_append(names, "sizeof g", peek_word(memory, g));
        list_struct(&search, "g", g);
        list_struct(&search, "m", pointed_type(&search, find_field(&search, g, "m").type));
        list_struct(&search, "sudog",
                    pointed_type(&search, find_field(&search, g, "waiting").type));
        list_struct(&search, "_panic",
                    pointed_type(&search, find_field(&search, g, "_panic").type));
        list_struct(&search, "hchan", find_struct(&search, "*runtime.hchan"));
    }
    arena_deinit(&search.arena);
}

bool go_layout_init(struct go_layout *layout, struct bytes names, struct error *error)
{
    CLEANUP(layout_names_deinit) struct layout_names listed;
    layout_names_init(&listed, names);
    return layout_fill(layout, fields, COUNT_OF(fields), layout_names_source(&listed, 1), error) &&
           (layout->g.size <= GO_G_SIZE_LIMIT || error_set(error, "its goroutines are too large"));
}
