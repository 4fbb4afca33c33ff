#!/usr/bin/env bash
# render_stream.sh CORPUS
set -euo pipefail

tests=$(dirname "$0")/../..
cc -D_GNU_SOURCE -O2 -g -pthread -o scenes "$tests/programs/render/scenes.c"
for scene in null busy deadlock; do
    btsnap -o "$scene.bt" --timeout 0.3 -- ./scenes "$scene" >/dev/null 2>&1 || true
done
shopt -s nullglob
for stream in ./*.bt "$tests"/streams/*/*.bt.zst; do
    # A stream whose files are missing ends with status 3.
    btunwind "$stream" | btruntime | btsym --drop-memory >"$1/${stream##*/}" 2>/dev/null || (($? == 3))
done
