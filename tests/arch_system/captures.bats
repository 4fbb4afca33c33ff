#!/usr/bin/env bats
# `make test-aarch64`: boots an AArch64 machine once, runs guest.sh in it with the cross-built
# toolkit, and reads what that captured with the host's.

load ../helpers/common
load ../helpers/arch
load ../helpers/hotspot
load machine

fill_work_folder() {
    local program cross=$BTKIT_BUILD/aarch64
    mkdir -p work/bin work/out
    cp "$cross"/bin/* "$cross/tools/stepper" work/bin
    for program in handler patient; do
        aarch64-linux-gnu-gcc -O2 -pthread -mbranch-protection=pac-ret -o "work/bin/$program" \
            "$PROGRAMS/arch/$program.c"
    done
    aarch64-linux-gnu-gcc -O2 -s -mbranch-protection=standard "${NEITHER[@]}" -o work/bin/traced \
        "$PROGRAMS/arch/traced.c"
    "$(jdk_home 17)/bin/javac" -nowarn -d work/classes "$JAVA_PROGRAMS/Blocked.java" \
        "$PROGRAMS/arch/Churn.java"
    echo "${EMULATED_JAVA_FLAGS[@]}" >work/java-flags
    cp "$BATS_TEST_DIRNAME/guest.sh" "$PROGRAMS/arch/parked.py" work
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    fill_work_folder
    run_guest
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/out/* .
    cat "$BATS_FILE_TMPDIR/guest.log"
}

# replay NAME: leaves stacks.json.
replay() {
    btunwind "$1.bt" | btruntime |
        btsym --sysroot "$SYSTEM" --debug-dir "$BATS_FILE_TMPDIR/work/bin" |
        btrender -f json >stacks.json
}

@test "a live process with signed return addresses, across the kernel's signal frame" {
    replay native
    run -0 functions 0
    assert_output --regexp \
        '^pause in_handler info_handler signal first_leaf with_alloca outer main .* _start complete$'
    run -0 functions 1
    assert_output --regexp '^spin worker [^ ]+ [^ ]+ complete$'
    assert_equal "$(jq -r '.threads[0].frames[3].module' stacks.json)" '[vdso]'
}

@test "the filters give the same on AArch64 as here" {
    replay native
    assert_equal "$(jq -S . native.json)" "$(jq -S . stacks.json)"
}

@test "a kernel core, with its mask of signature bits" {
    replay core
    run -0 functions 0
    assert_output --regexp \
        '^second_leaf in_handler plain_handler signal first_leaf with_alloca outer main .* complete$'
}

@test "no wait is disturbed, and the stacks of the waiters are whole" {
    assert_equal "$(tail -n 1 patient.out)" "disturbed 0"
    replay patient
    run -0 functions 1
    assert_output --regexp ' wait_for wait_long .* complete$'
}

@test "the stack is right at every instruction, with no tables or symbols" {
    btunwind steps.bt | btrender -f json | python3 "$PROGRAMS/arch/check_steps.py" steps.txt
}

@test "a live CPython equals faulthandler" {
    replay python
    assert_python_frames python.out stacks.json
}

@test "a live JVM equals its own dump" {
    replay java
    python3 "$JAVA_PROGRAMS/compare_jstack.py" java.out stacks.json
}

@test "samples of a busy JVM hold no impossible frame" {
    btunwind churn.bt | btruntime | btrender -f json |
        python3 "$JAVA_PROGRAMS/check_samples.py" "$(jdk_home 17)/bin/javap" \
            "$BATS_FILE_TMPDIR/work/classes" main | tee summary.json
    jq --exit-status '.stacks == 1000 and .checked > 100 and .impossible == 0 and
        .ends.complete >= 0.99 * (.ends | add)' summary.json
}
