#!/usr/bin/env bash
# archive.sh PID FOLDER: adds a snapshot to FOLDER, and the files that name its frames to
# FOLDER/symbols, where each build is kept once. replay.sh reads the folder on any machine.
set -euo pipefail
umask 077

folder=${2:?usage: archive.sh PID FOLDER}
mkdir -p "$folder"
snapshot=$folder/$(date -u +%Y%m%dT%H%M%S.%N)-$1.bt

btsnap -p "$1" -o "$snapshot"
zstd -q --rm "$snapshot"
btunwind "$snapshot.zst" | btruntime | btsym --export "$folder/symbols" >/dev/null
