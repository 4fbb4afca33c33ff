#!/usr/bin/env bash
# The call-frame sections of a test program.
set -euo pipefail
source=$(dirname "$0")/../../programs/unwind/hard.c

gcc -O2 -D_GNU_SOURCE -shared -fPIC -o loaded.so "$source"
gcc -O2 -D_GNU_SOURCE -shared -fPIC -g -fno-asynchronous-unwind-tables -o debug.so "$source"
objcopy --dump-section .eh_frame="$1/eh_frame" loaded.so
objcopy --dump-section .debug_frame="$1/debug_frame" debug.so
