/* The V8 reader, by the seeds of this name. */
#include "runtime_snapshot.h"
