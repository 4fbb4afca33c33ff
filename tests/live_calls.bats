#!/usr/bin/env bats
# A thread that is busy with system calls gets the results, the bytes and the timing that it would
# have got. `make soak` does the same for much longer.
# shellcheck disable=SC2030,SC2031

load helpers/common
load helpers/live

TRANSFERS=(write writev send sendmsg sendfile recv recvmsg low-water terminal getrandom urandom)
WAITS=(epoll two-polls sigtimedwait timed-recv)

setup_file() {
    build_live calls refuse unstopped
    export CALLS=$BATS_FILE_TMPDIR/calls REFUSE=$BATS_FILE_TMPDIR/refuse
}

# disturb [PREFIX]...: every way of looking at $PID.
disturb() {
    local mode
    for mode in '' '' '' --rolling '-n 80 -r 2000'; do
        # shellcheck disable=SC2086
        "$@" btsnap -p "$PID" $mode -o /dev/null 2>/dev/null
    done
    "$REFUSE" perf btsnap -p "$PID" --running -n 40 -r 2000 -o /dev/null 2>/dev/null
}

@test "the test program notices a plain stop" {
    require eu-stack
    start_live calls getrandom
    for _ in {1..20}; do
        eu-stack -q -p "$PID" >/dev/null 2>&1 || true
    done
    finish_target
    assert_line --regexp 'short [1-9]'
}

@test "no transfer is cut short, and no wait fails" {
    local kind
    for kind in "${TRANSFERS[@]}" "${WAITS[@]}"; do
        echo "$kind"
        start_live calls "$kind"
        disturb
        assert_undisturbed
    done
}

@test "the same for io_uring_enter" {
    "$CALLS" io-uring rounds=1 || skip "io_uring is not allowed"
    start_live calls io-uring
    disturb
    assert_undisturbed
}

@test "the same in a 32-bit process that blocks every signal" {
    require i686-linux-gnu-gcc
    i686-linux-gnu-gcc -O2 -g -D_GNU_SOURCE -static -pthread "$PROGRAMS/live/calls.c" -o calls32
    run ./calls32
    ((status == 2)) || skip "this kernel does not run i386 programs"
    local kind
    for kind in writev send recvmsg getrandom timed-recv; do
        echo "$kind"
        start_target ./calls32 "$kind" masked
        disturb
        assert_undisturbed
    done
}

@test "the same where a socket's options cannot be read" {
    local kind
    for kind in send recv; do
        start_live calls "$kind"
        disturb "$REFUSE" pidfd
        assert_undisturbed
    done
}

@test "the same where the tracer has to be a thread" {
    start_live calls write
    traced -e trace=clone -e inject=clone:error=EPERM btsnap -p "$PID" -n 60 -r 1000 -o samples.bt
    grep -q 'INJECTED' strace.log
    assert_undisturbed
}

@test "a thread that is stopped inside a call has its whole stack" {
    start_live calls getrandom
    snap -n 50 -r 1000
    holds '.threads[] | .end == "complete" and calls("make_calls")'
    jq -es 'any(.[].threads[]; .syscall == "getrandom")' snap.json
}

@test "under --on-crash, ignored signals cut no transfer and put off no timeout" {
    local kind
    for kind in write sendmsg recv; do
        run -0 btsnap -o crash.bt -- "$CALLS" "$kind" storm rounds=100
        assert_line 'disturbed 0'
    done
    for kind in epoll sigtimedwait timed-recv; do
        run -0 timeout 60 btsnap -o crash.bt -- "$CALLS" "$kind" storm timeout=100 rounds=3
        assert_line 'disturbed 0'
    done
}

@test "btsnap is killed while it samples, and no byte is lost" {
    start_live calls writev
    local delay
    for delay in {10..39}; do
        run -137 timeout -s KILL "0.0$delay" btsnap -p "$PID" -r 5000
    done
    assert_undisturbed
}

# Leaves a write half done under btsnap $SNAPPER, with $PID the writer and $READER stopped.
start_blocked_write() {
    start_target btsnap -o job.bt "$@" -- "$CALLS" write storm
    SNAPPER=$PID
    PID=$(pgrep -x -P "$SNAPPER" calls)
    READER=$(pgrep -n -P "$PID")
    STARTED+=("$PID")
    kill -STOP "$READER"
    wait_until in_state '[tT]' "$READER"
    wait_until grep -q pipe_write "/proc/$PID/wchan"
}

@test "a write that btsnap was finishing when it was killed is finished all the same" {
    start_blocked_write
    stop_target "$SNAPPER"
    kill -CONT "$READER"
    assert_undisturbed
}

@test "threads that another run traces are read where they sleep, and refused if they run" {
    start_target btsnap -o job.bt -- "$BATS_FILE_TMPDIR/unstopped" frames
    PID=$(pgrep -x -P "$PID" unstopped)
    STARTED+=("$PID")
    wait_until all_asleep "$PID"
    snap --vars
    holds '.threads[] | .end == "complete"'
    holds 'named("unstopped").note == "not stopped: another run of btkit traces it"'

    start_target btsnap -o busy.bt -- sh -c 'echo ready; while :; do :; done'
    PID=$(pgrep -x -P "$PID" sh)
    STARTED+=("$PID")
    run -1 btsnap -p "$PID" -o refused.bt
    assert_output --partial 'another run of btkit traces it'
}

@test "a write that never ends holds up neither a timeout's capture nor the exit" {
    start_blocked_write --on-crash --timeout 3
    local status=0
    wait "$SNAPPER" || status=$?
    assert_equal "$status" 124
    to_json <job.bt | jq -c "select(.pid == $PID)" >snap.json
    holds '.threads[] | .end == "complete" and calls("make_calls")'
}

# assert_wait_ended_by MILLISECONDS
assert_wait_ended_by() {
    local result elapsed
    wait_until grep -q '^done' target.out
    read -r _ result elapsed < <(grep '^done' target.out)
    assert_equal "$result" 0
    assert [ "$elapsed" -lt "$1" ]
}

require_sleep_times() {
    [[ -e /proc/self/sched ]] || skip "this kernel does not tell when a thread fell asleep"
}

@test "a parent that sleeps is not stopped beside a wait that its SIGCHLD would interrupt" {
    [[ -e /proc/thread-self/children ]] || skip "this kernel does not list a thread's children"
    start_asleep unstopped parent 600000
    local before
    before=$(switch_counts)
    snap
    assert_equal "$(switch_counts)" "$before"
    holds 'named("parent") | .end == "complete" and (.note | contains("another thread"))'
}

@test "a child that exits during the pause neither fails another thread's wait nor prolongs it" {
    require_sleep_times
    start_asleep unstopped parent 7000
    local child
    child=$(awk '{ print $2 }' target.out)
    # With a child this old, the waiting thread is attached but not stopped.
    sleep 1.1
    # The fourth request is the first look at the parent's stop.
    traced -e trace=ptrace -e inject=ptrace:delay_enter=2000000:when=4 \
        btsnap -p "$PID" --vars -o /dev/null 3>&- &
    wait_until in_state t
    kill "$child"
    wait $!
    assert_wait_ended_by 8900
}

@test "while children come and go, a wait is stopped ahead of their parent and ends in time" {
    require_sleep_times
    [[ -e /proc/thread-self/children ]] || skip "this kernel does not list a thread's children"
    start_live unstopped busy-parent 4000
    local parent
    parent=$(tid_named parent)
    sleep 2
    # A parent that is found asleep in fork is not stopped at all.
    stops_both() {
        traced -e trace=ptrace btsnap -p "$PID" -o busy.bt
        [[ $(grep -oP 'PTRACE_INTERRUPT, \K[0-9]+' strace.log | head -2 | xargs) == "$PID $parent" ]]
    }
    stops_both || stops_both
    assert_wait_ended_by 5900
    to_json <busy.bt >snap.json
    holds '.threads[] | select(.tid == '"$PID"') | .state == "sleeping" and .syscall == "epoll_wait"'
}

@test "a timed wait is never stopped for a register, which the stack gives instead" {
    start_asleep unstopped frames
    local before
    before=$(switch_counts)
    snap
    assert_equal "$(switch_counts)" "$before"
    holds '.threads[] | .end == "complete"'
    holds 'named("array") | [.frames[:3][].function] == ["epoll_wait", "wait_with_array", "in_array"]'
}

@test "stacks that share one mapping are each copied, and walked after the pause" {
    start_asleep unstopped merged
    snap
    holds '[named("epoll") | select(.end == "complete" and calls("in_epoll"))] | length == 8'
    # A thread's record has this field only if its stack was found, which puts off its walk.
    assert_equal "$(btsnap -p "$PID" | grep -ao stack_top | wc -l)" 9
}

@test "with no syscall files, as in gVisor, idle threads are not running and waits still expire" {
    without_calls() { traced -e trace=/^faccessat -e inject=/^faccessat:error=ENOENT btsnap -p "$PID" "$@"; }
    start_asleep unstopped merged
    without_calls | to_json >snap.json
    holds '.threads[] | .state == "sleeping" and .end == "complete" and .note == null'
    without_calls --running -n 5 | to_json >snap.json
    holds '.threads == []'
    stop_target "$PID"

    # Both end once a wait has expired after the cue.
    start_live calls epoll timeout=500
    without_calls -r 200 -o samples.bt 3>&- &
    wait_until test -s samples.bt
    finish_target
    wait $!
    assert_line --regexp '^failed 0, .* early 0$'
}
