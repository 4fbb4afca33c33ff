#include "runtime/hotspot/describe/slots.h"

#include "runtime/hotspot/describe/values.h"

enum { OPCODE_COUNT = 256, NAME_LIMIT = 64, CODELET_LIMIT = 4 * KIB };

/*
 * The fact "hotspot.opcodes": 256 terminated names. The VM rewrites bytecodes into private ones
 * that differ by release, and each piece of its interpreter is labelled with the one it runs.
 */
static void find_opcodes(struct target *target, UNUSED const struct module *module, void *context,
                         struct buffer *fact)
{
    struct hotspot *vm = context;
    const struct hotspot_layout *layout = &vm->layout;
    struct probe probe = {.memory = target->unrecorded};
    const char *names[OPCODE_COUNT] = {0};
    uint64_t codelet = vm->globals.interpreter.address;
    uint64_t queue = probe_word(&probe, layout->interpreter.queue);
    uint64_t end = codelet + probe_u32(&probe, queue + layout->interpreter.end);
    for (unsigned i = 0; i < CODELET_LIMIT && codelet < end && !probe.failed; i++) {
        uint32_t opcode = probe_u32(&probe, codelet + layout->interpreter.codelet_opcode);
        if (opcode < OPCODE_COUNT) {
            names[opcode] = peek_string(probe.memory, &vm->arena,
                                        codelet + layout->interpreter.codelet_name, NAME_LIMIT);
        }
        codelet += probe_u32(&probe, codelet + layout->interpreter.codelet_size);
    }
    for (size_t i = 0; i < OPCODE_COUNT; i++) {
        buffer_append_string(fact, names[i] ? names[i] : "");
        buffer_append_char(fact, '\0');
    }
}

struct bytes hotspot_opcode_names(struct hotspot *vm)
{
    return target_fact(vm->target, vm->module, "hotspot.opcodes", find_opcodes, vm);
}

static const char *opcode_at(struct hotspot *vm, struct arena *arena, uint64_t address)
{
    uint8_t opcode;
    if (!memory_read(vm->memory, address, &opcode, 1)) {
        return NULL;
    }
    struct cursor names = cursor_over(hotspot_opcode_names(vm), LITTLE_ENDIAN_64);
    const char *name = "";
    for (unsigned i = 0; i <= opcode; i++) {
        name = cursor_string(&names);
    }
    return *name ? arena_string(arena, name) : arena_printf(arena, "%#x", opcode);
}

static struct managed_value word_slot(struct arena *arena, const char *name, uint64_t word)
{
    return (struct managed_value){VALUE_SLOT, name, NULL, arena_printf(arena, "0x%" PRIx64, word)};
}

void hotspot_describe_slots(struct hotspot *vm, const struct java_frame *frame, struct arena *arena,
                            struct managed_frame *described)
{
    const struct java_method *method = frame->method;
    if (target_is_capturing(vm->target)) {
        /* The slots are in the stack copy, and spelling them out would lengthen the pause. */
        memory_touch(vm->memory, method->code + frame->index, method->is_native ? 0 : 1);
        vm->has_interpreted = true;
        return;
    }
    VECTOR(struct managed_value) values = {0};
    for (size_t i = 0; i < described->value_count; i++) {
        VECTOR_PUSH(&values, described->values[i]);
    }
    VECTOR_PUSH(&values, word_slot(arena, "method", method->address));
    if (!method->is_native) {
        uint64_t pointer = method->code + frame->index;
        VECTOR_PUSH(&values, word_slot(arena, "bytecode_pointer", pointer));
        VECTOR_PUSH(&values, (struct managed_value){VALUE_SLOT, "opcode", NULL,
                                                    opcode_at(vm, arena, pointer)});
    }
    struct probe probe = hotspot_probe(vm);
    uint64_t locals = hotspot_pointer_slot(vm, frame->fp, vm->slots->locals);
    for (uint32_t i = 0; i < method->max_locals; i++) {
        uint64_t word = probe_word(&probe, locals - (uint64_t)i * WORD);
        if (probe.failed) {
            break;
        }
        VECTOR_PUSH(&values, word_slot(arena, arena_printf(arena, "local[%u]", i), word));
    }
    uint64_t monitors[FRAME_MONITOR_LIMIT];
    size_t monitor_count = hotspot_monitors(vm, frame, NULL, monitors);
    for (size_t i = 0; i < monitor_count; i++) {
        VECTOR_PUSH(&values, word_slot(arena, arena_printf(arena, "monitor[%zu]", i), monitors[i]));
    }
    VECTOR_PUSH(&values, word_slot(arena, "saved_sp",
                                   hotspot_pointer_slot(vm, frame->fp, vm->slots->sender_sp)));
    described->values = arena_copy(arena, values.items, values.count * sizeof(*values.items));
    described->value_count = values.count;
    VECTOR_DEINIT(&values);
}
