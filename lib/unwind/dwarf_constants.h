/* DWARF's numbers, from libdwarf's header. The unwinder uses none of its code. */
#pragma once

#include <dwarf.h>

/* An encoded pointer's byte: how it is stored, what it is relative to, and this. */
enum { POINTER_FORMAT_MASK = 0x0f, POINTER_BASE_MASK = 0x70, POINTER_INDIRECT = 0x80 };
