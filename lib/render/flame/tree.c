/*
 * The stacks are split by their first frame, each part by its second, and so on, but only while a
 * part is wide enough to draw. So the long tail of a large profile costs nothing.
 */
#include "render/flame/tree.h"

#define LEAST_SHARE 1e-4

enum { ROOT_LABEL = 0 }; /* also the key of a stack that has no more frames */

enum { PREFETCH_DISTANCE = 16 }; /* samples: their stacks lie all over memory */

struct sample {
    const uint32_t *sites;
    uint32_t site_count;
    uint32_t thread_label;
    double count;
    uint32_t key; /* the label at the depth being split */
    bool is_baseline;
};

struct part {
    struct flame_box box;
    size_t first, size; /* its samples */
    size_t filled;
    const char *text;
};

struct builder {
    struct flame_tree *tree;
    const struct render *render;
    struct interner label_keys;
    struct buffer scratch;
    VECTOR(struct sample) samples, moved;
    VECTOR(struct part) pending, children;
    uint32_t *child_of_label; /* from 1 */
};

static bool is_described(const struct site_content *site)
{
    return site->source.module || (site->flags & SITE_MANAGED);
}

static uint32_t add_label(struct builder *builder, const char *text,
                          const struct site_content *site)
{
    /* Keyed as it would be folded, so that a folded baseline matches a stream. */
    builder->scratch.count = 0;
    buffer_append_char(&builder->scratch, builder->tree->labels.count == ROOT_LABEL ? 'r' : 'f');
    append_folded_label(&builder->scratch, text);
    uint32_t number = interner_add(&builder->label_keys, buffer_bytes(&builder->scratch));
    if (number >= builder->tree->labels.count) {
        struct flame_label label = {arena_string(&builder->tree->arena, text), site};
        VECTOR_PUSH(&builder->tree->labels, label);
    }
    /* Folded text says little of a frame, and of an inlined one not even its kind. */
    struct flame_label *label = &builder->tree->labels.items[number];
    if (site && (!label->site || (is_described(site) && !is_described(label->site)))) {
        label->site = site;
    }
    return number;
}

static void add_samples(struct builder *builder, const struct tally *tally, bool is_baseline)
{
    const struct render_options *options = &builder->render->options;
    AUTO_FREE uint32_t *thread_labels = allocate_zeroed(tally->threads.count + 1, sizeof(uint32_t));
    struct buffer text CLEANUP(buffer_deinit) = {0};
    for (size_t index = 0; index < tally->threads.count && options->by_thread; index++) {
        text.count = 0;
        /* Thread ids do not carry over from one run to the next. */
        tally_append_thread_label(&text, &tally->threads.items[index], !options->baseline);
        thread_labels[index] = add_label(builder, buffer_string(&text), NULL);
    }
    VECTOR_RESERVE(&builder->samples, tally->entries.count);
    for (size_t index = 0; index < tally->entries.count; index++) {
        const struct tally_entry *entry = &tally->entries.items[index];
        struct site_stack stack = tally_stack(entry);
        VECTOR_PUSH(&builder->samples, (struct sample){.sites = stack.sites,
                                                       .site_count = (uint32_t)stack.count,
                                                       .thread_label = thread_labels[entry->thread],
                                                       .count = entry->count,
                                                       .is_baseline = is_baseline});
    }
}

static const uint32_t *next_site(const struct builder *builder, const struct sample *sample,
                                 size_t depth)
{
    bool from_innermost = builder->render->options.reverse || depth == sample->site_count;
    return &sample->sites[from_innermost ? depth : sample->site_count - 1 - depth];
}

/* Sets the sample's key to its label above `depth`, and says whether that frame was inlined. */
static bool advance_sample(const struct builder *builder, struct sample *sample, uint32_t depth)
{
    const struct render *render = builder->render;
    if (render->options.by_thread && depth-- == 0) {
        sample->key = sample->thread_label;
        return false;
    }
    if (depth >= sample->site_count) {
        sample->key = ROOT_LABEL;
        return false;
    }
    uint32_t site = *next_site(builder, sample, depth);
    sample->key = builder->tree->site_labels[site] >> 1;
    return builder->tree->site_labels[site] & 1;
}

static void find_children(struct builder *builder, const struct part *parent)
{
    builder->children.count = 0;
    for (size_t index = parent->first; index < parent->first + parent->size; index++) {
        struct sample *sample = &builder->samples.items[index];
        if (index + PREFETCH_DISTANCE < parent->first + parent->size) {
            const struct sample *later = sample + PREFETCH_DISTANCE;
            __builtin_prefetch(
                next_site(builder, later, min_u64(parent->box.depth, later->site_count)));
        }
        bool is_inlined = advance_sample(builder, sample, parent->box.depth);
        uint32_t *number = &builder->child_of_label[sample->key];
        if (*number == 0) {
            struct part child = {.box = {.label = sample->key, .depth = parent->box.depth + 1},
                                 .text = builder->tree->labels.items[sample->key].text};
            VECTOR_PUSH(&builder->children, child);
            *number = (uint32_t)builder->children.count;
        }
        struct part *child = &builder->children.items[*number - 1];
        child->size++;
        *(sample->is_baseline ? &child->box.baseline : &child->box.count) += sample->count;
        child->box.inlined += is_inlined && !sample->is_baseline ? sample->count : 0;
    }
}

/* Moves each child's samples together. */
static void gather_children(struct builder *builder, const struct part *parent)
{
    size_t first = parent->first;
    for (size_t index = 0; index < builder->children.count; index++) {
        builder->children.items[index].first = first;
        first += builder->children.items[index].size;
    }
    if (builder->children.count > 1) {
        VECTOR_RESERVE(&builder->moved, parent->size);
        memcpy(builder->moved.items, &builder->samples.items[parent->first],
               parent->size * sizeof(struct sample));
        for (size_t index = 0; index < parent->size; index++) {
            const struct sample *sample = &builder->moved.items[index];
            struct part *child = &builder->children.items[builder->child_of_label[sample->key] - 1];
            builder->samples.items[child->first + child->filled++] = *sample;
        }
    }
    for (size_t index = 0; index < builder->children.count; index++) {
        builder->child_of_label[builder->children.items[index].box.label] = 0;
    }
}

static int compare_parts(const void *left, const void *right)
{
    return strcmp(((const struct part *)left)->text, ((const struct part *)right)->text);
}

static void split(struct builder *builder, struct part *parent, double least)
{
    find_children(builder, parent);
    gather_children(builder, parent);
    VECTOR_SORT(&builder->children, compare_parts);
    double start = parent->box.start;
    for (size_t index = 0; index < builder->children.count; index++) {
        struct flame_box *box = &builder->children.items[index].box;
        if (box->label == ROOT_LABEL) {
            parent->box.self = box->count;
        } else {
            box->start = start;
            start += box->count;
            builder->tree->vanished += box->count == 0 ? box->baseline : 0;
        }
    }
    for (size_t index = builder->children.count; index > 0; index--) {
        const struct part *child = &builder->children.items[index - 1];
        if (child->box.label == ROOT_LABEL || child->box.count == 0) {
            continue;
        }
        if (child->box.count < least || child->box.depth > FLAME_DEPTH_LIMIT) {
            builder->tree->undrawn += child->box.count;
            builder->tree->is_cut |= child->box.count >= least;
        } else {
            VECTOR_PUSH(&builder->pending, *child);
        }
    }
}

static void builder_deinit(struct builder *builder)
{
    interner_deinit(&builder->label_keys);
    buffer_deinit(&builder->scratch);
    free(builder->child_of_label);
    VECTOR_DEINIT(&builder->samples);
    VECTOR_DEINIT(&builder->moved);
    VECTOR_DEINIT(&builder->pending);
    VECTOR_DEINIT(&builder->children);
}

void flame_tree_init(struct flame_tree *tree, const struct render *render)
{
    *tree = (struct flame_tree){0};
    struct builder builder CLEANUP(builder_deinit) = {.tree = tree, .render = render};
    add_label(&builder, "all", NULL);
    tree->site_labels = ARENA_NEW(&tree->arena, uint32_t, render->sites.list.count + 1);
    for (uint32_t number = 0; number < render->sites.list.count; number++) {
        const struct site *site = sites_at(&render->sites, number);
        tree->site_labels[number] = add_label(&builder, site->label, &site->content) << 1 |
                                    ((site->content.flags & SITE_INLINED) != 0);
    }
    add_samples(&builder, &render->tally, false);
    add_samples(&builder, &render->baseline, true);
    builder.child_of_label = allocate_zeroed(tree->labels.count, sizeof(uint32_t));

    struct part root = {.size = builder.samples.count};
    for (size_t index = 0; index < root.size; index++) {
        const struct sample *sample = &builder.samples.items[index];
        *(sample->is_baseline ? &root.box.baseline : &root.box.count) += sample->count;
    }
    VECTOR_PUSH(&builder.pending, root);
    while (builder.pending.count > 0) {
        struct part part = builder.pending.items[--builder.pending.count];
        split(&builder, &part, root.box.count * LEAST_SHARE);
        tree->depth = (uint32_t)max_u64(tree->depth, part.box.depth);
        VECTOR_PUSH(&tree->boxes, part.box);
    }
}

void flame_tree_deinit(struct flame_tree *tree)
{
    VECTOR_DEINIT(&tree->labels);
    VECTOR_DEINIT(&tree->boxes);
    arena_deinit(&tree->arena);
}
