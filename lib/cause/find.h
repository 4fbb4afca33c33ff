/* Works out why a process crashed, at capture. */
#pragma once

#include "runtime/runtime.h"

/* Sets the snapshot's `cause` if it has a crashed thread. Every thread must have been walked. */
void cause_find(struct target *target, struct runtime_set *runtimes);
