#!/usr/bin/env bats
# btsym finds a snapshot's files wherever they are, and never uses the wrong one.

load helpers/common
load helpers/sym

setup_file() { build_shared_sample; }

setup() {
    common_setup
    mkdir bin
    cp "$SAMPLE" bin/sample
}

# The program is captured stripped and then ended; its debug information is left in ./aside.
capture_stripped() {
    separate_debug bin/sample aside
    "$@"
    capture_sample bin/sample
    stop_target "$PID"
}

add_debug_link() {
    cp aside linked.dbg
    objcopy --add-gnu-debuglink=linked.dbg bin/sample
    rm linked.dbg
}

# found_at PATH [OPTION...]: the debug file serves from there.
found_at() {
    install -D aside "$1"
    assert_full_frames "${@:2}"
    rm "$1"
}

rebuild_differently() {
    g++ -O2 -g -ffunction-sections -DRATE=9 -c "$SAMPLES/second.cc"
    g++ -O2 -Wl,--gc-sections "$@" "${SAMPLE%/*}/sample.o" second.o
}

@test "debug files by build ID, by debug link and by path" {
    capture_stripped add_debug_link
    found_at "$(tree_path debug bin/sample)" --debug-dir absent --debug-dir debug
    found_at "$(tree_path root/usr/lib/debug bin/sample)" --sysroot root
    found_at bin/linked.dbg
    found_at bin/.debug/linked.dbg
    found_at "debug$PWD/bin/linked.dbg" --debug-dir debug
    found_at "root/usr/lib/debug$PWD/bin/sample.debug" --sysroot root
    found_at debug/sample.debug --debug-dir debug
    rm bin/sample
    found_at "$(tree_path debug aside)" --debug-dir debug
}

@test "a module with no symbols is named once, with its build ID; --verbose lists the places" {
    capture_stripped true
    cat sample.bt sample.bt | btsym 2>messages >named.bt
    assert_equal "$(<messages)" "btsym: no symbols for part of $PWD/bin/sample: install the debug file for build ID $(build_id aside), or try --debug-dir"
    btrender named.bt | grep 'sample+0x' >/dev/null
    run frames --verbose
    assert_line "btsym: looked at $(tree_path /usr/lib/debug aside): not there"
}

@test "a missing program exits 3, and --sysroot supplies it" {
    capture_sample bin/sample
    stop_target "$PID"
    mkdir -p "root$PWD"
    mv bin "root$PWD"
    run -3 btsym -o named.bt sample.bt
    assert_output --partial "cannot find the file with build ID $(build_id "$SAMPLE")"
    assert_full_frames --sysroot root
    run -3 btsym --sysroot rot --debug-dir debgu -o named.bt sample.bt
    assert_line 'btsym: cannot use --sysroot rot: No such file or directory'
    assert_line 'btsym: cannot use --debug-dir debgu: No such file or directory'
}

@test "another build of the program, or of its debug file, is refused" {
    capture_stripped add_debug_link
    rebuild_differently -o bin/linked.dbg
    run frames
    assert_line "btsym: not using $PWD/bin/linked.dbg: it is another build than the one needed (build ID $(build_id aside))"
    refute_output --partial checkout
    mv bin/linked.dbg bin/sample
    run -3 frames
    assert_line --partial "not using $PWD/bin/sample: it is another build"
    refute_output --partial checkout
}

@test "with no build ID, a fingerprint tells a stripped copy from another build" {
    g++ -O2 -Wl,--gc-sections,--build-id=none -o bin/sample "${SAMPLE%/*}"/*.o
    cp bin/sample unstripped
    capture_stripped add_debug_link
    found_at bin/linked.dbg
    mv unstripped bin/sample
    assert_full_frames
    btsym --export exported -o /dev/null sample.bt

    rebuild_differently -Wl,--build-id=none -o bin/sample
    run -3 frames
    assert_line --regexp 'another build than the one needed \(fingerprint [0-9a-f]{32}\)$'
    refute_output --partial checkout
    assert_full_frames --debug-dir exported
}

@test "btstack's cached fingerprint is the one that btsnap takes, and serves only its own file" {
    named_fingerprint() { "$@" 2>&1 >/dev/null | grep -Eo 'fingerprint [0-9a-f]{32}'; }
    uncached() { btsnap -p "$PID" | to_json; }
    local word expected earlier=
    for word in first other; do
        # The two builds are alike in their first page.
        rm bin/sample
        gcc -O2 -s -Wl,--build-id=none -x c -o bin/sample - <<<"#include <stdio.h>
            #include <unistd.h>
            int main(void) { puts(\"ready $word\"); fflush(stdout); return pause(); }"
        start_target bin/sample
        wait_until all_asleep "$PID"
        expected=$(named_fingerprint uncached)
        assert_not_equal "$expected" "$earlier"
        assert_equal "$(named_fingerprint btstack "$PID")" "$expected"
        assert_equal "$(named_fingerprint btstack "$PID")" "$expected"
        earlier=$expected
        stop_target "$PID"
    done
}

@test "a replaced program is read through the live process, and its names outlast that" {
    start_target bin/sample
    rm bin/sample
    rebuild_differently -o bin/sample
    wait_until all_asleep "$PID"
    btsnap -p "$PID" | btunwind >sample.bt
    assert_full_frames
    stop_target "$PID"
    run frames
    assert_line 'shop::checkout(int) null:null'
}

@test "files that only the live process's mount namespace has" {
    unshare --map-root-user --mount true || skip "no mount namespaces"
    separate_debug bin/sample bin/sample.debug
    mkdir inside
    capture_sample unshare --map-root-user --mount sh -c \
        'mount -t tmpfs none inside && cp bin/* inside && rm bin/* && exec inside/sample'
    assert_full_frames
    stop_target "$PID"
    run -3 frames
}

@test "a debuginfod server, and then its cache alone" {
    require debuginfod curl ip
    unshare --map-root-user --net true || skip "no network namespaces"
    capture_stripped true
    mkdir served
    mv aside served/
    mv bin/sample served/
    run -3 frames

    # debuginfod listens on every interface, so it gets a network with only a loopback.
    start_background unshare --map-root-user --net sh -c \
        'ip link set lo up && exec debuginfod --port=8002 --database=:memory: --scan-file-dir served'
    wait_until grep -q 'started http server' target.out
    local beside_server=(nsenter --target "$PID" --user --net --preserve-credentials env no_proxy=127.0.0.1 "HOME=$PWD")
    for kind in debuginfo executable; do
        wait_until "${beside_server[@]}" curl -sf -o /dev/null "http://127.0.0.1:8002/buildid/$(build_id "$SAMPLE")/$kind"
    done
    "${beside_server[@]}" DEBUGINFOD_URLS=http://127.0.0.1:8002 btsym -o named.bt sample.bt
    btrender named.bt | grep queue_up >/dev/null
    stop_target "$PID"
    HOME=$PWD assert_full_frames
}

@test "MiniDebugInfo" {
    separate_debug bin/sample mini
    strip --strip-debug mini
    xz mini
    objcopy --add-section .gnu_debugdata=mini.xz bin/sample
    capture_sample bin/sample
    run frames
    assert_line 'shop::checkout(int) null:null'
    refute_output --partial btsym:
}

@test "--export gathers the program, debug, dwz, .dwo and .dwp files" {
    require dwz llvm-dwp-22
    for layout in dwz dwo dwp; do
        mkdir -p build bin
        if [[ $layout == dwz ]]; then
            cp bin/sample build/twin
            dwz -m "$PWD/build/common" bin/sample build/twin
            separate_debug bin/sample bin/sample.debug
        else
            (cd build && build_sample ../bin/sample g++ -g -gsplit-dwarf)
        fi
        if [[ $layout == dwp ]]; then
            timeout 60 llvm-dwp-22 -e bin/sample -o bin/sample.dwp
            rm build/*.dwo
        fi
        capture_sample bin/sample
        stop_target "$PID"
        btsym --export $layout sample.bt | btrender -f json >expected
        rm -r build bin
        assert_full_frames --debug-dir $layout
        btsym --debug-dir $layout sample.bt | btrender -f json | cmp - expected
        cmp "$(tree_path $layout /lib/x86_64-linux-gnu/libc.so.6 | sed 's/.debug$//')" /lib/x86_64-linux-gnu/libc.so.6
    done
}

@test "--drop-memory keeps only the frames, and a later run without the files keeps their names" {
    capture_sample bin/sample
    stop_target "$PID"
    btsym --drop-memory -o small.bt sample.bt
    run /usr/bin/python3 -c 'import msgpack, sys; print(*(kind for kind, _ in msgpack.Unpacker(sys.stdin.buffer)))' <small.bt
    assert_output --partial symbols
    refute_output --regexp 'memory|registers|facts'
    btsym small.bt | cmp - small.bt
    rm bin/sample
    mv small.bt sample.bt
    assert_full_frames
}

@test "a frame in the vDSO is named" {
    gcc -O2 -o bin/unusual "$SAMPLES/unusual_code.c"
    capture_sample bin/unusual vdso
    btsym sample.bt | btrender -f json >named.json
    run jq -r '.threads[0].frames[] | select(.module == "[vdso]") | .function' named.json
    assert_output --partial clock_gettime
}

teardown() {
    common_teardown
    rm -f "${PERF_MAP:-}"
}

@test "generated code is named from the perf map, of which the snapshot keeps one line" {
    gcc -O2 -fno-omit-frame-pointer -o bin/unusual "$SAMPLES/unusual_code.c"
    start_target bin/unusual jit
    wait_until all_asleep "$PID"
    local code
    code=$(awk '/^code/ { print $2 }' target.out)
    PERF_MAP=/tmp/perf-$PID.map
    printf '%s\r\n' "$code 8 replaced" '' 'no address' "${code#0x} 8 JS:*total cart.js:3" '1000 10 unrelated' >"$PERF_MAP"
    btsnap -p "$PID" | btunwind >sample.bt
    run ! grep -qa 'unrelated\|replaced' sample.bt

    touch -d '1 hour ago' "$PERF_MAP"
    btsnap -p "$PID" >stale.bt
    run ! grep -qa cart.js stale.bt

    rm "$PERF_MAP"
    run frames
    assert_line 'JS:*total cart.js:3 null:null'
}

# capture_modules COUNT FLAG...: a stack that passes through that many libraries.
capture_modules() {
    gcc -o many "$SAMPLES/many_modules.c" -ldl
    gcc "${@:2}" -DLIBRARY -shared -fPIC -o library "$SAMPLES/many_modules.c"
    for number in $(seq "$1"); do
        cp library "library$number.so"
    done
    capture_sample ./many "$PWD"/library*.so
    stop_target "$PID"
}

@test "with an empty cache, modules share their workers, and the cache is listed once" {
    require strace
    capture_modules 60 -g
    ASAN_OPTIONS=detect_leaks=0 strace -o calls -y -e trace=%process,getdents64 btsym -o named.bt sample.bt
    run -0 jq '[.threads[0].frames[] | select(.function == "pass_through" and .line)] | length' \
        <(btrender -f json named.bt)
    assert_output 60
    (($(grep -c '^wait4' calls) <= 32))
    assert_equal "$(grep -c 'cache/btkit>.* = 0$' calls)" 1
}

@test "a debuginfod server that stalls is given up on after one file" {
    require debuginfod
    capture_modules 3 -Wl,--build-id=uuid
    start_target python3 "$SAMPLES/silent_server.py"
    HOME=$PWD no_proxy=127.0.0.1 DEBUGINFOD_TIMEOUT=1 DEBUGINFOD_RETRY_LIMIT=0 \
        DEBUGINFOD_URLS=http://127.0.0.1:$(cut -d' ' -f2 target.out) run -0 frames
    assert_line --partial 'giving up on the servers in DEBUGINFOD_URLS'
    assert_line --partial pass_through
    wait_until grep -q ^GET target.out
    assert_equal "$(grep -c ^GET target.out)" 1
}

@test "a stripped library of the system is mentioned only with --verbose" {
    echo '#include <thread>
        int main() { std::thread([] { puts("ready"); fflush(stdout); pause(); }).join(); }' |
        g++ -include unistd.h -include cstdio -pthread -o threads -x c++ -
    capture_sample ./threads
    btsym sample.bt 2>messages | btrender -f json >frames.json
    jq -e 'any(.threads[].frames[]; .function == null and (.module | test("libstdc")))' frames.json ||
        skip "libstdc++'s debug file is installed"
    assert_equal "$(<messages)" ''
    run btsym --verbose -o /dev/null sample.bt
    assert_line --regexp '^btsym: no symbols for part of /usr/lib/.*libstdc'
}
