/* Lists a VM's virtual threads as the snapshot's tasks. */
#pragma once

#include "runtime/hotspot/vm/vm.h"
#include "runtime/tasks.h"

/* `vm` is the reader that described the threads during the pause. */
void hotspot_list_virtual_threads(const struct hotspot *vm, struct task_reader *tasks);
