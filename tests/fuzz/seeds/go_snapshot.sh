#!/usr/bin/env bash
# go_snapshot.sh CORPUS: the stored streams of Go programs.
set -euo pipefail

for stream in "$(dirname "$0")"/../../streams/go/*.bt.zst; do
    zstd -qdc "$stream" >"$1/$(basename "$stream" .zst)"
done
