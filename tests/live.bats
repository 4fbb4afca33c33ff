#!/usr/bin/env bats
# btsnap -p on processes of every shape, and its refusals.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers/common
load helpers/live

setup_file() {
    build_live shapes
}

# refuses PATTERN COMMAND...: one line, exit 1, and no output.
refuses() {
    run -1 --separate-stderr "${@:2}"
    assert_output ''
    # shellcheck disable=SC2154
    output=$stderr
    assert_output --regexp "^btsnap: [^"$'\n'"]*$1[^"$'\n'"]*\$"
}

@test "ids, names, states and calls are those that /proc gives" {
    start_asleep shapes threads 3
    snap
    holds ".pid == $PID and .command == \"shapes\" and .simultaneous"
    holds '.threads[] | .state == "sleeping" and .end == "complete"'
    holds 'named("parked") | .syscall == "pause" and calls("park")'
    holds 'named("shapes") | .syscall == "rt_sigtimedwait" and calls("main")'
    assert_equal "$(jq '.threads[].tid' snap.json | sort)" "$(cd "/proc/$PID/task" && printf '%s\n' * | sort)"
}

@test "-t takes one thread and leaves the others alone" {
    start_asleep shapes threads 3
    local tid before
    tid=$(tid_named parked | head -n 1)
    before=$(switch_counts | grep -v "/task/$tid/")
    snap -t "$tid"
    holds "[.threads[].tid] == [$tid]"
    assert_equal "$(switch_counts | grep -v "/task/$tid/")" "$before"
    refuses "thread $$: it is not in process $PID" btsnap -p "$PID" -t $$
}

@test "a thread's id stands for its process" {
    start_asleep shapes threads 1
    btsnap -p "$(tid_named parked),$PID" | to_json >snap.json
    assert_equal "$(jq .pid snap.json)" "$PID"
}

@test "-p A,B takes both, and one that is missing costs the other nothing" {
    start_asleep shapes threads 1
    local first=$PID
    start_asleep shapes threads 2
    assert_equal "$(btsnap -p "$first,$PID" | to_json | jq -c '[.pid, (.threads | length)]')" \
        "[$first,2]"$'\n'"[$PID,3]"
    run -1 btsnap -p "2147483647,$PID" -o both.bt
    assert_output --partial 'no such process'
    assert_equal "$(to_json <both.bt | jq .pid)" "$PID"
}

@test "--children takes the whole tree, parents first" {
    start_asleep shapes tree 3
    snap --children
    run jq -s '. as $all | length, ([range(1; length) | $all[.].parent_pid == $all[. - 1].pid] | all)' snap.json
    assert_output $'4\ntrue'
}

@test "--full keeps the heap, which is otherwise left out" {
    start_asleep shapes secrets /dev/zero
    btsnap -p "$PID" -o small.bt
    btsnap -p "$PID" --full -o full.bt
    run -1 grep -q "heap-$PID" small.bt
    grep -q "heap-$PID" full.bt
    grep -q "mapped-$PID" full.bt
}

@test "a device's mapping is left unread, even with --full" {
    require_root
    unshare --mount true || skip "mount namespaces are not allowed"
    start_target unshare --mount sh -c \
        'mount -t tmpfs none /dev && truncate -s 4096 /dev/card && exec "$0" secrets /dev/card' \
        "$BATS_FILE_TMPDIR/shapes"
    btsnap -p "$PID" --full -o full.bt
    grep -q "heap-$PID" full.bt
    run -1 grep -q "mapped-$PID" full.bt
}

@test "threads that start and exit all the time" {
    start_live shapes churn
    for _ in {1..40}; do
        btsnap -p "$PID"
        btsnap -p "$PID" --rolling
    done | to_json >snap.json
    holds '[named("spawner") | select(calls("spawn_for_ever") and .end == "complete")] | length == 2'
    holds '[.threads[].tid] | length == (unique | length)'
    assert_released
}

@test "a thread that is born during the attach is in the snapshot" {
    start_live shapes relay
    for _ in {1..60}; do
        btsnap -p "$PID"
    done | to_json >snap.json
    holds '(.simultaneous | not) or (.threads | length) > 21'
    jq -es 'any(.simultaneous)' snap.json
}

@test "a process that keeps calling exec gives stacks of one program" {
    start_live shapes exec
    snap_some() {
        for _ in {1..40}; do
            timeout 60 btsnap -p "$PID"
        done | to_json >>snap.json
        has_parked_thread
    }
    wait_until snap_some
    assert_parked_or_starting
    kill -0 "$PID"
}

@test "a process that exits during the capture gives a snapshot or one line" {
    local delay
    for delay in {500..8000..250}; do
        start_background "$BATS_FILE_TMPDIR/shapes" brief "$delay"
        run timeout 60 btsnap -p "$PID" -o brief.bt
        if ((status == 0)); then
            btunwind brief.bt >/dev/null
        else
            assert_failure 1
            assert_output --regexp "^btsnap: cannot attach to process $PID: (it has exited|no such process)$"
        fi
        wait "$PID"
    done
    STARTED=()
}

@test "a process whose main thread has exited" {
    start_asleep shapes leaderless
    wait_until in_state Z
    snap
    holds '.simultaneous and (.threads | length) == 1'
    holds 'named("parked") | calls("park") and .end == "complete"'
}

@test "10,000 threads, with few file descriptors" {
    (($(ulimit -u | sed s/unlimited/99999/) > 12000)) || skip "the limit on threads is too low"
    start_live shapes threads 10000
    (ulimit -n 512 && btsnap -p "$PID" -o many.bt)
    run jq -c '[.simultaneous, ([.threads[] | select(.end == "complete")] | length)]' \
        <(btunwind many.bt | btrender -f json 2>/dev/null)
    assert_output '[true,10001]'
}

@test "as many mappings as the kernel allows" {
    local count
    count=$(($(</proc/sys/vm/max_map_count) - 200))
    count=$((count < 100000 ? count : 100000))
    start_asleep shapes mappings "$count"
    (($(wc -l <"/proc/$PID/maps") >= count))
    snap
    holds 'named("parked") | calls("park") and .end == "complete"'
}

@test "another mount and pid namespace, with another file at the same path outside" {
    require_root
    unshare --mount-proc --pid --fork true || skip "namespaces are not allowed"
    mkdir inside
    build_plugin original.so
    build_plugin inside/plugin.so -DINNER=plugin_impostor
    start_target unshare --mount-proc --pid --fork --kill-child sh -c \
        'mount -t tmpfs none inside && cp original.so inside/plugin.so && exec "$0" plugin "$PWD/inside/plugin.so"' \
        "$BATS_FILE_TMPDIR/shapes"
    PID=$(pgrep -P "$PID")
    wait_until all_asleep "$PID"
    snap
    holds 'named("plugin") | any(.frames[]; .function == "plugin_original" and .line)'
    holds "named(\"plugin\").tid == $(tid_named plugin)"
}

@test "a library that was replaced, and an executable that was deleted" {
    build_plugin plugin.so
    cp "$BATS_FILE_TMPDIR/shapes" .
    start_target ./shapes plugin ./plugin.so
    wait_until all_asleep "$PID"
    rm shapes plugin.so
    build_plugin plugin.so -DINNER=plugin_impostor
    snap
    holds 'named("plugin") | calls("plugin_original") and .end == "complete"'
    holds 'named("shapes") | calls("main") and .end == "complete"'
}

@test "without root, a replaced library is unwound from memory and named from its dynamic symbols" {
    become_testable_as_nobody
    [[ $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [123] ]] || skip "Yama forbids it"
    build_plugin plugin.so
    start_target "${AS_NOBODY[@]}" ./shapes plugin ./plugin.so
    wait_until all_asleep "$PID"
    rm plugin.so
    build_plugin plugin.so -DINNER=plugin_impostor
    "${AS_NOBODY[@]}" ./btsnap -p "$PID" -o replaced.bt
    stop_target "$PID"
    to_json <replaced.bt >snap.json || (($? == 3))
    holds 'named("plugin") | calls("plugin_original") and calls("plugin_wait") and .end == "complete"'
}

@test "a library that was loaded from a memfd" {
    build_plugin plugin.so
    start_asleep shapes memfd-plugin plugin.so
    rm plugin.so
    snap
    holds 'named("plugin") | calls("plugin_original") and .end == "complete"'
}

@test "paths and names with spaces, newlines and parentheses" {
    local folder=$'two  words\nand (deleted) more' name=$'a) R 1 (\nb'
    mkdir "$folder"
    build_plugin "$folder/plugin.so"
    cp "$BATS_FILE_TMPDIR/shapes" "$folder/$name"
    start_target "./$folder/$name" plugin "./$folder/plugin.so"
    wait_until all_asleep "$PID"
    snap
    holds '.command | startswith("a) R 1 (")'
    holds 'named("plugin") | any(.frames[]; .function == "plugin_original" and .line)'
    holds '.threads[0] | .state == "sleeping" and calls("main")'
}

@test "no such process, and one that has exited" {
    refuses 'process 2147483647: no such process' btsnap -p 2147483647
    start_live shapes zombie
    wait_until pgrep -r Z -P "$PID"
    refuses 'it has exited' btsnap -p "$(pgrep -P "$PID")"
}

@test "a kernel thread" {
    [[ $(cat /proc/2/comm 2>/dev/null) == kthreadd ]] || skip "no kernel thread is visible"
    refuses 'it is a kernel thread' btsnap -p 2
}

@test "a refusal names the other tracer" {
    start_target strace -f -o /dev/null "$BATS_FILE_TMPDIR/shapes" threads 1
    local tracer=$PID
    PID=$(pgrep -P "$tracer")
    STARTED+=("$PID")
    refuses "already traced by strace \(pid $tracer\)" btsnap -p "$PID"
}

@test "a refusal names the other user, or the missing capability" {
    become_testable_as_nobody
    start_target ./shapes threads 1
    refuses 'another user \(uid 0\).*sudo' "${AS_NOBODY[@]}" ./btsnap -p "$PID"
    refuses 'has capabilities that btkit lacks.*--cap-add SYS_PTRACE' \
        setpriv --bounding-set=-sys_ptrace ./btsnap -p "$PID"
    refuses 'lacks CAP_DAC_READ_SEARCH' \
        "${AS_NOBODY[@]}" --inh-caps=+sys_ptrace --ambient-caps=+sys_ptrace ./btsnap -p "$PID"
    "${AS_NOBODY[@]}" --inh-caps=+sys_ptrace,+dac_read_search \
        --ambient-caps=+sys_ptrace,+dac_read_search ./btsnap -p "$PID" -o allowed.bt

    start_target "${AS_NOBODY[@]}" ./shapes undumpable
    refuses 'is not dumpable' "${AS_NOBODY[@]}" ./btsnap -p "$PID"
}
