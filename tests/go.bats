#!/usr/bin/env bats
# Go: goroutines against the runtime's own dump, stack switches, panics, and tasks in general.

load helpers/common
load helpers/arch
load helpers/go

CHECK=$ROOT/tests/helpers/go.py

# build RELEASE NAME [FLAG...]
build() {
    [[ -x $(go_command "$1") ]] || skip "Go $1 is not installed: run make test-deps"
    build_go "$@"
}

# start COMMAND...: SIGQUIT then makes it print every frame of every goroutine.
start() {
    GOTRACEBACK=${GOTRACEBACK:-system} start_target "$@"
}

# settled: the same goroutines have the same stacks in two snapshots in a row, and none runs.
settled() {
    local last=${STACKS:-}
    STACKS=$(btstack "$PID" -f json | jq -c '[.tasks[] | [.id, .state, .frames[].pc]]')
    [[ $STACKS == "$last" && $STACKS != *'"runn'* ]]
}

quit() {
    kill -QUIT "$PID"
    wait "$PID" || true
}

# assert_waits JSON: each goroutine waits for the object whose address the program printed.
assert_waits() {
    assert_equal "$(jq -r '.tasks[] | .waits_for as $wait | select($wait) |
        if $wait.kind == "select" then "select \($wait.type | splits(", "))"
        else .frames[].function | select(test("^main.[a-zA-Z]+(er)$")) |
            "\(.) \($wait.kind) \($wait.address) \($wait.type)" end' "$1" | sort)" \
        "$(grep -E '^(main\.[a-zA-Z]+ [a-z-]+ 0x|select chan)' target.out | sort)"
}

check_parked() {
    build "$1" parked -ldflags="-s -w ${LINK:-}" "${@:2}"
    start ./parked
    wait_until settled
    btstack "$PID" --vars --save saved.bt -f json >live.json
    quit
    to_json <saved.bt >saved.json
    for json in live.json saved.json; do
        python3 "$CHECK" dump target.out "$json"
        assert_waits "$json"
        assert_equal "$(jq -c '[.threads[].end] | unique' "$json")" '["complete"]'
        assert_equal "$(jq -c '[.tasks[].labels // empty | length, from_entries.request]' "$json")" \
            '[12,"hidden-42"]'
    done
    # The runtime's own goroutines are those with no frame of the program.
    assert_equal "$(jq -c '[.tasks[] | (.internal == true) == all(.frames[]; .function | test("^main") | not)] |
        unique' live.json)" '[true]'
}

@test "Go 1.19, stripped: goroutines equal the runtime's dump, live and saved" { check_parked 1.19; }
@test "Go 1.21, stripped: goroutines equal the runtime's dump, live and saved" { check_parked 1.21; }
@test "Go 1.26, stripped: goroutines equal the runtime's dump, live and saved" { check_parked 1.26; }

@test "Go 1.24, position-independent: by Go's linker" {
    check_parked 1.24 -buildmode=pie
}

@test "Go 1.24, position-independent: by lld, which leaves the file's pointers zero" {
    require ld.lld
    LINK='-linkmode=external -extldflags=-fuse-ld=lld' check_parked 1.24 -buildmode=pie
}

@test "Go: a core's goroutines equal the dump, and its threads cross their signal handlers" {
    build 1.26 parked
    allow_cores
    GOTRACEBACK=crash start ./parked
    wait_until settled
    dump_kernel_core "$PID"
    btstack "$CORE" -f json >core.json
    python3 "$CHECK" dump target.out core.json
    assert_waits core.json
    assert_equal "$(jq -c '[.threads[].end] | unique' core.json)" '["complete"]'
    run jq -r '.threads[] | [.frames[].function] | join(" ")' core.json
    assert_line --regexp 'runtime.sigtramp .* syscall.Read main.systemCaller .*runtime.goexit$'
}

# emulated_core NAME: sets up core.json.
emulated_core() {
    use_architecture aarch64
    [[ -x $(go_command 1.26) ]] || skip "Go 1.26 is not installed: run make test-deps"
    build_go_aarch64 "$1"
    allow_guest_cores
    GOTRACEBACK=crash start "${EMULATOR[@]}" "./$1"
    wait_until all_asleep "$PID"
    kill -ABRT "$PID"
    collect_guest_core "$PID"
    btstack -c "$CORE" -e "$1" --sysroot "$SYSROOT" -f json >core.json
}

@test "Go on AArch64: a core's goroutines equal the dump" {
    emulated_core parked
    python3 "$CHECK" dump target.out core.json
    assert_waits core.json
    assert_equal "$(jq -c '[.threads[].end] | unique' core.json)" '["complete"]'
}

# assert_callbacks JSON: the threads and their goroutines have Go's and C's frames in call order.
assert_callbacks() {
    local list
    for list in threads tasks; do
        jq -r --arg list "$list" '.[$list][] | [(.frames[].function // empty |
            select(test("^(c_|main.(goBlock|nested)$)"))), .end] | select(length > 1) | join(" ")' "$1" >stacks
        assert_equal "$(sed 's/c_pause //' stacks | sort)" "\
main.goBlock c_calls_go c_thread complete
main.goBlock c_calls_go main.goBlock c_calls_go main.nested complete
main.goBlock c_calls_go main.goBlock c_calls_go main.nested complete" || return
    done
}

@test "Go: calls from C and to C, nested, and on a thread that C started" {
    for release in 1.19 1.26; do
        build "$release" callback
        start ./callback
        wait_until settled
        btsnap -p "$PID" | to_json >stacks.json
        assert_callbacks stacks.json
        stop_target "$PID"
    done
}

@test "Go on AArch64: calls from C and to C" {
    emulated_core callback
    assert_callbacks core.json
}

check_busy() {
    build "$1" busy
    start ./busy
    btsnap -p "$PID" --running -n "$2" -r 1000 2>/dev/null | to_json >samples.json
    stop_target "$PID"
    python3 "$CHECK" calls busy samples.json
    jq -r '.threads[] | [.frames[] | .function // .module] | join(" ")' samples.json >stacks
    grep -qE 'time\.now .*time\.Now main\.clock main\.worker' stacks
    grep -qE 'runtime\.systemstack .*main\.worker' stacks
    grep -qE 'c_spin .*main\.goMiddle .*c_outer .*main\.callC main\.worker' stacks
}

@test "Go 1.26: 99.5% of a busy program's samples are complete, and none is impossible" {
    check_busy 1.26 1500
}

@test "Go 1.19: 99.5% of a busy program's samples are complete, and none is impossible" {
    [[ -n ${BTKIT_SLOW_TESTS:-} ]] || skip "takes 5 s: set BTKIT_SLOW_TESTS=1"
    check_busy 1.19 1500
}

@test "tasks that keep changing are whole and possible, or else marked" {
    build 1.26 busy
    start ./busy
    btsnap -p "$PID" --tasks -n 40 -r 100 2>/dev/null | to_json >samples.json
    stop_target "$PID"
    assert_equal "$(jq -s '[.[] | select(.tasks | length > 3)] | length' samples.json)" 40
    assert_equal "$(jq '.tasks[] | select(.end == "changing" and .frames != [])' samples.json)" ""
    # The C frames of a call that was interrupted are on a thread, and leave a gap.
    jq -c '{threads: [.tasks[] | select(.end != "changing" and .end != "gap" and (.thread | not))]}' \
        samples.json >tasks.json
    python3 "$CHECK" calls busy tasks.json
}

@test "Go: sampling from the first instruction finds the runtime once it has started" {
    build 1.26 busy
    run btsnap -o samples.bt -r 200 --timeout 3 -- ./busy
    to_json <samples.bt >samples.json
    jq -r '.threads[] | [.frames[].function, .end] | join(" ")' samples.json >stacks
    grep -qE 'runtime\.asmcgocall .*main\.worker .*complete$' stacks
}

@test "Go: a panic's or a fatal error's message is the crash's cause" {
    ulimit -c 0
    for release in 1.19 1.26; do
        build "$release" crash -ldflags='-s -w'
        while IFS='|' read -r how expected; do
            rm -f crash.bt
            run btsnap -o crash.bt -- ./crash "$how"
            assert_equal "$how $(to_json <crash.bt | jq -c '.cause | [.kind, .address, .type, .message] - [null]')" \
                "$how $expected"
        done <<'END'
string|["panic","no quorum for string"]
error|["panic","disk full"]
number|["panic","main.code","-42"]
nested|["panic","first [recovered]\npanic: second"]
nil|["null-pointer","0x0","runtime error: invalid memory address or nil pointer dereference"]
wild|["bad-address","0x7654321000","fault"]
index|["panic","runtime error: index out of range [3] with length 1"]
unlock|["fatal-error","sync: unlock of unlocked mutex"]
deadlock|["fatal-error","all goroutines are asleep - deadlock!"]
overflow|["stack-overflow","stack overflow"]
END
    done
    GOTRACEBACK=crash run btstack -f json -o crash.json -- ./crash nil
    assert_equal "$(jq -c '[.cause.signal, .threads[0].frames[.cause.frame].function]' crash.json)" \
        '["SIGSEGV","main.follow"]'
}

@test "Go: a default snapshot holds no heap, and --drop-memory drops labels" {
    build 1.26 parked
    start ./parked
    btsnap -p "$PID" >default.bt
    run ! grep -aE 'PASSWORDPASSWORD|hidden-42' default.bt
    btsnap -p "$PID" --vars >values.bt
    grep -aq hidden-42 values.bt
    btunwind <values.bt | btruntime | btsym --drop-memory >dropped.bt
    run ! grep -a hidden-42 dropped.bt
    assert_equal "$(btrender -f json <dropped.bt | jq -c .tasks)" \
        "$(to_json <values.bt | jq -c '.tasks | del(.[].labels)')"
}

@test "Go: a stripped program that was deleted still has its names" {
    build 1.26 parked -ldflags='-s -w'
    start ./parked
    rm parked
    btsnap -p "$PID" >saved.bt
    stop_target "$PID"
    run jq -r '.tasks[] | [.frames[].function] | join(" ")' <(to_json <saved.bt 2>/dev/null)
    assert_line --regexp 'runtime.chansend1 main.sender runtime.goexit$'
}

@test "tasks: kept by default, but not in sampling or with -t" {
    build 1.26 parked
    start ./parked
    has_tasks() { btstack "$PID" -f json "$@" | jq -sc 'map(has("tasks"))'; }
    assert_equal "$(has_tasks)" '[true]'
    assert_equal "$(has_tasks --no-tasks)" '[false]'
    assert_equal "$(has_tasks -t "$PID")" '[false]'
    assert_equal "$(has_tasks -t "$PID" --tasks)" '[true]'
    assert_equal "$(has_tasks -n 2)" '[false,false]'
    assert_equal "$(has_tasks -n 2 --tasks)" '[true,true]'
    run -2 btsnap -p "$PID" --tasks --no-tasks
}

@test "tasks: 20,000 take under 500 bytes each, and are grouped, counted and selected" {
    build 1.26 parked
    start ./parked 20000 </dev/null
    wait_until settled
    btsnap -p "$PID" >many.bt
    assert [ "$(stat -c %s many.bt)" -lt $((20000 * 500)) ]
    btunwind <many.bt | btruntime | btsym >named.bt
    assert_equal "$(btrender -f json --group --match '^main.receiver$' <named.bt |
        jq -c '[.groups[] | .count, (.tasks | unique_by(.id) | length), .threads]')" '[5001,5001,[]]'
    assert_equal "$(cat named.bt named.bt named.bt | btrender -f json --group --match '^main.receiver$' |
        jq -c '[.groups[] | .count, (.tasks | length)]')" '[15003,5001]'
    run btrender -f folded --by-thread <named.bt
    assert_line --regexp '^goroutine;runtime.goexit;main.locker;.* 5001$'
    # One that is on a thread is counted once, with the thread.
    assert_equal "$(grep -c main.systemCaller <<<"$output")" 1
    assert_equal "$(btrender -f json --thread '^1$' <named.bt | jq -c '[.threads[].tid, .tasks[].id]')" '[1]'
}

is_listening() {
    btstack "$PID" -f json | jq -e 'any(.tasks[]?.frames[]; .function == "internal/poll.(*FD).Accept")' >/dev/null
}

# check_server COMMAND...
check_server() {
    require "$1"
    GOTRACEBACK=system start_background "$@"
    wait_until "${READY:-is_listening}"
    wait_until settled
    btsnap -p "$PID" >saved.bt
    quit
    to_json <saved.bt >saved.json
    python3 "$CHECK" common target.out saved.json
    assert_equal "$(jq -c '[.threads[].end] | unique' saved.json)" '["complete"]'
}

@test "rclone as Debian and conda-forge ship it" {
    for rclone in rclone "$BTKIT_TOOLS/go-programs/bin/rclone"; do
        check_server "$rclone" --config rclone.conf -v serve http --addr 127.0.0.1:0 .
    done
}

ETCD_OPTIONS=(--data-dir data --listen-client-urls unix://client:0 --advertise-client-urls unix://client:0
    --listen-peer-urls unix://peer:0 --initial-advertise-peer-urls unix://peer:0
    --initial-cluster default=unix://peer:0)

has_elected() { grep -q 'ready to serve' target.out; }

@test "etcd as Debian ships it" {
    READY=has_elected check_server "$BTKIT_TOOLS/etcd/usr/bin/etcd" "${ETCD_OPTIONS[@]}"
}

@test "a program from before Go 1.18 has its threads, and a message about its goroutines" {
    local etcd=$BTKIT_TOOLS/go-programs/bin/etcd
    require "$etcd"
    start_background "$etcd" "${ETCD_OPTIONS[@]}"
    wait_until has_elected
    run --separate-stderr btstack "$PID" -f json
    assert_equal "$(jq -c '[has("tasks"), any(.threads[]; .end == "complete")]' <<<"$output")" '[false,true]'
    # shellcheck disable=SC2154 # run sets it
    assert_regex "$stderr" 'cannot list goroutines in .*older than 1.18'
}
