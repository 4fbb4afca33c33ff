#!/usr/bin/env bats
# Stacks that their tables do not describe: an exception on its way, and fibers.

load helpers/common
load helpers/arch
load helpers/stacks

# crash SOURCE ARGUMENT [FLAG...]: builds it for the chosen architecture, and leaves core.bt.
crash() {
    "$CC" -O2 -g -static "${@:3}" -o program "$PROGRAMS/unwind/$1"
    rm -f core qemu_*.core
    if ((${#EMULATOR[@]})); then
        (allow_guest_cores && exec "${EMULATOR[@]}" ./program "$2") || true
        CORE=$(echo qemu_*.core)
    else
        allow_cores
        start_background ./program "$2"
        collect_kernel_core "$PID"
    fi
    btsnap -c "$CORE" -e program -o core.bt
    to_json <core.bt >stacks.json
}

# callers FUNCTION: from that function outwards in stacks.json, and how the stack ended.
callers() {
    functions 0 | grep -o "\b$1\b.*"
}

# delivers ARCHITECTURE FLAG...: single-steps two deliveries, and checks the callers at each step.
delivers() {
    use_architecture "$1"
    "$CC" -O2 -fexceptions -fno-reorder-blocks-and-partition -static "${@:2}" -o deliver \
        "$PROGRAMS/unwind/deliver.c"
    local mode=native
    ((${#EMULATOR[@]} == 0)) || mode=emulated
    "$BTKIT_BUILD/tools/stepper" "$ARCH" "$mode" unchecked "${EMULATOR[@]}" ./deliver
    to_json <steps.bt | jq -r '.threads[0] | [(.frames[] |
        (.flags[] | select(. == "after-gap") | "..."), (.function // "?" |
        select(test("^(_Unwind_(ForcedUnwind|Resume)|thrower|middle|inner|between|outer|main)$")))),
        .end] | join(" ")' >steps
    # A frame pointer may be half overwritten. PowerPC's _exit overwrites its return address.
    local stopped='(missing-register|stack-switch|bad-return-address|unmapped-memory)'
    run -1 grep -vxE \
        -e '_Unwind_ForcedUnwind thrower middle inner between outer main complete' \
        -e '_Unwind_ForcedUnwind \.\.\. inner between outer main gap' \
        -e "_Unwind_ForcedUnwind( thrower)? $stopped" \
        -e '(_Unwind_Resume )?inner between outer main complete' \
        -e '_Unwind_Resume \.\.\. outer main gap' \
        -e "_Unwind_Resume( inner)? $stopped" \
        -e 'outer main complete' -e bad-return-address <(sort -u steps)
    assert grep -q '^_Unwind_ForcedUnwind \.\.\.' steps
    [[ $* == *-DONCE* ]] && return
    assert grep -q '^_Unwind_Resume \.\.\.' steps
    assert [ $((100 * $(grep -c 'main' steps))) -ge $((90 * $(wc -l <steps))) ]
}

@test "x86-64: no caller is invented at any instruction of an exception's delivery" {
    delivers x86_64
}

@test "i386: the same" {
    delivers i386 -DONCE
}

@test "PowerPC: the same" {
    delivers powerpc -DONCE
    delivers ppc64le -DONCE
}

@test "AArch64: the same" {
    delivers aarch64 -DONCE
}

@test "a makecontext fiber is complete on every architecture" {
    for architecture in x86_64 i386 aarch64 powerpc ppc64le; do
        use_architecture "$architecture"
        crash fibers.c context
        assert_regex "$architecture $(callers stop)" ' stop fiber_body [^ ]+ complete$'
    done
}

@test "a zeroed return address is not taken for a fiber's root" {
    use_architecture x86_64
    crash fibers.c wiped
    assert_equal "$(callers stop)" "stop wiped bad-return-address"
    crash fibers.c wiped-noreturn
    assert_equal "$(callers stop)" "stop wiped_noreturn bad-return-address"
}

# live COMMAND...
live() {
    start_target "$@"
    wait_until all_asleep "$PID"
    btsnap -p "$PID" | to_json >stacks.json
}

# The native root is not the main thread's: none of its frames is main's caller.
assert_fiber_of() {
    run jq -r '.threads[0] | .end, ([.frames[] | select(.kind == "native")][-1].module | split("/")[-1])' stacks.json
    assert_line --index 0 complete
    assert_line --index 1 --regexp "$1"
    refute grep -q __libc_start stacks.json
}

@test "a Boost.Context fiber is complete" {
    [[ -e /usr/include/boost/context/fiber.hpp ]] || skip "Boost is not installed: run make test-deps"
    g++ -O1 -o fiber "$PROGRAMS/unwind/boost_fiber.cc" -lboost_context
    live ./fiber
    assert_fiber_of libboost_context
    assert_regex "$(outline /fiber <stacks.json)" '^fiber_body .*fiber_entry'
}

@test "a Ruby fiber is complete" {
    require ruby
    live ruby --disable-gems -e 'Fiber.new { puts "ready"; STDOUT.flush; sleep }.resume'
    assert_fiber_of ruby
}

@test "a PHP fiber is complete" {
    require php
    live php -r '(new Fiber(function () { echo "ready\n"; sleep(600); }))->start();'
    assert_fiber_of php
}

@test "a greenlet ends at its own root, not in what another left on the stack" {
    /usr/bin/python3 -c 'import greenlet' || skip "greenlet is not installed: run make test-deps"
    live /usr/bin/python3 "$PROGRAMS/unwind/greenlets.py"
    assert_fiber_of _greenlet
    assert_equal "$(jq -c '[.threads[0].frames[] | select(.kind == "python").function]' stacks.json)" '["work"]'
}

@test "vector registers in a signal frame are kept only with --full" {
    for architecture in x86_64 i386 aarch64 powerpc ppc64le; do
        use_architecture "$architecture"
        crash vector_secret.c ''
        assert_regex "$architecture $(callers handler)" ' handler signal main .*complete$'
        run -1 grep -c QRSTUVWX core.bt
        btsnap -c "$CORE" -e program --full -o full.bt
        # Once in the heap, and once in the frame.
        assert [ "$(grep -aoE '(QRSTUVWX)+' full.bt | wc -l)" -ge 2 ]
    done
}
