/* Runs through every shape of frame while the stepper follows it, instruction by instruction. */
#include "stepped.h"

#include <alloca.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static volatile long sink;
static volatile int seven = 7;

NOINLINE static long leaf(long value)
{
    return value * seven + 1;
}

NOINLINE static void use(const volatile void *memory)
{
    sink += memory != NULL;
}

NOINLINE static long leaf_with_frame(long value)
{
    volatile long words[40];
    for (int index = 0; index < 40; index += 13) {
        words[index] = value + index;
    }
    return words[26];
}

NOINLINE static long recurse(int depth)
{
    if (depth < 2) {
        return leaf(depth);
    }
    long left = recurse(depth - 1);
    sink = left;
    return left ^ recurse(depth - 2) * 3;
}

NOINLINE static long tail_call(long value)
{
    return leaf_with_frame(value + seven);
}

static long (*volatile pointer)(long) = tail_call;

NOINLINE static long indirect_tail_call(long value)
{
    return pointer(value + leaf(value));
}

NOINLINE static long jump_table(int choice, long value)
{
    switch (choice) {
    case 0:
        return leaf(value) + 1;
    case 1:
        return tail_call(value) * 3;
    case 2:
        return value - leaf(2);
    case 3:
        return leaf(value) ^ leaf(3);
    case 4:
        return value << 2;
    case 5:
        return leaf_with_frame(value) + value;
    default:
        return 0;
    }
}

NOINLINE static long with_alloca(int size)
{
    char *block = NULL;
    for (int round = 0; round < 2; round++) {
        block = size > 3 ? alloca((size_t)size * 9) : block;
        use(block);
    }
    return leaf(size) + 1;
}

NOINLINE static long with_aligned_frame(void)
{
    _Alignas(128) volatile char block[200];
    use(block);
    return leaf(1) + 1;
}

NOINLINE static long with_large_frame(void)
{
    volatile char block[70000];
    use(block);
    return leaf(2) + 1;
}

struct triple {
    long first, second, third;
};

NOINLINE static struct triple return_struct(long value)
{
    return (struct triple){leaf(value), value, seven};
}

NOINLINE static long add_all(int count, ...)
{
    va_list arguments;
    long total = 0;
    va_start(arguments, count);
    while (count-- > 0) {
        total += leaf(va_arg(arguments, int));
    }
    va_end(arguments);
    return total;
}

static int compare(const void *left, const void *right)
{
    return (int)leaf(*(const int *)left) - (int)leaf(*(const int *)right);
}

NOINLINE static void call_library(void)
{
    int numbers[] = {3, seven, 1, 2};
    struct timespec now;
    char text[32];
    qsort(numbers, 4, sizeof(int), compare);
    /* In the vDSO. Reading the time there starts over whenever a tick passes, so could never end.
     */
    clock_getres(CLOCK_MONOTONIC, &now);
    sink += snprintf(text, sizeof(text), "%d %s", numbers[0], "x");
}

static void plain_handler(int number)
{
    sink += leaf(number);
}

static void info_handler(int number, siginfo_t *info, void *context)
{
    use(info);
    use(context);
    sink += number;
}

NOINLINE _Noreturn static void finish(int status)
{
    volatile char block[24];
    use(block);
    _exit(status);
}

NOINLINE _Noreturn static void traced(void)
{
    sink += recurse(seven - 2);
    for (int choice = 0; choice < seven; choice++) {
        sink += jump_table(choice, sink);
    }
    sink += indirect_tail_call(sink);
    sink += with_alloca(seven) + with_alloca(seven - 6) + with_aligned_frame() + with_large_frame();
    sink += return_struct(sink).third;
    sink += add_all(9, 1, 2, 3, 4, 5, 6, 7, 8, seven);
    call_library();
    finish(0);
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = plain_handler}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = info_handler, .sa_flags = SA_SIGINFO},
              NULL);
    call_stepped(traced);
    return 1;
}
