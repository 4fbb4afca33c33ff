/* Built twice, with another WORK each time. */
static volatile unsigned long sink;

__attribute__((noinline)) static void WORK(void)
{
    for (unsigned long i = 0; i < 100000; i++) {
        sink += i;
    }
}

void entry(void);

void entry(void)
{
    WORK();
    sink++;
}
