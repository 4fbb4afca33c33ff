#!/usr/bin/env bats
# .NET frames against the runtime's own StackTrace.

load helpers/common

VERSIONS=(8 9 10)
SOME_VERSIONS=(10)
[[ -z ${BTKIT_SLOW_TESTS-} ]] || SOME_VERSIONS=("${VERSIONS[@]}")

setup_file() {
    export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
    export DOTNET_EnableDiagnostics=0 SCENES=$BATS_FILE_TMPDIR/Scenes.dll
    local sdk=$BTKIT_TOOLS/dotnet-8/lib/dotnet
    [[ ! -x $sdk/dotnet ]] || "$PROGRAMS/dotnet/build.sh" "$sdk" "$SCENES" -debug:portable -optimize
}

# use_dotnet VERSION: sets DOTNET, and RUNTIME to the folder of its libraries.
use_dotnet() {
    DOTNET=$BTKIT_TOOLS/dotnet-$1/lib/dotnet/dotnet
    require "$BTKIT_TOOLS/dotnet-8/lib/dotnet/dotnet" "$DOTNET"
    RUNTIME=$(echo "${DOTNET%/*}"/shared/Microsoft.NETCore.App/*)
    echo "on .NET $1"
}

# start_scene ARGUMENT...
start_scene() {
    start_target "$DOTNET" "$SCENES" "$@"
    wait_until all_asleep "$PID"
}

# all_parked [COUNT]: a thread prints its trace a moment before it parks.
all_parked() {
    btsnap -p "$PID" -o live.bt &&
        to_json <live.bt 2>errors >ours.json &&
        jq -e --argjson count "${1-12}" '[.threads[] | select(.syscall == "pause")] | length == $count' ours.json >/dev/null
}

assert_agrees() {
    run python3 "$ROOT/tests/helpers/dotnet.py" "$1" target.out
    assert_output '12 threads agree'
}

# A small dump of .NET 8 lacks what names the precompiled finally block in one scene.
dotnet_frames() {
    jq -c '[.threads[] | select(.frames | any(.function == "Sample.Scenes.Park") and
        all(.function != "Sample.Scenes.Finally")) | [.tid, .end,
        (.frames[] | select(.kind == "dotnet" and (.wrapper | not)) |
            [.function, .signature, .bytecode_offset, .line])]] | sort' "$1"
}

@test "names, IL offsets and lines are the runtime's own: live, saved, and from createdump" {
    for version in "${VERSIONS[@]}"; do
        use_dotnet "$version"
        start_scene
        wait_until all_parked
        assert_agrees ours.json
        assert_equal "$(jq -c '[.threads[].end] | unique' ours.json)" '["complete"]'
        run jq -r '.threads[].frames[] | select(.function // "" | endswith("Inner.Visit[U,V]")).generic_arguments' ours.json
        assert_output 'T=System.__Canon, U=System.Double, V=System.__Canon'
        run jq -r '.threads[] | select(.name == "Callback").frames[].function | values' ours.json
        assert_output --regexp 'Scenes.Compare.*qsort.*Scenes.Callback'
        run grep '\.dll' errors
        assert_failure

        "$RUNTIME/createdump" --withheap -f "$PWD/heap.core" "$PID"
        "$RUNTIME/createdump" --normal -f "$PWD/small.core" "$PID"
        stop_target "$PID"
        btstack -f json heap.core >core.json
        assert_agrees core.json
        btstack -f json small.core >core.json
        assert_equal "$(dotnet_frames core.json)" "$(dotnet_frames ours.json)"
        rm ./*.core
    done
}

# dump_by_kernel: the runtime handles SIGABRT, but not this signal.
dump_by_kernel() {
    kill -XCPU "$PID"
    collect_kernel_core "$PID"
}

@test "they are also the runtime's own when all code is fully optimized: live, saved, and from cores" {
    allow_cores
    for version in "${VERSIONS[@]}"; do
        use_dotnet "$version"
        DOTNET_TieredCompilation=0 DOTNET_ReadyToRun=0 start_scene
        wait_until all_parked
        assert_agrees ours.json
        assert_equal "$(jq -c '[.threads[].frames[].tier | values] | unique' ours.json)" '["jit"]'
        btstack -f json "$PID" >direct.json
        assert_agrees direct.json
        [[ -z ${BTKIT_SLOW_TESTS-} ]] || "$RUNTIME/createdump" --withheap -f "$PWD/heap.core" "$PID"
        dump_by_kernel
        for dump in ./*core*; do
            btstack -f json "$dump" >dumped.json
            assert_agrees dumped.json
            rm "$dump"
        done
    done
}

@test "a kernel core gives them too, but not from a file that may be another build" {
    allow_cores
    mkdir app kept
    for version in "${SOME_VERSIONS[@]}"; do
        use_dotnet "$version"
        cp -p "${SCENES%.dll}".* app
        start_target "$DOTNET" app/Scenes.dll
        wait_until all_parked
        dump_by_kernel
        btsnap -c "$CORE" | to_json >core.json
        assert_agrees core.json
    done

    cp -p app/* kept
    touch -d tomorrow app/Scenes.dll
    run -3 btsnap -c "$CORE" -o core.bt
    assert_output --partial "app/Scenes.dll: its file is newer than the core"
    btstack -f json --debug-dir kept "$CORE" >core.json
    assert_agrees core.json

    cp -p "$RUNTIME/System.Console.dll" app/Scenes.dll
    touch -r kept/Scenes.dll app/Scenes.dll
    run -3 btsnap -c "$CORE" -o core.bt
    assert_output --partial "app/Scenes.dll: no file matches"
}

worker_sleeps() {
    btstack -f json "$PID" 2>/dev/null >live.json &&
        jq -e '.threads[] | select(.name == "worker") | .syscall == "futex" and
            any(.frames[]; .function == "System.Threading.Thread.Sleep")' live.json >/dev/null
}

@test "the host's frames are not marked as the application's code" {
    use_dotnet 10
    start_scene threads 1
    wait_until worker_sleeps
    btstack "$PID" >stacks.txt
    run -0 grep '^\* #' stacks.txt
    assert_line --partial 'Sample.'
    refute_line --regexp 'libhost|dotnet\+0x'
}

@test "a library is found though createdump joins its first page to another file's" {
    use_dotnet 10
    start_scene threads 1
    local stack='.threads[] | select(.name == "worker") | .end, (.frames[] | [.module, .offset, .function])'
    wait_until worker_sleeps
    jq -c "$stack" live.json >expected
    "$RUNTIME/createdump" --withheap -f "$PWD/heap.core" "$PID"
    stop_target "$PID"
    python3 "$ROOT/tests/helpers/dotnet_join.py" heap.core libc.so.6
    btstack -f json heap.core | jq -c "$stack" | diff expected -
}

@test "each frame's tier is the one in the runtime's perf map" {
    for version in "${VERSIONS[@]}"; do
        use_dotnet "$version"
        DOTNET_PerfMapEnabled=3 DOTNET_PerfMapShowOptimizationTiers=1 DOTNET_PerfMapJitDumpPath=$PWD \
            DOTNET_TC_BackgroundWorkerTimeoutMs=0 DOTNET_TC_CallCountingDelayMs=1 start_scene tiers
        wait_until all_parked 3
        run python3 "$ROOT/tests/helpers/dotnet_tiers.py" ours.json "perf-$PID.map"
        assert_success
        assert_line 'Sample.Scenes.Main tier-0'
        assert_line 'Sample.Scenes.LongLoop tier-1-osr'
        assert_line 'Sample.Scenes.Untiered jit'
        assert_line --regexp '^Sample.Scenes.Hot\[T\] tier-(1|0-instrumented)$'
        run jq -r '.threads[].frames[].generic_arguments | values' ours.json
        assert_output 'T=System.Collections.Generic.KeyValuePair`2[System.Int64,System.__Canon]'
        stop_target "$PID"
    done
}

# single_file VERSION KIND ASSEMBLY core|live: its frames are the runtime's own, exported too.
single_file() {
    use_dotnet "$1"
    "$BTKIT_TOOLS/dotnet-8/lib/dotnet/dotnet" Bundle.dll "${DOTNET%/*}" "$3" app "$2"
    [[ $3 != "$SCENES" ]] || cp "${SCENES%.dll}.pdb" app
    DOTNET_ROOT=${DOTNET%/*} start_target app/Scenes
    wait_until all_parked
    assert_agrees ours.json
    if [[ $4 == core ]]; then
        dump_by_kernel
        btstack -f json "$CORE" >core.json
        assert_agrees core.json
        rm "$CORE"
    fi
    stop_target "$PID"
    btunwind live.bt | btsym --export bundle >/dev/null
    rm -r app
    btstack -f json --debug-dir bundle live.bt >exported.json
    assert_agrees exported.json
    rm -r bundle
}

@test "a single-file program has its lines, from a PDB beside it or inside it" {
    allow_cores
    use_dotnet 8
    cp "${DOTNET%/*}"/sdk/*/Microsoft.NET.HostModel.dll .
    "$PROGRAMS/dotnet/build.sh" "${DOTNET%/*}" Bundle.dll -r:Microsoft.NET.HostModel.dll
    "$PROGRAMS/dotnet/build.sh" "${DOTNET%/*}" Scenes.dll -debug:embedded
    single_file 10 contained Scenes.dll core
    if [[ -n ${BTKIT_SLOW_TESTS-} ]]; then
        single_file 8 shared "$SCENES" core
        single_file 10 compressed Scenes.dll core
        # In conda-forge's hosts for these two, the build ID is on a page that the kernel leaves out.
        single_file 9 contained Scenes.dll live
        single_file 8 contained "$SCENES" live
    fi
}

@test "lines come from a PDB embedded in an assembly that was compiled for debugging" {
    use_dotnet 9
    "$PROGRAMS/dotnet/build.sh" "${DOTNET%/*}" Scenes.dll -debug:embedded
    start_target "$DOTNET" Scenes.dll
    wait_until all_parked
    assert_agrees ours.json
}

@test "btsym --export carries the PDB" {
    use_dotnet 10
    mkdir app
    cp "${SCENES%.dll}".* app
    start_target "$DOTNET" app/Scenes.dll
    wait_until all_parked
    stop_target "$PID"
    btunwind live.bt | btsym --export bundle >/dev/null
    rm -r app
    btstack -f json live.bt >bare.json
    run jq -c '[.threads[].frames[] | select(.function == "Sample.Scenes.Park").line] | unique' bare.json
    assert_output '[null]'
    btstack -f json --debug-dir bundle live.bt >ours.json
    assert_agrees ours.json
}

all_wait() {
    btstack -f json "$PID" 2>/dev/null >ours.json &&
        jq -e '[.threads[] | select(.waits_for.kind == "monitor")] | length >= 3' ours.json >/dev/null
}

@test "a monitor has its class and owner, and Monitor.Wait has none" {
    for version in "${VERSIONS[@]}"; do
        use_dotnet "$version"
        start_scene deadlock
        wait_until all_wait
        run jq -r '.threads[] | select(.waits_for.kind == "monitor") |
            [.name, (.waits_for | .type, .owner_name, .timed // false)] | join(" ")' ours.json
        assert_output 'left Sample.Account right false
right Sample.Account left false
timed Sample.Account left true'
        assert_equal "$(jq '.deadlocks | length' ours.json)" 1
        stop_target "$PID"
    done
}

@test "a System.Threading.Lock has its owner, and a thread that gave up waits for none" {
    allow_cores
    local waits='.threads[] | select(.waits_for.kind == "monitor") |
        [.name, (.waits_for | .type, .owner_name, .timed // false)] | join(" ")'
    for version in 9 10; do
        use_dotnet "$version"
        start_scene lock
        wait_until all_wait
        btsnap -p "$PID" | to_json >saved.json
        dump_by_kernel
        btstack -f json "$CORE" >core.json
        for json in ours.json saved.json core.json; do
            assert_equal "$(jq -r "$waits" "$json" | sort)" 'left System.Threading.Lock right false
right System.Threading.Lock left false
timed System.Threading.Lock left true'
            assert_equal "$(jq '.deadlocks | length' "$json")" 1
        done
    done
}

# It hangs in the C library, which it calls directly.
is_hijacked() {
    btsnap -p "$PID" | to_json 2>/dev/null | jq '.threads[] | select(.name == "Hijacked")' >thread.json &&
        jq -e '.syscall == "futex" and
            ([.frames[] | select(.module // "" | test("/libc[.-]") | not)][0].function == "Sample.Scenes.Hijacked")' \
            thread.json >/dev/null
}

@test "a return address that was replaced for a collection is the true one" {
    for version in "${VERSIONS[@]}"; do
        use_dotnet "$version"
        start_target "$DOTNET" "$SCENES" hijack
        wait_until is_hijacked
        run jq -r '.end, (.frames[] | select(.kind == "dotnet").function | select(test("^Sample")))' thread.json
        assert_output --regexp $'^complete\nSample.Scenes.Hijacked\nSample.Scenes.[^\n]*<Hijack>b__0$'
        stop_target "$PID"
    done
}

# cause_of SCENE
cause_of() {
    btstack -f json -o crash.json -- "$DOTNET" "$SCENES" "$1" >/dev/null 2>&1 || true
    jq -r '.cause | [.kind, .type, .message | values] | join(" ")' crash.json
}

@test "an unhandled exception is the cause, and one that was caught is not" {
    ulimit -c 0
    for version in "${VERSIONS[@]}"; do
        use_dotnet "$version"
        for scene in throw worker pool; do
            assert_equal "$(cause_of "$scene")" 'exception Sample.LedgerException no funds: €5'
        done
        assert_regex "$(cause_of null)" '^exception System.NullReferenceException'
        assert_equal "$(cause_of failfast)" fatal-error
        assert_equal "$(cause_of abort)" abort
        assert_equal "$(cause_of wild)" null-pointer
        assert_equal "$(cause_of overflow)" stack-overflow
        run jq -r '.threads[] | select(.crashed) | .end, ([.frames[].function |
            select(. == "Sample.Scenes.Recurse")] | length > 1000)' crash.json
        assert_output $'complete\ntrue'
    done
}

# sample_chains SCENE: each line of the file chains is how a stack ends, and the program's methods in it.
sample_chains() {
    start_target "$DOTNET" "$SCENES" "$1"
    btsnap -p "$PID" -t "$PID" -n 300 -r 500 -o samples.bt
    stop_target "$PID"
    btunwind samples.bt | btruntime | btrender -f json | jq -r '.threads[0] | [.end,
        (.frames | reverse[] | select(.kind == "dotnet") | .function // "?" |
            select(test("^Sample|\\?")) | ltrimstr("Sample.Scenes."))] | join(" ")' >chains
    # For a few instructions after a return that a collection replaced, there is no return address.
    run grep -Ev '^complete Main First( Second( Third)?)?$|^bad-managed-frame|^bad-return-address$' chains
    assert_output ''
}

@test "samples of a thread that collections keep stopping are complete" {
    for version in "${SOME_VERSIONS[@]}"; do
        use_dotnet "$version"
        sample_chains collect
        assert [ "$(grep -c '^complete' chains)" -ge 294 ]
    done
}

@test "every sample of a busy loop is complete, and is a chain of calls that the program has" {
    for version in "${VERSIONS[@]}"; do
        use_dotnet "$version"
        sample_chains spin
        assert [ "$(grep -c '^complete' chains)" -ge 290 ]
        assert grep -q Second chains
    done
}

@test "an unknown version gives native frames and one message" {
    use_dotnet 10
    local copy=$PWD/root/shared/Microsoft.NETCore.App/${RUNTIME##*/}
    mkdir -p "$copy"
    cp -r "$DOTNET" "${DOTNET%/*}/host" root
    ln -s "$RUNTIME"/* "$copy"
    rm "$copy"/{libcoreclr.so,Microsoft.NETCore.App.deps.json}
    cp "$RUNTIME/Microsoft.NETCore.App.deps.json" "$copy"
    LC_ALL=C sed 's/@(#)Version 10\./@(#)Version 77./g' "$RUNTIME/libcoreclr.so" >"$copy/libcoreclr.so"
    DOTNET=$PWD/root/dotnet start_scene threads 1
    btstack -f json "$PID" >ours.json 2>errors || true
    assert_equal "$(grep -c 'cannot read .NET frames.*its version is 77\.' errors)" 1
    assert_equal "$(jq -c '[.threads[].frames[].kind] | unique' ours.json)" '["native"]'
}
