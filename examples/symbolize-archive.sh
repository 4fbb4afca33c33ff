#!/usr/bin/env bash
# symbolize-archive.sh FOLDER SYMBOLS [PARALLEL OPTION...]: names the frames of every snapshot in
# FOLDER, and writes them as one stream. With `--sshlogin one,two --transfer --cleanup`, GNU parallel
# shares the work among those machines, each of which needs bash, btkit and a folder SYMBOLS.
set -euo pipefail

export SYMBOLS=${2:?usage: symbolize-archive.sh FOLDER SYMBOLS [PARALLEL OPTION...]}

# shellcheck disable=SC2317 # parallel calls it
symbolize() {
    set -o pipefail
    btunwind "$@" | btruntime --debug-dir "$SYMBOLS" | btsym --debug-dir "$SYMBOLS" --drop-memory
    local status=$?
    # Status 3 is a missing file: the stream is whole, with some frames unnamed.
    return $((status == 3 ? 0 : status))
}
export -f symbolize

# A job takes many snapshots, and reads each symbol file once for all of them. Its results come back
# on standard output, and streams merge by concatenation.
find "$1" -name '*.bt.zst' -print0 | sort -z |
    parallel --null --max-args 100 --keep-order --env symbolize --env SYMBOLS \
        "${@:3}" symbolize
