# What the tests of native variables share.
# shellcheck disable=SC2034,SC2154 # bats sets lines and output; the counts are for the test files

VALUES=$PROGRAMS/variables

# crash_program [EMULATOR...]: runs ./program until it dumps core, and sets CORE.
crash_program() {
    rm -f core core.* qemu_*.core
    start_background "$@" ./program
    if (($# > 0)); then collect_guest_core "$PID"; else collect_kernel_core "$PID"; fi
}

# agrees_with_gdb PROGRAM: no value of $CORE differs, and 99% of gdb's scalars are shown.
# Sets SCALARS, PARTS and TAIL_CALLS to how many were compared.
agrees_with_gdb() {
    rm -f gdb.json
    (ulimit -c 0 && gdb-multiarch -nx -batch -iex 'set auto-load off' -iex "set sysroot ${SYSROOT:-/}" \
        -x "$VALUES/gdb_values.py" "$1" "$CORE" >gdb.out 2>&1)
    btsnap --vars -c "$CORE" -e "$1" ${SYSROOT:+--sysroot "$SYSROOT"} | btunwind |
        btsym --vars ${SYSROOT:+--sysroot "$SYSROOT"} | btrender -f json >stacks.json
    run python3 "$VALUES/against_gdb.py" gdb.json stacks.json
    assert_success
    local shown
    read -r shown _ SCALARS _ PARTS _ TAIL_CALLS _ <<<"${lines[-1]}"
    ((SCALARS >= 10 && shown * 100 >= SCALARS * 99)) || fail "$output"
    echo "${lines[-1]}"
}

# variables FUNCTION: a line of "name = value" for each variable of that frame in stacks.json, with
# addresses as ADDRESS.
variables() {
    jq -r --arg name "$1" 'first(.threads[].frames[] | select(.function // "" | test($name))) |
        .variables[]? | "\(.name) = \(.value)"' stacks.json | sed -E 's/0x[0-9a-f]{5,}/ADDRESS/g'
}

# read_crash [ARGUMENT...]: runs ./program, and writes its crash with variables to stacks.json.
read_crash() {
    btstack --vars --on-crash -f json -o stacks.json -- ./program "$@" 2>messages || true
    [[ -s stacks.json ]] || fail "$(<messages)"
}
