#!/usr/bin/env bats
# btrender's profiles, each checked with the tool that reads it.

load helpers/common
load helpers/render

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl

setup_file() {
    build_scenes
    cd "$BATS_FILE_TMPDIR" || return
    export XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
    capture_scene busy -n 40 -r 500
    export BUSY=$BATS_FILE_TMPDIR/busy.bt
}

teardown_file() {
    common_teardown
}

# boxes SVG: "name count" for each frame, sorted.
boxes() {
    grep -A1 --no-group-separator '<title>' "$1" | sed 's/.*<title>//; s/ samples\?,.*//' |
        paste -d ' ' - - | sort
}

@test "folded counts every thread of every sample, as the JSON of the same stream does" {
    btrender -f json "$BUSY" | jq -r '.threads[] | "\(.name) (\(.tid));" + (.frames | reverse | map(
        (.function // "\(.module | sub(".*/"; ""))+\(.offset)") + if .inlined then "_[i]" else "" end
        ) | join(";"))' | LC_ALL=C sort | uniq -c | sed -E 's/^ *([0-9]+) (.*)/\2 \1/' >expected
    btrender -f folded --by-thread "$BUSY" | diff - expected
    assert_equal "$(btrender -f folded "$BUSY" | total_count)" 280
    run -0 btrender -f folded --reverse --thread idle "$BUSY"
    assert_output --regexp '^[^;]*pause;park;inlined_wait_\[i\];idle_worker;.* 40$'
}

@test "--thread and --match select stacks in every format" {
    for format in text json folded flame pprof speedscope; do
        options=(-f "$format")
        [[ $format == flame ]] && options+=(--by-thread)
        btrender "${options[@]}" --thread '^(idle|busy)$' "$BUSY" | gzip -dcf >by-name
        btrender "${options[@]}" --match '^(idle|busy)_worker$' "$BUSY" | gzip -dcf >by-function
        cmp by-name by-function
        grep -qa busy_worker by-name
        run -1 grep -qa recursing_worker by-name
    done
    run -0 btrender -f folded --match no_such_function "$BUSY"
    assert_output 'btrender: no stack matches --match'
}

@test "the flame graph has the frames and counts of flamegraph.pl's" {
    [[ -e $FLAMEGRAPH ]] || skip "flamegraph.pl is not installed: install npm, then run make test-deps"
    btrender -f folded "$BUSY" >busy.folded
    perl "$FLAMEGRAPH" busy.folded |
        sed -nE 's/.*<title>(.*) \(([0-9]+) samples.*/\1 \2/p' | sed 's/_\[i\]//' | sort >expected
    (($(wc -l <expected) > 50))
    for input in "$BUSY" busy.folded; do
        btrender -f flame -o busy.svg "$input"
        xmllint --noout busy.svg
        boxes busy.svg | diff - expected
    done
}

check_in_browser() {
    btrender -f flame --title '<b>&' -o graph.svg <<'FOLDED'
main;parse 300
main;parse;lex 94
main;parse;lex;app::text::Lexer::peek 6
main;emit_[j];pool::take(int) 300
main;</title><script>window.ran=1</script>]]>&amp 300
FOLDED
    # 200,000 samples: 400 towers of 50 frames, and a quarter in calls that are too narrow to draw.
    awk 'BEGIN {
        for (tower = 0; tower < 400; tower++) {
            line = "tower" tower
            for (depth = 1; depth < 50; depth++) line = line ";f" (tower + depth) % 997
            print line, 325
        }
        for (caller = 0; caller < 5000; caller++) print "caller" caller ";spread 10"
        print "日本語日本語日本語日本語日本語日本語 19999"
        print "rare 1"
    }' | btrender -f flame --title "$(printf 'a long title %.0s' {1..9})" -o large.svg
    echo "main;first<$(printf 'std::vector<int>, %.0s' {1..400})>last 1" | btrender -f flame -o long.svg
    /usr/bin/python3 -B "$PROGRAMS/render/browser.py" "$1" .
}

@test "the flame graph zooms, searches and shows tooltips in Chromium, and names stay text" {
    require chromium chromedriver /usr/bin/python3
    check_in_browser chromium
}

@test "and so it does in Firefox" {
    [[ -n ${BTKIT_SLOW_TESTS-} ]] || skip "starts a second browser: set BTKIT_SLOW_TESTS=1"
    require firefox-esr "$BTKIT_TOOLS/geckodriver/bin/geckodriver" /usr/bin/python3
    check_in_browser firefox
}

@test "--reverse starts from the innermost frames, and --diff colours by change in share" {
    printf '%s\n' 'main;grew;io 10' 'main;shrank;io 50' 'main;same 30' 'main;gone 10' >before
    printf '%s\n' 'main;grew;io 100' 'main;shrank;io 40' 'main;same 60' >after
    btrender -f flame --reverse after >reverse.svg
    grep -q 'data-box="1 0 140 0"><title>io$' reverse.svg

    btrender -f flame --diff before after >diff.svg
    red_less_blue() {
        local color
        color=$(grep -A3 "<title>$1\$" diff.svg | sed -nE 's/.*fill="#(......)".*/\1/p')
        echo $((16#${color:0:2} - 16#${color:4:2}))
    }
    (($(red_less_blue grew) > 100 && $(red_less_blue shrank) < -100))
    assert_equal "$(red_less_blue same)" "$(red_less_blue main)"
    grep -A2 '<title>grew$' diff.svg | grep -q 'baseline 10.00% .* +40.00 points'
    grep -q '10.00% are in calls that are gone' diff.svg

    printf '%s\n' 'main;grew 1000' 'main;shrank 1000' >before
    printf '%s\n' 'main;grew 1004' 'main;shrank 996' >after
    btrender -f flame --diff before after >diff.svg
    (($(red_less_blue grew) - $(red_less_blue shrank) < 10)) || fail "0.1 points are painted strongly"
}

@test "Go's pprof reads the same stacks, with lines, inlined calls, times and threads" {
    require go
    btrender -f pprof -o busy.pb.gz "$BUSY"
    pprof() { go tool pprof -symbolize=none "$@" busy.pb.gz; }
    pprof -traces -sample_index=samples | awk '
        /^-----------\+/ { if (count) counts[stack] += count; count = 0; next }
        $1 ~ /:$/ { next }
        { sub(/ \(inline\)$/, "_[i]") }
        $1 ~ /^[0-9]+$/ { count = $1; stack = $2; next }
        count { stack = $1 ";" stack }
        END { for (stack in counts) print stack, counts[stack] }' | LC_ALL=C sort |
        diff - <(btrender -f folded "$BUSY")
    run -0 pprof -top -cum -lines -tagfocus=thread=idle
    assert_line --regexp "^Build ID: $(readelf -n "$SCENES" | awk '/Build ID/ { print $3 }')"
    assert_line --regexp ' 80ms .* inlined_wait .*scenes\.c:[0-9]+ \(inline\)$'
    refute_output --partial busy_worker
}

@test "speedscope follows its schema, and holds the same stacks" {
    schema=$BTKIT_TOOLS/speedscope/file-format-schema.json
    [[ -e $schema ]] || skip "speedscope's schema is not installed: run make test-deps"
    btrender -f folded "$BUSY" >busy.folded
    for input in busy.folded "$BUSY"; do
        btrender -f speedscope -o busy.json "$input"
        /usr/bin/python3 -m jsonschema -i busy.json "$schema"
        jq -r '.shared.frames as $frames | .profiles[] | (if .unit == "none" then 1 else 2e6 end) as $unit |
            [.samples, .weights] | transpose[] | "\(.[0] | map($frames[.].name) | join(";")) \(.[1] / $unit)"' \
            busy.json | btrender -f folded | diff - <(sed 's/_\[i\]//g' busy.folded)
    done
    jq -e '.profiles | length == 7 and all(.endValue == 8e7)' busy.json
}

@test "folded input reads the same however it was saved" {
    printf '%s\n' 'main;a b_[j];c_[i] 3' 'main;read_[k] 2.5' >clean
    btrender -f folded clean | diff - clean
    printf '\xef\xbb\xbf# by a profiler\r\n\r\nmain;read_[k]\t25e-1 \r\n main; a b_[j];c_[i]  1\rmain;a b_[j];c_[i] 2' >untidy
    btrender -f folded untidy | diff - clean
    gzip <untidy | btrender -f folded | diff - clean
    awk 'BEGIN { for (line = 0; line < 50000; line++) printf "main;f%d;leaf 2\r\n", line % 7 }' >long
    assert_equal "$(btrender -f folded long | total_count)" 100000
}

@test "bad folded input names the line and the cause, and leaves the output alone" {
    echo precious >kept
    run -1 btrender -f flame -o kept <<<$'main;a 1\nmain;b -1'
    assert_output --regexp 'line 2 is not a folded stack.*"main;b -1"'
    assert_equal "$(<kept)" precious
    run -1 btrender -f flame <(iconv -t utf-16 <<<'main;a 1')
    assert_output --partial 'UTF-16'
    run -1 btrender -f flame <<<$'main;a 1 2\nmain;b 3 4'
    assert_output --partial '--diff BASELINE'
    run -1 btrender -f flame --thread main <<<'main;a 1'
    assert_output --partial 'folded stacks have no threads'
}
