#!/usr/bin/env bats
# On AArch64 a stop overwrites a call's first argument, and from glibc 2.41 on every cancellable
# call is made by one function that has no frame.

load ../helpers/common
load ../helpers/live
load machine

NEW_GLIBC=$BTKIT_TOOLS/arm64-glibc-2.41/usr/lib/aarch64-linux-gnu

setup_file() {
    local program compile=(aarch64-linux-gnu-gcc -O2 -g -D_GNU_SOURCE -pthread)
    cd "$BATS_FILE_TMPDIR" || return
    mkdir -p work/{bin,out,new}
    cp "$BTKIT_BUILD/aarch64/bin/btsnap" work/bin
    cp "$NEW_GLIBC"/{ld-linux-aarch64.so.1,libc.so.6} work/new
    for program in calls unstopped; do
        "${compile[@]}" "$PROGRAMS/live/$program.c" -o "work/bin/$program-2.36"
        "${compile[@]}" "$PROGRAMS/live/$program.c" -o "work/bin/$program-2.41" \
            -Wl,--dynamic-linker=/mnt/new/ld-linux-aarch64.so.1,-rpath,/mnt/new
    done
    for program in load refuse; do
        "${compile[@]}" "$PROGRAMS/live/$program.c" -o "work/bin/$program"
    done
    cp "$BATS_TEST_DIRNAME/harmless_guest.sh" work/guest.sh
    run_guest
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/out/* .
    cat "$BATS_FILE_TMPDIR/guest.log"
}

replay() {
    btunwind "$1" | btsym --sysroot "$SYSTEM" --debug-dir "$BATS_FILE_TMPDIR/work/bin" \
        --debug-dir "$NEW_GLIBC" | btrender -f json >snap.json
}

@test "no call fails, is cut short or is made on another descriptor, with either glibc" {
    local result
    grep -E '^(rounds|failed)' 2.*-{two-polls,write}*.out
    for result in {2.36,2.41}-{two-polls,write}.out; do
        grep -q '^failed 0, short 0, wrong bytes 0' "$result"
    done
}

@test "without perf events a call may be interrupted, but is never made on another descriptor" {
    grep -q '^failed 0, short 0, wrong bytes 0' 2.36-write-no-perf.out
    grep -q 'short 0, wrong bytes 0' 2.36-two-polls-no-perf.out
    grep -q 'short 0, wrong bytes 0' 2.41-two-polls-no-perf.out
    grep -q '^failed 0, .* wrong bytes 0' 2.41-write-no-perf.out
}

@test "a thread that is not stopped has its whole stack, with either glibc" {
    local glibc
    for glibc in 2.36 2.41; do
        assert_equal "$(<"$glibc-frames.out")" ready
        replay "$glibc-frames.bt"
        holds 'named("array") | calls("wait_with_array") and calls("in_array")'
        holds 'named("send") | calls("in_send")'
        holds 'named("epoll") | calls("in_epoll")'
        holds 'named("array", "send", "epoll") | .end == "complete" and (.note | startswith("not stopped"))'
    done
}

@test "perf samples give whole stacks" {
    run ! grep coarser profile.err
    replay profile.bt
    jq -es '[.[].threads[]] | length > 20 and all(.end == "complete" and any(.frames[]; .function == "split"))' snap.json
}
