#!/usr/bin/env bats
# Python frames, against what the interpreter itself reports.

load helpers/common
load helpers/arch

VERSIONS=(3.11 3.12 3.13 3.14 3.14t)
export PYTHONDONTWRITEBYTECODE=1

# Python frames need no native symbols.
describe() { btunwind | btruntime | btrender -f json; }

# use_python VERSION: sets PYTHON and PREFIX. "debian" is the system's 3.11.
use_python() {
    PREFIX=$BTKIT_TOOLS/python-$1
    [[ $1 != debian ]] || PREFIX=/usr
    PYTHON=$PREFIX/bin/python3
    require "$PYTHON"
}

start_python() {
    start_target "$PYTHON" "$PROGRAMS/cpython/$1.py" "$2"
    wait_until all_asleep "$PID"
}

# The threads of a stream have the names and frames in expected.json, and whole stacks.
assert_expected() {
    describe <"$1" >actual.json
    diff <(jq -S . expected.json) <(jq -S '.threads | map(select(.name != "MainThread")
        | {key: .name, value: [.frames[] | select(.kind == "python")
                               | [.function, .file, .line, .bytecode_offset]]})
        | from_entries' actual.json)
    assert_equal "$(jq -c '[.threads[].end] | unique' actual.json)" '["complete"]'
}

# outline PREFIX: the stack of the thread so named, with "C" for each run of native frames.
outline() {
    jq -r --arg name "$1" 'first(.threads[] | select(.name | startswith($name))) | .frames[]
        | if .kind == "python" then .function else "C" end' actual.json | uniq | paste -sd ' '
}

check_threads() {
    start_python threads 200
    btsnap -p "$PID" -o live.bt
    stop_target "$PID"
    assert_equal "$(jq length expected.json)" 200
    assert_expected live.bt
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

@test "cpython: 200 threads match with libpython" {
    use_python 3.13
    cc -no-pie -fno-pie -I"$PREFIX/include/python3.13" "$PROGRAMS/cpython/embed.c" -o embed \
        "$PREFIX/lib/libpython3.13.so" -Wl,-rpath,"$PREFIX/lib"
    PYTHONHOME=$PREFIX PYTHON=./embed check_threads
}

@test "cpython: the layouts match each version's headers" {
    for version in debian "${VERSIONS[@]}"; do
        use_python "$version"
        libraries=()
        [[ $version != 3.1[34]* ]] ||
            libraries=("$PREFIX/lib/libpython$version.so" "-Wl,-rpath,$PREFIX/lib")
        cc -DNDEBUG -I"$ROOT/lib" -I"$PREFIX/include/python${version/debian/3.11}" -o layout \
            "$PROGRAMS/cpython/layout.c" "$ROOT/lib/runtime/cpython/layout.c" "${libraries[@]}"
        run -0 ./layout
        assert_output --regexp '^[0-9]{2} checked, 0 different$'
    done
}

@test "cpython: the tables hold for AArch64, where a pthread mutex is larger" {
    require aarch64-linux-gnu-gcc qemu-aarch64
    for version in 3.11 3.12; do
        use_python "$version"
        aarch64-linux-gnu-gcc -static -DNDEBUG -I"$ROOT/lib" -I"$PREFIX/include/python$version" \
            -o layout "$PROGRAMS/cpython/layout.c" "$ROOT/lib/runtime/cpython/layout.c"
        run -0 qemu-aarch64 ./layout
    done
}

@test "cpython: a core gives the same frames and names" {
    allow_cores
    ulimit -s 512
    for version in debian 3.12 3.13 3.14; do
        use_python "$version"
        MALLOC_ARENA_MAX=1 start_python threads 11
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
        "$PROGRAMS/cpython/threads.py" 11
    kill -ABRT "$PID"
    collect_guest_core "$PID"
    btsnap -c "$CORE" -e "$sysroot/usr/bin/python3.11" --sysroot "$sysroot" -o core.bt
    assert_expected core.bt
    assert_regex "$(outline through_c)" '^C block inner_key C outer_key C through_c '
}

@test "cpython: a saved stream needs neither the process nor the interpreter" {
    use_python 3.12
    cp "$PYTHON" python
    PYTHONHOME=$PREFIX PYTHON=./python start_python threads 11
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
        "$PYTHON" "$PROGRAMS/cpython/threads.py" 11
    btsnap -p "$(pgrep -P "$PID")" -o inner.bt
    assert_expected inner.bt
}

gil_report() {
    btsnap -p "$PID" | describe | jq -r '(.threads[] | select(.name == "holder") | .tid) as $holder
        | .threads[] | select(.holds or .waits_for) | select(.name != "MainThread")
        | "\(.name) \(.holds // .waits_for.kind) \(.waits_for.owner == $holder)"'
}

gil_is_contended() {
    [[ $(gil_report | sort) == $'holder gil false\nwaiter gil true' ]]
}

@test "cpython: who holds the GIL, and who waits for it" {
    for version in 3.11 3.12 3.13 3.14; do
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
        run grep -vE '^Thread._bootstrap Thread._bootstrap_inner Thread.run spin( middle( produce)?( leaf)?)?$' \
            <(grep -E 'spin|middle|produce|leaf' stacks)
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
    assert_regex "$(<errors)" '^btsnap: cannot read Python frames in .*/future: only CPython 3.11 to 3.14 are supported; showing native frames only$'
    assert_equal "$(describe <future.bt 2>/dev/null | jq -r '.threads[0].end')" complete
}
