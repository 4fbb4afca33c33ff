/* Crashes in the way that argv[1] names, after it prints the address that it is about to use. */
#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTBEGIN: each fault is on purpose. */
#define KEPT __attribute__((noinline))

static volatile int sink;

static void *announce(void *address)
{
    printf("0x%lx\n", (unsigned long)address);
    fflush(stdout);
    return address;
}

static KEPT void load(void *address)
{
    sink = *(volatile int *)announce(address);
}

static KEPT void store(void *address)
{
    *(volatile int *)announce(address) = sink;
}

static KEPT void jump(void *address)
{
    ((void (*)(void))announce(address))();
    sink++;
}

static KEPT void divide(int dividend, int divisor)
{
    volatile int operands[] = {dividend, divisor};
    sink = operands[0] / operands[1];
}

static KEPT void *recurse(void *depth)
{
    volatile char padding[200];
    padding[0] = (char)sink;
    void *result = sink < 0 ? NULL : recurse((char *)depth + 1);
    sink += padding[0];
    return result;
}

static KEPT void copy_checked(const char *text)
{
    char small[8];
    __builtin___strcpy_chk(small, text, sizeof(small));
    puts(small);
}

static KEPT void copy_unchecked(size_t size)
{
    char small[8];
    for (volatile char *next = small; size > 0; size--) {
        *next++ = 'A';
    }
    sink = small[sink];
}

static void abort_plainly(int number)
{
    sink = number;
    abort();
}

static void abort_with_info(int number, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    abort_plainly(number);
}

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void install_handler(const char *name)
{
    static char stack[64 * 1024];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
    struct sigaction action = {.sa_flags = SA_ONSTACK | SA_NODEFER};
    if (strcmp(name, "siginfo") == 0) {
        action.sa_sigaction = abort_with_info;
        action.sa_flags |= SA_SIGINFO;
    } else {
        action.sa_handler = strcmp(name, "plain") == 0 ? abort_plainly : raise_again;
    }
    const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGQUIT};
    for (size_t index = 0; index < sizeof(numbers) / sizeof(*numbers); index++) {
        sigaction(numbers[index], &action, NULL);
    }
    if (strcmp(name, "again") == 0) {
        sigaction(SIGABRT, &action, NULL);
    }
}

#define WHEN(name) if (strcmp(how, name) == 0)

static KEPT void fault(const char *how)
{
    static const int constant = 1;
    static char data[64] __attribute__((aligned(16)));
    WHEN("null") load((void *)24);
    WHEN("null-call") jump(NULL);
    WHEN("unmapped") store((void *)0x12345000);
    WHEN("read-only") store((void *)&constant);
    WHEN("data") jump(data);
    WHEN("non-canonical") load((void *)(uintptr_t)0xdeadbeefdeadbee0);
    WHEN("non-canonical-call") jump((void *)(uintptr_t)0x4141414141414141);
    WHEN("zero") divide(1, 0);
    WHEN("quotient") divide(INT_MIN, -1);
    WHEN("trap") __builtin_trap();
    WHEN("overflow") recurse(NULL);
    WHEN("thread-overflow")
    {
        pthread_t thread;
        pthread_create(&thread, NULL, recurse, NULL);
        pthread_join(thread, NULL);
    }
    WHEN("short-file")
    {
        int file = open("short.dat", O_RDWR | O_CREAT | O_TRUNC, 0600);
        load((char *)mmap(NULL, 8192, PROT_READ, MAP_SHARED, file, 0) + 4100);
    }
#ifdef __x86_64__
    WHEN("misaligned") __asm__ volatile("movaps (%0), %%xmm0" : : "r"(announce(data + 4)) : "xmm0");
    WHEN("illegal") __asm__ volatile(".byte 0x06");
#endif
    sink++;
}

static KEPT void give_up(const char *how)
{
    char *volatile block = malloc(40);
    WHEN("assert") assert(sink == 42 && "the answer");
    WHEN("abort") abort();
    WHEN("fortify") copy_checked(sink < 0 ? "" : "more than eight bytes");
    WHEN("smash") copy_unchecked((size_t)sink + 24);
    WHEN("double-free") free(block);
    WHEN("top")
    {
        memset(block, 0xff, (size_t)sink + 64);
        block = malloc(50000);
    }
    WHEN("wait")
    {
        printf("ready %d\n", getpid());
        fflush(stdout);
        pause();
    }
    free(block);
    sink++;
}

int main(int argc, char **argv)
{
    if (argc > 2) {
        install_handler(argv[2]);
    }
    fault(argv[1]);
    give_up(argv[1]);
    return 0;
}
/* NOLINTEND */
