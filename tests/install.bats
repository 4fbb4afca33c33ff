#!/usr/bin/env bats
# The installed product: programs, manual pages, completion, the package and the tarball.

load helpers/common
load helpers/stacks

COMMANDS=(btstack btsnap btunwind btruntime btsym btrender)

setup() {
    common_setup
    [[ -z ${BTKIT_SANITIZED-} ]] || skip "a sanitized build is not what gets installed"
}

build() {
    make -s -C "$ROOT" BUILD="$(realpath --relative-to="$ROOT" "$BTKIT_BUILD")" "$@"
}

# assert_pipeline_runs FOLDER: with nothing but that folder on the path.
assert_pipeline_runs() {
    gcc -O2 -g -o chain "$PROGRAMS/unwind/chain.c"
    start_target ./chain
    run env PATH="$1" /bin/sh -c "btsnap -p $PID | btunwind | btruntime | btsym | btrender"
    assert_output --regexp 'outer .*chain\.c:[0-9]+'
    run env PATH="$1" btstack "$PID"
    assert_output --regexp 'outer .*chain\.c:[0-9]+'
}

@test "make install gives a working pipeline, and make uninstall leaves nothing" {
    build install DESTDIR="$PWD/staging area" PREFIX=/opt/bt
    assert_pipeline_runs "$PWD/staging area/opt/bt/bin"
    assert [ -s "staging area/opt/bt/share/man/man5/btkit-stream.5" ]
    build uninstall DESTDIR="$PWD/staging area" PREFIX=/opt/bt
    assert_equal "$(find "staging area" -type f)" ""
}

@test "the Debian package holds a working pipeline, and names the libraries loaded on demand" {
    require dpkg-deb dpkg-shlibdeps
    build deb
    local package=("$BTKIT_BUILD"/btkit_*.deb)
    dpkg-deb --extract "${package[0]}" root
    assert_pipeline_runs "$PWD/root/usr/bin"
    run dpkg-deb --field "${package[0]}" Depends
    for library in libelf libdwarf libmsgpack libzstd liblzma zlib1g libbz2 liblz4 libzydis; do
        assert_output --partial "$library"
    done
}

@test "the tarball has every source file" {
    git -C "$ROOT" rev-parse --git-dir &>/dev/null || skip "this is no git checkout"
    build dist
    assert_equal "$(tar -tzf "$BTKIT_BUILD"/btkit-*.tar.gz | grep -v '/$' | cut -d/ -f2- | sort)" \
        "$(git -C "$ROOT" ls-tree -r --name-only HEAD | sort)"
}

@test "each manual page formats cleanly, and has every option of its program's help" {
    local page option
    for program in "${COMMANDS[@]}"; do
        run groff -t -man -ww -z "$ROOT/docs/man/$program.1"
        assert_output ""
        page=$(groff -t -man -Tascii -P-cbou -rHY=0 "$ROOT/docs/man/$program.1")
        for option in $("$program" --help | grep -oE -- '--[a-z][a-z-]+'); do
            [[ $page == *"$option"* ]] || fail "$program.1 lacks $option"
        done
    done
}

@test "bash completes options, and the items of lists" {
    # shellcheck source=../packaging/completion.bash
    source "$ROOT/packaging/completion.bash"
    _btkit btsnap --ro btsnap
    assert_equal "${COMPREPLY[*]}" --rolling
    _btkit btunwind default,sc --method
    assert_equal "${COMPREPLY[*]}" default,scan
    _btkit btrender fl -f
    assert_equal "${COMPREPLY[*]}" flame
    _btkit btstack --sa btstack
    assert_equal "${COMPREPLY[*]}" --save
    _btkit btstack --max btstack
    assert_equal "${COMPREPLY[*]}" --max-frames
    cp "$(command -v sleep)" "nap$$"
    start_background "./nap$$" 600
    wait_until grep -qx "nap$$" "/proc/$PID/comm"
    rm "nap$$"
    _btkit btstack "nap$$" btstack
    assert_equal "${COMPREPLY[*]}" "nap$$"
}

@test "every link between the documents leads somewhere" {
    local document link
    for document in "$ROOT"/*.md "$ROOT"/docs/*.md; do
        while read -r link; do
            [[ -e $(dirname "$document")/$link ]] || fail "$document links to $link"
        done < <(grep -oP '\]\(\K(?!https?:)[^)#]+' "$document")
    done
}
