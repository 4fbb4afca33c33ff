# What btsym's test files share: the sample program, and checks on what is said of it.

SAMPLES=$PROGRAMS/sym

# compile_sample COMPILER FLAG...: makes sample.o and second.o here.
compile_sample() {
    "$@" -O2 -ffunction-sections -c "$SAMPLES/sample.cc" "$SAMPLES/second.cc"
}

# build_sample NAME COMPILER FLAG...
build_sample() {
    compile_sample "${@:2}"
    "${@:2}" -O2 -Wl,--gc-sections -o "$1" sample.o second.o
}

# For setup_file: every test of the file can then copy $SAMPLE.
build_shared_sample() {
    cd "$BATS_FILE_TMPDIR" || return
    build_sample sample g++ -g
    export SAMPLE=$PWD/sample
}

every_address() {
    python3 "$SAMPLES/addresses.py" "$1" all
}

# agrees_with_llvm FILE [REFERENCE [COUNT]]: at every address, or at COUNT random ones.
agrees_with_llvm() {
    python3 "$SAMPLES/addresses.py" "$1" "${3:-all}" >addresses
    run python3 "$SAMPLES/agreement.py" addresses "$1" "${2:-$1}"
    assert_success
    assert_output --regexp '[0-9]{4,} agree, [0-9]{3,} with lines, [0-9]{3,} inlined$'
}

build_id() {
    readelf --notes "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# tree_path DIRECTORY FILE: where a build-ID tree keeps the file's debug information.
tree_path() {
    local id
    id=$(build_id "$2")
    echo "$1/.build-id/${id:0:2}/${id:2}.debug"
}

# separate_debug FILE DEBUG_FILE: strips the first into the second.
separate_debug() {
    mkdir -p "$(dirname "$2")"
    objcopy --only-keep-debug "$1" "$2"
    strip "$1"
}

# capture_sample PROGRAM [ARGUMENT...]: writes its unwound snapshot to sample.bt, and leaves it running.
capture_sample() {
    start_target "$@"
    wait_until all_asleep "$PID"
    btsnap -p "$PID" | btunwind >sample.bt
}

# frames [OPTION...]: a line of "function file:line" for each frame of sample.bt.
frames() {
    btsym "$@" sample.bt | btrender -f json |
        jq -r '.threads[0].frames[] | "\(.function) \(.file // "" | split("/")[-1]):\(.line)"'
}

line_of() {
    grep -n "$1" "$SAMPLES/sample.cc" | cut -d: -f1
}

# assert_full_frames [OPTION...]: the sample's inlined call and both of its lines are found.
assert_full_frames() {
    run frames "$@"
    assert_success
    assert_line --regexp "^(shop::)?queue_up.* sample.cc:$(line_of 'the call in queue_up')$"
    assert_line "shop::checkout(int) sample.cc:$(line_of 'the call in checkout')"
    refute_output --partial btsym:
}
