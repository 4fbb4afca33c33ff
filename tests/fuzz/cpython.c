/* The CPython and pthread readers, by the seeds of this name. */
#include "runtime_snapshot.h"
