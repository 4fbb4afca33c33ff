/* Split DWARF: finds the half of a unit that lies in a .dwo or .dwp file. */
#pragma once

#include "object/finder.h"
#include "symbol/dwarf/unit.h"

/* A module's DWARF, with what it takes to find the split parts. */
struct dwarf_source {
    struct dwarf_file *file;
    const struct dwarf_file *package; /* or NULL */
    struct finder *finder;
    const struct snapshot *snapshot;
    const struct module *module;
};

struct split_unit {
    struct dwarf_unit *skeleton;
    struct dwarf_file file;
    struct dwarf_unit unit;
    struct object *object;     /* the .dwo file; NULL for a package */
    struct buffer wanted_path; /* as the compiler wrote it, if a .dwo file was looked for */
};

/* The skeleton must have AT_SPLIT_NAME. Close it even if this fails; it must not move. */
bool split_unit_open(struct split_unit *split, const struct dwarf_source *source,
                     struct dwarf_unit *skeleton);
void split_unit_close(struct split_unit *split);
