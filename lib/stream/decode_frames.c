/* Decodes the records that the filters write. */
#include "stream/unpack.h"

/* Far more than the few dozen that can occur; writing a stack searches them for each frame. */
enum { STYLE_LIMIT = 1024 };

static bool within_frame_limit(struct decoder *decoder, msgpack_object_array frames)
{
    if (frames.size > STREAM_FRAME_LIMIT) {
        unpack_fail(decoder, "a stack is over the limit of 2,097,152 frames");
    }
    return !decoder->problem;
}

static void decode_frame(struct decoder *decoder, msgpack_object_array items,
                         const struct frame_style *styles, size_t style_count, struct frame *frame)
{
    uint64_t style = unpack_u64(decoder, unpack_item(items, FRAME_ITEM_STYLE));
    if (style >= style_count) {
        unpack_fail(decoder, "a frame refers to a style that its stack lacks");
        return;
    }
    *frame = (struct frame){
        .pc = unpack_u64(decoder, unpack_item(items, FRAME_ITEM_PC)),
        .sp = unpack_u64(decoder, unpack_item(items, FRAME_ITEM_SP)),
        .fp = unpack_u64(decoder, unpack_item(items, FRAME_ITEM_FP)),
        .via = styles[style].via,
        .kind = styles[style].kind,
        .flags = (uint8_t)styles[style].flags,
        .cfa_register = (uint8_t)styles[style].cfa_register,
        .cfa_offset = (int32_t)unpack_i64(decoder, unpack_item(items, FRAME_ITEM_CFA_OFFSET)),
        .detail = unpack_u64(decoder, unpack_item(items, FRAME_ITEM_DETAIL)),
    };
    if (items.size > FRAME_ITEM_REGISTERS) {
        struct registers *registers = ARENA_NEW(&decoder->snapshot->arena, struct registers, 1);
        unpack_registers(decoder, &items.ptr[FRAME_ITEM_REGISTERS], registers);
        frame->registers = registers;
    }
}

void decode_stack(struct decoder *decoder, const msgpack_object *body)
{
    struct thread *thread = unpack_thread(decoder, unpack_key(decoder, body, "thread"));
    msgpack_object_array style_maps = unpack_list(decoder, body, "styles");
    msgpack_object_array frames = unpack_list(decoder, body, "frames");
    if (style_maps.size > STYLE_LIMIT ||
        (thread && (thread->stack.end || thread->managed.count > 0))) {
        unpack_fail(decoder, "a stack is repeated, out of order, or has too many styles");
    }
    if (!within_frame_limit(decoder, frames) || !thread) {
        return;
    }
    struct frame_style styles[STYLE_LIMIT];
    for (size_t i = 0; i < style_maps.size; i++) {
        unpack_fields(decoder, &style_maps.ptr[i], style_fields, &styles[i]);
        unpack_require(decoder, styles[i].via);
        unpack_require(decoder, styles[i].kind);
    }
    thread->stack = (struct stack){
        .frames = arena_allocate(&decoder->snapshot->arena, frames.size * sizeof(struct frame)),
        .count = frames.size,
        .end = unpack_string(decoder, unpack_key(decoder, body, "end")),
    };
    unpack_require(decoder, thread->stack.end);
    for (size_t i = 0; i < frames.size; i++) {
        decode_frame(decoder, unpack_array(decoder, &frames.ptr[i]), styles, style_maps.size,
                     &thread->stack.frames[i]);
    }
}

static void decode_values(struct decoder *decoder, msgpack_object_array items, size_t first,
                          struct managed_frame *frame)
{
    frame->value_count = items.size - first;
    struct managed_value *values =
        ARENA_NEW(&decoder->snapshot->arena, struct managed_value, frame->value_count);
    for (size_t i = 0; i < frame->value_count; i++) {
        unpack_fields(decoder, &items.ptr[first + i], value_fields, &values[i]);
        unpack_require(decoder, values[i].name);
        values[i].role = (uint32_t)values[i].role > VALUE_SLOT ? VALUE_LOCAL : values[i].role;
    }
    frame->values = values;
}

static void decode_managed_thread(struct decoder *decoder, const msgpack_object *map,
                                  const struct managed_site *sites, size_t site_count)
{
    struct thread *thread = unpack_thread(decoder, unpack_key(decoder, map, "thread"));
    msgpack_object_array frames = unpack_list(decoder, map, "frames");
    if (!within_frame_limit(decoder, frames) || !thread) {
        return;
    }
    struct managed_thread *managed = &thread->managed;
    unpack_fields(decoder, map, managed_thread_fields, managed);
    managed->frames = ARENA_NEW(&decoder->snapshot->arena, struct managed_frame, frames.size);
    managed->count = frames.size;
    for (size_t i = 0; i < frames.size; i++) {
        msgpack_object_array items = unpack_array(decoder, &frames.ptr[i]);
        struct managed_frame *frame = &managed->frames[i];
        frame->physical = unpack_u64(decoder, unpack_item(items, 0));
        frame->flags = (unsigned)unpack_u64(decoder, unpack_item(items, 1));
        uint64_t site = unpack_u64(decoder, unpack_item(items, 2));
        if (site >= site_count || frame->physical > thread->stack.count ||
            (i > 0 && frame->physical < frame[-1].physical)) {
            unpack_fail(decoder, "a managed frame is out of place");
            return;
        }
        frame->site = sites[site];
        if (items.size > 3) {
            decode_values(decoder, items, 3, frame);
        }
    }
}

void decode_managed(struct decoder *decoder, const msgpack_object *body)
{
    msgpack_object_array site_maps = unpack_list(decoder, body, "sites");
    VECTOR(struct managed_site) sites = {0};
    for (size_t i = 0; i < site_maps.size && !decoder->problem; i++) {
        struct managed_site site;
        unpack_fields(decoder, &site_maps.ptr[i], site_fields, &site);
        unpack_require(decoder, site.kind);
        VECTOR_PUSH(&sites, site);
    }
    msgpack_object_array threads = unpack_list(decoder, body, "threads");
    for (size_t i = 0; i < threads.size && !decoder->problem; i++) {
        decode_managed_thread(decoder, &threads.ptr[i], sites.items, sites.count);
    }
    VECTOR_DEINIT(&sites);
}

void decode_symbols(struct decoder *decoder, const msgpack_object *body)
{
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
