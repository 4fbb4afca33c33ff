#!/usr/bin/env bats
# HotSpot and CPython on AArch64, from the cores of real processes under qemu.

load helpers/common
load helpers/arch
load helpers/hotspot

setup_file() {
    compile_java_programs
}

setup() {
    common_setup
    use_architecture aarch64
    export QEMU_LD_PREFIX=$BTKIT_TOOLS/arm64
    [[ -e $QEMU_LD_PREFIX/.installed ]] || skip "no arm64 packages: run make test-deps"
    allow_guest_cores
}

# dump_guest EXECUTABLE: aborts the target, and leaves its stacks in stacks.json.
dump_guest() {
    kill -ABRT "$PID"
    collect_guest_core "$PID"
    btsnap -c "$CORE" -e "$1" --sysroot "$QEMU_LD_PREFIX" -o guest.bt
    rm -f ./*core
    btunwind guest.bt | btruntime | btsym --sysroot "$QEMU_LD_PREFIX" | btrender -f json >stacks.json
}

# agrees_with_the_jvm FLAG...
agrees_with_the_jvm() {
    use_jdk 17
    local java=$QEMU_LD_PREFIX/usr/lib/jvm/java-17-openjdk-arm64/bin/java
    start_target "${EMULATOR[@]}" "$java" "${EMULATED_JAVA_FLAGS[@]}" -cp "$CLASSES" "$@" Blocked
    kill -QUIT "$PID"
    wait_until grep -q '^JNI global' target.out
    dump_guest "$java"
    run -0 python3 "$JAVA_PROGRAMS/compare_jstack.py" target.out stacks.json
}

# tiers THREAD: its frames in the test program, each with how it runs.
tiers() {
    jq -r --arg name "$1" '[.threads[] | select(.name == $name).frames[] |
        select(.function // "" | test("^Blocked\\.(gate|inner|middle|outer|assumes)")) |
        "\(.function):\(if .inlined then "inlined" else .tier end)"] | join(" ")' stacks.json
}

@test "HotSpot's interpreted, C2, inlined, entry and deoptimized frames equal its own dump" {
    agrees_with_the_jvm -XX:-TieredCompilation
    run -0 tiers compiled
    assert_output 'Blocked.gate:interpreted Blocked.inner:inlined Blocked.middle:inlined Blocked.outer:c2'
    run -0 tiers deoptimized
    assert_output 'Blocked.gate:interpreted Blocked.assumesNoSubclass:c2'
}

@test "HotSpot's C1 frames equal its own dump" {
    agrees_with_the_jvm -XX:TieredStopAtLevel=1
    run -0 tiers compiled
    assert_output --regexp 'Blocked.outer:c1$'
}

@test "CPython's frames equal faulthandler's" {
    local python=$QEMU_LD_PREFIX/usr/bin/python3.11
    start_target "${EMULATOR[@]}" "$python" -S "$PROGRAMS/arch/parked.py"
    dump_guest "$python"
    assert_python_frames target.out stacks.json
}
