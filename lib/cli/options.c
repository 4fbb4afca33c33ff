#include "cli/options.h"

#include "base/buffer.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>

/* What getopt returns for an option with no letter is this, plus its place in the list. */
enum { FIRST_LONG_OPTION = 256 };

struct known_option {
    const struct option_entry *entry;
    void *target;
    int code;
};

struct parser {
    VECTOR(struct known_option) options;
    VECTOR(struct option) long_options;
    struct buffer letters;
};

static const struct cli *parsed_cli;

static const struct option_entry common_options[] = {
    OPTION_VALUE("output", 'o', option_take_text, struct cli, output_path),
    {.name = "help", .letter = 'h', .take = option_show_help},
    {.name = "version", .take = option_show_version},
    {0},
};

void option_take_flag(void *member, UNUSED const char *name, UNUSED char *value)
{
    *(bool *)member = true;
}

void option_take_text(void *member, UNUSED const char *name, char *value)
{
    *(const char **)member = value;
}

void option_take_list(void *member, UNUSED const char *name, char *value)
{
    VECTOR(const char *) list;
    memcpy(&list, member, sizeof(list));
    VECTOR_PUSH(&list, value);
    memcpy(member, &list, sizeof(list));
}

void option_take_positive(void *member, const char *name, char *value)
{
    /* So that it can be turned into nanoseconds either way round. */
    const double most = 1e9;
    char *end;
    double number = strtod(value, &end);
    if (*end != '\0' || isnan(number) || number < 1 / most || number > most) {
        cli_usage_error("%s takes a number above zero, not '%s'", name, value);
    }
    *(double *)member = number;
}

void option_ignore(UNUSED void *member, UNUSED const char *name, UNUSED char *value)
{
}

static _Noreturn void finish_printing(void)
{
    _Exit(fflush(stdout) == 0 ? EXIT_DONE : EXIT_FAILED);
}

void option_show_help(UNUSED void *member, UNUSED const char *name, UNUSED char *value)
{
    fputs(parsed_cli->help, stdout);
    finish_printing();
}

void option_show_version(UNUSED void *member, UNUSED const char *name, UNUSED char *value)
{
    printf("%s (btkit) %s\n", parsed_cli->program, BTKIT_VERSION);
    finish_printing();
}

uint64_t option_parse_integer(const char *name, const char *text, uint64_t least, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0' || errno != 0 || value < least ||
        value > most) {
        cli_usage_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
                        least, most, text);
    }
    return value;
}

unsigned option_choose(const char *name, const char *word, const char *const *choices)
{
    char list[256] = "";
    for (unsigned index = 0; choices[index]; index++) {
        if (strcmp(word, choices[index]) == 0) {
            return index;
        }
        size_t used = strlen(list);
        snprintf(list + used, sizeof(list) - used, "%s%s", used ? ", " : "", choices[index]);
    }
    cli_usage_error("%s: '%s' is not one of: %s", name, word, list);
}

static int code_of_name(const struct parser *parser, const char *name)
{
    for (size_t i = 0; name && i < parser->long_options.count; i++) {
        if (strcmp(parser->long_options.items[i].name, name) == 0) {
            return parser->long_options.items[i].val;
        }
    }
    return 0;
}

static int declare_option(struct parser *parser, const struct option_entry *entry)
{
    static const int arguments[] = {[OPTION_NO_VALUE] = no_argument,
                                    [OPTION_NEEDS_VALUE] = required_argument,
                                    [OPTION_MAY_HAVE_VALUE] = optional_argument};
    int code = entry->letter ? entry->letter : FIRST_LONG_OPTION + (int)parser->options.count;
    if (entry->name) {
        VECTOR_PUSH(&parser->long_options,
                    (struct option){entry->name, arguments[entry->value], NULL, code});
    }
    if (entry->letter) {
        buffer_append_char(&parser->letters, entry->letter);
        buffer_append_string(&parser->letters, entry->value == OPTION_NEEDS_VALUE ? ":" : "");
    }
    return code;
}

static void add_table(struct parser *parser, struct option_table table)
{
    for (const struct option_entry *entry = table.entries; entry->take; entry++) {
        int code = code_of_name(parser, entry->name);
        code = code ? code : declare_option(parser, entry);
        VECTOR_PUSH(&parser->options, (struct known_option){entry, table.target, code});
    }
}

static void spell(const struct option_entry *entry, char *text, size_t size)
{
    if (entry->name) {
        snprintf(text, size, "--%s", entry->name);
    } else {
        snprintf(text, size, "-%c", entry->letter);
    }
}

static _Noreturn void reject_option(const struct parser *parser, const char *argument)
{
    for (size_t i = 0; i < parser->options.count; i++) {
        const struct option_entry *entry = parser->options.items[i].entry;
        if (parser->options.items[i].code == optopt) {
            char name[64];
            spell(entry, name, sizeof(name));
            cli_usage_error("%s %s", name,
                            entry->value == OPTION_NO_VALUE ? "takes no value" : "needs a value");
        }
    }
    if (optopt == 0) {
        cli_usage_error("unknown option %s", argument);
    }
    cli_usage_error("unknown option -%c", optopt);
}

static void take_option(const struct parser *parser, int code)
{
    for (size_t i = 0; i < parser->options.count; i++) {
        const struct known_option *option = &parser->options.items[i];
        if (option->code == code) {
            char name[64];
            spell(option->entry, name, sizeof(name));
            option->entry->take((char *)option->target + option->entry->offset, name, optarg);
        }
    }
}

void options_parse(struct cli *cli, const struct option_table *tables, size_t count, int argc,
                   char **argv)
{
    cli_begin(cli);
    parsed_cli = cli;
    struct parser parser = {0};
    buffer_append_string(&parser.letters, cli->options_come_first ? "+" : "");
    for (size_t i = 0; i < count; i++) {
        add_table(&parser, tables[i]);
    }
    add_table(&parser, (struct option_table){common_options, cli});
    VECTOR_PUSH(&parser.long_options, (struct option){0});

    opterr = 0;
    const char *letters = buffer_string(&parser.letters);
    for (int code;
         (code = getopt_long(argc, argv, letters, parser.long_options.items, NULL)) >= 0;) {
        if (code == '?') {
            reject_option(&parser, argv[optind - 1]);
        }
        take_option(&parser, code);
    }
    cli->operands = argv + optind;
    cli->operand_count = (size_t)(argc - optind);
    VECTOR_DEINIT(&parser.options);
    VECTOR_DEINIT(&parser.long_options);
    buffer_deinit(&parser.letters);
}
