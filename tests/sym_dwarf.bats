#!/usr/bin/env bats
# btsym reads the DWARF of every compiler, linker and layout as llvm-symbolizer does.

load helpers/common
load helpers/sym

setup_file() { build_shared_sample; }

setup() {
    common_setup
    require llvm-symbolizer-22
}

@test "100,000 addresses of python3.11d" {
    require python3.11d
    agrees_with_llvm /usr/bin/python3.11d /usr/bin/python3.11d 100000
}

@test "100,000 addresses of libc's debug file" {
    local debug
    debug=$(tree_path /usr/lib/debug /lib/x86_64-linux-gnu/libc.so.6)
    [[ -e $debug ]] || skip "libc6-dbg is not installed"
    agrees_with_llvm "$debug" "$debug" 100000
}

@test "100,000 addresses of a C++ program" {
    g++ -std=c++17 -O2 -g -pthread -o word_count "$SAMPLES/word_count.cc"
    agrees_with_llvm word_count word_count 100000
}

@test "100,000 addresses of libjvm's debug file" {
    [[ -n ${BTKIT_SLOW_TESTS:-} ]] || skip "llvm-symbolizer needs 1.6 GB and 10 s: set BTKIT_SLOW_TESTS=1"
    local debug
    debug=$(tree_path /usr/lib/debug /usr/lib/jvm/java-17-openjdk-amd64/lib/server/libjvm.so)
    agrees_with_llvm "$debug" "$debug" 100000
}

@test "gcc: DWARF 2 to 5, 64-bit DWARF, type units, and a cold part" {
    agrees_with_llvm "$SAMPLE"
    btsym -fe "$SAMPLE" <addresses | grep -x '_ZN4shop8checkoutEi.cold' >/dev/null
    for flags in '-gdwarf-2 -gstrict-dwarf' '-gdwarf-3 -no-pie' '-gdwarf-4 -fdebug-types-section' '-g -gdwarf64'; do
        read -ra flags <<<"$flags"
        build_sample sample g++ "${flags[@]}"
        agrees_with_llvm sample
    done
}

@test "clang, which writes no .debug_aranges, alone and mixed with gcc" {
    require clang++
    for version in 4 5; do
        build_sample sample clang++ -gdwarf-$version
        agrees_with_llvm sample
    done
    g++ -o mixed sample.o "${SAMPLE%/*}/second.o"
    agrees_with_llvm mixed
}

@test "link-time optimization" {
    require clang++ ld.lld
    build_sample sample g++ -g -flto
    agrees_with_llvm sample
    build_sample sample clang++ -g -flto -fuse-ld=lld
    agrees_with_llvm sample
}

# llvm-symbolizer itself is misled by dropped code, so it is asked about a twin that has none.
@test "bfd, gold, lld and mold, with a long function that they drop" {
    require ld.gold ld.lld mold
    for version in 4 5; do
        compile_sample g++ -gdwarf-$version
        g++ -O2 -gdwarf-$version -ffunction-sections -DDEAD_CODE -c -o dead.o "$SAMPLES/second.cc"
        for linker in bfd gold lld mold; do
            g++ -fuse-ld=$linker -Wl,--gc-sections -o twin sample.o second.o
            g++ -fuse-ld=$linker -Wl,--gc-sections -o sample sample.o dead.o
            agrees_with_llvm sample twin
        done
    done
}

@test "split DWARF 4 and 5, in .dwo files and in a .dwp file" {
    require clang++ llvm-dwp-22
    for compiler in g++ clang++; do
        for version in 4 5; do
            rm -f sample.dwp
            build_sample sample $compiler -gdwarf-$version -gsplit-dwarf
            agrees_with_llvm sample
            btsym -afie sample <addresses >expected
            timeout 60 llvm-dwp-22 -e sample -o sample.dwp
            rm ./*.dwo
            btsym -afie sample <addresses | cmp - expected
        done
    done
}

@test "sections compressed with zlib, in both styles, and with zstd" {
    for method in zlib zlib-gnu zstd; do
        objcopy --compress-debug-sections=$method "$SAMPLE" sample
        (($(stat -c %s sample) < $(stat -c %s "$SAMPLE")))
        agrees_with_llvm sample "$SAMPLE"
    done
}

@test "dwz, within a file, and with a supplement in DWARF 5's form and in GNU's" {
    require dwz
    cp "$SAMPLE" alone
    dwz alone
    agrees_with_llvm alone "$SAMPLE"
    for form in --dwarf-5 ''; do
        cp "$SAMPLE" first
        cp "$SAMPLE" second
        dwz ${form:+"$form"} -m common -r first second
        agrees_with_llvm first "$SAMPLE"
    done

    local id
    id=$(build_id common)
    rm common
    run btsym -fie first <addresses
    assert_line --regexp "^btsym: some names in first are missing: .* \(build ID $id\)$"
    refute_output --partial DW_FORM
}

@test "a unit with so many strings that their indexes take three bytes" {
    require clang
    { echo 'enum many {' && seq -f 'value%.0f,' 66000 && echo '} many;' && cat "$SAMPLES/plain.c"; } >many.c
    clang -O2 -gdwarf-5 -o sample many.c
    readelf --debug-dump=abbrev sample | grep DW_FORM_strx3 >/dev/null
    every_address sample >addresses
    run python3 "$SAMPLES/agreement.py" addresses sample
    assert_success
    refute_output --partial ' 0 inlined'
}

@test "rustc" {
    require rustc
    rustc -g -O -o sample "$SAMPLES/sample.rs"
    agrees_with_llvm sample sample 10000
    btsym -fCe sample <addresses | grep -E '^(core|std)::[a-z]+::' >/dev/null
}

@test "Go" {
    require go
    GOCACHE=$PWD/go-cache go build -o sample "$SAMPLES/sample.go"
    agrees_with_llvm sample sample 10000
}

@test "32-bit and big-endian files" {
    require clang ld.lld
    echo 'static inline int twice(int n) { return n * n + 3; }
        volatile int v; void _start(void) { for (;;) { v = twice(v); } }' >tiny.c
    for target in i386 powerpc64 aarch64; do
        clang --target=$target-linux-gnu -g -O2 -nostdlib -static -fuse-ld=lld -o tiny tiny.c
        every_address tiny >addresses
        run python3 "$SAMPLES/agreement.py" addresses tiny
        assert_success
        refute_output --partial ' 0 inlined'
    done
}

@test "damaged DWARF is reported, and the symbols still serve" {
    objcopy --dump-section .debug_info=info "$SAMPLE" sample
    head -c 4000 /dev/zero | tr '\0' '\377' | dd of=info bs=1 seek=12 conv=notrunc status=none
    objcopy --update-section .debug_info=info sample
    for _ in first cached; do
        run btsym -fe sample main
        assert_success
        assert_line 'btsym: some names or lines are missing: cannot read all of the DWARF in sample'
        assert_line main
    done
}

@test "a compressed section that claims a gigabyte does not get it" {
    # The header of a section compressed with zlib, of 2^30 bytes.
    { printf 'ZLIB\0\0\0\0\x40\0\0\0' && head -c 2M /dev/zero; } >info
    objcopy --remove-section .debug_info --add-section .zdebug_info=info "$SAMPLE" sample
    run command time -f %M -o peak btsym -fe sample main
    assert_line --partial 'cannot read all of the DWARF'
    assert_line main
    (($(<peak) < 768 * 1024))
}

@test "a sequence of lines that names no file is in file 1, and one that names file 0 is in that" {
    require clang
    echo 'int in_header(int n) { return n + 1; }' >first.h
    printf '%s\n' '#include "first.h"' 'int main(void) { return in_header(1); }' >main.c
    clang -gdwarf-5 -ffunction-sections -o sample main.c
    run btsym -se sample in_header main
    assert_output $'first.h:1\nmain.c:2'
}
