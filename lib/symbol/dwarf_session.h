/* A libdwarf handle on sections that we hold. Its two incompatible APIs differ only here. */
#pragma once

#include "symbol/dwarf_file.h"

#include <dwarf.h>
#include <libdwarf.h>

#ifdef DW_LIBDWARF_VERSION
#define DWARF_LIBRARY_VERSION DW_LIBDWARF_VERSION
#else
#define DWARF_LIBRARY_VERSION "20210528"
#endif

struct dwarf_session {
    Dwarf_Debug debug;
    Dwarf_Error error; /* pass its address to every call */
    bool damaged;
    struct encoding encoding;
    struct bytes sections[SECTION_COUNT];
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
        dwarf_dealloc_error(session->debug, session->error);
        session->error = NULL;
        session->damaged = true;
    }
    return result == DW_DLV_OK;
}
