#include "runtime/hotspot/describe/values.h"

#include "runtime/hotspot/heap/objects.h"

/* code/debugInfo.cpp, JDK 8 to 25: how a compiler describes a value. */
enum { CODE_LOCATION, CODE_INT, CODE_OBJECT, CODE_LONG, CODE_DOUBLE, CODE_REMOVED_OBJECT = 6 };

/* code/location.hpp, JDK 8 to 25. An offset counts half words from sp. */
enum { TYPE_MASK = 0xf, IN_REGISTER = 0x10, OFFSET_SHIFT = 5, HALF_WORD = 4 };
enum { TYPE_INVALID, TYPE_NORMAL, TYPE_REFERENCE, TYPE_INT_IN_LONG, TYPE_LONG, TYPE_DOUBLE = 6 };

/* A BasicObjectLock (runtime/basicLock.hpp). */
enum { MONITOR_SIZE = 2 * WORD, MONITOR_OBJECT = WORD };

/* A description of a value, not yet looked up in a frame. */
struct value_description {
    uint32_t code;
    uint64_t operand;
};

static uint32_t reverse_bits(uint32_t value)
{
    uint32_t reversed = 0;
    for (unsigned i = 0; i < 32; i++, value >>= 1) {
        reversed = reversed << 1 | (value & 1);
    }
    return reversed;
}

/* An object that the compiler did not allocate is described elsewhere, and only named here. */
static struct value_description next_description(struct hotspot *vm, struct probe *probe,
                                                 uint64_t *at)
{
    struct value_description value = {.code = hotspot_unsigned5(vm, probe, at)};
    uint32_t first = hotspot_unsigned5(vm, probe, at);
    if (value.code == CODE_INT) {
        value.operand = zigzag_decode(first);
    } else if (value.code == CODE_LONG) {
        value.operand =
            (uint64_t)zigzag_decode(hotspot_unsigned5(vm, probe, at)) << 32 | zigzag_decode(first);
    } else if (value.code == CODE_DOUBLE) {
        value.operand =
            (uint64_t)reverse_bits(first) << 32 | reverse_bits(hotspot_unsigned5(vm, probe, at));
    } else {
        value.operand = first;
        probe->failed |= value.code != CODE_LOCATION && value.code != CODE_OBJECT &&
                         value.code != CODE_REMOVED_OBJECT;
    }
    return value;
}

static struct java_value reference_value(const struct hotspot *vm, uint64_t word, bool narrow)
{
    return (struct java_value){JAVA_VALUE_REFERENCE,
                               narrow ? hotspot_decompress(vm, (uint32_t)word) : word};
}

static struct java_value value_at(struct hotspot *vm, const struct java_frame *frame,
                                  uint64_t location)
{
    uint64_t type = location & TYPE_MASK;
    bool narrow = type == vm->layout.location.narrow_reference ||
                  (type == TYPE_REFERENCE && frame->compressed);
    size_t size = narrow || type == TYPE_NORMAL ? HALF_WORD : WORD;
    if (type == TYPE_INVALID) {
        return (struct java_value){JAVA_VALUE_GONE, 0};
    }
    /* A call keeps no register for its caller but the frame pointer. */
    struct probe probe = hotspot_probe(vm);
    uint64_t word = frame->fp;
    if (!(location & IN_REGISTER)) {
        word = probe_unsigned(&probe, frame->sp + (location >> OFFSET_SHIFT) * HALF_WORD, size);
    } else if (location >> OFFSET_SHIFT != vm->machine->fp_location || !frame->has_fp) {
        probe.failed = true;
    } else if (frame->saved_fp) {
        word = probe_unsigned(&probe, frame->saved_fp, size);
    }
    if (!probe.failed && (narrow || type == TYPE_REFERENCE)) {
        return reference_value(vm, word, narrow);
    }
    bool is_plain = type <= TYPE_LONG || type == TYPE_DOUBLE;
    return (struct java_value){!probe.failed && is_plain ? JAVA_VALUE_BITS : JAVA_VALUE_UNKNOWN,
                               word};
}

static struct java_value look_up(struct hotspot *vm, const struct java_frame *frame,
                                 struct value_description value)
{
    uint64_t word = 0;
    switch (value.code) {
    case CODE_LOCATION:
        return value_at(vm, frame, value.operand);
    case CODE_OBJECT: /* numbered from 1; zero is null */
        return value.operand == 0 ||
                       memory_read_word(vm->memory,
                                        frame->blob->objects + (value.operand - 1) * WORD, &word)
                   ? reference_value(vm, word, false)
                   : (struct java_value){JAVA_VALUE_UNKNOWN, 0};
    case CODE_REMOVED_OBJECT:
        return (struct java_value){JAVA_VALUE_GONE, 0};
    default:
        return (struct java_value){JAVA_VALUE_BITS, value.operand};
    }
}

static struct java_value compiled_local(struct hotspot *vm, const struct java_frame *frame,
                                        const struct java_scope *scope, uint32_t slot)
{
    struct probe probe = {vm->memory, .failed = !scope->locals || frame->interrupted};
    uint64_t at = frame->blob->scopes + scope->locals;
    probe.failed |= slot >= hotspot_unsigned5(vm, &probe, &at);
    struct value_description value = {0};
    for (uint32_t i = 0; i <= slot && !probe.failed; i++) {
        value = next_description(vm, &probe, &at);
    }
    return probe.failed ? (struct java_value){JAVA_VALUE_UNKNOWN, 0} : look_up(vm, frame, value);
}

struct java_value hotspot_local(struct hotspot *vm, const struct java_frame *frame,
                                const struct java_scope *scope, uint32_t slot, char type)
{
    /* A long or a double takes two slots, and lies whole in the second. */
    slot += type == 'J' || type == 'D';
    if (frame->type != JAVA_FRAME_INTERPRETED) {
        return compiled_local(vm, frame, scope, slot);
    }
    uint64_t locals = hotspot_pointer_slot(vm, frame->fp, vm->slots->locals);
    uint64_t word;
    if (!memory_read_word(vm->memory, locals - (uint64_t)slot * WORD, &word)) {
        return (struct java_value){JAVA_VALUE_UNKNOWN, 0};
    }
    return type == 'L' || type == '[' ? reference_value(vm, word, frame->compressed)
                                      : (struct java_value){JAVA_VALUE_BITS, word};
}

/* They lie below the frame's fixed slots. One that has been left is null. */
static size_t interpreted_monitors(struct hotspot *vm, const struct java_frame *frame,
                                   uint64_t *references)
{
    uint64_t newest = hotspot_pointer_slot(vm, frame->fp, vm->slots->monitors);
    uint64_t monitor = hotspot_slot_address(frame->fp, vm->slots->monitors) - MONITOR_SIZE;
    size_t count = 0;
    for (unsigned i = 0; i < FRAME_MONITOR_LIMIT && newest && monitor >= newest;
         i++, monitor -= MONITOR_SIZE) {
        uint64_t word = hotspot_word(vm, monitor + MONITOR_OBJECT);
        references[count] = reference_value(vm, word, frame->compressed).bits;
        count += references[count] != 0;
    }
    return count;
}

/* Each is the place of a lock record, the object, and a byte that says if the lock was removed. */
static size_t compiled_monitors(struct hotspot *vm, const struct java_frame *frame,
                                const struct java_scope *scope, uint64_t *references)
{
    struct probe probe = hotspot_probe(vm);
    uint64_t at = frame->blob->scopes + scope->monitors;
    uint64_t listed = min_u64(hotspot_unsigned5(vm, &probe, &at), FRAME_MONITOR_LIMIT);
    size_t count = 0;
    for (uint64_t i = 0; i < listed && !probe.failed; i++) {
        hotspot_unsigned5(vm, &probe, &at);
        struct value_description owner = next_description(vm, &probe, &at);
        if (!probe_unsigned(&probe, at++, 1) && !probe.failed) {
            struct java_value value = look_up(vm, frame, owner);
            references[count] = value.bits;
            count += value.kind == JAVA_VALUE_REFERENCE && value.bits != 0;
        }
    }
    return count;
}

size_t hotspot_monitors(struct hotspot *vm, const struct java_frame *frame,
                        const struct java_scope *scope, uint64_t references[FRAME_MONITOR_LIMIT])
{
    if (frame->type == JAVA_FRAME_INTERPRETED) {
        return interpreted_monitors(vm, frame, references);
    }
    return scope->monitors && !frame->interrupted ? compiled_monitors(vm, frame, scope, references)
                                                  : 0;
}
