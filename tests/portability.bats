#!/usr/bin/env bats
# The build on other systems. Each takes its list of files from the Makefile, so none is missed.

load helpers/common

make_value() {
    make -s -C "$ROOT" --eval "print-value: ; @echo \$($1)" print-value
}

# borrow_headers PACKAGE...: links those packages' headers into ./include, with none of glibc's.
borrow_headers() {
    local header relative
    mkdir -p include
    dpkg-query --listfiles "$@" | sed -En "s,^(/usr/include/($(gcc -print-multiarch)/)?)([^/]+)\$,\1 \3,p" |
        sort -u | while read -r header relative; do
        [[ $relative == "$(gcc -print-multiarch)" ]] || ln -sfn "$header$relative" "include/$relative"
    done
}

borrow_library_headers() {
    [[ -n ${BTKIT_SLOW_TESTS:-} ]] || skip "compiles every file: set BTKIT_SLOW_TESTS=1"
    require dpkg-query
    # shellcheck disable=SC2046 # a list of names
    borrow_headers $(make_value BUILD_PACKAGES | tr ' ' '\n' | grep -e '-dev$' | grep -v libc6) libzycore-dev
}

# build MAKE_ARGUMENT...: with this folder's headers in place of the system's, and no warning.
build() {
    run env -u MAKEFLAGS make -s -k -j2 -C "$ROOT" BUILD="$PWD/build" PKG_CONFIG=false \
        CPPFLAGS="-isystem $PWD/include" "$@"
    assert_success
    assert_output ""
}

@test "every file compiles against musl" {
    require musl-gcc
    borrow_library_headers
    borrow_headers linux-libc-dev
    build CC=musl-gcc CFLAGS=-fsyntax-only objects
}

@test "no function is used that glibc 2.31 lacks" {
    [[ -z ${BTKIT_SANITIZED-} ]] || skip "a sanitized build is not what gets installed"
    # glibc keeps each function's first version. Before 2.33, its headers supplied the stat family.
    nm --dynamic --defined-only "$(gcc -print-file-name=libc.so.6)" "$(gcc -print-file-name=libm.so.6)" |
        sed -En 's/.* ([^ @]+)@+GLIBC_2\.([0-9]+).*/\2 \1/p' | awk '$1 <= 31 { print $2 }' | sort -u >old
    nm --dynamic --undefined-only "$BTKIT_BUILD"/bin/* | sed -En 's/.* ([^ @]+)@GLIBC_.*/\1/p' |
        grep -vxE '[fl]?stat(at)?(64)?|__isoc23_.*' | sort -u >used
    assert grep -qx process_vm_readv used
    assert_equal "$(comm -23 used old)" ""
}

@test "every program compiles for macOS, and links but for the libraries that it names" {
    local libc=$BTKIT_TOOLS/zig/lib/zig/libc
    [[ -e $libc ]] || skip "zig is not installed: run make test-deps"
    require musl-gcc clang ld64.lld-19 llvm-ar llvm-nm
    borrow_library_headers
    # On a Mac this comes with libelf.
    ln -s "/usr/include/$(uname -m)-linux-musl/elf.h" include
    build HOST=macos AR=llvm-ar CFLAGS=-O0 LINKED_LIBRARIES= \
        CC="clang -target arm64-apple-macos11 -nostdlibinc -idirafter $libc/include/any-macos-any" \
        LDFLAGS="-Qunused-arguments --ld-path=$(command -v ld64.lld-19) -mlinker-version=700 -L$libc/darwin -undefined dynamic_lookup"
    llvm-nm -m build/bin/* | sed -n 's/.* _\([^ ]*\) (dynamically looked up)/\1/p' | sort -u >missing
    assert grep -q msgpack missing
    for library in $(make_value LINKED_LIBRARIES); do
        llvm-nm --defined-only --format=just-symbols --dynamic "$(gcc -print-file-name="lib${library#-l}.so")" ||
            llvm-nm --defined-only --format=just-symbols "$(gcc -print-file-name="lib${library#-l}.a")"
    done 2>/dev/null | sed 's/@.*//' | sort -u >supplied
    assert_equal "$(comm -23 missing supplied)" ""
}

@test "the library that is loaded is the one that the build was given" {
    mkdir lib
    echo 'int x;' | gcc -shared -Wl,-soname,libdwarf.so.77 -o lib/libdwarf.so -x c -
    run -0 "$ROOT/mk/sonames.sh" dwarf absent -- gcc -Llib
    assert_line '#define SONAME_DWARF "libdwarf.so.77"'
    assert_line '#define SONAME_ABSENT "libabsent.so"'
}

@test "a warning does not fail a build, but fails the tests unless WERROR is empty" {
    in_own_build() { env -u MAKEFLAGS make -s -C "$ROOT" BUILD="$PWD/build" CPPFLAGS='-DTWICE=1 -DTWICE=2' "$@"; }
    run -0 in_own_build "$PWD/build/obj/lib/base/cursor.o"
    assert_output --partial warning
    run -2 in_own_build check-warnings
    assert_output --partial redefined
    run -0 in_own_build check-warnings WERROR=
}

@test "with no apt, make deps names what is needed" {
    mkdir bin
    ln -s "$(command -v bash)" bin
    run -1 env PATH="$PWD/bin" "$ROOT/mk/apt-install.sh" gcc libelf-dev
    assert_output --regexp 'no apt.*gcc libelf-dev'
}

@test "CI fails on a skip that its list does not allow for that run" {
    printf '%s\n' '# a comment' '' 'one|two  no widget' '*  too slow' >list
    printf '%s\n' 'ok 1 too slow in 3ms' 'ok 2 b # skip there is no widget' 'ok 3 c # skip too slow' >tap
    check() { awk -v run="$1" -f "$ROOT/tests/unexpected-skips.awk" list tap; }
    run -0 check two
    run -1 check three
    assert_output --regexp '^unexpected skip.*ok 2 b # skip there is no widget$'
}
