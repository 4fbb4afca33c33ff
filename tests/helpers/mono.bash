# Builds and starts the Mono test programs.

export CONDA_MONO=$BTKIT_TOOLS/mono-6.12
# Mono writes a question mark for each character that the locale lacks.
export LC_ALL=C.UTF-8
SCENE_COUNT=15

# Compiles into $BUILT, once for a file of tests.
build_mono_programs() {
    export BUILT=$BATS_FILE_TMPDIR
    command -v mcs >/dev/null || return 0
    local name
    for name; do
        mcs -debug -unsafe "-out:$BUILT/$name.exe" "$PROGRAMS/mono/$name.cs"
    done
}

# use_mono 6.8|6.12: sets MONO.
use_mono() {
    MONO=/usr/bin/mono
    [[ $1 == 6.8 ]] || MONO=$CONDA_MONO/bin/mono
    require mcs "$MONO"
}

# roslyn NAME OPTION...: compiles into the test's folder.
roslyn() {
    require "$CONDA_MONO/bin/csc"
    "$CONDA_MONO/bin/csc" -nologo -unsafe "${@:2}" "-out:$1.exe" "$PROGRAMS/mono/$1.cs"
}

main_thread_sleeps() {
    btsnap -p "$PID" -t "$PID" | btunwind | btruntime | btrender -f json |
        jq -e '.threads[0] | .state == "sleeping" and any(.frames[]; .function == "System.Threading.Thread.SleepInternal")'
} >/dev/null

# start_parked ARGUMENT...: runs $MONO until its main thread sleeps.
start_parked() {
    start_target "$MONO" "$@"
    wait_until all_asleep "$PID"
    wait_until main_thread_sleeps
}

snapshot() {
    btsnap -p "$PID" "$@" | to_json >ours.json
}

dump_is_whole() {
    (($(grep -c '^".*  at ' target.out) >= SCENE_COUNT))
}

# The dump makes the runtime load what it had not, so take it after the snapshot.
request_dump() {
    kill -QUIT "$PID"
    wait_until dump_is_whole
    wait_until all_asleep "$PID"
}

# assert_agrees dump|offsets|lines [OUTPUT]
assert_agrees() {
    run python3 "$ROOT/tests/helpers/mono.py" "$1" ours.json "${2:-target.out}"
    assert_success
    assert_output --partial "$SCENE_COUNT threads agree"
}

assert_all_complete() {
    run jq -c '[.threads[].end] | unique' ours.json
    assert_output '["complete"]'
}

# The main thread's methods from the test programs, innermost first.
main_methods() {
    jq -r '[.threads[0].frames[] | select(.kind == "mono" and (.wrapper | not)).function |
        select(startswith("System.") | not)] | join(" ")' ours.json
}
