/*
 * The tables that the linker puts in every Go program, and that stripping leaves in: for each pc,
 * its function, frame size, line and inlined calls. `runtime.moduledata` says where they are. They
 * are read through a `struct memory`, which may be a process or a file.
 */
#pragma once

#include "memory/memory.h"
#include "object/object.h"

/* A release, as its minor number: 21 for go1.21.3. */
enum { GO_OLDEST_RELEASE = 18, GO_UNKNOWN_RELEASE = 1 };

/* Addresses. A `struct extent` here counts items, not bytes. */
struct go_tables {
    unsigned release;
    unsigned quantum; /* the size of the smallest instruction */
    struct extent names, units, files, pc_values, functions, index, text_sections, type_links;
    uint64_t buckets, first_pc, end_pc, text;
    uint64_t data, data_end, bss, bss_end, types, types_end, function_data;
};

/* The module's initialized variables: the segment that its zeroed ones follow. May be empty. */
struct extent go_data_segment(const struct object_segment *segments, size_t count);
/* From the build information among those. Zero if there is none, so that this is not Go. */
unsigned go_find_release(struct memory *memory, struct extent data);
/* False too for a position-independent program that has not been relocated yet. */
bool go_tables_find(struct go_tables *tables, struct memory *memory, struct extent data,
                    unsigned release);

static inline bool go_tables_cover(const struct go_tables *tables, uint64_t pc)
{
    return pc >= tables->first_pc && pc < tables->end_pc;
}

/* abi.FuncFlag. */
enum go_function_flag {
    GO_TOP_FRAME = 1 << 0, /* the runtime's own walks end here */
    GO_WRITES_SP = 1 << 1, /* in a way that the frame sizes do not show */
};

struct go_function {
    uint64_t entry, record;
    uint32_t name, frame_sizes, files, lines, unit; /* offsets into the tables */
    uint32_t pc_table_count;
    uint8_t flags, data_count;
};

/* False if the tables have no function there. */
bool go_function_at(const struct go_tables *tables, struct memory *memory, uint64_t pc,
                    struct go_function *function);
/* NULL if it cannot be read. */
const char *go_function_name(const struct go_tables *tables, struct memory *memory,
                             const struct go_function *function, struct arena *arena);
/* How far sp is below its value on entry; negative if that is unknown, as it is for C code. */
int32_t go_frame_size(const struct go_tables *tables, struct memory *memory,
                      const struct go_function *function, uint64_t pc);

enum { GO_INLINE_LIMIT = 256 };

/* The functions and lines at `pc`, innermost first. Returns how many; the last is `function`. */
size_t go_source_chain(const struct go_tables *tables, struct memory *memory,
                       const struct go_function *function, uint64_t pc, struct arena *arena,
                       struct source_frame chain[GO_INLINE_LIMIT]);
