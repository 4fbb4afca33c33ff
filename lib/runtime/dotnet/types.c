/* The names of loaded types, and the arguments that generic code was compiled for. */
#include "assembly/names.h"
#include "assembly/trace_names.h"
#include "runtime/dotnet/dotnet.h"

/* object.h, methodtable.h and typehandle.h, 8 to 10 */
enum { TYPE_MARK_BITS = 7, TYPE_FLAGS = 0, TYPE_FLAGS2 = 8, TYPE_DICTIONARIES = 48 };
enum { TYPE_ROW_SHIFT = 8, TYPE_8_ROW_SHIFT = 16, TYPE_IS_GENERIC = 0x30, HANDLE_IS_NO_TABLE = 2 };
#define TYPE_HAS_ITEMS 0x80000000U
/* GenericsDictInfo lies before the dictionaries. The last dictionary starts with the arguments. */
enum { BEFORE_DICTIONARY_COUNT = 4, BEFORE_ARGUMENT_COUNT = 2 };
/* InstantiatedMethodDesc (method.hpp), from the end of the MethodDesc */
enum { INSTANCE_ARGUMENTS = 8, INSTANCE_ARGUMENT_COUNT = 18 };
enum { ARGUMENT_BUDGET = 64 };

uint64_t dotnet_type_of(struct memory *memory, uint64_t object)
{
    return object ? peek_word(memory, object) & ~(uint64_t)TYPE_MARK_BITS : 0;
}

/* In the TypeDef table, or zero. */
static uint32_t row_of(const struct dotnet *dotnet, uint64_t type)
{
    bool is_narrow = dotnet->layout.version == 8;
    uint32_t row = (uint32_t)peek_unsigned(dotnet->target->memory, type + TYPE_FLAGS2, 4) >>
                   (is_narrow ? TYPE_8_ROW_SHIFT : TYPE_ROW_SHIFT);
    return type == 0 || (is_narrow && row == UINT16_MAX) ? 0 : row;
}

const char *dotnet_type_name(struct dotnet *dotnet, uint64_t type, struct arena *arena)
{
    uint32_t row = row_of(dotnet, type);
    return row ? trace_type_name(&dotnet_image_of_type(dotnet, type)->metadata, row, arena) : NULL;
}

struct arguments {
    uint64_t address, count;
};

struct argument_writer {
    struct dotnet *dotnet;
    struct probe probe;
    struct namer namer;
    struct buffer text;
    unsigned budget;
};

static struct arguments arguments_of_type(struct probe *probe, uint64_t type)
{
    uint32_t flags = probe_u32(probe, type + TYPE_FLAGS);
    if ((flags & TYPE_HAS_ITEMS) || !(flags & TYPE_IS_GENERIC)) {
        return (struct arguments){0};
    }
    uint64_t dictionaries = probe_word(probe, type + TYPE_DICTIONARIES);
    uint64_t last = probe_unsigned(probe, dictionaries - BEFORE_DICTIONARY_COUNT, 2) - 1;
    return (struct arguments){probe_word(probe, dictionaries + last * POINTER_SIZE),
                              probe_unsigned(probe, dictionaries - BEFORE_ARGUMENT_COUNT, 2)};
}

/* As Type.ToString spells it. */
static void write_argument(struct argument_writer *writer, struct arguments list, uint64_t index)
{
    uint64_t type = probe_word(&writer->probe, list.address + index * POINTER_SIZE);
    const char *name = writer->budget > 0 && !(type & HANDLE_IS_NO_TABLE)
                           ? dotnet_type_name(writer->dotnet, type, writer->namer.arena)
                           : NULL;
    if (!name) {
        writer->probe.failed = true;
        return;
    }
    writer->budget--;
    buffer_append_string(&writer->text, name);
    struct arguments inner = arguments_of_type(&writer->probe, type);
    for (uint64_t i = 0; i < inner.count && !writer->probe.failed; i++) {
        buffer_append_string(&writer->text, i == 0 ? "[" : ",");
        write_argument(writer, inner, i);
    }
    buffer_append_string(&writer->text, inner.count > 0 ? "]" : "");
}

static void write_bindings(struct argument_writer *writer, const struct metadata *metadata,
                           uint32_t owner, struct arguments list)
{
    if (list.count == 0) {
        return;
    }
    struct type_list parameters = generic_parameters(&writer->namer, metadata, owner);
    writer->probe.failed |= writer->namer.failed || parameters.count != list.count;
    for (uint32_t i = 0; i < parameters.count && !writer->probe.failed; i++) {
        buffer_printf(&writer->text, "%s%s=", writer->text.count > 0 ? ", " : "",
                      parameters.items[i].name);
        write_argument(writer, list, i);
    }
}

const char *dotnet_generic_arguments(struct dotnet *dotnet, uint64_t method, uint32_t row,
                                     uint64_t type, struct arena *arena)
{
    struct argument_writer writer = {.dotnet = dotnet,
                                     .probe.memory = dotnet->target->memory,
                                     .namer = {.arena = arena, .budget = NAMER_BUDGET},
                                     .budget = ARGUMENT_BUDGET};
    struct probe *probe = &writer.probe;
    struct arguments of_type = arguments_of_type(probe, type);
    struct arguments of_method = {0};
    if ((probe_unsigned(probe, method + METHOD_FLAGS, 2) & METHOD_KIND_MASK) ==
        METHOD_IS_INSTANCE) {
        uint64_t instance = method + dotnet->layout.method_size;
        of_method =
            (struct arguments){probe_word(probe, instance + INSTANCE_ARGUMENTS),
                               probe_unsigned(probe, instance + INSTANCE_ARGUMENT_COUNT, 2)};
    }
    if (of_type.count + of_method.count == 0) {
        return NULL;
    }
    const struct metadata *metadata = &dotnet_image_of_type(dotnet, type)->metadata;
    write_bindings(&writer, metadata, token_of(TABLE_TYPE_DEF, row_of(dotnet, type)), of_type);
    write_bindings(&writer, metadata, token_of(TABLE_METHOD_DEF, row), of_method);
    const char *text =
        probe->failed ? NULL : arena_text(arena, writer.text.items, writer.text.count);
    buffer_deinit(&writer.text);
    return text;
}
