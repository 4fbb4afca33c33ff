/* Values as text, in the style of C initializers. docs/variables.md shows the forms. */
#pragma once

#include "symbol/variables/location.h"

struct value_printer {
    struct variable_reader *reader;
    const struct variable_frame *frame;
    struct buffer *text;
    size_t limit;   /* once the text is this long, the remaining members become "..." */
    unsigned depth; /* of braces */
    unsigned pointers_followed;
};

/* Appends a variable's value, and what it points to. Set the first three members. */
void printer_append_variable(struct value_printer *printer, struct native_value value);

/* What follows is for the printer's own files. */

void printer_append_value(struct value_printer *printer, struct native_value value);
/* The same, but a pointer is followed if it is outside all braces. */
void printer_append_following(struct value_printer *printer, struct native_value value);
/* `first` is the first element. */
void printer_append_elements(struct value_printer *printer, struct native_value first,
                             uint64_t count);
/* Appends what stands for a missing value, and returns whether it is available instead. */
bool printer_check(struct value_printer *printer, enum availability availability);

/* An integer, character, boolean, enumeration or float. `member` is NULL but for a bit-field. */
void printer_append_scalar(struct value_printer *printer, struct native_value value,
                           const struct type_member *member);
/* At most `length` bytes. If not even the first can be read, appends nothing and says why. */
enum availability printer_append_string(struct value_printer *printer, struct native_value first,
                                        uint64_t length, bool ends_at_zero);
/* False if the struct is none of the standard libraries' strings, containers or smart pointers. */
bool printer_append_library_type(struct value_printer *printer, struct native_value value);
