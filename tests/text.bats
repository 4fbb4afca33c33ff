#!/usr/bin/env bats
# The text format: the answer comes first, and the rest is short.

load helpers/common

setup_file() {
    export JAM=$BATS_FILE_TMPDIR/jam
    g++ -O1 -g -pthread -o "$JAM" "$PROGRAMS/render/jam.cc"
}

start_jam() {
    mkfifo input
    exec 7<>input
    # shellcheck disable=SC2016
    start_target sh -c 'exec "$0" <input' "${1:-$JAM}"
    wait_until all_asleep "$PID"
}

titles() {
    grep -E '^(Thread [0-9]+ |[0-9]+ threads  )' | sed -E 's/^Thread [0-9]+ //'
}

@test "text: the chain of waits is first, then its root, its waiters, and the idle" {
    start_jam
    run -0 btstack "$PID"
    assert_line --index 1 --regexp '^6 threads wait for mutex .*held by thread [0-9]+ "refresher",$'
    assert_line --index 2 --regexp '^    which reads from a pipe'
    assert_line --regexp '^16 threads: [0-9]+ blocked, [0-9]+ asleep$'
    run titles <<<"$output"
    assert_line --index 0 '"refresher"  sleeping in read'
    assert_line --index 1 '6 threads  sleeping in futex'
    assert_line '8 threads  sleeping in pause'
    assert_equal "${#lines[@]}" 4
}

@test "text: --group keeps each group's state and wait, and its order" {
    start_jam
    btsnap -p "$PID" | btunwind | btruntime | btsym >jam.bt
    run -0 btrender --group jam.bt
    assert_output "$(btrender jam.bt)"
    assert_line --regexp '^  all wait for mutex .*"refresher"$'
}

@test "text: the application's frames are marked, and the rest is folded and tidied" {
    start_jam
    run -0 btstack "$PID" --thread client
    assert_line --regexp '^ +\.\.\. [0-9]+ frames of waiting'
    assert_line --regexp '^\* #[0-9]+ +void look_up<…>\(…\) +jam +/.*jam\.cc:[0-9]+$'
    refute_line --regexp '^\*.*libc\.so'
    run -0 btstack "$PID"
    refute_output --partial /../
    refute_output --partial 'note:'
}

@test "text: --all merges, folds and shortens nothing" {
    start_jam
    btstack "$PID" --save jam.bt --all >all
    assert_equal "$(grep -c '^Thread ' all)" 16
    assert_equal "$(grep -c '^. #' all)" "$(to_json <jam.bt | jq '[.threads[].frames[]] | length')"
    run -1 grep -F … all
}

@test "text: without DWARF, names are still shortened and no object file is a source" {
    strip --strip-debug --keep-file-symbols -o bare "$JAM"
    start_jam ./bare
    run -0 btstack "$PID"
    assert_line --partial 'void look_up<…>(…)'
    refute_line --regexp '\.o( |$)'
}

@test "text: lines of frames fit the terminal" {
    require script
    start_jam
    local width
    for width in 80 100; do
        script --quiet --return --command "stty cols $width; btstack $PID --color never" /dev/null </dev/null |
            tr -d '\r' >screen
        assert grep -q 'jam\.cc:[0-9]*$' screen
        assert [ "$(grep -E '^(. #| +\.\.\.)' screen | wc -L)" -le "$width" ]
    done
}

@test "text: over several snapshots, it says which threads did not move" {
    start_jam
    btsnap -p "$PID" -o first.bt
    echo >&7
    wait_until grep -q moved target.out
    wait_until all_asleep "$PID"
    btsnap -p "$PID" -o second.bt
    run -0 btstack first.bt second.bt
    assert_equal "$(grep -c '^Did not move between snapshots: .*"refresher".* and 11 more$' <<<"$output")" 1
    assert_line --regexp '^Thread [0-9]+ "refresher" .*  did not move$'
    refute_line --regexp "^Thread $PID .*did not move"

    run -0 btstack "$PID" -n 3 -r 100
    assert_line --index 0 "Process $PID \"jam\"  3 snapshots"
    assert_line '8 threads  sleeping in pause  seen 24 times (50.0%)  did not move'
}

@test "text: several processes open with their tree, and their equal stacks merge" {
    cp "$(command -v sleep)" nap
    start_background sh -c './nap 600 & ./nap 600 & ./nap 600 & wait'
    has_three_naps() { [[ $(pgrep -x -P "$PID" nap | wc -l) == 3 ]]; }
    wait_until has_three_naps
    local children child
    mapfile -t children < <(pgrep -P "$PID")
    STARTED+=("${children[@]}")
    for child in "${children[@]}"; do
        wait_until all_asleep "$child"
    done
    run -0 btstack "$PID" --children
    assert_line --index 0 --regexp '^4 processes  4 threads, '
    assert_line --index 1 "  $PID \"sh\""
    assert_line --index 2 --regexp '^    [0-9]+, [0-9]+, [0-9]+ "nap"$'
    assert_line '3 threads  sleeping in clock_nanosleep'
}

@test "text: a selection that matches nothing says so" {
    start_jam
    run -0 --separate-stderr btstack "$PID" --thread nobody
    assert_equal "${stderr-}" 'btstack: no stack matches --thread'
    run -0 --separate-stderr btstack "$PID" --match no_such_function -f json
    assert_equal "${stderr-}" 'btstack: no stack matches --match'
}

@test "text: an interpreter that cannot be read is named once" {
    require lua5.4
    start_target lua5.4 -e 'print("ready") io.stdout:flush() while true do end'
    run -0 --separate-stderr btstack "$PID" -n 3 -r 100
    assert_equal "$(grep -c 'cannot read Lua frames' <<<"${stderr-}")" 1
}

@test "text: Node.js's builtins and its own libuv are not the application" {
    run -0 --separate-stderr btrender --all <(zstd -dc "$ROOT/tests/streams/v8/node-22.8-maglev.bt.zst" | btunwind | btruntime)
    assert_line --regexp '^\* #[0-9]+ +gate +js '
    assert_line --regexp '^  #[0-9]+ +wait +js builtin'
    assert_line --regexp '^  #[0-9]+ +libuv\.so'
    refute_line --regexp '^\*.*(libuv|builtin)'
}

@test "text: a task that is known by its address has one id throughout, which --thread takes" {
    zstd -dc "$ROOT/tests/streams/cpython/asyncio-3.15.bt.zst" | btunwind | btruntime >tasks.bt
    run -0 --separate-stderr btrender --thread 0x7f1f2d568910 tasks.bt
    assert_line --partial '  asyncio task 0x7f1f2d568910 "wait-1" waits for'
    assert_line --regexp '^Asyncio task 0x7f1f2d568910 "wait-1"'
    assert_output "$(btrender --thread $((0x7f1f2d568910)) tasks.bt 2>/dev/null)"
}
