# Loaded by every test file: finds the programs, and starts and ends the processes under test.

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
PROGRAMS=$ROOT/tests/programs
export ROOT PROGRAMS
export BTKIT_BUILD=${BTKIT_BUILD:-$ROOT/build}
# Where `make test-deps` puts what Debian does not ship.
export BTKIT_TOOLS=${BTKIT_TOOLS:-$HOME/.cache/btkit-test-tools}
export PATH=$BTKIT_BUILD/bin:$PATH
export LC_ALL=C.UTF-8
unset DEBUGINFOD_URLS

# Each test works in a folder of its own, with a cache of its own.
common_setup() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
    STARTED=()
}

common_teardown() {
    local pid
    for pid in "${STARTED[@]}"; do
        stop_target "$pid"
    done
}

setup() { common_setup; }
teardown() { common_teardown; }

# require COMMAND...: skips the test, saying why, unless all are installed.
require() {
    local tool
    for tool; do
        command -v "$tool" >/dev/null || skip "$tool is not installed: run make test-deps"
    done
}

# wait_until COMMAND...: polls for up to a minute.
wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out waiting for: $*" || return
        sleep 0.02
    done
}

# start_background COMMAND...: sets PID. Output goes to target.out; teardown ends the process.
start_background() {
    : >target.out
    "$@" >>target.out 2>&1 3>&- &
    PID=$!
    STARTED+=("$PID")
}

# start_target COMMAND...: the same, and waits until the program prints a line starting "ready".
start_target() {
    start_background "$@"
    wait_until grep -q '^ready' target.out
}

stop_target() {
    local pid remaining=()
    for pid in "${STARTED[@]}"; do
        [[ $pid == "$1" ]] || remaining+=("$pid")
    done
    STARTED=("${remaining[@]}")
    kill -KILL "$1" 2>/dev/null || true
    wait "$1" 2>/dev/null || true
}

# all_asleep PID: no thread is running.
all_asleep() {
    ! grep -qs '^State:.R' /proc/"$1"/task/*/status
}

# dump_kernel_core PID: aborts a target that was started after allow_cores, and sets CORE.
dump_kernel_core() {
    kill -ABRT "$1"
    collect_kernel_core "$1"
}

# collect_kernel_core PID: waits for a crashing target, and sets CORE.
collect_kernel_core() {
    wait "$1" || true
    stop_target "$1"
    CORE=$(find . -maxdepth 1 \( -name core -o -name "core.$1" \) -print -quit)
    [[ -n $CORE ]] || fail "the kernel wrote no core"
}

allow_cores() {
    [[ $(</proc/sys/kernel/core_pattern) == core ]] || skip "core_pattern does not write ./core"
    ulimit -c unlimited || skip "the hard limit forbids cores"
}

# The rest of the pipeline, from a stream on standard input.
to_json() { btunwind | btruntime | btsym | btrender -f json; }
to_text() { btunwind | btruntime | btsym | btrender "$@"; }
