/* work MODE MILLISECONDS [ARGUMENT]...: uses that much processor time in each of its parts. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long sink;
static long milliseconds;

static long used_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void mix(unsigned long value)
{
    sink = sink * 31 + value;
}

KEEP static void compute(void)
{
    volatile unsigned long count = 100000;
    while (count-- > 0) {
        mix(count);
    }
}

KEEP static void ask_time(void)
{
    struct timespec now;
    for (int i = 0; i < 1000; i++) {
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

KEEP static void ask_kernel(void)
{
    struct stat status;
    for (int i = 0; i < 100; i++) {
        stat("/usr/lib", &status);
    }
}

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

KEEP static void sort(void)
{
    int numbers[200];
    for (int i = 0; i < 200; i++) {
        numbers[i] = i * 7919 % 211;
    }
    qsort(numbers, 200, sizeof(int), compare);
}

KEEP static void repeat(void (*step)(void))
{
    for (long end = used_milliseconds() + milliseconds; used_milliseconds() < end;) {
        for (int i = 0; i < 10; i++) {
            step();
        }
    }
}

KEEP static void descend(int depth)
{
    volatile char room[100];
    room[0] = 0;
    depth > 0 ? descend(depth - 1) : repeat(compute);
    sink += (unsigned long)room[0];
}

KEEP static void *in_thread(void *unused)
{
    prctl(PR_SET_NAME, "sorter");
    repeat(sort);
    return unused;
}

KEEP static void in_child(char *program, char *duration)
{
    repeat(compute);
    execl(program, program, "plain", duration, NULL);
    exit(1);
}

/* Threads, the vDSO, system calls, and a child that works both before and after exec. */
KEEP static void family(char **arguments)
{
    pthread_t thread;
    if (fork() == 0) {
        in_child(arguments[3], arguments[2]);
    }
    pthread_create(&thread, NULL, in_thread, NULL);
    repeat(ask_time);
    repeat(ask_kernel);
    pthread_join(thread, NULL);
    wait(NULL);
}

/* Each takes the place of the one before. */
KEEP static void load_in_turn(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        void (*entry)(void) = (void (*)(void))dlsym(library, "entry");
        printf("%p\n", (void *)entry);
        repeat(entry);
        dlclose(library);
    }
}

KEEP static void generate(void)
{
    /* push %rbp; mov %rsp,%rbp; mov $100000,%ecx; 1: dec %ecx; jnz 1b; pop %rbp; ret */
    static const char code[] = "\x55\x48\x89\xe5\xb9\xa0\x86\x01\x00\xff\xc9\x75\xfc\x5d\xc3";
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof(code));
    printf("%d %lx %zx generated loop\n", getpid(), (unsigned long)page, sizeof(code));
    repeat((void (*)(void))page);
}

KEEP static void touch(size_t pages)
{
    char *memory =
        mmap(NULL, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * 4096, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++) {
        memory[i * 4096] = 1;
    }
    munmap(memory, pages * 4096);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[1] : "";
    milliseconds = argc > 2 ? atol(argv[2]) : 0;
    if (strcmp(mode, "family") == 0) {
        family(argv);
    } else if (strcmp(mode, "deep") == 0) {
        descend(300);
    } else if (strcmp(mode, "libraries") == 0) {
        load_in_turn(argv + 3);
    } else if (strcmp(mode, "generated") == 0) {
        generate();
    } else if (strcmp(mode, "faults") == 0) {
        touch(20000);
    } else if (strcmp(mode, "forever") == 0) {
        puts("ready");
        fflush(stdout);
        for (;;) {
            repeat(compute);
            repeat(ask_kernel);
        }
    }
    repeat(compute);
    return 0;
}
