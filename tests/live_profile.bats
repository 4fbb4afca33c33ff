#!/usr/bin/env bats
# --running, and libraries that are replaced while a process is looked at.

load helpers/common
load helpers/live
load helpers/hotspot

setup_file() {
    local name
    build_live load refuse swap shapes
    for name in first second; do
        cc -O2 -g -D_GNU_SOURCE -shared -fPIC "-DWORK=in_$name" "$PROGRAMS/live/swap.c" \
            -o "$BATS_FILE_TMPDIR/$name.so"
    done
}

# For a target that is running.
require_perf_events() {
    run -0 btsnap -p "$PID" --running -n 20 -r 1000 -o /dev/null
    [[ $output != *'not allowed'* ]] || skip "perf events are not allowed"
}

# count PATTERN: of the samples in profile.folded.
count() {
    awk -v pattern="$1" '$0 ~ pattern { total += $NF } END { print total + 0 }' profile.folded
}

# sample_until PATTERN COUNT COMMAND...: adds to profile.folded until it has as many.
sample_until() {
    local deadline=$((SECONDS + 240))
    : >profile.folded
    until (($(count "$1") >= $2)); do
        ((SECONDS < deadline)) || fail "only $(count "$1") samples match $1"
        "${@:3}" 2>sampler.err | to_text -f folded >>profile.folded
    done
}

@test "work in bursts of 50 microseconds shows as 70/20/10, within 3 points" {
    start_live load split 0
    require_perf_events
    stop_target "$PID"
    start_live load bursts 50
    sample_until ';spin' 7000 btsnap -p "$PID" --running -r 9973 -d 1
    local total share
    total=$(count ';spin')
    for share in seventy:70 twenty:20 ten:10; do
        share=$((1000 * $(count ";${share%:*};") / total - 10 * ${share#*:}))
        ((share > -30 && share < 30)) || fail "$(cat profile.folded)"
    done
}

@test "with perf events a busy thread is stopped only for the first sample" {
    start_live load split 5
    require_perf_events
    traced -e trace=ptrace btsnap -p "$PID" --running -n 300 -r 1000 -o samples.bt
    assert_equal "$(grep -c PTRACE_INTERRUPT strace.log)" 1
    to_json <samples.bt | jq -es '[.[].threads[]] | length > 1 and all(.end == "complete" and .name == "load")'
}

@test "they need no root, where the system allows that" {
    (($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf events are not allowed"
    start_live load split 0
    require_perf_events
    stop_target "$PID"
    become_testable_as_nobody
    cp "$BATS_FILE_TMPDIR/load" .
    start_target "${AS_NOBODY[@]}" ./load split 0
    sample_until ';seventy' 20 "${AS_NOBODY[@]}" ./btsnap -p "$PID" --running -r 1000 -n 100
    run ! grep coarser sampler.err
}

@test "without them, a thread that has only just woken is left out, and that is said once" {
    start_live load bursts 500
    sample_until ';spin' 100 "$BATS_FILE_TMPDIR/refuse" perf btsnap -p "$PID" --running -r 2000 -d 0.5
    assert_equal "$(grep -c 'coarser.*perf events are not allowed' sampler.err)" 1
    (($(count nanosleep) * 20 < $(count .)))
}

@test "a stack that is too deep for a perf sample is still whole" {
    start_live load deep 100
    sample_until . 30 btsnap -p "$PID" --running -r 1000 -n 100
    assert_equal "$(count '_start;.*;main;.*;split_deep;')" "$(count .)"
}

@test "Python frames are in a processor profile" {
    start_target python3 -c '
def work(): return sum(n * n for n in range(1000))
print("ready", flush=True)
while True: work()'
    sample_until ';work' 20 btsnap -p "$PID" --running -r 1000 -n 100
}

@test "Java frames are too, with perf events and without, and none is impossible" {
    JDK=$(jdk_home 17)
    [[ -n $JDK ]] || skip "JDK 17 is not installed: run make test-deps"
    "$JDK/bin/javac" -nowarn -d classes "$PROGRAMS/arch/Churn.java"
    start_target "$JDK/bin/java" -Xmx64m -XX:+UseSerialGC -cp classes Churn
    enough() {
        "$@" btsnap -p "$PID" --running -r 1000 -n 150 2>/dev/null | btunwind | btruntime | btrender -f json >>out.json
        python3 "$JAVA_PROGRAMS/check_samples.py" "$JDK/bin/javap" classes main <out.json | tee summary.json
        jq -e '.checked > 5 and (.ends | add) > 50' summary.json
    }
    wait_until enough env
    jq -e '.impossible == 0' summary.json
    rm out.json
    wait_until enough "$BATS_FILE_TMPDIR/refuse" perf
    jq -e '.impossible == 0' summary.json
}

@test "a library that is loaded where another one was never gets that one's names" {
    cp "$BATS_FILE_TMPDIR"/{first,second}.so .
    several() { for _ in {1..10}; do btsnap -p "$PID"; done; }
    start_live swap 500000
    local way
    for way in several "btsnap -p $PID -n 100 -r 1000" "btsnap -p $PID -n 200 -r 1000 --running"; do
        # shellcheck disable=SC2086
        sample_until ';in_(first|second)' 20 $way
        assert_equal "$(count 'use_first.*(in_second|second[.]so)|use_second.*(in_first|first[.]so)')" 0
        assert_equal "$(count ';main;use_[a-z]*;[^;]*;in_')" "$(count ';in_(first|second)')"
    done
}

@test "--children lists a zombie" {
    start_target sh -c 'sleep 600 & echo "ready $!"; exec sleep 600'
    local child
    child=$(awk '{ print $2 }' target.out)
    wait_until grep -qx sleep "/proc/$PID/comm"
    kill -KILL "$child"
    wait_until in_state Z "$child"
    snap --children
    assert_equal "$(jq -c "select(.pid == $child) | [.parent_pid, .threads[].state]" snap.json)" "[$PID,\"zombie\"]"
}
