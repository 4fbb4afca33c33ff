#!/usr/bin/env bats
# The owner of the mutex that a thread is blocked on.

load helpers/common

setup_file() {
    local build=(cc -D_GNU_SOURCE -O2 -pthread "$PROGRAMS/pthread/waits.c" -o)
    "${build[@]}" "$BATS_FILE_TMPDIR/waits"
    "${build[@]}" "$BATS_FILE_TMPDIR/waits-static" -static
}

start_waits() {
    start_target "$BATS_FILE_TMPDIR/${2:-waits}" "$1"
    wait_until all_asleep "$PID"
}

# From a stream, a sorted line "WAITER OWNER" for each thread that waits for a mutex.
owners() {
    to_json | jq -r --rawfile printed target.out '
        (($printed | [scan("([0-9]+) (.+)")]) + [.threads[] | select(.name) | ["\(.tid)", .name]]
         | map({key: .[0], value: .[1]}) | from_entries) as $names
        | .threads[] | select(.waits_for.kind == "mutex")
        | "\($names["\(.tid)"]) \($names[.waits_for.owner | tostring] // .waits_for.owner_name)"' | sort
}

assert_every_kind() {
    assert_equal "$(owners <"$1")" "$(printf '%s holder\n' adaptive checked normal priority \
        recursive robust shared signalled timed)"
}

@test "pthread: every kind of mutex shows its owner, in a second snapshot too" {
    start_waits kinds
    btsnap -p "$PID" -o first.bt
    assert_every_kind first.bt
    wait_until all_asleep "$PID"
    btsnap -p "$PID" -o second.bt
    assert_every_kind second.bt
}

@test "pthread: owners in a static program" {
    start_waits kinds waits-static
    btsnap -p "$PID" -o static.bt
    assert_every_kind static.bt
}

@test "pthread: owners from a core" {
    allow_cores
    start_waits kinds
    dump_kernel_core "$PID"
    btsnap -c "$CORE" -o core.bt
    assert_every_kind core.bt
}

@test "pthread: owners in another pid namespace" {
    unshare --user --map-root-user --pid --fork true || skip "namespaces are not allowed"
    start_target unshare --user --map-root-user --pid --kill-child "$BATS_FILE_TMPDIR/waits" kinds
    inner=$(pgrep -P "$PID")
    wait_until all_asleep "$inner"
    btsnap -p "$inner" -o inner.bt
    assert_every_kind inner.bt
}

@test "pthread: a futex that is no mutex has no owner, whatever lies beside it" {
    for program in waits waits-static; do
        start_waits impostors "$program"
        btsnap -p "$PID" -o impostors.bt
        assert_equal "$(to_json <impostors.bt | jq '[.threads[] | select(.syscall == "futex")] | length')" 5
        assert_equal "$(owners <impostors.bt)" ""
    done
}

@test "pthread: an owner that has ended is no listed thread, and one that shares memory is found" {
    start_waits absent
    run owners < <(btsnap -p "$PID")
    assert_line --regexp '^orphaned thread [0-9]+, which is not in the snapshot$'
    assert_equal "$(btsnap -p "$PID" | to_json | jq -c '.threads[] | select(.name == "mapped").waits_for
        | [.owner, .owner_pid]')" "[$PID,$PID]"
}

@test "pthread: a cycle of mutexes is a deadlock" {
    start_waits cycle
    btsnap -p "$PID" -o cycle.bt
    assert_equal "$(owners <cycle.bt)" $'first second\nsecond third\nthird first'
    run -3 to_text --fail-on deadlock <cycle.bt
    assert_output --regexp '[Dd]eadlock'
}

@test "pthread: a thread that locks a mutex twice is a deadlock" {
    start_waits self
    btsnap -p "$PID" -o self.bt
    assert_equal "$(owners <self.bt)" "twice twice"
    run -3 to_text --fail-on deadlock <self.bt
}

@test "pthread: mutexes that change hands all the time never look deadlocked" {
    start_target "$BATS_FILE_TMPDIR/waits" contention
    for _ in {1..60}; do
        btsnap -p "$PID"
    done >busy.bt
    stop_target "$PID"
    run -0 to_text --fail-on deadlock <busy.bt
    # No thread holds one mutex while it waits for the other.
    to_json <busy.bt | jq '[.threads[] | select(.waits_for.owner)] as $waiters
        | $waiters[] | .waits_for.owner | IN($waiters[].tid)' | sort -u >owner-waits
    assert_equal "$(<owner-waits)" false
}
