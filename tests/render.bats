#!/usr/bin/env bats
# btrender's text, JSON and records.

load helpers/common
load helpers/render

setup_file() {
    build_scenes
}

on_terminal() {
    script --quiet --return --command "$1" /dev/null </dev/null
}

@test "text is aligned, marks inlined and signal frames, and folds recursion" {
    capture_scene workers
    run -0 btrender workers.bt
    assert_line --index 0 --regexp "^Process $PID \"scenes\"  6 threads, "
    assert_line --regexp '^Thread [0-9]+ "idle"  sleeping in pause$'
    assert_line --regexp '^\* #[0-9]+ +inlined_wait \[inlined\] +scenes +.*scenes\.c:[0-9]+$'
    assert_line --regexp '^  #[0-9]+ +.* \[signal handler called\]'
    assert_line --regexp '^ +\.\.\. #[0-9]+ to #[0-9]+ repeat 19 more times$'

    run -0 btrender --all --thread recursing workers.bt
    assert_equal "$(grep -c ' pong ' <<<"$output")" 60
    columns=$(btrender --thread idle workers.bt | awk '/^. #/ { print match($0, /  (scenes|libc)/) }')
    assert_equal "$(sort -u <<<"$columns" | wc -l)" 1
}

@test "text is coloured on a terminal only, and not under NO_COLOR" {
    require script
    capture_scene workers
    export TERM=xterm
    unset NO_COLOR
    run -0 on_terminal 'btrender workers.bt'
    assert_output --partial $'\e[1m'
    run -0 on_terminal 'NO_COLOR=1 btrender workers.bt'
    refute_output --partial $'\e'
    run -0 btrender workers.bt
    refute_output --partial $'\e'
    assert_equal "$(btrender --color always workers.bt | sed $'s/\e\\[[0-9;]*m//g')" "$output"
    run -1 on_terminal 'btrender -f pprof workers.bt'
    assert_output --partial 'use -o FILE'
}

@test "a stack that is cut short says why, and --fail-on incomplete exits 3" {
    capture_scene workers
    run -0 btrender --fail-on crash,deadlock,incomplete workers.bt
    btunwind --max-frames 3 workers.bt | btsym >cut.bt
    run -3 btrender --fail-on incomplete cut.bt
    assert_line --partial 'stack cut short (max-frames): '
    run -0 btrender --fail-on crash cut.bt
    run -0 btrender -f folded --thread recursing cut.bt
    assert_output --regexp '^\[incomplete: max-frames\];|\[missing frames\]'
}

@test "--group merges equal stacks, largest group first" {
    capture_scene workers
    run -0 btrender --group workers.bt
    assert_line --index 2 '3 threads  sleeping in pause'
    assert_line --index 3 --regexp '^  [0-9]+ "recursing", [0-9]+ "recursing", [0-9]+ "recursing"$'
    run -0 jq -c '[.groups[] | [.count, .threads[0].name]]' <(btrender -g -f json workers.bt)
    assert_output '[[3,"recursing"],[1,"scenes"],[1,"idle"],[1,"signalled"]]'
}

@test "--registers agrees with the kernel on sp and pc, and adds each frame's rule" {
    start_target "$SCENES" workers
    wait_until all_asleep "$PID"
    read -r sp pc < <(awk '{ print $(NF - 1), $NF }' "/proc/$PID/syscall")
    btsnap -p "$PID" | btunwind | btsym >workers.bt
    run -0 btrender --registers --thread "$PID" workers.bt
    assert_line --regexp "sp 0x0*${sp#0x}( |\$)"
    assert_line --regexp "^ +pc $pc  sp $sp .*cfa [a-z0-9]+\+[0-9]+  via registers\$"
    btrender --registers -f json --thread "$PID" workers.bt >main.json
    jq -e --arg sp "$sp" '.threads | length == 1 and (.[0] |
        any(.registers[]; . == $sp) and .frames[0].sp == $sp and .frames[0].cfa != null)' main.json
}

@test "JSON has a line per snapshot, and an inlined frame before the frame whose pc it shares" {
    capture_scene workers
    btrender -f json workers.bt workers.bt >both.json
    assert_equal "$(wc -l <both.json)" 2
    jq -es '.[1].threads[] | select(.name == "idle") | .end == "complete" and (.frames |
        (map(.function) | index("inlined_wait")) as $at | .[$at] as $inner | .[$at + 1] |
        .function == "idle_worker" and .pc == $inner.pc and $inner.inlined and
        $inner.sp == null and .sp != null and .flags == [] and .inlined == null)' both.json
    for field in $(btrender -f json --registers workers.bt |
        jq -r 'del(.threads[].registers[]?) | [.. | objects | keys[]] | unique[]'); do
        grep -qF "\`$field\`" "$ROOT/docs/rendering.md" || fail "$field is not in the manual"
    done
}

@test "a hostile thread name stays text in every format" {
    capture_scene hostile
    for options in '-f text' '-f text -g' '-f json' '-f json -g' '-f records' '-f speedscope' \
        '-f folded --by-thread' '-f flame --by-thread'; do
        read -ra words <<<"$options"
        btrender "${words[@]}" hostile.bt >out
        grep -qE 'x1b\[2J|"1b5b324a' out || fail "$options lost the name"
        iconv -f utf-8 -t utf-8 out >/dev/null
        assert_equal "$(tr -cd '\000-\011\013-\037\177' <out | wc -c)" 0
    done
    xmllint --noout out
    run -0 jq -r '.threads[-1].name' <(btrender -f json hostile.bt)
    assert_output '\x1b[2J;\x0a\xff<&" 7'
    run -0 btrender -f folded --by-thread --thread 2J hostile.bt
    assert_output --regexp '^\\x1b\[2J:\\x0a\\xff<&" 7 \([0-9]+\);[^;]+;[^;]+;idle_worker;'
}

@test "a deadlock comes first, and is only possible unless seen at one instant" {
    capture_scene deadlock
    run -3 btrender --fail-on deadlock deadlock.bt
    assert_line --index 1 "Deadlock of 2 threads in process $PID"
    assert_line --index 2 --regexp '"left" waits for mutex.* held by thread [0-9]+ "right"$'
    btrender -f json deadlock.bt | jq -e '(.threads[1:] | map(.tid) | sort) as $pair |
        .deadlocks == [{threads: $pair, certain: true}] and .threads[1].waits_for.owner_name == "right"'
    run -0 btrender --group deadlock.bt deadlock.bt
    assert_equal "$(grep -c '^Deadlock' <<<"$output")" 1

    capture_scene deadlock --rolling
    run -0 btrender deadlock.bt
    assert_line --index 1 --regexp '^Possible deadlock of 2 threads'
}

@test "a stack overflow shows both ends" {
    ulimit -s 1024
    capture_crash overflow overflow.bt
    run -3 btrender --fail-on crash overflow.bt
    assert_line --index 1 --regexp '^Crashed with SIGSEGV in thread .*: stack overflow'
    assert_line --regexp '^\* #0 +p[io]ng '
    assert_line --regexp 'repeat [0-9]{4,} more times$'
    assert_line --regexp '^\* #[0-9]{5,} +main '
    ((${#lines[@]} < 20))
    btrender -f flame overflow.bt | xmllint --noout -
}

@test "--group over a thousand archived snapshots ranks stacks, and crashes by signature" {
    capture_crash null null-1.bt
    capture_crash null null-2.bt
    capture_crash assert assert.bt
    capture_scene workers
    for stream in *.bt; do
        btsym --drop-memory <"$stream" >"${stream%.bt}"
    done
    cat_times() { yes "$1" | head -n "$2" | xargs cat || true; }
    cat_times assert 200 | zstd >old.zst
    { cat_times null-1 400 && cat_times null-2 300; } | gzip >new.gz
    cat_times workers 100 >plain

    run -0 btrender --group old.zst new.gz plain
    assert_line --index 0 '4 processes  1000 snapshots'
    run -0 grep -E '^[0-9]+ crashes|seen [0-9]+ times' <<<"$output"
    assert_line --index 0 --regexp '^700 crashes: null-pointer in write_to_null < crash < main$'
    assert_line --index 1 --regexp '^200 crashes: assertion in check_invariant < crash < main'
    assert_line --index 2 --regexp '^2 threads  crashed  seen 700 times \(46.7%\)'
    assert_line --index 3 --regexp '^3 threads  sleeping in pause  seen 300 times \(20.0%\)'
    run -0 jq -c '[.crashes[] | [.count, .threads[0].input]]' <(btrender -g -f json old.zst new.gz)
    assert_output '[[700,"new.gz"],[200,"old.zst"]]'
}

@test "the signature of a crash whose handler aborts is that of the fault" {
    capture_crash handled handled.bt
    run -0 jq -c '.crashes[] | [.signature, .threads[0].input]' <(btrender -g -f json <handled.bt)
    assert_output '["null-pointer in write_to_null < crash < main",null]'
}

@test "Python: the interpreter's frames fold, --only picks a side, and a missing stage is named" {
    require /usr/bin/python3
    start_target /usr/bin/python3 -c '
import time
def key(item): print("ready", flush=True); time.sleep(600)
def arrange(): sorted([1], key=key)
arrange()'
    wait_until all_asleep "$PID"
    btsnap -p "$PID" | btunwind | btsym >native.bt
    btruntime native.bt >mixed.bt

    run -0 btrender mixed.bt
    assert_line --regexp '^ +\.\.\. [0-9]+ frames in python3'
    assert_line --regexp '^\* #[0-9]+ +arrange +python.* <string>:4$'
    run -0 btrender -f folded --only managed mixed.bt
    assert_output '<module> (<string>);arrange (<string>);key (<string>) 1'
    assert_equal "$(btrender -f folded --only native mixed.bt)" "$(btrender -f folded --only native native.bt)"
    run -0 --separate-stderr btrender native.bt native.bt
    assert_equal "${stderr-}" 'btrender: no names for managed frames: pipe through btruntime'
}

@test "the missing stages btunwind and btsym are named; records needs neither" {
    start_target "$SCENES" workers
    btsnap -p "$PID" >raw.bt
    run -1 btrender raw.bt
    assert_output --regexp '^btrender: .*no frames: pipe through btunwind$'
    run -0 btrender <(btunwind raw.bt)
    assert_line --regexp '^\* #[0-9]+ +scenes\+0x[0-9a-f]+$'
    assert_line 'btrender: no names for native frames: pipe through btsym'

    btrender -f records --all raw.bt >records.json
    /usr/bin/python3 - <<'PYTHON'
import json, msgpack
plain = lambda data: {"bytes": len(data), "hex": data.hex()}
expected = [json.loads(json.dumps(record, default=plain))
            for record in msgpack.Unpacker(open("raw.bt", "rb"), strict_map_key=False)]
assert [json.loads(line) for line in open("records.json")] == expected and len(expected) > 4
PYTHON
}

@test "a cut stream gives the snapshots before the damage, in every kind of format, and exit 1" {
    capture_scene workers
    { cat workers.bt && head -c 1000 workers.bt; } >cut.bt
    for format in text json folded; do
        run -1 --separate-stderr btrender -f "$format" <cut.bt
        assert_output "$(btrender -f "$format" <workers.bt)"
    done
    echo precious >kept
    run -1 btrender -f flame -o kept <(head -c 1000 workers.bt)
    assert_equal "$(<kept)" precious
    run -1 btrender -o /dev/full workers.bt
    assert_output --partial 'No space left'
}

@test "mistakes in the options exit 2 and name the choices" {
    run -2 btrender -f yaml
    assert_output --partial 'flame, folded, json, pprof, records, speedscope, text'
    run -2 btrender --fail-on crash,hang
    assert_output --partial "'hang' is not one of: crash, deadlock, incomplete"
    run -2 btrender --match '('
    assert_output --partial 'bad pattern'
    run -2 btrender --reverse
    assert_output --partial '--reverse does not apply to -f text'
}
