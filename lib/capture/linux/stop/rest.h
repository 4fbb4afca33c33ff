/* What is left to do of a system call that a stop or an ignored signal has interrupted. */
#pragma once

#include "capture/linux/stop/calls.h"

#include <sys/types.h>

#define NO_TIMEOUT UINT64_MAX

enum rest_kind {
    REST_WHOLE, /* it failed with EINTR: the same call again gives its result */
    REST_PIECE, /* it returned a short count: `call` moves more, and its count is added */
    REST_WAIT,  /* it has its result, but did not wait: `call` does */
};

struct call_rest {
    enum rest_kind kind;
    struct system_call call; /* not for REST_WHOLE */
    uint64_t timeout;        /* nanoseconds, or NO_TIMEOUT */
    bool timeout_unknown;    /* there is one, but it cannot be read */
    int64_t timeout_result;  /* for REST_WHOLE */
    bool is_connect;         /* a second connect says EALREADY for the first one's EINPROGRESS */
    bool may_raise_sigpipe;  /* which the first call would not have, as it had sent some data */
};

/* False if the call ended by itself, or cannot be continued. Allocates nothing. */
bool rest_find(pid_t tid, const struct arch *arch, const struct system_call *call, int64_t result,
               struct call_rest *rest);

/* Whether a call that is blocked could be finished, however much of it is done. */
bool rest_is_known(pid_t tid, const struct arch *arch, const struct system_call *call);
/* Whether a blocked call can be restarted with no loss: it has no timeout, and moved no data. */
bool rest_is_whole_and_untimed(pid_t tid, const struct arch *arch, const struct system_call *call);
