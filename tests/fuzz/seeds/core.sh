#!/usr/bin/env bash
# Small cores of a real crash: from gdb, and where it writes them here, from the kernel.
set -euo pipefail
programs=$(dirname "$0")/../../programs/core

gcc -O2 -pthread -o program "$programs"/{crash,library}.c
gdb -nx -batch -ex run -ex "gcore $1/gcore" --args ./program segv 0 >/dev/null 2>&1
rm -f core
bash -c 'ulimit -c unlimited && ./program segv 1; true' >/dev/null 2>&1
if [[ -f core ]]; then
    python3 "$programs/edit.py" small core >"$1/kernel"
    python3 "$programs/edit.py" no-file-list "$1/kernel" >"$1/no-file-list"
    head -c 12000 "$1/kernel" >"$1/truncated"
fi
