#!/usr/bin/env bats
# Why a process crashed. The oracle is what the program itself printed as it died.

load helpers/common
load helpers/arch

SOURCES=$PROGRAMS/cause

# build OUTPUT [FLAG...]: faults.c, with no debug information.
build() {
    "${CC:-cc}" -O2 -w -pthread -fstack-protector-all "$SOURCES/faults.c" -o "$@"
}

setup_file() {
    export FAULTS=$BATS_FILE_TMPDIR/faults
    build "$FAULTS"
}

setup() {
    common_setup
    ulimit -S -c 0
    ulimit -s 1024
    unset RUST_BACKTRACE
    # A sanitized btsnap would otherwise forbid its command to dump core.
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:disable_coredump=0
}

# crash COMMAND...: writes crash.bt and crash.json; its output is in out and err. Where cores are
# allowed, the kernel's core of the same crash must give the same cause.
crash() {
    rm -f crash.bt core core.[0-9]*
    run ! btsnap -o crash.bt -- sh -c 'exec "$@" >out 2>err' sh "$@"
    btunwind <crash.bt | btruntime | btrender -f json >crash.json
    if [[ $(ulimit -c) != 0 ]]; then
        assert_equal "$(btsnap -c core* | btunwind | btruntime | btrender -f json | jq .cause)" \
            "$(jq .cause crash.json)"
    fi
}

# assert_cause FIELD=VALUE...
assert_cause() {
    local pair
    for pair; do
        assert_equal "${pair%%=*}=$(jq -r ".cause.${pair%%=*}" crash.json)" "$pair"
    done
}

faulting_function() {
    to_json <crash.bt 2>/dev/null | jq -r '.threads[0].frames[.cause.frame].function'
}

@test "cause: each fault is named, with its address and access" {
    allow_cores
    while read -r how kind signal access; do
        crash "$FAULTS" "$how" </dev/null
        assert_cause "kind=$kind" "signal=$signal" "access=$access" "address=$(<out)"
    done <<'END'
null null-pointer SIGSEGV read
null-call null-pointer SIGSEGV execute
unmapped bad-address SIGSEGV write
read-only read-only SIGSEGV write
data not-executable SIGSEGV execute
non-canonical non-canonical SIGSEGV read
non-canonical-call non-canonical SIGSEGV execute
misaligned misaligned SIGSEGV read
short-file past-end-of-file SIGBUS read
END
    assert_cause "path=$PWD/short.dat"
    for pair in zero:division-by-zero quotient:arithmetic trap:trap illegal:illegal-instruction \
        overflow:stack-overflow thread-overflow:stack-overflow; do
        crash "$FAULTS" "${pair%:*}"
        assert_cause "kind=${pair#*:}"
    done
}

@test "cause: the instruction is the one that objdump shows" {
    for how in null zero; do
        crash "$FAULTS" "$how"
        offset=$(jq -r '.threads[0].frames[0].offset' crash.json)
        theirs=$(objdump -d -M intel --no-show-raw-insn --start-address="$offset" \
            --stop-address=$((offset + 15)) "$FAULTS" | grep -m1 -P '^ +[0-9a-f]+:\t' | cut -f2)
        assert_equal "$(jq -r .cause.instruction crash.json | tr -d ' ')" \
            "$(sed 's/DWORD PTR//; s/ //g' <<<"$theirs")"
    done
}

@test "cause: glibc's messages are kept, from a static and stripped program too" {
    allow_cores
    build static -static -s
    for program in "$FAULTS" ./static; do
        for pair in assert:assertion fortify:buffer-overflow smash:stack-smashing \
            double-free:heap-corruption top:heap-corruption; do
            crash "$program" "${pair%:*}"
            assert_cause "kind=${pair#*:}" signal=SIGABRT "message=$(<err)"
        done
        crash "$program" abort
        assert_cause kind=abort message=null
    done
}

@test "cause: a handler that aborts or raises the signal again hides nothing" {
    allow_cores
    for handler in siginfo plain again; do
        for row in null:null-pointer:SIGSEGV short-file:past-end-of-file:SIGBUS \
            non-canonical:non-canonical:SIGSEGV; do
            IFS=: read -r how kind signal <<<"$row"
            crash "$FAULTS" "$how" "$handler"
            assert_cause "kind=$kind" "signal=$signal" "address=$(<out)"
        done
        assert_equal "$(faulting_function)" load
        crash "$FAULTS" zero "$handler"
        assert_cause kind=division-by-zero signal=SIGFPE
        crash "$FAULTS" overflow "$handler"
        assert_cause kind=stack-overflow
    done
    crash "$FAULTS" assert again
    assert_cause kind=assertion "message=$(<err)"

    crash "$FAULTS" null plain
    assert_equal "$(jq -r .signal crash.json)" SIGABRT
    run -0 to_text <crash.bt
    assert_line --index 1 --regexp '^Crashed with SIGSEGV in .*: null pointer, reading address 0x18$'
    assert_line --regexp '#[0-9]+ +load .*<- crashed here$'
}

@test "cause: a signal that was sent names its sender" {
    for row in SEGV ABRT QUIT:siginfo; do
        IFS=: read -r signal handler <<<"$row"
        start_target btsnap -o crash.bt -- "$FAULTS" wait ${handler:+"$handler"}
        kill "-$signal" "$(sed -n 's/^ready //p' target.out)"
        wait "$PID" || stop_target "$PID"
        to_json <crash.bt >crash.json
        assert_cause kind=sent "signal=SIG$signal" "sender_pid=$BASHPID" address=null \
            "sender=$(<"/proc/$BASHPID/comm")"
    done
    allow_cores
    start_target "$FAULTS" wait
    dump_kernel_core "$PID"
    btsnap -c "$CORE" | to_json >crash.json
    assert_cause kind=sent "sender_pid=$BASHPID"
}

# check_exceptions PROGRAM: against what libstdc++'s or libc++'s terminate handler printed.
check_exceptions() {
    local how printed
    for how in plain literal short long virtual allocation rethrow pointer noexcept thread; do
        crash "$1" "$how"
        printed=$(sed -zE "s/.*instance of '(.*)'\n  what\(\):  /\1: /; s/.*exception of type //" err)
        assert_equal "$(jq -r '.cause | "\(.type): \(.message)"' crash.json)" "$printed"
        assert_cause kind=exception
    done
    crash "$1" text
    assert_cause 'type=char const*' 'message=plain text'
    # What what() returns depends on a branch: better no message than a wrong one.
    crash "$1" chosen
    assert_cause type=shop::Chosen message=null
    crash "$1" in-catch
    assert_cause kind=abort type=std::out_of_range
    crash "$1" after-catch
    assert_cause kind=abort type=null
}

@test "cause: libstdc++'s exceptions have their type and what()" {
    allow_cores
    g++ -O0 -w -pthread -s "$SOURCES/throws.cc" -o throws
    check_exceptions ./throws
}

@test "cause: libc++'s exceptions have their type and what()" {
    require clang++
    allow_cores
    clang++ -stdlib=libc++ -O2 -w -pthread -s "$SOURCES/throws.cc" -o throws
    check_exceptions ./throws
}

@test "cause: an exception in a static program, or in a library that Python loaded" {
    require /usr/bin/python3
    g++ -O2 -w -fPIC -c "$SOURCES/throws.cc"
    g++ -static -pthread throws.o -o static
    g++ -shared throws.o -o libthrows.so
    crash ./static long
    assert_cause kind=exception type=shop::Stored "message=$(sed -n 's/.*what():  //p' err)"
    crash /usr/bin/python3 -c 'import ctypes; ctypes.CDLL("./libthrows.so").run(b"thread")'
    assert_cause kind=exception type=std::out_of_range 'message=no such order'

    # A message is bounded, and stays text.
    crash ./static huge
    assert_equal "$(jq '.cause.message | length' crash.json)" 2051
    crash ./static escapes
    assert_cause $'message=one\ntwo \\x1b[2J\\xff'
    run -0 to_text <crash.bt
    assert_line --index 2 '  one | two \x1b[2J\xff'
}

@test "cause: a Rust panic has its message and place, and a stack overflow its frame" {
    require rustc
    allow_cores
    for compiler in $(type -aP rustc | xargs stat -Lc "%i %n" | sort -uk1,1 | cut -d " " -f 2); do
        "$compiler" -C panic=abort -C strip=symbols -O "$SOURCES/panics.rs" -o panics
        for how in literal index unwrap formatted thread; do
            crash ./panics "$how"
            assert_cause kind=panic
            message=$(jq -r .cause.message crash.json)
            location=$(jq -r .cause.location crash.json)
            [[ $(<err) == *"at $location:"$'\n'"$message"$'\n'* ||
                $(<err) == *"at '$message', $location"$'\n'* ]] || fail "not $message: $(<err)"
        done
        crash ./panics hooked
        assert_cause 'message=order 6 is hooked'
        crash ./panics abort
        assert_cause kind=abort
        crash ./panics overflow
        assert_cause kind=stack-overflow signal=SIGSEGV
    done
}

@test "cause: Python's fatal error, and a fault under faulthandler" {
    require /usr/bin/python3
    allow_cores
    crash /usr/bin/python3 -c 'import ctypes; ctypes.pythonapi.Py_FatalError(b"out of " + b"luck")'
    assert_cause kind=fatal-error 'message=out of luck'
    crash /usr/bin/python3 -X faulthandler -c 'import ctypes; ctypes.pythonapi.PyEval_RestoreThread(None)'
    assert_cause kind=fatal-error "message=$(sed -n 's/^Fatal Python error: //p' err)"
    crash /usr/bin/python3 -X faulthandler -c 'import ctypes; ctypes.string_at(24)'
    assert_cause kind=null-pointer address=0x18
}

signatures() {
    btunwind "$@" | btruntime | btsym 2>/dev/null | btrender -g -f json | jq -r '.crashes[].signature'
}

@test "cause: the fault under HotSpot's handler" {
    require java javac
    javac -nowarn -d . "$SOURCES/Fault.java" 2>/dev/null
    crash java -Xmx32m -XX:+UseSerialGC -Xint Fault
    assert_cause kind=null-pointer signal=SIGSEGV address=0x18 access=write
    assert_equal "$(jq -r '.threads[0].frames[.cause.frame].pc' crash.json)" \
        "$(sed -nE 's/.*SIGSEGV .* at pc=0x0*([0-9a-f]+),.*/0x\1/p' out)"
    assert_equal "$(signatures crash.bt)" 'null-pointer in Fault.poke < Fault.main'
}

@test "cause: the fault under Mono's handler" {
    require mono mcs
    mcs "$SOURCES/Fault.cs" -out:Fault.exe
    for mono in mono "$BTKIT_TOOLS"/mono-*/bin/mono; do
        command -v "$mono" >/dev/null || continue
        MONO_DEBUG=no-gdb-backtrace crash "$mono" Fault.exe
        assert_cause kind=null-pointer signal=SIGSEGV address=0x18
        assert_equal "$(signatures crash.bt)" 'null-pointer in Fault.Parse < Fault.Main'
    done
}

@test "cause: a Go panic is caught at its exit, and another exit with its status is not" {
    require go
    GOCACHE=$BTKIT_TOOLS/go-cache go build -o panics "$SOURCES/panics.go"
    for traceback in single crash; do
        for how in index goroutine; do
            GOTRACEBACK=$traceback crash ./panics "$how"
            assert_cause kind=panic "message=$(sed -n 's/^panic: //p' err)" sender_pid=null
            mv crash.bt "$traceback-$how.bt"
        done
    done
    assert_equal "$(signatures single-*.bt)" $'panic in main.refuse\npanic in main.lookUp < main.main'
    run -2 btsnap -o crash.bt -- ./panics index
    assert_output --partial 'panics (pid'
    run -2 btsnap -o usage.bt -- ./panics usage
    assert_output ""
    assert [ ! -e usage.bt ]
}

# assert_cancelled: the job in PID ends by SIGTERM, and its processes were captured first.
assert_cancelled() {
    local status=0
    wait "$PID" || status=$?
    stop_target "$PID"
    assert_equal "$status" 143
    run -0 jq -sc 'map([.reason, .command, any(.threads[0].frames[]; .function == "main")]) | last' \
        <(to_json <job.bt)
    assert_output '["terminated","faults",true]'
    rm job.bt
}

@test "cause: a command that is told to end is captured first" {
    for mode in --on-crash --timeout=600; do
        start_target btsnap -o job.bt "$mode" -- "$FAULTS" wait
        kill -TERM "$PID"
        assert_cancelled
    done
    # A signal to the whole group reaches the command at the same moment.
    start_target setsid btsnap -o job.bt -- sh -c "'$FAULTS' wait; true"
    kill -TERM -- "-$PID"
    assert_cancelled
}

@test "cause: on i386" {
    use_architecture i386
    allow_cores
    build faults -static
    for handler in "" siginfo plain; do
        crash ./faults read-only $handler
        assert_cause kind=read-only signal=SIGSEGV "address=$(<out)"
    done
    crash ./faults double-free
    assert_cause kind=heap-corruption "message=$(<err)"
}

# guest_crash PROGRAM ARGUMENT...: as crash does, but from qemu's core.
guest_crash() {
    rm -f qemu_*.core
    "${EMULATOR[@]}" "$@" >out 2>err &
    collect_guest_core $!
    btsnap -c "$CORE" -e "$1" --sysroot "$SYSROOT" | btunwind | btrender -f json >crash.json
}

@test "cause: on AArch64" {
    use_architecture aarch64
    allow_guest_cores
    build faults
    guest_crash ./faults read-only siginfo
    assert_cause kind=read-only signal=SIGSEGV "address=$(<out)"
    guest_crash ./faults assert
    assert_cause kind=assertion "message=$(head -n 1 err)"

    require aarch64-linux-gnu-g++
    aarch64-linux-gnu-g++ -O0 -w -pthread "$SOURCES/throws.cc" -o throws
    for how in plain literal long rethrow pointer; do
        guest_crash ./throws "$how"
        assert_cause kind=exception "message=$(sed -n 's/.*what():  //p' err)"
    done
}

@test "cause: a saved stream keeps it without the heap or the program, and --drop-memory drops the message" {
    cp "$FAULTS" gone
    crash ./gone assert
    rm gone
    btunwind <crash.bt | btrender -f json >crash.json
    assert_cause "message=$(<err)"
    assert_equal "$(grep -a -o 'the answer' crash.bt | wc -l)" 1
    btunwind <crash.bt | btruntime | btsym --drop-memory >small.bt 2>/dev/null || true
    run ! grep -a 'the answer' small.bt
    btrender -f json <small.bt >crash.json
    assert_cause kind=assertion message=null
}

@test "cause: signatures keep bugs apart and their repeats together, and members name their files" {
    require /usr/bin/python3
    allow_cores
    printf '%s\n' 'import ctypes, sys' 'def load(): ctypes.string_at(8)' 'def save(): ctypes.string_at(8)' \
        'globals()[sys.argv[1]]()' >app.py
    index=0
    for command in "$FAULTS "{null,'null plain',unmapped,fortify,double-free,overflow} \
        '/usr/bin/python3 app.py '{load,save}; do
        # shellcheck disable=SC2086 # the words of a command
        crash $command
        mv core* "dump$((++index))"
        btsnap -c "dump$index" -o "$index.bt"
    done
    assert_equal "$(signatures ./[1-8].bt)" "null-pointer in load < fault < main
bad-address in store < fault < main
buffer-overflow in copy_checked < give_up < main
heap-corruption in give_up < main
stack-overflow in recurse
null-pointer in load (app.py) < <module> (app.py)
null-pointer in save (app.py) < <module> (app.py)"

    touch -d @1700000000 dump1
    btsnap -c - <dump2 -o piped.bt
    run -0 jq -c '.crashes[0].threads | map(.input) + [.[0].time_ns / 1e9]' \
        <({ btsnap -c dump1 | btunwind && btunwind piped.bt; } | btruntime | btsym | btrender -g -f json)
    assert_output '["dump1","piped.bt",1700000000]'
}
