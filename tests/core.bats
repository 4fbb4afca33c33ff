#!/usr/bin/env bats
# btsnap -c on Linux: ELF cores whole, damaged and mismatched, and minidumps.

load helpers/common

build_library() {
    "${COMPILER:-gcc}" -O2 -g -fPIC -shared -Wl,--build-id "$@" -o libdescend.so "$PROGRAMS/core/library.c"
}

build_program() {
    build_library
    "${COMPILER:-gcc}" -O2 -g -pthread -o crash "$PROGRAMS/core/crash.c" -L. -ldescend -Wl,-rpath,"$PWD"
}

build_static() {
    "${COMPILER:-gcc}" -O2 -g -pthread "$@" -o crash "$PROGRAMS"/core/{crash,library}.c
}

crash() {
    allow_cores
    start_background env SECRET=hunter2 ./crash "$@"
    collect_kernel_core "$PID"
    [[ $CORE == ./core ]] || mv "$CORE" core
}

crash_in_qemu() {
    ulimit -c unlimited || skip "the hard limit forbids cores"
    # The filter empties the core of qemu itself, not that of its guest.
    (echo 0 >/proc/self/coredump_filter && exec qemu-aarch64 -L /usr/aarch64-linux-gnu ./crash segv) || true
    mv qemu_crash_*.core core
}

edit() { python3 "$PROGRAMS/core/edit.py" "$@"; }
build_id() { readelf -n "$1" | sed -n 's/.*Build ID: //p'; }
addresses() { btunwind | btrender -f json | jq -c '.threads[] | [.tid, .end, .frames[].pc]'; }
crashed_functions() {
    btunwind | btsym "$@" | btrender -f json | jq -r '.threads[0] | [.frames[:5][].function, .end] | join(" ")'
}

CRASHED="fault library_descend library_descend library_descend run_faulting complete"

assert_same_as_eu_stack() {
    diff <(eu-stack -q -n 0 --core "$1" -e crash | sed -n 's/^#[0-9]* *0x0*/0x/p') \
        <(btsnap -c "$1" | btunwind | btrender -f json | jq -r '.threads[].frames[].pc')
}

@test "a kernel core gives the signal, its address, and the crashing thread first" {
    build_program
    crash segv
    btsnap -c core >stream
    run jq -r '[.pid, .command, .signal, .fault_address, (.threads | length)] | join(" ")' <(to_json <stream)
    assert_output "$PID crash SIGSEGV 0x1234 4"
    assert_equal "$(crashed_functions <stream)" "$CRASHED"
    assert_same_as_eu_stack core
    grep -q hunter2 core
    run -1 grep -q hunter2 stream
}

@test "a signal that was sent has no fault address" {
    build_program
    crash abort
    run jq -c '[.signal, .fault_address]' <(btsnap -c core | to_json)
    assert_output '["SIGABRT",null]'
}

@test "static, static-PIE and fixed-address programs unwind as in eu-stack" {
    for kind in -static -static-pie -no-pie; do
        build_static "$kind"
        crash segv
        assert_equal "$(btsnap -c core | crashed_functions)" "$CRASHED"
        assert_same_as_eu_stack core
    done
}

@test "a core from gcore has no signal, and one that is cut has lost its threads" {
    build_program
    start_target ./crash wait
    wait_until all_asleep "$PID"
    gcore -o dump "$PID" >/dev/null 2>&1
    run jq -c '[.signal, .threads[].end]' <(btsnap -c "dump.$PID" | to_json)
    assert_output '[null,"complete","complete","complete"]'
    assert_same_as_eu_stack "dump.$PID"
    head -c 100000 "dump.$PID" >short
    run -1 btsnap -c short -o stream
    assert_output --regexp '^btsnap: cannot read short: it is truncated.*no threads.* bytes are missing$'
}

@test "a piped or compressed core gives the same stream, and leaves no file behind" {
    build_program
    crash segv
    btsnap -c - < <(cat core) >expected
    mkdir spool
    for packer in cat zstd 'xz -0' lz4 gzip; do
        $packer <core >packed
        touch -d @0 packed
        TMPDIR=$PWD/spool btsnap -c - <packed | cmp - expected
        $packer <core | TMPDIR=$PWD/spool btsnap -c - | cmp - expected
    done
    rmdir spool
    run -1 env TMPDIR="$PWD/spool" btsnap -c packed -o stream
    assert_output --partial "cannot copy packed to $PWD/spool"
}

@test "a 10 GB core is read in 100 MB of address space" {
    [[ -z ${BTKIT_SANITIZED:-} ]] || skip "AddressSanitizer reserves terabytes"
    build_program
    crash segv 2 10
    (($(stat -c %s core) > 10 * 1024 ** 3))
    (ulimit -v 100000 && btsnap -c core >stream)
    assert_equal "$(crashed_functions <stream)" "$CRASHED"
}

@test "-t picks a thread of a core" {
    build_program
    crash segv
    assert_equal "$(btsnap -c core -t "$PID" | to_json | jq -c '[.threads[].tid]')" "[$PID]"
    run -1 btsnap -c core -t 1 -o stream
}

@test "-e and --sysroot find files that have moved" {
    build_program
    crash segv
    mkdir -p "root$PWD"
    mv libdescend.so "root$PWD"
    mv crash renamed
    btsnap -c core -e renamed --sysroot root >stream
    assert_equal "$(crashed_functions --sysroot root <stream)" "$CRASHED"
}

@test "-e finds a program that the dynamic linker was told to run, and names a wrong one" {
    build_static
    allow_cores
    start_background "$(readelf -l crash | sed -n 's/.*interpreter: \(.*\)]/\1/p')" ./crash segv
    collect_kernel_core "$PID"
    mv crash renamed
    btsnap -c "$CORE" -e renamed >stream
    assert_equal "$(crashed_functions <stream)" "$CRASHED"
    run -3 btsnap -c "$CORE" -e "$(type -P true)" -o stream
    assert_line --regexp '^btsnap: not using .*/true: it is not the program that the process ran$'
}

@test "a core that was filtered down to no stacks says so" {
    build_program
    echo 0x10 >/proc/self/coredump_filter
    crash segv
    run -0 btsnap -c core -o stream
    assert_output --regexp '^btsnap: core was written without .* stacks: .*coredump_filter must be set$'
}

@test "a missing library gives what there is, its build ID, and status 3" {
    build_program
    crash segv
    id=$(build_id libdescend.so)
    rm libdescend.so
    run -3 btsnap -c core -o stream
    assert_output --regexp "^btsnap: cannot find $PWD/libdescend.so \(build ID $id\).*keep the core"
    run jq -r '.threads[0] | .frames[0].function, .frames[1].module, .end' <(to_json <stream)
    assert_line -n 0 fault
    assert_line -n 1 "$PWD/libdescend.so"
    refute_line -n 2 complete
}

@test "a missing library that no stack runs through is no finding" {
    build_program
    start_target ./crash wait 0
    gcore -o dump "$PID" >/dev/null 2>&1
    rm libdescend.so
    run -0 btsnap -c "dump.$PID" -o stream
    assert_output ""
}

@test "another build of a library is refused, naming the ID needed" {
    build_program
    crash segv
    id=$(build_id libdescend.so)
    rm libdescend.so
    btsnap -c core >without || true
    build_library -DOTHER_BUILD
    run -3 btsnap -c core -o stream
    assert_line --regexp "not using $PWD/libdescend.so.*$id"
    cmp stream without
}

@test "a library with no build ID is checked by its first page" {
    build_program
    build_library -Wl,--build-id=none
    crash segv
    assert_equal "$(btsnap -c core | crashed_functions)" "$CRASHED"
    build_library -Wl,--build-id=none -DOTHER_BUILD
    run -3 btsnap -c core -o stream
    assert_line --regexp "not using $PWD/libdescend.so.*fingerprint"
    assert_equal "$(to_json <stream | jq -c '.threads[0].frames[1] | [.module, .line]')" "[\"$PWD/libdescend.so\",null]"
}

@test "a truncated core gives every thread that survives, and how much is missing" {
    build_program
    crash segv
    edit cut-after-thread-stacks core >short
    run -3 btsnap -c short -o stream
    whole=$(stat -c %s core)
    assert_line --partial "short is truncated: $((whole - $(stat -c %s short))) of $whole bytes are missing"
    diff <(btsnap -c core | addresses | grep -v "^\[$PID,") <(addresses <stream | grep -v "^\[$PID,")
    assert_regex "$(addresses <stream | grep "^\[$PID,")" not-captured
}

@test "a core cut anywhere, compressed or not, is never taken for whole" {
    build_program
    crash segv
    zstd -q core
    for file in core core.zst; do
        size=$(stat -c %s "$file")
        for length in 5 40 100 3000 6000 20000 $((size / 2)) $((size - 1)); do
            ((length < size)) || continue
            head -c "$length" "$file" >short
            run btsnap -c short -o stream
            [[ $status == [13] && $output == btsnap:* ]] || fail "$file cut at $length: $status $output"
        done
    done
}

@test "more than 65,535 segments, with or without the header that counts them" {
    build_program
    crash segv
    edit many-segments core >many
    readelf -h many | grep -q 'Number of program headers: *65535 (700'
    diff <(btsnap -c core | addresses) <(btsnap -c many | addresses)
    truncate -s -64 many
    diff <(btsnap -c core | addresses) <(btsnap -c many | addresses)
    edit absurd-segment-count core >absurd
    run -1 btsnap -c absurd -o stream
    assert_output --partial "more than 4194304 segments"
}

@test "unterminated and oversized notes" {
    build_program
    crash segv
    edit unterminated core >changed
    diff <(btsnap -c core | addresses) <(btsnap -c changed | addresses)
    assert_equal "$(btsnap -c changed | to_json | jq -r .command)" xxxxxxxxxxxxxxxx
    edit oversized-note core >changed
    run -3 btsnap -c changed -o stream
    assert_output --partial "damaged note at byte"
    assert_equal "$(crashed_functions <stream)" "$CRASHED"
}

@test "a core with no file list is read through link_map" {
    build_program
    crash segv
    edit no-file-list core >changed
    run -0 btsnap -c changed -o stream
    assert_output ""
    diff <(btsnap -c core | addresses) <(addresses <stream)
    assert_equal "$(crashed_functions <stream)" "$CRASHED"
}

@test "a qemu core has no file list and no headers, and still refuses another build" {
    require qemu-aarch64 aarch64-linux-gnu-gcc
    COMPILER=aarch64-linux-gnu-gcc
    build_program
    crash_in_qemu
    run -0 btsnap -c core --sysroot /usr/aarch64-linux-gnu -o stream
    assert_output --partial "lacks build IDs"
    assert_equal "$(crashed_functions --sysroot /usr/aarch64-linux-gnu <stream)" "$CRASHED"

    build_library -DOTHER_BUILD
    run -3 btsnap -c core --sysroot /usr/aarch64-linux-gnu -o stream
    assert_line --partial "not using $PWD/libdescend.so"

    mv crash renamed
    run -3 btsnap -c core --sysroot /usr/aarch64-linux-gnu -o stream
    assert_output --partial "give the program with -e"
}

@test "thread pointers and the signature mask come from AArch64's notes" {
    require qemu-aarch64 aarch64-linux-gnu-gcc
    COMPILER=aarch64-linux-gnu-gcc
    build_static -static
    crash_in_qemu
    edit arm-notes core >changed
    btsnap -c changed | btrender -f records >listing
    assert_equal "$(jq -c '.. | .pointer_signature_mask? // empty' listing)" $((0x0f << 48))
    run jq -r 'select(.[0] == "registers") | .[1].threads[][2]' listing
    assert_line -n 0 $((0x7000))
    assert_equal "$(sort -u <<<"$output" | wc -l)" 4
}

@test "--full keeps a core's heap, but not its environment" {
    build_program
    crash segv
    btsnap -c core >stream
    run -1 grep -q ready stream
    btsnap -c core --full >stream
    grep -q ready stream
    run -1 grep -q hunter2 stream
}

@test "what is not a core, or is of an unknown architecture, gets one line" {
    build_program
    crash segv
    edit riscv core >foreign
    : >empty
    echo kept >stream
    run -1 btsnap -c foreign -o stream
    assert_output "btsnap: cannot read foreign: its architecture, riscv (64-bit, little-endian), is not supported"
    run -1 btsnap -c crash -o stream
    assert_output --regexp '^btsnap: cannot read crash: it is an ELF file, but not a core[^[:cntrl:]]*$'
    run -1 btsnap -c "$PROGRAMS/core/crash.c" -o stream
    assert_output --regexp '^btsnap: .*: it is not a core file[^[:cntrl:]]*$'
    run -1 btsnap -c empty -o stream
    assert_output "btsnap: cannot read empty: it is empty"
    run -1 btsnap -c core -e mistyped -o stream
    assert_output "btsnap: cannot open mistyped: No such file or directory"
    assert_equal "$(<stream)" kept
}

@test "a Linux minidump from lldb unwinds as lldb does" {
    require lldb
    build_program
    timeout 60 lldb --batch --no-lldbinit -O 'settings set symbols.enable-external-lookup false' \
        -o 'settings set target.disable-aslr false' -o 'break set -n fault' -o run \
        -o 'process save-core --plugin-name=minidump --style=stack crash.dmp' -o bt -o kill \
        -- ./crash segv >lldb.out 2>&1
    btsnap -c crash.dmp >stream
    assert_equal "$(crashed_functions <stream)" "$CRASHED"
    diff <(sed -n '/^(lldb) bt/,$ s/.*frame #[0-9]*: 0x0*\([0-9a-f]*\).*/0x\1/p' lldb.out) \
        <(btunwind stream | btrender -f json | jq -r '.threads[0].frames[].pc')
}
