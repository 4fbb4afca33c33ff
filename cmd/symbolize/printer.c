#include "printer.h"

#include "base/text.h"
#include "symbol/demangle.h"

enum { CHUNK_COUNT = 16 * 1024, FLUSH_SIZE = 64 * KIB };

static void append_name(struct printer *printer, const char *name, bool is_function)
{
    if (!name) {
        buffer_append_string(&printer->text, "??");
        return;
    }
    void **slot = map_slot(&printer->shown, (uintptr_t)name);
    if (*slot) {
        const struct bytes *shown = *slot;
        buffer_append(&printer->text, shown->data, shown->size);
        return;
    }
    if (is_function && printer->options->demangle) {
        printer->scratch.count = 0;
        demangle_append(&printer->scratch, name);
        name = buffer_string(&printer->scratch);
    } else if (!is_function && printer->options->base_names) {
        name = text_base_name(name);
    }
    size_t start = printer->text.count;
    text_append_printable(&printer->text, bytes_of_string(name));
    struct bytes shown = {(const uint8_t *)printer->text.items + start,
                          printer->text.count - start};
    shown = arena_bytes(&printer->shown_text, shown);
    *slot = arena_copy(&printer->shown_text, &shown, sizeof(shown));
}

static void append_location(struct printer *printer, const struct source_location *location,
                            unsigned discriminator)
{
    struct buffer *text = &printer->text;
    if (printer->options->functions) {
        append_name(printer, location->function, true);
        buffer_append_string(text, printer->options->pretty ? " at " : "\n");
    }
    append_name(printer, location->file, false);
    buffer_append_char(text, ':');
    if (location->line == 0) {
        buffer_append_char(text, '?');
    } else {
        buffer_append_decimal(text, location->line);
    }
    if (location->line != 0 && discriminator != 0) {
        buffer_append_string(text, " (discriminator ");
        buffer_append_decimal(text, discriminator);
        buffer_append_char(text, ')');
    }
    buffer_append_char(text, '\n');
}

static void append_answer(struct printer *printer, uint64_t address)
{
    const struct options *options = printer->options;
    struct buffer *text = &printer->text;
    if (options->addresses) {
        buffer_append_string(text, "0x");
        buffer_append_hex(text, address - printer->section_address, 2U * printer->word_size);
        buffer_append_string(text, options->pretty ? ": " : "\n");
    }
    symbolizer_lookup(printer->symbolizer, address, &printer->answer);
    const struct source_location *locations = printer->answer.locations.items;
    size_t count = printer->answer.locations.count;
    if (count == 0) {
        buffer_append_string(text, !options->functions ? "" : options->pretty ? "?? " : "??\n");
        buffer_append_string(text, "??:0\n");
    }
    for (size_t i = 0; i < count && (i == 0 || options->inlines); i++) {
        if (i > 0 && options->pretty) {
            buffer_append_string(text, " (inlined by) ");
        }
        /* addr2line repeats the instruction's discriminator on every line of the chain. */
        append_location(printer, &locations[i], locations[0].discriminator);
    }
}

/* Orders the addresses roughly, in one pass: then most look-ups retrace the one before. */
static void order_by_address(const uint64_t *addresses, size_t count, uint32_t *order)
{
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (size_t i = 0; i < count; i++) {
        low = min_u64(low, addresses[i]);
        high = max_u64(high, addresses[i]);
    }
    unsigned shift = 0;
    while ((high - low) >> shift > count) {
        shift++;
    }
    AUTO_FREE uint32_t *starts = allocate_zeroed(count + 2, sizeof(*starts));
    for (size_t i = 0; i < count; i++) {
        starts[((addresses[i] - low) >> shift) + 1]++;
    }
    for (size_t i = 0; i < count; i++) {
        starts[i + 1] += starts[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        order[starts[(addresses[i] - low) >> shift]++] = i;
    }
}

static bool print_chunk(struct printer *printer, const uint64_t *addresses, size_t count,
                        struct output *output, struct error *error)
{
    AUTO_FREE uint32_t *order = allocate_zeroed(count, sizeof(*order));
    AUTO_FREE struct extent *answers = allocate_zeroed(count, sizeof(*answers)); /* within `text` */
    order_by_address(addresses, count, order);
    printer->text.count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = printer->text.count;
        if (i > 0 && addresses[order[i]] == addresses[order[i - 1]]) {
            answers[order[i]] = answers[order[i - 1]];
        } else {
            append_answer(printer, addresses[order[i]]);
            answers[order[i]] = (struct extent){start, printer->text.count - start};
        }
    }
    struct buffer *piece = &printer->scratch;
    piece->count = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_append(piece, printer->text.items + answers[i].address, answers[i].size);
        if (piece->count >= FLUSH_SIZE || i + 1 == count) {
            if (!output_write(output, buffer_bytes(piece), error)) {
                return false;
            }
            piece->count = 0;
        }
    }
    return true;
}

bool printer_print(struct printer *printer, const uint64_t *addresses, size_t count,
                   struct output *output, struct error *error)
{
    for (size_t done = 0; done < count; done += CHUNK_COUNT) {
        if (!print_chunk(printer, addresses + done, min_u64(CHUNK_COUNT, count - done), output,
                         error)) {
            return false;
        }
    }
    return true;
}

void printer_deinit(struct printer *printer)
{
    VECTOR_DEINIT(&printer->answer.locations);
    buffer_deinit(&printer->text);
    buffer_deinit(&printer->scratch);
    map_deinit(&printer->shown);
    arena_deinit(&printer->shown_text);
}
