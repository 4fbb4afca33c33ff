/* Takes a signal while a secret from the heap is in a vector register, and aborts in the handler.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

enum { SECRET_SIZE = 16 };

static volatile sig_atomic_t loaded;

static void handler(int number)
{
    if (loaded) {
        raise(SIGABRT);
    }
    loaded = loaded && number;
}

int main(void)
{
    /* Put together byte by byte, so that it is nowhere in the program or on the stack. */
    volatile char *secret = malloc(SECRET_SIZE);
    for (int i = 0; i < SECRET_SIZE; i++) {
        secret[i] = (char)('Q' + i % 8);
    }
    signal(SIGVTALRM, handler);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    for (;;) {
#if defined(__aarch64__)
        __asm__ volatile("ldr q20, [%0]" : : "r"(secret) : "memory");
#elif defined(__powerpc__)
        __asm__ volatile("lfd 12, 0(%0)" : : "b"(secret) : "memory");
#else
        __asm__ volatile("movups (%0), %%xmm7" : : "r"(secret) : "memory");
#endif
        loaded = 1;
    }
}
