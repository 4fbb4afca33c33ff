#include "printer.h"

#include "base/text.h"
#include "symbol/demangle.h"

enum { CHUNK_COUNT = 16 * 1024, FLUSH_SIZE = 64 * KIB };

/* Every unit has its own copy of a name, and demangling costs more than finding an earlier one. */
static const struct bytes *shown_form(struct printer *printer, const char *name, bool is_function)
{
    struct shown_names *shown = is_function ? &printer->functions : &printer->files;
    uint32_t number = interner_add(&shown->names, bytes_of_string(name));
    if (number < shown->forms.count) {
        return shown->forms.items[number];
    }
    if (is_function && printer->options->demangle) {
        printer->demangled.count = 0;
        demangle_append(&printer->demangled, name, printer->answer.mangling);
        name = buffer_string(&printer->demangled);
    } else if (!is_function && printer->options->base_names) {
        name = text_base_name(name);
    }
    printer->scratch.count = 0;
    text_append_printable(&printer->scratch, bytes_of_string(name));
    struct bytes *form = ARENA_NEW(&printer->shown_text, struct bytes, 1);
    *form = arena_bytes(&printer->shown_text, buffer_bytes(&printer->scratch));
    VECTOR_PUSH(&shown->forms, form);
    return form;
}

static void append_name(struct printer *printer, const char *name, bool is_function)
{
    if (!name) {
        buffer_append_string(&printer->text, "??");
        return;
    }
    void **slot = map_slot(&printer->shown, (uintptr_t)name);
    if (!*slot) {
        *slot = without_const(shown_form(printer, name, is_function));
    }
    const struct bytes *form = *slot;
    buffer_append(&printer->text, form->data, form->size);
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

struct question {
    uint64_t address;
    size_t number;
};

/* Looks the addresses up in order, since most look-ups then retrace the one before. */
static void append_answers(struct printer *printer, const uint64_t *addresses, size_t count,
                           struct extent *answers)
{
    AUTO_FREE struct question *questions = allocate_zeroed(count, sizeof(*questions));
    for (size_t i = 0; i < count; i++) {
        questions[i] = (struct question){addresses[i], i};
    }
    sort_items_by_key(questions, count, sizeof(*questions));
    struct extent answer = {0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || questions[i].address != questions[i - 1].address) {
            answer.address = printer->text.count;
            append_answer(printer, questions[i].address);
            answer.size = printer->text.count - answer.address;
        }
        answers[questions[i].number] = answer;
    }
}

static bool print_chunk(struct printer *printer, const uint64_t *addresses, size_t count,
                        struct output *output, struct error *error)
{
    AUTO_FREE struct extent *answers = allocate_zeroed(count, sizeof(*answers)); /* within `text` */
    printer->text.count = 0;
    append_answers(printer, addresses, count, answers);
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
    buffer_deinit(&printer->demangled);
    interner_deinit(&printer->functions.names);
    interner_deinit(&printer->files.names);
    VECTOR_DEINIT(&printer->functions.forms);
    VECTOR_DEINIT(&printer->files.forms);
    map_deinit(&printer->shown);
    arena_deinit(&printer->shown_text);
}
