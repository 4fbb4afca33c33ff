/* btsym: native addresses to functions, inlined calls, files and lines. */
#include "modes.h"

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
    "  -C, --demangle       demangle C++, Rust and D names\n"
    "  -p, --pretty-print   print each place on one line\n"
    "  -s, --basenames      leave out directories\n"
    "  -j, --section NAME   addresses are offsets into this section\n"
    "  --lookup NAME        print the address of a function or variable instead\n"
    "\n"
    "Example: btsnap -p 42 | btunwind | btsym | btrender\n";

enum {
    OPTION_DEBUG_DIR = OPTION_FIRST_FREE,
    OPTION_SYSROOT,
    OPTION_EXPORT,
    OPTION_DROP_MEMORY,
    OPTION_NO_CACHE,
    OPTION_INDEX,
    OPTION_VERBOSE,
    OPTION_LOOKUP,
};

static const struct option long_options[] = {
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"sysroot", required_argument, NULL, OPTION_SYSROOT},
    {"export", required_argument, NULL, OPTION_EXPORT},
    {"drop-memory", no_argument, NULL, OPTION_DROP_MEMORY},
    {"no-cache", no_argument, NULL, OPTION_NO_CACHE},
    {"index", no_argument, NULL, OPTION_INDEX},
    {"verbose", no_argument, NULL, OPTION_VERBOSE},
    {"lookup", required_argument, NULL, OPTION_LOOKUP},
    {"exe", required_argument, NULL, 'e'},
    {"addresses", no_argument, NULL, 'a'},
    {"functions", no_argument, NULL, 'f'},
    {"inlines", no_argument, NULL, 'i'},
    {"demangle", optional_argument, NULL, 'C'},
    {"pretty-print", no_argument, NULL, 'p'},
    {"basenames", no_argument, NULL, 's'},
    {"section", required_argument, NULL, 'j'},
    /* addr2line's, accepted for its callers' sake: they change nothing here. */
    {"target", required_argument, NULL, 'b'},
    {"recurse-limit", no_argument, NULL, 'R'},
    {"no-recurse-limit", no_argument, NULL, 'r'},
    CLI_COMMON_OPTIONS,
};

static void take_option(struct options *options, int option)
{
    options->addresses |= option == 'a';
    options->functions |= option == 'f';
    options->inlines |= option == 'i';
    options->demangle |= option == 'C';
    options->pretty |= option == 'p';
    options->base_names |= option == 's';
    options->symbols.drop_memory |= option == OPTION_DROP_MEMORY;
    options->symbols.session.no_cache |= option == OPTION_NO_CACHE;
    options->index |= option == OPTION_INDEX;
    options->symbols.session.files.verbose |= option == OPTION_VERBOSE;
    if (option == 'e') {
        options->executable = optarg;
    } else if (option == 'j') {
        options->section = optarg;
    } else if (option == OPTION_DEBUG_DIR) {
        VECTOR_PUSH(&options->symbols.session.files.debug_directories, optarg);
    } else if (option == OPTION_SYSROOT) {
        options->symbols.session.files.sysroot = optarg;
    } else if (option == OPTION_EXPORT) {
        options->symbols.export_directory = optarg;
    } else if (option == OPTION_LOOKUP) {
        VECTOR_PUSH(&options->lookups, optarg);
    }
}

static void check_options(const struct options *options)
{
    bool formats = options->addresses || options->functions || options->inlines ||
                   options->demangle || options->pretty || options->base_names || options->section;
    if (!options->executable && (formats || options->lookups.count > 0)) {
        cli_usage_error("name the program with -e FILE");
    }
    if ((options->executable || options->index) &&
        (options->symbols.export_directory || options->symbols.drop_memory)) {
        cli_usage_error("--export and --drop-memory work on streams, not with -e or --index");
    }
    if (options->symbols.export_directory && !options->symbols.export_directory[0]) {
        cli_usage_error("--export needs a directory");
    }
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
    struct options options = {.cli = {.program = "btsym",
                                      .help = help,
                                      .short_options = "e:afiCpsj:b:rRo:h",
                                      .long_options = long_options}};
    for (int option; (option = cli_next_option(&options.cli, argc, argv)) != -1;) {
        take_option(&options, option);
    }
    check_options(&options);
    int status = options.index               ? index_files(&options)
                 : options.lookups.count > 0 ? look_up_names(&options)
                 : options.executable        ? symbolize_addresses(&options)
                                             : symbolize_streams(&options);
    VECTOR_DEINIT(&options.symbols.session.files.debug_directories);
    VECTOR_DEINIT(&options.lookups);
    return status;
}
