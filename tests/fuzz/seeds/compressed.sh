#!/usr/bin/env bash
# A member of each compression, alone and followed by the others.
set -euo pipefail

for compress in gzip zstd xz lz4 bzip2; do
    seq 300 | "$compress" >"$1/$compress"
done
cat "$1"/{gzip,zstd,xz,lz4,bzip2} >"$1/mixed"
