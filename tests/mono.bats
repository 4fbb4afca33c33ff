#!/usr/bin/env bats
# Mono frames against the runtime's own thread dump and Environment.StackTrace.

load helpers/common
load helpers/mono

setup_file() { build_mono_programs Scenes; }

matches_dump() {
    start_parked "$@"
    snapshot
    request_dump
    assert_agrees dump
    assert_all_complete
}

# Lines need no flag to the runtime, though its own traces do.
matches_traces() {
    matches_dump --debug "$1"
    assert_agrees lines
    stop_target "$PID"
    mv target.out debug.out
    matches_dump "$1"
    assert_agrees lines debug.out
    run jq -c '[.threads[].frames[].tier | values] | unique' ours.json
    assert_output '["aot","jit"]'
}

interpreter_matches() {
    start_parked --debug --interpreter "$BUILT/Scenes.exe"
    snapshot
    request_dump
    assert_agrees offsets
    assert_agrees lines
    assert_all_complete
    run jq -r '.threads[] | select(.name | startswith("Callback")).frames[].function | values |
        select(test("Scenes\\.(Compare|Callback)$|^qsort"))' ours.json
    assert_output --regexp '^Sample.Scenes.Compare.*qsort.*Sample.Scenes.Callback$'
    # Mono's own dump loses these.
    run jq -r '.threads[] | select(.name | startswith("ClassConstructor")).frames[].function | values' ours.json
    assert_output --regexp 'Late..cctor.*Scenes.ClassConstructor.*ThreadHelper.ThreadStart'
}

@test "6.8: methods, IL offsets and .mdb lines are the runtime's own" {
    use_mono 6.8
    matches_traces "$BUILT/Scenes.exe"
}

@test "6.12: methods, IL offsets and Portable PDB lines are the runtime's own" {
    use_mono 6.12
    roslyn Scenes -debug:portable
    matches_traces Scenes.exe
}

@test "lines come from a PDB embedded in the assembly" {
    use_mono 6.12
    roslyn Scenes -debug:embedded
    matches_dump --debug Scenes.exe
    assert_agrees lines
}

@test "6.8: interpreted frames are in place, with their lines" {
    use_mono 6.8
    interpreter_matches
}

@test "6.12: interpreted frames are in place, with their lines" {
    use_mono 6.12
    interpreter_matches
}

@test "an application compiled ahead of time is named from its metadata" {
    use_mono 6.8
    cp "$BUILT"/Scenes.exe* .
    "$MONO" --aot Scenes.exe
    matches_dump Scenes.exe
    run jq -c '[.threads[].frames[] | select(.function == "Sample.Scenes.Park").tier] | unique' ours.json
    assert_output --partial '"aot"'
}

@test "the Boehm build and the runtime as a library are read too" {
    use_mono 6.12
    MONO=$CONDA_MONO/bin/mono-boehm matches_dump "$BUILT/Scenes.exe"
    stop_target "$PID"
    cc -o embed "$PROGRAMS/mono/embed.c"
    export MONO_PATH=$CONDA_MONO/lib/mono/4.5 MONO_CFG_DIR=$CONDA_MONO/etc
    MONO=./embed matches_dump "$CONDA_MONO/lib/libmonosgen-2.0.so.1" "$BUILT/Scenes.exe"
}

@test "native frames and trampolines lie between the managed ones" {
    use_mono 6.8
    start_parked "$BUILT/Scenes.exe"
    snapshot
    kinds() {
        jq -r --arg name "$1" '.threads[] | select(.name | startswith($name)).frames[] |
            if .kind == "native" then "native" else .wrapper // .function end' ours.json | uniq | paste -sd ' '
    }
    run kinds Callback
    assert_output --partial 'Sample.Scenes.Compare native-to-managed native managed-to-native Sample.Scenes.Callback'
    run kinds Compiling
    assert_output --regexp 'Later..cctor runtime-invoke native [a-z_]*tramp[a-z_]* Sample.Scenes.Compiling'
    run jq -r '.threads[] | select(.name == "pool ☂").runtime_state' ours.json
    assert_output 'Background, WaitSleepJoin'
}

# managed_view FILE < JSON: what must be the same from every source.
managed_view() {
    jq -c '[.threads[] | select(any(.frames[]; .function == "Sample.Scenes.Park")) | {name, "end": .end,
        frames: [.frames[] | select(.kind == "mono") | {function, signature, bytecode_offset, line}]}] | sort' >"$1"
    assert_equal "$(jq length "$1")" "$SCENE_COUNT"
}

@test "a kernel core, which lacks the assemblies, gives the same frames as the live process" {
    use_mono 6.8
    allow_cores
    cp "$BUILT"/Scenes.exe* .
    start_parked Scenes.exe
    snapshot
    # Mono handles SIGABRT by starting a debugger; it leaves this signal alone.
    kill -XCPU "$PID"
    collect_kernel_core "$PID"
    btsnap -c "$CORE" -o core.bt
    managed_view live.json <ours.json
    to_json <core.bt | managed_view core.json
    diff live.json core.json

    rm Scenes.exe Scenes.exe.mdb
    to_json <core.bt | managed_view bare.json
    jq -c 'map(.frames[].line = null)' live.json | diff - bare.json
    run -3 btsnap -c "$CORE" -o partial.bt
    assert_output --regexp 'cannot name the methods of .*/Scenes.exe: no file has its module ID [0-9a-f]{32}'
}

@test "a stream names methods with no file, and --export carries the lines" {
    use_mono 6.8
    cp "$BUILT"/Scenes.exe* .
    start_parked Scenes.exe
    btsnap -p "$PID" -o saved.bt
    request_dump
    stop_target "$PID"
    to_json <saved.bt | managed_view with-files.json
    btunwind saved.bt | btsym --export bundle >/dev/null
    rm Scenes.exe Scenes.exe.mdb

    btunwind saved.bt | btruntime --sysroot "$PWD/nowhere" | btrender -f json >ours.json
    assert_agrees dump
    run jq '[.threads[].frames[].line | values] | length' ours.json
    assert_output 0

    btunwind saved.bt | btruntime --debug-dir bundle | btrender -f json | managed_view bundled.json
    diff with-files.json bundled.json
    cmp bundle/.companion/*-Scenes.exe "$BUILT/Scenes.exe"
}

@test "the symbol file of another build is not used" {
    use_mono 6.8
    cp "$BUILT/Scenes.exe" .
    mcs -debug -unsafe -optimize -out:Other.exe "$PROGRAMS/mono/Scenes.cs"
    mv Other.exe.mdb Scenes.exe.mdb
    start_parked Scenes.exe
    snapshot
    run jq -c '[.threads[].frames[] | select(.function == "Sample.Scenes.Park") |
        [has("bytecode_offset"), has("line")]] | unique' ours.json
    assert_output '[[true,false]]'
}
