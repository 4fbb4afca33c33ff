#include "render/folded_input.h"

#include "base/text.h"

#include <math.h>

enum { READ_SIZE = 256 * KIB, LINE_LIMIT = 64 * MIB, COUNT_LENGTH_LIMIT = 40, QUOTE_LIMIT = 60 };
enum { RECENT_COUNT = 16 * KIB };

#define COUNT_LIMIT 1e18
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct name {
    struct bytes text;
    uint32_t site;
};

struct parsed_frame {
    uint32_t end; /* the offset just past its name */
    uint32_t site;
};

struct parser {
    struct render *render;
    const char *input_name;
    uint32_t thread;
    uint64_t line_number, stack_count, two_count_lines;
    struct interner texts;
    VECTOR(uint32_t) sites; /* of the texts */
    struct name *recent;    /* by hash: spares most frames the table */
    /* Neighbouring lines mostly begin alike, so the previous one's frames are kept. */
    struct buffer previous;
    VECTOR(struct parsed_frame) frames;
    struct buffer scratch;
};

static void parser_deinit(struct parser *parser)
{
    interner_deinit(&parser->texts);
    free(parser->recent);
    buffer_deinit(&parser->previous);
    buffer_deinit(&parser->scratch);
    VECTOR_DEINIT(&parser->sites);
    VECTOR_DEINIT(&parser->frames);
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static struct bytes trim(struct bytes text)
{
    while (text.size > 0 && is_blank(text.data[text.size - 1])) {
        text.size--;
    }
    while (text.size > 0 && is_blank(text.data[0])) {
        text = (struct bytes){text.data + 1, text.size - 1};
    }
    return text;
}

static bool remove_suffix(struct buffer *name, const char *suffix)
{
    bool has_suffix = name->count > strlen(suffix) && text_ends_with(buffer_string(name), suffix);
    name->count -= has_suffix ? strlen(suffix) : 0;
    return has_suffix;
}

static uint32_t add_site(struct parser *parser, struct bytes text)
{
    struct buffer *name = &parser->scratch;
    name->count = 0;
    text_append_printable(name, text);
    const char *kind = KIND_NATIVE;
    unsigned flags = 0;
    if (remove_suffix(name, "_[i]")) {
        flags = SITE_INLINED;
    } else if (remove_suffix(name, "_[j]")) {
        kind = "jit";
        flags = SITE_MANAGED;
    } else if (remove_suffix(name, "_[k]")) {
        kind = KIND_KERNEL;
    } else if (strstr(buffer_string(name), ".py:") || text_ends_with(buffer_string(name), ".py)")) {
        kind = "python";
        flags = SITE_MANAGED | SITE_HOSTED;
    }
    const char *function = name->count > 0 ? buffer_string(name) : "[unknown]";
    return sites_add_named(&parser->render->sites, kind, function, flags);
}

static size_t common_prefix(struct bytes left, struct bytes right)
{
    size_t limit = right.data ? min_u64(left.size, right.size) : 0;
    size_t size = 0;
    while (size + sizeof(uint64_t) <= limit &&
           memcmp(left.data + size, right.data + size, sizeof(uint64_t)) == 0) {
        size += sizeof(uint64_t);
    }
    while (size < limit && left.data[size] == right.data[size]) {
        size++;
    }
    return size;
}

static uint32_t site_of(struct parser *parser, struct bytes text)
{
    struct name *name = &parser->recent[bytes_hash(text) % RECENT_COUNT];
    if (!name->text.data || !bytes_equal(name->text, text)) {
        uint32_t number = interner_add(&parser->texts, text);
        if (number >= parser->sites.count) {
            uint32_t site = add_site(parser, trim(text));
            VECTOR_PUSH(&parser->sites, site);
        }
        *name = (struct name){parser->texts.strings.items[number], parser->sites.items[number]};
    }
    return name->site;
}

static void split_frames(struct parser *parser, struct bytes stack)
{
    size_t shared = common_prefix(stack, buffer_bytes(&parser->previous));
    while (parser->frames.count > 0 && VECTOR_LAST(&parser->frames)->end >= shared) {
        parser->frames.count--;
    }
    size_t start = parser->frames.count > 0 ? VECTOR_LAST(&parser->frames)->end + 1 : 0;
    while (start < stack.size) {
        const uint8_t *separator = memchr(stack.data + start, ';', stack.size - start);
        size_t end = separator ? (size_t)(separator - stack.data) : stack.size;
        uint32_t site = site_of(parser, (struct bytes){stack.data + start, end - start});
        VECTOR_PUSH(&parser->frames, (struct parsed_frame){(uint32_t)end, site});
        start = end + 1;
    }
    parser->previous.count = shared;
    buffer_append(&parser->previous, stack.data + shared, stack.size - shared);
}

/* Takes a count off the end of the line. */
static bool take_count(struct bytes *line, double *count)
{
    char digits[COUNT_LENGTH_LIMIT + 1];
    size_t size = 0;
    uint64_t whole = 0;
    uint64_t scale = 1;
    bool is_whole = true;
    for (; size < line->size && !is_blank(line->data[line->size - size - 1]); size++) {
        uint8_t byte = line->data[line->size - size - 1];
        bool is_digit = byte >= '0' && byte <= '9';
        if (size == COUNT_LENGTH_LIMIT || !(is_digit || (byte && strchr(".eE+-", byte)))) {
            return false;
        }
        is_whole &= is_digit && scale < (uint64_t)COUNT_LIMIT;
        whole += (uint8_t)(byte - '0') * scale;
        scale *= 10;
    }
    if (size == 0 || size == line->size) {
        return false;
    }
    *count = (double)whole;
    if (!is_whole) {
        memcpy(digits, line->data + line->size - size, size);
        digits[size] = '\0';
        char *end = NULL;
        *count = strtod(digits, &end);
        if (*end || signbit(*count) || *count > COUNT_LIMIT) {
            return false;
        }
    }
    *line = trim((struct bytes){line->data, line->size - size});
    return true;
}

static bool reject_line(struct parser *parser, struct bytes line, struct error *error)
{
    const char *name = parser->input_name;
    if (memchr(line.data, '\0', line.size)) {
        return error_set(error,
                         "%s: neither a btkit stream nor folded stacks: line %" PRIu64
                         " has a zero byte; if the file is UTF-16, save it as UTF-8",
                         name, parser->line_number);
    }
    size_t shown = min_u64(line.size, QUOTE_LIMIT);
    return error_set(error,
                     "%s: line %" PRIu64 " is not a folded stack, as in \"main;work 12\": it ends "
                     "\"%.*s\", not with a space and a count",
                     name, parser->line_number, (int)shown, line.data + line.size - shown);
}

static bool parse_stack(struct parser *parser, struct bytes line, struct error *error)
{
    size_t mark_size = strlen(BYTE_ORDER_MARK);
    if (line.size >= mark_size && memcmp(line.data, BYTE_ORDER_MARK, mark_size) == 0) {
        line = (struct bytes){line.data + mark_size, line.size - mark_size};
    }
    line = trim(line);
    if (line.size == 0 || (line.data[0] == '#' && (line.size == 1 || is_blank(line.data[1])))) {
        return true;
    }
    double count = 0;
    struct bytes stack = line;
    if (!take_count(&stack, &count)) {
        return line.data[0] == '#' || reject_line(parser, line, error);
    }
    double other_count = 0;
    parser->stack_count++;
    parser->two_count_lines += take_count(&(struct bytes){stack.data, stack.size}, &other_count);
    if (count == 0) {
        return true;
    }

    struct render *render = parser->render;
    split_frames(parser, stack);
    render->calls.count = 0;
    VECTOR_RESERVE(&render->calls, parser->frames.count);
    for (size_t index = parser->frames.count; index > 0; index--) {
        render->calls.items[render->calls.count++] =
            (struct call){.site = parser->frames.items[index - 1].site};
    }
    if (render_select_calls(render)) {
        struct tally *tally = render_tally(render);
        tally_count(tally, tally_append_entry(tally, parser->thread, render_stack(render)), count,
                    0);
    }
    return true;
}

/* Parses the whole lines in `text`, and leaves the rest in it. */
static bool parse_lines(struct parser *parser, struct bytes *text, bool is_last,
                        struct error *error)
{
    bool has_returns = text->size > 0 && memchr(text->data, '\r', text->size);
    while (text->size > 0) {
        size_t size = 0;
        if (has_returns) {
            while (size < text->size && text->data[size] != '\n' && text->data[size] != '\r') {
                size++;
            }
            size += size + 1 < text->size && memcmp(text->data + size, "\r\n", 2) == 0;
        } else {
            const uint8_t *end = memchr(text->data, '\n', text->size);
            size = end ? (size_t)(end - text->data) : text->size;
        }
        if (!is_last && size + 1 >= text->size) {
            break;
        }
        parser->line_number++;
        if (!parse_stack(parser, (struct bytes){text->data, size}, error)) {
            return false;
        }
        size = min_u64(size + 1, text->size);
        *text = (struct bytes){text->data + size, text->size - size};
    }
    if (text->size > LINE_LIMIT) {
        return error_set(error, "%s: line %" PRIu64 " is longer than %d MiB", parser->input_name,
                         parser->line_number + 1, LINE_LIMIT / MIB);
    }
    if (is_last && parser->stack_count > 1 && parser->two_count_lines == parser->stack_count) {
        tally_deinit(render_tally(parser->render));
        return error_set(error,
                         "%s: every line has two counts, as difffolded.pl writes: give the two "
                         "profiles as they are, with --diff BASELINE",
                         parser->input_name);
    }
    return true;
}

static bool parser_init(struct parser *parser, struct render *render, struct error *error)
{
    const struct render_options *options = &render->options;
    struct tally *tally = render_tally(render);
    *parser = (struct parser){.render = render,
                              .input_name = parser->input_name,
                              .thread = tally_add_thread(tally, (struct tally_thread){0}),
                              .recent = allocate_zeroed(RECENT_COUNT, sizeof(struct name))};
    tally->keeps_order = false;
    if (options->thread_pattern || options->fail_on) {
        return error_set(error, "%s: %s needs a btkit stream: folded stacks have no threads",
                         parser->input_name, options->fail_on ? "--fail-on" : "--thread");
    }
    return true;
}

bool folded_input_parse(struct render *render, struct bytes text, struct error *error)
{
    struct parser parser CLEANUP(parser_deinit) = {.input_name = "the text"};
    return parser_init(&parser, render, error) && parse_lines(&parser, &text, true, error);
}

bool folded_input_read(struct render *render, struct input *input, struct error *error)
{
    struct parser parser CLEANUP(parser_deinit) = {.input_name = input->name};
    struct buffer pending CLEANUP(buffer_deinit) = {0};
    if (!parser_init(&parser, render, error)) {
        return false;
    }
    for (bool is_last = false; !is_last;) {
        /* An unfinished line is searched again, so a long one is read in growing pieces. */
        size_t goal = 2 * pending.count;
        do {
            VECTOR_RESERVE(&pending, READ_SIZE);
            ssize_t size = input_read(input, pending.items + pending.count, READ_SIZE, error);
            if (size < 0) {
                return false;
            }
            pending.count += (size_t)size;
            is_last = size == 0;
        } while (!is_last && pending.count < goal);
        struct bytes text = buffer_bytes(&pending);
        if (!parse_lines(&parser, &text, is_last, error)) {
            return false;
        }
        memmove(pending.items, text.data, text.size);
        pending.count = text.size;
    }
    return true;
}
