/* Why a Go program is ending: a panic that nothing recovered, or a fatal error of the runtime. */
#pragma once

#include "runtime/go/process.h"

void go_explain(void *state, const struct thread *crashed, struct cause *cause);
