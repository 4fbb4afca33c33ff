/* Times and durations, all in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

enum { NANOSECONDS_PER_MILLISECOND = 1000 * 1000, NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000 };

static inline struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
                             (long)(nanoseconds % NANOSECONDS_PER_SECOND)};
}

/* Zero if there is no such clock. */
static inline uint64_t clock_nanoseconds(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t monotonic_nanoseconds(void)
{
    return clock_nanoseconds(CLOCK_MONOTONIC);
}

static inline void sleep_nanoseconds(uint64_t duration)
{
    struct timespec time = timespec_of(duration);
    nanosleep(&time, NULL);
}
