#!/usr/bin/env bats
# What Java frames hold: variables and monitors. Waits for classes, and locks that are being moved.

load helpers/common
load helpers/hotspot

setup_file() {
    compile_java_programs
}

# variables_of FUNCTION: one line for each, with addresses left out.
variables_of() {
    of_thread holder ".frames[] | select(.function == \"$1\") | .variables[] | \"\(.role) \(.type) \(.name) = \(.value)\"" |
        sed 's/@0x[0-9a-f]*$/@/'
}

has_class_waits() {
    btsnap -p "$PID" --vars -o java.bt
    btunwind java.bt | btruntime --vars | btrender -f json >out.json
    jq -e '[.threads[].waits_for | select(.kind == "class-init")] | length == 3' out.json >/dev/null
}

# check_frames RELEASE TIER FLAG...
check_frames() {
    local -A calls=([interpreted]=1 [c1]=500 [c2]=20000)
    use_jdk "$1"
    start_java "${@:3}" Frames "${calls[$2]}"
    wait_until has_class_waits
    stop_target "$PID"

    assert_equal "$(of_thread holder '.frames[] | select(.function // "" | test("^Frames.(inner|outer)"))
        | [.tier, .locked[].type] | join(" ")')" "$2 java.lang.StringBuffer Frames
$2 Frames\$Ledger"

    # A compiler keeps only what the rest of the method needs.
    local gone=() grid='int[3][]@'
    [[ $2 == interpreted ]] || gone=(-e '/ (dead|lock) =|^argument (Frames this|boolean block) =/s/= .*/= <optimized out>/')
    assert_equal "$(variables_of Frames.inner)" "$(sed -E -e '' "${gone[@]}" <<<'argument Frames this = Frames@
argument boolean block = true
argument long big = 12000000084
argument double real = 1.5
argument int dead = 12
local long fixed = -5000000000
local double half = 0.5
local float third = 0.5')"
    assert_equal "$(variables_of Frames.outer | grep -v ' lock =')" "argument Frames self = Frames@
argument boolean block = true
argument byte tiny = -3
argument short small = -300
argument char letter = 'é'
argument int number = 12
argument java.lang.String text = \"say \\\"線\\\"\"
argument java.lang.Object boxed = 77
argument java.util.concurrent.TimeUnit unit = DAYS
argument int[][] grid = $grid
argument java.lang.Object nothing = null
local long big = 12000000084"

    assert_equal "$(jq -r '.threads[] | select(.waits_for.kind == "class-init")
        | "\(.name) \(.waits_for.type) \(.waits_for.owner_name)"' out.json | sort)" "base Frames\$Other other
derived Frames\$Base base
other Frames\$Base base"
    assert_equal "$(jq '.deadlocks | length' out.json)" 1
}

@test "variables, monitors and class waits: JDK 8, C2" { check_frames 8 c2; }
@test "variables, monitors and class waits: JDK 11, C1" { check_frames 11 c1 -XX:TieredStopAtLevel=1; }
@test "variables, monitors and class waits: JDK 17, interpreted" { check_frames 17 interpreted; }
@test "variables, monitors and class waits: JDK 21, C2, uncompressed" { check_frames 21 c2 -XX:-UseCompressedOops; }
@test "variables, monitors and class waits: JDK 25, C2" { check_frames 25 c2; }
@test "variables, monitors and class waits: JDK 25, C1, ZGC" {
    check_frames 25 c1 -XX:TieredStopAtLevel=1 -XX:+UseZGC -XX:ZFragmentationLimit=0 -XX:+UseCompactObjectHeaders
}

@test "without --vars, a snapshot has arguments' numbers but no object's contents; text shows monitors" {
    use_jdk 17
    start_java Frames 1
    btsnap -p "$PID" -o java.bt
    btunwind java.bt | btruntime --vars 2>/dev/null | btrender -f json >out.json
    assert_equal "$(variables_of Frames.outer | grep -E 'arg[56] ')" "argument int arg5 = 12
argument java.lang.String arg6 = null"
    refute grep -qaP 's\x00a\x00y\x00' java.bt
    run -0 to_text <java.bt
    assert_line --regexp 'holds monitor Frames[$]Ledger'
}

# check_moving COUNT FLAG... Moving [ARGUMENT]
check_moving() {
    use_jdk 25
    start_java -XX:+UnlockDiagnosticVMOptions "${@:2}"
    for _ in $(seq "$1"); do btsnap -p "$PID"; done >java.bt
    stop_target "$PID"
    assert_equal "$(btunwind java.bt | btruntime | btrender -f json | jq '.deadlocks | length' | uniq -c | xargs)" "$1 2"
}

SHENANDOAH=(-XX:+UseShenandoahGC -XX:ShenandoahGCHeuristics=aggressive)

@test "deadlocks stay while Shenandoah moves their objects" { check_moving 30 "${SHENANDOAH[@]}" Moving; }
@test "the same with compact headers" { check_moving 30 "${SHENANDOAH[@]}" -XX:+UseCompactObjectHeaders Moving; }
@test "deadlocks stay while G1 copies and compacts" { check_moving 30 -XX:+UseG1GC -XX:+UseCompactObjectHeaders Moving compact; }

@test "a second libjvm that was never started hides nothing" {
    use_jdk 11
    local other=$JDK/lib/server/libjvm.so
    use_jdk 17
    start_java -Dlibrary="$other" Frames 1
    assert_equal "$(awk '/libjvm.so/ { print $6 }' "/proc/$PID/maps" | sort -u | wc -l)" 2
    btsnap -p "$PID" 2>errors | btunwind | btruntime | btrender -f json >out.json
    assert_equal "$(functions_of holder '^Frames.(gate|inner|outer)')" "Frames.gate Frames.inner Frames.outer"
    assert_equal "$(<errors)" ""
}
