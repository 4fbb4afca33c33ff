/* What the programs in this folder share. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
/* After a call, keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { SMALL_STACK = 128 * 1024 };

struct mode {
    const char *name;
    void (*run)(const char *argument);
};

static inline void require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static inline pthread_t start_thread(const char *name, void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    pthread_t thread;
    errno = pthread_create(&thread, &attributes, body, argument);
    require(errno == 0, "pthread_create");
    pthread_setname_np(thread, name);
    return thread;
}

static inline int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static inline sigset_t cue_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    return set;
}

/* Says "ready", and returns on SIGUSR1. */
static inline void await_cue(void)
{
    puts("ready");
    sigset_t set = cue_signal();
    while (sigwaitinfo(&set, NULL) < 0) {
    }
}

static inline void *idle(void *unused)
{
    for (;;) {
        pause();
    }
    return unused;
}

/* PROGRAM MODE [ARGUMENT] */
static inline int run_mode(const struct mode *modes, size_t count, int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    sigset_t set = cue_signal();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    for (size_t index = 0; index < count && argc > 1; index++) {
        if (strcmp(modes[index].name, argv[1]) == 0) {
            modes[index].run(argc > 2 ? argv[2] : "");
            return 0;
        }
    }
    fputs("unknown mode\n", stderr);
    return 2;
}
