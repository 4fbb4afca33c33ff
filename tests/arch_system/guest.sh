#!/bin/busybox sh
# shellcheck shell=dash
# Runs inside the emulated machine, and leaves what it captures in /mnt/out for captures.bats to judge.
export PATH=/mnt/bin:/tmp/bin:/usr/lib/jvm/java-17-openjdk-arm64/bin:/usr/bin:/bin HOME=/tmp
busybox mount -t proc none /proc
busybox mount -t sysfs none /sys
busybox mount -t tmpfs none /tmp
busybox mkdir /tmp/bin
busybox --install -s /tmp/bin
cd /mnt/out || exit

await() {
    until grep -q "$1" "$name.out"; do
        kill -0 "$pid" || return
        sleep 0.3
    done
}

# start NAME COMMAND...
start() {
    name=$1
    shift
    echo "$name" >/dev/console
    : >"$name.out"
    "$@" >"$name.out" 2>&1 &
    pid=$!
    await '^ready'
}

# snap FLAG...: captures the target, and ends it.
snap() {
    btsnap -p "$pid" -o "$name.bt" "$@"
    kill -KILL "$pid"
}

start native handler info wait
snap
btunwind native.bt | btruntime | btsym | btrender -f json >native.json

(ulimit -c unlimited && cd /tmp && handler plain crash)
btsnap -c /tmp/core -o core.bt

start patient patient
for _ in 1 2 3 4 5 6 7 8 9 10; do
    btsnap -p "$pid" -o patient.bt
done
btsnap -p "$pid" -n 1000 -r 200 -o patient-samples.bt
kill -USR1 "$pid"
wait "$pid"

stepper aarch64 native all traced

start python python3.11 -S /mnt/parked.py
snap

# shellcheck disable=SC2046 # one flag a word
start java java $(cat /mnt/java-flags) -cp /mnt/classes Blocked
kill -QUIT "$pid"
await '^JNI global'
snap

start churn java -Xmx64m -XX:+UseSerialGC -cp /mnt/classes Churn
snap -n 1000 -r 100
