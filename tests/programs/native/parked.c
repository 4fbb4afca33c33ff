/* Two calls deep, then sleeps. */
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile int wakings;

__attribute__((noinline)) static void outer(void)
{
    puts("ready");
    fflush(stdout);
    pause();
    wakings++;
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    outer();
    return wakings;
}
