# Compares btstack with the five filters.

# assert_equals_pipeline TARGET [CAPTURE OPTION...] -- [BTRENDER OPTION...]
# btstack's output must be the pipeline's, on the stream that --save kept.
assert_equals_pipeline() {
    local capture=()
    while [[ $1 != -- ]]; do
        capture+=("$1")
        shift
    done
    shift
    btstack "${capture[@]}" --save saved.bt "$@" -o direct.out
    btunwind <saved.bt | btruntime | btsym | btrender "$@" -o piped.out
    assert [ -s direct.out ]
    diff -a direct.out piped.out || fail "btstack ${capture[*]} $* differs from the pipeline"
}
