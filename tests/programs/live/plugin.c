/* A library with one waiting function. INNER names it, so that two builds can be told apart. */
#include <unistd.h>

#ifndef INNER
#define INNER plugin_original
#endif

void INNER(void);
void *plugin_wait(void *unused);

__attribute__((noinline)) void INNER(void)
{
    while (pause() != 0) {
    }
}

void *plugin_wait(void *unused)
{
    INNER();
    return unused;
}
