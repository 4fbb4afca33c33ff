/* How a program hands itself over to the stepper. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Under an emulator, only the program itself can see its own /proc files. */
static void copy_file(const char *from, const char *to)
{
    char block[4096];
    int input = open(from, O_RDONLY);
    int output = open(to, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (ssize_t size; (size = read(input, block, sizeof(block))) > 0;) {
        if (write(output, block, (size_t)size) != size) {
            exit(EXIT_FAILURE);
        }
    }
    close(input);
    close(output);
}

/* The steps begin at the function's first instruction. */
__attribute__((always_inline)) static inline void call_stepped(void (*function)(void))
{
    void (*volatile start)(void) = function;
    FILE *entry = fopen("entry", "w");
    if (!entry) {
        exit(EXIT_FAILURE);
    }
    fprintf(entry, "%lx\n", (unsigned long)start);
    fclose(entry);
    copy_file("/proc/self/auxv", "auxv");
    copy_file("/proc/self/maps", "maps");
    raise(SIGINT);
    start();
}
