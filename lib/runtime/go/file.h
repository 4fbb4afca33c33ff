/* Names, lines and inlined calls from the tables in a Go program's file. */
#pragma once

#include "object/object.h"

struct go_file;

/* NULL if the file is not Go's, or its tables cannot be read. The object must outlast it. */
struct go_file *go_file_open(struct object *object);
void go_file_close(struct go_file *file);

/* Addresses are the file's. No frames for an address in no Go function. Lasts until closed. */
struct symbol go_file_lookup(struct go_file *file, uint64_t address);
