#!/usr/bin/env bats
# The native pipeline on real programs, against eu-stack and llvm-symbolizer.

load helpers/common
load helpers/stacks

setup_file() {
    export WORKERS=$BATS_FILE_TMPDIR/workers
    build_workers "$WORKERS"
}

start_asleep() {
    start_target "$@"
    wait_until all_asleep "$PID"
}

# same_as_eu_stack THREADS BTSNAP_ARGUMENTS -- EU_STACK_ARGUMENTS
same_as_eu_stack() {
    local threads=$1 ours=()
    shift
    while [[ $1 != -- ]]; do
        ours+=("$1")
        shift
    done
    shift
    btsnap "${ours[@]}" | btunwind | btrender -f json >stacks.json
    assert_equal "$(jq -c '[.threads[].end] | [length, unique]' stacks.json)" "[$threads,[\"complete\"]]"
    assert_equal "$(physical_addresses <stacks.json)" "$(eu_stack_addresses "$@")"
}

# check_every_source THREADS PROGRAM ARGUMENT...
check_every_source() {
    require eu-stack gcore
    local threads=$1
    shift
    allow_cores
    start_asleep "$@"
    same_as_eu_stack "$threads" -p "$PID" -- -p "$PID"

    wait_until all_asleep "$PID"
    gcore -o dumped "$PID" >/dev/null
    same_as_eu_stack "$threads" -c "dumped.$PID" -- --core "dumped.$PID" -e "$1"

    wait_until all_asleep "$PID"
    dump_kernel_core "$PID"
    same_as_eu_stack "$threads" -c "$CORE" -- --core "$CORE" -e "$1"
}

@test "C++ with no frame pointers: addresses equal eu-stack's, live, from gcore and from a kernel core" {
    MALLOC_ARENA_MAX=1 check_every_source 7 "$WORKERS" 6 20
}

@test "python3: addresses equal eu-stack's, live, from gcore and from a kernel core" {
    MALLOC_ARENA_MAX=1 check_every_source 3 /usr/bin/python3 "$PROGRAMS/native/threads.py"
}

@test "bash: addresses equal eu-stack's, live, from gcore and from a kernel core" {
    mkfifo fifo
    check_every_source 1 /bin/bash -c 'f() { echo ready; read -r <>fifo; }; g() { f; }; g; exit'
}

@test "functions, inlines and lines of those frames equal llvm-symbolizer's" {
    require llvm-symbolizer-22
    mkfifo fifo
    start_asleep "$WORKERS" 6 20
    btsnap -p "$PID" >all.bt
    start_asleep /usr/bin/python3 "$PROGRAMS/native/threads.py"
    btsnap -p "$PID" >>all.bt
    start_asleep /bin/bash -c 'echo ready; read -r <>fifo; exit'
    btsnap -p "$PID" >>all.bt
    to_json <all.bt >all.json
    run /usr/bin/python3 "$ROOT/tests/helpers/against_llvm.py" all.bt all.json
    assert_success
    assert_output --regexp '^[0-9]{2,} addresses agree, [1-9][0-9]* with inlines$'
}

@test "a snapshot unwinds the same once the process and its binaries are gone" {
    mkdir private
    cp "$WORKERS" private/
    ldd "$WORKERS" | awk '/=>/ { print $3 }' | xargs cp -t private
    LD_LIBRARY_PATH=$PWD/private start_asleep private/workers 6 20
    btsnap -p "$PID" -o saved.bt
    local expected
    expected=$(eu_stack_addresses -p "$PID")
    stop_target "$PID"
    rm -r private

    btunwind saved.bt | btrender -f json >stacks.json
    assert_equal "$(physical_addresses <stacks.json)" "$expected"
    assert_equal "$(jq -c '[.threads[].frames[].module | test("/private/")] | unique' stacks.json)" '[true]'
}

@test "200 threads, 40 frames deep, take under 4 MiB and hold no environment variable" {
    BTKIT_TEST_SECRET=correct-horse start_asleep "$WORKERS" 200 36
    btsnap -p "$PID" -o big.bt
    assert [ "$(stat -c %s big.bt)" -lt $((4 * 1024 * 1024)) ]
    assert_equal "$(stat -c %a big.bt)" 600
    assert_equal "$(btunwind big.bt | btrender -f json | jq '[.threads[] | select(.frames | length >= 40)] | length')" 200
    assert grep -q correct-horse "/proc/$PID/environ"
    refute grep -q -e correct-horse -e BTKIT_TEST_SECRET -e "PATH=${PATH:0:11}" big.bt
}

@test "pieces of the environment that were spilled onto a stack are left out" {
    gcc -O2 -o spill "$PROGRAMS/native/spill.c"
    SECRET=correct-horse-battery-staple start_asleep ./spill
    btsnap -p "$PID" --full -o full.bt
    assert grep -q horse-battery full.bt
    btsnap -p "$PID" -o small.bt
    refute grep -q -e correct -e horse -e battery small.bt
    assert_equal "$(to_json <small.bt | jq -r '.threads[].end')" complete
}

@test "--full keeps writable memory, but not the environment's own strings" {
    local secret
    secret=$(seq -s - 100)
    BTKIT_TEST_SECRET=$secret start_asleep "$WORKERS" 1 1
    btsnap -p "$PID" -o small.bt
    btsnap -p "$PID" --full -o full.bt
    assert [ "$(stat -c %s full.bt)" -gt $((2 * $(stat -c %s small.bt))) ]
    refute grep -q "$secret" full.bt
    assert_equal "$(to_json <full.bt | physical_addresses)" "$(to_json <small.bt | physical_addresses)"
}

@test "the Python program in docs/format.md reads a stream" {
    start_asleep "$WORKERS" 2 5
    btsnap -p "$PID" | btunwind | btsym >named.bt
    awk '/^```$/ { inside = 0 } inside; /^```python$/ { inside = 1 }' "$ROOT/docs/format.md" >read.py
    run /usr/bin/python3 read.py <named.bt
    assert_success
    assert_output "$(btrender -f json named.bt |
        jq -r '.threads[] | .tid as $tid | .frames[] | "\($tid) \(.pc) \(.function // "None")"')"
}

@test "make demo prints the stacks of the example" {
    run make -s -C "$ROOT" demo BUILD="$BTKIT_BUILD" MAKE=true
    assert_success
    assert_output --partial transfer
    assert_output --regexp 'bank\.c:[0-9]+'
}
