#!/usr/bin/env bash
# A Mac program for each processor, its dSYM, and a universal file of both.
set -euo pipefail

for arch in x86_64 arm64; do
    "$(dirname "$0")/../../programs/macos/build.sh" "$arch" .
    cp program "$1/$arch"
    cp program.dSYM/Contents/Resources/DWARF/program "$1/$arch-debug"
done
llvm-lipo-14 -create "$1"/{x86_64,arm64} -output "$1/universal"
