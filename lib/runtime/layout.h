/*
 * Where one build of a runtime keeps what its reader needs. Every runtime says so in the same form:
 * a struct of uint64_t members (offsets, sizes, constants, addresses), and a table with a row for
 * each member that gives upstream's name for it and where its value comes from.
 *
 *     #define AT(member) offsetof(struct example_layout, member)
 *     static const struct layout_field fields[] = {
 *         // src/thread.h, releases 2.1 to 2.6
 *         LAYOUT_BUILT_IN(AT(thread.next), "Thread.next", {201, 8}, {204, 16}),
 *         LAYOUT_BUILT_IN(AT(thread.stack), "Thread.stack", {201, 24}, {206, LAYOUT_ABSENT}),
 *         // src/frame.h: the target lists these itself
 *         LAYOUT_REQUIRED(AT(frame.code), "Frame::_code|Frame::_method"),
 *         LAYOUT_OPTIONAL(AT(frame.flags), "Frame::_flags"),
 *     };
 *
 * A comment above each group of rows names the upstream file and the releases that it was read in.
 * A name that the target lists wins over a built-in value. "A|B" is A if that is listed, else B.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The value of a member that this build lacks. */
#define LAYOUT_ABSENT UINT64_MAX

/* A value that holds from one version until the next entry's. Each runtime numbers its versions. */
struct layout_value {
    unsigned since; /* never zero */
    uint64_t value;
};

struct layout_field {
    size_t member;
    const char *names;
    const struct layout_value *built_in; /* by rising version, up to a zero one; or NULL */
    bool required;
};

#define LAYOUT_REQUIRED(member, names)                                                             \
    {                                                                                              \
        member, names, NULL, true                                                                  \
    }
#define LAYOUT_OPTIONAL(member, names)                                                             \
    {                                                                                              \
        member, names, NULL, false                                                                 \
    }
#define LAYOUT_BUILT_IN(member, names, ...)                                                        \
    {                                                                                              \
        member, names, (const struct layout_value[]){__VA_ARGS__, {0, 0}}, false                   \
    }

/* What is known of the target. */
struct layout_source {
    unsigned version; /* picks the built-in values */
    /* Optional: what the target's own tables give for one name, or LAYOUT_ABSENT. */
    uint64_t (*find)(const void *tables, struct bytes name);
    const void *tables;
};

/* Sets each member of `layout` that has a row. Fails, naming it, if a required one is absent. */
bool layout_fill(void *layout, const struct layout_field *fields, size_t count,
                 struct layout_source source, struct error *error);
/* What the target lists under the first of the `|`-separated names that it has. */
uint64_t layout_find(struct layout_source source, const char *names);

static inline bool layout_has(uint64_t member)
{
    return member != LAYOUT_ABSENT;
}

/*
 * The target's own tables as a list of names and values, for a runtime that scans them at capture
 * and keeps them as a fact: a run of entries, each a terminated name and a u64.
 */
struct layout_names {
    struct interner names;
    VECTOR(uint64_t) values;
};

void layout_names_append(struct buffer *fact, const char *name, uint64_t value);
/* Of two entries with one name, the first counts. */
void layout_names_init(struct layout_names *names, struct bytes fact);
void layout_names_deinit(struct layout_names *names);
struct layout_source layout_names_source(const struct layout_names *names, unsigned version);
