# What the tests of Ruby, PHP and Perl share.

describe() { btunwind | btruntime | btrender -f json; }

# use_interpreter NAME VERSION: sets PREFIX and INTERPRETER. "debian" is the system's, stripped.
use_interpreter() {
    [[ $(uname -m) == x86_64 ]] || skip "$1's frames are read on x86-64 only"
    PREFIX=$BTKIT_TOOLS/$1-$2
    [[ $2 != debian ]] || PREFIX=/usr
    INTERPRETER=$PREFIX/bin/$1
    require "$INTERPRETER"
}

# snapshot_asleep COMMAND...: leaves live.bt, and actual.json in which every stack is whole.
snapshot_asleep() {
    start_target "$@"
    wait_until all_asleep "$PID"
    btsnap -p "$PID" -o live.bt
    stop_target "$PID"
    describe <live.bt >actual.json
    assert_equal "$(jq -c '[.threads[].end] | unique' actual.json)" '["complete"]'
    # The programs have this in a value and in source text.
    assert_equal "$(btunwind <live.bt | zstd -dcf | grep -ac secret-)" 0
}

# core_asleep COMMAND...: leaves actual.json, from a kernel's core.
core_asleep() {
    allow_cores
    MALLOC_ARENA_MAX=1 start_target "$@"
    wait_until all_asleep "$PID"
    kill -"${CORE_SIGNAL:-ABRT}" "$PID"
    collect_kernel_core "$PID"
    btsnap -c "$CORE" | describe >actual.json
    rm "$CORE"
}

# assert_frames KIND: the last thread that has such frames has those of expected.json.
assert_frames() {
    diff <(jq -c '.[]' expected.json) <(jq -c --arg kind "$1" '[.threads[].frames
        | map(select(.kind == $kind) | [.function, .file, .line]) | select(length > 0)][-1][]' actual.json)
}

# outline KIND PATTERN [THREAD]: live.bt's frames of that kind, among the native ones that match.
outline() {
    to_json <live.bt | jq -r --arg kind "$1" --arg pattern "^($2)$" --arg thread "${3-}" '
        first(.threads[] | select(.name | startswith($thread))) | [.frames[]
        | select(.kind == $kind or (.function // "" | test($pattern))) | .function] | join(", ")'
}

# check_samples KIND COMMAND...: samples tests/programs/KIND/busy.*, and leaves counts.json.
check_samples() {
    local program=("$PROGRAMS/$1"/busy.*) count=${BTKIT_SAMPLES:-200}
    start_target "${@:2}" "${program[0]}"
    btsnap -p "$PID" -n "$count" -r 500 -o samples.bt
    stop_target "$PID"
    describe <samples.bt | python3 "$ROOT/tests/helpers/check_samples.py" "$1" "${program[0]}" >counts.json
    echo "${*:2}: $(<counts.json)"
    jq -e --argjson count "$count" \
        '.samples == $count and .impossible == 0 and .incomplete <= 3 + $count / 200' counts.json
}

# check_layout RUNTIME VERSION OBJECT [SED]: each row of the runtime's table against the types in
# OBJECT, by the upstream name that the row gives. SED adapts the names to this version. Rows that
# match ABSENT_ROWS are left out.
check_layout() {
    local table=$ROOT/lib/runtime/$1/layout.c
    {
        echo "#include \"runtime/$1/layout.h\""
        echo "#include <stdio.h>"
        echo "int main(void) { struct $1_layout layout; if (!$1_layout_init(&layout, $2)) return 1;"
        sed -nE 's/^ *ROW\(([a-z_.]+), ("[^"]+").*/if (layout_has(layout.\1)) printf("%s %lu\\n", \2, layout.\1);/p' "$table"
        echo "}"
    } >rows.c
    cc -D_GNU_SOURCE -I"$ROOT/lib" -ffunction-sections -Wl,--gc-sections -o rows rows.c "$table" \
        "$ROOT"/lib/runtime/layout.c "$ROOT"/lib/base/{common,cursor,error}.c
    ./rows | grep -v "${ABSENT_ROWS:-^$}" >ours
    assert [ "$(wc -l <ours)" -gt 15 ]
    sed -E "s/ .*//; ${4-}
        s/^([^.]+)\.(.*)/\&((\1 *)0)->\2/; s/.*/printf \"%lu\\\\n\", (unsigned long)(&)/" ours >commands
    gdb -batch -nx -ex 'list anchor,anchor' -x commands "$3" | tail -n +2 >theirs
    diff ours <(cut -d ' ' -f 1 ours | paste -d ' ' - theirs)
}

# compile_headers HEADERS [FLAG...]: headers.o, with every type and macro.
compile_headers() {
    local header
    for header in $1; do
        echo "#include <$header>"
    done >headers.c
    echo 'int anchor(void) { return 0; }' >>headers.c
    require gdb
    cc -shared -fPIC -o headers.o -w -g3 -fno-eliminate-unused-debug-types -D_GNU_SOURCE "${@:2}" headers.c
}

# patch_symbol FILE SYMBOL BYTES: overwrites the start of an exported constant.
patch_symbol() {
    local offset # read-only data lies at its address
    offset=0x$(nm -D "$1" | sed -nE "s/^([0-9a-f]+) R $2(@.*)?$/\1/p")
    printf '%b' "$3" | dd of="$1" bs=1 seek=$((offset)) conv=notrunc status=none
}

# assert_refused KIND REASON COMMAND...
assert_refused() {
    start_target "${@:3}"
    wait_until all_asleep "$PID"
    { btsnap -p "$PID" | describe >actual.json; } 2>errors
    assert_equal "$(wc -l <errors)" 1
    assert_regex "$(<errors)" "$2; showing native frames only$"
    assert_equal "$(jq -c '[.threads[].frames[].kind] | unique' actual.json)" '["native"]'
}
