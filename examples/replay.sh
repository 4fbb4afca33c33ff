#!/usr/bin/env bash
# replay.sh FOLDER [BTRENDER OPTION...]: renders every snapshot that archive.sh stored.
set -euo pipefail

folder=${1:?usage: replay.sh FOLDER [BTRENDER OPTION...]}
btunwind "$folder"/*.bt.zst | btruntime --debug-dir "$folder/symbols" |
    btsym --debug-dir "$folder/symbols" | btrender "${@:2}"
