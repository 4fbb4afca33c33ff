/* crowd THREADS DEPTH: that many threads, each asleep under that many frames. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile long sink;
static pthread_barrier_t started;

__attribute__((noinline)) static void descend(long depth)
{
    if (depth > 0) {
        descend(depth - 1);
    } else {
        pthread_barrier_wait(&started);
        pause();
    }
    sink += depth;
}

static void *work(void *depth)
{
    descend(strtol(depth, NULL, 10));
    return NULL;
}

int main(int argc, char **argv)
{
    unsigned count = argc == 3 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    pthread_barrier_init(&started, NULL, count + 1);
    for (pthread_t thread; count > 0; count--) {
        if (pthread_create(&thread, NULL, work, argv[2]) != 0) {
            return 1;
        }
    }
    pthread_barrier_wait(&started);
    puts("ready");
    fflush(stdout);
    return pause();
}
