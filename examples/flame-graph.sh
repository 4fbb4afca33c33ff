#!/usr/bin/env bash
# flame-graph.sh PID SECONDS FILE.svg: draws where a process spends its time. Ctrl-C ends it early.
set -euo pipefail

picture=${3:?usage: flame-graph.sh PID SECONDS FILE.svg}
btsnap -p "$1" -r 99 -d "$2" | btunwind | btruntime | btsym |
    btrender -f flame --title "$(<"/proc/$1/comm") ($1)" -o "$picture"
