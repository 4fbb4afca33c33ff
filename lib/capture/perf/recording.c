#include "capture/perf/recording.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/modules.h"
#include "capture/perf/kernel.h"
#include "capture/perf/order.h"
#include "capture/perf/process_table.h"
#include "capture/perf/walk.h"

#include <sys/utsname.h>

/* Linux's MAP_SHARED, and PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER. */
enum { MAPS_SHARED = 1, SYMBOL_IS_GONE = 1 };

struct recording {
    struct run *run;
    struct perf_reader reader;
    struct perf_order order;
    struct mapped_files files;
    struct recorded_kernel kernel;
    struct batch_writer batch;
    struct process_table table;
    const struct arch *machine;
    const struct perf_event *event; /* the one whose samples are shown */
    uint64_t shown_count, lost_count;
};

static struct task_ids read_ids(struct cursor *body)
{
    uint32_t pid = cursor_u32(body);
    return (struct task_ids){pid, cursor_u32(body)};
}

static struct file_identity read_identity(struct cursor *body, bool has_build_id)
{
    struct file_identity identity = {0};
    if (has_build_id) {
        uint8_t size = cursor_u8(body);
        cursor_skip(body, sizeof(uint32_t) - sizeof(size));
        identity.build_id = cursor_bytes(body, PERF_BUILD_ID_LIMIT);
        identity.build_id.size = min_u64(identity.build_id.size, size);
    } else {
        identity.major = cursor_u32(body);
        identity.minor = cursor_u32(body);
        identity.inode = cursor_u64(body);
        cursor_u64(body); /* the inode's generation */
    }
    return identity;
}

static bool take_mapping(struct recording *recording, const struct perf_record *record)
{
    struct cursor body = record->body;
    struct task_ids ids = read_ids(&body);
    struct mapping mapping = {.start = cursor_u64(&body)};
    uint64_t size = cursor_u64(&body);
    mapping.end = mapping.start + size;
    mapping.file_offset = cursor_u64(&body);
    mapping.flags = record->misc & PERF_MISC_MMAP_DATA ? 0 : MAPPING_READ | MAPPING_EXECUTE;
    struct file_identity identity = {0};
    if (record->kind == PERF_KIND_MMAP2) {
        identity = read_identity(&body, record->misc & PERF_MISC_MMAP_BUILD_ID);
        cursor_u32(&body); /* its protection */
        mapping.flags |= cursor_u32(&body) & MAPS_SHARED ? MAPPING_SHARED : 0;
    }
    const char *path = cursor_string(&body);
    unsigned mode = record->misc & PERF_MODE_MASK;
    if (!body.failed && mode == PERF_MODE_KERNEL) {
        recorded_kernel_map(&recording->kernel, (struct extent){mapping.start, size},
                            mapping.file_offset, path, identity.build_id);
    } else if (!body.failed && mode == PERF_MODE_USER && mapping.end > mapping.start) {
        bool is_vdso = strcmp(path, VDSO_PATH) == 0;
        /* perf inject --jit makes a file of each method, and calls its mapping shared. */
        bool is_injected = text_starts_with(text_base_name(path), "jitted-");
        if ((mapping.flags & MAPPING_EXECUTE) &&
            (is_vdso || is_injected || !modules_may_be_generated(path, mapping.flags))) {
            mapping.path = mapped_files_add(&recording->files, path, identity)->path;
            mapping.file_offset = is_vdso ? 0 : mapping.file_offset;
        }
        process_table_map(&recording->table, ids, &mapping);
    }
    return !body.failed;
}

static bool take_name(struct recording *recording, const struct perf_record *record)
{
    struct cursor body = record->body;
    struct task_ids ids = read_ids(&body);
    if (record->misc & PERF_MISC_COMM_EXEC) {
        process_table_exec(&recording->table, ids, record->time);
    }
    process_table_rename(&recording->table, ids, cursor_string(&body));
    return !body.failed;
}

static bool take_fork_or_exit(struct recording *recording, const struct perf_record *record)
{
    struct cursor body = record->body;
    struct task_ids pids = read_ids(&body); /* its own, and its parent's */
    struct task_ids tids = read_ids(&body);
    struct task_ids own = {pids.pid, tids.pid};
    uint64_t time = cursor_u64(&body);
    if (record->kind == PERF_KIND_EXIT) {
        process_table_exit(&recording->table, own);
    } else {
        process_table_fork(&recording->table, own, (struct task_ids){pids.tid, tids.tid},
                           !(record->misc & PERF_MISC_FORK_EXEC), time);
    }
    return !body.failed;
}

static bool take_kernel_symbol(struct recording *recording, const struct perf_record *record)
{
    struct cursor body = record->body;
    struct extent extent = {.address = cursor_u64(&body)};
    extent.size = cursor_u32(&body);
    cursor_u16(&body); /* its type */
    if (!(cursor_u16(&body) & SYMBOL_IS_GONE)) {
        recorded_kernel_add_function(&recording->kernel, extent, cursor_string(&body));
    }
    return !body.failed;
}

static bool take_loss(struct recording *recording, const struct perf_record *record)
{
    struct cursor body = cursor_at(record->body, sizeof(uint64_t));
    recording->lost_count += cursor_u64(&body);
    return !body.failed;
}

static bool take_sample(struct recording *recording, const struct perf_record *record)
{
    const struct perf_event *event = perf_header_event_of(&recording->reader.header, record);
    struct perf_sample sample;
    if (!perf_sample_parse(record->body, event, &sample)) {
        return false;
    }
    if (!snapshot_options_want_thread(recording->run->options, sample.tid)) {
        return true;
    }
    if (recording->shown_count++ == 0 && !sample.chain.is_present && !sample.has_stack) {
        notices_add(&recording->run->notices,
                    "%s has no callers: record with --call-graph dwarf, or with -g",
                    recording->reader.input->name);
    }
    const struct recorded_thread *thread =
        process_table_thread(&recording->table, (struct task_ids){sample.pid, sample.tid});
    struct recorded_process *process = thread->process;
    unsigned mode = record->misc & PERF_MODE_MASK;
    size_t used = process->frames.used;
    struct walked_sample walked = {
        .tid = sample.tid,
        .name = thread->name,
        .command = process->command,
        .time = sample.time,
        .period = sample.period,
        .event = recording->event,
        .kernel = recorded_kernel_stack(&recording->kernel, &sample, mode, &process->frames),
    };
    walked.stack = perf_walk_sample(&process->space, recording->machine, event, &sample,
                                    mode == PERF_MODE_USER, &process->frames);
    /* With no frames after it, the stack's own end says so. */
    walked.kernel.is_cut &= walked.stack.count > 0;
    process_table_add_sample(&recording->table, process, &walked, process->frames.used - used);
    return true;
}

/* Each is false for a record that is too short. */
static bool (*const takers[])(struct recording *, const struct perf_record *) = {
    [PERF_KIND_MMAP] = take_mapping,      [PERF_KIND_MMAP2] = take_mapping,
    [PERF_KIND_COMM] = take_name,         [PERF_KIND_FORK] = take_fork_or_exit,
    [PERF_KIND_EXIT] = take_fork_or_exit, [PERF_KIND_LOST] = take_loss,
    [PERF_KIND_SAMPLE] = take_sample,     [PERF_KIND_KSYMBOL] = take_kernel_symbol,
};

static bool take_record(void *context, const struct perf_record *record, struct error *error)
{
    struct recording *recording = context;
    return takers[record->kind](recording, record)
               ? !recording->batch.has_failed
               : perf_reader_damaged(&recording->reader, record->offset,
                                     "a record is too short for what it holds", error);
}

static bool choose_machine(struct recording *recording, struct error *error)
{
    /* One that lost its end was most likely made here. Each program's file says for itself. */
    struct utsname host = {0};
    const char *name = recording->reader.header.machine;
    name = name || uname(&host) != 0 ? name : host.machine;
    name = !name                                          ? "unknown"
           : name[0] == 'i' && text_ends_with(name, "86") ? "i386"
           : strcmp(name, "arm64") == 0                   ? "aarch64"
                                                          : name;
    recording->machine = arch_by_name(name);
    return recording->machine ||
           error_set(error, "cannot read %s: its architecture, %s, is not supported",
                     recording->reader.input->name, name);
}

static void append_event_name(struct buffer *list, const struct perf_event *event)
{
    buffer_append_string(list, list->count > 0 ? ", " : "");
    buffer_append_string(list, event->name);
}

/* Its modifiers, as in cycles:u, may be left out. */
static bool has_name(const struct perf_event *event, const char *name)
{
    return text_starts_with(event->name, name) && strchr(":/", event->name[strlen(name)]);
}

static bool choose_event(struct recording *recording, struct error *error)
{
    const struct perf_header *header = &recording->reader.header;
    const char *wanted = recording->run->options->event;
    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (size_t i = 0; i < header->events.count; i++) {
        const struct perf_event *event = header->events.items[i];
        if (!perf_event_is_dummy(event)) {
            bool is_first = !recording->event && (!wanted || has_name(event, wanted));
            recording->event =
                is_first || text_equal(event->name, wanted) ? event : recording->event;
            append_event_name(&names, event);
        }
    }
    if (!recording->event && names.count > 0) {
        return error_set(error, "%s has no event %s: it has %s", recording->reader.input->name,
                         wanted, buffer_string(&names));
    }
    return recording->event ||
           error_set(error, "cannot read %s: it describes no event that has samples",
                     recording->reader.input->name);
}

/* A pipe has described itself by the time of the kernel's first record. */
static bool begin_records(struct recording *recording, struct error *error)
{
    const struct perf_header *header = &recording->reader.header;
    /* Unless perf record was given a clock, the last sample is taken to be as old as the file. */
    uint64_t modified = recording->reader.input->modified;
    recording->batch.clock_offset = header->clock_offset ? header->clock_offset
                                    : modified && header->last_sample_time
                                        ? modified - header->last_sample_time
                                        : 0;
    return choose_machine(recording, error) && choose_event(recording, error);
}

static bool queue_record(struct recording *recording, struct perf_record *record,
                         struct error *error)
{
    if (record->kind == PERF_KIND_ROUND) {
        return perf_order_end_round(&recording->order, error);
    }
    if (record->kind >= COUNT_OF(takers) || !takers[record->kind]) {
        return true;
    }
    if (!recording->event && !begin_records(recording, error)) {
        return false;
    }
    struct perf_event *event = perf_header_event_of(&recording->reader.header, record);
    if (record->kind == PERF_KIND_SAMPLE && event != recording->event &&
        !perf_events_are_twins(event, recording->event)) {
        event->skipped_count++;
        return true;
    }
    record->time = perf_record_time(record, event);
    return perf_order_add(&recording->order, record, error);
}

static bool read_records(struct recording *recording, struct error *error)
{
    struct perf_record record;
    enum perf_read result;
    while ((result = perf_reader_next(&recording->reader, &record, error)) == PERF_READ_RECORD &&
           queue_record(recording, &record, error)) {
    }
    /* What came before a fault is still shown. */
    struct error later_error;
    bool ok = result == PERF_READ_END;
    ok = perf_order_drain(&recording->order, ok ? error : &later_error) && ok;
    process_table_write_all(&recording->table);
    return ok;
}

static bool report_outcome(struct recording *recording, struct error *error)
{
    const struct perf_header *header = &recording->reader.header;
    const char *name = recording->reader.input->name;
    struct notices *notices = &recording->run->notices;
    CLEANUP(buffer_deinit) struct buffer others = {0};
    for (size_t i = 0; i < header->events.count; i++) {
        if (header->events.items[i]->skipped_count > 0) {
            append_event_name(&others, header->events.items[i]);
        }
    }
    if (others.count > 0 && (!recording->run->options->event || recording->shown_count == 0)) {
        notices_add(notices, "showing the samples of %s: --event picks another of %s: %s",
                    recording->event->name, name, buffer_string(&others));
    }
    if (recording->lost_count > 0) {
        notices_add(notices,
                    "perf lost %" PRIu64 " records as it wrote %s, beside the %" PRIu64
                    " samples shown: record with a lower -F or a larger -m",
                    recording->lost_count, name, recording->shown_count);
    }
    return recording->shown_count > 0 ||
           error_set(error, "cannot read %s: it has no samples%s", name,
                     recording->run->options->tids.count > 0 ? " of the threads that -t names"
                     : others.count > 0                      ? " of that event"
                                                             : "");
}

bool snapshot_recording(struct run *run, struct input *input, struct error *error)
{
    struct recording recording = {
        .run = run,
        .order = {.visit = take_record, .context = &recording},
        .files = {.run = run, .header = &recording.reader.header, .end_time = input->modified},
        .kernel = {.header = &recording.reader.header, .notices = &run->notices},
        .batch = {.run = run, .input = input},
        .table = {.files = &recording.files, .batch = &recording.batch},
    };
    bool ok = perf_reader_open(&recording.reader, input, &run->notices, error) &&
              read_records(&recording, error) && report_outcome(&recording, error);
    input->damaged = !ok && !recording.batch.has_failed;
    if (recording.batch.has_failed) {
        *error = recording.batch.error;
        ok = false;
    }
    process_table_deinit(&recording.table);
    batch_writer_deinit(&recording.batch);
    recorded_kernel_deinit(&recording.kernel);
    mapped_files_deinit(&recording.files);
    perf_order_deinit(&recording.order);
    perf_reader_close(&recording.reader);
    return ok;
}
