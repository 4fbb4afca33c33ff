# For the tests of live capture.

# build_live NAME...: builds tests/programs/live/NAME.c into $BATS_FILE_TMPDIR.
build_live() {
    local name
    for name; do
        cc -O2 -g -D_GNU_SOURCE -pthread "$PROGRAMS/live/$name.c" -o "$BATS_FILE_TMPDIR/$name"
    done
}

# build_plugin FILE [FLAG]...
build_plugin() {
    cc -O2 -g -shared -fPIC "$PROGRAMS/live/plugin.c" -o "$@"
}

# start_live PROGRAM MODE [ARGUMENT]
start_live() {
    start_target "$BATS_FILE_TMPDIR/$1" "${@:2}"
}

# The same, and waits until every thread has blocked.
start_asleep() {
    start_live "$@"
    wait_until all_asleep "$PID"
}

# snap [OPTION]...: $PID through the whole pipeline, into snap.json.
snap() {
    btsnap -p "$PID" "$@" | to_json >snap.json
}

# holds FILTER: the jq filter is true of every snapshot in snap.json, and there is one.
holds() {
    jq -es "def named(\$name): .threads[] | select(.name == \$name);
        def calls(\$function): any(.frames[]; .function == \$function);
        length > 0 and all(.[]; [$1] | length > 0 and all)" snap.json >/dev/null ||
        fail "not true: $1"$'\n'"$(head -c 6000 snap.json)"
}

# For `shapes exec`, whose threads live only briefly.
has_parked_thread() {
    jq -es 'any(.[].threads[]; .name == "parked" and .syscall == "pause")' snap.json >/dev/null
}

assert_parked_or_starting() {
    holds '[.threads[].frames[] | select(.flags | index("bad-pc"))] == []'
    jq -es '[.[].threads[] | select(.name == "parked" and .syscall == "pause")] |
        length > 0 and all(any(.frames[]; .function == "park"))' snap.json
}

# Has the target finish, and sets $output to what it printed.
finish_target() {
    kill -USR1 "$PID"
    wait_until grep -q '^done' target.out
    run cat target.out
}

assert_undisturbed() {
    finish_target
    assert_line --regexp '^rounds [1-9]'
    assert_line 'disturbed 0'
}

# in_state LETTER [PID]: some thread is.
in_state() {
    grep -qs "^State:.$1" /proc/"${2:-$PID}"/task/*/status
}

assert_released() {
    run grep -sE '^(State:.[tT]|TracerPid:.[1-9])' /proc/"$PID"/task/*/status
    assert_output ''
}

# tid_named NAME
tid_named() {
    grep -lx "$1" /proc/"$PID"/task/*/comm | cut -d/ -f5
}

# The number of times that each thread has left the processor.
switch_counts() {
    grep ctxt_switches /proc/"$PID"/task/*/status
}

# traced STRACE-OPTION... COMMAND...: LeakSanitizer cannot work under a tracer.
traced() {
    ASAN_OPTIONS=detect_leaks=0 strace -f -qq -o strace.log "$@"
}

require_root() {
    ((EUID == 0)) || skip "this needs root"
}

# Sets AS_NOBODY, a command prefix, and moves to a folder where that user can run the programs.
become_testable_as_nobody() {
    require_root
    PUBLIC=$(mktemp -d /tmp/btkit-test.XXXXXX)
    cp "$BTKIT_BUILD"/bin/* "$BATS_FILE_TMPDIR/shapes" "$PUBLIC"
    chmod 777 "$PUBLIC"
    cd "$PUBLIC" || return
    export XDG_CACHE_HOME=$PUBLIC/cache
    # shellcheck disable=SC2034
    AS_NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)
}

live_teardown() {
    [[ -z ${FREEZER-} ]] || echo THAWED >"$FREEZER/freezer.state"
    common_teardown
    [[ -z ${FREEZER-} ]] || wait_until rmdir "$FREEZER"
    [[ -z ${PUBLIC-} ]] || rm -rf "$PUBLIC"
}

teardown() { live_teardown; }
