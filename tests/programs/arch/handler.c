/*
 * handler none|plain|info wait|crash: faults in a leaf, and from that kind of handler either waits
 * or faults again, in another leaf. A second thread waits all along.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink, worker_started, waits;
static int *volatile nowhere;

NOINLINE static int second_leaf(void)
{
    return *nowhere + 2;
}

NOINLINE static void in_handler(void)
{
    while (waits) {
        sink += (int)write(STDOUT_FILENO, "ready\n", 6);
        pause();
    }
    sink += second_leaf();
}

static void plain_handler(int number)
{
    in_handler();
    sink += number;
}

static void info_handler(int number, siginfo_t *info, void *context)
{
    in_handler();
    sink += number + (info != context);
}

NOINLINE static int first_leaf(const volatile char *block)
{
    return *nowhere + *block;
}

NOINLINE static void with_alloca(void)
{
    volatile char *block = alloca((size_t)worker_started * 100);
    *block = 1;
    sink += first_leaf(block);
}

NOINLINE static void outer(void)
{
    volatile char block[600];
    block[0] = 1;
    with_alloca();
    sink += block[0];
}

NOINLINE static void spin(void)
{
    for (;;) {
        worker_started = 1;
    }
}

static void *worker(void *argument)
{
    spin();
    return argument;
}

int main(int argc, char **argv)
{
    struct sigaction plain = {.sa_handler = plain_handler};
    struct sigaction info = {.sa_sigaction = info_handler, .sa_flags = SA_SIGINFO};
    pthread_t thread;
    if (argc != 3 || pthread_create(&thread, NULL, worker, NULL) != 0) {
        return 1;
    }
    waits = strcmp(argv[2], "wait") == 0;
    if (strcmp(argv[1], "none") != 0) {
        sigaction(SIGSEGV, strcmp(argv[1], "info") == 0 ? &info : &plain, NULL);
    }
    while (!worker_started) {
        usleep(1000);
    }
    outer();
    return sink;
}
