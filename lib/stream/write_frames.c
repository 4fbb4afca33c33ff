/* The records that the filters write. */
#include "stream/held_locks.h"
#include "stream/variables.h"

static bool same_word(const char *left, const char *right)
{
    return left == right || strcmp(left, right) == 0;
}

/* A stack has a handful of styles, so the search is linear. */
static size_t style_of(struct style_list *styles, const struct frame *frame)
{
    for (size_t i = styles->count; i-- > 0;) {
        const struct frame_style *style = &styles->items[i];
        if (style->flags == frame->flags && style->cfa_register == frame->cfa_register &&
            same_word(style->via, frame->via) && same_word(style->kind, frame->kind)) {
            return i;
        }
    }
    VECTOR_PUSH(styles,
                (struct frame_style){frame->via, frame->kind, frame->flags, frame->cfa_register});
    return styles->count - 1;
}

void pack_frames(struct stream_writer *writer, const struct stack *stack, struct style_list *styles,
                 bool redact)
{
    pack_string(writer, "frames");
    msgpack_pack_bin(PACKER(writer), stack->count * sizeof(struct stored_frame));
    styles->count = 0;
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        /* Code with no frame pointer keeps anything in that register. */
        struct stored_frame stored = stored_frame_convert(
            (struct stored_frame){frame->pc, frame->sp, redact ? 0 : frame->fp,
                                  (uint32_t)frame->cfa_offset, (uint32_t)style_of(styles, frame)});
        buffer_append(&writer->packed, &stored, sizeof(stored));
    }
    pack_list(writer, "styles", styles->count);
    for (size_t i = 0; i < styles->count; i++) {
        pack_fields(writer, style_fields, &styles->items[i], 0);
    }
}

static size_t count_details(const struct stack *stack)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->count; i++) {
        count += stack->frames[i].detail || stack->frames[i].registers;
    }
    return count;
}

static void pack_details(struct stream_writer *writer, const struct stack *stack, size_t count)
{
    pack_list(writer, "details", count);
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->frames[i];
        if (frame->detail || frame->registers) {
            pack_array(writer, frame->registers ? 3 : 2);
            pack_u64(writer, i);
            pack_u64(writer, frame->detail);
        }
        if (frame->registers) {
            pack_registers(writer, frame->registers);
        }
    }
}

static void write_stacks(struct stream_writer *writer, const struct snapshot *snapshot)
{
    struct style_list styles = {0};
    stream_write_marker(writer, RECORD_UNWOUND);
    for (size_t index = 0; index < snapshot->threads.count; index++) {
        const struct stack *stack = &snapshot->threads.items[index].stack;
        if (snapshot->threads.items[index].carried) {
            continue;
        }
        size_t detail_count = snapshot->memory_dropped ? 0 : count_details(stack);
        pack_record_of(writer, RECORD_STACK, detail_count > 0 ? 5 : 4);
        pack_string(writer, "thread");
        pack_u64(writer, index);
        pack_string(writer, "end");
        pack_string(writer, stack->end);
        pack_frames(writer, stack, &styles, snapshot->memory_dropped);
        if (detail_count > 0) {
            pack_details(writer, stack, detail_count);
        }
    }
    VECTOR_DEINIT(&styles);
}

/* Sites are told apart by their pointers: runtimes cache their strings. */
static uint32_t site_number(struct interner *sites, const struct managed_site *site)
{
    return interner_add(sites, (struct bytes){(const uint8_t *)site, MANAGED_SITE_SIZE});
}

void pack_sites(struct stream_writer *writer, const struct interner *sites)
{
    pack_list(writer, "sites", sites->strings.count);
    for (size_t i = 0; i < sites->strings.count; i++) {
        pack_fields(writer, site_fields, sites->strings.items[i].data, 0);
    }
}

void pack_managed_frames(struct stream_writer *writer, const char *key,
                         const struct managed_thread *managed, struct interner *sites, bool redact)
{
    pack_list(writer, key, managed->count);
    for (size_t i = 0; i < managed->count; i++) {
        const struct managed_frame *frame = &managed->frames[i];
        size_t value_count = redact ? 0 : frame->value_count;
        pack_array(writer, 3 + value_count);
        pack_u64(writer, frame->physical);
        pack_u64(writer, frame->flags);
        pack_u64(writer, site_number(sites, &frame->site));
        for (size_t j = 0; j < value_count; j++) {
            pack_fields(writer, value_fields, &frame->values[j], 0);
        }
    }
}

static void pack_managed_thread(struct stream_writer *writer, const struct snapshot *snapshot,
                                size_t index, struct interner *sites)
{
    const struct managed_thread *managed = &snapshot->threads.items[index].managed;
    pack_fields(writer, managed_thread_fields, managed, 3);
    pack_string(writer, "thread");
    pack_u64(writer, index);
    pack_managed_frames(writer, "frames", managed, sites, snapshot->memory_dropped);
    pack_held_locks(writer, managed);
}

static bool has_news(const struct thread *thread)
{
    const struct managed_thread *managed = &thread->managed;
    return !thread->carried && (managed->count > 0 || managed->name || managed->state ||
                                managed->holds || managed->end || managed->wait.kind);
}

static void write_managed(struct stream_writer *writer, const struct snapshot *snapshot)
{
    size_t count = 0;
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        count += has_news(&snapshot->threads.items[i]);
    }
    CLEANUP(interner_deinit) struct interner sites = {0};
    pack_record_of(writer, RECORD_MANAGED, 2);
    pack_list(writer, "threads", count);
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        if (has_news(&snapshot->threads.items[i])) {
            pack_managed_thread(writer, snapshot, i, &sites);
        }
    }
    pack_sites(writer, &sites);
}

static void write_symbols(struct stream_writer *writer, const struct snapshot *snapshot)
{
    bool has_variables = stream_count_variables(snapshot) > 0;
    pack_record_of(writer, RECORD_SYMBOLS, 1U + has_variables);
    if (has_variables) {
        pack_variables(writer, snapshot);
    }
    pack_list(writer, "symbols", snapshot->new_symbols.count);
    for (size_t i = 0; i < snapshot->new_symbols.count; i++) {
        uint64_t address = snapshot->new_symbols.items[i];
        const struct symbol *symbol = snapshot_find_symbol(snapshot, address);
        pack_array(writer, 3);
        pack_u64(writer, address);
        pack_u64(writer, symbol->function_start);
        pack_array(writer, symbol->count);
        for (size_t j = 0; j < symbol->count; j++) {
            pack_fields(writer, source_fields, &symbol->frames[j], 0);
        }
    }
}

void stream_write_stage(struct stream_writer *writer, const struct snapshot *snapshot,
                        enum stage stage)
{
    if (stage == STAGE_UNWIND) {
        write_stacks(writer, snapshot);
    } else if (stage == STAGE_RUNTIME) {
        write_managed(writer, snapshot);
    } else {
        write_symbols(writer, snapshot);
    }
}
