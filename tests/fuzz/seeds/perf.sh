#!/usr/bin/env bash
# Short recordings of each layout. They leave the kernel out, whose symbols are slow to read.
set -euo pipefail
export HOME=$PWD

gcc -O2 -pthread -o program "$(dirname "$0")/../../programs/perf/work.c"
record() {
    perf record --quiet --no-bpf-event -e cpu-clock:u -F 499 "$@" ./program family 2 ./program
}
if ! record -o /dev/null; then
    printf 'PERFILE2\x10\0\0\0\0\0\0\0' >"$1/empty"
    exit
fi
record --call-graph dwarf,512 -o "$1/dwarf"
record --call-graph dwarf,512 -z -o "$1/compressed"
record -g --buildid-mmap -e page-faults:u -o - >"$1/piped"
