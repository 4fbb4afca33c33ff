#!/usr/bin/env bats
# Stacks that are hard to unwind. The expected outlines follow from the programs' sources.

load helpers/common
load helpers/stacks

setup_file() {
    export HARD=$BATS_FILE_TMPDIR/hard
    gcc -O2 -g -D_GNU_SOURCE -fomit-frame-pointer -fno-stack-protector -pthread -o "$HARD" \
        "$PROGRAMS/unwind/hard.c" "$PROGRAMS/unwind/broken.s"
}

# live CASE: snapshots it once it blocks, into snapshot.bt and stacks.json.
live() {
    start_target "$HARD" "$1"
    wait_until all_asleep "$PID"
    btsnap -p "$PID" -o snapshot.bt
    to_json <snapshot.bt >stacks.json
}

crash() {
    allow_cores
    start_background "$HARD" "$1"
    collect_kernel_core "$PID"
    btsnap -c "$CORE" -o snapshot.bt
    to_json <snapshot.bt >stacks.json
}

assert_outline() {
    assert_equal "$(outline /hard "${2:-0}" <stacks.json)" "$1"
}

assert_same_as_eu_stack() {
    assert_equal "$(physical_addresses <stacks.json)" "$(eu_stack_addresses -p "$PID")"
}

with_method() {
    btunwind --method "$1" snapshot.bt | btsym | btrender -f json >stacks.json
}

@test "a handler on a signal stack below the thread's, with none of the heap around it" {
    live altstack_below
    assert_outline "block blocking_handler <signal> raise_on altstack_below main _start = complete"
    assert_same_as_eu_stack
    refute grep -q heap-secret snapshot.bt
    btsnap -p "$PID" --full -o full.bt
    assert grep -q heap-secret full.bt
}

@test "a handler on a signal stack above the thread's" {
    live altstack_above
    assert_outline "block blocking_handler <signal> raise_on = complete" 1
    assert_same_as_eu_stack
}

@test "nested signals, by the kernel's layout and by the C library's DWARF expressions alike" {
    live nested_signals
    local expected="block blocking_handler <signal> outer_handler <signal> nested_signals main _start = complete"
    assert_outline "$expected"
    assert_same_as_eu_stack
    with_method cfi
    assert_outline "$expected"
}

@test "a makecontext fiber ends at its own root, with none of the heap around it" {
    live fiber
    assert_outline "block fiber_body = complete"
    refute grep -q heap-secret snapshot.bt
}

assert_overflow() {
    assert_equal "$(outline /hard <stacks.json | tr ' ' '\n' | uniq | paste -s -d ' ')" "$1"
    assert [ "$(jq '.threads[0].frames | length' stacks.json)" -gt 10000 ]
}

@test "a stack overflow keeps both ends: main thread" {
    ulimit -s 1024
    crash overflow
    assert_overflow "recurse overflow main _start = complete"
}

@test "a stack overflow keeps both ends: sp in a thread's guard page" {
    ulimit -s 1024
    crash overflow_thread
    assert_overflow "recurse = complete"
}

@test "a stack overflow keeps both ends: live, under its handler" {
    ulimit -s 1024
    live overflow_handled
    assert_overflow "block blocking_handler <signal> recurse overflow_handled main _start = complete"
}

@test "a call through a null pointer" {
    crash null_call
    assert_outline "<bad-pc> null_call main _start = complete"
    assert_equal "$(jq -r '.signal, .threads[0].frames[0].pc' stacks.json)" $'SIGSEGV\n0x0'
}

@test "a call through a wild pointer, under a handler" {
    live wild_call
    assert_outline "block blocking_handler <signal> <bad-pc> wild_call main _start = complete"
}

@test "a noreturn call at a function's end" {
    live ends_with_call
    assert_outline "block never_returns ends_with_call main _start = complete"
    assert_same_as_eu_stack
}

@test "alloca and a realigned stack" {
    live with_alloca
    assert_outline "block realigned with_alloca main _start = complete"
    assert_same_as_eu_stack
}

@test "pc in the vDSO" {
    start_target "$HARD" in_vdso
    btsnap -p "$PID" -n 100 -r 1000 | to_json >samples.json
    assert_equal "$(outline /hard <samples.json | sed 's/^.*in_vdso/in_vdso/' | sort -u)" "in_vdso main _start = complete"
    run jq -r '.threads[0].frames[0].module' samples.json
    assert_line '[vdso]'
}

@test "an overwritten return address is not taken for the root" {
    live smashed
    assert_outline "block smashed = bad-return-address"
}

@test "wrong call-frame information invents no frame" {
    live wrong_cfi
    assert_outline "block wrong_cfi = bad-return-address"
    live stuck_cfi
    assert_outline "block stuck_cfi = no-progress"
}

@test "cyclic frame pointers stop the walk" {
    live cyclic_frames
    assert_outline "block cyclic_inner cyclic_frames = bad-frame-pointer"
    assert_equal "$(jq -c '.threads[0].frames[-1].flags' stacks.json)" '["bad-frame-pointer"]'
}

@test "scanning goes on from a broken frame only on request, and is marked" {
    live wrong_cfi
    with_method default,scan
    assert_outline "block wrong_cfi main _start = gap"
    assert_equal "$(jq -c '.threads[0].frames[] | select(.via == "scan") | [.function, .flags]' stacks.json)" \
        '["main",["after-gap"]]'
}

@test "--max-frames cuts a stack and says so" {
    live with_alloca
    local depth
    depth=$(btunwind snapshot.bt | btrender -f json | jq '.threads[0].frames | length')
    shape() { btunwind --max-frames "$1" snapshot.bt | btrender -f json | jq -c '.threads[0] | [(.frames | length), .end]'; }
    assert_equal "$(shape 2)" '[2,"max-frames"]'
    assert_equal "$(shape "$depth")" "[$depth,\"complete\"]"
}

in_leaf() {
    btsnap -p "$PID" -o snapshot.bt && to_json <snapshot.bt >stacks.json &&
        [[ $(outline /chain <stacks.json) == leaf* ]]
}

# chain FLAG...: builds it so, and snapshots it in its leaf. The binary is gone by the unwinding.
chain() {
    gcc -O2 -o chain "$PROGRAMS/unwind/chain.c" "$@"
    start_target ./chain
    wait_until in_leaf
    stop_target "$PID"
}

assert_chain() {
    mv chain moved
    btunwind --method "$1" snapshot.bt >unwound.bt
    mv moved chain
    btsym unwound.bt | btrender -f json >stacks.json
    assert_regex "$(outline /chain <stacks.json)" "^leaf inner outer main $2\$"
    assert_equal "$(jq -c '[.threads[0].frames[1:4][].via] | unique' stacks.json)" "[\"$1\"]"
}

@test "call-frame information in each place that it can be" {
    chain -Wl,--no-eh-frame-hdr
    assert_chain cfi "_start = complete"
    chain -static
    assert_chain cfi ".*_start = complete"
    chain -g -fno-asynchronous-unwind-tables
    assert_chain cfi "_start = complete"
    chain -gdwarf-5 -gdwarf64 -gz -fno-asynchronous-unwind-tables -fno-dwarf2-cfi-asm
    assert_chain cfi "_start = complete"
}

@test "--method fp follows frame pointers alone, out of a leaf that has none" {
    chain -fno-omit-frame-pointer -momit-leaf-frame-pointer
    assert_chain fp "= bad-frame-pointer"
}

@test "Rust: addresses equal eu-stack's" {
    require rustc
    rustc -O -g -o threads "$PROGRAMS/unwind/threads.rs"
    start_target ./threads
    wait_until all_asleep "$PID"
    btsnap -p "$PID" | to_json >stacks.json
    assert_same_as_eu_stack
    assert_regex "$(outline /threads 1 <stacks.json)" 'threads::wait_for.* = complete$'
}

check_go() {
    require go
    GOCACHE=$BTKIT_TOOLS/go-cache CGO_ENABLED=0 go build "$@" -o threads "$PROGRAMS/unwind/threads.go"
    start_target ./threads
    wait_until all_asleep "$PID"
    btsnap -p "$PID" | to_json >stacks.json
    run jq -r '.threads[] | [.frames[].function, .end] | join(" ")' stacks.json
    assert_line --regexp 'syscall\.[Rr]ead main\.inner main\.outer main\.main runtime\.main runtime\.goexit[^ ]* complete$'
    assert_equal "$(jq -c '[.threads[].end] | unique' stacks.json)" '["complete"]'
}

@test "Go: a goroutine's stack and the scheduler's are complete" {
    check_go
}

@test "Go: the same when stripped of symbols and DWARF" {
    check_go -ldflags='-s -w'
}

@test "a library whose program headers were moved to its end" {
    gcc -O2 -shared -fPIC -o chain "$PROGRAMS/unwind/chain.c"
    /usr/bin/python3 "$PROGRAMS/unwind/move_headers.py" chain
    gcc -o launcher ./chain
    start_target ./launcher
    wait_until in_leaf
    assert_chain cfi "= complete"
}
