#!/usr/bin/env bash
# perl.sh CORPUS: the stored streams.
set -euo pipefail

for stream in "$(dirname "$0")"/../../streams/perl/*.bt.zst; do
    zstd -dc "$stream" >"$1/$(basename "$stream" .zst)"
done
