/* How much a wait says about a hang. Healthy programs spend most of their lives waiting. */
#pragma once

#include "snapshot/snapshot.h"

enum wait_interest {
    WAIT_IDLE,    /* for work: a join, an accept, a condition, a client's next request */
    WAIT_ROUTINE, /* for another process's output or end, as every pipeline does */
    WAIT_TELLING, /* for a lock, a server's answer, or room to write */
};

enum wait_interest wait_interest_of(const struct snapshot *snapshot, const struct wait_info *wait);
