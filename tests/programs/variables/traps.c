/* Usage: traps NAME. Each crashes where a careless reader would show a wrong value or frame. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN: it relies on gcc's attributes, and faults on purpose. */

#define KEEP __attribute__((noinline, noclone))

volatile int sink, one = 1;
int *volatile nowhere;

KEEP int crash(int unused)
{
    __asm__ volatile("" : : : "rdi", "memory");
    *nowhere = 1;
    return sink;
}

/* Either of two tail calls may have led from `either` to `joined`. */
KEEP int joined(int value)
{
    sink = 3;
    return crash(value + 1);
}

KEEP int left(void)
{
    sink = 1;
    return joined(10);
}

KEEP int right(void)
{
    sink = 2;
    return joined(20);
}

KEEP int either(void)
{
    return one ? right() : left();
}

KEEP int pong(int count);

/* By the time of the crash, `count` is no longer what main passed. */
KEEP int ping(int count)
{
    if (count > 0) {
        return pong(count - 1);
    }
    return crash(0) + 1;
}

KEEP int pong(int count)
{
    sink = count;
    return ping(count);
}

/* `passed` is in no frame: only the chain of calls back to main says what it was. */
KEEP int hand_down(int passed, int depth)
{
    sink = passed;
    sink = depth > 0 ? hand_down(passed, depth - 1) : crash(0);
    return 0;
}

/* Its prologue is the first to touch the new frame, when it stores the argument. */
__attribute__((optimize("O0"))) static int overflow(int depth)
{
    char large[16 * 1024 * 1024];
    return large[depth];
}

KEEP static int copies_environment(void)
{
    char copy[64] = "";
    snprintf(copy, sizeof(copy), "[%s]", getenv("SECRET"));
    __asm__ volatile("" : : "r"(copy) : "memory");
    return crash(0) + copy[one];
}

static void handle(int number)
{
    sink = number;
    abort();
}

KEEP static int interrupted(long in_register)
{
    __asm__ volatile("" : "+D"(in_register));
    *nowhere = 1;
    __asm__ volatile("" : "+D"(in_register));
    return (int)in_register;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "chain") == 0) {
        return hand_down(777, 100) + 1;
    }
    if (strcmp(name, "signal") == 0) {
        signal(SIGSEGV, handle);
        return interrupted(4242L * one) + 1;
    }
    return 1 + (strcmp(name, "either") == 0     ? either()
                : strcmp(name, "cycle") == 0    ? ping(3)
                : strcmp(name, "prologue") == 0 ? overflow(7)
                                                : copies_environment());
}

/* NOLINTEND */
