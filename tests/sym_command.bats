#!/usr/bin/env bats
# btsym on its own: as addr2line, --lookup, --index and the cache.

load helpers/common
load helpers/sym

setup_file() {
    build_shared_sample
    every_address "$SAMPLE" >"$SAMPLE.addresses"
    btsym --no-cache -afie "$SAMPLE" <"$SAMPLE.addresses" >"$SAMPLE.answers"
}

address_of() {
    nm --demangle "$1" | awk -v name="$2" '$3 == name && NF == 3 { sub(/^0+/, "", $1); print "0x" $1 }'
}

assert_right_answers() {
    btsym -afie "${1:-$SAMPLE}" <"$SAMPLE.addresses" | cmp - "$SAMPLE.answers"
}

@test "flags and output are addr2line's" {
    gcc -O1 -gdwarf-4 -o plain "$SAMPLES/plain.c"
    local start
    start=$(address_of plain main)
    printf '%x\n' $(seq $((start)) $((start + 60))) 1 >addresses
    printf '%s\n' '' , main+4 0XFFFFFF >>addresses
    for flags in '' -a -f -i -s -p -afi -fip -afipsC '--functions --demangle=auto --pretty-print'; do
        read -ra flags <<<"$flags"
        diff <(addr2line "${flags[@]}" -e plain <addresses) <(btsym "${flags[@]}" -e plain <addresses)
    done
    btsym -fip -e plain <addresses | grep 'inlined by.*discriminator' >/dev/null
    diff <(addr2line -af -e plain "$start" 2) <(btsym -af -e plain "$start" 2)
    local offset
    offset=$(printf %x $((start - $(every_address plain | sed -n 1p))))
    diff <(addr2line -af -j .text -e plain "$offset") <(btsym -af -j .text -e plain "$offset")
}

@test "it answers each line as it comes" {
    coproc btsym -fCe "$SAMPLE"
    local questions=${COPROC[1]} answers=${COPROC[0]} name answer place
    for name in main 'shop::wait_forever()' main; do
        address_of "$SAMPLE" "$name" >&"$questions"
        read -r -t 60 answer <&"$answers"
        read -r -t 60 place <&"$answers"
        assert_equal "$answer" "$name"
        [[ $place == */s*.cc:[1-9]* ]]
    done
    exec {questions}>&-
}

@test "addresses as users save them give the same answers" {
    { printf '\xef\xbb\xbf' && sed 's/.*/ \U& \r/' "$SAMPLE.addresses" | head -c -1; } >messy
    btsym -afie "$SAMPLE" <messy | cmp - "$SAMPLE.answers"
    iconv -t UTF-16 "$SAMPLE.addresses" >wide
    run -1 btsym -e "$SAMPLE" <wide
    assert_output --partial 'not lines of ASCII or UTF-8'
}

@test "a file that cannot serve gives one clear line" {
    run -1 btsym -e absent 1
    assert_output 'btsym: cannot open absent: No such file or directory'
    run -1 btsym -e "$SAMPLE.addresses" 1
    assert_output --regexp '^btsym: cannot read .*: not an ELF or Mach-O file$'
    run -1 btsym -e "${SAMPLE%/*}/second.o" 1
    assert_output --partial 'name the linked program'
    run -2 btsym -f 1
}

@test "a name cannot act on the terminal" {
    objcopy --redefine-sym main=$'ma\033[2Jin' "$SAMPLE" sample
    run btsym -fe sample "$(address_of "$SAMPLE" main)"
    assert_line --index 0 'ma\x1b[2Jin'
}

@test "--lookup finds functions and variables, by either spelling, in the debug file too" {
    cp "$SAMPLE" sample
    separate_debug sample sample.debug
    run btsym -e sample --lookup main --lookup shop::total --lookup shop::checkout --lookup _ZN4shop3taxEi
    assert_output "$(for name in main shop::total 'shop::checkout(int)' 'shop::tax(int)'; do
        address_of "$SAMPLE" "$name"
    done)"
    run -1 btsym -e sample --lookup shop::check
    assert_output 'btsym: cannot find shop::check: sample has no such symbol'
}

@test "--lookup finds a function that exists only as clones, but not its cold part" {
    objcopy --redefine-sym main=main.isra.0 --redefine-sym _ZN4shop8checkoutEi=_ZN4shop8checkoutEi.part.0 "$SAMPLE" sample
    run btsym -e sample --lookup main --lookup 'shop::checkout(int)'
    assert_output "$(address_of "$SAMPLE" main && address_of "$SAMPLE" 'shop::checkout(int)')"
}

@test "among aliases, it prefers the name that programmers call" {
    local libc=/lib/x86_64-linux-gnu/libc.so.6
    for name in read malloc free nanosleep; do
        run btsym -fie $libc "$(nm -D $libc | awk -v name=$name '$3 ~ "^" name "@@" { print $1 }')"
        assert_equal "${lines[-2]}" $name
    done
}

@test "PLT entries are named for each linker, as objdump or the linker names them" {
    require ld.lld mold
    for flags in -fuse-ld=bfd -Wl,-z,ibtplt -Wl,-z,now -fuse-ld=lld -fuse-ld=mold; do
        g++ $flags -o sample "${SAMPLE%/*}"/*.o
        objdump -d sample | sed -nE 's/^([0-9a-f]+) <(\w+)[@$]plt>:$/\1 \2@plt/p' >expected
        grep -q fflush expected
        cut -d' ' -f1 expected | btsym -fe sample | sed -n 'p;n' | tr '$' @ | diff - <(cut -d' ' -f2 expected)
    done
}

@test "PLT entries are named on other architectures" {
    require clang ld.lld llvm-objdump-22
    echo 'void one(void), two(void); void both(void) { one(); two(); }' >calls.c
    for flags in i386-linux-gnu aarch64-linux-gnu 'aarch64-linux-gnu -Wl,-z,pac-plt' 'riscv64-linux-gnu -mno-relax'; do
        read -ra flags <<<"--target=$flags"
        clang "${flags[@]}" -shared -fPIC -nostdlib -fuse-ld=lld -o calls.so calls.c
        llvm-objdump-22 -d calls.so | sed -nE 's/^([0-9a-f]+) <\w+@plt>:$/\1+4/p' |
            while read -r sum; do printf '%x\n' $((0x$sum)); done >addresses
        run btsym -fpe calls.so <addresses
        assert_output $'one@plt at ??:?\ntwo@plt at ??:?'
    done
}

@test "the body that a vDSO entry point jumps to gets its name" {
    gcc -shared -nostdlib -o vdso.so "$SAMPLES/vdso.S"
    run btsym -fj .text -e vdso.so 1 2 3
    assert_equal "${lines[0]} ${lines[2]} ${lines[4]}" 'clock_gettime ?? __vdso_clock_gettime'
}

@test "a second run parses only the units that are new to it, and none after --index" {
    run btsym --verbose -e "$SAMPLE" main
    assert_line --partial 'parsed 1 of the units'
    run btsym --verbose -e "$SAMPLE" main _ZN4shop3taxEi
    assert_line --partial 'parsed 1 of the units'
    run btsym --verbose -e "$SAMPLE" main _ZN4shop3taxEi
    refute_output --partial parsed
    run btsym --verbose --no-cache -e "$SAMPLE" main _ZN4shop3taxEi
    assert_line --partial 'parsed 2 of the units'

    rm -r cache
    btsym --no-cache -e "$SAMPLE" main
    [[ ! -e cache ]]
    run btsym --index "$SAMPLE"
    assert_output ''
    run btsym --verbose -e "$SAMPLE" <"$SAMPLE.addresses"
    refute_output --partial parsed
    assert_right_answers
}

@test "a large unit is read for the first addresses alone, then whole, with the same answers" {
    g++ -std=c++17 -O2 -g -pthread -o word_count "$SAMPLES/word_count.cc"
    python3 "$SAMPLES/addresses.py" word_count 300 >addresses
    XDG_CACHE_HOME=$PWD/whole btsym --index word_count
    XDG_CACHE_HOME=$PWD/whole btsym -afie word_count <addresses >expected
    grep -q 'word_count.cc:[1-9]' expected
    xargs -n 10 btsym --no-cache -afie word_count <addresses | cmp - expected

    run btsym --verbose -e word_count main
    assert_line --partial 'parsed 1 of the units'
    local size
    size=$(stat -c %s cache/btkit/*)
    run btsym --verbose -e word_count main
    refute_output --partial parsed
    btsym -afie word_count main+64 | cmp - <(btsym --no-cache -afie word_count main+64)
    (($(stat -c %s cache/btkit/*) > size))
    run btsym --verbose -e word_count main+128
    refute_output --partial parsed
    btsym -afie word_count <addresses | cmp - expected
}

@test "a large cache, written while the answers are printed, is whole" {
    require python3.11d
    python3 "$SAMPLES/addresses.py" /usr/bin/python3.11d 20000 >addresses
    btsym -afie /usr/bin/python3.11d <addresses >first
    (($(stat -c %s cache/btkit/*) > 2 ** 21))
    btsym --verbose -afie /usr/bin/python3.11d <addresses 2>messages | cmp - first
    run ! grep parsed messages
}

@test "--index shows progress on a terminal" {
    run script -qec "btsym --index $SAMPLE" /dev/null
    assert_output --partial 'indexing sample: 100%'
}

@test "debug information that comes or goes later changes the answer at once" {
    cp "$SAMPLE" sample
    separate_debug sample aside
    btsym --index sample
    btsym -afie sample <"$SAMPLE.addresses" >bare
    run ! cmp -s bare "$SAMPLE.answers"
    mv aside sample.debug
    assert_right_answers sample
    rm sample.debug
    btsym -afie sample <"$SAMPLE.addresses" | cmp - bare
}

@test "a file rebuilt with the same build ID, size and time is read anew" {
    for name in one two; do
        echo "int $name(void) { return 1; }" >$name.c
        gcc -g -shared -Wl,--build-id=0x0123456789abcdef -o $name.so $name.c
        cat $name.so >library.so
        touch -d @1000000000 library.so
        run btsym -fse library.so $name
        assert_output "$name"$'\n'"$name.c:1"
    done
}

@test "a .dwo file that comes or goes later changes the answer at once" {
    build_sample sample g++ -g -gsplit-dwarf
    every_address sample >addresses
    btsym -fie sample <addresses >whole
    mkdir aside
    mv ./*.dwo aside
    btsym -fie sample <addresses >partial 2>messages
    btsym --no-cache -fie sample <addresses | cmp - partial
    run ! cmp -s whole partial
    grep -q 'cannot find .*\.dwo (DWO ID ' messages
    btsym --debug-dir aside -fie sample <addresses | cmp - whole
}

@test "a damaged or half-written entry is rebuilt" {
    btsym --index "$SAMPLE"
    local entry size offset
    entry=$(echo cache/btkit/*)
    size=$(stat -c %s "$entry")
    cp "$entry" intact
    for offset in 0 8 16 24 64 88 $(seq 150 $((size / 12)) "$size"); do
        cp intact "$entry"
        printf '\x18\x01\x00\x00' | dd of="$entry" bs=1 seek="$offset" conv=notrunc status=none
        assert_right_answers
        head -c "$offset" intact >"$entry"
        assert_right_answers
    done
    run btsym --verbose -e "$SAMPLE" <"$SAMPLE.addresses"
    refute_output --partial parsed
}

@test "concurrent runs all give the right answer" {
    local pids=() pid
    for _ in {1..8}; do
        assert_right_answers &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        wait "$pid"
    done
    assert_right_answers
    assert_equal "$(find cache -type f | wc -l)" 1
}

@test "a cache that cannot be written costs nothing but time; --index says so" {
    XDG_CACHE_HOME=/proc/self/absent assert_right_answers
    XDG_CACHE_HOME=/proc/self/absent run -1 btsym --index "$SAMPLE"
    assert_output --regexp '^btsym: cannot create /proc/self/absent: '
    (ulimit -f 1 && assert_right_answers)
    unshare --map-root-user --mount true || skip "no mount namespaces, so no small disk"
    mkdir small
    # shellcheck disable=SC2016
    XDG_CACHE_HOME=$PWD/small unshare --map-root-user --mount sh -ec '
        mount -t tmpfs -o size=4k none small
        btsym -afie "$SAMPLE" <"$SAMPLE.addresses" | cmp - "$SAMPLE.answers"
        test -z "$(find small -type f)"
        mount -o remount,bind,ro small
        btsym -afie "$SAMPLE" <"$SAMPLE.addresses" | cmp - "$SAMPLE.answers"'
}

@test "the cache keeps to its size by dropping the oldest entries, and nothing else" {
    mkdir -p cache/btkit
    for name in old.symbols recent.symbols notes.txt; do
        head -c 600K /dev/zero >cache/btkit/$name
    done
    touch -d yesterday cache/btkit/{old.symbols,notes.txt}
    BTKIT_CACHE_MIB=1 btsym --index "$SAMPLE"
    run ls cache/btkit
    assert_output --regexp $'^[0-9a-f]{16}.symbols\nnotes.txt\nrecent.symbols$'
}

@test "a list with bare carriage returns reads as a clean one, and a blank line is pointed out" {
    every_address "$SAMPLE" | sed -n '100,104p' >clean
    assert_equal "$(tr '\n' '\r' <clean | btsym -fe "$SAMPLE")" "$(btsym -fe "$SAMPLE" <clean)"
    run btsym -e "$SAMPLE" <<<" "
    assert_line '??:0'
    assert_line --partial 'blank line'
}

@test "addr2line's -V, -v and -H" {
    assert_equal "$(btsym -V)" "$(btsym --version)"
    assert_equal "$(btsym -v)" "$(btsym --version)"
    assert_equal "$(btsym -H)" "$(btsym --help)"
}

# names FILE SYMBOL...
names() {
    btsym -fCe "$@" | sed -n 'p;n' | xargs -d '\n'
}

@test "Fortran names are demangled, and C names that look like them are not" {
    require gfortran
    printf '%s\n' 'module heat_flow' contains 'subroutine one_step()' 'end subroutine' 'end module' \
        'subroutine solve()' 'end subroutine' 'program main' 'end program' >sample.f90
    echo 'void plain_(void) {} void two__parts(void) {}' >plain.c
    gfortran -g -o sample sample.f90 plain.c
    assert_equal "$(names sample __heat_flow_MOD_one_step solve_ plain_ two__parts)" \
        'heat_flow::one_step solve plain_ two__parts'
    objcopy --strip-debug sample
    assert_equal "$(names sample __heat_flow_MOD_one_step)" heat_flow::one_step
}

@test "Ada names are demangled" {
    require gnatmake
    echo 'package Shop is procedure Pay_Now; function "+" (A : Boolean) return Boolean; end Shop;' >shop.ads
    echo 'package body Shop is procedure Pay_Now is begin null; end;
        function "+" (A : Boolean) return Boolean is (A); end Shop;' >shop.adb
    echo 'with Shop; procedure Sample is begin Shop.Pay_Now; end;' >sample.adb
    gnatmake -q -g sample.adb
    assert_equal "$(names sample shop__pay_now shop__Oadd _ada_sample)" 'shop.pay_now shop."+" sample'
}
