#!/usr/bin/env bash
# A small program: plain, compressed, with MiniDebugInfo, and its .dwp file.
set -euo pipefail

source=$(dirname "$0")/../../programs/sym/plain.c
gcc -O2 -g -Wl,-z,noseparate-code -o "$1/plain" "$source"
objcopy --compress-debug-sections=zlib "$1/plain" "$1/zlib"
objcopy --compress-debug-sections=zstd "$1/plain" "$1/zstd"
xz <"$1/plain" >mini.xz
objcopy --strip-all --add-section .gnu_debugdata=mini.xz "$1/plain" "$1/mini"
gcc -O2 -gdwarf-4 -gsplit-dwarf -o split "$source"
dwp -e split -o "$1/split.dwp"
