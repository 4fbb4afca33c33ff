/*
 * swap ROUNDS: loads ./first.so and ./second.so in turn, which the loader puts at one address, and
 * computes in each. Built with -DWORK=NAME, it is such a library.
 */
#include "common.h"

#include <dlfcn.h>

#ifdef WORK
void WORK(long rounds)
{
    /* Frames of different sizes, so that one library's unwind tables are wrong for the other. */
    volatile char room[sizeof(__func__) * 64];
    while (rounds-- > 0) {
        room[0] = 0;
    }
}
#else
static inline __attribute__((always_inline)) void use(const char *path, const char *name,
                                                      long rounds)
{
    void *library = dlopen(path, RTLD_NOW);
    require(library, path);
    ((void (*)(long))dlsym(library, name))(rounds);
    dlclose(library);
}

static FRAME void use_first(long rounds)
{
    use("./first.so", "in_first", rounds);
    KEEP_FRAME();
}

static FRAME void use_second(long rounds)
{
    use("./second.so", "in_second", rounds);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    puts("ready");
    fflush(stdout);
    for (;;) {
        use_first(number(argv[1]));
        use_second(number(argv[1]));
    }
}
#endif
