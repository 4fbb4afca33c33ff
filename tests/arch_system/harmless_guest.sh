#!/bin/busybox sh
# shellcheck shell=dash
# Runs inside the emulated machine, and leaves its results in /mnt/out for harmless.bats to judge.
export PATH=/mnt/bin:/tmp/bin:/usr/bin:/bin HOME=/tmp
busybox mount -t proc none /proc
busybox mount -t tmpfs none /tmp
busybox mkdir /tmp/bin
busybox --install -s /tmp/bin
cd /mnt/out || exit

# start NAME COMMAND...
start() {
    name=$1
    shift
    : >"$name.out"
    "$@" >"$name.out" 2>&1 &
    pid=$!
    until grep -q '^ready' "$name.out"; do
        kill -0 "$pid" || return
        sleep 0.1
    done
}

for glibc in 2.36 2.41; do
    for kind in two-polls write; do
        start "$glibc-$kind" "calls-$glibc" "$kind" worker
        btsnap -p "$pid" -n 100 -r 500 -o /dev/null
        for _ in 1 2; do
            btsnap -p "$pid" -o /dev/null
        done
        kill -USR1 "$pid"
        wait "$pid"
    done
    for kind in two-polls write; do
        start "$glibc-$kind-no-perf" "calls-$glibc" "$kind" worker
        refuse perf btsnap -p "$pid" -n 100 -r 500 -o /dev/null
        kill -USR1 "$pid"
        wait "$pid"
    done

    start "$glibc-frames" "unstopped-$glibc" frames
    sleep 1
    btsnap -p "$pid" -o "$glibc-frames.bt"
    kill -KILL "$pid"
done

start profile load split 0
btsnap -p "$pid" --running -n 200 -r 100 -o profile.bt 2>profile.err
kill -KILL "$pid"
