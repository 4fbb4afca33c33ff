#!/usr/bin/env bats
# Single-steps a program through thousands of instructions, with a signal now and then, and checks
# the stack at each one against a shadow stack.

load helpers/common
load helpers/arch

# build COMPILER FLAG...
build() {
    require "$1"
    "$@" -o traced "$PROGRAMS/arch/traced.c"
}

# step [all|sp]: leaves steps.bt and steps.txt.
step() {
    local mode=native
    ((${#EMULATOR[@]} == 0)) || mode=emulated
    "$BTKIT_BUILD/tools/stepper" "$ARCH" "$mode" "${1:-all}" "${EMULATOR[@]}" ./traced
    rm traced
}

compare() {
    btunwind steps.bt | btrender -f json | python3 "$PROGRAMS/arch/check_steps.py" steps.txt "$@"
}

# every_step_is_right COMPILER FLAG...
every_step_is_right() {
    build "$@"
    step
    run -0 compare
}

@test "x86-64 with tables, through the PLT, the lazy resolver and the vDSO" {
    use_architecture x86_64
    every_step_is_right "$CC" -O2 "${TABLES[@]}" -Wl,-z,lazy
    assert_line --regexp '^modules:.*vdso.* ld-linux'
}

@test "x86-64 with frame pointers only" {
    use_architecture x86_64
    every_step_is_right "$CC" -O2 "${FRAME_POINTERS[@]}" -Wl,-z,now
}

@test "x86-64 with neither, and no symbols, nor tables for the PLT" {
    use_architecture x86_64
    every_step_is_right "$CC" -O2 "${NEITHER[@]}" -s -fstack-clash-protection \
        -Wl,-z,lazy,--no-ld-generated-unwind-info
    assert_line --regexp '^methods:.* instructions'
}

@test "x86-64 with neither, from clang" {
    use_architecture x86_64
    every_step_is_right clang -Os "${NEITHER[@]}" -s -fcf-protection -Wl,-z,now
}

@test "x86-64 with musl, static and stripped" {
    use_architecture x86_64
    every_step_is_right musl-gcc -O2 "${NEITHER[@]}" -static -s
}

@test "x86-64 with musl, dynamic" {
    use_architecture x86_64
    every_step_is_right musl-gcc -O1 "${NEITHER[@]}"
}

@test "x86-64 knowing only sp and pc: only alloca and realignment stop the walk" {
    use_architecture x86_64
    build "$CC" -O0 -Wl,-z,now
    step sp
    run -0 compare 250
    assert_line --regexp '^methods:.* instructions'
}

@test "i386 with tables" {
    use_architecture i386
    every_step_is_right "$CC" -O2 "${TABLES[@]}" -Wl,-z,now
}

@test "i386 with neither, and no symbols" {
    use_architecture i386
    every_step_is_right "$CC" -O2 "${NEITHER[@]}" -s -Wl,-z,now
}

@test "AArch64 with tables and signed return addresses, through the lazy resolver" {
    CPU=max,pauth-impdef=on use_architecture aarch64
    every_step_is_right "$CC" -O2 -mbranch-protection=pac-ret+leaf -Wl,-z,lazy
}

@test "AArch64 with neither, and no symbols" {
    use_architecture aarch64
    every_step_is_right "$CC" -O2 "${NEITHER[@]}" -s -Wl,-z,now
}

@test "PowerPC with no tables" {
    use_architecture powerpc
    build "$CC" -O2 "${NEITHER[@]}" -static
    step
    # glibc's _exit overwrites its return address without saving it.
    run -0 compare 20
}

@test "ppc64le with no tables" {
    use_architecture ppc64le
    every_step_is_right "$CC" -O2 "${NEITHER[@]}" -static
}
