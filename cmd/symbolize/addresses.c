/* btsym -e: addr2line's input. */
#include "modes.h"
#include "printer.h"
#include "symbol/session.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { READ_SIZE = 256 * KIB, BATCH_LIMIT = 16 * MIB };

struct translator {
    struct printer printer;
    struct symbol_files files;
    struct notices notices;
    struct output output;
    VECTOR(uint64_t) addresses; /* waiting for their answers */
    bool input_ended;
};

static bool answer_waiting(struct translator *translator, struct error *error)
{
    size_t count = translator->addresses.count;
    translator->addresses.count = 0;
    struct symbol_request request = {translator->printer.symbolizer, translator->addresses.items,
                                     count};
    symbolizers_prepare(&request, 1);
    if (translator->input_ended) {
        symbolizer_start_saving(translator->printer.symbolizer);
    }
    cli_report(&translator->notices);
    return printer_print(&translator->printer, translator->addresses.items, count,
                         &translator->output, error);
}

static bool find_symbol(struct object *object, const char *name, struct object_symbol *symbol)
{
    return object && symbols_find_name(object, name, symbol);
}

/*
 * Hexadecimal, or SYMBOL with an optional +OFFSET. Anything else is address 0, since callers count
 * on an answer for each line: perf ends every question with a comma.
 */
static void add_question(struct translator *translator, char *text)
{
    text += text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    text += strspn(text, " \t");
    char *end = NULL;
    uint64_t address = strtoull(text, &end, 16);
    if (*end && !isspace((unsigned char)*end) && (isalpha((unsigned char)*text) || *text == '_')) {
        const char *plus = strchr(text, '+');
        uint64_t offset = plus ? strtoull(plus + 1, NULL, 0) : 0;
        struct object_symbol symbol;
        text[strcspn(text, "+ \t\r")] = '\0';
        bool found = find_symbol(translator->files.loaded, text, &symbol) ||
                     find_symbol(translator->files.debug, text, &symbol);
        address = found ? symbol.address + offset - translator->printer.section_address : 0;
    }
    VECTOR_PUSH(&translator->addresses, address + translator->printer.section_address);
}

static bool more_is_waiting(void)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0;
}

/* Takes the whole lines, and leaves the rest at the start of `input`. */
static void add_lines(struct translator *translator, struct buffer *input)
{
    char *line = input->items;
    const char *end = input->items + input->count;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = '\0';
        /* Each line gets an answer, as from addr2line: a program may be waiting for it. */
        if (line[strspn(line, " \t\r")] == '\0') {
            notices_add(&translator->notices,
                        "the input has a blank line, which is answered as address 0");
        }
        char *bare_return;
        while ((bare_return = strchr(line, '\r')) &&
               bare_return[strspn(bare_return, "\r")] != '\0') {
            *bare_return = '\0';
            add_question(translator, line);
            line = bare_return + 1;
        }
        add_question(translator, line);
    }
    input->count = (size_t)(end - line);
    memmove(input->items, line, input->count);
}

/* Answers whenever the input pauses: a file is one batch, and a dialogue goes line by line. */
static bool answer_standard_input(struct translator *translator, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer input = {0};
    while (!translator->input_ended) {
        VECTOR_RESERVE(&input, READ_SIZE);
        ssize_t count = read(STDIN_FILENO, input.items + input.count, READ_SIZE);
        if (count < 0 && errno != EINTR) {
            return error_set_errno(error, "cannot read standard input");
        }
        input.count += count > 0 ? (size_t)count : 0;
        if (memchr(input.items, '\0', input.count) || input.count > BATCH_LIMIT) {
            return error_set(error, "cannot read addresses: standard input is not lines of ASCII "
                                    "or UTF-8 text; for a stream, leave out -e");
        }
        translator->input_ended = count == 0;
        if (translator->input_ended && input.count > 0) {
            buffer_append_char(&input, '\n');
        }
        add_lines(translator, &input);
        bool due = translator->input_ended || !more_is_waiting() ||
                   translator->addresses.count * sizeof(uint64_t) >= BATCH_LIMIT;
        if (due && translator->addresses.count > 0 && !answer_waiting(translator, error)) {
            return false;
        }
    }
    return true;
}

static bool translate(struct translator *translator, struct error *error)
{
    const struct cli *cli = &translator->printer.options->cli;
    const char *section_name = translator->printer.options->section;
    struct object *object = translator->files.loaded;
    struct object_section section = {0};
    if (section_name && !object->format->section(object, section_name, &section)) {
        return error_set(error, "cannot use -j: %s has no section %s", object->path, section_name);
    }
    translator->printer.section_address = section.address;
    translator->printer.word_size = object->encoding.word_size;
    if (!output_open(&translator->output, cli->output_path, NULL, 0, error)) {
        return false;
    }
    for (size_t i = 0; i < cli->operand_count; i++) {
        add_question(translator, cli->operands[i]);
    }
    bool ok = (cli->operand_count > 0 ? answer_waiting : answer_standard_input)(translator, error);
    return output_close(&translator->output, ok, error);
}

int symbolize_addresses(const struct options *options)
{
    struct translator translator = {.printer.options = options};
    struct error error;
    CLEANUP(session_deinit) struct session session;
    session_init(&session, &options->symbols.session, &translator.notices);
    translator.printer.symbolizer =
        session_open_file(&session, options->executable, &translator.files, &error);
    bool ok = translator.printer.symbolizer && translate(&translator, &error);
    session_save(&session);
    VECTOR_DEINIT(&translator.addresses);
    printer_deinit(&translator.printer);
    return cli_finish(ok, &error, &translator.notices);
}
