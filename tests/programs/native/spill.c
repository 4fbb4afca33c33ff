/* Blocks with 32 bytes of $SECRET in a stack slot, as a spilled vector register leaves them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(void)
{
    _Alignas(32) volatile char slot[32];
    const char *secret = getenv("SECRET");
    for (size_t i = 0; secret && i < sizeof(slot); i++) {
        slot[i] = (secret - strlen("SECRET="))[i];
    }
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready");
    fflush(stdout);
    return pause() + (secret ? slot[0] : 0);
}
