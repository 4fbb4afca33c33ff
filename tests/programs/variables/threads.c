/* Usage: threads COUNT. Each waits 40 frames deep, with a few variables in each frame. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEPTH = 40, THREAD_LIMIT = 10000, STACK_SIZE = 256 * 1024 };

struct request {
    long id;
    char *path;
    double started;
};

static pthread_barrier_t arrived;
static char ids[THREAD_LIMIT]; /* a thread is given the address of its own */

__attribute__((noinline)) static long descend(struct request *request, int depth)
{
    volatile long total = request->id + depth;
    char note[16];
    snprintf(note, sizeof(note), "depth %d", depth);
    if (depth == DEPTH) {
        pthread_barrier_wait(&arrived);
        pause();
    }
    return depth > DEPTH ? 0 : descend(request, depth + 1) + total + note[0] + request->id;
}

static void *serve(void *number)
{
    long id = (char *)number - ids;
    struct request *request = malloc(sizeof(*request));
    *request = (struct request){id, malloc(32), 0.5 * (double)id};
    snprintf(request->path, 32, "/item/%ld", request->id);
    return descend(request, 0) ? request : NULL;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? atol(argv[1]) % THREAD_LIMIT : 1;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_barrier_init(&arrived, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++) {
        pthread_create(&(pthread_t){0}, &attributes, serve, &ids[i]);
    }
    pthread_barrier_wait(&arrived);
    puts("ready");
    fflush(stdout);
    pause();
}
