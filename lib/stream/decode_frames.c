/* Decodes the records that the filters write. */
#include "stream/held_locks.h"
#include "stream/variables.h"

/* Far more than the few dozen that can occur; writing a stack searches them for each frame. */
enum { STYLE_LIMIT = 1024 };

static bool within_frame_limit(struct decoder *decoder, size_t count)
{
    if (count > STACK_FRAME_LIMIT) {
        unpack_fail(decoder, "a stack is over the limit of 2,097,152 frames");
    }
    return !decoder->problem;
}

static void decode_frames(struct decoder *decoder, const uint8_t *data,
                          msgpack_object_array style_maps, struct stack *stack)
{
    struct frame_style styles[STYLE_LIMIT];
    for (size_t i = 0; i < style_maps.size; i++) {
        unpack_fields(decoder, &style_maps.ptr[i], style_fields, &styles[i]);
        unpack_require(decoder, styles[i].via);
        unpack_require(decoder, styles[i].kind);
    }
    for (size_t i = 0; i < stack->count; i++) {
        struct stored_frame stored;
        memcpy(&stored, data + i * sizeof(stored), sizeof(stored));
        stored = stored_frame_convert(stored);
        if (stored.style >= style_maps.size) {
            unpack_fail(decoder, "a frame refers to a style that its stack lacks");
            return;
        }
        const struct frame_style *style = &styles[stored.style];
        stack->frames[i] = (struct frame){
            .pc = stored.pc,
            .sp = stored.sp,
            .fp = stored.fp,
            .via = style->via,
            .kind = style->kind,
            .flags = (uint8_t)style->flags,
            .cfa_register = (uint8_t)style->cfa_register,
            .cfa_offset = (int32_t)stored.cfa_offset,
        };
    }
}

static void decode_details(struct decoder *decoder, msgpack_object_array details,
                           struct stack *stack)
{
    for (size_t i = 0; i < details.size; i++) {
        msgpack_object_array items = unpack_array(decoder, &details.ptr[i]);
        uint64_t index = unpack_u64(decoder, unpack_item(items, 0));
        if (index >= stack->count) {
            unpack_fail(decoder, "a detail refers to a frame that its stack lacks");
            return;
        }
        stack->frames[index].detail = unpack_u64(decoder, unpack_item(items, 1));
        if (items.size > 2) {
            struct registers *registers = ARENA_NEW(&decoder->snapshot->arena, struct registers, 1);
            unpack_registers(decoder, &items.ptr[2], registers);
            stack->frames[index].registers = registers;
        }
    }
}

void unpack_stack(struct decoder *decoder, const msgpack_object *map, struct stack *stack)
{
    msgpack_object_array styles = unpack_list(decoder, map, "styles");
    struct bytes frames = unpack_bytes(decoder, unpack_key(decoder, map, "frames"));
    size_t count = frames.size / sizeof(struct stored_frame);
    if (styles.size > STYLE_LIMIT || frames.size % sizeof(struct stored_frame) != 0) {
        unpack_fail(decoder, "a stack is malformed");
    }
    if (!within_frame_limit(decoder, count)) {
        return;
    }
    *stack = (struct stack){
        .frames = arena_allocate(&decoder->snapshot->arena, count * sizeof(struct frame)),
        .count = count,
        .end = unpack_string(decoder, unpack_key(decoder, map, "end")),
    };
    unpack_require(decoder, stack->end);
    decode_frames(decoder, frames.data, styles, stack);
    decode_details(decoder, unpack_list(decoder, map, "details"), stack);
}

void decode_stack(struct decoder *decoder, const msgpack_object *body)
{
    struct thread *thread = unpack_thread(decoder, unpack_key(decoder, body, "thread"));
    if (thread && (thread->stack.end || thread->managed.count > 0)) {
        unpack_fail(decoder, "a stack is repeated or out of order");
    } else if (thread) {
        unpack_stack(decoder, body, &thread->stack);
    }
}

const struct managed_value *unpack_values(struct decoder *decoder, msgpack_object_array items,
                                          size_t first, size_t *count)
{
    *count = items.size - min_u64(items.size, first);
    struct managed_value *values =
        ARENA_NEW(&decoder->snapshot->arena, struct managed_value, *count);
    for (size_t i = 0; i < *count; i++) {
        unpack_fields(decoder, &items.ptr[first + i], value_fields, &values[i]);
        unpack_require(decoder, values[i].name);
        values[i].role = (uint32_t)values[i].role > VALUE_SLOT ? VALUE_LOCAL : values[i].role;
    }
    return values;
}

void unpack_managed_frames(struct decoder *decoder, msgpack_object_array frames,
                           const struct site_list *sites, struct thread *thread)
{
    if (!within_frame_limit(decoder, frames.size)) {
        return;
    }
    struct managed_thread *managed = &thread->managed;
    managed->frames = ARENA_NEW(&decoder->snapshot->arena, struct managed_frame, frames.size);
    managed->count = frames.size;
    for (size_t i = 0; i < frames.size; i++) {
        msgpack_object_array items = unpack_array(decoder, &frames.ptr[i]);
        struct managed_frame *frame = &managed->frames[i];
        frame->physical = unpack_u64(decoder, unpack_item(items, 0));
        frame->flags = (unsigned)unpack_u64(decoder, unpack_item(items, 1));
        uint64_t site = unpack_u64(decoder, unpack_item(items, 2));
        if (site >= sites->count || frame->physical > thread->stack.count ||
            (i > 0 && frame->physical < frame[-1].physical)) {
            unpack_fail(decoder, "a managed frame is out of place");
            return;
        }
        frame->site = sites->items[site];
        if (items.size > 3) {
            frame->values = unpack_values(decoder, items, 3, &frame->value_count);
        }
    }
}

struct site_list unpack_sites(struct decoder *decoder, const msgpack_object *map)
{
    msgpack_object_array site_maps = unpack_list(decoder, map, "sites");
    struct site_list sites = {0};
    for (size_t i = 0; i < site_maps.size && !decoder->problem; i++) {
        struct managed_site site;
        unpack_fields(decoder, &site_maps.ptr[i], site_fields, &site);
        unpack_require(decoder, site.kind);
        VECTOR_PUSH(&sites, site);
    }
    return sites;
}

void decode_managed(struct decoder *decoder, const msgpack_object *body)
{
    struct site_list sites = unpack_sites(decoder, body);
    msgpack_object_array threads = unpack_list(decoder, body, "threads");
    for (size_t i = 0; i < threads.size && !decoder->problem; i++) {
        const msgpack_object *map = &threads.ptr[i];
        struct thread *thread = unpack_thread(decoder, unpack_key(decoder, map, "thread"));
        if (thread) {
            unpack_fields(decoder, map, managed_thread_fields, &thread->managed);
            unpack_managed_frames(decoder, unpack_list(decoder, map, "frames"), &sites, thread);
            unpack_held_locks(decoder, map, &thread->managed);
        }
    }
    VECTOR_DEINIT(&sites);
}

void decode_symbols(struct decoder *decoder, const msgpack_object *body)
{
    unpack_variables(decoder, body);
    msgpack_object_array symbols = unpack_list(decoder, body, "symbols");
    for (size_t i = 0; i < symbols.size && !decoder->problem; i++) {
        msgpack_object_array items = unpack_array(decoder, &symbols.ptr[i]);
        msgpack_object_array chain = unpack_array(decoder, unpack_item(items, 2));
        struct source_frame *frames =
            ARENA_NEW(&decoder->snapshot->arena, struct source_frame, chain.size);
        for (size_t j = 0; j < chain.size; j++) {
            unpack_fields(decoder, &chain.ptr[j], source_fields, &frames[j]);
        }
        struct symbol symbol = {frames, chain.size, unpack_u64(decoder, unpack_item(items, 1))};
        snapshot_add_symbol(decoder->snapshot, unpack_u64(decoder, unpack_item(items, 0)), symbol);
    }
}
