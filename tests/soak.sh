#!/usr/bin/env bash
# soak.sh SNAPSHOTS SAMPLES [KIND]...: takes so many of a program that checks each of its calls.
# A KIND is the arguments of programs/live/calls.c, with commas for spaces.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
btsnap=${BTKIT_BUILD:-$root/build}/bin/btsnap
snapshots=$1 samples=$2
shift 2
(($#)) || set -- write writev send recv getrandom terminal epoll,forks,idle=20 sigtimedwait timed-recv

work=$(mktemp -d)
pid=
trap '[[ -z $pid ]] || kill -KILL "$pid"; rm -rf "$work"' EXIT
cc -O2 -D_GNU_SOURCE -pthread "$root/tests/programs/live/calls.c" -o "$work/calls"

status=0
for kind; do
    IFS=, read -ra words <<<"$kind"
    : >"$work/out"
    "$work/calls" "${words[@]}" >>"$work/out" &
    pid=$!
    until grep -q '^ready' "$work/out"; do
        kill -0 "$pid"
        sleep 0.02
    done
    for ((taken = 0; taken < snapshots; taken++)); do
        "$btsnap" -p "$pid" >/dev/null
    done
    "$btsnap" -p "$pid" -n "$samples" -r 20000 >/dev/null 2>"$work/err" || { cat "$work/err" && false; }
    kill -USR1 "$pid"
    wait "$pid"
    pid=
    printf '%-22s %s\n' "$kind" "$(sed -n '2,4p' "$work/out" | paste -sd ';')"
    grep -qx 'disturbed 0' "$work/out" || status=1
done
exit "$status"
