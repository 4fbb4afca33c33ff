/*
 * Command lines. Each stage has one table of options, which its own program and btstack share. An
 * option that several of a program's tables list, such as --sysroot, goes to all of them.
 */
#pragma once

#include "cli/cli.h"

/* `member` is what the option sets, `name` is for messages, and a flag's `value` is NULL. */
typedef void option_taker(void *member, const char *name, char *value);

enum option_value { OPTION_NO_VALUE, OPTION_NEEDS_VALUE, OPTION_MAY_HAVE_VALUE };

/* A table ends with a zeroed entry. */
struct option_entry {
    const char *name; /* without its dashes; NULL if it has only a letter */
    char letter;
    enum option_value value;
    option_taker *take;
    size_t offset; /* of the member, in the table's target */
};

struct option_table {
    const struct option_entry *entries;
    void *target;
};

#define OPTION_FLAG(name, letter, type, member)                                                    \
    {                                                                                              \
        name, letter, OPTION_NO_VALUE, option_take_flag, offsetof(type, member)                    \
    }
#define OPTION_VALUE(name, letter, take, type, member)                                             \
    {                                                                                              \
        name, letter, OPTION_NEEDS_VALUE, take, offsetof(type, member)                             \
    }

/* For a bool, a string, a vector of strings, and a double above zero. */
option_taker option_take_flag, option_take_text, option_take_list, option_take_positive;
/* These have no member. The last two print, and exit. */
option_taker option_ignore, option_show_help, option_show_version;

/* Adds -o, --help and --version, and sets the operands. Exits on a mistake. */
void options_parse(struct cli *cli, const struct option_table *tables, size_t count, int argc,
                   char **argv);

/* These exit with a usage error that gives the option's `name`. */
uint64_t option_parse_integer(const char *name, const char *text, uint64_t least, uint64_t most);
/* The index of `word` among `choices`, which end with NULL. */
unsigned option_choose(const char *name, const char *word, const char *const *choices);
