#!/usr/bin/env bats
# JavaScript and WebAssembly frames, against V8's own traces.

load helpers/common
load helpers/btstack

SOURCES=$PROGRAMS/v8
SCENES=(--allow-natives-syntax --wasm-tiering-budget=1000 "$SOURCES/scenes.js")

use_node() {
    NODE=$BTKIT_TOOLS/node-$1/bin/node
    [[ -x $NODE ]] || skip "Node.js $1 is not installed: install micromamba, then run make test-deps"
}

# A worker says that it will block just before it does.
all_scenes_block() {
    btsnap -p "$PID" -o scenes.bt
    to_json <scenes.bt >scenes.json
    [[ $(jq '[.threads[] | select(any(.frames[]; .kind == "js" and .function == "wait"))] | length' scenes.json) == \
        $(grep -c '^{' target.out) ]]
}

# assert_scenes_agree JSON
assert_scenes_agree() {
    run -0 python3 "$SOURCES/compare.py" target.out "$1"
    assert_line 'interpreted inner interpreted'
    assert_line 'baseline wide baseline'
    assert_line 'turbofan inner turbofan inlined'
    assert_line 'invalidated outer turbofan'
    assert_line 'deoptimized caller interpreted'
    assert_line 'wasm helper wasm'
    if grep -q '"scene":"maglev"' target.out; then
        assert_line 'maglev inner maglev inlined'
        assert_line 'maglevInvalidated outer maglev'
    fi
}

# check_release RELEASE: live, and so from a stream.
check_release() {
    use_node "$1"
    start_target "$NODE" "${SCENES[@]}"
    wait_until all_scenes_block
    assert_scenes_agree scenes.json
    run -1 grep -c -e ECRUOS-TERCES -e 'function warmUp' scenes.bt
    assert_equals_pipeline "$PID" -- -f json
}

@test "v8: Node.js 18" { check_release 18; }
@test "v8: Node.js 20" { check_release 20; }
@test "v8: Node.js 22" { check_release 22; }
@test "v8: Node.js 24" { check_release 24; }
@test "v8: Node.js 26" { check_release 26; }

@test "v8: Debian's stripped Node.js" {
    local root=$BTKIT_TOOLS/node-debian
    [[ -e $root/.installed ]] || skip "Debian's Node.js is not unpacked: run make test-deps"
    unshare --map-root-user --mount true || skip "user namespaces are not permitted"
    # It reads some of its own scripts from /usr/share.
    # shellcheck disable=SC2016
    start_target unshare --map-root-user --mount env LD_LIBRARY_PATH="$root/usr/lib/x86_64-linux-gnu" \
        sh -c 'mount --bind "$0/usr/share" /usr/share && exec "$0/usr/bin/node" "$@"' "$root" "${SCENES[@]}"
    wait_until all_scenes_block
    assert_scenes_agree scenes.json
}

@test "v8: cores" {
    local release
    allow_cores
    for release in 24 ${BTKIT_SLOW_TESTS:+18 20 22 26}; do
        use_node "$release"
        start_target "$NODE" "${SCENES[@]}"
        wait_until all_scenes_block
        dump_kernel_core "$PID"
        btstack "$CORE" -f json >core.json
        rm "$CORE"
        assert_scenes_agree core.json
    done
}

@test "v8: builtins are in call order with their callbacks, and stand between native frames" {
    use_node 22
    start_target "$NODE" -e '[2, 1].sort(function compare() { JSON.stringify({toJSON() {
        console.log("ready"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); }}); })'
    stack() { btstack "$PID" -t "$PID" -f folded >stack && grep -q AtomicsWait stack; }
    wait_until stack
    assert_regex "$(<stack)" ';node::Start.*;sort[^;]*;.*compare \(\[eval\]\)[^;]*;stringify[^;]*;.*JsonStringif.*;toJSON \(\[eval\]\)'
}

@test "v8: the built-in sizes of bytecodes are each release's own" {
    local release library
    for release in 18 20 22 24 26; do
        use_node "$release"
        library=("$BTKIT_TOOLS/node-$release"/lib/libnode.so.*)
        python3 "$SOURCES/bytecode_sizes.py" "${library[0]}" >expected
        "$BTKIT_BUILD/tools/v8_bytecode_sizes" "$("$NODE" -p 'process.versions.v8.split(".").reduce((a, b, i) => i == 1 ? a * 100 + +b : a)')" |
            diff expected -
    done
}

@test "v8: an unknown version gives native frames, a perf map's names, and one message" {
    use_node 20
    start_target "$NODE" --perf-basic-prof --interpreted-frames-native-stack -e '(function parked() {
        console.log("ready"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); })()'
    is_parked() { btstack "$PID" -t "$PID" -f folded >known && grep -q AtomicsWait known; }
    wait_until is_parked
    assert grep -q ';parked (\[eval\])' known
    gdb -nx -batch -p "$PID" -ex "set {int} &'_ZN2v88internal7Version6major_E' = 99" &>gdb.out
    run -0 --separate-stderr btstack "$PID" -t "$PID" -f json
    rm "/tmp/perf-$PID.map"
    assert_equal "$(grep -c 'cannot read JavaScript frames.*V8 99' <<<"${stderr-}")" 1
    assert_equal "$(jq -c '[.threads[].frames[].kind] | unique' <<<"$output")" '["native"]'
    assert_equal "$(jq 'any(.threads[].frames[]; .function // "" | test("parked"))' <<<"$output")" true
}

@test "v8: samples of the TypeScript compiler are complete, and each is possible" {
    local typescript=$BTKIT_TOOLS/typescript count=${V8_SAMPLES:-1000} release
    [[ -n ${BTKIT_SLOW_TESTS-} ]] || skip "slow: set BTKIT_SLOW_TESTS=1"
    [[ -e $typescript/lib/tsc.js ]] || skip "TypeScript is not installed: install npm, then run make test-deps"
    cp "$typescript/lib/tsc.js" input.js
    for release in ${V8_RELEASES:-24}; do
        use_node "$release"
        start_background "$NODE" "$typescript/lib/tsc.js" --noEmit --allowJs --checkJs --lib es5 input.js
        in_compiler() { btstack "$PID" -t "$PID" -f folded 2>/dev/null | grep -q executeCommandLine; }
        wait_until in_compiler
        # A thread that loses the processor gives one stack again and again, which would sway a short run.
        btstack "$PID" -t "$PID" -n "$count" -r $((count >= 10000 ? 1000 : 200)) --save samples.bt -f json -o samples.json
        stop_target "$PID"
        to_json <samples.bt | cmp - samples.json
        "$NODE" "$SOURCES/check_samples.js" "$typescript" <samples.json >counts.json
        echo "# $release $(<counts.json)" >&3
        # A short run may meet the deoptimizer, which has no walkable stack, more than its share.
        jq -e --argjson count "$count" '.samples == $count and .calls > .samples and .impossible == 0 and
            .complete >= .samples * (if $count >= 10000 then 0.995 else 0.98 end)' counts.json
    done
}
