#!/usr/bin/env bats
# Python frames, against what the interpreter itself reports.

load helpers/common
load helpers/arch
load helpers/cpython

VERSIONS=(3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15)

# The threads of a stream have the names and frames in expected.json, and whole stacks.
assert_expected() {
    describe <"$1" >actual.json
    diff <(jq -S . expected.json) <(jq -S '.threads | map(select(.name != "MainThread")
        | {key: .name, value: [.frames[] | select(.kind == "python")
                               | [.function, .file, .line, .bytecode_offset]]})
        | from_entries' actual.json)
    assert_equal "$(jq -c '[.threads[].end] | unique' actual.json)" '["complete"]'
}

# Up to 3.10, each Python frame is run by the native frame after it, and by no other.
assert_each_frame_has_a_call() {
    btunwind <"$1" | btruntime | btsym | btrender -f json | jq -r '.threads[]
        | select(.name | startswith("thrown") | not) | [.frames[] | select(.inlined | not)
        | if .kind == "python" then "P" elif .function // "" | test("^_PyEval_EvalFrameDefault") then "E" else "c" end]
        | join("")' >shapes
    grep -q PE shapes
    run ! grep -vE '^(c|PE)+$' shapes
}

# check_threads [COUNT]
check_threads() {
    start_python threads "${1:-200}"
    btsnap -p "$PID" -o live.bt
    stop_target "$PID"
    assert_equal "$(jq length expected.json)" "${1:-200}"
    assert_expected live.bt
    if [[ $PREFIX == *-3.[89] || $PREFIX == *-3.10 ]]; then
        assert_regex "$(outline through_c)" '^C block C inner_key C outer_key C through_c C run '
        assert_regex "$(outline thrown)" '^C block C leaf C (delegate )?thrown C run '
        assert_each_frame_has_a_call live.bt
        return
    fi
    assert_regex "$(outline through_c)" '^C block inner_key C outer_key C through_c (C )?Thread.run '
    assert_regex "$(outline finalizer)" '^C block Lingering.__del__ C finalizer (C )?Thread.run '
    assert_regex "$(outline bare_finalizer)" '^C finalizer bare_finalizer (C )?Thread.run '
}

@test "cpython: 200 threads match sys._current_frames() in Debian's stripped 3.11" {
    use_python debian
    check_threads
}

@test "cpython: 200 threads match in 3.11" {
    use_python 3.11
    check_threads
}

@test "cpython: 200 threads match in 3.12" {
    use_python 3.12
    check_threads
}

@test "cpython: 200 threads match in 3.13" {
    use_python 3.13
    check_threads
}

@test "cpython: 200 threads match in 3.14" {
    use_python 3.14
    check_threads
}

@test "cpython: 200 threads match in 3.14 without a GIL" {
    use_python 3.14t
    check_threads
}

@test "cpython: threads match in 3.8, 3.9 and 3.10" {
    for version in 3.8 3.9 3.10; do
        use_python "$version"
        check_threads 24
    done
}

@test "cpython: threads match in 3.15, and in 3.13 without a GIL" {
    for version in 3.15 3.13t; do
        use_python "$version"
        check_threads 24
    done
}

@test "cpython: a stripped 3.10 has the same frames in the same places" {
    use_python 3.10
    start_python threads 12
    btsnap -p "$PID" | describe >whole.json
    strip "$PYTHON" -o python
    PYTHONHOME=$PREFIX PYTHON=./python start_python threads 12
    btsnap -p "$PID" -o stripped.bt
    assert_expected stripped.bt
    kinds='[.threads[] | select(.name != "MainThread") | [.frames[].kind]] | sort'
    assert_equal "$(jq -c "$kinds" actual.json)" "$(jq -c "$kinds" whole.json)"
}

@test "cpython: a second libpython that was never started hides nothing" {
    cc -I/usr/include/python3.11 "$PROGRAMS/cpython/embed.c" -o embed -lpython3.11
    for version in 3.9 3.13; do
        use_python "$version"
        for program in ./embed /usr/bin/python3; do
            PYTHON=$program start_python scenarios second_library "$PREFIX/lib/libpython$version.so"
            btsnap -p "$PID" 2>errors | describe >actual.json
            stop_target "$PID"
            assert_equal "$(outline MainThread)" "C block second_library <module> C"
            assert_equal "$(<errors)" ""
        done
    done
}

@test "cpython: an interpreter that exports nothing is found by its symbol table" {
    cc -no-pie -I/usr/include/python3.11 "$PROGRAMS/cpython/embed.c" -o hidden -Wl,--gc-sections \
        -l:libpython3.11.a -lm -lz -lexpat
    run ! grep -q ' _PyEval_' <(nm -D hidden)
    script=$'import os\ndef serve(): print("ready", flush=True); os.read(os.pipe()[0], 1)\nserve()'
    start_target ./hidden -c "$script"
    wait_until all_asleep "$PID"
    btsnap -p "$PID" -o hidden.bt
    strip hidden -o stripped
    rm hidden
    describe <hidden.bt >actual.json
    assert_equal "$(outline '')" "C serve <module> C"

    start_target ./stripped -c "$script"
    btsnap -p "$PID" -o stripped.bt 2>errors
    assert_regex "$(<errors)" '^btsnap: cannot read Python frames in .*: it exports no symbols and has no symbol table; '
}

@test "cpython: threads keep their names under gevent" {
    use_python loops
    start_python scenarios green
    assert_equal "$(btsnap -p "$PID" | describe | jq -c '[.threads[].name] | sort')" '["early","patcher","pool"]'
    use_python debian
    start_python scenarios green
    assert_equal "$(btsnap -p "$PID" | describe | jq -c '[.threads[].name] | sort')" '["early","patcher","python3"]'
}

@test "cpython: 200 threads match with libpython" {
    use_python 3.13
    cc -no-pie -fno-pie -I"$PREFIX/include/python3.13" "$PROGRAMS/cpython/embed.c" -o embed \
        "$PREFIX/lib/libpython3.13.so" -Wl,-rpath,"$PREFIX/lib"
    PYTHONHOME=$PREFIX PYTHON=./embed check_threads
}

# build_layout_reader COMPILER: reader.o, which is what fills in a layout.
build_layout_reader() {
    "$1" -r -D_GNU_SOURCE -ffunction-sections -I"$ROOT/lib" -o reader.o "$ROOT"/lib/runtime/layout.c \
        "$ROOT"/lib/runtime/cpython/{layout,published}.c "$ROOT"/lib/base/{common,cursor,error}.c
}

@test "cpython: the layouts match each version's headers" {
    build_layout_reader cc
    for version in debian "${VERSIONS[@]}"; do
        use_python "$version"
        cc -DNDEBUG -I"$ROOT/lib" -I"$PREFIX/include/python${version/debian/3.11}" -o layout \
            -Wl,--gc-sections "$PROGRAMS/cpython/layout.c" reader.o
        "$PYTHON" -c 'import ctypes, os
os.write(1, (ctypes.c_char * 1024).in_dll(ctypes.pythonapi, "_PyRuntime"))' >published
        run -0 ./layout <published
        assert_output --regexp '^[0-9]{2,3} checked, 0 different$'
    done
}

@test "cpython: the tables hold for AArch64, where a pthread mutex is larger" {
    require aarch64-linux-gnu-gcc qemu-aarch64
    build_layout_reader aarch64-linux-gnu-gcc
    for version in 3.8 3.9 3.10 3.11 3.12; do
        use_python "$version"
        aarch64-linux-gnu-gcc -static -DNDEBUG -I"$ROOT/lib" -I"$PREFIX/include/python$version" \
            -o layout -Wl,--gc-sections "$PROGRAMS/cpython/layout.c" reader.o
        run -0 qemu-aarch64 ./layout
    done
}

@test "cpython: an interpreter whose own types contradict the layout is refused" {
    use_python 3.12
    start_python scenarios moved_member
    btsnap -p "$PID" -o moved.bt 2>errors
    assert_regex "$(<errors)" ': its co_filename is not where CPython 3.12 has it; showing native frames only$'
    describe <moved.bt >actual.json
    assert_equal "$(outline '')" C
}

@test "cpython: a core gives the same frames and names" {
    allow_cores
    ulimit -s 512
    for version in debian 3.9 3.12 3.13 3.14; do
        use_python "$version"
        MALLOC_ARENA_MAX=1 start_python threads 12
        dump_kernel_core "$PID"
        btsnap -c "$CORE" -o core.bt
        rm "$CORE"
        assert_expected core.bt
    done
}

@test "cpython: an AArch64 core gives them too" {
    use_architecture aarch64
    sysroot=$BTKIT_TOOLS/arm64
    require "$sysroot/usr/bin/python3.11"
    allow_guest_cores
    ulimit -s 512
    MALLOC_ARENA_MAX=1 start_target "${EMULATOR[@]}" -L "$sysroot" "$sysroot/usr/bin/python3.11" -S \
        "$PROGRAMS/cpython/threads.py" 12
    kill -ABRT "$PID"
    collect_guest_core "$PID"
    btsnap -c "$CORE" -e "$sysroot/usr/bin/python3.11" --sysroot "$sysroot" -o core.bt
    assert_expected core.bt
    assert_regex "$(outline through_c)" '^C block inner_key C outer_key C through_c '
}

@test "cpython: a saved stream needs neither the process nor the interpreter" {
    use_python 3.12
    cp "$PYTHON" python
    PYTHONHOME=$PREFIX PYTHON=./python start_python threads 12
    btsnap -p "$PID" -o saved.bt
    btsnap -p "$PID" --rolling -o rolling.bt
    stop_target "$PID"
    rm python
    for stream in saved.bt rolling.bt; do
        describe <"$stream" >actual.json
        assert_regex "$(outline generator)" '^C block generator.<locals>.leaf .*delegate .*generator '
        diff <(jq -r 'keys[], "MainThread"' expected.json | sort) <(jq -r '.threads[].name' actual.json | sort)
    done
}

@test "cpython: threads are matched in another pid namespace" {
    unshare --user --map-root-user --pid --fork --mount-proc true || skip "namespaces are not allowed"
    use_python debian
    start_target unshare --user --map-root-user --pid --mount-proc --kill-child \
        "$PYTHON" "$PROGRAMS/cpython/threads.py" 12
    btsnap -p "$(pgrep -P "$PID")" -o inner.bt
    assert_expected inner.bt
}

gil_report() {
    btsnap -p "$PID" | describe | jq -r '(.threads[] | select(.name == "holder") | .tid) as $holder
        | .threads[] | select(.holds or .waits_for.address) | select(.name != "MainThread")
        | "\(.name) \(.holds // .waits_for.kind) \(.waits_for.owner == $holder)"'
}

gil_is_contended() {
    [[ $(gil_report | sort) == $'holder gil false\nwaiter gil true' ]]
}

@test "cpython: who holds the GIL, and who waits for it" {
    for version in 3.8 3.10 3.11 3.12 3.13 3.14 3.15; do
        use_python "$version"
        start_python scenarios gil
        wait_until gil_is_contended
        stop_target "$PID"
        start_python scenarios secret
        assert_equal "$(gil_report)" ""
        stop_target "$PID"
    done
}

is_deadlocked() {
    btsnap -p "$PID" -o deadlock.bt
    ! to_text --fail-on deadlock <deadlock.bt >report
}

@test "cpython: a cycle of the GIL and a mutex is a deadlock" {
    use_python 3.13
    start_target "$PYTHON" "$PROGRAMS/cpython/scenarios.py" deadlock
    wait_until is_deadlocked
    assert_equal "$(describe <deadlock.bt | jq -r '.threads[] | [.name, .waits_for.kind, .waits_for.owner_name] | join(" ")')" \
        $'MainThread mutex locker\nlocker gil MainThread'
}

rlock_waits_are_right() {
    btsnap -p "$PID" -o rlocks.bt
    describe <rlocks.bt | jq -r '.threads[] | select(.waits_for.type == "RLock")
        | "\(.name) \(.waits_for.owner_name) \(.waits_for.timed // false)"' | sort >waits
    [[ $(<waits) == $'caller left false\ncondition left false\nleft right false\npatient right true\nright left false' ]]
}

@test "cpython: the owner of an RLock is shown, and a cycle of them is a deadlock" {
    for version in debian "${VERSIONS[@]}"; do
        use_python "$version"
        start_python scenarios rlocks
        wait_until rlock_waits_are_right
        stop_target "$PID"
        run -3 to_text --fail-on deadlock <rlocks.bt
    done
}

@test "cpython: arguments and locals are those of f_locals" {
    for version in "${VERSIONS[@]}"; do
        use_python "$version"
        start_python values
        btsnap -p "$PID" --vars -o values.bt
        stop_target "$PID"
        describe --vars <values.bt | jq '[.threads[0].frames[] | select(.variables)
            | {key: (.function | sub(".*[.]"; "")), value: [.variables[] | [.role, .name, .type, .value]] | sort}]
            | from_entries' >actual.json
        diff <(jq -S . expected.json) <(jq -S '{innermost, generator, outer}' actual.json)
        assert_equal "$(jq -r '.large[] | .[1] + " " + .[3]' actual.json | sed -E 's/x{200}/X/')" "\
items [0, 1, 2, 3, 4, 5, 6, 7, ... 100000 in all]
loop [[[... 1 in all]]]
nested [[[... 1 in all]]]
number <int of about 3030 bits>
table {0: None, 1: None, 2: None, 3: None, 4: None, 5: None, 6: None, 7: None, ... 100 in all}
text 'X'..."
    done
}

@test "cpython: a damaged chain of frames is not called complete" {
    use_python 3.13
    start_python scenarios damaged
    btsnap -p "$PID" | describe >actual.json
    assert_equal "$(jq -r '.threads[0].end' actual.json)" bad-managed-frame
    assert_equal "$(outline MainThread)" "C block damaged.<locals>.key C"
}

@test "cpython: a subinterpreter's frames lie inside those of its caller" {
    for version in 3.11 3.12 3.13 3.14; do
        use_python "$version"
        start_python scenarios subinterpreter
        btsnap -p "$PID" | describe >actual.json
        stop_target "$PID"
        assert_equal "$(outline '')" "C inside <module> C subinterpreter <module> C"
    done
}

@test "cpython: a child forked behind Python's back keeps its frames" {
    use_python 3.13
    start_python scenarios forked
    child=$(pgrep -P "$PID")
    wait_until all_asleep "$child"
    btsnap -p "$child" | describe >actual.json
    assert_equal "$(outline MainThread)" "C block forked <module> C"
}

@test "cpython: a stack of 100,000 Python frames is whole" {
    use_python 3.12
    start_python scenarios deep
    count=$(btsnap -p "$PID" | btunwind | btruntime | btrender -f folded | tr ';' '\n' | grep -c descend)
    assert_equal "$count" 100000
}

@test "cpython: Python frames outlast a native stack that was cut off" {
    use_python 3.13
    start_python threads 1
    btsnap -p "$PID" | btunwind --max-frames 2 | btruntime | btrender -f json >actual.json
    assert_regex "$(outline through_c)" '^C block inner_key outer_key through_c Thread.run '
    assert_equal "$(jq -c '[.threads[].end] | unique' actual.json)" '["max-frames"]'
}

@test "cpython: the stream holds no variable's value" {
    use_python 3.13
    start_python scenarios secret
    btsnap -p "$PID" -o plain.bt
    btsnap -p "$PID" --full -o full.bt
    grep -q hunter1048576 full.bt
    run ! grep -q hunter1048576 plain.bt
    assert_equal "$(describe --vars <plain.bt 2>/dev/null | jq '[.threads[].frames[].variables[]?.value // empty] | length')" 0
}

@test "cpython: samples of a busy program show only calls that it makes" {
    for version in "${VERSIONS[@]}"; do
        use_python "$version"
        start_target "$PYTHON" "$PROGRAMS/cpython/scenarios.py" busy
        btsnap -p "$PID" -n 200 -r 1000 -o busy.bt 2>/dev/null
        stop_target "$PID"
        describe <busy.bt | jq -r '.threads[]
            | select(.name == "spinner" and .end == "complete")
            | [.frames[] | select(.kind == "python") | .function] | reverse | join(" ")' >stacks
        (($(grep -c ' spin' stacks) >= 20))
        # 3.8 does not link a delegating generator during throw().
        calls='( produce| delegate| delegate catch| catch)?( leaf)?'
        [[ $version == 3.8 ]] || calls=${calls/| catch/}
        run grep -vE "^_bootstrap _bootstrap_inner run spin( middle$calls)?\$" \
            <(grep -E 'spin|middle|produce|leaf|delegate|catch' stacks | sed 's/Thread[.]//g')
        assert_output ""
    done
}

last_sample_names() {
    [[ $(describe <late.bt 2>/dev/null | tail -n 1 | jq -c '[.threads[].name]') == "$1" ]]
}

@test "cpython: sampling that begins before threading is imported names the threads" {
    use_python debian
    start_target "$PYTHON" -S "$PROGRAMS/cpython/late.py" late.bt
    # So slowly that no full snapshot, which looks for everything anew, follows the first.
    start_background btsnap -p "$PID" -d 100 -r 10 -o late.bt
    wait_until last_sample_names '["MainThread","late"]'
}

@test "cpython: an unsupported version gives native frames and one message" {
    printf '%s\n' 'const unsigned long Py_Version = 0x03630000;' 'void _PyEval_EvalFrameDefault(void) {}' \
        'int main(void) { write(1, "ready\n", 6); pause(); }' |
        cc -include unistd.h -rdynamic -x c - -o future
    start_target ./future
    btsnap -p "$PID" -o future.bt 2>errors
    assert_regex "$(<errors)" '^btsnap: cannot read Python frames in .*/future: only CPython 3.8 to 3.15 are supported; showing native frames only$'
    assert_equal "$(describe <future.bt 2>/dev/null | jq -r '.threads[0].end')" complete
}
