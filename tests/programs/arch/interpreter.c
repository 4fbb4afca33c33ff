/* Waits in a case of an interpreter's loop, whose only way in and out is its jump table. */
#include <stdio.h>
#include <unistd.h>

enum operation { ADD, DOUBLE, PRINT, FLUSH, WAIT, END };

static volatile enum operation program[] = {ADD, DOUBLE, PRINT, FLUSH, WAIT, END};

__attribute__((noinline)) static int run(const volatile enum operation *next)
{
    for (int value = 0;;) {
        switch (*next++) {
        case ADD:
            value += getpid();
            break;
        case DOUBLE:
            value *= 2;
            break;
        case PRINT:
            value += puts("ready");
            break;
        case FLUSH:
            value -= fflush(stdout);
            break;
        case WAIT:
            value ^= pause();
            break;
        case END:
            return value;
        }
    }
}

int main(void)
{
    return run(program) == 1;
}
