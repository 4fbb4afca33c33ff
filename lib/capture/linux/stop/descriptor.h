/* What a target's file descriptor does to a call that blocks on it. */
#pragma once

#include "base/common.h"

#include <sys/types.h>

enum descriptor_kind {
    DESCRIPTOR_OTHER,
    DESCRIPTOR_FILE,
    DESCRIPTOR_PIPE,
    DESCRIPTOR_SOCKET,
    DESCRIPTOR_TERMINAL,
    DESCRIPTOR_ENDLESS, /* /dev/urandom and the like: only a signal makes a read short */
    DESCRIPTOR_EPOLL,
};

struct descriptor {
    enum descriptor_kind kind;
    bool is_blocking;
    bool is_stream, is_local; /* of a socket */
    /* The rest takes pidfd_getfd, which Linux has from 5.6 on. Without it they are all zero. */
    bool has_options;
    uint64_t receive_timeout, send_timeout; /* nanoseconds; zero for none */
    uint64_t least_read;                    /* SO_RCVLOWAT, or a terminal's VMIN */
};

/*
 * Files outside /dev are DESCRIPTOR_OTHER unless `for_writing`: a read of one is never cut short,
 * and a stat could wait for a server.
 */
struct descriptor descriptor_describe(pid_t tid, uint64_t number, bool for_writing);
