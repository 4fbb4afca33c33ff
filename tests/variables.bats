#!/usr/bin/env bats
# Native variables: what is kept, how values are shown, and what is never shown.

load helpers/common
load helpers/arch
load helpers/sym
load helpers/variables

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    gcc -O2 -g -o optimized "$VALUES/values.c"
    gcc -O0 -g -o plain "$VALUES/values.c"
}

# wait_in PROGRAM: starts a copy of it, which waits under the frames of values.c.
wait_in() {
    cp "$BATS_FILE_TMPDIR/$1" program
    start_target ./program wait
    wait_until all_asleep "$PID"
}

read_stream() {
    btunwind "$1" | btsym --vars "${@:2}" | btrender -f json >stacks.json
}

ORDER='{id = 1001, customer = ADDRESS "made on the heap", at = {x = -1, y = 2}, urgent = 1, change = -33, wide = 737894400291, {ratio = 0.25, ratio_bits = 1048576000}, code = "AB-12", next = 0x0}'

assert_aggregates() {
    run variables aggregates
    assert_line "order = ADDRESS -> $ORDER"
    assert_line "copy = $ORDER"
    assert_line 'length = 4'
    assert_line --regexp '^callback = ADDRESS <abs>$'
    assert_line 'variable_length = {0, 1, 4, 9}'
    assert_line 'grid = {{1, -2, 3}, {4, 5, -6}}'
    assert_line 'buffer = "n=4;"'
    assert_line 'calls = 41'
}

tail_calls() {
    jq -r '[.threads[0].frames[] | select(.tail_call).function] | join(" ")' stacks.json
}

@test "variables: every kind of C value, from a stream whose process has gone" {
    wait_in plain
    btsnap --vars -p "$PID" -o raw.bt
    stop_target "$PID"
    read_stream raw.bt
    assert_aggregates
    run variables '^scalars'
    assert_output - <<EOF
tiny = -5
small = 65535
large = -9223372036854775807
flag = true
letter = 113 'q'
color = BLUE
unnamed = 9
access = READ | EXECUTE
largest = 18446744073709551615
precise = 1.5
wave = {1, 2}
on_heap = ADDRESS "made on the heap"
order = ADDRESS -> $ORDER
shadowed = 1
shadowed = 2
EOF
    run variables innermost
    assert_line 'weight = 0.1'
    assert_line 'label = ADDRESS "a literal\twith \"quotes\""'
    run jq -r '.threads[0].frames[] | select(.function == "aggregates").variables[] | "\(.role) \(.type)"' stacks.json
    assert_line --index 0 'argument struct order *'
    assert_line --index 2 'argument int (*)(int)'
    assert_line --index 4 'local short int [2][3]'
}

@test "variables: a default snapshot gives what lies in its stacks, and holds no heap" {
    wait_in plain
    btsnap -p "$PID" -o raw.bt
    run -1 grep -c 'made on the heap' raw.bt
    read_stream raw.bt
    run variables aggregates
    assert_line 'order = ADDRESS'
    assert_line "copy = ${ORDER/ \"made on the heap\"/}"
    assert_line 'calls = <not captured>'
}

@test "variables: the debug file can come after the capture" {
    cp "$BATS_FILE_TMPDIR/optimized" program
    separate_debug program aside
    start_target ./program wait
    btsnap --vars -p "$PID" -o raw.bt
    run -0 read_stream raw.bt
    assert_line "btsym: no variables for $PWD/program: build it with -g, or try --debug-dir"
    install -D aside "$(tree_path debug aside)"
    read_stream raw.bt --debug-dir debug
    assert_aggregates
}

@test "variables: pieces, constants, entry values and tail calls, in every layout of DWARF" {
    require dwz dwp
    for layout in '-gdwarf-2' '-gdwarf-4 -fdebug-types-section' '-g -gdwarf64 -fdebug-types-section' \
        '-gdwarf-4 -gsplit-dwarf' '-g -gsplit-dwarf' '-gdwarf-4 -gsplit-dwarf -DPACKAGE' '-g -DDWZ'; do
        read -ra flags <<<"$layout"
        gcc -O2 "${flags[@]}" -o program "$VALUES/values.c"
        case $layout in
        *PACKAGE) timeout 60 dwp -e program -o program.dwp && rm ./*.dwo ;;
        *DWZ) cp program twin && dwz --dwarf-5 -m common -r program twin ;;
        esac
        echo "$layout"
        read_crash
        assert_aggregates
        assert_equal "$(tail_calls)" 'second_jump first_jump'
        assert_equal "$(variables with_entry_values | xargs)" 'passed = 1234 also_passed = 18'
        run variables in_pieces
        assert_line 'to = {x = 4, y = 12}'
        assert_line 'constant = -42'
        assert_line 'half = 0.5'
        assert_line 'result = <optimized out>'
        assert_equal "$(variables '^inlined' | grep doubled)" 'doubled = 8'
    done
}

@test "variables: a unit with so many strings that their indexes take three bytes" {
    require clang
    { echo 'enum many {' && seq -f 'value%.0f,' 66000 && echo '} many;' && cat "$VALUES/values.c"; } >many.c
    clang -gdwarf-5 -o program many.c
    readelf --debug-dump=abbrev program | grep DW_FORM_strx3 >/dev/null
    read_crash
    assert_aggregates
}

@test "variables: floats in registers, live and in a core" {
    echo 'int *volatile nowhere; volatile double half = 0.5;
        __attribute__((noipa)) double scale(double by) { __asm__ volatile("" : "+x"(by)); *nowhere = 1; __asm__ volatile("" : "+x"(by)); return by; }
        int main(void) { return scale(half * 3) > 1; }' | gcc -O2 -g -o program -x c -
    read_crash
    assert_equal "$(variables scale)" 'by = 1.5'
    allow_cores
    crash_program
    btstack --vars -f json "$CORE" >stacks.json
    assert_equal "$(variables scale)" 'by = 1.5'
    btsnap -c "$CORE" -o raw.bt
    read_stream raw.bt
    assert_equal "$(variables scale)" 'by = <not captured>'
}

@test "variables: 32-bit and big-endian targets" {
    for architecture in i386 powerpc; do
        use_architecture $architecture
        "$CC" -g -static -o program "$VALUES/values.c"
        if ((${#EMULATOR[@]})); then allow_guest_cores; else allow_cores; fi
        crash_program "${EMULATOR[@]}"
        btstack --vars -f json -e program "$CORE" >stacks.json
        assert_aggregates
    done
}

@test "variables: the strings and containers of libstdc++ and libc++" {
    require clang++
    for compiler in g++ 'clang++ -stdlib=libc++'; do
        read -ra compiler <<<"$compiler"
        "${compiler[@]}" -std=c++17 -g -o program "$VALUES/values.cc"
        read_crash
        run variables '^containers[^:]*(::[^{$]*)*$'
        for line in 'view = "a view"' 'brief = "brief"' 'empty = ""' 'numbers = size 3 {1, 2, 3}' \
            'linked = size 4' 'queue = size 699' 'tree = size 2' 'members = size 5' 'table = size 3' \
            'owned = ADDRESS -> 17'; do
            assert_line "$line"
        done
        assert_line --regexp '^words = size 2 \{("one", "two"|\.\.\.)\}$'
        run variables 'Basket::pay\([^{$]*$'
        assert_line --regexp '^this = ADDRESS -> \{<Item> = \{count = 3\}, owner = "a name too long to lie inside the string", total = 9.75\}$'
        assert_line 'coupon = @ADDRESS -> "brief"'
        assert_line 'state = paid'
    done
}

@test "variables: Rust's strings, options, enumerations and collections" {
    require rustc
    rustc -g -o program "$VALUES/values.rs"
    read_crash
    run variables 'collections$'
    for line in 'name = "café"' 'level = High' 'owned = "café-1"' 'some = Some(42)' 'none = None' \
        'some_text = Some("inside")' 'no_text = None' 'numbers = size 3 {5, 6, 7}' 'slice = size 2 {6, 7}' \
        'pair = (1, -2.5)' 'shapes = {Empty, Circle(0.5), Frame {width = 3, height = 4}}' 'table = size 4'; do
        assert_line "$line"
    done
}

@test "variables: no value or tail call is shown that cannot be proved" {
    gcc -O2 -g -fno-stack-clash-protection -o program "$VALUES/traps.c"
    read_crash either
    assert_equal "$(tail_calls)" joined
    assert_equal "$(variables joined)" 'value = <optimized out>'
    read_crash cycle
    assert_equal "$(variables ping)" 'count = <optimized out>'
    read_crash chain
    assert_equal "$(variables hand_down | head -n 1)" 'passed = 777'
    ulimit -s 8192
    read_crash prologue
    assert_equal "$(variables overflow | head -n 1)" 'depth = <frame not set up>'
    read_crash signal
    assert_equal "$(variables interrupted)" 'in_register = 4242'
    SECRET=not-for-the-snapshot read_crash environment
    assert_equal "$(variables copies_environment)" 'copy = "["...'
}

@test "variables: a register that a call has overwritten is not read" {
    require clang
    clang -O2 -g -o program "$VALUES/values.c"
    read_crash
    run variables '^scalars'
    assert_line 'order = <optimized out>'
}

@test "variables: text shows values, tail calls and source lines; --drop-memory keeps only the tail calls" {
    wait_in optimized
    btstack --vars "$PID" --save raw.bt >text
    run cat text
    assert_line --regexp 'second_jump \[tail call\] .*values.c:[0-9]+$'
    assert_line --regexp '^ +argument passed: int = 1234$'
    assert_line --regexp '^ +[0-9]+ \| pause\(\);$'
    btunwind raw.bt | btruntime | btsym --vars >named.bt
    btrender named.bt | cmp - text
    btsym named.bt | btrender | cmp - text

    btsym --drop-memory -o dropped.bt named.bt
    run -1 grep -c 'made on the heap\|pause();' dropped.bt
    btrender -f json dropped.bt >stacks.json
    assert_equal "$(tail_calls)" 'second_jump first_jump'
    assert_equal "$(variables .)$(variables aggregates)" ''
    run -0 btsym --vars -o /dev/null dropped.bt
    assert_output 'btsym: variables are missing: the memory was dropped'
}

source_line() {
    btunwind raw.bt | btsym --vars | btrender -f json | jq -r '.threads[0].frames[0].source'
}

@test "variables: a source file that is known to differ is not shown" {
    require clang
    for compiler in gcc clang; do
        cp "$VALUES/values.c" source.c
        $compiler -gdwarf-5 -o program source.c
        btsnap --on-crash -o raw.bt -- ./program 2>/dev/null || true
        assert_equal "$(source_line)" '*nowhere = count;'
        # Only clang records a checksum.
        touch -d tomorrow source.c
        assert_equal "$(source_line)" "$([[ $compiler == gcc ]] && echo null || echo '*nowhere = count;')"
        sed -i 1d source.c
        [[ $compiler == gcc ]] && touch -d tomorrow source.c || touch -d yesterday source.c
        assert_equal "$(source_line)" null
    done
}

@test "variables: each of 200 threads has its own, in a profile too" {
    gcc -O2 -g -pthread -o program "$VALUES/threads.c"
    start_target ./program 200
    wait_until all_asleep "$PID"
    btstack --vars "$PID" -f json >stacks.json
    run jq '[.threads[].frames[] | select(.function == "descend").variables[] | select(.name == "request").value |
        capture("id = (?<id>[0-9]+), path = \\w+ \"/item/\\k<id>\"").id] | unique | length' stacks.json
    assert_output 200

    btsnap -p "$PID" -n 3 | btunwind | btsym --vars | btrender -f json >stacks.json
    run jq -s '[.[].threads[].frames[].variables[]? | select(.value == "\"depth 40\"")] | length' stacks.json
    assert_output 600
}
