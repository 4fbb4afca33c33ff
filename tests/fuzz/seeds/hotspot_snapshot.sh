#!/usr/bin/env bash
# hotspot_snapshot.sh FOLDER: the archived snapshots of JVMs, which cover each kind of layout.
set -euo pipefail

for stream in "$(dirname "$0")"/../../streams/hotspot/*.bt.zst; do
    zstd -dcq "$stream" >"$1/$(basename "$stream" .zst)"
done
