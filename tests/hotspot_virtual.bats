#!/usr/bin/env bats
# Unmounted virtual threads, against jcmd's thread dump.

load helpers/common
load helpers/hotspot

setup_file() {
    compile_java_programs
}

# start_parked RELEASE FLAG... VirtualParked ARGUMENT...
start_parked() {
    use_jdk "$1"
    start_java --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED -XX:+UnlockDiagnosticVMOptions "${@:2}"
}

dump_threads() {
    "$JDK/bin/jcmd" -J-XX:TieredStopAtLevel=1 "$PID" Thread.dump_to_file -format=json "$PWD/dump.json"
}

# The names in each certain deadlock of each snapshot, and how many snapshots have it.
deadlocks() {
    jq -r '(INDEX(.threads[]; .tid) as $threads | INDEX(.tasks[]; .id) as $tasks | .deadlocks[] | select(.certain)
        | [$threads[.threads[] | tostring].name, $tasks[.tasks[] | tostring].name] | sort | join(", "))' out.json |
        LC_ALL=C sort | uniq -c | sed 's/^ *//'
}

# assert_agrees RELEASE COUNT: out.json has that many snapshots, and each equals the dump.
assert_agrees() {
    run -0 python3 "$JAVA_PROGRAMS/compare_dump.py" dump.json out.json
    local expected="$2 locks-0, locks-1
$2 mixed locks, mixed locks platform"
    if (($1 >= 24)); then
        expected+="
$2 mixed monitors, mixed monitors platform
$2 monitors-0, monitors-1"
        assert_equal "$(jq -r 'INDEX(.tasks[]; .id) as $tasks | (.threads + .tasks)[]
            | select(.name // "" | startswith("contender")) | $tasks[.waits_for.owner_task | tostring].name' out.json | uniq -c | xargs)" \
            "$((2 * $2)) holder"
    fi
    assert_equal "$(deadlocks)" "$expected"
}

# check_parked RELEASE COUNT FLAG... VirtualParked ARGUMENT...: takes that many snapshots, and replays them later.
check_parked() {
    start_parked "$1" "${@:3}"
    for _ in $(seq "$2"); do btsnap -p "$PID"; done >java.bt 2>errors
    dump_threads
    stop_target "$PID"
    btunwind java.bt | btruntime | btrender -f json >out.json
    assert_agrees "$1" "$2"
    assert_equal "$(<errors)" ""
}

@test "JDK 21, G1" { check_parked 21 1 -XX:+UseG1GC VirtualParked 300; }
@test "JDK 21, ZGC with one generation" { check_parked 21 3 -XX:+UseZGC -XX:ZFragmentationLimit=0 VirtualParked 300 busy; }
@test "JDK 25, G1, collecting all the while" { check_parked 25 4 -XX:+UseG1GC VirtualParked 300 busy; }
@test "JDK 25, Parallel, uncompressed pointers" {
    check_parked 25 3 -XX:+UseParallelGC -XX:-UseCompressedOops -Dcollect=true VirtualParked 300 busy
}
@test "JDK 25, ZGC, compact headers" {
    check_parked 25 5 -XX:+UseZGC -XX:ZFragmentationLimit=0 -XX:+UseCompactObjectHeaders VirtualParked 300 busy
}
@test "JDK 25, Shenandoah, moving every object" {
    check_parked 25 5 -XX:+UseShenandoahGC -XX:ShenandoahGCHeuristics=aggressive VirtualParked 300 busy
}

@test "JDK 25, Serial: live, and from a core" {
    allow_cores
    start_parked 25 -Xmx16m -XX:+UseSerialGC -XX:ReservedCodeCacheSize=8m -XX:CompressedClassSpaceSize=8m -Dcollect=true VirtualParked 300
    dump_threads
    btstack "$PID" -f json >out.json
    run -3 btstack "$PID" --fail-on deadlock
    wait_until all_asleep "$PID"
    dump_kernel_core "$PID"
    btsnap -c "$CORE" | btunwind | btruntime | btrender -f json >>out.json
    rm "$CORE"
    assert_agrees 25 2
}

@test "a JVM that does not track all its threads is said to hide some" {
    start_parked 21 -Djdk.trackAllThreads=false VirtualParked 10
    btsnap -p "$PID" 2>errors | btunwind | btruntime | btrender -f json >out.json
    assert_regex "$(<errors)" 'missing: the JVM runs with -Djdk.trackAllThreads=false$'
    dump_threads
    run -0 python3 "$JAVA_PROGRAMS/compare_dump.py" dump.json out.json
}

@test "with --vars their frames have variables, also after a collection has compressed them" {
    start_parked 25 -XX:+UseG1GC -Dcollect=true VirtualParked 0
    btsnap -p "$PID" --vars | btunwind | btruntime --vars | btrender -f json >out.json
    run jq -r '.tasks[] | select(.name == "interpreted") | .frames[] | select(.function == "VirtualParked.nest")
        | [.variables[].value | sub("/0x.*"; "")] | join(" ")' out.json
    assert_output "$(printf "%s VirtualParked\$\$Lambda\n" 0 1 2 3)"
}

@test "threads that never keep still are all listed, in no deadlock" {
    use_jdk 25
    start_java VirtualBusy
    for _ in $(seq 10); do btsnap -p "$PID"; done >java.bt
    stop_target "$PID"
    btunwind java.bt | btruntime | btrender -f json >out.json
    assert_equal "$(jq -c '[(.tasks | length), ([.deadlocks[]? | select(.certain)] | length),
        ([.tasks[] | select(.thread | not) | .end] - ["complete", "changing"])]' out.json | uniq)" "[50,0,[]]"
}
