/* unusual_code jit|vdso: says "ready", then waits under generated code, or stops in the vDSO. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static void wait_forever(void)
{
    puts("ready");
    fflush(stdout);
    while (pause()) {
    }
}

static void on_fault(int number)
{
    (void)number;
    wait_forever();
}

/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
static const unsigned char calls_its_argument[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

int main(int argc, char **argv)
{
    int protection = PROT_READ | PROT_WRITE | PROT_EXEC;
    void *page = mmap(NULL, (size_t)getpagesize(), protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc > 1 && strcmp(argv[1], "vdso") == 0) {
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
        mprotect(page, (size_t)getpagesize(), PROT_NONE);
        return clock_gettime(CLOCK_MONOTONIC_COARSE, page);
    }
    memcpy(page, calls_its_argument, sizeof(calls_its_argument));
    printf("code %p\n", page);
    ((void (*)(void (*)(void)))page)(wait_forever);
    return 0;
}
