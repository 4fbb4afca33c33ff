#!/usr/bin/env bash
# Snapshots of compiled, precompiled and interpreted frames, of variables and of locks.
set -euo pipefail
programs=$(cd "$(dirname "$0")/../../programs/mono" && pwd)
corpus=$1

# capture NAME COMMAND...
capture() {
    local pid line
    exec 3< <(exec "${@:2}")
    pid=$!
    while read -r line && [[ $line != ready ]]; do :; done <&3
    btsnap --vars -p "$pid" -o "$corpus/$1" || true
    kill -KILL "$pid"
    [[ -s $corpus/$1 ]]
}

for name in Scenes Variables Edges; do
    mcs -debug -unsafe "-out:$name.exe" "$programs/$name.cs"
done
capture scenes mono Scenes.exe
capture locks mono Edges.exe deadlock
capture variables mono --debug=mdb-optimizations Variables.exe
capture interpreted mono --debug --interpreter Variables.exe
if [[ -x $BTKIT_TOOLS/mono-6.12/bin/mono ]]; then
    capture interpreted-6.12 "$BTKIT_TOOLS/mono-6.12/bin/mono" --debug --interpreter Variables.exe
fi
