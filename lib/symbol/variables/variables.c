#include "symbol/variables/variables.h"

#include "snapshot/variables.h"
#include "symbol/dwarf/workers.h"
#include "symbol/variables/printer.h"
#include "symbol/variables/source_line.h"
#include "symbol/variables/tail_calls.h"

enum { SOURCE_LINES_PER_THREAD = 3 };

struct thread_encoder {
    struct variable_reader *reader;
    struct buffer *result;
    size_t source_lines;
};

static void put_string(struct buffer *result, const char *text)
{
    buffer_append(result, text, strlen(text) + 1);
}

static void put_variable(struct thread_encoder *encoder, const struct variable_frame *frame,
                         const struct scope_variable *variable)
{
    struct variable_reader *reader = encoder->reader;
    struct value_printer printer = {.reader = reader, .frame = frame, .text = encoder->result};
    buffer_append_char(encoder->result, variable->is_argument ? VALUE_ARGUMENT : VALUE_LOCAL);
    put_string(encoder->result, variable->name);
    put_string(encoder->result, type_name(reader, variable->type));
    printer_append_variable(&printer, location_of_variable(reader, frame, variable));
    buffer_append_char(encoder->result, '\0');
}

static const char *source_line(struct thread_encoder *encoder, const struct variable_frame *frame,
                               size_t level)
{
    const struct symbol *symbol =
        frame->is_tail_call
            ? NULL
            : snapshot_find_symbol(encoder->reader->target.snapshot, frame->address);
    const char *text =
        symbol && level < symbol->count && encoder->source_lines < SOURCE_LINES_PER_THREAD
            ? source_line_of(encoder->reader, frame->function, &symbol->frames[level])
            : NULL;
    encoder->source_lines += text != NULL;
    return text ? text : "";
}

static void put_frame(struct thread_encoder *encoder, const struct variable_frame *frame)
{
    const struct address_scopes *scopes =
        scopes_at(encoder->reader, frame->function, frame->address);
    fact_append_u64(encoder->result, frame->physical);
    fact_append_u64(encoder->result, frame->frame.pc);
    buffer_append_char(encoder->result, (char)frame->is_tail_call);
    buffer_append_char(encoder->result, (char)(frame->address == frame->frame.pc));
    fact_append_u64(encoder->result, scopes->count);
    for (size_t level = 0; level < scopes->count; level++) {
        const struct scope_call *call = &scopes->calls[scopes->count - 1 - level];
        put_string(encoder->result, source_line(encoder, frame, level));
        fact_append_u64(encoder->result, call->count);
        for (size_t i = 0; i < call->count; i++) {
            put_variable(encoder, frame, &call->variables[i]);
        }
    }
}

void variables_encode_thread(struct variable_reader *reader, struct buffer *result)
{
    struct thread_encoder encoder = {reader, result, 0};
    struct variable_frames physical = {0};
    struct variable_frames all = {0};
    arena_reset(&reader->scratch);
    map_clear(&reader->pointees);
    frames_recover(reader, &physical);
    tail_calls_restore(reader, &physical, &all);
    for (size_t i = all.count; i-- > 0;) {
        if (all.items[i].function) {
            put_frame(&encoder, &all.items[i]);
        }
    }
    VECTOR_DEINIT(&physical);
    VECTOR_DEINIT(&all);
}

static size_t take_count(struct cursor *result)
{
    uint64_t count = cursor_u64(result);
    return min_u64(count, cursor_left(result));
}

static struct native_call take_call(struct cursor *result, struct arena *arena)
{
    const char *source = cursor_string(result);
    struct native_call call = {.source = *source ? source : NULL,
                               .value_count = take_count(result)};
    struct managed_value *values = ARENA_NEW(arena, struct managed_value, call.value_count);
    for (size_t i = 0; i < call.value_count; i++) {
        values[i].role = cursor_u8(result) == VALUE_ARGUMENT ? VALUE_ARGUMENT : VALUE_LOCAL;
        values[i].name = cursor_string(result);
        values[i].type = cursor_string(result);
        values[i].value = cursor_string(result);
    }
    call.values = values;
    return call;
}

void variables_decode_thread(struct bytes bytes, struct arena *arena, struct thread *thread)
{
    VECTOR(struct native_frame) frames = {0};
    for (struct cursor result = cursor_over(bytes, LITTLE_ENDIAN_64); cursor_more(&result);) {
        struct native_frame frame = {.physical = cursor_u64(&result)};
        frame.pc = cursor_u64(&result);
        frame.is_tail_call = cursor_u8(&result);
        frame.is_exact = cursor_u8(&result);
        frame.count = take_count(&result);
        frame.calls = ARENA_NEW(arena, struct native_call, frame.count);
        for (size_t i = 0; i < frame.count; i++) {
            frame.calls[i] = take_call(&result, arena);
        }
        VECTOR_PUSH(&frames, frame);
    }
    thread->native = (struct native_frames){
        arena_copy(arena, frames.items, frames.count * sizeof(*frames.items)), frames.count};
    VECTOR_DEINIT(&frames);
}

static void read_thread(void *context, size_t job, struct buffer *result)
{
    struct variable_reader *reader = context;
    reader->thread = &reader->target.snapshot->threads.items[job];
    if (!reader->thread->carried) {
        variables_encode_thread(reader, result);
    }
}

static void collect_thread(void *context, size_t job, struct bytes result)
{
    struct snapshot *snapshot = ((struct variable_reader *)context)->target.snapshot;
    if (!snapshot->threads.items[job].carried) {
        variables_decode_thread(result, &snapshot->arena, &snapshot->threads.items[job]);
    }
}

static void report_failures(void *context, const struct jobs *jobs, const struct error *failure)
{
    struct notices *notices = ((struct variable_reader *)context)->target.notices;
    if (failure) {
        notices_add(notices, "cannot read variables: %s", failure->message);
        notices->finding = true;
    } else if (jobs->finished < jobs->count) {
        notices_add(notices, "some variables are missing: cannot read all of their DWARF");
    }
}

/* Returns whether any module has DWARF. */
static bool check_modules(const struct variable_reader *reader)
{
    bool has_dwarf = false;
    bool has_runtime = snapshot_has_managed_frames(reader->target.snapshot);
    for (size_t i = 0; i < reader->stack_module_count; i++) {
        const struct variable_module *module = reader->module_list.items[i];
        has_dwarf |= module->dwarf.file != NULL;
        if (!module->dwarf.file && (module->module->flags & MODULE_MAIN) && !has_runtime) {
            notices_add(reader->target.notices,
                        "no variables for %s: build it with -g, or try --debug-dir",
                        module->module->path);
        }
    }
    return has_dwarf;
}

void variables_add(struct session *session, struct snapshot *snapshot)
{
    if (snapshot->memory_dropped) {
        notices_add(session->options.notices, "variables are missing: the memory was dropped");
    }
    if (snapshot->memory_dropped || !snapshot->arch) {
        return;
    }
    struct variable_reader *reader = allocate_zeroed(1, sizeof(*reader));
    variable_reader_init(reader, session, snapshot);
    struct job_queue queue = {0};
    struct jobs jobs = {.count = check_modules(reader) ? snapshot->threads.count : 0,
                        .run = read_thread,
                        .collect = collect_thread,
                        .finish = report_failures,
                        .context = reader,
                        .results = &snapshot->arena};
    VECTOR_PUSH(&queue, jobs);
    workers_run(&queue);
    variable_reader_deinit(reader);
    free(reader);
}
