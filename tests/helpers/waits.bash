# For tests of waits, which start trees of processes.

# tree_of PID: it and its descendants.
tree_of() {
    local child children list
    echo "$1"
    for list in /proc/"$1"/task/*/children; do
        children=()
        read -ra children 2>/dev/null <"$list" || true
        for child in "${children[@]}"; do
            tree_of "$child"
        done
    done
}

teardown() {
    local root tree
    for root in "${STARTED[@]}"; do
        # Stopped first, so that it starts no more.
        kill -STOP "$root" 2>/dev/null || true
        mapfile -t tree < <(tree_of "$root")
        kill -KILL "${tree[@]}" 2>/dev/null || true
    done
    common_teardown
}

schedules_of_tree() {
    local pid
    for pid in $(tree_of "$1"); do
        ! grep -qs '^State:.[RD]' /proc/"$pid"/task/*/status || return
        cat /proc/"$pid"/task/*/schedstat
    done
}

# is_quiet PID: no thread in its tree runs, or ran while this looked. A Python thread that waits
# for the GIL sleeps too, so one look is not enough.
is_quiet() {
    local first second
    first=$(schedules_of_tree "$1") && sleep 0.02 && second=$(schedules_of_tree "$1") &&
        [[ $first == "$second" ]]
}

start_quiet() {
    start_target "$@"
    wait_until is_quiet "$PID"
}

start_scene() {
    start_quiet python3 "$PROGRAMS/waits/scenes.py" "$@"
}

# Of JSON on standard input: each deadlock as its sorted threads, once for each process that lists it.
deadlocks() {
    jq -c '.deadlocks[]? | select(.certain) | .threads | sort'
}

# assert_no_deadlock OPTION...
assert_no_deadlock() {
    wait_until is_quiet "$PID"
    run -0 btstack --fail-on deadlock "$@"
    refute_output --partial Deadlock
}
