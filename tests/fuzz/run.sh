#!/usr/bin/env bash
# run.sh SECONDS TARGET...: fuzzes each target, seeded by seeds/TARGET.sh from btkit's own output.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
seconds=$1
shift
export PATH=$BTKIT_BUILD/bin:$PATH
export BTKIT_TOOLS=${BTKIT_TOOLS:-$HOME/.cache/btkit-test-tools}

for target; do
    work=$BTKIT_BUILD/fuzzing/work/$target
    mkdir -p "$work/corpus"
    cd "$work"
    "$here/seeds/$target.sh" "$work/corpus"
    if ! "$BTKIT_BUILD/fuzzing/fuzz/$target" -max_total_time="$seconds" -timeout=25 -seed=1 \
        corpus >log 2>&1; then
        tail -n 60 log
        echo "fuzz: $target failed; the input is in $work" >&2
        exit 1
    fi
    echo "fuzz: $target: $(tail -n 1 log)"
done
