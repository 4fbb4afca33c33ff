#!/usr/bin/env bats
# Kernel frames: of blocked threads, in profiles, and from recordings.

load helpers/common
load helpers/live
load helpers/perf

setup_file() {
    build_live waits shapes
    build_work "$WORK"
}

require_kernel_stacks() {
    cat /proc/self/stack >/dev/null 2>&1 || skip "kernel stacks are not allowed"
}

# The same lines from the kernel and from snap.json: each thread's id and kernel functions.
stacks_in_proc() {
    local task
    for task in /proc/"$PID"/task/*; do
        echo "${task##*/}$(sed -E 's/^[^ ]*( [^+]*).*/\1/' "$task/stack" | tr -d '\n')"
    done | sort
}

stacks_in_snapshot() {
    jq -r '.threads[] | [.tid, (.frames[] | select(.kind == "kernel").function)] | join(" ")' snap.json | sort -u
}

@test "blocked threads have the kernel's own frames above theirs, whether they are stopped or not" {
    require_kernel_stacks
    start_asleep waits blocked
    stacks_in_proc >expected
    btsnap -p "$PID" --kernel -o raw.bt
    to_json <raw.bt >snap.json
    stacks_in_snapshot | diff expected -
    holds '.threads[] | .frames[0].kind == "kernel" and (.frames | map(.kind) | . == sort)'
    holds 'named("waits") | calls("main") and .end == "complete"'

    btunwind raw.bt | btruntime | btsym --drop-memory | btrender -f json >snap.json
    stacks_in_snapshot | diff expected -

    start_asleep shapes threads 2
    snap
    holds 'all(.threads[].frames[]; .kind != "kernel")'
}

@test "a thread in an uninterruptible sleep shows where, in every format and every sample" {
    require_kernel_stacks
    start_asleep waits vfork
    wait_until grep -q '^ready [0-9]' target.out
    STARTED+=("$(awk '{ print $2 }' target.out)")
    wait_until in_state D
    local tid function
    tid=$(tid_named vfork)
    function=$(<"/proc/$PID/task/$tid/wchan")
    assert_regex "$function" '^[a-z_]{4}'
    run -0 btstack "$PID" --kernel --save one.bt
    assert_line --regexp "^Thread $tid \"vfork\"  disk-sleep"
    assert_line --regexp "^  #0 +$function +kernel\$"
    btstack one.bt -f speedscope | jq -e --arg name "$function" 'any(.shared.frames[]; .name == $name)'
    btstack one.bt -f pprof | zcat >one.pb
    assert grep -qa "$function" one.pb
    btstack one.bt -f flame -o one.svg
    assert grep -q "<title>$function" one.svg
    assert grep -q '>kernel<' one.svg
    run -0 btstack one.bt -f records
    assert_output --partial "$function"

    btstack "$PID" -t "$tid" --kernel -n 5 -f folded >profile.folded 2>/dev/null
    assert_equal "$(total "call_in_hidden_frame;.*;${function}_.k. ")" 5
}

@test "a processor profile has the kernel frames that perf finds" {
    setup_perf
    record_clock -g "$WORK" family 40 /bin/true
    # The kernel's entry, and what that calls.
    local entry
    entry=$(perf_script -F ip,sym,dso | awk '/kernel/ { chain = $2 "_[k];" last "_[k]"; last = $2 }
        /libc/ && /stat/ && chain { print chain } !/kernel/ { chain = last = "" }' | sort | uniq -c | sort -rn |
        awk 'NR == 1 { print $2 }')
    assert [ -n "$entry" ]
    start_target "$WORK" forever 5
    sees_call() {
        btstack "$PID" --running --kernel -r 997 -n 200 -f folded >profile.folded 2>/dev/null
        grep -E '^_start;.*;main;repeat;ask_kernel;' profile.folded >calls && grep -qF "$entry" calls
    }
    wait_until sees_call
    refute_has '_\[k\];.*[^]] [0-9]+$'
    btstack "$PID" --running -r 997 -n 50 -f folded >profile.folded 2>/dev/null
    refute_has '_\[k\]'
}

@test "without the right to read them, one line says so and the rest is shown" {
    require_kernel_stacks
    become_testable_as_nobody
    cp "$BATS_FILE_TMPDIR/waits" .
    start_target "${AS_NOBODY[@]}" ./waits blocked
    wait_until all_asleep "$PID"
    "${AS_NOBODY[@]}" ./btsnap -p "$PID" --kernel -n 3 2>errors | to_json >snap.json
    assert_equal "$(grep kernel errors)" 'btsnap: no kernel frames: reading them needs root, with CAP_SYS_ADMIN'
    holds 'all(.threads[].frames[]; .kind != "kernel") and (named("waits") | calls("main"))'
}

@test "the samples of an idle processor have kernel frames alone, and are whole" {
    setup_perf
    record -e cpu-clock -F 4000 -m 8M -g -o - "$WORK" faults 1 | python3 "$PROGRAMS/perf/edit.py" idle >idle.data
    agrees_with_perf idle.data
    run -0 jq -sc 'map([.pid, .command, .threads[0].name, .threads[0].end, (.threads[0].frames | map(.kind) | unique)]) | unique' samples.json
    assert_output '[[0,"swapper","swapper","complete",["kernel"]]]'
}

@test "a recording's kernel frames are named only by the kernel that it was made under" {
    setup_perf
    record -e cpu-clock -F 4000 -m 8M --call-graph dwarf -o clock.data "$WORK" faults 1
    btstack clock.data -f folded >expected
    cp expected profile.folded
    assert_has ';main;touch;[a-z_0-9]+_\[k\];'

    # The same recording, from a kernel with another build ID.
    local id
    id=$(perf buildid-list -i clock.data | awk '/kernel.kallsyms/ { print $1 }')
    python3 -c 'import sys; old = bytes.fromhex(sys.argv[1])
sys.stdout.buffer.write(sys.stdin.buffer.read().replace(old, b"\xab" * len(old)))' "$id" <clock.data >foreign.data
    run -0 btstack foreign.data -f folded -o profile.folded
    assert_line 'btstack: no names for kernel frames: the recorded kernel is not running, and ~/.debug lacks its symbols'
    assert_has ';main;touch;\[kernel\]_\[k\] '
    refute_has '[a-z]_\[k\]'

    # Its symbols as perf keeps them, from a boot that put the kernel elsewhere.
    local other=${id//??/ab}
    mkdir -p ".debug/.build-id/ab/${other:2}"
    sed 's/^ffffffff/fffffff0/' ".debug/.build-id/${id:0:2}/${id:2}/kallsyms" >".debug/.build-id/ab/${other:2}/kallsyms"
    btstack foreign.data -f folded | diff expected -
    rm -r .debug
    btstack clock.data -f folded | diff expected -
}
