#!/usr/bin/env bats
# JVMs that jstack cannot read: stopped, spinning, crashed or busy. And virtual threads.

load helpers/common
load helpers/hotspot

setup_file() {
    compile_java_programs
}

SMALL_CORE=(-Xmx16m -XX:+UseSerialGC -XX:ReservedCodeCacheSize=8m -XX:CompressedClassSpaceSize=8m)
JNI_CHAIN="Java_Jni_finish Jni.finish Jni.callback call_stub Java_Jni_enter Jni.enter Jni.callback call_stub Java_Jni_enter Jni.enter Jni.main call_stub"

assert_jni_chain() {
    assert_equal "$(functions_of main '^(Java_Jni_|Jni[.]|call_stub)')" "$JNI_CHAIN"
    assert_equal "$(of_thread main .end)" complete
    assert_equal "$(of_thread main '.frames[] | select(.function == "Jni.main") | .line')" "$(line_of Jni.java 'enter(1)')"
}

@test "Java and C frames interleave across JNI calls and callbacks, interpreted" {
    use_jdk 11
    start_java Jni "$CLASSES/libjni.so"
    snapshot_java
    assert_jni_chain
}

@test "the same through compiled native wrappers" {
    use_jdk 21
    start_java -Xcomp -XX:CompileCommand=compileonly,Jni::* Jni "$CLASSES/libjni.so"
    snapshot_java
    assert_jni_chain
    assert_equal "$(of_thread main '.frames[] | select(.function == "Jni.finish") | .tier')" native-wrapper
}

@test "a stopped JVM is read, and stays stopped" {
    use_jdk 17
    start_java Jni "$CLASSES/libjni.so"
    kill -STOP "$PID"
    wait_until grep -q '^State:.T' "/proc/$PID/status"
    btsnap -p "$PID" | to_json >out.json
    assert_jni_chain
    wait_until grep -q '^State:.T' "/proc/$PID/status"
}

check_crash() {
    use_jdk "$1"
    allow_cores
    start_background "$JDK/bin/java" -cp "$CLASSES" "${SMALL_CORE[@]}" Jni "$CLASSES/libjni.so" crash
    collect_kernel_core "$PID"
    btsnap -c "$CORE" -o java.bt
    rm "$CORE"
    to_json <java.bt >out.json
    assert_jni_chain
    assert_equal "$(of_thread main '[.crashed, any(.frames[].flags // [] | .[]; . == "signal")] | all')" true
}

@test "the core of a crash in JNI code, JDK 8" { check_crash 8; }
@test "the core of a crash in JNI code, JDK 11" { check_crash 11; }
@test "the core of a crash in JNI code, JDK 17" { check_crash 17; }
@test "the core of a crash in JNI code, JDK 21" { check_crash 21; }
@test "the core of a crash in JNI code, JDK 25" { check_crash 25; }

# replay_blanked_core WHAT CLASS ARGUMENT...
replay_blanked_core() {
    use_jdk 17
    allow_cores
    start_java "${SMALL_CORE[@]}" "${@:2}"
    wait_until all_asleep "$PID"
    dump_kernel_core "$PID"
    python3 "$JAVA_PROGRAMS/blank_threads.py" "$CORE" "$1"
    btsnap -c "$CORE" | to_json >out.json
    rm "$CORE"
}

@test "a core without thread ids is matched by stacks" {
    replay_blanked_core ids Blocked
    assert_equal "$(functions_of sleeper 'Blocked.sleep|Named.run')" "Blocked.sleep Blocked\$Named.run"
    assert_equal "$(of_thread contender .waits_for.owner_name)" holder
    assert_equal "$(jq '.deadlocks | length' out.json)" 3
}

@test "a thread with no usable registers starts from its last Java frame" {
    replay_blanked_core registers Jni "$CLASSES/libjni.so"
    assert_equal "$(functions_of main '^(Java_Jni_|Jni[.]|call_stub)')" "${JNI_CHAIN#* }"
    assert_equal "$(of_thread main '.frames[] | select(.function == "Jni.finish") | .flags[]')" after-gap
    refute [ "$(of_thread main .end)" = complete ]
}

@test "calls out and back in through the foreign function API" {
    use_jdk 25
    start_target "$JDK/bin/java" --enable-native-access=ALL-UNNAMED -XX:TieredStopAtLevel=1 "$JAVA_PROGRAMS/Foreign.java"
    snapshot_java
    assert_regex "$(functions_of main '^Foreign|upcall_stub|qsort|nep_invoker')" \
        '^Foreign.compare upcall_stub[^ ]* ([^ ]*qsort[^ ]* )+nep_invoker_blob Foreign.main$'
    assert_equal "$(of_thread main .end)" complete
}

# The stream is still being written, so it may end in the middle of a snapshot.
has_sampled_main() {
    btunwind java.bt 2>/dev/null | btruntime 2>/dev/null | btrender -f folded 2>/dev/null | grep -q 'Reading.main;.*FileInputStream.read'
}

@test "sampling a JVM from its start to its exit" {
    use_jdk 21
    mkfifo input
    exec 8<>input
    btsnap -o java.bt -r 200 -- "$JDK/bin/java" -Xshare:off -Xint -cp "$CLASSES" Reading <input 3>&- 8>&- &
    local sampler=$!
    wait_until has_sampled_main
    exec 8>&-
    wait "$sampler"
    btunwind java.bt | btruntime | btrender -f json >out.json
    assert_equal "$(jq -s '[.[] | any(.threads[].frames[]; .function == "Reading.main")] | [first, any]' -c out.json)" '[false,true]'
}

# main_is_in PATTERN: takes a snapshot, and matches main's innermost frame.
main_is_in() {
    btsnap -p "$PID" | to_json >out.json
    of_thread main '.frames[0] | "\(.function) \(.tier) \(.module)"' | grep -q "$1"
}

@test "a loop with no safepoint" {
    use_jdk 17
    start_java -XX:+UseSerialGC -XX:-UseCountedLoopSafepoints Spin count
    wait_until main_is_in '^Spin.count c2'
    assert_equal "$(functions_of main '^Spin[.]')" "Spin.count Spin.spin Spin.main"
    assert_equal "$(of_thread main '"\(.end) \(.frames[0].approximate)"')" "complete true"
}

@test "a leaf call into the vDSO" {
    use_jdk 21
    start_java -Xcomp -XX:CompileCommand=compileonly,Spin::tick Spin clock
    wait_until main_is_in vdso
    assert_equal "$(functions_of main '^Spin[.]')" "Spin.tick Spin.main"
    assert_equal "$(of_thread main .end)" complete
}

@test "a routine among the VM's stubs is named" {
    use_jdk 11
    start_java Spin copy
    wait_until main_is_in '^[a-z_]*jbyte[a-z_]*_arraycopy'
    assert_equal "$(functions_of main '^Spin[.]')" "Spin.copy Spin.main"
    assert_equal "$(of_thread main .end)" complete
}

# check_samples COUNT SHARE [THREAD]: at least that share of main's stacks are complete, and none is impossible.
check_samples() {
    btsnap -p "$PID" -n "$1" -r 1000 -o java.bt
    stop_target "$PID"
    btunwind java.bt | btruntime | btrender -f json >out.json
    python3 "$JAVA_PROGRAMS/check_samples.py" "$JDK/bin/javap" "$CLASSES" "${3:-main}" <out.json >summary.json
    cat summary.json
    jq -e ".stacks == $1 and .checked > 20 and .impossible == 0 and .ends.complete >= $2 * (.ends | add)" summary.json
}

@test "2,000 snapshots of javac at work" {
    use_jdk 17
    start_target "$JDK/bin/java" -cp "$CLASSES" -Xmx96m -XX:+UseG1GC Busy "$JAVA_PROGRAMS"/{Blocked,Spin}.java
    check_samples 2000 0.995
}

check_churn() {
    use_jdk "$1"
    start_java -XX:CompileCommand=exclude,Churn::mixed -XX:-Inline "${@:2}" Churn
    check_samples 500 0.95
}

@test "threads caught between frames, JDK 8" { check_churn 8; }
@test "threads caught between frames, JDK 11, interpreted" { check_churn 11 -Xint; }
@test "threads caught between frames, JDK 21, C1" { check_churn 21 -XX:TieredStopAtLevel=3; }
@test "threads caught between frames, JDK 25" { check_churn 25; }

check_busy_virtual() {
    [[ -n ${BTKIT_SLOW_TESTS:-} ]] || skip "takes 10 s: set BTKIT_SLOW_TESTS=1"
    use_jdk "$1"
    start_java -Djdk.virtualThreadScheduler.parallelism=1 VirtualBusy
    check_samples "$2" "$3" ForkJoinPool-1-worker-1
    # Frames that are on the stack and on the heap at once must not be shown twice.
    assert_equal "$(jq -s '[.[].threads[] | [.frames[] | select(.function == "jdk.internal.vm.Continuation.yield0")] | length] | max' out.json)" 1
}

@test "virtual threads caught as they mount and yield, JDK 21" { check_busy_virtual 21 1000 0.98; }
@test "virtual threads caught as they mount and yield, JDK 25" { check_busy_virtual 25 1000 0.98; }

check_virtual() {
    use_jdk "$1"
    mkfifo fifo
    start_java "${@:2}" -Djdk.virtualThreadScheduler.parallelism=4 Virtual fifo
    snapshot_java
    local name carrier
    for name in fresh parked chunks; do
        carrier=$(jq -r ".threads[] | select(.runtime_state // \"\" | test(\"carrying .*$name\")) | .name" out.json)
        # The VM's own trace leaves out hidden frames, and stops short of the carrier's.
        of_thread "$carrier" '.frames[] | select(.kind == "java") | "\(.function):\(.line // 0)"' >ours
        assert_equal "$(grep -E '^(Virtual|java.io)[.]' ours)" "$(grep -E '^(Virtual|java.io)[.]' "$name.expected")"
        assert_equal "$(functions_of "$carrier" 'Continuation.(enter|run)$|WorkerThread.run')" \
            "jdk.internal.vm.Continuation.enter jdk.internal.vm.Continuation.run java.util.concurrent.ForkJoinWorkerThread.run"
        assert_equal "$(of_thread "$carrier" .end)" complete
        if [[ $name == fresh ]]; then
            assert_equal "$(of_thread "behind mounted" .waits_for.owner_name)" "$carrier"
        else
            assert_equal "$(functions_of "$carrier" barrier)" "continuation return barrier"
        fi
    done
    assert_regex "$(of_thread "behind unmounted" .waits_for.owner_name)" '^virtual thread #[0-9]+ "unmounted"$'
}

@test "mounted virtual threads, JDK 21" { check_virtual 21 -XX:+UseG1GC; }
@test "mounted virtual threads, JDK 25" { check_virtual 25 -XX:+UseG1GC; }
@test "mounted virtual threads, JDK 25 with ZGC" { check_virtual 25 -XX:+UseZGC -XX:+UseCompactObjectHeaders; }

@test "a JVM that is sampled from its first instruction draws no complaint" {
    use_jdk 17
    for _ in 1 2 3 4; do
        run -0 btsnap -o start.bt -r 1000 -- "$JDK/bin/java" -Xint -version
        refute_output --partial "cannot read Java frames"
    done
}
