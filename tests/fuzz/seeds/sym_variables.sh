#!/usr/bin/env bash
# The C program of the tests of variables. clang's frames are found without unwind tables.
set -euo pipefail

source=$(dirname "$0")/../../programs/variables/values.c
gcc -O2 -g -Wl,-z,noseparate-code -o "$1/gcc" "$source"
gcc -O2 -gdwarf-3 -Wl,-z,noseparate-code -o "$1/gcc-old" "$source"
for level in 0 2; do
    clang -O$level -g -gdwarf-aranges -Wl,-z,noseparate-code -o "$1/clang$level" "$source"
done
