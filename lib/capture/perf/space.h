/*
 * The code of one recorded process, as it is at the current record, and the memory that a sample's
 * walk can read: its copy of the stack, and the constant parts of the files. A mapped file becomes
 * a module only once a frame is found in it.
 */
#pragma once

#include "capture/perf/files.h"

/* More than any architecture's red zone. */
enum { BELOW_SP_LIMIT = 512 };

struct stack_copy {
    uint64_t sp;
    struct bytes bytes;
    uint8_t below[BELOW_SP_LIMIT]; /* as much as the red zone */
    bool was_overrun;              /* something above it was wanted */
};

/* Zero, with `files` set, is a valid empty space. It must not move. */
struct address_space {
    struct mapped_files *files;
    struct snapshot layout;      /* the executable mappings, and the modules so far */
    struct mapped_file *program; /* the first file that it mapped */
    struct map objects;          /* by the start of their modules */
    struct stack_copy *stack;    /* during a walk */
    bool is_written;             /* its modules, as they are now */
    struct memory memory;
    struct target target;
    struct unwinder *unwinder;
};

void address_space_deinit(struct address_space *space);
void address_space_inherit(struct address_space *space, const struct address_space *parent);
/* Forgets the modules and the architecture, which are then worked out anew. */
void address_space_forget(struct address_space *space);

/* Whether this would change what the address of a frame means. Then forget, before mapping it. */
bool address_space_is_upset_by(const struct address_space *space, const struct mapping *mapping);
/* Its `path` is a mapped_file's, or NULL. */
void address_space_map(struct address_space *space, const struct mapping *mapping);

/* Valid until a module is added. `machine` serves if the program's file does not say. */
struct unwinder *address_space_unwinder(struct address_space *space, const struct arch *machine);
/* For an address in no module: adds the module that is there, and says whether there was one. */
bool address_space_add_module(struct address_space *space, uint64_t address);
/* NULL if its file was not found. */
struct object *address_space_object(const struct address_space *space, const struct module *module);
