/* btsym: native addresses to functions, inlined calls, files and lines. */
#include "modes.h"

#include "cli/options/stages.h"

static const char help[] =
    "Usage: btsym [OPTION]... [FILE]...\n"
    "   or: btsym -e FILE [-afiCps] [ADDRESS]...\n"
    "   or: btsym -e FILE --lookup NAME\n"
    "   or: btsym --index FILE...\n"
    "Add functions, inlined calls, files and lines to the native frames of the\n"
    "unwound snapshots in the FILEs, or on standard input.\n"
    "\n"
    "  --debug-dir DIR   also look for programs and debug files in DIR\n"
    "  --sysroot DIR     look for the target's files under DIR\n"
    "  --vars            add arguments, locals, tail calls and source lines\n"
    "  --export DIR      copy the files that the snapshots need into DIR\n"
    "  --drop-memory     leave out memory and registers: only the frames remain\n"
    "  --no-cache        neither read nor write $XDG_CACHE_HOME/btkit\n"
    "  --index           parse the FILEs whole, into that cache\n"
    "  --verbose         say where it looked for each file\n"
    "  -o FILE           write to FILE, not to standard output\n"
    "  --help, --version\n"
    "\n"
    "As addr2line, for the ADDRESSes or for one on each line of standard input:\n"
    "  -e, --exe FILE       the program, library or debug file\n"
    "  -a, --addresses      print each address\n"
    "  -f, --functions      print functions\n"
    "  -i, --inlines        print what each function was inlined into\n"
    "  -C, --demangle       demangle C++, Rust, D, Ada and Fortran names\n"
    "  -p, --pretty-print   print each place on one line\n"
    "  -s, --basenames      leave out directories\n"
    "  -j, --section NAME   addresses are offsets into this section\n"
    "  --lookup NAME        print the address of a function or variable instead\n"
    "\n"
    "Example: btsnap -p 42 | btunwind | btsym | btrender\n";

#define FLAG(name, letter, member) OPTION_FLAG(name, letter, struct options, member)

static const struct option_entry own_options[] = {
    FLAG("index", 0, index),
    OPTION_VALUE("lookup", 0, option_take_list, struct options, lookups),
    OPTION_VALUE("exe", 'e', option_take_text, struct options, executable),
    FLAG("addresses", 'a', addresses),
    FLAG("functions", 'f', functions),
    FLAG("inlines", 'i', inlines),
    {"demangle", 'C', OPTION_MAY_HAVE_VALUE, option_take_flag, offsetof(struct options, demangle)},
    FLAG("pretty-print", 'p', pretty),
    FLAG("basenames", 's', base_names),
    OPTION_VALUE("section", 'j', option_take_text, struct options, section),
    /* addr2line's, accepted for its callers' sake. */
    {.name = "target", .letter = 'b', .value = OPTION_NEEDS_VALUE, .take = option_ignore},
    {.name = "recurse-limit", .letter = 'R', .take = option_ignore},
    {.name = "no-recurse-limit", .letter = 'r', .take = option_ignore},
    {.letter = 'H', .take = option_show_help},
    {.letter = 'V', .take = option_show_version},
    {.letter = 'v', .take = option_show_version},
    {0},
};

static void check_options(const struct options *options)
{
    bool formats = options->addresses || options->functions || options->inlines ||
                   options->demangle || options->pretty || options->base_names || options->section;
    if (!options->executable && (formats || options->lookups.count > 0)) {
        cli_usage_error("name the program with -e FILE");
    }
    if ((options->executable || options->index) &&
        (options->symbols.export_directory || options->symbols.drop_memory ||
         options->symbols.variables)) {
        cli_usage_error(
            "--vars, --export and --drop-memory work on streams, not with -e or --index");
    }
    symbol_options_finish(&options->symbols);
    if (options->index && (options->executable || options->cli.operand_count == 0)) {
        cli_usage_error("--index takes its files as arguments: btsym --index FILE...");
    }
    if (options->index && options->symbols.session.no_cache) {
        cli_usage_error("--index fills the cache, so it cannot go with --no-cache");
    }
    if (options->lookups.count > 0 && options->cli.operand_count > 0) {
        cli_usage_error("give --lookup once for each name");
    }
}

int main(int argc, char **argv)
{
    struct options options = {.cli = {.program = "btsym", .help = help}};
    const struct option_table tables[] = {{own_options, &options},
                                          {symbol_option_table, &options.symbols},
                                          {file_option_table, &options.symbols.session.files}};
    options_parse(&options.cli, tables, COUNT_OF(tables), argc, argv);
    check_options(&options);
    int status = options.index               ? index_files(&options)
                 : options.lookups.count > 0 ? look_up_names(&options)
                 : options.executable        ? symbolize_addresses(&options)
                                             : symbolize_streams(&options);
    VECTOR_DEINIT(&options.symbols.session.files.debug_directories);
    VECTOR_DEINIT(&options.lookups);
    return status;
}
