#!/usr/bin/env bash
# cpython_heap.sh CORPUS: whole snapshots in the working folder, and an input that picks each.
set -euo pipefail

programs=$(cd "$(dirname "$0")/../../programs/cpython" && pwd)
corpus=$1
count=0
ulimit -s 512
export MALLOC_ARENA_MAX=1

# seed PYTHON PROGRAM ARGUMENT...
seed() {
    local output pid
    [[ -x $1 ]] || return 0
    exec {output}< <(exec "$1" -B "$programs/$2" "${@:3}")
    pid=$!
    read -r -u "$output" _
    btsnap -p "$pid" --full >"$count.bt"
    kill -KILL "$pid"
    exec {output}<&-
    printf "%b%s" "\\0$(printf %03o "$count")" 1abcdefghijklmnopqrstuv >"$corpus/$count"
    count=$((count + 1))
}

seed /usr/bin/python3 tasks.py many_ways uvloop
seed /usr/bin/python3 tasks.py many_ways python
seed "$BTKIT_TOOLS/python-3.15/bin/python3" tasks.py many_ways
seed "$BTKIT_TOOLS/python-3.13/bin/python3" tasks.py false_alarms
seed "$BTKIT_TOOLS/python-3.14/bin/python3" values.py
seed "$BTKIT_TOOLS/python-3.9/bin/python3" values.py
seed "$BTKIT_TOOLS/python-3.10/bin/python3" scenarios.py rlocks
seed "$BTKIT_TOOLS/python-3.10/bin/python3" threads.py 12
seed "$BTKIT_TOOLS/python-loops/bin/python3" scenarios.py green
