/*
 * A site is one distinct line of a stack: a native function, an inlined call, a managed method, or
 * a mark where frames are missing. Sites are numbered, so a stack is an array of numbers and a
 * format does its work once per site. They outlive their snapshot, and their strings are printable.
 */
#pragma once

#include "base/text.h"
#include "snapshot/snapshot.h"

/* A mark's function is an END_ word. */
#define KIND_MARK "mark"

enum site_flag {
    SITE_INLINED = 1 << 0,
    SITE_APPROXIMATE = 1 << 1,
    SITE_HOSTED = 1 << 2,
    SITE_MANAGED = 1 << 3,
    SITE_RUNTIME = 1 << 4, /* the native code of a managed runtime */
    SITE_PROGRAM = 1 << 5, /* in the executable */
    SITE_SIGNAL = 1 << 6,
    SITE_BAD_PC = 1 << 7,
    SITE_BAD_FRAME_POINTER = 1 << 8,
    SITE_GAP = 1 << 9,        /* a mark: frames are missing here */
    SITE_CUT = 1 << 10,       /* a mark: the stack ends before its root */
    SITE_TAIL_CALL = 1 << 11, /* its frame is gone from the stack */
    SITE_MARK = SITE_GAP | SITE_CUT,
};

struct site_content {
    struct managed_site source; /* serves native frames too */
    const char *build_id;
    uint64_t address; /* the pc: in the module's file if there is one. Zero if a runtime named it */
    unsigned flags;
};

struct site {
    struct site_content content;
    const char *label; /* the function, or what stands for it */
    uint32_t place;    /* shared by the sites that differ only in address, offsets or tier */
    enum verdict matches;
    void *rendered; /* for the format, which allocates it in the table's arena */
};

/* Zero is a valid empty table. */
struct sites {
    VECTOR(struct site) list;
    struct interner keys, places;
    struct arena arena;
    struct buffer scratch;
};

/* Copies the strings. */
uint32_t sites_add(struct sites *sites, const struct site_content *content);
/* A site with nothing but a name. */
uint32_t sites_add_named(struct sites *sites, const char *kind, const char *name, unsigned flags);
void sites_deinit(struct sites *sites);

static inline struct site *sites_at(const struct sites *sites, uint32_t number)
{
    return &sites->list.items[number];
}

/* Appends a label that can be one frame of a folded stack. */
void append_folded_label(struct buffer *out, const char *label);
