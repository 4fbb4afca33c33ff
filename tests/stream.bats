#!/usr/bin/env bats
# What every filter promises of the stream, and what the programs say to bad input.
# shellcheck disable=SC2154 # `run --separate-stderr` sets stderr

load helpers/common
load helpers/stacks

FILTERS=(btunwind btruntime btsym btrender)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export RAW=$PWD/raw.bt UNWOUND=$PWD/unwound.bt SAMPLES=$PWD/samples.bt
    build_workers workers
    start_target ./workers 3 5
    btsnap -p "$PID" -o "$RAW"
    btsnap -p "$PID" -n 3 -r 1000 -o "$SAMPLES"
    stop_target "$PID"
    btunwind "$RAW" -o "$UNWOUND"
}

# assert_error PATTERN COMMAND...: exit 1, with one line that names the program.
assert_error() {
    local pattern=$1
    shift
    run --separate-stderr "$@"
    assert_failure 1
    assert_equal "${#stderr_lines[@]}" 1
    assert_regex "$stderr" "^bt[a-z]+: .*$pattern"
}

# rewrite EXPRESSION: the stream on standard input, through Python over its list of `records`.
rewrite() {
    /usr/bin/python3 -c '
import msgpack, sys
records = list(msgpack.Unpacker(sys.stdin.buffer))
sys.stdout.buffer.write(b"".join(map(msgpack.packb, eval(sys.argv[1]))))' "$1"
}

@test "a wrong pid and a file that is no core each give one clear line" {
    true &
    wait $!
    assert_error "$!.*[Nn]o such process" btsnap -p $! -o out.bt
    assert_error "not a core" btsnap -c /etc/passwd -o out.bt
    assert_error "No such file" btsnap -c absent -o out.bt
    assert [ ! -e out.bt ]
}

@test "an empty stream, a foreign file and a missing one each give one clear line" {
    for filter in "${FILTERS[@]}"; do
        assert_error "empty" "$filter" /dev/null
        assert_error "not a btkit stream" "$filter" /etc/passwd
        assert_error "No such file" "$filter" absent
    done
}

@test "a missing stage is named" {
    for filter in btruntime btsym btrender; do
        assert_error "raw.bt has no frames: pipe through btunwind" "$filter" "$RAW"
    done
    assert_error "raw.bt has no frames" btrender -f json "$RAW" "$UNWOUND"
    assert_output "$(btrender -f json "$UNWOUND")"
}

@test "the whole snapshots before a cut come out, then the byte offset" {
    local size
    size=$(stat -c %s "$UNWOUND")
    for kept in 1 9 1000 $((size - 6)) $((size - 1)); do
        { cat "$UNWOUND" && head -c "$kept" "$UNWOUND"; } >cut.bt
        rm -f out.bt
        assert_error "at byte $((size + kept)): the stream is cut short" btunwind cut.bt -o out.bt
        cmp out.bt "$UNWOUND"
    done
    assert_error "cut short" btrender -f json cut.bt
    assert_equal "${#lines[@]}" 1
}

@test "a damaged or missing file among several costs the others nothing" {
    head -c 100 "$UNWOUND" >cut.bt
    run -1 --separate-stderr btunwind "$RAW" cut.bt absent "$RAW" -o out.bt
    assert_regex "$stderr" 'cut.bt at byte 100.*cannot open absent'
    cat "$UNWOUND" "$UNWOUND" | cmp - out.bt
    run -1 --separate-stderr btrender -f json cut.bt "$UNWOUND"
    assert_output "$(btrender -f json "$UNWOUND")"
}

@test "a cut compressed stream is noticed" {
    zstd -q -c "$UNWOUND" | head -c -5 >cut.zst
    assert_error "cut.zst" btunwind cut.zst -o out.bt
}

@test "lengths and nesting past the limits are refused at once, in little memory" {
    limited() { (
        [[ -n ${BTKIT_SANITIZED-} ]] || ulimit -v 100000
        "$@"
    ); }
    printf '\x92\xa6btsnap\xdd\xff\xff\xff\xff' >values.bt
    printf '\x92\xa6btsnap\xc6\xff\xff\xff\xff' >bytes.bt
    { printf '\x92\xa6btsnap' && head -c 100 /dev/zero | tr '\0' '\221'; } >nested.bt
    rewrite 'records[:3] + [["threads", {"threads": [{}] * 1100000}]] + records[-1:]' <"$RAW" >threads.bt
    rewrite 'records[:-1] + [["memory", {"ranges": [[0, 2**60, "zeros"]]}]] + records[-1:]' <"$RAW" >zeros.bt
    for name in values bytes nested threads zeros; do
        assert_error "over the limit" limited btunwind "$name.bt" -o out.bt
    done
}

@test "a later format version, and a delta without its base, are refused" {
    rewrite '[["btsnap", {**records[0][1], "version": 2}]] + records[1:]' <"$RAW" >later.bt
    assert_error "upgrade btkit" btunwind later.bt -o out.bt
    rewrite 'records[records.index(["end", {}]) + 1:]' <"$SAMPLES" >headless.bt
    assert_error "lacks its base" btunwind headless.bt -o out.bt
}

@test "-o destroys nothing when the run fails, and may name the input" {
    echo precious >kept
    for filter in "${FILTERS[@]}"; do
        run "$filter" /etc/passwd -o kept
        assert_failure 1
    done
    run btsnap -c /etc/passwd -o kept
    assert_failure 1
    run btsnap -c kept -o kept
    assert_failure 2
    assert_equal "$(cat kept)" precious

    cat "$RAW" "$RAW" >twice.bt
    btunwind twice.bt >expected.bt
    btunwind twice.bt -o twice.bt
    cmp expected.bt twice.bt
    echo damage >>twice.bt
    cp twice.bt damaged.bt
    assert_error "at byte" btunwind twice.bt -o twice.bt
    cmp twice.bt damaged.bt
    assert_equal "$(find . -name '.btkit-*')" ""
}

@test "a full disk is an error" {
    assert_error "No space left" btunwind "$RAW" -o /dev/full
}

@test "a filter run twice changes nothing, and btruntime and btsym commute" {
    for input in "$RAW" "$SAMPLES"; do
        btunwind "$input" | btruntime | btsym >one.bt
        btunwind "$input" | btsym | btruntime | cmp - one.bt
        for filter in btunwind btruntime btsym; do
            "$filter" one.bt | cmp - one.bt
        done
    done
}

@test "unwinding anew with other options drops the names of the old frames" {
    btruntime "$UNWOUND" | btsym | btunwind --max-frames 2 >again.bt
    btunwind --max-frames 2 "$RAW" | cmp - again.bt
}

@test "records and fields from a later release pass through unchanged" {
    rewrite '[["btsnap", {**records[0][1], "new": [1]}], ["later", {"a": b"x"}]] + records[1:]' <"$RAW" >later.bt
    btunwind <later.bt | btruntime | btsym >out.bt
    cmp <(rewrite 'records[:2]' <out.bt) <(rewrite 'records[:2]' <later.bt)
    assert_equal "$(btrender -f json <out.bt)" "$(to_json <"$RAW")"
}

@test "a header that does not name its source gives the same frames" {
    rewrite '[["btsnap", {**records[0][1], "source": None}]] + records[1:]' <"$RAW" >bare.bt
    btunwind <bare.bt | btruntime | btsym | btrender -f json >bare.json
    assert_equal "$(jq -c . bare.json)" "$(to_json <"$RAW" | jq -c 'del(.source)')"
}

@test "streams concatenate, compressed or not, and arrive in any pieces" {
    local expected
    expected=$(to_json <"$RAW" && to_json <"$SAMPLES")
    assert_equal "$(cat "$RAW" "$SAMPLES" | dd bs=7 status=none | to_json)" "$expected"
    for compress in zstd gzip xz lz4; do
        "$compress" -c <"$RAW" >first
        "$compress" -c <"$SAMPLES" >second
        assert_equal "$(btunwind first second | to_json | jq -c 'del(.input)')" "$(jq -c . <<<"$expected")"
        assert_equal "$(cat first second | to_json)" "$expected"
    done
}

@test "each kind of compression, and none, may follow any other" {
    local first second
    btrender -f json <"$UNWOUND" >one.json
    for first in cat zstd gzip xz lz4 bzip2; do
        for second in cat zstd gzip xz lz4 bzip2; do
            { "$first" <"$UNWOUND" && "$second" <"$UNWOUND" && "$first" <"$UNWOUND"; } >mixed
            btrender -f json <mixed | cmp - <(cat one.json one.json one.json) || fail "$first, $second"
        done
    done
    # In pieces smaller than a magic number, with the zeros that pad a tape's block.
    { cat "$UNWOUND" && xz <"$UNWOUND" && head -c 512 /dev/zero && gzip <"$UNWOUND"; } |
        dd bs=3 status=none | btrender -f json | cmp - <(cat one.json one.json one.json)
    { gzip <"$UNWOUND" && echo garbage; } >trailed
    run -1 btrender -f json trailed
    assert_output --partial "cannot read trailed at byte $(stat -c %s "$UNWOUND")"
}

@test "a cut compressed stream gives every snapshot that its own tool recovers" {
    for compress in zstd gzip xz lz4 bzip2; do
        { for _ in 1 2 3; do "$compress" <"$UNWOUND"; done && "$compress" <"$UNWOUND" | head -c -40; } >short
        run -1 --separate-stderr btrender -f json short
        assert_equal "$compress ${#lines[@]}" "$compress 3"
        assert_regex "$stderr" 'cannot decompress short: it is cut short'
    done
    # One member, cut within its last snapshot.
    for compress in gzip xz; do
        cat "$UNWOUND" "$UNWOUND" "$UNWOUND" "$RAW" "$SAMPLES" | "$compress" | head -c -100 >short
        { "$compress" -dc <short || true; } >recovered
        cmp <(btunwind <recovered | btrender -f json) <(btunwind <short | btrender -f json)
        assert [ "$(btunwind <short | btrender -f json | wc -l)" -ge 4 ]
    done
}

@test "zstd's longest window is read" {
    # From a pipe, zstd cannot shrink the window to fit its input.
    btunwind <"$RAW" | zstd --long=31 --single-thread >long.zst
    run -1 zstd -t long.zst
    btrender -f json <long.zst | cmp - <(btunwind <"$RAW" | btrender -f json)
}

@test "no binary stream is written to a terminal" {
    for command in "btsnap -p $$" "btunwind $RAW" "btruntime $UNWOUND" "btsym $UNWOUND"; do
        run script --quiet --return --command "$command" /dev/null
        assert_failure 1
        assert_output --partial "pipe it into"
    done
}

@test "every program has --help and --version, and exits 2 on a mistake" {
    for program in btsnap "${FILTERS[@]}"; do
        run -0 "$program" --help
        assert_line --index 0 --partial "Usage: $program"
        run -0 "$program" --version
        assert_output --regexp "^$program \(btkit\) [0-9.]+$"
        run -2 "$program" --frobnicate
        assert_output "$program: unknown option --frobnicate (see $program --help)"
    done
    run -2 btunwind --method guess
    run -2 btsnap -p 12x
}

@test "each archived stream replays to its expected output" {
    local stream count=0
    for stream in "$ROOT"/tests/streams/*/*.bt.zst; do
        btunwind <"$stream" | btruntime | btrender -f json >actual.json
        # Each release of jq rounds a number this large in its own way.
        local plain='del(.input) | (.time_ns | numbers) |= (. / 1e6 | floor)'
        diff <(jq -S "$plain" "${stream%.bt.zst}.json") <(jq -S "$plain" actual.json)
        count=$((count + 1))
    done
    assert [ "$count" -gt 0 ]
}
