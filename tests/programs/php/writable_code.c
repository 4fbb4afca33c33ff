/* Preloaded into PHP: sleeps with the JIT's code writable and not executable, as while it compiles.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

unsigned sleep(unsigned seconds)
{
    (void)seconds;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; maps && fgets(line, sizeof(line), maps);) {
        void *start, *end;
        if (strstr(line, " r-xs ") && sscanf(line, "%p-%p", &start, &end) == 2 &&
            mprotect(start, (size_t)((char *)end - (char *)start), PROT_READ | PROT_WRITE) == 0) {
            pause();
        }
    }
    abort();
}
