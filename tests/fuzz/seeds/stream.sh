#!/usr/bin/env bash
# Snapshots of hard stacks, as btsnap writes them and as the filters leave them.
set -euo pipefail
programs=$(dirname "$0")/../../programs/unwind

gcc -O2 -g -D_GNU_SOURCE -pthread -o hard "$programs/hard.c" "$programs/broken.s"
for case in nested_signals fiber cyclic_frames in_vdso; do
    read -r _ < <(exec ./hard "$case")
    pid=$!
    btsnap -p "$pid" -n 2 -r 1000 -o "$1/$case" || true
    kill "$pid"
    btunwind "$1/$case" | btruntime | btsym --drop-memory -o "$1/$case-named"
done
