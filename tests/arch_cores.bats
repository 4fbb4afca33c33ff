#!/usr/bin/env bats
# Cores of other architectures, and live i386 processes, against gdb-multiarch.

load helpers/common
load helpers/arch

# build FLAG...: only the copy for gdb keeps .debug_frame, so gdb always has tables to go by.
build() {
    "$CC" -O2 -g -pthread "$@" -o for-gdb "$PROGRAMS/arch/handler.c"
    "${CC%gcc}strip" --strip-debug -o handler for-gdb
}

# crash none|plain|info FLAG...: builds the program, and sets CORE.
crash() {
    local kind=$1
    shift
    rm -f ./*core
    build "$@"
    if ((${#EMULATOR[@]})); then
        allow_guest_cores
        start_background "${EMULATOR[@]}" ./handler "$kind" crash
        collect_guest_core "$PID"
    else
        allow_cores
        start_background ./handler "$kind" crash
        collect_kernel_core "$PID"
    fi
}

# The first thread's addresses as gdb finds them, up to main.
gdb_addresses() {
    require gdb-multiarch
    # shellcheck disable=SC2016 # gdb's variable
    timeout 60 gdb-multiarch -batch -nx -ex 'set backtrace limit 20' \
        -ex 'frame apply all -q printf "pc 0x%lx\n", $pc' for-gdb "$@" 2>gdb.log |
        sed -n 's/^pc //p'
}

# assert_equals_gdb GDB_ARGUMENT...
assert_equals_gdb() {
    local expected
    mapfile -t expected < <(gdb_addresses "$@")
    ((${#expected[@]} >= 4)) || fail "gdb found only: ${expected[*]}"
    assert_equal "$(jq -r '[.threads[0].frames[].pc][:$n] | join(" ")' --argjson n ${#expected[@]} \
        stacks.json)" "${expected[*]}"
}

# assert_stacks INNERMOST plain|info
assert_stacks() {
    assert_equal "$(jq -r .arch stacks.json)" "$ARCH"
    run -0 functions 0
    assert_output --regexp \
        "^$1 in_handler $2_handler signal first_leaf with_alloca outer main .* complete$"
    run -0 functions 1
    assert_output --regexp '^spin worker [^ ]+ [^ ]+ complete$'
}

# check_core plain|info FLAG...
check_core() {
    crash "$@"
    btsnap -c "$CORE" -e handler --sysroot "$SYSROOT" >core.bt
    btunwind core.bt | btsym --sysroot "$SYSROOT" | btrender -f json >stacks.json
    assert_stacks second_leaf "$1"
}

@test "AArch64 with tables" {
    use_architecture aarch64
    check_core info -static
    assert_equals_gdb "$CORE"
}

@test "AArch64 with frame records only" {
    use_architecture aarch64
    check_core plain -static "${FRAME_POINTERS[@]}"
    assert_equals_gdb "$CORE"
}

@test "AArch64 with neither, dynamically linked" {
    use_architecture aarch64
    check_core plain "${NEITHER[@]}"
}

@test "AArch64 frame records alone cross a signal frame and a leaf" {
    use_architecture aarch64
    check_core plain -static "${FRAME_POINTERS[@]}"
    btunwind --method fp,signal core.bt | btsym | btrender -f json >stacks.json
    run -0 functions 0
    assert_output --regexp '^second_leaf in_handler plain_handler signal first_leaf with_alloca outer main '
}

@test "AArch64 signatures are stripped with no mask to go by" {
    CPU=max,pauth-impdef=on use_architecture aarch64
    check_core info -static -mbranch-protection=pac-ret
    check_core info -static -mbranch-protection=pac-ret "${FRAME_POINTERS[@]}"
}

@test "PowerPC with tables" {
    use_architecture powerpc
    check_core info -static
    assert_equals_gdb "$CORE"
}

@test "PowerPC with no tables" {
    use_architecture powerpc
    check_core plain -static "${NO_TABLES[@]}"
    assert_equals_gdb "$CORE"
}

@test "PowerPC's back chain alone reaches the root, and marks where a leaf hides its caller" {
    use_architecture powerpc
    check_core plain -static -fno-pie "${NO_TABLES[@]}"
    btunwind --method fp,signal core.bt | btsym | btrender -f json >stacks.json
    run -0 functions 0
    assert_output --regexp '^second_leaf plain_handler signal first_leaf outer main .* gap$'
    assert_equal "$(jq -c '[.threads[0].frames[] | select(any(.flags[]?; . == "after-gap")).function]' \
        stacks.json)" '["plain_handler","outer"]'
}

# gdb cannot cross qemu's signal frame here, so it judges a crash with no handler.
check_ppc64le() {
    use_architecture ppc64le
    check_core info -static "$@"
    crash none -static "$@"
    btsnap -c "$CORE" -e handler | to_json >stacks.json
    assert_equals_gdb "$CORE"
}

@test "ppc64le with tables" {
    check_ppc64le
}

@test "ppc64le with no tables" {
    check_ppc64le "${NO_TABLES[@]}"
}

@test "i386 cores, with both kinds of signal frame, with and without tables" {
    use_architecture i386
    crash info -static
    btsnap -c "$CORE" | to_json >stacks.json
    assert_stacks second_leaf info
    assert_equals_gdb "$CORE"
    crash plain "${FRAME_POINTERS[@]}"
    btsnap -c "$CORE" | to_json >stacks.json
    assert_stacks second_leaf plain
    assert_equals_gdb "$CORE"
}

@test "a live i386 process, with both kinds of signal frame" {
    use_architecture i386
    local kind
    build
    for kind in plain info; do
        start_target ./handler "$kind" wait
        wait_until grep -q '^29 ' "/proc/$PID/syscall"
        btsnap -p "$PID" | to_json >stacks.json
        assert_stacks '__kernel_vsyscall [_a-z]*pause' "$kind"
        assert_equal "$(jq -r '.threads[0].syscall' stacks.json)" pause
        assert_equals_gdb -p "$PID"
        stop_target "$PID"
    done
}

@test "an architecture that btkit lacks is refused by name" {
    use_architecture aarch64
    crash plain -static
    # e_machine becomes EM_RISCV.
    printf '\xf3' | dd of="$CORE" bs=1 seek=18 conv=notrunc status=none
    run -1 btsnap -c "$CORE" -o refused.bt
    assert_output --regexp 'architecture, (RISC-V|riscv).* is not supported'
}
