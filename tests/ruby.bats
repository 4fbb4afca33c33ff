#!/usr/bin/env bats
# Ruby frames, against what the interpreter itself reports.
# shellcheck disable=SC2016 # the interpreter expands these
# shellcheck disable=SC2030,SC2031

load helpers/common
load helpers/interpreters

# Ruby names classes only from 3.4 on, and gives its own methods their callers' positions.
assert_expected() {
    local name='.[0]'
    [[ $PREFIX == *-3.4 || $PREFIX == *-4.0* ]] || name='(.[0] | sub("[A-Z][A-Za-z:]*[#.]"; ""))'
    diff <(jq -c 'to_entries | sort_by(.key)[] | .key, .value[][0]' expected.json) \
        <(jq -c ".threads | map(select(.name // \"ruby\" | . != \"ruby\")) | sort_by(.name)[] | .name,
            (.frames[] | select(.kind == \"ruby\") | [.function] | $name)" actual.json)
    jq -e --slurpfile expected expected.json '[.threads[] | select(.name // "ruby" | . != "ruby") | . as $thread
        | [.frames[] | select(.kind == "ruby")] | to_entries[]
        | select(.value.file // "<internal:" | startswith("<internal:") | not)
        | [.value.file, .value.line] == $expected[0][$thread.name][.key][1:]] | length > 300 and all' actual.json
}

# check_stacks [OPTION...]
check_stacks() {
    snapshot_asleep "$INTERPRETER" "$@" "$PROGRAMS/ruby/stacks.rb"
    assert_expected
    assert_regex "$(outline ruby rb_ensure\|rb_ec_ensure owner)" \
        '^Kernel#sleep, Object#park, block \(2 levels\) in <main>, rb_(ec_)?ensure, Thread::Mutex#synchronize, '
    assert_regex "$(outline ruby none through_c)" 'Shop::Priced#price, Shop::Priced.audit, block in Shop::Cart#\+, '
    jq -e '.threads | INDEX(.name) | .waiter.waits_for.type == "Mutex" and .waiter.waits_for.owner == .owner.tid
        and .monitor_waiter.waits_for.owner == .monitor_owner.tid' actual.json
    if [[ ${1-} == --yjit ]]; then
        assert_regex "$(outline stub none compiled)" 'YJIT code'
    fi
}

@test "ruby: threads match their backtraces in Debian's 3.1, with and without YJIT" {
    use_interpreter ruby debian
    check_stacks
    check_stacks --yjit
}

@test "ruby: threads match in 3.2" {
    use_interpreter ruby 3.2
    check_stacks
}

@test "ruby: threads match in 3.3, 3.4 and 4.0.5, with YJIT" {
    for version in 3.3 3.4 4.0.5; do
        use_interpreter ruby "$version"
        check_stacks --yjit
    done
}

@test "ruby: threads match in a stripped 4.0, with YJIT and with ZJIT" {
    use_interpreter ruby 4.0
    mkdir lib
    ln -s "$PREFIX/lib/ruby" lib/ # it looks for its library beside itself
    strip -o lib/libruby.so.4.0 "$PREFIX/lib/libruby.so.4.0"
    snapshot_asleep env LD_PRELOAD="$PWD/lib/libruby.so.4.0" LD_LIBRARY_PATH="$PREFIX/lib" \
        "$INTERPRETER" --yjit "$PROGRAMS/ruby/stacks.rb"
    assert_expected
    check_stacks --zjit
}

# Plain text, for which a sleeping process is not stopped, equals that of a full snapshot.
is_same_without_stop() {
    wait_until all_asleep "$PID"
    btstack "$PID" | tail -n +2 >unstopped
    btstack "$PID" --save saved.bt | tail -n +2 | diff - unstopped &&
        grep -q "Mutex.* held by thread $PID" unstopped
}

@test "ruby: a forked process has its frames and its lock's owner when it is read without a stop" {
    for version in debian 3.2 3.4; do
        use_interpreter ruby "$version"
        start_target "$INTERPRETER" --disable-gems -e '
            def parked(lock) = lock.synchronize { Thread.new { lock.lock }; puts "ready #$$"; $stdout.flush; sleep }
            Process.wait(fork { parked(Mutex.new) })'
        PID=$(awk '{ print $2 }' target.out)
        STARTED+=("$PID")
        # The waiter wakes now and then to look for a deadlock.
        wait_until is_same_without_stop
        grep -q 'Object#parked' unstopped
    done
}

@test "ruby: a thread that waits for the GVL names the one that holds it" {
    for version in debian 3.2 3.3 3.4 4.0.5 4.0; do
        use_interpreter ruby "$version"
        start_target "$INTERPRETER" --disable-gems -e 'Thread.new { nil while true }; puts "ready"; $stdout.flush; nil while true'
        wait_until shows_gvl
        stop_target "$PID"
    done
}

shows_gvl() {
    btsnap -p "$PID" | describe | jq -e '[.threads[] | select(.holds == "gvl") | .tid] as $holders
        | $holders != [] and [.threads[].waits_for | select(.kind == "gvl") | .owner] == $holders' >/dev/null
}

@test "ruby: a forked child and a second ractor have their frames" {
    for version in debian 4.0; do
        use_interpreter ruby "$version"
        start_target "$INTERPRETER" -W0 --disable-gems -e 'def child(pipe) = pipe.read
            reader, writer = IO.pipe
            fork { writer.close; Ractor.new { def spin = (nil while true); spin }
                   puts "ready #$$"; $stdout.flush; child(reader) }
            sleep'
        wait_until shows_functions "$(cut -d ' ' -f 2 target.out)" '["Object#child", "Object#spin"]'
        stop_target "$PID" # which ends the child's read
    done
}

shows_functions() {
    btsnap -p "$1" | describe | jq -e --argjson names "$2" '$names - [.threads[].frames[].function] == []' >/dev/null
}

@test "ruby: a core gives the same frames" {
    use_interpreter ruby debian
    CORE_SIGNAL=TRAP core_asleep "$INTERPRETER" "$PROGRAMS/ruby/stacks.rb"
    assert_expected
}

@test "ruby: samples of a busy program are whole and possible" {
    [[ -n ${BTKIT_SLOW_TESTS-} ]] || skip "samples for seconds: set BTKIT_SLOW_TESTS=1"
    use_interpreter ruby debian
    check_samples ruby "$INTERPRETER"
    use_interpreter ruby 4.0
    check_samples ruby "$INTERPRETER" --yjit
    jq -e '.compiled > 0' counts.json
}

@test "ruby: the layouts match the headers of 3.1 and 3.2, the last to install them" {
    local common='s/^(rb_iseq_constant_body|rb_native_thread|RClass|RTypedData)\./struct &/
        s/^rb_classext_t.iv_ptr/sizeof(struct RClass)+(long)\&((rb_classext_t*)0)->iv_ptr/'
    use_interpreter ruby debian
    compile_headers "$(echo /usr/include/*/ruby-3.1.0/rb_mjit_min_header-*.h)"
    check_layout ruby '301, 2' headers.o "s/^rb_native_thread/rb_thread_t/; s/sched.running/gvl.owner/
        s/sched.readyq/gvl.waitq/; $common"
    use_interpreter ruby 3.2
    compile_headers "$(echo "$PREFIX"/include/ruby-3.2.0/*/rb_mjit_min_header-*.h)"
    check_layout ruby '302, 2' headers.o "$common"
}

@test "ruby: an unknown version, or one that is not what it says, gives native frames and one message" {
    use_interpreter ruby debian
    local command=(env LD_PRELOAD="$PWD/libruby.so" "$INTERPRETER" --disable-gems -e 'puts "ready"; $stdout.flush; sleep')
    cp /usr/lib/x86_64-linux-gnu/libruby-3.1.so.3.1 libruby.so
    patch_symbol libruby.so ruby_version 9
    assert_refused ruby 'only Ruby 3.1 to 4.0 are supported' "${command[@]}"
    stop_target "$PID"
    patch_symbol libruby.so ruby_version 3.3
    assert_refused ruby 'is not where Ruby 3.3 has it' "${command[@]}"
}

@test "ruby: the launcher's main is not marked as the application's code" {
    use_interpreter ruby 4.0
    start_target "$INTERPRETER" --disable-gems -e '$stdout.syswrite "ready\n"; sleep'
    wait_until all_asleep "$PID"
    btstack "$PID" >stacks.txt
    assert_equal "$(awk '$1 == "*" { print $3 }' stacks.txt)" '<main>'
}
