/* Go's steps at replay, and the records of tasks, by the seeds of this name. */
#include "runtime_snapshot.h"
