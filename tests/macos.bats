#!/usr/bin/env bats
# Mac programs, run in an emulator that knows their true stacks, and dumped in each format.

load helpers/common

setup_file() {
    command -v ld64.lld-19 >/dev/null || return 0
    for arch in x86_64 arm64; do
        "$PROGRAMS/macos/build.sh" "$arch" "$BATS_FILE_TMPDIR/$arch"
    done
}

# use ARCH: goes to a fresh copy of that build.
use() {
    require ld64.lld-19
    cp -r "$BATS_FILE_TMPDIR/$1" "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR/$1" || return
}

# emulate SCENE FORMAT: writes the files dump and truth.
emulate() { /usr/bin/python3 -B "$PROGRAMS/macos/emulate.py" "$1" "$2" dump >truth; }
addresses() { btunwind | btrender -f json | jq -c '.threads[] | [.frames[].pc]'; }
ends() { btunwind | btrender -f json | jq -r '[.threads[].end] | unique | join(" ")'; }
functions() { btunwind | btsym "$@" | btrender -f json | jq -r '.threads[] | [.frames[].function] | join(" ")'; }
list_compact() { "$BTKIT_BUILD/macos/list_compact" "$1" "${2/arm64/aarch64}"; }

MAIN="inlined leaf small_frame large_frame needs_dwarf clobbers_frame_pointer with_frame_pointer main start"
WORKER="inlined leaf small_frame large_frame worker thread_start"

@test "a full core gives true stacks across _sigtramp, and names, with no system files" {
    for arch in x86_64 arm64; do
        use "$arch"
        emulate signal full
        run -0 btsnap -c dump -o stream
        assert_output ""
        diff truth <(addresses <stream)
        assert_equal "$(ends <stream)" complete
        assert_equal "$(to_json <stream | jq -c '[.threads[].tid]')" '[1,2]'
        assert_equal "$(functions <stream)" "inlined leaf small_frame handler _sigtramp $MAIN"$'\n'"$WORKER"
        run -1 grep -q hunter2 stream
    done
}

@test "an arm64 core gives the address and the thread of a bad access" {
    use arm64
    emulate stop faulted
    btsnap -c dump -o stream
    assert_equal "$(to_json <stream | jq -c '[.fault_address, (.threads[] | select(.crashed).tid)]')" '["0x45",2]'
    assert_regex "$(to_text <stream)" 'address 0x45'
}

@test "stacks equal lldb's" {
    require lldb
    for arch in x86_64 arm64; do
        use "$arch"
        emulate stop full
        timeout 60 lldb --batch --no-lldbinit -o 'target create program --core dump' \
            -o 'target modules load -f program -s 0x2468000' \
            -o 'target modules add root/usr/lib/system/libsystem_pthread.dylib' \
            -o 'target modules load -f libsystem_pthread.dylib -s 0x7ff800100000' -o 'bt all' >lldb.out 2>&1
        diff <(sed -n '/^(lldb) bt all/,$ s/.*frame #[0-9]*: 0x0*\([0-9a-f]*\).*/0x\1/p' lldb.out | uniq) \
            <(btsnap -c dump | addresses | jq -r '.[]')
    done
}

@test "the stack is right at every instruction, prologues and epilogues included" {
    for arch in x86_64 arm64; do
        use "$arch"
        emulate steps image-list
        (($(wc -l <truth) > 80))
        btsnap -c dump --sysroot root >stream
        diff truth <(addresses <stream)
    done
}

@test "dumps of stacks alone take code and tables from the files that they list" {
    for arch in x86_64 arm64; do
        use "$arch"
        for format in image-list single-images minidump; do
            emulate signal "$format"
            btsnap -c dump --sysroot root >stream
            diff truth <(addresses <stream)
            assert_equal "$(ends <stream)" complete
            btsnap -c dump --sysroot root --full >>stream
            run -1 grep -q hunter2 stream
        done
    done
}

@test "a minidump gives the exception and thread names, and crosses _sigtramp with no system files" {
    for arch in x86_64 arm64; do
        use "$arch"
        emulate signal minidump
        run -3 btsnap -c dump -o stream
        assert_line --regexp "cannot find /usr/lib/system/libsystem_platform.dylib \(UUID [0-9a-f]{32}\)"
        diff truth <(addresses <stream)
        assert_equal "$(ends <stream)" complete
        run jq -r '[.pid, .command, .signal, .fault_address, .threads[].tid, .threads[1].name] | join(" ")' \
            <(to_json <stream)
        assert_output "4321 program SIGSEGV 0x45 100 101 wörker"
    done
}

@test "a minidump keeps the caller of a system call, with no system files" {
    for arch in x86_64 arm64; do
        use "$arch"
        emulate waits minidump
        run -3 btsnap -c dump -o stream
        diff truth <(addresses <stream)
    done
}

@test "a core that lists no images needs -e" {
    use arm64
    emulate stop bare
    run -3 btsnap -c dump -o stream
    assert_output --partial "give its program with -e"
    run -0 btsnap -c dump -e program -o stream
    assert_output --partial "taken on trust"
    assert_regex "$(functions <stream)" "^${MAIN% start}"
}

@test "a dSYM gives lines wherever it is, but only with the right UUID" {
    use arm64
    emulate stop full
    btsnap -c dump | btunwind >stream
    line() { btsym "$@" stream | btrender -f json | jq '.threads[0].frames[0].line'; }
    expected=$(grep -n 'line: stop' "$PROGRAMS/macos/program.c" | cut -d: -f1)
    assert_equal "$(line)" "$expected"

    mkdir symbols
    mv program.dSYM symbols/renamed.dSYM
    export XDG_CACHE_HOME=$PWD/cache
    cp -r "$BATS_FILE_TMPDIR/x86_64/program.dSYM" .
    assert_equal "$(line --no-cache)" null
    assert_equal "$(line --no-cache --debug-dir symbols)" "$expected"
}

@test "a universal file serves both architectures" {
    require llvm-lipo-14
    for arch in x86_64 arm64; do
        use "$arch"
        emulate stop image-list
        llvm-lipo-14 -create "$BATS_FILE_TMPDIR"/{x86_64,arm64}/program -output program
        btsnap -c dump --sysroot root >stream
        assert_equal "$(functions --sysroot root <stream)" "$MAIN"$'\n'"$WORKER"
    done
}

@test "symbols are found by name and by address, and a stripped function has no name" {
    use x86_64
    address=0x$(llvm-nm program | sed -n 's/^0*\(.*\) t _large_frame$/\1/p')
    rm -r program.dSYM
    run btsym -e program --lookup large_frame
    assert_output --partial "${address#0x}"
    run btsym -e program -f "$address"
    assert_line -n 0 large_frame
    llvm-strip -x program
    run btsym -e program -f "$address"
    assert_line -n 0 '??'
}

@test "compact tables decode as llvm-objdump shows, and mean what the prologues do" {
    for arch in x86_64 arm64; do
        use "$arch"
        python3 "$PROGRAMS/macos/prologues.py" "$arch" >meanings
        clang -target "$arch-apple-macos11" -c prologues.s
        ld64.lld-19 -arch "$arch" -platform_version macos 11.0 11.0 -dylib -o prologues prologues.o
        for file in program prologues; do
            llvm-objdump --unwind-info "$file" >"$file.listing"
            diff <(sed -n 's/.*function offset=\(0x[0-9a-f]*\), encoding.*=\(0x[0-9a-f]*\)$/\1 \2/p' "$file.listing") \
                <(list_compact "$file" "$arch" | cut -d ' ' -f 1,2)
        done
        diff <(uniq meanings) <(list_compact prologues "$arch" | cut -d ' ' -f 3-)
    done
    # Both kinds of page, and every mode, were met.
    (($(grep -c 'encoding=0x.*' prologues.listing) > 0 && $(grep -c ', encoding\[' prologues.listing) > 0))
    assert_equal "$(list_compact program arm64 | cut -c 15 | sort -u | tr -d '\n0')" 234
    assert_equal "$(list_compact ../x86_64/program x86_64 | cut -c 15 | sort -u | tr -d '\n0')" 1234
}

@test "a cut dump, a Mach-O program, and other processors and systems are each named" {
    use arm64
    emulate stop full
    head -c -20000 dump >short
    run -3 btsnap -c short -o stream
    assert_line --partial "short is truncated: 20000 of"
    run -1 btsnap -c program -o stream
    assert_output --partial "a Mach-O file, but not a core"
    printf '\xce\xfa\xed\xfe\x07\0\0\0' | dd of=dump conv=notrunc status=none
    run -1 btsnap -c dump -o stream
    assert_output --partial "its architecture, i386 (macOS), is not supported"
    for system in 'AMD64 Win32NT Windows' 'MIPS Linux mips'; do
        read -r processor platform name <<<"$system"
        printf -- '--- !minidump\nStreams:\n- {Type: SystemInfo, Processor Arch: %s, Platform ID: %s}\n' \
            "$processor" "$platform" | yaml2obj -o other.dmp
        run -1 btsnap -c other.dmp -o stream
        assert_output --partial "$name"
    done
}

@test "the Mach back end compiles for both Macs" {
    zig=$BTKIT_TOOLS/zig/bin/zig
    [[ -x $zig ]] || skip "zig is not installed: run make test-deps"
    mkdir include
    ln -s /usr/include/msgpack /usr/include/msgpack.h include
    for arch in x86_64 aarch64; do
        for source in "$ROOT"/lib/capture/macos/*.c; do
            ZIG_GLOBAL_CACHE_DIR=$PWD/zig ZIG_LOCAL_CACHE_DIR=$PWD/zig "$zig" cc -target "$arch-macos" \
                -std=gnu11 -Wall -Wextra -Wconversion -Werror -I"$ROOT/lib" -isystem include -c "$source" -o part.o
            grep -q ' T _\(task\|snapshot\)_' <(llvm-nm part.o)
        done
    done
}

# The stand-in aborts on a leaked port or a task left suspended.
use_stand_in() {
    use "$(uname -m | sed s/aarch64/arm64/)"
    emulate signal full
    STAND_IN_IMAGE_LIST=$(<image-list)
    export STAND_IN_CORE=dump STAND_IN_IMAGE_LIST
    live() { "$BTKIT_BUILD/macos/stand-in-btsnap" "$@" >stream; }
}

@test "the Mach back end gives true stacks, ids and names" {
    use_stand_in
    live -p 42
    diff truth <(addresses <stream)
    run jq -c '[.pid, .command, (.threads[] | .tid, .name, .end)]' <(to_json <stream)
    assert_output '[42,"program",7000,null,"complete",7001,"worker","complete"]'
    live -p 42 --full
    run -1 grep -q hunter2 stream
    run -1 live -p 43
    assert_line --partial "cannot open process 43"
    run -1 live -p 42 -t 1
    assert_line --partial "no such thread"
}

@test "the Mach back end resumes and releases everything, whichever call fails" {
    use_stand_in
    calls=$(live -p 42 2>&1 | sed -n 's/^stand-in: \([0-9]*\) calls/\1/p')
    ((calls > 30))
    failures=0
    for ((call = 1; call <= calls; call++)); do
        status=0
        STAND_IN_FAIL=$call live -p 42 2>errors || status=$?
        ((status <= 1)) && grep -q '^stand-in: ' errors || fail "call $call: $status: $(<errors)"
        failures=$((failures + status))
    done
    ((failures >= 4))
}
