# Recording with perf, and comparing with it. Its cache of files goes to the test's own folder.

export WORK=$BATS_FILE_TMPDIR/work

# build_work OUTPUT [FLAG]...
build_work() {
    cc -O2 -g -fno-optimize-sibling-calls -pthread "${@:2}" "$PROGRAMS/perf/work.c" -o "$1"
}

setup_perf() {
    common_setup
    require perf
    export HOME=$BATS_TEST_TMPDIR
    if ((EUID != 0)) || ! perf stat -e cpu-clock true 2>/dev/null; then
        skip "perf events are not allowed"
    fi
}

require_slow_tests() {
    [[ -n ${BTKIT_SLOW_TESTS:-} ]] || skip "set BTKIT_SLOW_TESTS=1 to run it"
}

# Following BPF programs would make each run wait a second as it ends.
record() {
    perf record --quiet --no-bpf-event -o perf.data "$@"
}

# With no file named, perf would read standard input if that is a pipe.
perf_script() {
    perf script -i perf.data "$@"
}

# record_clock [OPTION]... COMMAND...: to perf.data. The buffer holds every sample, so none is lost.
record_clock() {
    record -e cpu-clock -F 997 -m 8M "$@"
}

# agrees_with_perf [RECORDING [EVENT]]: leaves the samples in samples.json.
agrees_with_perf() {
    btstack "${1:-perf.data}" ${2:+--event "$2"} -f json >samples.json
    python3 "$ROOT/tests/helpers/against_perf.py" "${1:-perf.data}" samples.json "${2:-}"
}

# total PATTERN: of the counts in profile.folded.
total() {
    PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { printf "%.0f\n", sum }' profile.folded
}

assert_has() {
    (($(total "$1") > 0)) || fail "no stack matches $1 in: $(cat profile.folded)"
}

refute_has() {
    (($(total "$1") == 0)) || fail "a stack matches $1 in: $(cat profile.folded)"
}
