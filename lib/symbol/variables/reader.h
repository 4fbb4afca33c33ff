/*
 * What the files of this folder share while they read one snapshot's variables: the modules, the
 * target's memory, and what has been parsed so far. They run in a worker, and fill the caches as
 * frames need them.
 */
#pragma once

#include "symbol/dwarf/split.h"
#include "symbol/session.h"
#include "unwind/code_sites.h"

/* Whether a value, or a part of one, can be shown. */
enum availability {
    AVAILABLE,
    OPTIMIZED_OUT, /* the program no longer has it */
    NOT_CAPTURED,  /* the program had it, but the snapshot does not */
    UNREADABLE,    /* it is at an address where the program had no memory */
    IN_PROLOGUE,   /* its place in the frame is not set up */
    UNSUPPORTED,   /* DWARF describes it in a way that btkit does not read */
};

struct variable_module {
    const struct module *module;
    uint64_t bias;
    struct symbol_files files;
    struct symbolizer *symbolizer;
    struct dwarf_source dwarf; /* `file` is NULL if it has none, or no frame has needed it */
    bool has_listed_functions;
    struct interner function_names;
    VECTOR(struct named_function) functions; /* numbered as `function_names` */
};

struct variable_reader {
    struct session *session;
    struct target target;
    const struct thread *thread; /* the one being read */
    struct memory memory;        /* the snapshot's, and the files' read-only data */
    struct boundaries erased;    /* what the capture overwrote, as copies of the environment */
    struct code_sites code;
    unsigned operations_left; /* for the expression at hand, and those that it refers to */
    struct arena arena;
    struct arena scratch; /* for one thread */
    struct map pointees;  /* likewise: the text of what pointers lead to, by address */

    struct map modules;
    VECTOR(struct variable_module *) module_list;
    size_t stack_module_count; /* the first of those: the ones that have frames */
    VECTOR(struct unit_outline *) outline_list;
    struct map outlines, types, functions, scopes, sources, saved_float_rules;
};

/* Loads the DWARF of the modules that have frames. The reader must not move afterwards. */
void variable_reader_init(struct variable_reader *reader, struct session *session,
                          struct snapshot *snapshot);
void variable_reader_deinit(struct variable_reader *reader);

/* NULL outside any module. */
struct variable_module *variable_reader_module(struct variable_reader *reader, uint64_t address);
enum availability variable_reader_fetch(struct variable_reader *reader, uint64_t address,
                                        void *buffer, size_t size);

/* The mangled name of the function that starts at `address`, or NULL. */
const char *variable_reader_symbol(struct variable_reader *reader, uint64_t address);
/* The address of the function that `caller` means by a name; zero if that is not certain. */
uint64_t variable_reader_resolve(struct variable_reader *reader, struct variable_module *caller,
                                 const char *name);
