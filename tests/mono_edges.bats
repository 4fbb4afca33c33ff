#!/usr/bin/env bats
# Mono: variables, running threads, and what goes wrong.

load helpers/common
load helpers/mono

setup_file() { build_mono_programs Variables Edges Compile; }

# variables_of PREFIX < STREAM: one line for each variable of the methods whose names start so.
variables_of() {
    btunwind | btruntime --vars | btrender -f json | jq -r --arg name "$1" '.threads[0].frames[] |
        select(.function // "" | startswith($name)).variables[]? | "\(.role) \(.type) \(.name) = \(.value)"' |
        sed -E 's/@0x[0-9a-f]+/@ADDRESS/'
}

shows_variables() {
    start_parked --debug=mdb-optimizations "$1"
    btsnap --vars -p "$PID" -o values.bt
    stop_target "$PID"
    run variables_of Account.Transfer <values.bt
    assert_output - <<END
argument Account this = Account@ADDRESS
argument int amount = -42
argument string memo = "say \"hi\"\n\u001b[2J☂"
argument double rate = 2.5
argument bool urgent = true
argument Account other = null
local long total = -5000000000
local char grade = 'é'
local single share = 0.1
local byte round = 200
local string password = "hunter200"
local string banner = "$(printf 'x%.0s' {1..256})"...
local System.DateTime when = null
END
    run variables_of Account.Hold <values.bt
    assert_line --regexp '^argument (T_REF|string) item = "generic"$'
    assert_line 'argument long& total = -5000000000'
    assert_line 'argument object boxed = "boxed"'
    assert_line --regexp '^local (T_REF|string) copy = "generic"$'
}

@test "6.8: --vars shows this, arguments and the locals in scope, named by an .mdb" {
    use_mono 6.8
    shows_variables "$BUILT/Variables.exe"
}

@test "6.12: --vars shows this, arguments and the locals in scope, named by a PDB" {
    use_mono 6.12
    roslyn Variables -debug:portable
    shows_variables Variables.exe
}

@test "the text of a string is in the stream only with btsnap --vars" {
    use_mono 6.8
    start_parked --debug=mdb-optimizations "$BUILT/Variables.exe"
    btsnap -p "$PID" -o plain.bt
    btsnap --vars -p "$PID" -o values.bt
    secret() { tr -d '\0' <"$1" | grep -ac hunter200; }
    run -0 secret values.bt
    run -1 secret plain.bt
    run variables_of Account <plain.bt
    refute_output --partial amount
}

@test "--vars says what the runtime needs when it kept no locations" {
    use_mono 6.8
    start_parked "$BUILT/Variables.exe"
    btsnap --vars -p "$PID" -o values.bt
    run variables_of Account <values.bt
    assert_output --regexp '^btruntime: .* --debug=mdb-optimizations$'
}

@test "the walk resumes after native code that cannot be unwound, and says so" {
    use_mono 6.8
    cc -shared -fPIC -o libblind.so "$PROGRAMS/mono/blind.c"
    start_target "$MONO" "$BUILT/Edges.exe" blind
    wait_until all_asleep "$PID"
    snapshot
    run jq -r '.threads[0] | .end, (.frames[] | select(.flags // [] | index("after-gap")).function)' ours.json
    assert_output $'gap\nEdges.wait_blindly'
    assert_equal "$(main_methods)" Edges.Main
}

is_polling() {
    snapshot && [[ $(jq -r '.threads[0].syscall' ours.json) == epoll_wait ]]
}

@test "a thread that is read without being stopped has its name and all its frames" {
    use_mono 6.8
    start_target "$MONO" "$BUILT/Edges.exe" poll
    wait_until is_polling
    assert_all_complete
    assert_equal "$(main_methods)" 'Edges.Poll Edges.Main'
    run jq -c '.threads[0] | [.name, has("note")]' ours.json
    assert_output '["waiting for an event",true]'
    run -1 grep disturbed target.out
}

@test "a crash in native code shows the managed frames that led to it" {
    use_mono 6.8
    MONO_DEBUG=no-gdb-backtrace run btsnap -o crash.bt -- "$MONO" "$BUILT/Edges.exe" crash
    to_json <crash.bt >ours.json
    assert_all_complete
    run jq -r '.threads[] | select(.crashed).frames | .[1:] | .[map(.flags | index("interrupted") != null) | index(true):] |
        (.[0].module | sub(".*/"; "")), .[1, 2].function' ours.json
    assert_output $'libc.so.6\nEdges.strlen\nEdges.Main'
}

@test "6.12: the interpreter's leaked frames, one for each exception, stay out of the stack and the stream" {
    use_mono 6.12
    start_parked --interpreter "$BUILT/Edges.exe" leak
    btsnap -p "$PID" -o leak.bt
    to_json <leak.bt >ours.json
    run main_methods
    assert_output 'Edges.Park Edges.Leak Edges.Main'
    assert [ "$(wc -c <leak.bt)" -lt 200000 ]
}

@test "a thread that handles a null reference is walked through the fault" {
    use_mono 6.8
    start_target "$MONO" "$BUILT/Edges.exe" null
    btsnap -p "$PID" -n 300 -r 500 | btunwind | btruntime | btrender -f json >samples.json
    # Those taken while the runtime looks for a handler: its frames lie on top of the faulting one.
    run jq -sc '[.[].threads[0] | select(.frames[0].kind == "native" and all(.frames[]; .flags // [] | index("signal") | not)) |
        [.end, (.frames[] | select(.function // "" | startswith("Edges.")) | .function, .line)] |
        select(.[1] == "Edges.Dereference") | [.[0, 2, 3, 5]]] | unique' samples.json
    line=$(grep -n 'return nothing.field' "$PROGRAMS/mono/Edges.cs" | cut -d: -f1)
    assert_output "[[\"complete\",$line,\"Edges.Fault\",\"Edges.NullReference\"]]"
}

spins_at_depth_three() {
    snapshot && [[ $(main_methods) == 'Edges.Spin Edges.Spin Edges.Spin Edges.Main' ]]
}

@test "a thread that is running in the interpreter shows all its frames" {
    local version
    for version in 6.8 6.12; do
        use_mono "$version"
        start_target "$MONO" --interpreter "$BUILT/Edges.exe" spin
        wait_until spins_at_depth_three
        assert_all_complete
        stop_target "$PID"
    done
}

waits_are_known() {
    snapshot && [[ $(jq -r '.threads as $all | [$all[] | . as {waits_for: $wait} | select($wait.kind == "monitor") |
        "\(.name): \($wait.type) of \($all[] | select(.tid == $wait.owner).name)"] | sort | join(", ")' ours.json) == \
        'left: int[] of right, right: Edges of left' ]]
}

@test "threads that wait for each other's locks are a deadlock" {
    local version mode
    for version in 6.8 6.12; do
        for mode in --debug --interpreter; do
            use_mono "$version"
            start_parked "$mode" "$BUILT/Edges.exe" deadlock
            wait_until waits_are_known
            # The first stop has turned the wait that has a time limit into another system call.
            wait_until all_asleep "$PID"
            btsnap -p "$PID" | btunwind | btruntime >deadlock.bt
            run -3 btrender --fail-on deadlock deadlock.bt
            stop_target "$PID"
        done
    done
}

@test "20,000 frames deep, and an assembly loaded from bytes" {
    use_mono 6.8
    start_parked "$BUILT/Edges.exe" deep 20000
    snapshot
    assert_all_complete
    run jq '[.threads[0].frames[] | select(.function == "Edges.Recurse")] | length' ours.json
    assert_output 20001

    cp "$BUILT/Edges.exe" .
    start_parked Edges.exe bytes
    snapshot
    assert_equal "$(main_methods)" 'Edges.Park Edges.Main'
}

@test "sampling names a dynamic method rightly when it has the address of a collected one" {
    use_mono 6.8
    start_target "$MONO" "$BUILT/Edges.exe" churn
    btsnap -p "$PID" -n 300 -r 500 | btunwind | btruntime | btrender -f json >samples.json
    run jq -sc '[.[].threads[0].frames | map(.function | values | select(test("(Even|Odd)$"))) |
        select(length == 2) | join(" ")] | unique' samples.json
    assert_output '["object.Even Edges.CallEven","object.Odd Edges.CallOdd"]'
}

busy_compiler_is_complete() {
    start_target "$MONO" "$BUILT/Compile.exe" "$1" -unsafe -out:out.exe "$PROGRAMS/mono/Scenes.cs"
    btsnap -p "$PID" -n 2000 -r 1000 -o samples.bt
    stop_target "$PID"
    btunwind samples.bt | btruntime | btrender -f json | jq -c '.threads | {
        complete: all(.end == "complete"),
        named: all(.[].frames[] | select(.kind == "mono"); has("function")),
        compiling: any(.[0].frames[]; .function // "" | startswith("Mono.CSharp."))}' >verdicts.json
    assert_equal "$(wc -l <verdicts.json)" 2000
    assert [ "$(grep -c '"complete":true,"named":true' verdicts.json)" -ge 1980 ]
    assert [ "$(grep -c '"compiling":true' verdicts.json)" -ge 1000 ]
}

@test "6.8: at least 99% of 2,000 snapshots of a busy compiler are complete" {
    use_mono 6.8
    busy_compiler_is_complete /usr/lib/mono/4.5/mcs.exe
}

@test "6.12: at least 99% of 2,000 snapshots of a busy compiler are complete" {
    use_mono 6.12
    busy_compiler_is_complete "$CONDA_MONO/lib/mono/4.5/mcs.exe"
}

# refuses PERL-SUBSTITUTION MESSAGE: runs a copy of the runtime with some bytes changed.
refuses() {
    perl -0777 -pe "$1" /usr/bin/mono-sgen >altered
    chmod +x altered
    MONO_PATH=/usr/lib/mono/4.5 start_target ./altered "$BUILT/Edges.exe" deep 1
    btsnap -p "$PID" 2>messages | btunwind 2>>messages | btruntime 2>>messages | btrender -f json >ours.json
    run cat messages
    assert_output --regexp "^btsnap: cannot read Mono frames in [^ ]*/altered: $2; showing native frames only\$"
    run jq -c '[.threads[].frames[].kind] | unique' ours.json
    assert_output '["native"]'
}

@test "an unknown release gives native frames and one message" {
    use_mono 6.8
    refuses 's/\x006\.8\.0\.105\x00/\x005.2.0.105\x00/' 'its version is 5.2.0.105, and btkit knows 6.8 and 6.12'
}

@test "a known release whose layout differs gives native frames and one message" {
    use_mono 6.8
    # mono_domain_get_id, which the runtime does not call here: mov 0xbc(%rdi),%eax; ret
    refuses 's/\x8b\x87\xbc\0\0\0\xc3/\x8b\x87\xc0\0\0\0\xc3/' 'mono_domain_get_id does not match the layout known for 6.8.0.105'
}
