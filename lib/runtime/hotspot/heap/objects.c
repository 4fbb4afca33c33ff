#include "runtime/hotspot/heap/objects.h"

#include "base/text.h"
#include "runtime/hotspot/heap/collector.h"
#include "runtime/hotspot/heap/zgc.h"

/* oops/oop.hpp and arrayOop.hpp, JDK 8 to 25: the mark, the class, and an array's length. */
enum { MARK_SIZE = 8, LENGTH_SIZE = 4, FIRST_RELEASE_WITHOUT_PADDING = 23 };

static uint64_t class_at(struct hotspot *vm, uint64_t object)
{
    const struct hotspot_globals *globals = &vm->globals;
    if (!globals->compressed_classes) {
        return hotspot_word(vm, object + MARK_SIZE);
    }
    uint64_t narrow = globals->compact_headers
                          ? hotspot_word(vm, object) >> vm->layout.heap.mark_class_shift
                          : peek_unsigned(vm->memory, object + MARK_SIZE, 4);
    return narrow ? globals->class_base + (narrow << globals->class_shift) : 0;
}

struct java_object hotspot_object(struct hotspot *vm, uint64_t address)
{
    address = hotspot_follow_copy(vm, address);
    return (struct java_object){address, hotspot_class(vm, address ? class_at(vm, address) : 0)};
}

static uint64_t wide_reference_at(struct hotspot *vm, uint64_t address)
{
    uint64_t pointer = address ? hotspot_word(vm, address) : 0;
    return pointer && vm->globals.zgc ? hotspot_zgc_resolve(vm, pointer) : pointer;
}

uint64_t hotspot_reference_at(struct hotspot *vm, uint64_t address)
{
    return vm->globals.compressed_oops && address
               ? hotspot_decompress(vm, (uint32_t)peek_unsigned(vm->memory, address, 4))
               : wide_reference_at(vm, address);
}

uint64_t hotspot_root_at(struct hotspot *vm, uint64_t address)
{
    /* Later releases keep their references in one place, and point to them. */
    return wide_reference_at(vm, layout_has(vm->layout.heap.handle) ? hotspot_word(vm, address)
                                                                    : address);
}

uint64_t hotspot_get_reference(struct hotspot *vm, struct java_object object, enum java_field field)
{
    uint32_t offset = object.class->fields[field].offset;
    return offset ? hotspot_reference_at(vm, object.address + offset) : 0;
}

struct java_object hotspot_get_object(struct hotspot *vm, struct java_object object,
                                      enum java_field field)
{
    return hotspot_object(vm, hotspot_get_reference(vm, object, field));
}

uint64_t hotspot_get_integer(struct hotspot *vm, struct java_object object, enum java_field field)
{
    uint32_t offset = object.class->fields[field].offset;
    return offset ? peek_unsigned(vm->memory, object.address + offset,
                                  object.class->fields[field].size)
                  : 0;
}

uint64_t hotspot_mirror(struct hotspot *vm, uint64_t class)
{
    enum { FIRST_RELEASE_WITH_HANDLE = 10 }; /* Klass::_java_mirror in oops/klass.hpp */
    uint64_t field = class + vm->layout.class.mirror;
    uint64_t slot =
        vm->layout.release < FIRST_RELEASE_WITH_HANDLE ? field : hotspot_word(vm, field);
    return hotspot_follow_copy(vm, wide_reference_at(vm, slot));
}

uint64_t hotspot_static_field(struct hotspot *vm, uint64_t class, const char *name)
{
    uint32_t offset = class ? hotspot_field_offset(vm, class, name) : 0;
    uint64_t mirror = offset ? hotspot_mirror(vm, class) : 0;
    return mirror ? mirror + offset : 0;
}

struct java_array hotspot_array(struct hotspot *vm, struct java_object object, size_t item_size)
{
    const struct hotspot_globals *globals = &vm->globals;
    if (!object.class->internal_name || object.class->internal_name[0] != '[') {
        return (struct java_array){0};
    }
    size_t class_size = globals->compact_headers ? 0 : globals->compressed_classes ? 4 : WORD;
    uint64_t length = object.address + MARK_SIZE + class_size;
    size_t alignment = vm->layout.release < FIRST_RELEASE_WITHOUT_PADDING ? WORD : item_size;
    return (struct java_array){align_up(length + LENGTH_SIZE, alignment),
                               (uint32_t)peek_unsigned(vm->memory, length, LENGTH_SIZE)};
}

/* JDK 8 has a char[]. Later ones have a byte[], in Latin-1 or UTF-16. */
bool hotspot_read_string(struct hotspot *vm, struct java_object string, size_t limit, bool *is_cut)
{
    enum { SIZE_LIMIT = 2 * KIB };
    struct java_object value = hotspot_get_object(vm, string, FIELD_STRING_VALUE);
    const char *type = value.class->internal_name;
    if (!type || (strcmp(type, "[B") != 0 && strcmp(type, "[C") != 0)) {
        return false;
    }
    size_t item_size = type[1] == 'C' ? 2 : 1;
    bool is_utf16 = item_size == 2 || hotspot_get_integer(vm, string, FIELD_STRING_CODER);
    struct java_array array = hotspot_array(vm, value, item_size);
    uint8_t items[SIZE_LIMIT];
    size_t size = min_u64(array.length * item_size, min_u64(limit << is_utf16, SIZE_LIMIT));
    *is_cut = size < array.length * item_size;
    if (!memory_read(vm->memory, array.items, items, size)) {
        return false;
    }
    vm->text.count = 0;
    if (is_utf16) {
        text_append_utf16(&vm->text, (struct bytes){items, size}, vm->memory->encoding.big_endian);
    }
    for (size_t i = 0; !is_utf16 && i < size; i++) {
        text_append_code_point(&vm->text, items[i]);
    }
    return true;
}

const char *hotspot_get_string(struct hotspot *vm, struct arena *arena, struct java_object object,
                               enum java_field field)
{
    bool is_cut;
    bool known =
        hotspot_read_string(vm, hotspot_get_object(vm, object, field), UINT16_MAX, &is_cut);
    return known && vm->text.count ? arena_string(arena, buffer_string(&vm->text)) : NULL;
}
