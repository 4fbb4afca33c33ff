/* One sampled profile per thread, in the order of time, for https://www.speedscope.app. */
#include "render/json_writer.h"
#include "render/render.h"

struct speedscope {
    struct render *render;
    struct json_writer json;
    struct interner frames; /* as JSON */
    struct buffer scratch;
};

/* A run of samples; or, where the order is unknown, all of one stack. */
struct time_span {
    uint64_t thread_and_order;
    const struct tally_entry *entry;
    double weight;
};

static uint32_t frame_of(struct speedscope *writer, uint32_t site_number)
{
    struct site *site = sites_at(&writer->render->sites, site_number);
    if (!site->rendered) {
        const struct managed_site *source = &site->content.source;
        struct json_writer json CLEANUP(json_writer_deinit);
        writer->scratch.count = 0;
        json_writer_init(&json, &writer->scratch);
        json_open_object(&json, NULL);
        json_string(&json, "name", site->label);
        json_string(&json, "file", source->file ? source->file : source->module);
        json_close_object(&json);
        uint32_t number = interner_add(&writer->frames, buffer_bytes(&writer->scratch));
        site->rendered = arena_copy(&writer->render->sites.arena, &number, sizeof(number));
    }
    return *(const uint32_t *)site->rendered;
}

static void write_profile(struct speedscope *writer, const struct tally_thread *thread,
                          const struct time_span *spans, size_t count)
{
    struct json_writer *json = &writer->json;
    const struct tally *tally = &writer->render->tally;
    json_open_object(json, NULL);
    json_string(json, "type", "sampled");
    writer->scratch.count = 0;
    tally_append_thread_label(&writer->scratch, thread, true);
    json_text(json, "name", buffer_bytes(&writer->scratch));
    json_string(json, "unit", tally->has_untimed_samples ? "none" : "nanoseconds");
    json_open_array(json, "samples");
    for (size_t index = 0; index < count; index++) {
        struct site_stack stack = tally_stack(spans[index].entry);
        json_open_array(json, NULL);
        for (size_t depth = stack.count; depth > 0; depth--) {
            json_unsigned(json, NULL, frame_of(writer, stack.sites[depth - 1]));
        }
        json_close_array(json);
        render_spill(writer->render);
    }
    json_close_array(json);
    double total = 0;
    json_open_array(json, "weights");
    for (size_t index = 0; index < count; index++) {
        json_count(json, NULL, spans[index].weight);
        total += spans[index].weight;
        render_spill(writer->render);
    }
    json_close_array(json);
    json_unsigned(json, "startValue", 0);
    json_count(json, "endValue", total);
    json_close_object(json);
}

/* Sorted by thread, then by time. */
static struct time_span *list_spans(const struct tally *tally, size_t count)
{
    struct time_span *spans = allocate_zeroed(count + 1, sizeof(*spans));
    for (size_t index = 0; index < count; index++) {
        const struct tally_run *run = tally->keeps_order ? &tally->runs.items[index] : NULL;
        const struct tally_entry *entry = &tally->entries.items[run ? run->entry : index];
        double period = tally->has_untimed_samples ? 1 : (double)entry->nanoseconds / entry->count;
        spans[index] = (struct time_span){(uint64_t)entry->thread << 32 | index, entry,
                                          period * (run ? run->count : entry->count)};
    }
    sort_items_by_key(spans, count, sizeof(*spans));
    return spans;
}

/* Returns the profile whose stack changed most often, which is the one to open first. */
static size_t write_profiles(struct speedscope *writer)
{
    const struct tally *tally = &writer->render->tally;
    size_t count = tally->keeps_order ? tally->runs.count : tally->entries.count;
    AUTO_FREE struct time_span *spans = list_spans(tally, count);
    size_t busiest = 0;
    size_t most = 0;
    json_open_array(&writer->json, "profiles");
    for (size_t first = 0, end = 0, profile = 0; first < count; first = end, profile++) {
        uint64_t thread = spans[first].thread_and_order >> 32;
        while (end < count && spans[end].thread_and_order >> 32 == thread) {
            end++;
        }
        write_profile(writer, &tally->threads.items[thread], &spans[first], end - first);
        busiest = end - first > most ? profile : busiest;
        most = max_u64(most, end - first);
    }
    json_close_array(&writer->json);
    return busiest;
}

static bool write_tally(struct render *render, struct error *error UNUSED)
{
    struct speedscope writer = {.render = render};
    struct json_writer *json = &writer.json;
    json_writer_init(json, &render->out);
    json_open_object(json, NULL);
    json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(json, "exporter", "btrender@" BTKIT_VERSION);
    json_string(json, "name",
                render->options.title ? render->options.title : tally_command(&render->tally));
    size_t busiest = write_profiles(&writer);
    json_unsigned(json, "activeProfileIndex", busiest);
    json_open_object(json, "shared");
    json_open_array(json, "frames");
    for (size_t index = 0; index < writer.frames.strings.count; index++) {
        json_raw(json, NULL, writer.frames.strings.items[index]);
    }
    json_close_array(json);
    json_close_object(json);
    json_close_object(json);
    buffer_append_char(&render->out, '\n');
    json_writer_deinit(json);
    interner_deinit(&writer.frames);
    buffer_deinit(&writer.scratch);
    return true;
}

const struct format format_speedscope = {
    .name = "speedscope",
    .options = TAKES_SELECTION | TAKES_TITLE,
    .needs_order = true,
    .write_tally = write_tally,
};
