#include "capture/perf/header.h"

enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_RELEASE = 4,
    FEATURE_MACHINE = 6,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_SAMPLE_TIMES = 21,
    FEATURE_FOLDER = 24,
    FEATURE_CLOCK = 29,
    MISC_HAS_ID_SIZE = 1 << 15,
    ID_FIELD_SIZE = 24,
};

void perf_header_deinit(struct perf_header *header)
{
    arena_deinit(&header->arena);
    VECTOR_DEINIT(&header->events);
    map_deinit(&header->events_by_id);
    map_deinit(&header->build_ids);
}

bool perf_header_add_event(struct perf_header *header, struct perf_event event, struct cursor ids)
{
    if (ids.failed || header->events.count == PERF_EVENT_LIMIT) {
        return false;
    }
    event.name = "events";
    struct perf_event *kept = arena_copy(&header->arena, &event, sizeof(event));
    VECTOR_PUSH(&header->events, kept);
    while (cursor_more(&ids)) {
        *map_slot(&header->events_by_id, cursor_u64(&ids)) = kept;
    }
    return !ids.failed;
}

struct perf_event *perf_header_event_of(const struct perf_header *header,
                                        const struct perf_record *record)
{
    struct perf_event *first = header->events.items[0];
    struct perf_event *event = header->events.count > 1
                                   ? map_get(&header->events_by_id, perf_record_id(record, first))
                                   : NULL;
    return event ? event : first;
}

bool perf_header_add_build_id(struct perf_header *header, const struct perf_record *record)
{
    struct cursor body = record->body;
    cursor_u32(&body); /* the machine */
    struct bytes id = cursor_bytes(&body, ID_FIELD_SIZE);
    const char *path = cursor_string(&body);
    if (body.failed || !id.data) {
        return false;
    }
    if (record->misc & MISC_HAS_ID_SIZE) {
        id.size = min_u64(id.data[PERF_BUILD_ID_LIMIT], PERF_BUILD_ID_LIMIT);
    } else {
        /* Before Linux 5.11, a short one was padded. */
        id.size = PERF_BUILD_ID_LIMIT;
        while (id.size > 0 && decode_unsigned(id.data + id.size - sizeof(uint32_t),
                                              sizeof(uint32_t), false) == 0) {
            id.size -= sizeof(uint32_t);
        }
    }
    /* The other modes are those of guest machines. */
    if ((record->misc & PERF_MODE_MASK) <= PERF_MODE_USER && id.size > 0) {
        id = arena_bytes(&header->arena, id);
        *map_slot(&header->build_ids, bytes_hash(bytes_of_string(path))) =
            arena_copy(&header->arena, &id, sizeof(id));
    }
    return true;
}

struct bytes perf_header_build_id(const struct perf_header *header, const char *path)
{
    const struct bytes *id = map_get(&header->build_ids, bytes_hash(bytes_of_string(path)));
    return id ? *id : (struct bytes){0};
}

static void read_build_ids(struct perf_header *header, struct cursor *contents)
{
    while (cursor_more(contents)) {
        struct perf_record record = {.kind = cursor_u32(contents)};
        record.misc = cursor_u16(contents);
        record.body = cursor_slice(contents, (uint64_t)cursor_u16(contents) - PERF_HEADER_SIZE);
        if (!perf_header_add_build_id(header, &record)) {
            cursor_fail(contents);
        }
    }
}

static const char *read_string(struct perf_header *header, struct cursor *contents)
{
    struct cursor padded = cursor_slice(contents, cursor_u32(contents));
    return arena_string(&header->arena, cursor_string(&padded));
}

static void read_release(struct perf_header *header, struct cursor *contents)
{
    header->release = read_string(header, contents);
}

static void read_machine(struct perf_header *header, struct cursor *contents)
{
    header->machine = read_string(header, contents);
}

static void read_event_names(struct perf_header *header, struct cursor *contents)
{
    uint32_t count = cursor_u32(contents);
    uint32_t attributes_size = cursor_u32(contents);
    for (size_t i = 0; i < count && i < header->events.count && !contents->failed; i++) {
        cursor_skip(contents, attributes_size);
        uint64_t id_count = cursor_u32(contents);
        header->events.items[i]->name = read_string(header, contents);
        cursor_skip(contents, id_count * sizeof(uint64_t));
    }
}

static void read_sample_times(struct perf_header *header, struct cursor *contents)
{
    cursor_u64(contents);
    header->last_sample_time = cursor_u64(contents);
}

static void read_folder(struct perf_header *header, UNUSED struct cursor *contents)
{
    header->is_split = true;
}

/* Its version and clock, and then one instant by both clocks. */
static void read_clock(struct perf_header *header, struct cursor *contents)
{
    cursor_u64(contents);
    uint64_t since_1970 = cursor_u64(contents);
    header->clock_offset = since_1970 - cursor_u64(contents);
}

static void (*const feature_readers[])(struct perf_header *, struct cursor *) = {
    [FEATURE_BUILD_IDS] = read_build_ids,
    [FEATURE_RELEASE] = read_release,
    [FEATURE_MACHINE] = read_machine,
    [FEATURE_EVENT_NAMES] = read_event_names,
    [FEATURE_SAMPLE_TIMES] = read_sample_times,
    [FEATURE_FOLDER] = read_folder,
    [FEATURE_CLOCK] = read_clock,
};

bool perf_header_wants_feature(uint64_t number)
{
    return number < COUNT_OF(feature_readers) && feature_readers[number];
}

bool perf_header_add_feature(struct perf_header *header, uint64_t number, struct cursor contents)
{
    if (perf_header_wants_feature(number)) {
        feature_readers[number](header, &contents);
    }
    return !contents.failed;
}
