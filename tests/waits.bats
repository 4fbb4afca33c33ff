#!/usr/bin/env bats
# What each thread waits for, in the kernel and in glibc; deadlocks; chains.
# shellcheck disable=SC2016 # The quoted text is for other shells, and for make.

load helpers/common
load helpers/waits

setup_file() {
    local build=(c++ -O2 -w -pthread "$PROGRAMS/waits/glibc.cc" -o)
    "${build[@]}" "$BATS_FILE_TMPDIR/glibc"
    "${build[@]}" "$BATS_FILE_TMPDIR/glibc-static" -static
}

# Of JSON on standard input: the fields that differ from what the scene says of itself.
mistakes() {
    jq -c --slurpfile expected <(sed -n 's/^expect //p' target.out) '
        .threads as $threads | $expected[] | .tid as $tid
        | (($threads[] | select(.tid == $tid).waits_for) // {}) as $found
        | .wait | to_entries[] | select($found[.key] != .value) | {expected: ., $found}'
}

# assert_scene COUNT: its waits are as it says, live and from a stream after its end.
assert_scene() {
    assert_equal "$(grep -c '^expect' target.out)" "$1"
    btstack -f json "$PID" >live.json
    assert_equal "$(mistakes <live.json)" ""
    wait_until is_quiet "$PID"
    btsnap -p "$PID" -o saved.bt
    teardown
    to_json <saved.bt >saved.json
    assert_equal "$(mistakes <saved.json)" ""
    assert_equal "$(jq -c '[.pid, .deadlocks]' live.json saved.json)" "[$PID,null]"$'\n'"[$PID,null]"
}

@test "waits: sockets show both ends, their queues, and the process at the other end" {
    start_scene sockets
    assert_scene 8
}

@test "waits: IPv6, and an IPv4 client of an IPv6 server" {
    grep -qs '^0*1 ' /proc/net/if_inet6 || skip "the loopback interface has no IPv6 address"
    start_scene ipv6
    assert_scene 2
}

@test "waits: sockets in another network namespace" {
    ((EUID == 0)) && unshare --net true || skip "namespaces are not allowed"
    require ip
    start_quiet unshare --net sh -c 'ip link set lo up && exec python3 "$0" sockets' \
        "$PROGRAMS/waits/scenes.py"
    assert_scene 8
}

@test "waits: pipes show their other ends, and files their paths" {
    start_scene pipes
    assert_scene 5
}

@test "waits: a process's own pipe is sought only in its descendants, after a stop too" {
    require strace
    start_scene own_pipes
    kill -STOP "$PID"
    wait_until grep -q '^State:.T' "/proc/$PID/status"
    kill -CONT "$PID"
    wait_until is_quiet "$PID"
    ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e trace=openat btsnap -p "$PID" -o traced.bt
    assert grep -q "\"/proc/$(pgrep -P "$PID")/fd\"" calls
    refute grep -q "\"/proc/$$/fd\"" calls
    assert_scene 2
}

@test "waits: a pipe whose ends were both inherited shows the parent that can write" {
    for way in fork exec; do
        start_scene inherited_pipe "$way"
        assert_equal "$(grep -c '^expect' target.out)" 1
        assert_equal "$(btstack -f json "$(pgrep -P "$PID")" | mistakes)" ""
        teardown
    done
}

@test "waits: select, poll and epoll get a summary" {
    start_scene polls
    assert_scene 4
}

@test "waits: the holder of an flock, a POSIX lock and an open-file lock" {
    start_scene locks
    assert_scene 5
}

@test "waits: the children in wait4 and waitid" {
    start_scene children
    assert_scene 5
}

@test "waits: a child in another pid namespace has the id that btsnap sees" {
    unshare --user --map-root-user --pid --fork true || skip "namespaces are not allowed"
    start_quiet unshare --user --map-root-user --pid --kill-child \
        python3 "$PROGRAMS/waits/scenes.py" unread_output
    mapfile -t tree < <(tree_of "$PID")
    assert_equal "$(btstack -f json "${tree[1]},${tree[2]}" | deadlocks | uniq)" "[${tree[1]},${tree[2]}]"
}

glibc_waits() {
    jq -r '.threads[] | select(.waits_for) | .waits_for as $wait
        | [.name, $wait.kind, $wait.name, $wait.owner_name, ($wait.timed // empty | "timed")]
        | map(. // "-") | join(" ")'
}

GLIBC_WAITS='mutex mutex server::state+0x28 holder
reader rwlock server::written holder
writer rwlock server::written holder
timed-writer rwlock server::written holder timed
after-reader rwlock server::being_read 1 reader
joiner thread - holder
once once server::once once-runner
static static-init settings()::value constructor'

@test "waits: joins, read-write locks, pthread_once and static initializers, by name" {
    for program in glibc glibc-static; do
        start_quiet "$BATS_FILE_TMPDIR/$program" kinds
        assert_equal "$(btstack -f json "$PID" | glibc_waits)" "$GLIBC_WAITS"
        wait_until is_quiet "$PID"
        assert_equal "$(btsnap -p "$PID" | to_json | glibc_waits)" "$GLIBC_WAITS"
    done
}

@test "waits: the same from a core" {
    allow_cores
    start_quiet "$BATS_FILE_TMPDIR/glibc" kinds
    # A core has no thread names.
    select='[.threads[] | select(.waits_for) | {tid, waits_for} | del(.waits_for.owner_name)] | sort'
    btstack -f json "$PID" >live.json
    assert_equal "$(glibc_waits <live.json)" "$GLIBC_WAITS"
    wait_until is_quiet "$PID"
    dump_kernel_core "$PID"
    assert_equal "$(btstack -f json "$CORE" | jq "$select")" "$(jq "$select" live.json)"
}

@test "waits: a call that an earlier stop turned into restart_syscall keeps its name" {
    start_quiet "$BATS_FILE_TMPDIR/glibc" sleepers
    kill -STOP "$PID"
    wait_until grep -q '^State:.T' "/proc/$PID/status"
    kill -CONT "$PID"
    wait_until is_quiet "$PID"
    run -0 jq -r '.threads[1:][] | "\(.name) \(.syscall)"' < <(btstack -f json "$PID")
    assert_output $'futex futex\npoll poll\nclock_nanosleep clock_nanosleep'
}

@test "waits: processor time and wchan are the kernel's" {
    start_quiet "$BATS_FILE_TMPDIR/glibc" kinds
    for task in /proc/"$PID"/task/*; do
        echo "${task##*/} $(cut -d' ' -f1 "$task/schedstat") $(<"$task/wchan")"
    done | sort >kernel
    run -0 jq -r '.threads[] | "\(.tid) \(.cpu_ns // 0) \(.wchan // 0)"' < <(btsnap -p "$PID" | to_json)
    assert_equal "$(sort <<<"$output")" "$(<kernel)"
}

@test "waits: a command line is kept only with --args, and goes with --drop-memory" {
    start_quiet bash -c 'echo ready; exec -a "title: sesame" sleep 1000 2000'
    btsnap -p "$PID" -o plain.bt
    run -1 grep -c sesame plain.bt
    btsnap --args -p "$PID" -o args.bt
    assert_equal "$(to_json <args.bt | jq -r .command_line)" "title: sesame 1000 2000"
    btunwind <args.bt | btsym --drop-memory >dropped.bt
    run -1 grep -c sesame dropped.bt
}

@test "waits: a core's command line is kept only with --args" {
    allow_cores
    start_quiet bash -c 'echo ready; exec -a "title: sesame" sleep 1000 2000'
    dump_kernel_core "$PID"
    run -1 grep -c sesame < <(btsnap -c "$CORE")
    assert_equal "$(btstack --args -f json "$CORE" | jq -r .command_line)" "title: sesame 1000 2000"
}

@test "waits: --drop-memory drops paths and peers, and keeps who waits for whom" {
    for scene in sockets polls locks; do
        start_scene "$scene"
        btsnap -p "$PID" | btunwind | btruntime | btsym >whole.bt
        btsym --drop-memory <whole.bt >dropped.bt
        grep -qE '127\.0\.0\.1|/inherited' whole.bt
        run -1 grep -cE '127\.0\.0\.1|/inherited|named\.sock' dropped.bt
        assert_equal "$(btrender -f json <dropped.bt | jq -c '[.threads[].waits_for]')" \
            "$(btrender -f json <whole.bt | jq -c '[.threads[].waits_for | del(.path, .local, .peer, .summary)]')"
    done
}

# assert_deadlock TID TID: both processes list it, live and from a stream.
assert_deadlock() {
    local cycle
    cycle=$(jq -nc "[$1, $2] | sort")
    btstack -f json --children "$PID" >live.json
    assert_equal "$(deadlocks <live.json)" "$cycle"$'\n'"$cycle"
    wait_until is_quiet "$PID"
    btsnap -p "$PID" --children -o saved.bt
    run -3 to_text --fail-on deadlock <saved.bt
    assert_line 'Deadlock of 2 threads across processes'
    assert_equal "$(btunwind <saved.bt | btruntime | btrender -f json --group | deadlocks)" "$cycle"
}

@test "deadlock: a parent waits for a child whose output it never reads" {
    start_scene unread_output
    child=$(pgrep -P "$PID")
    assert_deadlock "$PID" "$child"

    # Neither half proves it, nor do two halves that were taken apart.
    assert_no_deadlock "$PID"
    { btsnap -p "$PID" && btsnap -p "$child"; } >apart.bt
    run -0 to_text --fail-on deadlock <apart.bt
}

@test "deadlock: a command that times out" {
    printf '%s\n' 'exec 8>a 9>b; flock 8; flock a true; :' >script
    # A loaded machine may need longer to get as far as the second flock.
    for limit in 0.3 3 30; do
        run -124 btstack -f json -o out.json --timeout "$limit" -- sh script
        [[ -z $(deadlocks <out.json) ]] || break
    done
    cycle=$(jq -sc '[.[].pid] | sort' out.json)
    assert_equal "$(deadlocks <out.json)" "$cycle"$'\n'"$cycle"
}

@test "deadlock: none if a timer, another thread or an outside process could end the wait" {
    for way in alarm thread outsider; do
        start_scene unread_output "$way"
        child=$(sed -n 's/^ready //p' target.out)
        assert_equal "$(btstack -f json "$PID,$child" | jq -r '.threads[0].waits_for.kind')" $'child\npipe'
        assert_no_deadlock "$PID,$child"
    done
}

@test "deadlock: two file locks" {
    start_scene two_locks
    assert_deadlock "$PID" "$(pgrep -P "$PID")"
}

# start_crossed_flocks OPTION...: two flock(1)s hold a lock each, while their children want the other.
start_crossed_flocks() {
    mkfifo one two
    start_target sh -c '
        flock a sh -c "echo >one; cat two; echo ready; exec flock $* b true" &
        flock b sh -c "cat one; echo >two; exec flock $* a true" & wait' sh "$@"
    wait_until is_quiet "$PID"
}

@test "deadlock: file locks that parents share with their children" {
    start_crossed_flocks
    run -3 btstack --fail-on deadlock --children "$PID"
    assert_output --partial "waits for a lock on $PWD/a, held by process"
}

@test "deadlock: none between file locks that have a time limit" {
    start_crossed_flocks -w 1000
    assert_no_deadlock --children "$PID"
    assert_output --partial "waits for a lock on $PWD/a, held by process"
}

@test "deadlock: a mutex and a pipe" {
    start_quiet "$BATS_FILE_TMPDIR/glibc" mutex-and-pipe
    btstack -f json "$PID" >live.json
    assert_equal "$(deadlocks <live.json)" "$(jq -c '[.threads[1:][].tid] | sort' live.json)"
    # The threads that are left out could write.
    assert_no_deadlock -t "$(jq '.threads[1].tid' live.json)" "$PID"
}

@test "deadlock: mutexes in shared memory, unless one is taken with a time limit" {
    start_quiet "$BATS_FILE_TMPDIR/glibc" shared
    child=$(pgrep -P "$PID")
    assert_equal "$(btstack -f json "$PID" | jq -c '.threads[0].waits_for | [.kind, .owner, .owner_pid]')" \
        "[\"mutex\",$child,$child]"
    wait_until is_quiet "$PID"
    assert_deadlock "$PID" "$child"
    start_quiet "$BATS_FILE_TMPDIR/glibc" shared-timed
    assert_no_deadlock --children "$PID"
}

@test "deadlock: mutexes shared inside a pid namespace" {
    unshare --user --map-root-user --pid --fork true || skip "namespaces are not allowed"
    start_quiet unshare --user --map-root-user --pid --kill-child "$BATS_FILE_TMPDIR/glibc" shared
    mapfile -t tree < <(tree_of "$PID")
    assert_deadlock "${tree[1]}" "${tree[2]}"
}

@test "chains: a pipeline is followed to its root" {
    start_quiet bash -c 'echo ready; sleep 1000 | cat | sort'
    run -0 btstack --children "$PID"
    assert_regex "$(head -25 <<<"$output" | tr -s ' \n' ' ')" \
        '"sort" reads from a pipe, [a-z ]+ [0-9]+ "cat", which reads from a pipe, [a-z ]+ [0-9]+ "sleep", which sleeps in clock_nanosleep'
}

@test "chains: processes whose titles differ only in a number share a line" {
    start_quiet bash -c 'for port in {1..12}; do (exec -a "db: client($port) UPDATE waiting" sleep 1000) & done
        echo ready; wait'
    run -0 btstack --args --children "$PID"
    assert_line --regexp 'and 6 more "sleep"  db: client\([0-9]+\) UPDATE waiting 1000, and the like$'
    # Their stack is headed by it too.
    assert_line --regexp '^  db: client\([0-9]+\) UPDATE waiting 1000, and the like$'
}
