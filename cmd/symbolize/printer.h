/* Answers in addr2line's format. */
#pragma once

#include "modes.h"
#include "symbol/symbolizer.h"

struct shown_names {
    struct interner names;
    VECTOR(const struct bytes *) forms; /* numbered as `names` */
};

/* Set the first four members, and leave the others zero. */
struct printer {
    const struct options *options;
    struct symbolizer *symbolizer;
    uint64_t section_address; /* what -j has added to each address */
    uint8_t word_size;

    struct answer answer;
    struct buffer text, scratch, demangled;
    struct shown_names functions, files;
    /* From a string of the symbolizer's to the `struct bytes` that is printed for it. */
    struct map shown;
    struct arena shown_text;
};

/* The addresses must have been prepared. */
bool printer_print(struct printer *printer, const uint64_t *addresses, size_t count,
                   struct output *output, struct error *error);
void printer_deinit(struct printer *printer);
