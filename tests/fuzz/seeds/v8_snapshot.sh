#!/usr/bin/env bash
# v8_snapshot.sh FOLDER: the archived snapshots of Node.js, with every tier.
set -euo pipefail

for stream in "$(dirname "$0")"/../../streams/v8/*.bt.zst; do
    zstd -dcq "$stream" >"$1/$(basename "$stream" .zst)"
done
