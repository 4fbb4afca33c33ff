#!/usr/bin/env bash
# The single-stepped test program's code for each architecture, after a stack of addresses in it.
set -euo pipefail

source=$(dirname "$0")/../../programs/arch/traced.c
index=0
for triple in {x86_64,i686,aarch64,powerpc,powerpc64le}-linux-gnu; do
    "$triple-gcc" -O2 -c -o traced.o "$source"
    "$triple-objcopy" -O binary --only-section=.text traced.o text
    python3 - "$index" "$1/$triple" <<'PYTHON'
import sys
from pathlib import Path

index, prefix = int(sys.argv[1]), sys.argv[2]
size, order = [(8, "little"), (4, "little"), (8, "little"), (4, "big"), (8, "little")][index]
stack = b"".join((0x10200 + 12 * word).to_bytes(size, order) for word in range(512 // size))
for choices in range(8):
    header = bytes([index, choices]) + (560 + 100 * choices).to_bytes(2, "little")
    Path(f"{prefix}-{choices}").write_bytes(header + stack + Path("text").read_bytes())
PYTHON
    index=$((index + 1))
done
