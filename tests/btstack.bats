#!/usr/bin/env bats
# btstack: its targets, and that it shows what the pipeline shows.

load helpers/common
load helpers/btstack

# Above the kernel's limit, so that no process has it.
NO_PROCESS=2147483647

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    gcc -O2 -g -o parked "$PROGRAMS/native/parked.c"
    gcc -O2 -g -pthread -o bank "$ROOT/examples/demo/bank.c"
}

# start_named NAME: runs a copy of the program under a name that no other process has.
start_named() {
    [[ -e $1 ]] || cp "$BATS_FILE_TMPDIR/parked" "$1"
    start_target "./$1"
    wait_until all_asleep "$PID"
}

pids_shown() {
    btstack -f json "$@" | jq -s -c 'map(.pid) | sort'
}

sorted() {
    jq -n -c '$ARGS.positional | sort' --jsonargs "$@"
}

@test "btstack: a live process gives the pipeline's output, in every format" {
    start_background "$BATS_FILE_TMPDIR/bank"
    wait_until has_deadlock "$PID"
    for format in text json folded flame pprof speedscope records; do
        assert_equals_pipeline "$PID" -- -f "$format"
    done
    assert_equals_pipeline "$PID" -- --all --registers
    assert_equals_pipeline "$PID" --rolling -- -f json --group
}

@test "btstack: a process that sleeps is not stopped for text, which comes out the same" {
    require strace
    start_background "$BATS_FILE_TMPDIR/bank"
    wait_until has_deadlock "$PID"
    wait_until all_asleep "$PID"
    # A sanitizer's own leak check would use ptrace.
    ASAN_OPTIONS=detect_leaks=0 strace -f -e trace=ptrace -o calls btstack "$PID" | tail -n +2 >unstopped
    run -1 grep PTRACE calls
    btstack "$PID" --save saved.bt | tail -n +2 | diff - unstopped
    assert grep -q '^Deadlock of 2 threads' unstopped
}

has_deadlock() {
    ! btstack "$1" --fail-on deadlock &>/dev/null
}

@test "btstack: so do samples, several processes, a core and a crashing command" {
    start_named first
    local first=$PID
    allow_cores
    start_named second
    assert_equals_pipeline "$first" -n 5 -r 200 -- -f json
    assert_equals_pipeline "$first,$PID" -n 5 -r 200 -- -f folded --by-thread
    assert_equals_pipeline "$first" "$PID" --
    dump_kernel_core "$PID"
    assert_equals_pipeline "$CORE" -- -f json
    ulimit -c 0
    run -139 btstack --save crash.bt -f json -o direct.json -- sh -c 'kill -SEGV $$'
    to_json <crash.bt | diff - direct.json
    assert_equal "$(jq -r .signal direct.json)" SIGSEGV
}

@test "btstack: every stored stream gives the pipeline's output" {
    local stream count=0
    for stream in "$ROOT"/tests/streams/*/*.bt.zst; do
        btunwind "$stream" | btruntime | btsym | btrender -f json >piped 2>/dev/null || (($? == 3))
        btstack "$stream" -f json >direct 2>/dev/null || (($? == 3))
        assert [ -s direct ]
        cmp piped direct || fail "$stream differs"
        count=$((count + 1))
    done
    assert [ "$count" -ge 18 ]
}

@test "btstack: the options of the middle stages work" {
    start_named program
    btstack "$PID" --save raw.bt --max-frames 2 -f json >direct
    btunwind --max-frames 2 <raw.bt | btruntime | btsym | btrender -f json | diff - direct
    assert_equal "$(jq -r '.threads[0].end' direct)" max-frames
    btstack "$PID" --export files -o /dev/null
    assert [ -n "$(find files -type f)" ]
}

@test "btstack: with --drop-memory, what is saved has frames and no memory" {
    start_named program
    btstack "$PID" --drop-memory --save frames.bt -f json >direct
    run btrender -f records frames.bt
    refute_line --regexp '^\["(memory|registers)"'
    btrender -f json <frames.bt | diff - direct
    btstack - -f json <frames.bt | diff - direct
    assert_equal "$(jq 'any(.threads[0].frames[]; .function == "outer")' direct)" true
}

@test "btstack: a name finds what pgrep -x finds, though a file has that name too" {
    local name=n$BASHPID
    start_named "$name"
    start_named "$name"
    start_named "${name}x"
    local expected
    mapfile -t expected < <(pgrep -x "$name")
    assert_equal "${#expected[@]}" 2
    assert_equal "$(pids_shown "$name")" "$(sorted "${expected[@]}")"
    assert_equal "$(btsnap --name "$name" | to_json | jq -s -c 'map(.pid) | sort')" "$(sorted "${expected[@]}")"
    assert_equal "$(pids_shown "${name}x?")" "$(sorted "${expected[@]}" "$PID")"
    assert_equal "$(pids_shown "$(pgrep -x "$name")")" "$(sorted "${expected[@]}")"
}

@test "btstack: a name that is longer than the kernel keeps is matched whole" {
    local name=n$BASHPID-with-a-long-name
    start_named "$name-one"
    start_named "$name-two"
    assert_equal "$(pids_shown "$name-two")" "[$PID]"
}

@test "btstack: a wrong target gives one line" {
    run -1 btstack "$NO_PROCESS"
    assert_equal "${#lines[@]}" 1
    assert_output --partial "$NO_PROCESS"
    run -1 btstack "no$BASHPID"
    assert_output "btstack: no process or file is named no$BASHPID"
    run -1 btsnap --name "no$BASHPID" -o out.bt
    assert_output "btsnap: no process is named no$BASHPID"
    echo words >notes
    run -1 btstack notes
    assert_output --regexp "^btstack: cannot read notes: it is not a core"
    run -2 btstack
    assert_equal "${#lines[@]}" 1
}

@test "btstack: one bad target costs the others nothing" {
    start_named program
    btsnap -p "$PID" >good.bt
    run -1 --separate-stderr btstack ./missing good.bt "$NO_PROCESS" "$PID" -f json
    assert_equal "$(jq -s -c 'map(.pid)' <<<"$output")" "[$PID,$PID]"
}

@test "btstack: no input is written over" {
    start_named program
    btsnap -p "$PID" >kept.bt
    cp kept.bt copy.bt
    run -2 btstack kept.bt -o kept.bt
    run -2 btstack kept.bt --save kept.bt
    run -2 btstack "$PID" --save kept.bt -o ./kept.bt
    run -1 btstack "$NO_PROCESS" --save kept.bt
    cmp kept.bt copy.bt
}

@test "btstack: a command keeps its output and status, and a hang shows its stacks" {
    run -0 btstack --save none.bt -o none.txt -- echo fine
    assert_output fine
    assert [ ! -e none.bt ]
    assert [ ! -e none.txt ]
    run -7 btstack -- sh -c 'exit 7'
    assert_output ""
    run -127 btstack -- ./missing
    run -125 btstack --bad-option -- true
    run -124 btstack --timeout 2 -- "$BATS_FILE_TMPDIR/parked"
    assert_output --regexp 'outer .*parked\.c:[0-9]+'
}

@test "btstack: Ctrl-C ends sampling, and the profile still comes out" {
    start_named program
    local target=$PID
    set -m
    start_background btstack "$target" -r 200 --save samples.bt -f folded -o profile
    set +m
    wait_until test -s samples.bt
    kill -INT "$PID"
    wait "$PID"
    assert grep -q ';outer;' profile
}

@test "btsnap reads each file that -c names" {
    allow_cores
    local pids=()
    for name in a b; do
        start_named program
        pids+=("$PID")
        dump_kernel_core "$PID"
        mv "$CORE" "$name.core"
    done
    run -1 btsnap -c a.core -c missing -c b.core -o both.bt
    assert_equal "$(to_json <both.bt | jq -r '"\(.input) \(.pid)"')" "a.core ${pids[0]}"$'\n'"b.core ${pids[1]}"
}

@test "a stage that fails is not buried by those after it" {
    run -1 bash -o pipefail -c "btsnap -p $NO_PROCESS | btunwind | btruntime | btsym | btrender"
    assert_equal "${#lines[@]}" 2
    assert_line --index 0 --regexp "^btsnap: .*$NO_PROCESS"
    run -1 bash -c "true | btunwind >out.bt"
    assert_output --partial "it is empty"
}
