/*
 * Go describes its types for reflection, the runtime's own among them. So the offsets of their
 * fields, which move with nearly every release, are read from the program and need no DWARF.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "runtime/go/tables.h"

/* Offsets in bytes. A goroutine is a `g`, a thread an `m`, and a wait for a channel a `sudog`. */
struct go_layout {
    struct {
        uint64_t size, stack_low, stack_high, panic, m, sp, pc, link, self, syscall_sp, syscall_pc,
            status, id, wait_reason, signal, fault_address, parent, go_pc, start_pc, waiting,
            labels;
    } g;
    struct {
        uint64_t g0, thread_id, current, locked, cgo_calls, is_extra, next, vdso_sp, vdso_pc;
    } m;
    struct {
        uint64_t channel, next;
    } sudog;
    struct {
        uint64_t element_type;
    } channel;
    struct {
        uint64_t value, earlier, recovered, repeated, is_exit;
    } panic;
};

enum { GO_G_SIZE_LIMIT = 2 * KIB };

/* Lists the fields, as layout_names_append does. */
void go_list_fields(const struct go_tables *tables, struct memory *memory, struct buffer *names);
bool go_layout_init(struct go_layout *layout, struct bytes names, struct error *error);

/* abi.Kind. Signed integers, unsigned ones and floats lie between these. */
enum go_kind {
    GO_BOOL = 1,
    GO_INT = 2,
    GO_UINT = 7,
    GO_FLOAT32 = 13,
    GO_FLOAT64 = 14,
    GO_POINTER = 22,
    GO_STRING = 24,
    GO_STRUCT = 25,
};

unsigned go_type_kind(struct memory *memory, uint64_t type);
/* Such as "*main.Job". NULL if it is unreadable, or no type of these tables. */
const char *go_type_name(const struct go_tables *tables, struct memory *memory, uint64_t type,
                         struct arena *arena);
/* Up to `limit` bytes of the string whose pointer and length are at `address`; or NULL. */
const char *go_read_string(struct memory *memory, uint64_t address, size_t limit,
                           struct arena *arena);
