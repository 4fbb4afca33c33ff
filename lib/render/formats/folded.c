/* "outer;inner COUNT" for each distinct stack, sorted, as flamegraph.pl and inferno read it. */
#include "render/render.h"

struct line {
    const char *stack;
    double count;
};

static const char *suffix_of(const struct site_content *content)
{
    const char *tier = content->source.tier;
    bool is_interpreted = (content->flags & SITE_HOSTED) || text_equal(tier, "interpreted");
    if (content->flags & SITE_INLINED) {
        return "_[i]";
    }
    if ((content->flags & SITE_MANAGED) && !is_interpreted) {
        return "_[j]";
    }
    return strcmp(content->source.kind, KIND_KERNEL) == 0 ? "_[k]" : "";
}

static void append_frame(struct render *render, struct buffer *text, struct site *site)
{
    if (site->rendered) {
        buffer_append_string(text, site->rendered);
        return;
    }
    size_t start = text->count;
    append_folded_label(text, site->label);
    buffer_append_string(text, suffix_of(&site->content));
    site->rendered = arena_text(&render->sites.arena, text->items + start, text->count - start);
}

static void append_stack(struct render *render, struct buffer *text,
                         const struct tally_entry *entry)
{
    if (render->options.by_thread) {
        struct buffer label CLEANUP(buffer_deinit) = {0};
        tally_append_thread_label(&label, &render->tally.threads.items[entry->thread], true);
        append_folded_label(text, buffer_string(&label));
    }
    struct site_stack stack = tally_stack(entry);
    for (size_t depth = 0; depth < stack.count; depth++) {
        size_t index = render->options.reverse ? depth : stack.count - 1 - depth;
        buffer_append(text, ";", text->count > 0);
        append_frame(render, text, sites_at(&render->sites, stack.sites[index]));
    }
    buffer_append_string(text, text->count == 0 ? "[unknown]" : "");
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct line *)left)->stack, ((const struct line *)right)->stack);
}

static bool write_tally(struct render *render, struct error *error UNUSED)
{
    struct interner stacks CLEANUP(interner_deinit) = {0};
    struct buffer text CLEANUP(buffer_deinit) = {0};
    VECTOR(struct line) lines = {0};
    for (size_t index = 0; index < render->tally.entries.count; index++) {
        const struct tally_entry *entry = &render->tally.entries.items[index];
        text.count = 0;
        append_stack(render, &text, entry);
        uint32_t number = interner_add(&stacks, buffer_bytes(&text));
        if (number >= lines.count) {
            VECTOR_PUSH(&lines, (struct line){.stack = interner_string(&stacks, number)});
        }
        lines.items[number].count += entry->count;
    }
    VECTOR_SORT(&lines, compare_lines);
    for (size_t index = 0; index < lines.count; index++) {
        buffer_append_string(&render->out, lines.items[index].stack);
        buffer_append_char(&render->out, ' ');
        append_count(&render->out, lines.items[index].count);
        buffer_append_char(&render->out, '\n');
        render_spill(render);
    }
    VECTOR_DEINIT(&lines);
    return true;
}

const struct format format_folded = {
    .name = "folded",
    .options = TAKES_SELECTION | TAKES_BY_THREAD | TAKES_REVERSE,
    .write_tally = write_tally,
};
