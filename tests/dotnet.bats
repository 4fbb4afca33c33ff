#!/usr/bin/env bats
# .NET frames against the runtime's own StackTrace.

load helpers/common

VERSIONS=(8 9 10)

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

# A thread prints its trace a moment before it parks.
all_parked() {
    btsnap -p "$PID" -o live.bt &&
        to_json <live.bt 2>errors >ours.json &&
        jq -e '[.threads[] | select(.syscall == "pause")] | length == 12' ours.json >/dev/null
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
        run jq -c '[.threads[].end], [.threads[].frames[].tier | values] | unique' ours.json
        assert_output $'["complete"]\n["jit","ready-to-run"]'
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

@test "they are also the runtime's own when all code is fully optimized" {
    for version in "${VERSIONS[@]}"; do
        use_dotnet "$version"
        DOTNET_TieredCompilation=0 DOTNET_ReadyToRun=0 start_scene
        wait_until all_parked
        assert_agrees ours.json
        stop_target "$PID"
    done
}

@test "lines come from a PDB embedded in an assembly that was compiled for debugging" {
    use_dotnet 9
    "$PROGRAMS/dotnet/build.sh" "${DOTNET%/*}" Scenes.dll -debug:embedded
    start_target "$DOTNET" Scenes.dll
    wait_until all_parked
    assert_agrees ours.json
}

@test "btsym --export carries the assembly and its PDB" {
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

@test "every sample of a busy loop is complete, and is a chain of calls that the program has" {
    for version in "${VERSIONS[@]}"; do
        use_dotnet "$version"
        start_target "$DOTNET" "$SCENES" spin
        btsnap -p "$PID" -t "$PID" -n 300 -r 500 -o samples.bt
        stop_target "$PID"
        btunwind samples.bt | btruntime | btrender -f json | jq -r '.threads[0] | [.end,
            (.frames | reverse[] | select(.kind == "dotnet") | .function // "?" |
                select(test("^Sample|\\?")) | ltrimstr("Sample.Scenes."))] | join(" ")' >chains
        # A collection may be about to stop the thread, and have replaced a return address.
        run grep -Ev '^complete Main First( Second( Third)?)?$|^bad-managed-frame' chains
        assert_output ''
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
