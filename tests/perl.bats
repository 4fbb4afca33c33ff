#!/usr/bin/env bats
# Perl frames, against what the interpreter itself reports.
# shellcheck disable=SC2016 # the interpreter expands these

load helpers/common
load helpers/interpreters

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
    for version in debian 5.44; do
        use_interpreter perl "$version"
        compile_headers 'EXTERN.h perl.h' -D_REENTRANT \
            -I"$("$INTERPRETER" -MConfig -e 'print $Config{archlibexp}')/CORE"
        check_layout perl "$("$INTERPRETER" -e 'print $^V->{version}[1]')" headers.o 's/^xpvhv/struct &/'
    done
}

@test "perl: an unknown version gives native frames and one message" {
    use_interpreter perl debian
    cp "$INTERPRETER" perl
    patch_symbol perl PL_version '\x63'
    assert_refused perl 'only Perl [0-9., and]+ are supported' ./perl -e 'syswrite STDOUT, "ready\n"; sleep'
}
