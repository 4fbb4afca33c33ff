/*
 * crash segv|abort|wait [THREADS [GIGABYTES]]: parks threads deep in a library's callback, then
 * crashes on one more thread, or waits. The gigabytes are mapped and hardly touched.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int library_descend(int depth, int (*callback)(void));

enum { DEPTH = 40, STACK_SIZE = 256 * 1024 };

static pthread_barrier_t parked, created;
static const char *mode;
static int *volatile wild = (int *)0x1234;

__attribute__((noinline)) static int park(void)
{
    pthread_barrier_wait(&parked);
    return pause() + 1;
}

__attribute__((noinline)) static int fault(void)
{
    if (strcmp(mode, "abort") == 0) {
        abort();
    }
    return ++*wild;
}

static void *run_parked(void *argument)
{
    return library_descend(DEPTH, park) ? argument : NULL;
}

static void *run_faulting(void *argument)
{
    pthread_barrier_wait(&created);
    return library_descend(2, fault) ? argument : NULL;
}

int main(int argc, char **argv)
{
    mode = argv[1];
    unsigned count = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 2;
    if (argc > 3) {
        char *heap = mmap(NULL, strtoul(argv[3], NULL, 10) << 30, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        *heap = 1;
    }
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_barrier_init(&parked, NULL, count + 1);
    pthread_barrier_init(&created, NULL, 2);
    pthread_t thread;
    for (unsigned i = 0; i < count; i++) {
        pthread_create(&thread, &attributes, run_parked, &parked);
    }
    pthread_barrier_wait(&parked);
    puts("ready");
    fflush(stdout);
    if (strcmp(mode, "wait") != 0) {
        pthread_create(&thread, &attributes, run_faulting, &parked);
        pthread_barrier_wait(&created);
    }
    return pause();
}
