#!/usr/bin/env bash
# cpython.sh CORPUS: a stream of each Python that is installed, and one of threads waiting on mutexes.
set -euo pipefail

programs=$(cd "$(dirname "$0")/../../programs" && pwd)
corpus=$1

# seed NAME COMMAND...
seed() {
    local output pid
    exec {output}< <(exec "${@:2}")
    pid=$!
    read -r -u "$output" _
    btsnap -p "$pid" -n 3 -r 100 >"$corpus/$1.bt" || echo "no seed from $1" >&2
    kill -KILL "$pid"
    exec {output}<&-
}

for python in /usr/bin/python3 "$BTKIT_TOOLS"/python-3.*/bin/python3; do
    if [[ -x $python ]]; then
        seed "$(basename "${python%/bin/python3}")" "$python" -B "$programs/cpython/threads.py" 2
    fi
done
cc -D_GNU_SOURCE -O2 -pthread "$programs/pthread/waits.c" -o waits
seed mutexes ./waits kinds
seed busy /usr/bin/python3 -B "$programs/cpython/scenarios.py" busy
seed locks /usr/bin/python3 -B "$programs/cpython/scenarios.py" rlocks
