#!/usr/bin/env bats
# JavaScript and WebAssembly frames, against V8's own traces.

load helpers/common
load helpers/arch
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
    assert_line 'inlinedBuiltins forEach builtin inlined'
    assert_line 'inlinedBuiltins map builtin inlined'
}

# check_scenes COMMAND...: from a saved stream, live, and from a core.
check_scenes() {
    ulimit -S -c hard
    start_target "$@" "${SCENES[@]}"
    wait_until all_scenes_block
    assert_scenes_agree scenes.json
    run -1 grep -c -e ECRUOS-TERCES -e 'function warmUp' scenes.bt
    assert_equals_pipeline "$PID" -- -f json
    allow_cores
    dump_kernel_core "$PID"
    btstack "$CORE" -f json >core.json
    rm "$CORE"
    assert_scenes_agree core.json
}

check_release() {
    use_node "$1"
    check_scenes "$NODE"
}

check_release_with_maglev() {
    check_release "$1"
    assert_line 'maglev inner maglev inlined'
    assert_line 'maglevInvalidated outer maglev'
}

@test "v8: Node.js 18" { check_release 18; }
@test "v8: Node.js 20" { check_release 20; }
@test "v8: Node.js 22.8" { check_release_with_maglev 22.8; }
@test "v8: Node.js 22" { check_release 22; }
@test "v8: Node.js 24" { check_release_with_maglev 24; }
@test "v8: Node.js 26" { check_release_with_maglev 26; }

@test "v8: Debian's stripped Node.js" {
    local root=$BTKIT_TOOLS/node-debian
    [[ -e $root/.installed ]] || skip "Debian's Node.js is not unpacked: run make test-deps"
    unshare --map-root-user --mount true || skip "user namespaces are not permitted"
    # It reads some of its own scripts from /usr/share.
    # shellcheck disable=SC2016
    check_scenes unshare --map-root-user --mount env LD_LIBRARY_PATH="$root/usr/lib/x86_64-linux-gnu" \
        sh -c 'mount --bind "$0/usr/share" /usr/share && exec "$0/usr/bin/node" "$@"' "$root"
}

is_at_rest() {
    local before
    before=$(cat /proc/"$PID"/task/*/schedstat) && all_asleep "$PID" && sleep 0.1 &&
        [[ $(cat /proc/"$PID"/task/*/schedstat) == "$before" ]]
}

@test "v8: a core of Node.js on AArch64" {
    [[ -n ${BTKIT_SLOW_TESTS-} ]] || skip "slow: set BTKIT_SLOW_TESTS=1"
    use_architecture aarch64
    export QEMU_LD_PREFIX=${V8_ARM64_ROOT:-$BTKIT_TOOLS/node-arm64}
    [[ -e $QEMU_LD_PREFIX/.installed ]] || skip "no arm64 packages: run make test-deps"
    allow_guest_cores
    local node=$QEMU_LD_PREFIX/usr/bin/node
    start_target "${EMULATOR[@]}" "$node" "${SCENES[@]}"
    wait_until is_at_rest
    kill -ABRT "$PID"
    collect_guest_core "$PID"
    btstack "$CORE" -e "$node" --sysroot "$QEMU_LD_PREFIX" -f json >core.json
    rm -f ./*core
    assert_scenes_agree core.json
}

# stop_in SYMBOL: leaves the target stopped at the start of a function whose mangled name starts so.
stop_in() {
    local library offset base
    read -r base library < <(awk '/libnode/ && $3 ~ /^0+$/ { print $1, $6; exit }' "/proc/$PID/maps")
    offset=$(nm --no-sort "$library" | awk -v name="$1" 'index($3, name) == 1 && $3 !~ /[.]/ { found = $1 } END { print found }')
    kill -CONT "$PID"
    gdb -nx -batch -iex 'set auto-solib-add off' -p "$PID" -ex 'handle SIGCONT nostop' \
        -ex "break *$((0x${base%-*} + 0x$offset))" -ex continue -ex "shell kill -STOP $PID" -ex detach &>gdb.out
    wait_until grep -q '^State:.T' "/proc/$PID/status"
}

@test "v8: a frame that the deoptimizer is taking apart has its function, and its callers" {
    local release symbol
    for release in 24 ${BTKIT_SLOW_TESTS:+18 20 22 26}; do
        use_node "$release"
        start_target "$NODE" --allow-natives-syntax "$SOURCES/deoptimize_forever.js"
        # The optimized frame is still on the stack at the first, and overwritten at the second.
        for symbol in _ZN2v88internal11DeoptimizerC _ZN2v88internal15TranslatedState4InitE; do
            stop_in "$symbol"
            btstack "$PID" -t "$PID" -f json | jq '.threads[0]' >thread.json
            assert_regex "$(jq -r '.frames[0].function' thread.json)" 'Deoptimizer::Deoptimizer|TranslatedState::Init'
            assert_equal "$(jq -r '[(.frames[] | select(.kind == "js" and .tier != "builtin") | .line), .end] | join(" ")' thread.json)" \
                " $(head -n 1 target.out) complete"
            assert_equal "$(jq -r 'first(.frames[] | select(.kind == "js")).function' thread.json)" victim
        done
        stop_target "$PID"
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

@test "v8: a process that is wholly asleep is read with no stop, and gives the same text" {
    use_node 22
    start_target "$NODE" -e '(function parked() {
        console.log("ready"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); })()'
    is_read_in_place() {
        cat /proc/"$PID"/task/*/schedstat >before
        btstack "$PID" >in-place && grep -q "wait  *js builtin" in-place &&
            cat /proc/"$PID"/task/*/schedstat | cmp -s - before
    }
    is_the_same() {
        is_read_in_place && btsnap -p "$PID" | to_text >stopped && diff <(sed 1d stopped) <(sed 1d in-place)
    }
    wait_until is_the_same
    assert grep -q 'parked  *js interpreted' in-place
}

script_is_waiting() {
    btstack "$PID" -f json >names.json &&
        jq -e 'any(.threads[].frames[]; .kind == "js" and .function == "wait")' names.json >/dev/null
}

@test "v8: a script's name that was joined from many pieces is whole, or says that it was cut" {
    use_node 24
    start_target "$NODE" -e '
        let call = () => { console.log("ready"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); };
        for (const count of [50, 200, 3000]) {
            let filename = "";
            for (let i = 0; i < count; i++) filename += "/" + i % 10;
            call = require("vm").runInThisContext("call => function of" + count + "() { call(); }", { filename })(call);
        }
        call();'
    wait_until script_is_waiting
    run -0 jq '[.threads[].frames[] | select(.kind == "js" and (.function | test("^of[0-9]"))) | .file] ==
        ("/0/1/2/3/4/5/6/7/8/9" | [. * 5, . * 20, (. * 300)[:4096] + "..."])' names.json
    assert_output true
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

# take_samples RELEASE COUNT: none is impossible.
take_samples() {
    btstack "$PID" -t "$PID" -n "$2" -r 1000 --save samples.bt -f json -o samples.json
    "$NODE" "$SOURCES/check_samples.js" "$BTKIT_TOOLS/typescript" <samples.json >counts.json
    echo "# $1 $(<counts.json)" >&3
    jq -e --argjson count "$2" '.samples == $count and .calls > .samples and .impossible == 0' counts.json
}

are_complete() {
    jq -e '.complete >= .samples * 0.995' counts.json
}

@test "v8: samples of the TypeScript compiler are complete, and each is possible" {
    local compiler=$BTKIT_TOOLS/typescript/lib/tsc.js release
    [[ -n ${BTKIT_SLOW_TESTS-} ]] || skip "slow: set BTKIT_SLOW_TESTS=1"
    [[ -e $compiler ]] || skip "TypeScript is not installed: install npm, then run make test-deps"
    cp "$compiler" input.js
    for release in ${V8_RELEASES:-24}; do
        use_node "$release"
        start_target "$NODE" "$SOURCES/compile_forever.js" "$compiler" --noEmit --allowJs --checkJs --lib es5 input.js
        in_compiler() { btstack "$PID" -t "$PID" -f folded 2>/dev/null | grep -q executeCommandLine; }
        wait_until in_compiler
        take_samples "$release" "${V8_SAMPLES:-1000}"
        # A thread that loses the processor gives one stack again and again, so one unlucky
        # instant can leave too many of a short run incomplete.
        for _ in 1 2; do
            if [[ -z ${V8_SAMPLES-} ]] && ! are_complete; then
                take_samples "$release" 1000
            fi
        done
        are_complete
        stop_target "$PID"
        to_json <samples.bt | cmp - samples.json
    done
}
