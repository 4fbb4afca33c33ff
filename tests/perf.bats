#!/usr/bin/env bats
# Recordings of perf record, beside perf script.

load helpers/common
load helpers/perf

setup_file() {
    build_work "$WORK"
    build_work "$WORK-fp" -fno-omit-frame-pointer
    cp "$WORK" "$BATS_FILE_TMPDIR/other"
}

setup() { setup_perf; }

teardown() {
    rm -f "${MAP:-}"
    common_teardown
}

@test "DWARF call graphs agree with perf script through threads, fork, exec and the vDSO" {
    record_clock --call-graph dwarf "$WORK" family 60 "$BATS_FILE_TMPDIR/other"
    agrees_with_perf
    btsnap -c perf.data | to_json | cmp - samples.json
    btstack perf.data -f folded --by-thread --save saved.bt >profile.folded
    assert_has '^work [^;]*;_start;.*;main;family;repeat;ask_time;clock_gettime;clock_gettime'
    assert_has '^work [^;]*;_start;.*;main;family;in_child;repeat;compute;mix_\[i\] '
    assert_has '^other [^;]*;_start;.*;main;repeat;compute'
    assert_has '^sorter [^;]*;[_a-z]*clone3?;start_thread;in_thread;repeat;sort;'
    assert_has ';ask_kernel;.*_\[k\]'
    btstack saved.bt -f folded --by-thread | diff - profile.folded
    btsnap -c perf.data | btunwind | btruntime | btsym --drop-memory | btrender -f folded --by-thread | diff - profile.folded

    run -0 jq -sc 'map([.source, .period_ns, (.event | test("^cpu-clock"))]) | unique' samples.json
    assert_output '[["perf",1003009,true]]'
    run -0 jq -s '(map(select(.command == "other"))[0].parent_pid) == (map(select(.threads[0].name == "sorter"))[0].pid)' samples.json
    assert_output true
    local tid
    tid=$(jq -s 'map(.threads[0] | select(.name == "sorter"))[0].tid' samples.json)
    assert_equal "$(btstack perf.data -t "$tid" -f json | jq -sc 'map(.threads[0].tid) | unique')" "[$tid]"
    btstack perf.data --max-frames 2 -f json >short.json
    jq -es 'map(.threads[0]) | any(.end == "max-frames") and all(.frames | map(select(.sp)) | length <= 2)' short.json
}

@test "frame-pointer call graphs agree with perf script, and mark the callers that they pass over" {
    record_clock -g "$WORK-fp" family 60 "$WORK-fp"
    agrees_with_perf
    btstack perf.data -f folded >profile.folded
    assert_has ';main;family;in_child;repeat;compute'
    # The C library's stat keeps no frame pointer, so the chain lacks ask_kernel.
    assert_has ';main;family;repeat;\[missing frames\];[_a-z]*stat'
    refute_has ';repeat;[_a-z]*stat'
    # Nor do its start-up functions, so no chain gets from main to the root.
    assert_equal "$(total '^\[incomplete: bad-frame-pointer\];.*;main;')" "$(total ';main;')"
}

@test "a stack that the recording cut short says so" {
    record_clock --call-graph dwarf,4096 "$WORK" deep 30
    btstack perf.data -f folded >profile.folded
    assert_has '^\[incomplete: truncated\];descend;descend;.*;repeat;compute'
    assert_equal "$(total '^\[incomplete: truncated\];.*descend;repeat')" "$(total 'descend;repeat')"
    assert_has '^_start;.*;main;repeat;compute'
    btsnap -c perf.data | to_text -f folded | diff - profile.folded

    record_clock --call-graph fp,20 "$WORK-fp" deep 30
    btstack perf.data -f folded >profile.folded
    assert_has "^\\[incomplete: truncated\\];$(printf 'descend;%.0s' {1..18})repeat;compute"

    record_clock "$WORK" plain 30
    run -0 btstack perf.data -f folded -o profile.folded
    assert_output --partial 'has no callers: record with --call-graph dwarf'
    assert_has '^\[incomplete: truncated\];compute'
    assert_equal "$(total '^\[incomplete: truncated\];')" "$(perf_script -F tid | wc -l)"
}

@test "processes that were running already, on a buffer for each processor" {
    require_slow_tests
    start_target "$WORK" forever 5
    local first=$PID
    start_target "$BATS_FILE_TMPDIR/other" forever 5
    both_are_sampled() {
        record_clock --call-graph dwarf --sample-cpu --delay 1 -p "$first,$PID" -- sleep 0.2
        [[ $(perf_script -G -F pid | sort -u | wc -l) == 2 ]]
    }
    wait_until both_are_sampled
    agrees_with_perf
    assert_equal "$(jq -sc 'map(.command) | unique' samples.json)" '["other","work"]'
}

@test "a library that takes another's place is told from it" {
    require_slow_tests
    local name
    for name in first second; do
        cc -O2 -g -shared -fPIC "-DWORK=in_$name" "$PROGRAMS/perf/library.c" -o "$name.so"
    done
    record_clock --call-graph dwarf "$WORK" libraries 30 ./first.so ./second.so ./first.so >addresses
    assert_equal "$(sort -u addresses | wc -l)" 1
    agrees_with_perf
    assert_equal "$(jq -r '.threads[0].frames[].function // empty | select(test("^in_(first|second)$"))' samples.json | uniq | xargs)" \
        'in_first in_second in_first'
}

@test "compressed, piped and reordered recordings give the same samples" {
    record_clock -z --call-graph dwarf "$WORK" family 20 "$WORK"
    agrees_with_perf
    gzip <perf.data | btstack - -f json | jq -c .threads | cmp - <(jq -c .threads samples.json)

    record_clock --call-graph dwarf -o - "$WORK" family 20 "$WORK" | tee piped.data | btstack - -f json >live.json
    agrees_with_perf piped.data
    jq -c .threads live.json | cmp - <(jq -c .threads samples.json)
    local change
    for change in reverse compress; do
        python3 "$PROGRAMS/perf/edit.py" "$change" <piped.data | btstack - -f json | cmp - live.json
    done
    python3 "$PROGRAMS/perf/edit.py" lose <piped.data >lossy.data
    run -0 btstack lossy.data -o /dev/null
    assert_output --partial 'perf lost 42 records'

    record_clock -z --call-graph dwarf -o - "$WORK" plain 20 | btstack - -f folded >profile.folded
    assert_has '^_start;.*;main;repeat;compute'
}

@test "each sample has its own weight, and events are not added together" {
    record -e page-faults -e cpu-clock -F 2000 -m 8M -g "$WORK-fp" faults 20
    agrees_with_perf perf.data cpu-clock
    agrees_with_perf perf.data page-faults
    assert [ "$(jq -s 'map(.weight) | unique | length' samples.json)" -gt 1 ]
    local faults
    faults=$(perf_script -G -F period,event | awk '/page-faults/ { sum += $1 } END { print sum }')

    run -0 btstack perf.data -f folded -o profile.folded
    assert_output --regexp 'showing the samples of page-faults: --event picks another of perf.data: cpu-clock'
    assert_equal "$(total .)" "$faults"
    btsnap -c perf.data --event page-faults | btunwind | btruntime | btsym >faults.bt
    assert_equal "$(btrender faults.bt -f speedscope | jq '[.profiles[].weights[]] | add')" "$faults"
    btrender faults.bt -f flame -o faults.svg
    assert grep -q ">$faults page-faults" faults.svg
    btrender faults.bt -f pprof | zcat >faults.pb
    assert grep -qa page-faults faults.pb
    run -0 btrender faults.bt
    assert_line --index 0 --regexp "^Process .* $(wc -l <samples.json) snapshots"

    btsnap -c perf.data --event cpu-clock | btunwind | btruntime | btsym >clock.bt
    run -0 btrender faults.bt clock.bt -f folded -o /dev/null
    assert_output --partial 'the inputs count different events'
    run -1 btstack perf.data --event cycles
    assert_output 'btstack: perf.data has no event cycles: it has page-faults, cpu-clock'
}

@test "samples with counters, and tracepoints through a pipe, are read" {
    require_slow_tests
    record -e '{cpu-clock,page-faults}:S' -c 1000000 -m 8M --call-graph dwarf --no-inherit "$WORK" plain 20
    btstack perf.data -f folded >profile.folded
    assert_has '^_start;.*;main;repeat;compute'
    [[ $(perf list --raw-dump tracepoint) == *raw_syscalls:sys_enter* ]] || skip "perf events are not allowed: no tracepoints"
    record -e raw_syscalls:sys_enter -m 8M --call-graph dwarf -o - "$WORK" faults 1 >piped.data
    agrees_with_perf piped.data
    btstack piped.data -f folded >profile.folded
    assert_equal "$(total ';main;touch;[_a-z]*madvise;')" 1
}

@test "a rebuilt program is never taken for the recorded one" {
    cp "$WORK" program
    record_clock --call-graph dwarf ./program plain 30
    record_clock --call-graph dwarf -o - ./program plain 30 >piped.data
    record_clock -g --buildid-mmap --no-buildid-cache -o chains.data ./program plain 30
    btstack perf.data -f folded >expected
    mkdir kept
    mv program kept/
    cp "$WORK-fp" program
    touch -d "+1 minute" program
    # perf record kept a copy.
    btstack perf.data -f folded 2>/dev/null | diff - expected
    rm -r .debug

    run -3 btstack perf.data -f folded -o profile.folded
    assert_output --partial "not using $PWD/program: it is another build"
    assert_output --partial "cannot find $PWD/program (build ID"
    assert_has '^\[incomplete: [^;]*;program\+0x'
    refute_has compute
    btstack perf.data -f folded -e kept/program | diff - expected
    btstack perf.data -f folded --debug-dir kept 2>/dev/null | diff - expected

    run -3 btstack piped.data -f folded -o profile.folded
    assert_output --partial "not using $PWD/program: it has changed since"
    refute_has compute

    # Its names can come later, where the file is.
    run -3 btsnap -c chains.data -o chains.bt
    btstack chains.bt -f folded --debug-dir kept >profile.folded 2>/dev/null
    assert_has ';compute'
}

@test "programs at a fixed address, with no build ID, and of 32 bits" {
    require_slow_tests
    build_work fixed -no-pie -Wl,--build-id=none
    record_clock --call-graph dwarf ./fixed plain 30
    agrees_with_perf
    require i686-linux-gnu-gcc
    i686-linux-gnu-gcc -O2 -g -static -pthread "$PROGRAMS/perf/work.c" -o narrow 2>/dev/null
    record_clock --call-graph dwarf ./narrow plain 30
    btstack perf.data -f json >samples.json 2>/dev/null
    run -0 jq -sc 'map(select(.threads[0].frames[0].function == "mix") | [.arch, .threads[0].end, .threads[0].frames[1:4][].function]) | unique' samples.json
    assert_output '[["i386","complete","compute","repeat","main"]]'
}

@test "generated code is named by the process's perf map, and by no stranger's or older one" {
    record_clock --call-graph dwarf "$WORK-fp" generated 40 >line
    local pid entry
    read -r pid entry <line
    MAP=/tmp/perf-$pid.map
    echo "$entry" >"$MAP"
    agrees_with_perf
    btsnap -c perf.data -o saved.bt
    local change
    for change in 'touch -d yesterday' 'chown nobody'; do
        touch "$MAP"
        $change "$MAP"
        run -0 btstack perf.data -f folded -o profile.folded
        assert_output --partial 'no names for the generated code of work-fp'
        assert_has ';main;generate;repeat;0x'
        refute_has 'generated loop'
    done
    btstack saved.bt -f folded >profile.folded
    assert_has '^_start;.*;main;generate;repeat;generated loop '
}

@test "JavaScript is named by the files of perf inject --jit" {
    require_slow_tests
    require node
    echo 'function spin(n) { return n < 2 ? n : spin(n - 1) + spin(n - 2) }
        for (const start = process.cpuUsage(); process.cpuUsage(start).user < 100000; ) spin(20)' >spin.js
    record_clock -k mono -g -o raw.data node --perf-prof spin.js
    perf inject --jit -i raw.data -o perf.data
    btstack perf.data -f json >samples.json 2>/dev/null
    local theirs
    theirs=$(perf_script -G -F ip,sym | grep -c '[*^~+]spin ')
    assert [ "$theirs" -gt 0 ]
    assert_equal "$(jq -s 'map([.threads[0].frames[] | select(.inlined | not)][0].function // "" | select(test("[*^~+]spin "))) | length' samples.json)" "$theirs"
    # -k gives the time of day.
    jq -es --argjson now "$EPOCHSECONDS" 'all(.time_ns / 1e9 - $now | . < 2 and . > -600)' samples.json
}

@test "a cut or damaged recording gives what came before, and says what is wrong" {
    # On one processor, so that the file's first half has the mappings.
    (
        taskset -cp "$(awk -F '[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" "$BASHPID"
        record_clock --call-graph dwarf "$WORK" plain 60
    )
    perf_script -G -F tid >whole
    local start size
    read -r start size < <(od -An -tu8 -j40 -N16 perf.data)
    head -c $((start + size / 2)) perf.data >cut.data
    run -3 btstack cut.data -f folded -o profile.folded
    assert_output --partial 'cut.data is cut short: its last samples and its build IDs are missing'
    assert_has '^_start;.*;main;repeat;compute'
    assert [ "$(total .)" -lt "$(wc -l <whole)" ]

    head -c $((start + size + 20)) perf.data >cut.data
    run -3 btstack cut.data -f folded -o profile.folded
    assert_output --partial 'cut short or damaged after its samples'
    assert_equal "$(total .)" "$(wc -l <whole)"

    head -c $((start + size)) perf.data >killed.data
    dd if=/dev/zero of=killed.data bs=1 seek=48 count=8 conv=notrunc status=none
    run -3 btstack killed.data -f folded -o profile.folded
    assert_output --partial 'was not finished by perf record'
    assert_equal "$(total .)" "$(wc -l <whole)"

    cp perf.data damaged.data
    dd if=/dev/zero of=damaged.data bs=1 seek=$((start + size / 2)) count=20000 conv=notrunc status=none
    run -1 btstack damaged.data perf.data -f folded -o profile.folded
    assert_line --regexp '^btstack: cannot read damaged.data at byte [0-9]+: no record starts there$'
    assert [ "$(total .)" -gt "$(wc -l <whole)" ]

    head -c 100 perf.data >cut.data
    run -1 btsnap -c cut.data -o out.bt
    assert_output 'btsnap: cannot read cut.data: its header is cut short or damaged'
    assert [ ! -e out.bt ]
    record -e major-faults -c 1000000 "$WORK" plain 0
    run -1 btstack perf.data
    assert_output 'btstack: cannot read perf.data: it has no samples'
}

@test "memory stays flat however long the recording is" {
    require_slow_tests
    [[ -z ${BTKIT_SANITIZED:-} ]] || skip "the sanitizer holds on to freed memory"
    record_clock -g -o - "$WORK-fp" plain 100 >piped.data
    peak() {
        python3 "$PROGRAMS/perf/edit.py" repeat "$1" <piped.data |
            command time -f %M -o peak btstack - -f "$2" >"profile.$2"
        cat peak
    }
    peak 0 folded >/dev/null
    local once format short long
    once=$(total .)
    for format in folded text; do
        short=$(peak 100 "$format")
        long=$(peak 10000 "$format")
        # Memory comes in pages of 2 MiB. A word for each sample would be more than this.
        ((long < short + 7000)) || fail "$format: $short KiB, and then $long KiB"
    done
    assert_equal "$(total .)" $((once * 10001))
}
