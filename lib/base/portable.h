/* What glibc has and musl or macOS spells otherwise. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                                                   \
    ({                                                                                             \
        __typeof__(call) retried_result;                                                           \
        do {                                                                                       \
            retried_result = (call);                                                               \
        } while (retried_result == -1 && errno == EINTR);                                          \
        retried_result;                                                                            \
    })
#endif

#ifdef __APPLE__
#define program_invocation_short_name getprogname()
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#include <libkern/OSByteOrder.h>
#define htole32 OSSwapHostToLittleInt32
#define htole64 OSSwapHostToLittleInt64
#else
#include <endian.h>
#endif
