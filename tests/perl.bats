#!/usr/bin/env bats
# Perl frames, against what the interpreter itself reports.
# shellcheck disable=SC2016 # the interpreter expands these

load helpers/common
load helpers/interpreters

OLD_VERSIONS=(5.20 5.22 5.26 5.30 5.32)

check_version() {
    use_interpreter perl "$1"
    for scenario in methods nested sort eval deep thread end destructor through_c; do
        snapshot_asleep "$INTERPRETER" "$PROGRAMS/perl/stacks.pl" "$scenario"
        assert_frames perl
        if [[ $scenario == destructor ]]; then
            assert_equal "$(outline perl Perl_call_sv)" \
                'main::park, (eval), main::guarded, Guard::DESTROY, (eval), Perl_call_sv, main::__ANON__, (main)'
        fi
    done
    assert_equal "$(outline perl 'Perl_pp_sort|Perl_pp_entersub')" \
        'main::park, Perl_pp_sort, main::__ANON__, Perl_pp_entersub, main::through_c, (main)'
}

@test "perl: frames match caller in Debian's 5.36" {
    check_version debian
}

@test "perl: frames match in 5.44" {
    check_version 5.44
}

@test "perl: frames match in 5.20 to 5.32" {
    [[ -n ${BTKIT_SLOW_TESTS-} ]] || skip "five more releases: set BTKIT_SLOW_TESTS=1"
    for version in "${OLD_VERSIONS[@]}"; do
        check_version "$version"
    done
}

@test "perl: a core gives the same frames" {
    use_interpreter perl debian
    core_asleep "$INTERPRETER" "$PROGRAMS/perl/stacks.pl" through_c
    assert_frames perl
}

@test "perl: samples of a busy program are whole and possible" {
    [[ -n ${BTKIT_SLOW_TESTS-} ]] || skip "samples for seconds: set BTKIT_SLOW_TESTS=1"
    for version in debian 5.44; do
        use_interpreter perl "$version"
        check_samples perl "$INTERPRETER"
    done
}

@test "perl: the layouts match each version's headers" {
    for version in debian 5.44 ${BTKIT_SLOW_TESTS:+"${OLD_VERSIONS[@]}"}; do
        copy_headers "$version"
        check_headers
    done
}

@test "perl: they match without threads too, where the interpreter's members are variables" {
    for version in debian ${BTKIT_SLOW_TESTS:+5.20 5.44}; do
        copy_headers "$version"
        sed -Ei '/define\s+(USE_ITHREADS|USE_THREADS|MULTIPLICITY|USE_REENTRANT_API)\b/d' CORE/config.h
        ABSENT_ROWS=PerlInterpreter check_headers 's/cop_file$/&gv/'
    done
}

copy_headers() {
    use_interpreter perl "$1"
    rm -rf CORE
    cp -r --no-preserve=mode "$("$INTERPRETER" -MConfig -e 'print $Config{archlibexp}')/CORE" .
    touch CORE/xlocale.h # the glibc of the older builds had it
}

# check_headers [SED]
check_headers() {
    local minor renamed=
    minor=$("$INTERPRETER" -e 'print $^V->{version}[1]')
    compile_headers 'EXTERN.h perl.h' -D_REENTRANT -ICORE
    ((minor >= 26)) || renamed+='s/op_sibparent/op_sibling/;'
    ((minor >= 22)) || renamed+='s/CVf_LEXICAL/CVf_NAMED/;'
    check_layout perl "$minor" headers.o "s/^xpvhv/struct &/; $renamed ${1-}"
}

@test "perl: an unknown version gives native frames and one message" {
    use_interpreter perl debian
    cp "$INTERPRETER" perl
    patch_symbol perl PL_version '\x63'
    assert_refused perl 'only Perl [0-9., andto]+ are supported' ./perl -e 'syswrite STDOUT, "ready\n"; sleep'
}
