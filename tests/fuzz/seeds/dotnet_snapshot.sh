#!/usr/bin/env bash
# The archived streams: every kind of frame on each version, a core, and monitors.
set -euo pipefail
for stream in "$(dirname "$0")"/../../streams/dotnet/*.bt.zst; do
    zstd -dqc "$stream" >"$1/$(basename "$stream" .zst)"
done
