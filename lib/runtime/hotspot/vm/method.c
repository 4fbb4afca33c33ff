#include "runtime/hotspot/vm/method.h"

#include "base/text.h"

/* The Java Virtual Machine Specification, section 4.6. */
enum { ACCESS_STATIC = 0x8, ACCESS_SYNCHRONIZED = 0x20, ACCESS_NATIVE = 0x100 };
enum { HEADER_LIMIT = KIB };

struct line_start {
    uint32_t index, line;
};

/* Class files spell a character beyond U+FFFF as two surrogates of three bytes each. */
static char *from_modified_utf8(struct hotspot *vm, const uint8_t *text, size_t size)
{
    enum { SURROGATE = 0xed, PAIR_SIZE = 6, FIRST_SUPPLEMENTARY = 0x10000 };
    vm->text.count = 0;
    for (size_t i = 0; i < size; i++) {
        const uint8_t *at = text + i;
        if (size - i >= PAIR_SIZE && at[0] == SURROGATE && at[1] >> 4 == 0xa &&
            at[3] == SURROGATE && at[4] >> 4 == 0xb) {
            uint32_t high = (at[1] & 0xfU) << 6 | (at[2] & 0x3fU);
            uint32_t low = (at[4] & 0xfU) << 6 | (at[5] & 0x3fU);
            text_append_code_point(&vm->text, FIRST_SUPPLEMENTARY + (high << 10 | low));
            i += PAIR_SIZE - 1;
        } else {
            buffer_append_char(&vm->text, (char)*at);
        }
    }
    return arena_string(&vm->arena, buffer_string(&vm->text));
}

const char *hotspot_symbol(struct hotspot *vm, uint64_t address)
{
    void **cached = address_cache_slot(&vm->symbols, address);
    if (!*cached) {
        uint8_t text[UINT16_MAX];
        size_t size = peek_unsigned(vm->memory, address + vm->layout.symbol.length, 2);
        if (size > 0 && memory_read(vm->memory, address + vm->layout.symbol.text, text, size) &&
            !memchr(text, '\0', size)) {
            *cached = from_modified_utf8(vm, text, size);
        }
    }
    return *cached;
}

const char *hotspot_pool_symbol(struct hotspot *vm, uint64_t pool, uint32_t index)
{
    struct probe probe = hotspot_probe(vm);
    if (index == 0 || index >= probe_u32(&probe, pool + vm->layout.pool.length)) {
        return NULL;
    }
    /* Up to JDK 9 the low bit tags an entry. */
    uint64_t symbol = probe_word(&probe, pool + vm->layout.pool.header_size + index * WORD) & ~1ULL;
    return symbol ? hotspot_symbol(vm, symbol) : NULL;
}

static void append_class_name(struct buffer *text, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (name[i] == '+' && text_starts_with(name + i, "+0x")) {
            buffer_append_char(text, '/'); /* a hidden class, followed by its address */
        } else {
            buffer_append(text, name[i] == '/' ? "." : &name[i], 1);
        }
    }
}

/* Appends the type that `descriptor` starts with, and returns what follows it, or NULL. */
static const char *append_type(struct buffer *text, const char *descriptor)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const names[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    size_t dimensions = strspn(descriptor, "[");
    const char *type = descriptor + dimensions;
    const char *last = *type == 'L' ? strchr(type, ';') : type;
    if (*type == 'L' && last) {
        append_class_name(text, type + 1, (size_t)(last - type - 1));
    } else if (*type && strchr(letters, *type)) {
        buffer_append_string(text, names[strchr(letters, *type) - letters]);
    } else {
        return NULL;
    }
    for (size_t i = 0; i < dimensions; i++) {
        buffer_append_string(text, "[]");
    }
    return last + 1;
}

const char *hotspot_internal_name(struct hotspot *vm, uint64_t class)
{
    return hotspot_symbol(vm, hotspot_word(vm, class + vm->layout.class.name));
}

const char *hotspot_type_name(struct hotspot *vm, struct arena *arena, const char *descriptor)
{
    vm->text.count = 0;
    return append_type(&vm->text, descriptor) ? arena_string(arena, buffer_string(&vm->text))
                                              : NULL;
}

const char *hotspot_class_name(struct hotspot *vm, struct arena *arena, uint64_t class)
{
    const char *name = hotspot_internal_name(vm, class);
    if (!name || name[0] == '[') {
        return name ? hotspot_type_name(vm, arena, name) : NULL;
    }
    vm->text.count = 0;
    append_class_name(&vm->text, name, strlen(name));
    return arena_string(arena, buffer_string(&vm->text));
}

/* "(I[Ljava/lang/String;)V" becomes "(int, java.lang.String[])". */
static const char *format_signature(struct hotspot *vm, struct arena *arena, const char *descriptor)
{
    vm->text.count = 0;
    buffer_append_char(&vm->text, '(');
    for (const char *at = descriptor + 1; *at != ')';) {
        buffer_append_string(&vm->text, vm->text.count > 1 ? ", " : "");
        at = append_type(&vm->text, at);
        if (!at) {
            return NULL;
        }
    }
    buffer_append_char(&vm->text, ')');
    return arena_string(arena, buffer_string(&vm->text));
}

static bool read_method(struct hotspot *vm, struct java_method *method)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct probe probe = hotspot_probe(vm);
    method->body = probe_word(&probe, method->address + layout->method.body);
    method->pool = probe_word(&probe, method->body + layout->body.pool);
    method->holder = probe_word(&probe, method->pool + layout->pool.holder);
    /* A redefined class has a newer pool than its old methods, but both pools point back to it. */
    uint64_t newest_pool = probe_word(&probe, method->holder + layout->class.pool);
    if (probe_word(&probe, newest_pool + layout->pool.holder) != method->holder || probe.failed) {
        return false;
    }
    memory_touch(vm->memory, method->address, min_u64(layout->method.size, HEADER_LIMIT));
    memory_touch(vm->memory, method->body, min_u64(layout->body.header_size, HEADER_LIMIT));
    method->code = method->body + layout->body.header_size;
    method->code_size = (uint32_t)probe_unsigned(&probe, method->body + layout->body.code_size, 2);
    method->max_locals =
        (uint32_t)probe_unsigned(&probe, method->body + layout->body.max_locals, 2);
    uint64_t access = probe_unsigned(&probe, method->address + layout->method.access_flags, 2);
    method->is_native = access & ACCESS_NATIVE;
    method->is_static = access & ACCESS_STATIC;
    method->is_synchronized = access & ACCESS_SYNCHRONIZED;
    return !probe.failed;
}

struct java_method *hotspot_method(struct hotspot *vm, uint64_t address)
{
    if (address == 0 || address % WORD != 0) {
        return NULL;
    }
    void **cached = address_cache_slot(&vm->methods, address);
    struct java_method method = {.address = address};
    if (!*cached && read_method(vm, &method)) {
        *cached = arena_copy(&vm->arena, &method, sizeof(method));
    }
    return *cached;
}

const char *hotspot_symbol_at(struct hotspot *vm, const struct java_method *method,
                              uint64_t address)
{
    return hotspot_pool_symbol(vm, method->pool, (uint32_t)peek_unsigned(vm->memory, address, 2));
}

bool hotspot_method_name(struct hotspot *vm, struct arena *arena, struct java_method *method)
{
    if (method->function) {
        return true;
    }
    const struct hotspot_layout *layout = &vm->layout;
    const char *class = hotspot_class_name(vm, &vm->arena, method->holder);
    const char *name = hotspot_symbol_at(vm, method, method->body + layout->body.name);
    const char *descriptor = hotspot_symbol_at(vm, method, method->body + layout->body.signature);
    if (!class || !name || !descriptor || descriptor[0] != '(') {
        return false;
    }
    const char *file = hotspot_symbol_at(vm, method,
                                         layout_has(layout->pool.source_file)
                                             ? method->pool + layout->pool.source_file
                                             : method->holder + layout->class.source_file);
    method->descriptor = descriptor;
    method->function = arena_printf(arena, "%s.%s", class, name);
    method->signature = format_signature(vm, arena, descriptor);
    method->file = file ? arena_string(arena, file) : NULL;
    return true;
}

/*
 * CompressedLineNumberReadStream in oops/method.cpp, JDK 8 to 25. The table follows the bytecodes:
 * steps of index and line, packed in one byte when small.
 */
static void read_lines(struct hotspot *vm, struct java_method *method)
{
    enum { END = 0, WIDE = 0xff, LINE_BITS = 3, LINE_MASK = 7, COUNT_LIMIT = 64 * KIB };
    struct probe probe = hotspot_probe(vm);
    VECTOR(struct line_start) lines = {0};
    struct line_start start = {0};
    uint64_t address = method->code + method->code_size;
    bool present = probe_unsigned(&probe, method->body + vm->layout.body.flags, 1) & BODY_HAS_LINES;
    while (present && lines.count < COUNT_LIMIT) {
        uint32_t step = (uint32_t)probe_unsigned(&probe, address++, 1);
        if (step == END) {
            break;
        }
        start.index += step == WIDE ? zigzag_decode(hotspot_unsigned5(vm, &probe, &address))
                                    : step >> LINE_BITS;
        start.line += step == WIDE ? zigzag_decode(hotspot_unsigned5(vm, &probe, &address))
                                   : step & LINE_MASK;
        VECTOR_PUSH(&lines, start);
    }
    method->line_count = probe.failed ? 0 : lines.count;
    VECTOR_PUSH(&lines, start); /* so that an empty table is not read again */
    method->lines = arena_copy(&vm->arena, lines.items, lines.count * sizeof(start));
    VECTOR_DEINIT(&lines);
}

uint32_t hotspot_method_line(struct hotspot *vm, struct java_method *method, uint32_t index)
{
    if (!method->lines) {
        read_lines(vm, method);
    }
    /* The table is in no order. Ties are broken as the VM breaks them. */
    struct line_start best = {0};
    for (size_t i = 0; i < method->line_count; i++) {
        struct line_start start = method->lines[i];
        if (start.index == index) {
            return start.line;
        }
        if (start.index < index && start.index >= best.index) {
            best = start;
        }
    }
    return best.line;
}
