#!/usr/bin/env bats
# The target goes on as it was.
# shellcheck disable=SC2030,SC2031

load helpers/common
load helpers/live

setup_file() {
    [[ $(uname -m) == x86_64 ]] || skip "waits.c has x86-64 code"
    build_live waits shapes
}

assert_calls_returned_whole() {
    finish_target
    assert_line 'epoll 1'
    assert_line 'hidden-epoll 1'
    assert_line 'sigwait 1'
    assert_line 'timed-read 1'
    assert_line 'write 4194304'
    assert_line 'hidden-write 4194304'
    assert_line 'waitall 2'
}

@test "the test program notices a plain stop" {
    require eu-stack
    start_asleep waits blocked
    eu-stack -q -p "$PID" >/dev/null 2>&1 || true
    wait_until grep -qx 'epoll -1' target.out
    wait_until grep -qx 'write 65536' target.out
    wait_until grep -qx 'waitall 1' target.out
}

@test "no blocked call fails or is cut short, in any mode" {
    start_asleep waits blocked
    local mode
    for mode in '' --rolling --full '-n 20 -r 500'; do
        # shellcheck disable=SC2086
        btsnap -p "$PID" $mode >/dev/null
    done
    assert_calls_returned_whole
}

@test "a thread in such a call is not even woken, and has its whole stack" {
    start_asleep waits blocked
    local hidden before
    hidden=$(tid_named hidden-epoll)
    before=$(switch_counts | grep -v "/task/$hidden/")
    snap
    assert_equal "$(switch_counts | grep -v "/task/$hidden/")" "$before"
    holds '.simultaneous'
    holds '.threads[] | select(.name != "hidden-write") | .end == "complete"'
    holds 'named("epoll") | calls("in_epoll") and (.note | startswith("not stopped"))'
    holds 'named("write") | calls("in_write") and .syscall == "write"'
    holds 'named("waitall") | calls("in_whole_receive")'
}

@test "for a missing register a wait is stopped and resumed, but a transfer never is" {
    start_asleep waits blocked
    snap
    holds 'named("hidden-epoll") | calls("in_hidden_epoll") and .end == "complete"'
    holds 'named("hidden-write") | .end == "missing-register" and (.note | startswith("not stopped"))'
    assert_calls_returned_whole
}

@test "under sampling one wait is restarted once, and keeps its whole stack" {
    start_asleep waits blocked
    traced -e trace=ptrace btsnap -p "$PID" -n 1100 -r 5000 -o samples.bt 2>/dev/null
    # On a busy machine it may be stopped again on its way back into the call, which costs it nothing.
    assert_equal "$(grep -oP 'PTRACE_INTERRUPT, \K[0-9]+' strace.log | sort -u)" "$(tid_named hidden-epoll)"
    assert_equal "$(grep -c PTRACE_SETREGSET strace.log)" 1
    to_json <samples.bt >snap.json
    holds 'named("hidden-epoll").end == "complete"'
}

@test "a timed wait expires under sampling, though its stack keeps changing" {
    start_live waits timed 700
    timeout 60 btsnap -p "$PID" -r 200 >/dev/null
    run cat target.out
    assert_line 'expired 0'
}

@test "a thread that enters its call just as it is stopped sees no EINTR" {
    start_live waits flicker
    btsnap -p "$PID" -n 1500 -r 2000 >/dev/null 2>&1
    for _ in {1..30}; do
        btsnap -p "$PID" >/dev/null
    done
    assert_undisturbed
}

@test "the same holds for a 32-bit process" {
    require i686-linux-gnu-gcc
    i686-linux-gnu-gcc -O2 -g -D_GNU_SOURCE -static -pthread "$PROGRAMS/live/waits.c" -o waits32
    run ./waits32
    ((status == 2)) || skip "this kernel does not run i386 programs"
    start_target ./waits32 blocked
    wait_until all_asleep "$PID"
    snap
    holds '.arch == "i386" and all(.threads[]; .end == "complete")'
    holds 'named("waitall") | calls("in_whole_receive")'
    assert_calls_returned_whole

    start_target ./waits32 flicker
    btsnap -p "$PID" -n 1000 -r 2000 >/dev/null 2>&1
    assert_undisturbed
}

@test "a write that is busy moving data is not cut short" {
    local channel
    for channel in pipe socket; do
        start_live waits stream "$channel"
        for _ in {1..15}; do
            btsnap -p "$PID"
        done >samples.bt
        btsnap -p "$PID" -n 60 -r 200 >>samples.bt 2>/dev/null
        assert_undisturbed
        to_json <samples.bt >snap.json
        jq -es 'any(.[].threads[].frames[]?; .function == "stream_out")' snap.json
    done
}

@test "each signal that meets a pause is delivered once" {
    start_live waits signals
    btsnap -p "$PID" -n 300 -r 1000 >/dev/null 2>&1
    for _ in {1..20}; do
        btsnap -p "$PID" >/dev/null
    done
    assert_undisturbed
}

@test "btsnap is killed at each step of the pause, and no thread or signal is lost" {
    start_live waits signals
    local step
    for step in {1..16} {20..200..15}; do
        run traced -e trace=ptrace -e "inject=ptrace:signal=KILL:when=$step" \
            btsnap -p "$PID" -o killed.bt
        assert_failure 137
        assert_released
    done
    assert_undisturbed
}

@test "an output that is full, closed or out of space holds up no thread" {
    start_live shapes threads 300
    local target=$PID
    mkfifo unread
    exec 4<>unread
    start_background sh -c "exec btsnap -p $target --full >unread"
    wait_until grep -qs pipe_write "/proc/$PID/wchan"
    exec 4>&-
    PID=$target
    assert_released

    btsnap -p "$PID" | true || true
    assert_released
    run -1 sh -c "btsnap -p $PID >/dev/full"
    assert_output --partial 'No space left'
    assert_released
}

@test "a stopped process stays stopped, and can be continued" {
    start_asleep shapes threads 2
    kill -STOP "$PID"
    all_stopped() { (($(cat /proc/"$PID"/task/*/status | grep -c '^State:.T') == 3)); }
    wait_until all_stopped
    snap
    holds '.threads[] | .state == "stopped" and .end == "complete"'
    wait_until all_stopped
    snap --rolling
    wait_until all_stopped
    kill -CONT "$PID"
    finish_target
}

@test "Ctrl-Z suspends btsnap only after the pause" {
    start_asleep shapes threads 5
    local target=$PID snapper
    # Job control gives btsnap a process group in which the signal takes effect.
    start_background env ASAN_OPTIONS=detect_leaks=0 bash -c "set -m; strace -f -o strace.log \
        -e trace=ptrace -e inject=ptrace:delay_enter=1500000:when=8 btsnap -p $target -o z.bt & wait"
    wait_until in_state t "$target"
    snapper=$(pgrep -P "$(pgrep -P "$PID")")
    STARTED+=("$snapper")
    kill -TSTP "$snapper"
    wait_until grep -q 'stopped by SIGTSTP' strace.log
    PID=$target
    assert_released
    kill -CONT "$snapper"
    wait_until test -s z.bt
}

@test "a vfork parent costs a deadline, and runs on while btsnap's output is blocked" {
    start_asleep waits vfork
    wait_until in_state D
    local target=$PID child
    child=$(awk '{ print $2 }' target.out)
    snap
    holds 'named("vfork") | .state == "disk-sleep" and .note == "did not stop in time"'
    holds 'named("vfork") | calls("call_in_hidden_frame")'
    holds 'named("waits") | calls("main") and .end == "complete"'

    mkfifo unread
    exec 4<>unread
    sh -c "exec btsnap -p $target --full >unread" 3>&- 4>&- &
    STARTED+=($!)
    wait_until grep -qs pipe_write "/proc/$!/wchan"
    kill "$child"
    wait_until grep -q resumed target.out
}

@test "a thread that fails to stop in the middle of sampling runs on later" {
    start_asleep waits late-vfork
    btsnap -p "$PID" -r 99 -o samples.bt 2>/dev/null 3>&- &
    local sampler=$!
    STARTED+=("$sampler")
    wait_until test -s samples.bt
    kill -USR1 "$PID"
    wait_until grep -q 'did not stop in time' samples.bt
    wait_until grep -q '^ready [0-9]' target.out
    kill "$(awk 'NF == 2 { print $2 }' target.out)"
    wait_until grep -q resumed target.out
    kill -TERM "$sampler"
    wait "$sampler"
    btunwind samples.bt >/dev/null
}

@test "a frozen process costs a deadline, and runs on once thawed" {
    require_root
    local folder=/sys/fs/cgroup/freezer/btkit-test-$$
    mkdir "$folder" 2>/dev/null || skip "there is no writable version 1 freezer"
    FREEZER=$folder
    start_asleep waits blocked
    echo "$PID" >"$FREEZER/cgroup.procs"
    echo FROZEN >"$FREEZER/freezer.state"
    wait_until grep -q FROZEN "$FREEZER/freezer.state"
    timeout 60 btsnap -p "$PID" | to_json >snap.json
    holds '.threads[] | .state == "disk-sleep"'
    holds 'named("epoll") | calls("in_epoll") and .end == "complete"'
    holds 'named("hidden-epoll").note == "did not stop in time"'
    assert_released
    echo THAWED >"$FREEZER/freezer.state"
    kill -USR1 "$PID"
    wait_until grep -q '^hidden-epoll' target.out
}

@test "--rolling holds one thread at a time, and says so" {
    start_asleep shapes threads 5
    traced -e trace=ptrace btsnap -p "$PID" --rolling -o rolling.bt
    run awk '/PTRACE_SEIZE/ { seized++; if (++held > most) most = held } /PTRACE_DETACH/ { held-- }
        END { print seized, most }' strace.log
    assert_output '5 1'
    to_json <rolling.bt >snap.json
    holds '.simultaneous == false and all(.threads[]; .end == "complete")'
}
