/* Builds tables from a module's DWARF, which is loaded for the first one and parsed in workers. */
#pragma once

#include "symbol/dwarf/split.h"
#include "symbol/dwarf/workers.h"
#include "symbol/symbol_files.h"

/* Set the first five members, and leave the others zero. */
struct module_dwarf {
    struct symbol_files files;
    struct finder *finder;
    struct notices *notices;
    struct snapshot process; /* only what identifies it */
    struct module module;    /* only its path */

    struct dwarf_file debug, supplement, package;
    bool damaged; /* so nothing that is built may be kept */
    struct arena tables;
    struct bytes remainder; /* see module_dwarf_queue_remainder */
};

void module_dwarf_deinit(struct module_dwarf *dwarf);
void module_dwarf_report_damage(struct module_dwarf *dwarf, const struct object *object);

/* Maps or inflates the sections below `end`. */
struct dwarf_source module_dwarf_load(struct module_dwarf *dwarf, enum dwarf_section end);

/* A directory of what .debug_aranges lists. Tables last as long as `dwarf`. */
struct bytes module_dwarf_directory(struct module_dwarf *dwarf);
/* Sets `remainder` to a directory of the other units, for which each must be opened. */
void module_dwarf_queue_remainder(struct module_dwarf *dwarf, struct job_queue *queue);

struct unit_request {
    uint64_t size; /* of the unit; filled in here */
    uint64_t offset;
    void *destination; /* for `receive` */
    struct addresses
        addresses; /* in any order: a table for these alone would do, if there are any */
};

struct unit_batch {
    VECTOR(struct unit_request) requests; /* they are reordered */
    /* Called for each unit that could be read, in any order. */
    void (*receive)(void *context, void *destination, struct bytes table);
    void (*meanwhile)(void *context); /* as in struct jobs */
    void *context;
};

/* The batch must last until the queue has run. */
void module_dwarf_queue_units(struct module_dwarf *dwarf, struct unit_batch *batch,
                              struct job_queue *queue);
