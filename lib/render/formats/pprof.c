/* The gzipped protocol buffer of github.com/google/pprof: its profile.proto numbers the fields. */
#include "base/deflate.h"
#include "base/text.h"
#include "render/render.h"

#include <pb_encode.h>

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
};
enum { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING, LABEL_NUMBER };
enum { FIELD_ID = 1 }; /* of a mapping, a location and a function */
enum {
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES,
};
enum { LOCATION_MAPPING = 2, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

struct pprof {
    struct render *render;
    struct buffer encoded;
    struct interner strings;
    /* Messages without their ids, which are their numbers here plus one. */
    struct interner mappings, locations, functions;
    struct interner chains; /* of sites, each of which has a location */
    VECTOR(uint64_t) chain_locations;
    struct buffer sample, packed, location, inner;
};

static bool append_to_buffer(pb_ostream_t *stream, const pb_byte_t *data, size_t size)
{
    buffer_append(stream->state, data, size);
    return true;
}

static pb_ostream_t stream_into(struct buffer *out)
{
    return (pb_ostream_t){.callback = append_to_buffer, .state = out, .max_size = SIZE_MAX};
}

static void put_varint(struct buffer *out, uint64_t value)
{
    pb_ostream_t stream = stream_into(out);
    pb_encode_varint(&stream, value);
}

static void put_number(struct buffer *out, uint32_t field, uint64_t value)
{
    pb_ostream_t stream = stream_into(out);
    if (value != 0) {
        pb_encode_tag(&stream, PB_WT_VARINT, field);
        pb_encode_varint(&stream, value);
    }
}

static void put_bytes(struct buffer *out, uint32_t field, struct bytes bytes)
{
    pb_ostream_t stream = stream_into(out);
    pb_encode_tag(&stream, PB_WT_STRING, field);
    pb_encode_string(&stream, bytes.data, bytes.size);
}

/* Leaves `message` empty for the next one. */
static void put_message(struct buffer *out, uint32_t field, struct buffer *message)
{
    put_bytes(out, field, buffer_bytes(message));
    message->count = 0;
}

static void put_string(struct pprof *pprof, struct buffer *out, uint32_t field, const char *text)
{
    put_number(out, field, text ? interner_add(&pprof->strings, bytes_of_string(text)) : 0);
}

/* Leaves `message` empty for the next one. */
static uint64_t id_of(struct interner *table, struct buffer *message)
{
    uint64_t id = (uint64_t)interner_add(table, buffer_bytes(message)) + 1;
    message->count = 0;
    return id;
}

/*
 * Addresses are those of the module's file, so that every process agrees on them. pprof takes them
 * as they are only from a mapping that spans all of memory.
 */
static uint64_t mapping_of(struct pprof *pprof, const struct site_content *site)
{
    put_number(&pprof->inner, MAPPING_LIMIT, UINT64_MAX);
    put_string(pprof, &pprof->inner, MAPPING_FILE, site->source.module);
    put_string(pprof, &pprof->inner, MAPPING_BUILD_ID, site->build_id);
    for (uint32_t field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++) {
        put_number(&pprof->inner, field, true);
    }
    return id_of(&pprof->mappings, &pprof->inner);
}

/* A physical frame, after the calls that were inlined into it. */
static uint64_t location_of(struct pprof *pprof, const uint32_t *chain, size_t count)
{
    struct bytes key = {(const uint8_t *)chain, count * sizeof(*chain)};
    uint32_t number = interner_add(&pprof->chains, key);
    if (number < pprof->chain_locations.count) {
        return pprof->chain_locations.items[number];
    }
    const struct sites *sites = &pprof->render->sites;
    const struct site_content *outermost = &sites_at(sites, chain[count - 1])->content;
    if (outermost->source.module && outermost->address) {
        put_number(&pprof->location, LOCATION_MAPPING, mapping_of(pprof, outermost));
        put_number(&pprof->location, LOCATION_ADDRESS, outermost->address);
    }
    for (size_t index = 0; index < count; index++) {
        const struct site *site = sites_at(sites, chain[index]);
        put_string(pprof, &pprof->inner, FUNCTION_NAME, site->label);
        put_string(pprof, &pprof->inner, FUNCTION_FILE, site->content.source.file);
        uint64_t function = id_of(&pprof->functions, &pprof->inner);
        put_number(&pprof->inner, LINE_FUNCTION, function);
        put_number(&pprof->inner, LINE_NUMBER, site->content.source.line);
        put_message(&pprof->location, LOCATION_LINE, &pprof->inner);
    }
    uint64_t id = id_of(&pprof->locations, &pprof->location);
    VECTOR_PUSH(&pprof->chain_locations, id);
    return id;
}

static void put_label(struct pprof *pprof, const char *key, const char *text, int64_t number)
{
    if (text || number) {
        put_string(pprof, &pprof->inner, LABEL_KEY, key);
        put_string(pprof, &pprof->inner, LABEL_STRING, text);
        put_number(&pprof->inner, LABEL_NUMBER, (uint64_t)number);
        put_message(&pprof->sample, SAMPLE_LABEL, &pprof->inner);
    }
}

static void put_sample(struct pprof *pprof, const struct tally_entry *entry)
{
    const struct tally *tally = &pprof->render->tally;
    struct site_stack stack = tally_stack(entry);
    for (size_t first = 0, index = 0; index < stack.count; index++) {
        unsigned flags = sites_at(&pprof->render->sites, stack.sites[index])->content.flags;
        if (!(flags & SITE_INLINED) || index + 1 == stack.count) {
            put_varint(&pprof->packed, location_of(pprof, &stack.sites[first], index + 1 - first));
            first = index + 1;
        }
    }
    put_message(&pprof->sample, SAMPLE_LOCATIONS, &pprof->packed);

    uint64_t count = round_to_whole(entry->count);
    if ((double)count != entry->count) {
        notices_add(&pprof->render->notices, "pprof has whole counts only: fractions are rounded");
    }
    put_varint(&pprof->packed, count);
    if (!tally->has_untimed_samples) {
        put_varint(&pprof->packed, entry->nanoseconds);
    }
    put_message(&pprof->sample, SAMPLE_VALUES, &pprof->packed);

    const struct tally_thread *thread = &tally->threads.items[entry->thread];
    put_label(pprof, "command", thread->command, 0);
    put_label(pprof, "thread", thread->name, 0);
    put_label(pprof, "pid", NULL, thread->pid);
    put_label(pprof, "tid", NULL, thread->tid);
    put_message(&pprof->encoded, PROFILE_SAMPLE, &pprof->sample);
}

static void put_value_type(struct pprof *pprof, uint32_t field, const char *name, const char *unit)
{
    put_string(pprof, &pprof->inner, VALUE_TYPE_NAME, name);
    put_string(pprof, &pprof->inner, VALUE_TYPE_UNIT, unit);
    put_message(&pprof->encoded, field, &pprof->inner);
}

static void put_summary(struct pprof *pprof)
{
    const struct tally *tally = &pprof->render->tally;
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, tally->event ? tally->event : "samples", "count");
    if (!tally->has_untimed_samples) {
        const char *clock = tally->running_only ? "cpu" : "wall";
        put_value_type(pprof, PROFILE_SAMPLE_TYPE, clock, "nanoseconds");
        put_value_type(pprof, PROFILE_PERIOD_TYPE, clock, "nanoseconds");
        put_number(&pprof->encoded, PROFILE_PERIOD, tally->period);
        put_number(&pprof->encoded, PROFILE_DURATION,
                   tally->first_time ? tally->last_time - tally->first_time + tally->period : 0);
    }
    put_number(&pprof->encoded, PROFILE_TIME, tally->first_time);
    if (pprof->render->options.title) {
        struct buffer title CLEANUP(buffer_deinit) = {0};
        text_append_printable(&title, bytes_of_string(pprof->render->options.title));
        put_string(pprof, &pprof->encoded, PROFILE_COMMENT, buffer_string(&title));
    }
}

/* Readers take the first mapping for the executable. */
static void add_main_mapping(struct pprof *pprof)
{
    const struct sites *sites = &pprof->render->sites;
    for (uint32_t number = 0; number < sites->list.count; number++) {
        const struct site_content *site = &sites_at(sites, number)->content;
        if (site->flags & SITE_PROGRAM) {
            mapping_of(pprof, site);
            return;
        }
    }
}

static void put_table(struct pprof *pprof, uint32_t field, const struct interner *table)
{
    for (size_t index = 0; index < table->strings.count; index++) {
        struct bytes body = table->strings.items[index];
        put_number(&pprof->inner, FIELD_ID, index + 1);
        buffer_append(&pprof->inner, body.data, body.size);
        put_message(&pprof->encoded, field, &pprof->inner);
    }
}

static void pprof_deinit(struct pprof *pprof)
{
    struct interner *tables[] = {&pprof->strings, &pprof->mappings, &pprof->locations,
                                 &pprof->functions, &pprof->chains};
    for (size_t index = 0; index < COUNT_OF(tables); index++) {
        interner_deinit(tables[index]);
    }
    struct buffer *buffers[] = {&pprof->encoded, &pprof->sample, &pprof->packed, &pprof->location,
                                &pprof->inner};
    for (size_t index = 0; index < COUNT_OF(buffers); index++) {
        buffer_deinit(buffers[index]);
    }
    VECTOR_DEINIT(&pprof->chain_locations);
}

static bool write_tally(struct render *render, struct error *error)
{
    struct pprof pprof CLEANUP(pprof_deinit) = {.render = render};
    interner_add(&pprof.strings, bytes_of_string(""));
    put_summary(&pprof);
    add_main_mapping(&pprof);
    for (size_t index = 0; index < render->tally.entries.count; index++) {
        put_sample(&pprof, &render->tally.entries.items[index]);
    }
    put_table(&pprof, PROFILE_MAPPING, &pprof.mappings);
    put_table(&pprof, PROFILE_LOCATION, &pprof.locations);
    put_table(&pprof, PROFILE_FUNCTION, &pprof.functions);
    for (size_t index = 0; index < pprof.strings.strings.count; index++) {
        put_bytes(&pprof.encoded, PROFILE_STRING, pprof.strings.strings.items[index]);
    }
    return deflate_gzip(buffer_bytes(&pprof.encoded), &render->out, error);
}

const struct format format_pprof = {
    .name = "pprof",
    .options = TAKES_SELECTION | TAKES_TITLE,
    .is_binary = true,
    .write_tally = write_tally,
};
