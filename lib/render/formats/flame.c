/* One SVG that is whole as a picture, and gains zoom and search where its script may run. */
#include "base/text.h"
#include "render/flame/functions.h"
#include "render/flame/palette.h"

#include <ctype.h>

enum {
    PICTURE_WIDTH = 1200,
    MARGIN = 20,
    HEADER_HEIGHT = 100,
    FOOTER_HEIGHT = 34,
    ROW_HEIGHT = 18,
    TEXT_BASELINE = 12,
    TEXT_PADDING = 4,
    LEAST_CHARACTERS = 3,
    LEGEND_TOP = 72,
    SWATCH_SIZE = 11,
    CONTROLS_WIDTH = 460,
    FUNCTION_LIMIT = 20000,
    FULL_CHANGE = 10, /* percentage points */
    INLINED_SWATCH = 0xffd0a3,
};

#define CHARACTER_WIDTH 6.65
#define LEGEND_CHARACTER_WIDTH 6.8
#define LEAST_WIDTH 0.25
#define BOX_GAP 1.0
#define SEPARATOR " \xc2\xb7 "

/*
 * The boxes are laid out once, after the script has placed them. They are in an <svg> of their own
 * because Chromium still styles what is in a hidden <g>.
 */
#define HIDE_WHILE_OPENING                                                                         \
    "document.documentElement.classList.add('opening');"                                           \
    "addEventListener('load', () => document.documentElement.classList.remove('opening'))"

static const uint8_t STYLE[] = {
#include "flame/style.css.inc"
};

static const uint8_t SCRIPT[] = {
#include "flame/script.js.inc"
};

struct picture {
    struct render *render;
    struct buffer *out;
    struct buffer scratch;
    struct flame_tree tree;
    struct palette palette;
    double total, baseline_total;
    bool has_inlined;
    unsigned height;
};

/* `text` is printable. */
static void append_xml(struct buffer *out, const char *text)
{
    while (*text) {
        size_t plain = strcspn(text, "<>&");
        buffer_append(out, text, plain);
        text += plain;
        if (*text) {
            buffer_append_string(out, *text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;");
            text++;
        }
    }
}

/* With two decimals. This runs several times a box, where printf would be most of the work. */
static void append_fixed(struct buffer *out, double value)
{
    uint64_t hundredths = round_to_whole(value * 100);
    buffer_append_decimal(out, hundredths / 100);
    char decimals[] = {'.', (char)('0' + hundredths / 10 % 10), (char)('0' + hundredths % 10)};
    buffer_append(out, decimals, sizeof(decimals));
}

static void append_share(struct buffer *out, double count, double total)
{
    append_fixed(out, total > 0 ? 100 * count / total : 0);
    buffer_append_char(out, '%');
}

static void append_samples(const struct picture *picture, double count)
{
    const char *event = picture->render->tally.event;
    append_count(picture->out, count);
    buffer_append_char(picture->out, ' ');
    append_xml(picture->out, event ? event : count == 1 ? "sample" : "samples");
}

/* The length of the packages or namespaces before the class, which a narrow box does without. */
static size_t qualifier_length(const struct flame_label *label)
{
    bool has_dots = label->site && (label->site->flags & SITE_MANAGED);
    const char *text = label->text;
    size_t starts[2] = {0};
    for (size_t index = 0;
         isalnum((unsigned char)text[index]) || (text[index] && strchr("_$./:", text[index]));
         index++) {
        bool ends_part =
            text[index] == ':' ? text[index + 1] != ':' : has_dots && strchr("./", text[index]);
        if (ends_part && index > starts[1] && !isdigit((unsigned char)text[index + 1])) {
            starts[0] = starts[1];
            starts[1] = index + 1;
        }
    }
    return starts[0];
}

static void write_fitted(struct picture *picture, const char *text, size_t qualifiers, double room)
{
    double limit = (room - 2 * TEXT_PADDING) / CHARACTER_WIDTH;
    if (limit >= LEAST_CHARACTERS) {
        picture->scratch.count = 0;
        text += text_width(bytes_of_string(text)) > (size_t)limit ? qualifiers : 0;
        text_append_start(&picture->scratch, bytes_of_string(text), (size_t)limit);
        append_xml(picture->out, buffer_string(&picture->scratch));
    }
}

/* In its share of all samples, so that profiles of different lengths compare. */
static double change_of(const struct picture *picture, const struct flame_box *box)
{
    if (picture->total == 0 || picture->baseline_total == 0) {
        return 0;
    }
    return box->count / picture->total - box->baseline / picture->baseline_total;
}

static void write_tooltip(const struct picture *picture, const struct flame_box *box)
{
    struct buffer *out = picture->out;
    const struct flame_label *label = &picture->tree.labels.items[box->label];
    append_xml(out, label->text);
    buffer_append_char(out, '\n');
    append_samples(picture, box->count);
    buffer_append_string(out, ", ");
    append_share(out, box->count, picture->total);
    if (box->self > 0 && !picture->render->options.reverse) {
        buffer_append_string(out, SEPARATOR "self ");
        append_share(out, box->self, picture->total);
    }
    if (picture->render->options.baseline) {
        buffer_append_string(out, "\nbaseline ");
        append_share(out, box->baseline, picture->baseline_total);
        buffer_printf(out, SEPARATOR "%+.2f points", 100 * change_of(picture, box));
    }
    if (!label->site) {
        return;
    }
    buffer_append_char(out, '\n');
    append_xml(out, palette_family_name(label));
    const char *places[] = {label->site->source.module, label->site->source.file};
    for (size_t index = 0; index < COUNT_OF(places); index++) {
        if (places[index]) {
            buffer_append_string(out, SEPARATOR);
            append_xml(out, text_base_name(places[index]));
        }
    }
    if (box->inlined > 0) {
        buffer_append_string(out, SEPARATOR "inlined");
    }
    if (box->inlined > 0 && box->inlined < box->count) {
        buffer_append_string(out, " in ");
        append_samples(picture, box->inlined);
    }
}

static uint32_t color_of(struct picture *picture, const struct flame_box *box)
{
    if (picture->render->options.baseline) {
        return palette_change(100 * change_of(picture, box) / FULL_CHANGE);
    }
    uint32_t color = palette_color(&picture->palette, &picture->tree.labels.items[box->label]);
    bool is_inlined = box->inlined > box->count / 2;
    picture->has_inlined |= is_inlined;
    return is_inlined ? palette_inlined(color) : color;
}

static void write_box(struct picture *picture, const struct flame_box *box)
{
    struct buffer *out = picture->out;
    double full = PICTURE_WIDTH - 2 * MARGIN;
    double room = box->depth == 0 ? full : full * (box->count / picture->total);
    double x = MARGIN + (box->depth == 0 ? 0 : full * (box->start / picture->total));
    unsigned row = picture->render->options.reverse ? box->depth : picture->tree.depth - box->depth;
    unsigned y = HEADER_HEIGHT + row * ROW_HEIGHT;
    const struct flame_label *label = &picture->tree.labels.items[box->label];
    size_t qualifiers = qualifier_length(label);

    buffer_append_string(out,
                         room < LEAST_WIDTH ? "<g class=\"hidden\" data-box=\"" : "<g data-box=\"");
    buffer_append_decimal(out, box->depth);
    buffer_append_char(out, ' ');
    append_count(out, box->start);
    buffer_append_char(out, ' ');
    append_count(out, box->count);
    buffer_append_char(out, ' ');
    buffer_append_decimal(out, qualifiers);
    buffer_append_string(out, "\"><title>");
    write_tooltip(picture, box);
    buffer_append_string(out, "</title><rect x=\"");
    append_fixed(out, x);
    buffer_append_string(out, "\" width=\"");
    append_fixed(out, room - (room / 4 < BOX_GAP ? room / 4 : BOX_GAP));
    buffer_printf(
        out, "\" y=\"%u\" height=\"%d\" rx=\"2.5\" fill=\"#%06" PRIx32 "\"/><text y=\"%u\" x=\"", y,
        ROW_HEIGHT - 1, color_of(picture, box), y + TEXT_BASELINE);
    append_fixed(out, x + TEXT_PADDING);
    buffer_append_string(out, "\">");
    write_fitted(picture, label->text, qualifiers, room);
    buffer_append_string(out, "</text></g>\n");
}

static void write_swatch(struct buffer *out, unsigned *x, const char *name, uint32_t color)
{
    buffer_printf(out,
                  "<rect x=\"%u\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"3\" fill=\"#%06" PRIx32
                  "\"/><text x=\"%u\" y=\"%d\">",
                  *x, LEGEND_TOP, SWATCH_SIZE, SWATCH_SIZE, color, *x + SWATCH_SIZE + 5,
                  LEGEND_TOP + SWATCH_SIZE - 1);
    append_xml(out, name);
    buffer_append_string(out, "</text>\n");
    *x += 3 * SWATCH_SIZE + (unsigned)((double)strlen(name) * LEGEND_CHARACTER_WIDTH);
}

static void write_legend(const struct picture *picture)
{
    struct buffer *out = picture->out;
    unsigned x = MARGIN;
    buffer_append_string(out, "<g id=\"legend\">\n");
    if (picture->render->options.baseline) {
        static const char *const steps[] = {"-10 or less", "-5", "0", "+5",
                                            "+10 or more points of all samples"};
        for (size_t index = 0; index < COUNT_OF(steps); index++) {
            write_swatch(out, &x, steps[index], palette_change(((double)index - 2) / 2));
        }
    }
    for (size_t index = 0; index < picture->palette.families.count; index++) {
        const struct color_family *family = &picture->palette.families.items[index];
        write_swatch(out, &x, family->name, palette_family_color(family));
    }
    if (picture->has_inlined) {
        write_swatch(out, &x, "paler: inlined", INLINED_SWATCH);
    }
    buffer_append_string(out, "</g>\n");
}

static void write_title(const struct picture *picture)
{
    const struct tally *tally = &picture->render->tally;
    const char *title = picture->render->options.title;
    struct buffer printable CLEANUP(buffer_deinit) = {0};
    title = title ? title : tally_command(tally);
    text_append_printable(&printable, bytes_of_string(title ? title : "Flame graph"));
    append_xml(picture->out, buffer_string(&printable));
}

static void write_subtitle(const struct picture *picture)
{
    struct buffer *out = picture->out;
    const struct render *render = picture->render;
    const struct tally *tally = &render->tally;
    append_samples(picture, picture->total);
    if (tally->snapshot_count > 0) {
        buffer_printf(out, SEPARATOR "%zu thread%s", tally->threads.count,
                      tally->threads.count == 1 ? "" : "s");
    }
    if (tally->period != 0 && !tally->has_untimed_samples) {
        buffer_printf(out, SEPARATOR "%.1f s sampled at %.4g Hz", (double)tally->sampled_time / 1e9,
                      1e9 / (double)tally->period);
    }
    if (render->options.reverse) {
        buffer_append_string(out, SEPARATOR "innermost frames first");
    }
    if (render->options.baseline) {
        buffer_append_string(out, SEPARATOR "against a baseline of ");
        append_samples(picture, picture->baseline_total);
        buffer_append_string(out, ", of which ");
        append_share(out, picture->tree.vanished, picture->baseline_total);
        buffer_append_string(out, " are in calls that are gone");
    }
}

static void write_start(const struct picture *picture)
{
    struct buffer *out = picture->out;
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
                  "viewBox=\"0 0 %d %u\">\n<title id=\"tab\">",
                  PICTURE_WIDTH, picture->height, PICTURE_WIDTH, picture->height);
    write_title(picture);
    buffer_append_string(out, "</title>\n<style><![CDATA[\n");
    buffer_append(out, STYLE, sizeof(STYLE));
    buffer_printf(out,
                  "]]></style>\n<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
                  "<script>" HIDE_WHILE_OPENING
                  "</script>\n<svg id=\"boxes\" data-metrics=\"%d %d %g %g %g\">\n",
                  MARGIN, TEXT_PADDING, CHARACTER_WIDTH, LEAST_WIDTH, BOX_GAP);
}

/* It follows the boxes, so that it covers them when the script keeps it in the window. */
static void write_header(const struct picture *picture)
{
    struct buffer *out = picture->out;
    buffer_printf(out,
                  "<g id=\"header\">\n<rect class=\"paper\" width=\"100%%\" height=\"%d\"/>\n"
                  "<text id=\"title\" x=\"%d\" y=\"33\">",
                  HEADER_HEIGHT - TEXT_PADDING, MARGIN);
    write_title(picture);
    buffer_printf(out, "</text>\n<text id=\"subtitle\" x=\"%d\" y=\"60\">", MARGIN);
    write_subtitle(picture);
    buffer_append_string(out, "</text>\n");
    write_legend(picture);
    buffer_printf(out,
                  "<foreignObject id=\"controls\" y=\"7\" width=\"%d\" height=\"38\"/>\n"
                  "<foreignObject id=\"list\" y=\"46\" width=\"560\" height=\"%u\"/>\n</g>\n",
                  CONTROLS_WIDTH, picture->height - FOOTER_HEIGHT - 46);
}

/* For the script's search and its list: a line of total, self and name for each. */
static void write_functions(const struct picture *picture)
{
    struct buffer *out = picture->out;
    struct flame_functions functions;
    flame_functions_init(&functions, &picture->tree, &picture->render->tally);
    buffer_printf(out, "<metadata id=\"functions\"%s data-undrawn=\"",
                  functions.count <= FUNCTION_LIMIT ? " data-whole=\"\"" : "");
    append_count(out, picture->tree.undrawn);
    buffer_append_string(out, "\">\n");
    for (size_t index = 0; index < min_u64(functions.count, FUNCTION_LIMIT); index++) {
        append_count(out, functions.items[index].total);
        buffer_append_char(out, ' ');
        append_count(out, functions.items[index].self);
        buffer_append_char(out, ' ');
        append_xml(out, picture->tree.labels.items[functions.items[index].label].text);
        buffer_append_char(out, '\n');
    }
    buffer_append_string(out, "</metadata>\n");
    VECTOR_DEINIT(&functions);
}

static void write_end(const struct picture *picture)
{
    struct buffer *out = picture->out;
    buffer_append_string(out, "</svg>\n");
    buffer_printf(
        out,
        "<g id=\"footer\">\n<rect class=\"paper\" y=\"%u\" width=\"100%%\" height=\"%d\"/>\n"
        "<text id=\"status\" x=\"%d\" y=\"%u\"/>\n</g>\n",
        picture->height - FOOTER_HEIGHT + TEXT_PADDING, FOOTER_HEIGHT, MARGIN,
        picture->height - FOOTER_HEIGHT / 3);
    write_header(picture);
    write_functions(picture);
    buffer_append_string(
        out, "<foreignObject id=\"tooltip\" width=\"580\" height=\"1\"/>\n<script><![CDATA[\n");
    buffer_append(out, SCRIPT, sizeof(SCRIPT));
    buffer_append_string(out, "]]></script>\n</svg>\n");
}

static bool write_tally(struct render *render, struct error *error)
{
    if (render->options.baseline && render->baseline.entries.count == 0) {
        return error_set(error, "%s: the baseline has no stacks, or the options select none",
                         render->options.baseline);
    }
    struct picture picture = {.render = render, .out = &render->out};
    flame_tree_init(&picture.tree, render);
    const struct flame_box *boxes = picture.tree.boxes.items;
    picture.total = boxes[0].count;
    picture.baseline_total = boxes[0].baseline;
    picture.height = HEADER_HEIGHT + (picture.tree.depth + 1) * ROW_HEIGHT + FOOTER_HEIGHT;
    if (picture.tree.is_cut) {
        notices_add(&render->notices,
                    "the picture ends %d frames from the root: --reverse shows the other end",
                    FLAME_DEPTH_LIMIT);
    }

    write_start(&picture);
    for (size_t index = 0; index < picture.tree.boxes.count; index++) {
        write_box(&picture, &boxes[index]);
        render_spill(render);
    }
    write_end(&picture);
    flame_tree_deinit(&picture.tree);
    palette_deinit(&picture.palette);
    buffer_deinit(&picture.scratch);
    return true;
}

const struct format format_flame = {
    .name = "flame",
    .options = TAKES_SELECTION | TAKES_BY_THREAD | TAKES_REVERSE | TAKES_TITLE | TAKES_DIFF,
    .write_tally = write_tally,
};
