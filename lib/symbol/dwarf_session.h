/* A libdwarf handle on sections that we hold. Its two incompatible APIs differ only here. */
#pragma once

#include "symbol/dwarf_file.h"

#include <dwarf.h>
#include <libdwarf.h>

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

/*
 * In DWARF 5, libdwarf 20210528 starts each sequence of a line program in file 0, not 1, and its
 * rows do not say whether the program chose that file. This follows the opcodes to tell.
 */
struct default_file_scan {
    struct cursor opcodes;
    struct bytes operand_counts; /* of the standard opcodes, from 1 */
};

void default_file_scan_init(struct default_file_scan *scan, struct cursor program);
/* How many of the next sequence's first rows are in file 1, whatever libdwarf says. */
size_t default_file_scan_next(struct default_file_scan *scan);
