#!/usr/bin/env bats
# btsnap -o FILE -- COMMAND.

load helpers/common

setup_file() {
    export SUBJECT=$BATS_FILE_TMPDIR/subject
    cc -D_GNU_SOURCE -O1 -g -pthread "$PROGRAMS/command/subject.c" -o "$SUBJECT"
}

setup() {
    common_setup
    ulimit -c 0
    mkdir out
}

MODES=(--on-crash --timeout=600 '--on-crash --timeout=600' '-r 20')

# watched OPTIONS COMMAND...
watched() {
    local options
    read -ra options <<<"$1"
    btsnap -o out/fail.bt "${options[@]}" -- "${@:2}"
}

adopt() { STARTED+=("$1"); }
query() { to_json <out/fail.bt | jq -r "$1"; }
assert_no_file() { assert_equal "$(ls -A out)" ""; }
is_gone() { [[ ! -e /proc/$1 ]] || grep -qs '^State:.Z' "/proc/$1/status"; }
is_untraced() { grep -qx 'TracerPid:.0' "/proc/$1/status"; }

@test "command: its input, output and status pass through" {
    for mode in "${MODES[@]}"; do
        run -42 --separate-stderr watched "$mode" sh -c 'cat; echo problem >&2; exit 42' <<<words
        assert_output words
        # shellcheck disable=SC2154 # run sets it
        assert_equal "$stderr" problem
        run -143 watched "$mode" sh -c 'kill $$'
    done
}

@test "command: it inherits the same signal state and files" {
    probe=(sh -c 'exec grep -h -e ^SigBlk -e ^SigIgn /proc/self/status')
    launch=(env --block-signal=USR2 --ignore-signal=HUP --ignore-signal=CHLD)
    for mode in --on-crash --timeout=600 -r20; do
        assert_equal "$("${launch[@]}" btsnap -o out/fail.bt "$mode" -- grep '^Sig[BI]' /proc/self/status)" \
            "$("${launch[@]}" grep '^Sig[BI]' /proc/self/status)"
        assert_equal "$(watched "$mode" "${probe[@]}")" "$("${probe[@]}")"
        assert_equal "$(watched "$mode" ls /proc/self/fd)" "$(ls /proc/self/fd)"
    done
}

@test "command: a run that passes leaves no file, even for a while, and keeps an older one" {
    run -0 watched '--on-crash --timeout=600' ls -A out
    assert_output ""
    run -0 watched --on-crash sh -c "{ '$SUBJECT' fault; } 2>/dev/null; true"
    assert_output ""
    run -1 watched --on-crash false
    assert_no_file
    echo older >out/fail.bt
    run -0 watched --on-crash sh -c "'$SUBJECT' fault; true"
    assert_equal "$(cat out/*)" older
}

@test "command: btsnap's own failures are 125 to 127" {
    run -127 watched --on-crash ./absent
    assert_output "btsnap: cannot run ./absent: No such file or directory"
    run -126 watched --timeout=600 "$PWD/out"
    run -125 btsnap -o absent/fail.bt -- touch out/ran
    run -125 btsnap -o out/fail.bt --timeout soon -- touch out/ran
    run -125 btsnap -o out/fail.bt --on-crash -r 99 -- touch out/ran
    assert_no_file
}

@test "command: a crash is captured at the fault, by default" {
    run -139 btsnap -o out/fail.bt -- "$SUBJECT" fault
    assert_line --regexp '^btsnap: subject \(pid [0-9]+\) crashed with SIGSEGV$'
    assert_line "btsnap: the stacks are in out/fail.bt"
    assert_equal "$(query '"\(.reason) \(.signal) \(.fault_address)"')" "crash SIGSEGV 0x10"
    assert_equal "$(query '.threads[0] | "\(.frames[0].function) \(.end)"')" "fault complete"
    assert_equal "$(stat -c %a out/fail.bt)" 600
}

@test "command: each descendant that crashes is captured, once" {
    run -3 watched --on-crash sh -c "'$SUBJECT' abort; ('$SUBJECT' threads; '$SUBJECT' reported); exit 3"
    assert_equal "$(query '"\(.signal) \(.threads | length)"')" $'SIGABRT 1\nSIGSEGV 5\nSIGSEGV 1'
    assert_equal "$(query 'select(.signal == "SIGSEGV") | .threads[] | select(.crashed) | .frames[0].function')" \
        $'fault\nfault'
}

@test "command: a fault that the program handles is no crash" {
    run -7 watched --on-crash "$SUBJECT" handled
    run -1 watched --on-crash sh -c 'trap "" QUIT; kill -QUIT $$; exit 1'
    assert_no_file
}

@test "command: a JVM's null checks are no crash" {
    require java javac
    cat >Nulls.java <<'JAVA'
public class Nulls {
    public static void main(String[] arguments) {
        int[] none = null;
        try { none[0] = 1; } catch (NullPointerException expected) { System.exit(9); }
    }
}
JAVA
    run -9 watched --on-crash java -XX:TieredStopAtLevel=1 -XX:-UsePerfData Nulls.java
    assert_no_file
}

@test "command: ignored signals neither fail epoll_wait nor put off its limit" {
    run -0 watched '--on-crash --timeout=60' "$SUBJECT" ignored
    assert_output $'timed out\ntimed out\ntimed out\ntimed out'
    run -0 watched '--on-crash --timeout=60' "$SUBJECT" alarm
}

@test "command: LeakSanitizer still works, however it is linked" {
    echo 'int main(void) { return 0; }' >empty.c
    cc -fsanitize=address empty.c -o shared
    cc -fsanitize=address -static-libasan -s empty.c -o static
    cc -fsanitize=leak empty.c -o leak
    cc empty.c -o plain
    ./shared || skip "AddressSanitizer does not run here"
    run -0 watched --on-crash sh -ec "./shared; ./static; ./leak; ./shared
        LD_PRELOAD=$(cc -print-file-name=libasan.so) ./plain"
    assert_output ""
}

@test "command: a debugger still works" {
    require gdb
    run -0 watched --on-crash sh -c "gdb -nx -batch -ex run -ex bt --args '$SUBJECT' fault; exit"
    assert_line --regexp '^#0 .*fault \(\)'
}

@test "command: --timeout alone traces nothing" {
    run -0 watched --timeout=600 grep TracerPid /proc/self/status
    assert_output $'TracerPid:\t0'
    run -139 watched --timeout=600 "$SUBJECT" fault
    assert_no_file
}

@test "command: at the deadline the whole tree is captured and ended, orphans too" {
    for mode in --timeout=2 '--on-crash --timeout=2'; do
        run -124 watched "$mode" sh -c "(setsid '$SUBJECT' hang &); '$SUBJECT' hang; exit"
        assert_line "btsnap: sh timed out after 2 s"
        assert_equal "$(query '"\(.reason) \(.command)"' | sort)" $'timeout sh\ntimeout subject\ntimeout subject'
        assert_equal "$(query '.threads[].frames[].function' | grep -cx hang)" 2
        for pid in $(query .pid); do
            is_gone "$pid"
        done
    done
}

@test "command: a timeout ends what ignores SIGTERM, and spares what btsnap inherited" {
    run -124 sh -c "sleep 600 >/dev/null 2>&1 3>&- & echo \$! >stranger
        exec btsnap -o out/fail.bt --timeout 1 -- env --ignore-signal=TERM '$SUBJECT' hang"
    adopt "$(<stranger)"
    assert_equal "$(query .command)" subject
    is_gone "$(query .pid)"
    run ! is_gone "$(<stranger)"
}

@test "command: a signal sent to btsnap reaches the command" {
    for mode in --on-crash --timeout=600 -r20; do
        start_target btsnap -o out/fail.bt "$mode" -- "$SUBJECT" interrupts
        kill -INT "$PID"
        wait_until grep -q interrupted target.out
        kill -TERM "$PID"
        status=0
        wait "$PID" || status=$?
        stop_target "$PID"
        assert_equal "$status" 1
    done
}

@test "command: Ctrl-C arrives once, and Ctrl-Z and fg work" {
    for mode in --on-crash --timeout=600 -r20; do
        run python3 "$PROGRAMS/command/terminal.py" btsnap -o out/fail.bt "$mode" -- "$SUBJECT" interrupts
        assert_output $'stopped\nstatus 2'
    done
}

@test "command: a daemon that it leaves, or the command itself if btsnap is killed, runs on untraced" {
    watched --on-crash sh -c "'$SUBJECT' hang >/dev/null 2>&1 3>&- & echo \$! >daemon"
    adopt "$(<daemon)"
    is_untraced "$(<daemon)"

    start_target btsnap -o out/fail.bt -- "$SUBJECT" interrupts
    subject=$(pgrep -x -P "$PID" subject)
    adopt "$subject"
    stop_target "$PID"
    wait_until is_untraced "$subject"
    kill -INT "$subject"
    wait_until grep -q interrupted target.out
    assert_no_file
}

@test "command: -r samples the command and its children, and keeps the file" {
    run -0 watched '-r 200' sh -c "'$SUBJECT' spin; '$SUBJECT' spin; exit"
    assert_equal "$(query 'select(any(.threads[].frames[]; .function == "spin")) | .pid' | sort -u | wc -l)" 2
}

@test "command: samples and a timeout's capture share the file" {
    run -124 watched '-r 50 --timeout=1' "$SUBJECT" hang
    assert_equal "$(query .reason | uniq)" $'null\ntimeout'
}

@test "command: a capture that cannot be written is reported, and the status is still the command's" {
    run -139 btsnap -o /dev/full -- "$SUBJECT" fault
    assert_line "btsnap: cannot write /dev/full: No space left on device"
    refute_line --partial "the stacks are in"
    run -125 btsnap -o /dev/full -r 200 -- "$SUBJECT" spin
}

@test "command: it needs no root" {
    ((EUID == 0)) || skip "every test here has run without root"
    folder=$(mktemp -d /tmp/btkit-command.XXXXXX)
    cp "$(command -v btsnap)" "$SUBJECT" "$folder"
    chown -R nobody "$folder"
    as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups env -C "$folder")
    run "${as_nobody[@]}" ./btsnap -o crash.bt -- ./subject fault
    run "${as_nobody[@]}" ./btsnap -o hang.bt --timeout 1 -- ./subject hang
    mv "$folder" results
    assert_equal "$(cat results/{crash,hang}.bt | to_json | jq -r '"\(.reason) \(.threads[0].end)"')" \
        $'crash complete\ntimeout complete'
}
