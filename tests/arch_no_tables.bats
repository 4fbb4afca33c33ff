#!/usr/bin/env bats
# Real processes whose code has neither unwind tables nor frame pointers.

load helpers/common
load helpers/arch

# Each thread's frames as offsets in their modules, and how its stack ended.
offsets() {
    btunwind | btrender -f json | jq -c '.threads[] | [[.frames[].offset], .end]'
}

# snapshot_with_symbols PROGRAM: leaves named.bt and stacks.json.
snapshot_with_symbols() {
    start_target "./$1"
    wait_until all_asleep "$PID"
    btsnap -p "$PID" >named.bt
    to_json <named.bt >stacks.json
}

# assert_same_when_stripped PROGRAM: its frames are those in named.bt.
assert_same_when_stripped() {
    strip -o stripped "$1"
    start_target ./stripped
    wait_until all_asleep "$PID"
    assert_equal "$(btsnap -p "$PID" | offsets)" "$(offsets <named.bt)"
}

# check_musl FLAG...: with symbols the names are the source's; without, the frames are the same.
check_musl() {
    require musl-gcc
    musl-gcc -O2 "${NEITHER[@]}" "$@" -o sleepers "$PROGRAMS/arch/sleepers.c"
    snapshot_with_symbols sleepers
    run -0 functions 0
    assert_output --regexp ' join_forever main [^ ]+ _start complete$'
    run -0 functions 1
    assert_output --regexp ' wait_in_epoll (descend ){4}poller [^ ]+ [^ ]+ complete$'
    run -0 functions 2
    assert_output --regexp ' wait_on_condition waiter [^ ]+ [^ ]+ complete$'
    assert_same_when_stripped sleepers
}

@test "musl's threads unwind to their roots when linked statically, stripped or not" {
    use_architecture x86_64
    check_musl -static
}

@test "musl's threads unwind to their roots when linked dynamically, stripped or not" {
    use_architecture x86_64
    check_musl
}

@test "an abort in the cold part of a function is traced back through the hot part" {
    use_architecture x86_64
    require musl-gcc
    allow_cores
    musl-gcc -O2 "${NEITHER[@]}" -static -o sleepers "$PROGRAMS/arch/sleepers.c"
    start_background ./sleepers abort
    collect_kernel_core "$PID"
    btsnap -c "$CORE" >named.bt
    to_json <named.bt >stacks.json
    run -0 functions 0
    assert_output --regexp ' abort check_second(\.cold)? main [^ ]+ _start complete$'
    strip sleepers
    assert_equal "$(btsnap -c "$CORE" | offsets)" "$(offsets <named.bt)"
}

@test "a case of an interpreter's loop is unwound with no symbols" {
    use_architecture x86_64
    "$CC" -O2 "${NEITHER[@]}" -o interpreter "$PROGRAMS/arch/interpreter.c"
    snapshot_with_symbols interpreter
    run -0 functions 0
    assert_output --regexp 'pause run[^ ]* main .* complete$'
    assert_same_when_stripped interpreter
}

@test "just after clone, the parent returns and the child is a root" {
    use_architecture x86_64
    require gdb musl-gcc
    local compiler
    for compiler in "$CC" musl-gcc; do
        "$compiler" -O2 -static -pthread -o sleepers "$PROGRAMS/arch/sleepers.c"
        # shellcheck disable=SC2016 # gdb's variables
        timeout 60 gdb -batch -nx -ex 'catch syscall clone clone3' -ex run -ex 'delete 1' \
            -ex 'gcore parent.core' -ex 'break *$pc if $rax == 0' -ex continue \
            -ex 'gcore child.core' sleepers >gdb.log 2>&1
        btsnap -c parent.core | to_json >stacks.json
        run -0 functions 0
        assert_output --regexp '^_*clone3? .*pthread_create[^ ]* main .* complete$'
        btsnap -c child.core | to_json >stacks.json
        run -0 functions 0
        assert_output --regexp '^_*clone3? complete$'
    done
}

@test "without Zydis, a walk that needed it says so" {
    use_architecture x86_64
    require musl-gcc
    musl-gcc -O2 "${NEITHER[@]}" -static -o sleepers "$PROGRAMS/arch/sleepers.c"
    start_target ./sleepers
    wait_until all_asleep "$PID"
    btsnap -p "$PID" >whole.bt
    # An empty file of its name hides the library.
    touch "$(objdump -p "$("$CC" -print-file-name=libZydis.so)" | awk '/SONAME/ { print $2 }')"
    run -0 env LD_LIBRARY_PATH="$PWD" btsnap -p "$PID" -o cut.bt
    assert_output --regexp '^btsnap: cannot load .*libZydis.*no unwind tables; install Zydis$'
    run -0 env LD_LIBRARY_PATH="$PWD" btunwind whole.bt -o cut.bt
    assert_output --regexp '^btunwind: cannot load .*libZydis.*no unwind tables; install Zydis$'
}

@test "a frame pointer that nothing vouches for leaves a marked gap" {
    use_architecture x86_64
    "$CC" -O1 "${FRAME_POINTERS[@]}" -s -o opaque "$PROGRAMS/arch/opaque.c"
    start_target ./opaque
    wait_until all_asleep "$PID"
    run -0 jq -c '.threads[0] | [.end, (.frames[] | select(.via == "fp").flags)]' \
        <(btsnap -p "$PID" | to_json)
    assert_output '["gap",["after-gap"]]'
}

# check_call_sites ARCHITECTURE LIBRARY LEAST_RIGHT MOST_WRONG: a percentage, and a number of calls.
check_call_sites() {
    use_architecture "$1"
    [[ -e $2 ]] || skip "$2 is not installed"
    python3 "$PROGRAMS/arch/check_call_sites.py" "$BTKIT_BUILD/tools/call_sites" "$ARCH" \
        "${CC%-gcc}" "$2" 2>wrong.log | tee counts.json
    jq --exit-status --argjson right "$3" --argjson wrong "$4" \
        'all(.[]; add > 5000 and 100 * .right / add > $right and (.wrong // 0) <= $wrong)' counts.json
}

@test "at each call in glibc, the instructions give the frame that the tables give" {
    check_call_sites x86_64 /lib/x86_64-linux-gnu/libc.so.6 95 0
    check_call_sites aarch64 /usr/aarch64-linux-gnu/lib/libc.so.6 95 0
    # One function's hand-written table leaves out a change of sp.
    check_call_sites i386 /usr/lib32/libc.so.6 97 2
}

@test "cold parts laid end to end, and callees that pop, do not mislead the analysis" {
    check_call_sites x86_64 /lib/x86_64-linux-gnu/libstdc++.so.6 75 5
    check_call_sites i386 /usr/i686-linux-gnu/lib/libstdc++.so.6 97 5
}
