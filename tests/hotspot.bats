#!/usr/bin/env bats
# Blocked Java threads, against jstack: every JDK, collector and object layout.

load helpers/common
load helpers/hotspot
load helpers/live

setup_file() {
    compile_java_programs
}

assert_tiers() {
    run of_thread compiled '.frames[] | select(.function // "" | test("^Blocked.(gate|inner|middle|outer)"))
        | "\(.function)\(.signature) \(.tier) \(.inlined // false)"'
    assert_output "Blocked.gate(boolean) interpreted false
Blocked.inner(boolean) $1 true
Blocked.middle(boolean, long[], java.lang.String) $1 true
Blocked.outer(boolean) $1 false"
}

assert_locks() {
    run jq -r '.threads[] | select(.waits_for.owner and .waits_for.kind != "thread") | "\(.name) \(.waits_for.kind) \(.waits_for.owner_name)"' out.json
    assert_equal "$(sort <<<"$output")" "contender monitor holder
locks-0 lock locks-1
locks-1 lock locks-0
mixed-0 lock mixed-1
mixed-1 monitor mixed-0
monitors-0 monitor monitors-1
monitors-1 monitor monitors-0
notified monitor notifier"
    assert_equal "$(jq '.deadlocks | length' out.json)" "$(grep -c '^Found one Java-level deadlock' jstack.txt)"
}

check_release() {
    use_jdk "$1"
    agrees_with_jstack -XX:+UseG1GC
    assert_tiers c2
    assert_locks
    # Loading a subclass has invalidated the code that this frame is still in.
    assert_equal "$(of_thread deoptimized '.frames[] | select(.function == "Blocked.assumesNoSubclass") | .tier')" c2
    assert_equal "$(functions_of initializer 'clinit|^call_stub|Named.run')" \
        "Blocked\$Initializer.<clinit> call_stub Blocked\$Named.run call_stub"
    refute grep -qaP 'H\x00?E\x00?A\x00?P\x00?-\x00?S\x00?E' java.bt
}

check_flags() {
    use_jdk "$1"
    agrees_with_jstack "${@:2}"
    assert_locks
}

# ZGC moves only the objects of pages that are mostly garbage, unless it is told otherwise.
check_zgc() {
    check_flags "$1" -XX:+UnlockExperimentalVMOptions -XX:+UseZGC -XX:ZFragmentationLimit=0 "${@:2}"
    # The references were stale until jstack made the VM correct them.
    local locks='[.threads[] | select(.waits_for.address) | {name, waits_for}]'
    assert_equal "$(to_json <untouched.bt | jq -c "$locks")" "$(jq -c "$locks" out.json)"
}

@test "JDK 8 agrees with jstack" { check_release 8; }
@test "JDK 11 agrees with jstack" { check_release 11; }
@test "JDK 17 agrees with jstack" { check_release 17; }
@test "JDK 21 agrees with jstack" { check_release 21; }
@test "JDK 25 agrees with jstack" { check_release 25; }

@test "the text for 200 threads is under a fifth of jstack's length" {
    use_jdk 17
    start_java Blocked 170
    btstack "$PID" >ours.txt
    "$JDK/bin/jstack" "$PID" >jstack.txt
    assert grep -qE '^2[0-9]{2} threads: 6 deadlocked, 4 blocked' ours.txt
    assert test "$(($(wc -l <ours.txt) * 5))" -lt "$(wc -l <jstack.txt)"
}

@test "JDK 8, Parallel, uncompressed pointers" { check_flags 8 -XX:+UseParallelGC -XX:-UseCompressedOops; }
@test "JDK 17, Parallel, frame pointers" { check_flags 17 -XX:+UseParallelGC -XX:+PreserveFramePointer; }
@test "JDK 21, Serial, uncompressed pointers and classes" {
    check_flags 21 -XX:+UseSerialGC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers
}
@test "JDK 25, compact headers" { check_flags 25 -XX:+UseCompactObjectHeaders; }
@test "JDK 25, stack locks" { check_flags 25 -XX:LockingMode=1; }
@test "JDK 11, ZGC" { check_zgc 11; }
@test "JDK 17, ZGC" { check_zgc 17; }
@test "JDK 21, ZGC with one generation" { check_zgc 21; }
@test "JDK 21, generational ZGC, lock stacks" { check_zgc 21 -XX:+ZGenerational -XX:LockingMode=2; }
@test "JDK 25, ZGC, compact headers" { check_zgc 25 -XX:+UseCompactObjectHeaders; }

@test "the interpreter alone" {
    check_flags 11 -Xint
    assert_equal "$(jq -c '[.threads[].frames[].tier // empty] | unique' out.json)" '["interpreted"]'
}

@test "C1 alone" {
    check_flags 17 -XX:TieredStopAtLevel=1
    assert_tiers c1
}

@test "deadlocks come first in the text" {
    use_jdk 17
    start_java Blocked
    snapshot_java
    run -3 to_text --fail-on deadlock <java.bt
    assert_regex "$(head -n 4 <<<"$output")" '[Dd]eadlock'
}

check_slots() {
    use_jdk "$1"
    start_java Blocked
    snapshot_java
    btunwind java.bt | btruntime --slots | btrender -f json >out.json
    local frame='.frames[] | select(.function == "Blocked.withLocals")'
    local slots lock offset
    slots=$(of_thread holder "$frame | .slots | from_entries")
    lock=$(of_thread contender .waits_for.address)
    offset=$(of_thread holder "$frame | .bytecode_offset")
    assert_equal "$(jq -r '[."local[0]"[-4:], ."local[1]", ."local[2]", ."monitor[0]"] | join(" ")' <<<"$slots")" \
        "1234 $lock 0x2468 $lock"
    assert_equal "$(jq -r .opcode <<<"$slots")" \
        "$("$JDK/bin/javap" -c -p -cp "$CLASSES" Blocked | awk -v at="$offset:" '/ withLocals\(/ { on = 1 } on && $1 == at { print $2; on = 0 }')"
    assert_equal "$(jq -r .saved_sp <<<"$slots")" \
        "$(of_thread holder '.frames | .[(map(.function) | index("Blocked.withLocals")) + 1].sp')"
}

@test "--slots shows an interpreted frame on JDK 8" { check_slots 8; }
@test "--slots shows an interpreted frame on JDK 25" { check_slots 25; }

@test "an unknown layout gives native frames and one message" {
    use_jdk 17
    cp -rs "$JDK/." altered
    rm altered/lib/server/libjvm.so
    LC_ALL=C sed 's/_orig_pc_offset/_renamed_offset/g' "$JDK/lib/server/libjvm.so" >altered/lib/server/libjvm.so
    start_java -XXaltjvm="$PWD/altered/lib/server" Blocked
    { btsnap -p "$PID" | to_json >out.json; } 2>errors
    assert_regex "$(<errors)" '^btsnap: cannot read Java frames in [^ ]*/libjvm.so: its tables lack nmethod::_orig_pc_offset; showing native frames only$'
    assert_equal "$(jq '[.threads[].frames[] | select(.kind != "native")] | length' out.json)" 0
    assert_regex "$(functions_of sleeper .)" pthread_cond_timedwait
}

@test "many waiters with one owner do not each cost a reading of all the threads" {
    require strace
    use_jdk 25
    start_java -XX:+UseSerialGC Convoy 400
    traced btsnap -p "$PID" --rolling -o java.bt
    assert [ "$(wc -l <strace.log)" -lt $((400 * 300)) ]
    to_json <java.bt >out.json
    assert_equal "$(of_thread waiter '.waits_for | "\(.kind) \(.owner_name)"' | sort | uniq -c | xargs)" \
        "200 lock main 200 monitor main"
}
