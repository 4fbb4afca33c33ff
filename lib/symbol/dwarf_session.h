/* A libdwarf handle on sections that we hold. Its two incompatible APIs differ only here. */
#pragma once

#include "base/library.h"
#include "symbol/dwarf_file.h"

#include <dwarf.h>
#include <libdwarf.h>

#ifdef DW_LIBDWARF_VERSION
#define DWARF_LIBRARY_VERSION DW_LIBDWARF_VERSION
#else
#define DWARF_LIBRARY_VERSION "20210528"
#endif

#define LIBDWARF_FUNCTIONS(X)                                                                      \
    X(dwarf_attrlist)                                                                              \
    X(dwarf_dealloc)                                                                               \
    X(dwarf_dealloc_attribute)                                                                     \
    X(dwarf_dealloc_die)                                                                           \
    X(dwarf_dealloc_error)                                                                         \
    X(dwarf_formaddr)                                                                              \
    X(dwarf_formsdata)                                                                             \
    X(dwarf_formstring)                                                                            \
    X(dwarf_formudata)                                                                             \
    X(dwarf_get_debug_addr_index)                                                                  \
    X(dwarf_get_debug_str_index)                                                                   \
    X(dwarf_global_formref)                                                                        \
    X(dwarf_line_srcfileno)                                                                        \
    X(dwarf_lineaddr)                                                                              \
    X(dwarf_lineno)                                                                                \
    X(dwarf_lineoff_b)                                                                             \
    X(dwarf_object_finish)                                                                         \
    X(dwarf_object_init_b)                                                                         \
    X(dwarf_offdie_b)                                                                              \
    X(dwarf_prologue_end_etc)                                                                      \
    X(dwarf_set_de_alloc_flag)                                                                     \
    X(dwarf_srclines_b)                                                                            \
    X(dwarf_srclines_dealloc_b)                                                                    \
    X(dwarf_srclines_files_data_b)                                                                 \
    X(dwarf_srclines_files_indexes)                                                                \
    X(dwarf_srclines_from_linecontext)                                                             \
    X(dwarf_srclines_include_dir_data)                                                             \
    X(dwarf_whatform)

#define LIBDWARF_MEMBER(function) LIBRARY_MEMBER(function);
extern struct libdwarf {
    LIBDWARF_FUNCTIONS(LIBDWARF_MEMBER)
} libdwarf;

/* Call before the first session. A run that the cache can answer never does. */
bool libdwarf_load(struct error *error);
/*
 * Costs a millisecond, and takes a third off a large parse. Only for a worker, before its first
 * session: it brings a second C library, whose thread-specific keys overwrite those of the first.
 */
void libdwarf_use_faster_allocator(void);

struct dwarf_session {
    Dwarf_Debug debug;
    Dwarf_Error error; /* pass its address to every call */
    bool damaged;
    struct encoding encoding;
    struct bytes sections[SECTION_COUNT];
    uint64_t abbreviations_offset; /* where libdwarf is to find that section's bytes */
#ifdef DW_LIBDWARF_VERSION
    Dwarf_Obj_Access_Interface_a access;
#else
    Dwarf_Obj_Access_Interface access;
#endif
};

/* Set `encoding` and `sections` first. The session must not move afterwards. */
bool dwarf_session_begin(struct dwarf_session *session);
void dwarf_session_end(struct dwarf_session *session);

/* Whether a call succeeded. An error is freed, and marks the session damaged. */
static inline bool dwarf_ok(struct dwarf_session *session, int result)
{
    if (result == DW_DLV_ERROR) {
        libdwarf.dwarf_dealloc_error(session->debug, session->error);
        session->error = NULL;
        session->damaged = true;
    }
    return result == DW_DLV_OK;
}
