/* The Ruby reader, by the seeds of this name. */
#include "runtime_snapshot.h"
