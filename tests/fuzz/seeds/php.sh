#!/usr/bin/env bash
# php.sh CORPUS: the stored streams.
set -euo pipefail

for stream in "$(dirname "$0")"/../../streams/php/*.bt.zst; do
    zstd -dc "$stream" >"$1/$(basename "$stream" .zst)"
done
