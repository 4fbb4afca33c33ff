/* Three calls deep, then spins in a leaf. Built in each layout of unwind information. */
#include <stdio.h>
#include <sys/prctl.h>

static volatile unsigned sink;

__attribute__((noinline)) static void leaf(void)
{
    while (sink != 1) {
    }
}

__attribute__((noinline)) static void inner(void)
{
    puts("ready");
    fflush(stdout);
    leaf();
    sink++;
}

__attribute__((noinline)) static void outer(void)
{
    volatile unsigned room[50] = {0};
    inner();
    sink += room[0];
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    outer();
    return (int)sink;
}
