/* Prints the built-in sizes of a version's bytecodes, a line for each width of operands. */
#include "runtime/v8/positions.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    unsigned version = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    for (unsigned scale = 1; scale <= 4; scale *= 2) {
        for (unsigned opcode = 0, size; (size = v8_bytecode_size(version, opcode, scale));
             opcode++) {
            printf(opcode > 0 ? " %u" : "%u", size);
        }
        putchar('\n');
    }
    return 0;
}
