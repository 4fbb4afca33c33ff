/* The frames of macOS's own libraries that no table explains: _sigtramp, system calls, roots. */
#pragma once

#include "target/target.h"

enum step_result macos_system_step(struct target *target, const struct module *module,
                                   struct step *step, const struct frame *frame);
