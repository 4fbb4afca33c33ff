#!/usr/bin/env bats
# Runs each script in examples/.

load helpers/common

EXAMPLES=$ROOT/examples
NO_PROCESS=4194305 # above the kernel's limit

setup_file() {
    cc -D_GNU_SOURCE -O1 -g -pthread "$PROGRAMS/command/subject.c" -o "$BATS_FILE_TMPDIR/subject"
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR/subject" .
}

start_subject() {
    start_target ./subject hang
    wait_until all_asleep "$PID"
}

@test "examples: each is shown in the manual" {
    for example in "$EXAMPLES"/*; do
        [[ -d $example ]] || grep -qF "examples/${example##*/}" "$ROOT"/docs/{ci,archives}.md ||
            fail "$example is not in the manual"
    done
}

@test "examples: the CI step shows a crash and a hang, and is silent on success" {
    ulimit -c 0
    run -0 "$EXAMPLES/ci-step.sh" 600 true
    assert_output ""
    [[ ! -e stacks.bt ]]
    run -139 "$EXAMPLES/ci-step.sh" 600 ./subject fault
    assert_line --regexp 'fault .*subject.c:[0-9]+'
    run -124 "$EXAMPLES/ci-step.sh" 1 ./subject hang
    assert_line --regexp 'hang .*subject.c:[0-9]+'
    rm subject
    run -0 btrender stacks.bt
    assert_line --regexp 'hang .*subject.c:[0-9]+'
}

@test "examples: the core handler stores a snapshot, and the core only when it is still needed" {
    require zstd
    allow_cores
    start_subject
    dump_kernel_core "$PID"

    "$EXAMPLES/core-handler.sh" whole "$NO_PROCESS" 1700000000 < <(cat "$CORE")
    assert_equal "$(ls whole)" "1700000000-$NO_PROCESS.bt.zst"
    assert_equal "$(stat -c %a whole/*)" 600
    (($(stat -c %s whole/*) * 10 < $(stat -c %s "$CORE")))
    run -0 to_text <whole/"1700000000-$NO_PROCESS.bt.zst"
    assert_line --regexp 'hang .*subject.c:[0-9]+'

    rm subject
    run -3 "$EXAMPLES/core-handler.sh" partial "$NO_PROCESS" 1700000000 < <(cat "$CORE")
    zstd -dc partial/*.core.zst | cmp - "$CORE"
    grep -q subject partial/*.log
    zstd -qt partial/*.bt.zst
}

@test "examples: an archive is replayed once it has moved, and the program is gone" {
    require zstd
    start_subject
    "$EXAMPLES/archive.sh" "$PID" archive
    "$EXAMPLES/archive.sh" "$PID" archive
    expected=$(btstack "$PID" -f json | jq -c '.threads[].frames | map([.function, .line])')
    stop_target "$PID"
    rm -rf subject "$XDG_CACHE_HOME"
    mv archive elsewhere
    actual=$("$EXAMPLES/replay.sh" elsewhere -f json | jq -c '.threads[].frames | map([.function, .line])')
    assert_regex "$actual" '"hang",[0-9]+'
    assert_equal "$actual" "$expected"$'\n'"$expected"
}

@test "examples: a flame graph" {
    start_subject
    "$EXAMPLES/flame-graph.sh" "$PID" 0.2 picture.svg
    run -0 python3 -c 'import xml.dom.minidom as m; print(m.parse("picture.svg").documentElement.tagName)'
    assert_output svg
    grep -q "subject ($PID)" picture.svg
    grep -qw hang picture.svg
}

@test "examples: GNU parallel gives what one pipeline would" {
    require parallel zstd
    export PARALLEL_HOME=$PWD/parallel
    start_subject
    "$EXAMPLES/archive.sh" "$PID" 'an archive'
    for number in {1..5}; do
        btsnap -p "$PID" | zstd -q >"an archive/more $number.bt.zst"
    done
    stop_target "$PID"
    rm -rf subject "$XDG_CACHE_HOME"
    # ":" is this machine.
    "$EXAMPLES/symbolize-archive.sh" 'an archive' "$PWD/an archive/symbols" --sshlogin : --max-args 2 >merged.bt
    stacks='[.time, (.threads[].frames | map([.function, .line]))]'
    assert_equal "$(btrender -f json merged.bt | jq -c "$stacks")" \
        "$("$EXAMPLES/replay.sh" 'an archive' -f json | jq -c "$stacks")"
    assert_equal "$(btrender -f json merged.bt | grep -c '"hang"')" 6
}
