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
        char *dash;
        unsigned long start = strtoul(line, &dash, 16), end = strtoul(dash + 1, NULL, 16);
        if (strstr(line, " r-xs ") &&
            mprotect((void *)start, end - start, PROT_READ | PROT_WRITE) == 0) {
            pause();
        }
    }
    abort();
}
