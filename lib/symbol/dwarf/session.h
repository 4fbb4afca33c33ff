/* A libdwarf handle on sections that are already in memory. Its two APIs differ only here. */
#pragma once

#include "base/library.h"
#include "symbol/dwarf/file.h"

#include <dwarf.h>
#include <libdwarf.h>

#ifdef DW_LIBDWARF_VERSION
#define DWARF_LIBRARY_VERSION DW_LIBDWARF_VERSION
enum { LIBDWARF_IS_20210528 = false };
#else
#define DWARF_LIBRARY_VERSION "20210528"
enum { LIBDWARF_IS_20210528 = true };
#endif

#define LIBDWARF_FUNCTIONS(X)                                                                      \
    X(dwarf_attrlist)                                                                              \
    X(dwarf_dealloc)                                                                               \
    X(dwarf_dealloc_attribute)                                                                     \
    X(dwarf_dealloc_die)                                                                           \
    X(dwarf_dealloc_error)                                                                         \
    X(dwarf_formaddr)                                                                              \
    X(dwarf_formblock)                                                                             \
    X(dwarf_formdata16)                                                                            \
    X(dwarf_formexprloc)                                                                           \
    X(dwarf_formflag)                                                                              \
    X(dwarf_formsdata)                                                                             \
    X(dwarf_formsig8)                                                                              \
    X(dwarf_formstring)                                                                            \
    X(dwarf_formudata)                                                                             \
    X(dwarf_get_debug_addr_index)                                                                  \
    X(dwarf_get_debug_str_index)                                                                   \
    X(dwarf_global_formref)                                                                        \
    X(dwarf_line_srcfileno)                                                                        \
    X(dwarf_lineaddr)                                                                              \
    X(dwarf_lineendsequence)                                                                       \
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
    X(dwarf_whatattr)                                                                              \
    X(dwarf_whatform)

#define LIBDWARF_MEMBER(function) LIBRARY_MEMBER(function);
extern struct libdwarf {
    LIBDWARF_FUNCTIONS(LIBDWARF_MEMBER)
} libdwarf;

/* Call before the first session. A run that the cache can answer never does. */
bool libdwarf_load(struct error *error);

/*
 * No release of libdwarf reads a reference to a DWARF 5 supplement, and 20210528 takes the 3-byte
 * indexes for 4 bytes, which spoils every attribute after them. tests/variables.bats has both.
 */
static inline bool libdwarf_misreads(uint64_t form)
{
    return form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8 ||
           (LIBDWARF_IS_20210528 && (form == DW_FORM_strx3 || form == DW_FORM_addrx3));
}

struct dwarf_session {
    Dwarf_Debug debug;
    Dwarf_Error error; /* pass its address to every call */
    bool damaged;
    struct encoding encoding;
    struct bytes sections[LIBDWARF_SECTION_COUNT];
    bool in_types_section; /* SECTION_INFO has a part of DWARF 4's .debug_types */
    struct arena copies;   /* of values that libdwarf returns by copying */
#ifdef DW_LIBDWARF_VERSION
    Dwarf_Obj_Access_Interface_a access;
#else
    Dwarf_Obj_Access_Interface access;
#endif
};

/* Set `encoding`, `sections` and `in_types_section` first. The session must not move afterwards. */
bool dwarf_session_begin(struct dwarf_session *session);
void dwarf_session_end(struct dwarf_session *session);
/* NULL on failure. Free it with dwarf_dealloc_die. */
Dwarf_Die dwarf_session_entry(struct dwarf_session *session, uint64_t offset);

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
