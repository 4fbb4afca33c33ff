/* Signals as a dump numbers them, which need not be as the host does. */
#pragma once

#include "snapshot/snapshot.h"

/* Names the signal by `snapshot->os`. False if it is no crash: none, or a debugger's stop. */
bool signals_set_fatal(struct snapshot *snapshot, uint32_t number);
/* Keeps the address if Linux's `si_code` says that the snapshot's signal has one. */
void signals_set_linux_fault(struct snapshot *snapshot, int32_t code, uint64_t address);
