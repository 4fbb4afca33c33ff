#!/usr/bin/env bats
# Native variables are those of gdb's `bt full`, for each compiler and architecture.

load helpers/common
load helpers/arch
load helpers/variables

setup() {
    common_setup
    require gdb-multiarch
}

# at_both_levels COMPILER ARGUMENT...
at_both_levels() {
    local level
    for level in 0 2; do
        if [[ $1 == *rustc ]]; then
            "$@" -g -C opt-level=$level -o program
        else
            "$@" -g -O$level -o program
        fi
        crash_program "${EMULATOR[@]}"
        agrees_with_gdb ./program
    done
}

# gdb cannot place a position-independent program in qemu's cores.
use_aarch64() {
    use_architecture aarch64
    allow_guest_cores
}

slow() {
    [[ -n ${BTKIT_SLOW_TESTS:-} ]] || skip "slow: set BTKIT_SLOW_TESTS=1"
}

@test "variables: gcc" {
    allow_cores
    at_both_levels gcc "$VALUES/values.c"
    ((PARTS >= 20 && TAIL_CALLS == 2))
    gcc -g -O2 -flto -o program "$VALUES/values.c"
    crash_program
    agrees_with_gdb ./program
}

@test "variables: clang" {
    require clang
    allow_cores
    at_both_levels clang "$VALUES/values.c"
    ((PARTS >= 20))
}

@test "variables: g++" {
    slow
    allow_cores
    at_both_levels g++ -std=c++17 "$VALUES/values.cc"
}

@test "variables: clang++" {
    slow
    require clang++
    allow_cores
    at_both_levels clang++ -std=c++17 "$VALUES/values.cc"
}

@test "variables: rustc" {
    require /usr/bin/rustc
    allow_cores
    at_both_levels /usr/bin/rustc "$VALUES/values.rs"
}

@test "variables: gcc and clang for AArch64" {
    require clang
    use_aarch64
    at_both_levels "$CC" -no-pie "$VALUES/values.c"
    ((PARTS >= 20 && TAIL_CALLS == 2))
    # In a register that calls preserve, and that only the unwind tables lead to.
    run variables in_pieces
    assert_line 'kept = 1.25'
    at_both_levels clang --target=aarch64-linux-gnu -no-pie "$VALUES/values.c"
}

@test "variables: g++ and rustc for AArch64" {
    slow
    require aarch64-linux-gnu-g++ /usr/bin/rustc
    [[ -d $BTKIT_TOOLS/rust-arm64 ]] || skip "Rust's AArch64 library is not installed: run make test-deps"
    use_aarch64
    at_both_levels aarch64-linux-gnu-g++ -no-pie -std=c++17 "$VALUES/values.cc"
    at_both_levels /usr/bin/rustc --target aarch64-unknown-linux-gnu -C "linker=$CC" \
        -C relocation-model=dynamic-no-pic --sysroot "$BTKIT_TOOLS/rust-arm64/usr" "$VALUES/values.rs"
}

@test "variables: a core of python3.11d" {
    require python3.11d
    allow_cores
    start_target python3.11d -c '
import json, re, threading, time
def wait(*_): time.sleep(1000)
def nest(depth): sorted([1], key=lambda _: nest(depth - 1) if depth else re.sub("a", wait, "a"))
threading.Thread(target=nest, args=(3,)).start()
threading.Thread(target=lambda: json.loads("[{}]", object_hook=wait)).start()
threading.Thread(target=threading.Event().wait).start()
print("ready", flush=True)
exec("import os; os.read(os.pipe()[0], 1)")'
    wait_until all_asleep "$PID"
    dump_kernel_core "$PID"
    agrees_with_gdb /usr/bin/python3.11d
    ((SCALARS >= 500))
}
