/* A loop inlined into a loop, for discriminators and inlined calls with no mangled name. */
static volatile int total;

static inline __attribute__((always_inline)) void count_to(int limit)
{
    for (int i = 0; i < limit; i++) {
        total += i;
    }
}

int main(int argc, char **argv)
{
    for (int i = 0; i < argc; i++) {
        count_to(argv[i][0]);
    }
    return total;
}
