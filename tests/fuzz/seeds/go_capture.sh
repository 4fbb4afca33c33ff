#!/usr/bin/env bash
# go_capture.sh CORPUS: the program and the snapshot that the target damages, and some damage.
set -euo pipefail

ROOT=$(cd "$(dirname "$0")/../../.." && pwd)
source "$ROOT/tests/helpers/go.bash"

CGO_ENABLED=0 build_go 1.19 parked -ldflags='-s -w'
exec {output}< <(exec ./parked)
pid=$!
grep -q -m 1 '^ready' <&"$output"
btsnap -p "$pid" --full --no-tasks >parked.bt
kill -KILL "$pid"
for size in 0 80 800 4000; do
    tail -c +5000 parked | head -c "$size" >"$1/damage-$size" || true
done
